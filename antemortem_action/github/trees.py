"""Git trees, whole, however large."""

import threading
from collections.abc import Mapping
from sys import intern
from typing import Any, NamedTuple

from antemortem_action.github.archive import Blobs
from antemortem_action.github.client import Client
from antemortem_action.github.failures import GitHubFailure

_FOLDER = "040000"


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
        self._nodes: dict[Node, Node] = {}
        self._lock = threading.Lock()
        self._is_huge = False

    def listing(self, sha: str) -> Mapping[str, Node]:
        """Every file, symlink and submodule under a commit or a tree."""
        with self._lock:
            # If one commit is too large for a single reply, so is the next.
            return self._listing(sha, try_whole=not self._is_huge)

    def _listing(self, sha: str, *, try_whole: bool = True) -> Mapping[str, Node]:
        if sha not in self._known:
            whole = self._recursive(sha) if try_whole else None
            self._is_huge |= whole is None
            self._known[sha] = self._by_folder(sha) if whole is None else whole
        return self._known[sha]

    def _recursive(self, sha: str) -> Mapping[str, Node] | None:
        entries = self._entries(sha, recursive="1")
        return None if entries is None else {path: node for path, node in entries if node.mode != _FOLDER}

    def _by_folder(self, sha: str) -> Mapping[str, Node]:
        entries = self._entries(sha)
        if entries is None:
            raise GitHubFailure(
                "One folder of the repository has more entries than GitHub lists, so a plan could be missed.",
                "Split that folder, or run `antemortem check` on a checkout instead.",
            )
        nodes: dict[str, Node] = {}
        for name, node in entries:
            if node.mode == _FOLDER:
                nodes |= {intern(f"{name}/{path}"): inner for path, inner in self._listing(node.sha).items()}
            else:
                nodes[name] = node
        return nodes

    def _entries(self, sha: str, **arguments: str) -> list[tuple[str, Node]] | None:
        """None if GitHub cuts the list short."""
        reply = self._client.call("git.get_tree", object_hook=self._compact, tree_sha=sha, **arguments)
        return None if reply["truncated"] else list(reply["tree"])

    def _compact(self, entry: dict[str, Any]) -> object:
        """An entry as soon as it is parsed, and shared with other listings. 100,000 dictionaries would take 60 MB."""
        if "mode" not in entry:
            return entry
        node = Node(
            _FOLDER if entry["type"] == "tree" else intern(entry["mode"]), intern(entry["sha"]), entry.get("size", 0)
        )
        return intern(entry["path"]), self._nodes.setdefault(node, node)
