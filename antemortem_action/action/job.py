"""One run of the Action: what the runner gives it, and what it has connected to so far."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from antemortem_action.action.inputs import read_inputs
from antemortem_action.errors import SetupError
from antemortem_action.github.event import Pull, Target, target
from antemortem_action.github.failures import Denied
from antemortem_action.github.runner import Log

if TYPE_CHECKING:
    from antemortem_action.github.answer_store import CheckStore
    from antemortem_action.github.changes import Comparison
    from antemortem_action.github.client import Client
    from antemortem_action.github.conversation import Conversation
    from antemortem_action.github.snapshot import CommitSnapshot
    from antemortem_action.plan.model import GuardLine
    from antemortem_action.policy.model import Policy


@dataclass(frozen=True)
class ChangeContext:
    """One pull request's change, or without `pull` a branch's, from the merge base `base` to `head`.

    `trunk` is the tip of the branch whose policy applies. With `has_fork`, the head holds the code of a fork: that of
    `pull`, or of an entry ahead of it in the queue.
    """

    client: Client
    target: Target
    pull: Pull | None
    comparison: Comparison
    head: CommitSnapshot
    base: CommitSnapshot
    trunk: CommitSnapshot
    store: CheckStore
    policy: Policy
    notices: Sequence[str]
    has_fork: bool


class Job:
    """The evaluation fills in `client`, `target`, `store`, `context` and `plans`, as far as it gets."""

    def __init__(self, env: Mapping[str, str], log: Log) -> None:
        self.env = env
        self.log = log
        self.started = time.monotonic()
        self.inputs, self.faults = read_inputs(env)
        self.workspace = Path(env.get("GITHUB_WORKSPACE") or ".")
        self.apps = {"github-actions", self.inputs.app_slug}
        self.cancelled = False
        self.client: Client | None = None
        self.target: Target | None = None
        self.store: CheckStore | None = None
        self.stores_ahead: list[CheckStore] = []
        self.context: ChangeContext | None = None
        self.plans: list[str] = []
        self.disputes: list[GuardLine] = []
        self.only_disputes = False
        self._now: Pull | None = None
        self._conversations: dict[int, Conversation] = {}

    @cached_property
    def payload(self) -> Any:
        try:
            return json.loads(Path(self._variable("GITHUB_EVENT_PATH")).read_bytes())
        except (OSError, ValueError) as error:
            raise SetupError(f"The event's payload cannot be read: {error}.", "Check GITHUB_EVENT_PATH.") from error

    def connect(self) -> tuple[Client, Target]:
        from antemortem_action.github.client import Client

        event, payload = self._variable("GITHUB_EVENT_NAME"), self.payload
        if not re.fullmatch(r"[!-~]+", self.inputs.github_token):
            raise SetupError("The input `github-token` is empty or is no token.", "Set it to `${{ github.token }}`.")
        api_url, repository = self._variable("GITHUB_API_URL"), self._variable("GITHUB_REPOSITORY")
        self.client = Client(api_url.rstrip("/"), repository, self.inputs.github_token, self.log.text)
        try:
            self.target = target(event, payload, self.env, self.inputs.pull_request, self.client)
        except (KeyError, TypeError, AttributeError) as error:
            raise SetupError(
                f"The payload is not that of a {event} event ({error!r}).", "Check GITHUB_EVENT_PATH."
            ) from error
        self._now = None if "pull_request" in payload else self.target.pull
        if (pull := self.target.pull) and self._event_may_be_stale(pull):
            now = self.as_it_is_now(self.client, pull)
            self.target = replace(
                self.target, pull=replace(pull, trunk=now.trunk, title=now.title, description=now.description)
            )
        return self.client, self.target

    def as_it_is_now(self, client: Client, pull: Pull) -> Pull:
        """The target's pull request, read anew once. Without the permission for that, it is as the event shows it."""
        if not self._now:
            self._now = pull
            with suppress(Denied):
                self._now = Pull.read(client, pull.number)
        return self._now

    def _event_may_be_stale(self, pull: Pull) -> bool:
        """A re-run replays its old event, and a layer joins its stack only after it was opened."""
        may_be_a_layer = pull.base_branch != self.payload["repository"].get("default_branch")
        return self.is_rerun or (may_be_a_layer and self.payload.get("action") != "synchronize")

    @property
    def check_name(self) -> str:
        """Recon on a branch must not take the place of a pull request's check on the same commit."""
        return self.inputs.check_name + (" (recon)" if self.target and self.target.kind == "branch" else "")

    @property
    def run_id(self) -> int:
        return int(self.env.get("GITHUB_RUN_ID") or 0)

    @property
    def is_rerun(self) -> bool:
        return self.env.get("GITHUB_RUN_ATTEMPT", "1") != "1"

    def conversation(self, client: Client, number: int) -> Conversation:
        from antemortem_action.github.conversation import Conversation

        return self._conversations.setdefault(number, Conversation(client, number, self.inputs.check_name, self.apps))

    def _variable(self, name: str) -> str:
        if not self.env.get(name):
            raise SetupError(
                f"{name} is not set, so this is not a GitHub workflow.",
                "To use the command line instead, give a command, such as `check` or `--help`.",
            )
        return self.env[name]
