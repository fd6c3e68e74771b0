"""What a commit changes against a branch. Both ends are commits once read, so a push cannot mix two listings."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from antemortem_action.core.ports import Change
from antemortem_action.github.client import Client
from antemortem_action.github.trees import Node, Trees

_LISTED_FILES = 300


@dataclass(frozen=True)
class Comparison:
    """`tip` is where the branch stands. `commits` are the newest that it lacks, oldest first, at most 250."""

    tip: str
    merge_base: str
    commits: Sequence[str]
    ahead_by: int
    changes: Sequence[Change]


def compare(client: Client, trees: Trees, base: str, head: str, expected_files: int = 0) -> Comparison:
    """Where GitHub's list may be cut short, the two trees are compared here instead."""
    reply = client.call("repos.compare_commits", basehead=f"{base}...{head}")
    merge_base = reply["merge_base_commit"]["sha"]
    changes = [_change(file) for file in reply.get("files", [])]
    if not max(expected_files, 1) <= len(changes) < _LISTED_FILES and reply["ahead_by"]:
        changes = _difference(trees.listing(merge_base), trees.listing(head), changes)
    commits = [commit["sha"] for commit in reply["commits"]]
    return Comparison(reply["base_commit"]["sha"], merge_base, commits, reply["ahead_by"], changes)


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
