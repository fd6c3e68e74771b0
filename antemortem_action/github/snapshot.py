"""The repository at one commit, read through the API. Nothing is fetched before it is asked for."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from antemortem_action import limits
from antemortem_action.digest import blob_id
from antemortem_action.evidence.tree import SYMLINK, TreeSnapshot, in_folder
from antemortem_action.github.trees import Node, Trees
from antemortem_action.ports import Matches

# A repository has 1,000 requests an hour for all of its workflows. These bound what a search spends beside the archive.
_SEARCH_BATCHES = 10
_SEARCH_SINGLES = 20
_BATCH = 100


class CommitSnapshot(TreeSnapshot):
    """A file comes from the workspace, an archive, a batch or its own request, and has the hash in the tree."""

    def __init__(self, trees: Trees, commit: str, workspace: Path) -> None:
        self.commit = commit
        self._trees = trees
        self._blobs = trees.blobs
        self._workspace = workspace
        self._searching = threading.Lock()
        self._requests = 0

    def at(self, commit: str) -> "CommitSnapshot":
        """The same repository at another commit."""
        return CommitSnapshot(self._trees, commit, self._workspace)

    def read(self, paths: Sequence[str]) -> Mapping[str, bytes]:
        content = {path: data for path in paths if (data := self._at_hand(path)) is not None}
        self._fetch(self._after_batches(self._after_archive([path for path in paths if path not in content])))
        return {path: content[path] if path in content else self._kept(path) for path in paths}

    def file(self, path: str) -> bytes | None:
        """One file's content, with symlinks followed. None if there is no such file."""
        entry = self.entry(path)
        return self.read([entry.real])[entry.real] if entry.kind == "file" else None

    def search(self, needle: bytes, within: str = "") -> Matches:
        files = [path for path in in_folder(self.paths(), within) if self._mode(path) != SYMLINK]
        large = [path for path in files if self._size(path) > limits.SEARCHED_FILE_BYTES]
        found, lacking = [], []
        for path in files:
            if self._size(path) <= limits.SEARCHED_FILE_BYTES:
                if (data := self._at_hand(path)) is None:
                    lacking.append(path)
                elif needle in data:
                    found.append(path)
        with self._searching:
            left = self._after_archive(lacking)
            if len(left) <= _SEARCH_BATCHES * _BATCH:
                left = self._after_batches(left)
            if len(left) <= _SEARCH_SINGLES:
                self._fetch(left)
                left = []
        unsearched = set(left)
        found += [path for path in lacking if path not in unsearched and needle in self._kept(path)]
        return Matches(found, [*large, *left])

    def _names(self) -> Iterable[str]:
        return self._nodes

    def _mode(self, path: str) -> str | None:
        return node.mode if (node := self._nodes.get(path)) else None

    def _size(self, path: str) -> int:
        return self._nodes[path].size

    @cached_property
    def _nodes(self) -> Mapping[str, Node]:
        return self._trees.listing(self.commit)

    def _after_archive(self, paths: Sequence[str]) -> list[str]:
        """Those that still have to be asked for. Once such files add up, the archive is downloaded first."""
        lacking = [path for path in paths if self._nodes[path].sha not in self._blobs]
        self._requests += len(lacking)
        if lacking and self._requests > self._archive_after:
            self._blobs.unpack(self.commit, {node.sha for node in self._nodes.values()})
        return [path for path in lacking if self._nodes[path].sha not in self._blobs]

    def _after_batches(self, paths: list[str]) -> list[str]:
        """Those that still take a request each."""
        if len(shas := sorted({self._nodes[path].sha for path in paths} - self._blobs.batched)) > 2:
            for start in range(0, len(shas), _BATCH):
                self._blobs.fetch_texts(shas[start : start + _BATCH])
        return [path for path in paths if self._nodes[path].sha not in self._blobs]

    @cached_property
    def _archive_after(self) -> int:
        """The larger the repository, the more requests are cheaper than its download."""
        return min(max(sum(node.size for node in self._nodes.values()) // 2_000_000, 16), 150)

    def _fetch(self, paths: Sequence[str]) -> None:
        for sha in {self._nodes[path].sha for path in paths}:
            self._blobs.fetch(sha)

    def _kept(self, path: str) -> bytes:
        data = self._blobs.get(self._nodes[path].sha)
        assert data is not None
        return data

    def _at_hand(self, path: str) -> bytes | None:
        node = self._nodes[path]
        if not node.size:
            return b""
        if node.sha in self._blobs:
            return self._kept(path)
        data = _checked_out(self._workspace / path, node.size) if path.partition("/")[0] in self._in_workspace else None
        return data if data is not None and blob_id(data) == node.sha else None

    @cached_property
    def _in_workspace(self) -> set[str]:
        """Usually nothing, which saves looking for each file."""
        return {child.name for child in self._workspace.glob("*")}


def _checked_out(file: Path, size: int) -> bytes | None:
    try:
        return file.read_bytes() if file.is_file() and file.stat().st_size == size else None
    except OSError:
        return None
