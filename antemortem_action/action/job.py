"""One run of the Action: what the runner gives it, and what it has connected to so far."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from antemortem_action.action.inputs import read_inputs
from antemortem_action.errors import Failure, SetupError
from antemortem_action.gate.report import Blocker
from antemortem_action.github.event import Target, target
from antemortem_action.github.runner import Log

if TYPE_CHECKING:
    from antemortem_action.github.answer_store import CheckStore
    from antemortem_action.github.client import Client
    from antemortem_action.github.comment import Comment


class Job:
    """The evaluation fills in `client`, `target`, `store` and `plans`. A failure is published with what is there."""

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
        self.plans: list[str] = []

    def connect(self) -> tuple[Client, Target]:
        from antemortem_action.github.client import Client

        event = self._variable("GITHUB_EVENT_NAME")
        try:
            payload = json.loads(Path(self._variable("GITHUB_EVENT_PATH")).read_bytes())
        except (OSError, ValueError) as error:
            raise SetupError(f"The event's payload cannot be read: {error}.", "Check GITHUB_EVENT_PATH.") from error
        if not re.fullmatch(r"[!-~]+", self.inputs.github_token):
            raise SetupError("The input `github-token` is empty or is no token.", "Set it to `${{ github.token }}`.")
        api_url, repository = self._variable("GITHUB_API_URL"), self._variable("GITHUB_REPOSITORY")
        self.client = Client(api_url.rstrip("/"), repository, self.inputs.github_token, self.log.text)
        try:
            self.target = target(event, payload, self.env.get("GITHUB_SHA", ""), self.inputs.pull_request, self.client)
        except (KeyError, TypeError, AttributeError) as error:
            raise SetupError(
                f"The payload is not that of a {event} event ({error!r}).", "Check GITHUB_EVENT_PATH."
            ) from error
        return self.client, self.target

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

    def comment(self, client: Client, number: int) -> Comment:
        from antemortem_action.github.comment import Comment

        return Comment(client, number, self.inputs.check_name, self.apps)

    def _variable(self, name: str) -> str:
        if not self.env.get(name):
            raise SetupError(
                f"{name} is not set, so this is not a GitHub workflow.",
                "To use the command line instead, give a command, such as `check` or `--help`.",
            )
        return self.env[name]


def not_evaluated(failure: Failure) -> Blocker:
    return Blocker(reason="not_evaluated", message=failure.cause, fix=failure.fix)
