"""What a commit changes against a branch. Both ends are commits once read, so a push cannot mix two listings."""

import base64
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from antemortem_action.github.client import Client
from antemortem_action.github.event import Pull
from antemortem_action.github.failures import GitHubFailure, Missing, Unanswered
from antemortem_action.github.trees import Node, Trees
from antemortem_action.ports import Change

_LISTED_FILES = 300
_PULL_FILES = 3000


@dataclass(frozen=True)
class Comparison:
    """A commit against a branch.

    `tip` is where the branch stands. `commits` are the newest that it lacks, oldest first, at most 250, and `messages`
    are theirs. `patches` has the hunks of those files for which GitHub sent any.
    """

    tip: str
    merge_base: str
    commits: Sequence[str]
    ahead_by: int
    changes: Sequence[Change]
    messages: Sequence[str] = ()
    patches: Mapping[str, str] = field(default_factory=dict)

    @property
    def excerpts(self) -> dict[str, bytes]:
        """The lines of the head that `patches` show: all of a new file."""
        shown = {path: re.findall(r"^[+ ](.*)", patch, re.MULTILINE) for path, patch in self.patches.items()}
        return {path: "\n".join(lines).encode(errors="replace") for path, lines in shown.items()}


def compare(client: Client, trees: Trees, base: str, head: str, expected_files: int = 0) -> Comparison:
    """Where GitHub's list may be cut short, the two trees are compared here instead."""
    reply = client.call("repos.compare_commits", basehead=f"{base}...{head}")
    merge_base = reply["merge_base_commit"]["sha"]
    changes = [_change(file) for file in reply.get("files", [])]
    if not max(expected_files, 1) <= len(changes) < _LISTED_FILES and reply["ahead_by"]:
        changes = _difference(trees.listing(merge_base), trees.listing(head), changes)
    commits = [commit["sha"] for commit in reply["commits"]]
    messages = [commit["commit"]["message"] for commit in reply["commits"]]
    patches = {file["filename"]: file["patch"] for file in reply.get("files", []) if file.get("patch")}
    return Comparison(reply["base_commit"]["sha"], merge_base, commits, reply["ahead_by"], changes, messages, patches)


def tip_of(client: Client, branch: str) -> str:
    return str(client.call("git.get_ref", ref=f"heads/{branch}")["object"]["sha"])


def file_at(client: Client, commit: str, path: str) -> bytes | None:
    """One small file in one request. None if the commit has no such file."""
    try:
        reply = client.call("repos.get_content", path=path, ref=commit)
    except Missing as missing:
        if "404: Not Found" not in missing.cause:
            raise  # It is the commit that GitHub lacks.
        return None
    if not isinstance(reply, dict) or reply["type"] != "file":
        return None
    if len(content := base64.b64decode(reply["content"])) != reply["size"]:
        raise GitHubFailure(f"`{path}` is too large to read.", "Keep it under 1 MB.")
    return content


def of_pull(client: Client, trees: Trees, pull: Pull) -> Comparison:
    """By the branch's full name: the event's base commit can lag, and a tag could bear the short name."""
    try:
        comparison = compare(client, trees, f"refs/heads/{pull.base_branch}", pull.head, pull.changed_files)
    except (Missing, Unanswered):
        return _uncompared(client, trees, pull)
    if not comparison.ahead_by:
        # Once it is merged, the branch shows no change, and an empty change would pass.
        return replace(compare(client, trees, pull.base_sha, pull.head, pull.changed_files), tip=comparison.tip)
    return comparison


def _uncompared(client: Client, trees: Trees, pull: Pull) -> Comparison:
    """GitHub refuses a comparison if the base branch is gone, or if the diff takes it too long."""
    tip = pull.base_sha
    with suppress(Missing):
        tip = tip_of(client, pull.base_branch)
    with suppress(Missing, Unanswered):
        return replace(compare(client, trees, pull.base_sha, pull.head, pull.changed_files), tip=tip)
    changes = [_change(file) for file in client.pages("pulls.list_files", pull_number=pull.number)]
    now = Pull.read(client, pull.number)
    if now.head != pull.head or not now.changed_files <= len(changes) < _PULL_FILES:
        raise GitHubFailure(
            "GitHub would not compare the commits, and its list of this head's files is incomplete.",
            f"Re-run the job for the newest head, or split a pull request of {_PULL_FILES:,} files or more.",
        )
    return Comparison(tip, pull.base_sha, (), 1, changes)


def _change(file: Mapping[str, Any]) -> Change:
    match file["status"]:
        case "renamed":
            return Change(file["filename"], "renamed", file["previous_filename"])
        case "added" | "copied":
            return Change(file["filename"], "added")
        case "removed":
            return Change(file["filename"], "removed")
    return Change(file["filename"], "modified")


def _difference(old: Mapping[str, Node], new: Mapping[str, Node], listed: Sequence[Change]) -> list[Change]:
    """A rename is one that GitHub listed, or a file that moved unchanged. Any other shows as removed and added."""
    gone = old.keys() - new.keys()
    sources = {change.path: change.previous_path for change in listed if change.previous_path in gone}
    gone -= set(sources.values())
    by_content = defaultdict(list)
    for path in sorted(gone, reverse=True):
        by_content[old[path].sha].append(path)
    changes = [Change(path, "modified") for path, node in new.items() if old.get(path, node) != node]
    for path in sorted(new.keys() - old.keys()):
        same = by_content.get(new[path].sha)
        source = sources.get(path) or (same.pop() if same else None)
        changes.append(Change(path, "renamed" if source else "added", source))
    return changes + [Change(path, "removed") for paths in by_content.values() for path in paths]
