"""A git commit as a snapshot."""

import posixpath
from collections.abc import Mapping, Sequence
from functools import cached_property
from io import BytesIO
from typing import NamedTuple

from antemortem_action.local.git import Git, GitError
from antemortem_action.ports import Entry

_SYMLINK = "120000"
_SYMLINK_HOPS = 20


class _Node(NamedTuple):
    mode: str
    kind: str
    sha: str
    size: str


class CommitTree:
    """The files of one commit under git's folder."""

    def __init__(self, git: Git, commit: str) -> None:
        self._git = git
        self._commit = commit

    def paths(self) -> Sequence[str]:
        return self._paths

    def entry(self, path: str) -> Entry:
        for _ in range(_SYMLINK_HOPS):
            path = posixpath.normpath(path)
            if path.partition("/")[0] in ("", ".."):
                return Entry("outside")
            name, node = self._first_leaf(path)
            if node is None:
                return Entry("folder" if path == "." or path in self._nodes else "missing")
            if node.mode != _SYMLINK:
                leaf = Entry("file", int(node.size), path) if node.kind == "blob" else Entry("submodule")
                return leaf if name == path or leaf.kind == "submodule" else Entry("missing")
            target = self.read([name])[name].decode(errors="replace")
            path = posixpath.join(posixpath.dirname(name), target) + path.removeprefix(name)
        return Entry("unreadable")

    def read(self, paths: Sequence[str]) -> Mapping[str, bytes]:
        wanted = "".join(f"{self._nodes[path].sha}\n" for path in paths)
        stream = BytesIO(self._git.raw("cat-file", "--batch", stdin=wanted.encode()) if paths else b"")
        content = {}
        for path in paths:
            size = stream.readline().split()[-1]
            if not size.isdigit():
                raise GitError(f"git lacks the content of {path} at {self._commit}.", "Fetch that commit in full.")
            content[path] = stream.read(int(size) + 1)[:-1]
        return content

    @cached_property
    def _paths(self) -> list[str]:
        """Listed without sizes, for which git would have to open every blob."""
        rows = (row.partition("\t") for row in self._git.fields("ls-tree", "-r", "-z", self._commit))
        return sorted(path for about, _, path in rows if " blob " in about)

    @cached_property
    def _nodes(self) -> dict[str, _Node]:
        rows = (row.partition("\t") for row in self._git.fields("ls-tree", "-r", "-t", "-l", "-z", self._commit))
        return {path: _Node(*about.split()) for about, _, path in rows}

    def _first_leaf(self, path: str) -> tuple[str, _Node | None]:
        """The first part of the path that is no folder."""
        parts = path.split("/")
        for name in ("/".join(parts[:depth]) for depth in range(1, len(parts) + 1)):
            if (node := self._nodes.get(name)) and node.kind != "tree":
                return name, node
        return path, None
