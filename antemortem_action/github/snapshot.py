"""The repository at one commit, read through the API. Nothing is fetched before it is asked for."""

import base64
import threading
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from antemortem_action.digest import blob_id
from antemortem_action.github.client import CONNECTIONS, Client
from antemortem_action.github.failures import GitHubFailure
from antemortem_action.github.trees import SUBMODULE, SYMLINK, Node, Trees
from antemortem_action.ports import Entry

if TYPE_CHECKING:
    from antemortem_action.github.archive import Archive

_SYMLINK_HOPS = 40
_SYMLINK_BYTES = 4096
_CACHED_BYTES = 20_000_000


class CommitSnapshot:
    """A file comes from the workspace, the archive or its own request, and always has the hash that the tree gives."""

    def __init__(self, client: Client, trees: Trees, commit: str, workspace: Path) -> None:
        self.commit = commit
        self._client = client
        self._trees = trees
        self._workspace = workspace
        self._lock = threading.Lock()
        self._archive: Archive | None = None
        self._fetched: dict[str, bytes] = {}
        self._cached_bytes = 0
        self._requests = 0

    def paths(self) -> Sequence[str]:
        return self._paths

    def blob_id(self, path: str) -> str | None:
        node = self._nodes.get(path)
        return node.sha if node and node.mode != SUBMODULE else None

    def entry(self, path: str) -> Entry:
        here: list[str] = []
        ahead = path.split("/")
        hops = 0
        while ahead:
            part = ahead.pop(0)
            if part in ("", "."):
                continue
            if part == "..":
                if not here:
                    return Entry("outside")
                here.pop()
                continue
            name = "/".join([*here, part])
            node = self._nodes.get(name)
            if name in self._folders:
                here.append(part)
            elif not node or node.mode != SYMLINK:
                return _leaf(name, node, last=not ahead)
            elif (hops := hops + 1) > _SYMLINK_HOPS or node.size > _SYMLINK_BYTES:
                return Entry("unreadable")
            elif (target := self.read([name])[name].decode(errors="replace")).startswith("/"):
                return Entry("outside")
            else:
                ahead = target.split("/") + ahead
        return Entry("folder")

    def read(self, paths: Sequence[str]) -> Mapping[str, bytes]:
        content = {path: data for path in paths if (data := self._at_hand(path)) is not None}
        if self._wants_archive(len(paths) - len(content)):
            content |= {path: data for path in paths if path not in content and (data := self._at_hand(path))}
        missing = [path for path in paths if path not in content]
        if len(missing) < 2:
            return content | {path: self._fetch(path) for path in missing}
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(CONNECTIONS) as pool:
            return content | dict(zip(missing, pool.map(self._fetch, missing), strict=True))

    def file(self, path: str) -> bytes | None:
        """One file's content, with symlinks followed. None if there is no such file."""
        entry = self.entry(path)
        return self.read([entry.real])[entry.real] if entry.kind == "file" else None

    @cached_property
    def _nodes(self) -> Mapping[str, Node]:
        return self._trees.listing(self.commit)

    @cached_property
    def _paths(self) -> Sequence[str]:
        return sorted(path for path, node in self._nodes.items() if node.mode != SUBMODULE)

    @cached_property
    def _folders(self) -> set[str]:
        folders: set[str] = set()
        for path in self._nodes:
            while (path := path.rpartition("/")[0]) and path not in folders:
                folders.add(path)
        return folders

    def _wants_archive(self, files: int) -> bool:
        """Once single requests add up, one download is cheaper. The larger the repository, the later that is."""
        if not files:
            return False
        with self._lock:
            self._requests += files
            if not self._archive and self._requests > self._archive_after:
                from antemortem_action.github.archive import Archive

                self._archive = Archive(self._client, self.commit)
            return self._archive is not None

    @cached_property
    def _archive_after(self) -> int:
        return min(max(sum(node.size for node in self._nodes.values()) // 2_000_000, 16), 300)

    def _at_hand(self, path: str) -> bytes | None:
        node = self._nodes[path]
        if node.sha in self._fetched:
            return self._fetched[node.sha]
        if (data := _checked_out(self._workspace / path, node.size)) is not None and blob_id(data) == node.sha:
            return data
        data = self._archive.read(path) if self._archive else None
        return data if data is not None and blob_id(data) == node.sha else None

    def _fetch(self, path: str) -> bytes:
        sha = self._nodes[path].sha
        data = fetch_blob(self._client, sha)
        if self._cached_bytes < _CACHED_BYTES:
            self._cached_bytes += len(data)
            self._fetched[sha] = data
        return data


def fetch_blob(client: Client, sha: str) -> bytes:
    data = base64.b64decode(client.call("git.get_blob", file_sha=sha)["content"])
    if blob_id(data) != sha:
        raise GitHubFailure(f"GitHub sent other content for the blob {sha}.", "Re-run the job.")
    return data


def _leaf(path: str, node: Node | None, *, last: bool) -> Entry:
    if node and node.mode == SUBMODULE:
        return Entry("submodule")
    return Entry("file", node.size, path) if node and last else Entry("missing")


def _checked_out(file: Path, size: int) -> bytes | None:
    if not size:
        return b""
    try:
        return file.read_bytes() if file.is_file() and file.stat().st_size == size else None
    except OSError:
        return None
