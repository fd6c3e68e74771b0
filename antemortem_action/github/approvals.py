"""What people did on a pull request. Each fact costs requests only when the gate asks for it."""

import re
from functools import cache, cached_property
from typing import Any

from antemortem_action.github.client import Client
from antemortem_action.github.event import Pull
from antemortem_action.github.failures import Denied, Missing

_DECISIVE = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
# An author can make another commit with the same seven digits in seconds.
ID_DIGITS = 12
_COMMIT_ID = re.compile(rf"\b[0-9a-f]{{{ID_DIGITS},40}}\b")


@cache
def may_write(client: Client, login: str) -> bool:
    """Whether somebody has write access. `author_association` would not say."""
    try:
        reply = client.call("repos.get_collaborator_permission_level", username=login)
    except Missing:
        return False
    return reply["permission"] in ("write", "admin")


@cache
def authors_of(client: Client, pull: Pull) -> set[str]:
    """Those who are no peers: the author, and for a bot its assignees and whoever set Copilot to work."""
    if not pull.by_bot:
        return {pull.author}
    assignees = client.call("pulls.get", pull_number=pull.number).get("assignees") or []
    events = client.pages("issues.list_events_for_timeline", issue_number=pull.number)
    starter = next((event["actor"] for event in events if event.get("event") == "copilot_work_started"), None)
    return {pull.author, *(user["login"] for user in [*assignees, starter] if user)}


class PullApprovals:
    """In a merge group (`queued`), the newest decision on an environment for the pull request's head stands."""

    def __init__(self, client: Client, pull: Pull, run_id: int, *, queued: bool = False) -> None:
        self._client = client
        self._pull = pull
        self._run_id = run_id
        self._queued = queued

    def peer_approved(self) -> bool:
        return None in self._objections.values()

    def auto_merge(self) -> bool:
        """Read anew: on a re-run, the event still shows what was true the first time."""
        try:
            return Pull.read(self._client, self._pull.number).auto_merge
        except Denied:
            return self._pull.auto_merge

    def environment_approved(self, name: str) -> bool:
        if (approved := self._decision(self._run_id, name)) is not None or not self._queued:
            return bool(approved)
        runs = self._client.pages("actions.list_workflow_runs_for_repo", "workflow_runs", head_sha=self._pull.head)
        newest_first = sorted((run["id"] for run in runs if run["event"].startswith("pull_request")), reverse=True)
        return next((each for run in newest_first if (each := self._decision(run, name)) is not None), False)

    def how_to_approve(self) -> str:
        refused = "".join(f"The approval of `{who}` does not count: {why}. " for who, why in self._objections.items())
        return (
            f"{refused}Somebody with write access, not the author, approves the pull request with "
            f"`{self._pull.head[:ID_DIGITS]}` in the review's text; then re-run this check, or close and reopen the "
            "pull request."
        )

    @cached_property
    def _objections(self) -> dict[str, str | None]:
        """For everybody who approves, why that does not count."""
        latest = {
            review["user"]["login"]: review
            for review in self._client.pages("pulls.list_reviews", pull_number=self._pull.number)
            if review["state"] in _DECISIVE and review.get("user")
        }
        return {who: self._objection(who, review) for who, review in latest.items() if review["state"] == "APPROVED"}

    def _objection(self, who: str, review: dict[str, Any]) -> str | None:
        """GitHub can move a review's `commit_id` to a head that nobody saw, so the text has to name the head too."""
        if review["user"]["type"] != "User":
            return "it is a bot's"
        if review.get("commit_id") != self._pull.head:
            return "it is of an earlier head"
        if who in authors_of(self._client, self._pull):
            return "they are behind this pull request"
        if not may_write(self._client, who):
            return "they have no write access"
        if not any(map(self._pull.head.startswith, _COMMIT_ID.findall((review.get("body") or "").lower()))):
            return "its text does not name the head"
        return None

    def _decision(self, run_id: int, name: str) -> bool | None:
        """The reviews have no documented order, so one rejection outweighs any approval in its run."""
        states = {
            review["state"]
            for review in self._client.call("actions.get_reviews_for_run", run_id=run_id)
            if any(environment.get("name", "").casefold() == name.casefold() for environment in review["environments"])
        }
        return False if "rejected" in states else "approved" in states or None
