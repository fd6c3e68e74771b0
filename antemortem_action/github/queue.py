"""The entries of a merge group. The event names no pull request, and a commit message is the author's to write."""

import re
from dataclasses import dataclass
from itertools import pairwise

from antemortem_action.github.changes import Comparison
from antemortem_action.github.client import Client
from antemortem_action.github.event import Pull, Target
from antemortem_action.github.failures import GitHubFailure


@dataclass(frozen=True)
class Entry:
    """A pull request in the queue. `commit` is what its base branch will be once it has merged onto `parent`."""

    pull: Pull
    parent: str
    commit: str


class Undetermined(GitHubFailure):
    def __init__(self, why: str) -> None:
        super().__init__(
            f"The pull requests of this merge group cannot be determined: {why}.",
            "Add the pull request to the queue again.",
        )


def entries_of(client: Client, group: Target, comparison: Comparison) -> list[Entry]:
    """Those ahead in the queue's order, then the group's own. They are told by the queue's read-only branches."""
    prefix = f"heads/gh-readonly-queue/{group.base_branch}/"
    name = re.compile(f"refs/{re.escape(prefix)}pr-([0-9]+)-[0-9a-f]+")
    if not (own := name.fullmatch(group.ref)):
        raise Undetermined(f"its branch, {group.ref}, names none")
    commits = comparison.commits
    if len(commits) < comparison.ahead_by:
        compared = client.pages("repos.compare_commits", "commits", basehead=f"{comparison.tip}...{group.head}")
        commits = [commit["sha"] for commit in compared]
    if not commits:
        raise Undetermined(f"it is already part of {group.base_branch}")
    numbers = {}
    if group.before in commits:
        refs = client.call("git.list_matching_refs", ref=prefix)
        numbers = {ref["object"]["sha"]: int(match[1]) for ref in refs if (match := name.fullmatch(ref["ref"]))}
        if group.before not in numbers:
            raise Undetermined("the entry ahead of it has left the queue")
    numbers[group.head] = int(own[1])
    chain = [comparison.merge_base, *(commit for commit in commits if commit in numbers)]
    entries = [Entry(Pull.read(client, numbers[commit]), parent, commit) for parent, commit in pairwise(chain)]
    if any(entry.pull.trunk != group.base_branch for entry in entries):
        raise Undetermined("one of them has another base")
    return entries
