"""A git commit as a snapshot."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from antemortem_action.evidence.tree import TreeSnapshot
from antemortem_action.local.git import Git, GitError
from antemortem_action.ports import Matches


class CommitTree(TreeSnapshot):
    """The files of one commit or tree, under git's folder."""

    def __init__(self, git: Git, commit: str) -> None:
        self._git = git
        self._commit = commit
        self._sizes: dict[str, int] = {}

    def read(self, paths: Sequence[str]) -> Mapping[str, bytes]:
        content = {}
        for path, found in zip(paths, self._git.objects([self._rows[path].split()[2] for path in paths]), strict=True):
            if found is None:
                raise self._lacking(path)
            content[path] = found[1]
        return content

    def search(self, text: str, within: str = "") -> Matches:
        return Matches([name.removeprefix(f"{self._commit}:") for name in self._git.grep(text, within, self._commit)])

    def _names(self) -> Iterable[str]:
        return self._rows

    def _mode(self, path: str) -> str | None:
        return self._rows[path][:6] if path in self._rows else None

    def _size(self, path: str) -> int:
        """Asked for one folder at a time, since git has to open each blob for its size."""
        if path not in self._sizes:
            rows = self._listing("-l", self._commit, "--", f":(literal){posixpath.dirname(path) or '.'}/")
            self._sizes.update({name: int(size) for name, row in rows.items() if (size := row.split()[3]).isdigit()})
        if path not in self._sizes:
            raise self._lacking(path)
        return self._sizes[path]

    @cached_property
    def _rows(self) -> dict[str, str]:
        return self._listing("-r", self._commit)

    def _listing(self, *arguments: str) -> dict[str, str]:
        """By path: the mode, the type and the id."""
        rows = (row.partition("\t") for row in self._git.fields("ls-tree", "-z", *arguments))
        return {path: about for about, _, path in rows}

    def _lacking(self, path: str) -> GitError:
        return GitError(f"git lacks the content of {path} at {self._commit}.", "Fetch that commit in full.")
