"""From the event that started the workflow to what has to be evaluated."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from antemortem_action.errors import SetupError

if TYPE_CHECKING:
    from antemortem_action.github.client import Client

EVENTS = ("pull_request", "pull_request_review", "merge_group", "issue_comment", "workflow_dispatch")
DEPENDABOT = "dependabot[bot]"


@dataclass(frozen=True)
class Pull:
    """A pull request. `repository` holds its `branch`, and is None for a deleted fork.

    `trunk` is the branch whose rules apply: the base branch, or in one of GitHub's stacks the one below all layers.
    """

    number: int
    head: str
    branch: str
    base_branch: str
    trunk: str
    base_sha: str
    author: str
    by_bot: bool
    repository: str | None
    auto_merge: bool
    changed_files: int
    title: str
    description: str
    draft: bool
    closed: bool

    @classmethod
    def of(cls, data: Mapping[str, Any]) -> Pull:
        return cls(
            number=data["number"],
            head=data["head"]["sha"],
            branch=data["head"]["ref"],
            base_branch=data["base"]["ref"],
            trunk=(data.get("stack") or data)["base"]["ref"],
            base_sha=data["base"]["sha"],
            author=(data.get("user") or {}).get("login", ""),
            by_bot=(data.get("user") or {}).get("type") == "Bot",
            repository=(data["head"].get("repo") or {}).get("full_name"),
            auto_merge=bool(data.get("auto_merge")),
            changed_files=data.get("changed_files", 0),
            title=data.get("title") or "",
            description=data.get("body") or "",
            draft=bool(data.get("draft")),
            closed=data.get("state") == "closed",
        )

    @classmethod
    def read(cls, client: Client, number: int) -> Pull:
        return cls.of(client.call("pulls.get", pull_number=number))

    def superseded_by(self, now: Pull) -> SetupError | None:
        """Why a result for this head and base no longer speaks for the pull request."""
        if now.head != self.head:
            return SetupError(
                f"The pull request has moved from {self.head[:12]} to {now.head[:12]}.", "See the run for the new head."
            )
        if now.base_branch != self.base_branch:
            return SetupError(
                "The pull request's base branch has changed since this run's event.",
                "Push a commit, or close and reopen the pull request.",
            )
        return None


@dataclass(frozen=True)
class Target:
    """A commit, and the branch whose policy it answers to.

    `ref` names the branch or the queue entry. `before` is a pull request's previous head, or a queue entry's parent.
    `restricted` marks the runs to which GitHub gives none of the repository's secrets: a fork's, and Dependabot's.
    """

    kind: Literal["pull", "group", "branch"]
    repository_id: int
    head: str
    base_branch: str
    pull: Pull | None = None
    ref: str = ""
    before: str | None = None
    restricted: bool = False


def target(name: str, payload: Mapping[str, Any], env: Mapping[str, str], number: int | None, client: Client) -> Target:
    """What the event is about. `env` is the job's environment, and `number` the `pull-request` input."""
    if name not in EVENTS:
        raise SetupError(
            f"The Action does not run on the event {name!r}.",
            f"Under `on`, use {', '.join(EVENTS[:-1])} or {EVENTS[-1]}.",
        )
    repository = payload["repository"]
    if name in ("issue_comment", "workflow_dispatch"):
        if number := payload["issue"]["number"] if name == "issue_comment" else number:
            pull = Pull.read(client, number)
            return Target("pull", repository["id"], pull.head, pull.base_branch, pull)
        sha = env.get("GITHUB_SHA", "")
        return Target("branch", repository["id"], sha, repository["default_branch"], ref=payload["ref"])
    own = payload.get("pull_request", {}).get("number")
    if number not in (None, own):
        raise SetupError(
            f"`pull-request` is {number}, but this {name} event is about something else.",
            "Set `pull-request` only for workflow_dispatch.",
        )
    if name == "merge_group":
        group = payload["merge_group"]
        branch = group["base_ref"].removeprefix("refs/heads/")
        return Target(
            "group", repository["id"], group["head_sha"], branch, ref=group["head_ref"], before=group["base_sha"]
        )
    pull = Pull.of(payload["pull_request"])
    restricted = pull.repository != repository["full_name"] or env.get("GITHUB_ACTOR") == DEPENDABOT
    before = payload.get("before")
    return Target("pull", repository["id"], pull.head, pull.base_branch, pull, before=before, restricted=restricted)
