"""Git trees, whole, however large."""

import threading
from collections.abc import Mapping
from typing import NamedTuple

from antemortem_action.github.archive import Blobs
from antemortem_action.github.client import Client
from antemortem_action.github.failures import GitHubFailure


class Node(NamedTuple):
    mode: str
    sha: str
    size: int


class Trees:
    """Remembers what it has read, so two commits share the requests for their equal folders and files."""

    def __init__(self, client: Client) -> None:
        self.blobs = Blobs(client)
        self._client = client
        self._known: dict[str, Mapping[str, Node]] = {}
        self._lock = threading.RLock()

    def listing(self, sha: str) -> Mapping[str, Node]:
        """Every file, symlink and submodule under a commit or a tree."""
        with self._lock:
            if sha not in self._known:
                whole = self._recursive(sha)
                self._known[sha] = self._by_folder(sha) if whole is None else whole
            return self._known[sha]

    def _recursive(self, sha: str) -> Mapping[str, Node] | None:
        reply = self._client.call("git.get_tree", tree_sha=sha, recursive="1")
        if reply["truncated"]:
            return None
        return {
            entry["path"]: Node(entry["mode"], entry["sha"], entry.get("size", 0))
            for entry in reply["tree"]
            if entry["type"] != "tree"
        }

    def _by_folder(self, sha: str) -> Mapping[str, Node]:
        reply = self._client.call("git.get_tree", tree_sha=sha)
        if reply["truncated"]:
            raise GitHubFailure(
                "One folder of the repository has more entries than GitHub lists, so a plan could be missed.",
                "Split that folder, or run `antemortem check` on a checkout instead.",
            )
        nodes: dict[str, Node] = {}
        for entry in reply["tree"]:
            if entry["type"] == "tree":
                nodes |= {f"{entry['path']}/{path}": node for path, node in self.listing(entry["sha"]).items()}
            else:
                nodes[entry["path"]] = Node(entry["mode"], entry["sha"], entry.get("size", 0))
        return nodes
