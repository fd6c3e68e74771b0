"""A git commit as a snapshot."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from antemortem_action.evidence.tree import TreeSnapshot, in_folder
from antemortem_action.local.git import Git, GitError
from antemortem_action.ports import Matches

_SIZED_FOLDERS = 30
_FETCHED_AT_MOST = 20
_BATCH = 500


class CommitTree(TreeSnapshot):
    """The files of one commit or tree, under git's folder."""

    def __init__(self, git: Git, commit: str) -> None:
        self._git = git
        self._commit = commit
        self._sizes: dict[str, int] = {}
        self._sized_folders = 0

    def read(self, paths: Sequence[str]) -> Mapping[str, bytes]:
        content = {}
        for path, found in zip(paths, self._git.objects([self._id(path) for path in paths]), strict=True):
            if found is None:
                raise self._lacking(path)
            content[path] = found[1]
        return content

    def search(self, needle: bytes, within: str = "") -> Matches:
        files = in_folder(self.paths(), within) if self._absent else []
        if len(lacking := {path for path in files if self._id(path) in self._absent}) > _FETCHED_AT_MOST:
            present = [path for path in files if path not in lacking]
            batches = (self.read(present[at : at + _BATCH]) for at in range(0, len(present), _BATCH))
            found = [path for batch in batches for path, data in batch.items() if needle in data]
            return Matches(found, sorted(lacking))
        return Matches([name.removeprefix(f"{self._commit}:") for name in self._git.grep(needle, within, self._commit)])

    def _names(self) -> Iterable[str]:
        return self._rows

    def _mode(self, path: str) -> str | None:
        return self._rows[path][:6] if path in self._rows else None

    def _id(self, path: str) -> str:
        return self._rows[path].split()[2]

    def _size(self, path: str) -> int:
        """git has to open each blob for its size, so it is asked about single folders while those are few."""
        if path not in self._sizes:
            self._sized_folders += 1
            one_folder = self._sized_folders < _SIZED_FOLDERS or self._absent
            where = ("--", f":(literal){posixpath.dirname(path) or '.'}/") if one_folder else ("-r",)
            rows = self._listing("-l", self._commit, *where)
            self._sizes.update({name: int(size) for name, row in rows.items() if (size := row.split()[3]).isdigit()})
        if path not in self._sizes:
            raise self._lacking(path)
        return self._sizes[path]

    @cached_property
    def _absent(self) -> set[str]:
        """The blobs that a partial clone has not fetched. git would fetch them one by one."""
        if not self._git.maybe("config", "--get-regexp", r"^remote\..*\.promisor$"):
            return set()
        listed = self._git.text("rev-list", "--objects", "--quiet", "--missing=print", f"{self._commit}^{{tree}}")
        return {line.removeprefix("?") for line in listed.splitlines()}

    @cached_property
    def _rows(self) -> dict[str, str]:
        return self._listing("-r", self._commit)

    def _listing(self, *arguments: str) -> dict[str, str]:
        """By path: the mode, the type and the id."""
        rows = (row.partition("\t") for row in self._git.fields("ls-tree", "-z", *arguments))
        return {path: about for about, _, path in rows}

    def _lacking(self, path: str) -> GitError:
        return GitError(f"git lacks the content of {path} at {self._commit}.", "Fetch that commit in full.")
