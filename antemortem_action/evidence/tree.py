"""What the snapshots of git trees share: modes, and the way from a path to a file."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from antemortem_action.policy.patterns import folders_of
from antemortem_action.ports import Entry

EXECUTABLE = "100755"
SYMLINK = "120000"
SUBMODULE = "160000"

_SYMLINK_HOPS = 40
_SYMLINK_BYTES = 4096


def in_folder(paths: Iterable[str], folder: str) -> list[str]:
    """The paths that lie in this folder at any depth. The root is the empty string."""
    prefix = f"{folder}/" if folder else ""
    return [path for path in paths if path.startswith(prefix)]


class TreeSnapshot(ABC):
    """A snapshot of a git tree. A subclass lists the files and reads them, and symlinks are followed here."""

    @abstractmethod
    def read(self, paths: Sequence[str]) -> Mapping[str, bytes]: ...

    @abstractmethod
    def _names(self) -> Iterable[str]:
        """Every file, symlink and submodule."""

    @abstractmethod
    def _mode(self, path: str) -> str | None: ...

    @abstractmethod
    def _size(self, path: str) -> int: ...

    def paths(self) -> Sequence[str]:
        return self._paths

    def untracked(self) -> Collection[str]:
        return ()

    def entry(self, path: str) -> Entry:
        link = self._target(path) if self._mode(path) == SYMLINK else None
        return replace(self._follow(path), link=link) if link else self._follow(path)

    def _follow(self, path: str) -> Entry:
        here: list[str] = []
        ahead = path.split("/")
        hops = 0
        while ahead:
            part = ahead.pop(0)
            name = "/".join([*here, part])
            if part in ("", "."):
                continue
            if part == "..":
                if not here:
                    return Entry("outside")
                here.pop()
            elif name in self._folders:
                here.append(part)
            elif self._mode(name) != SYMLINK:
                return self._leaf(name, last=not ahead)
            elif (hops := hops + 1) > _SYMLINK_HOPS or (target := self._target(name)) is None:
                return Entry("unreadable")
            elif target.startswith("/"):
                return Entry("outside")
            else:
                ahead = target.split("/") + ahead
        return Entry("folder", real="/".join(here))

    def _leaf(self, path: str, *, last: bool) -> Entry:
        mode = self._mode(path)
        if mode == SUBMODULE:
            return Entry("submodule")
        return Entry("file", self._size(path), path, mode == EXECUTABLE) if mode and last else Entry("missing")

    def _target(self, link: str) -> str | None:
        return self.read([link])[link].decode(errors="replace") if self._size(link) <= _SYMLINK_BYTES else None

    @cached_property
    def _paths(self) -> Sequence[str]:
        return sorted(path for path in self._names() if self._mode(path) != SUBMODULE)

    @cached_property
    def _folders(self) -> set[str]:
        return folders_of(self._names())
