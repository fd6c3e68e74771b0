"""The pull requests in a merge group. The event names none, and a commit message is the author's to write."""

import re

from antemortem_action.github.changes import Comparison
from antemortem_action.github.client import Client
from antemortem_action.github.event import Pull, Target
from antemortem_action.github.failures import GitHubFailure


class AheadIsGone(GitHubFailure):
    """The entry ahead has no branch any more: it was removed, or it has just merged."""

    def __init__(self) -> None:
        unknown = _unknown("the entry ahead of it has left the queue")
        super().__init__(unknown.cause, unknown.fix)


def queued_pulls(client: Client, group: Target, comparison: Comparison) -> list[Pull]:
    """The group's own pull request, then those ahead of it, by the names of the queue's read-only branches."""
    prefix = f"heads/gh-readonly-queue/{group.base_branch}/"
    entry = re.compile(f"refs/{re.escape(prefix)}pr-([0-9]+)-[0-9a-f]+")
    if not (own := entry.fullmatch(group.ref)):
        raise _unknown(f"its branch, {group.ref}, names none")
    commits = set(comparison.commits)
    if len(commits) < comparison.ahead_by:
        compared = client.pages("repos.compare_commits", "commits", basehead=f"{comparison.tip}...{group.head}")
        commits = {commit["sha"] for commit in compared}
    if not commits:
        raise _unknown(f"it is already part of {group.base_branch}")
    numbers = [int(own[1])]
    if group.before in commits:
        ahead = {
            ref["object"]["sha"]: int(match[1])
            for ref in client.call("git.list_matching_refs", ref=prefix)
            if ref["object"]["sha"] in commits and (match := entry.fullmatch(ref["ref"]))
        }
        if group.before not in ahead:
            raise AheadIsGone
        numbers += ahead.values()
    pulls = [Pull.read(client, number) for number in dict.fromkeys(numbers)]
    if any(pull.trunk != group.base_branch for pull in pulls):
        raise _unknown("one of them has another base")
    return pulls


def _unknown(why: str) -> GitHubFailure:
    return GitHubFailure(
        f"The pull requests of this merge group cannot be determined: {why}.",
        "Add the pull request to the queue again.",
    )
