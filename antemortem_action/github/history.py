"""What came to the base branch together with a line of a file."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from antemortem_action.github.client import Client
from antemortem_action.github.failures import Denied

_RANGES = "ranges { endingLine commit { oid } }"
_FILES = "associatedPullRequests(first: 1) { nodes { files(first: 100) { nodes { path } } } }"


def came_with(client: Client, base: str, lines: Sequence[tuple[str, int]]) -> dict[tuple[str, int], set[str]]:
    """For each line, the first 100 paths of the pull request that wrote it, if one did. That takes two requests."""
    blames = _of_commits(
        client, {path: (base, f"blame(path: {json.dumps(path)}) {{ {_RANGES} }}") for path, _ in lines}
    )
    commits = {
        (path, line): next(
            (each["commit"]["oid"] for each in blames[path]["ranges"] if line <= each["endingLine"]), base
        )
        for path, line in lines
    }
    try:
        pulls = _of_commits(client, {commit: (commit, _FILES) for commit in commits.values()})
    except Denied:  # The job may not read pull requests, so no code is known to have come with a line.
        return {line: set() for line in lines}
    return {
        line: {file["path"] for pull in pulls[commit]["nodes"] if pull["files"] for file in pull["files"]["nodes"]}
        for line, commit in commits.items()
    }


def _of_commits(client: Client, asked: Mapping[str, tuple[str, str]]) -> dict[str, Any]:
    """For each key, one field of one commit."""
    found = client.objects([(commit, f"... on Commit {{ answer: {field} }}") for commit, field in asked.values()])
    return {key: each["answer"] for key, each in zip(asked, found, strict=True)}
