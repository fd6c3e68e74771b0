"""What people did on a pull request. Each fact costs requests only when the gate asks for it."""

import re
from functools import cached_property

from antemortem_action.github.client import Client
from antemortem_action.github.event import Pull
from antemortem_action.github.failures import Denied, Missing

_DECISIVE = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")


class PullApprovals:
    """In a merge group (`queued`), an environment that was approved for the pull request's head stays approved."""

    def __init__(self, client: Client, pull: Pull, run_id: int, *, queued: bool = False) -> None:
        self._client = client
        self._pull = pull
        self._run_id = run_id
        self._queued = queued

    def peer_approved(self) -> bool:
        return self._peer_approved

    def auto_merge(self) -> bool:
        """Read anew: on a re-run, the event still shows what was true the first time."""
        try:
            return Pull.read(self._client, self._pull.number).auto_merge
        except Denied:
            return self._pull.auto_merge

    def environment_approved(self, name: str) -> bool:
        if self._approved_in(self._run_id, name):
            return True
        if not self._queued:
            return False
        runs = self._client.pages("actions.list_workflow_runs_for_repo", "workflow_runs", head_sha=self._pull.head)
        return any(self._approved_in(run["id"], name) for run in runs if run["event"].startswith("pull_request"))

    def how_to_approve(self) -> str:
        return (
            f"Somebody with write access, not the author, approves the pull request with `{self._pull.head[:12]}` "
            "in the review's text; then re-run this check."
        )

    @cached_property
    def _peer_approved(self) -> bool:
        """GitHub can move a review's `commit_id` to a head that nobody saw, so the text has to name the head too."""
        latest = {
            review["user"]["login"]: review
            for review in self._client.pages("pulls.list_reviews", pull_number=self._pull.number)
            if review["state"] in _DECISIVE and review["user"] and review["user"]["type"] == "User"
        }
        return any(
            review["state"] == "APPROVED"
            and login != self._pull.author
            and review["commit_id"] == self._pull.head
            and any(map(self._pull.head.startswith, re.findall(r"\b[0-9a-f]{7,40}\b", review["body"].lower())))
            and self._may_write(login)
            for login, review in latest.items()
        )

    def _may_write(self, login: str) -> bool:
        try:
            reply = self._client.call("repos.get_collaborator_permission_level", username=login)
        except Missing:
            return False
        return reply["permission"] in ("write", "admin")

    def _approved_in(self, run_id: int, name: str) -> bool:
        """The reviews have no documented order, so one rejection outweighs any approval in its run."""
        states = {
            review["state"]
            for review in self._client.call("actions.get_reviews_for_run", run_id=run_id)
            if any(environment.get("name", "").casefold() == name.casefold() for environment in review["environments"])
        }
        return "approved" in states and "rejected" not in states
