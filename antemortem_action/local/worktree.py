"""The working tree as a snapshot."""

from __future__ import annotations

import os
import stat
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from antemortem_action import limits
from antemortem_action.errors import ContentError, SetupError
from antemortem_action.evidence.kinds import Attributes
from antemortem_action.evidence.reader import PRIVATE, Reader
from antemortem_action.evidence.tree import in_folder
from antemortem_action.local.commit import CommitTree
from antemortem_action.local.git import Git, GitError, top_level
from antemortem_action.local.git_index import tracked
from antemortem_action.local.ignore_rules import is_ignored_folder, unignored
from antemortem_action.plan.places import Places, PlanFile
from antemortem_action.policy.model import Policy
from antemortem_action.policy.patterns import with_defaults
from antemortem_action.ports import Entry, Matches


class WorkTree:
    """The files on disk. Those that a sparse checkout leaves out, or that git is told to skip, are read from HEAD."""

    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        self.root = root.resolve()
        self.git = Git(self.root, env)
        self._head = CommitTree(self.git, "HEAD")
        self._attributes = Attributes(self)

    def paths(self) -> Sequence[str]:
        return self._paths

    def untracked(self) -> Collection[str]:
        return self._untracked

    def entry(self, path: str) -> Entry:
        entry = self._followed(path)
        if self._sparse and (entry.kind == "missing" or entry.real in self._sparse):
            committed = self._head.entry(path)
            if committed.real in self._sparse or (committed.kind == "folder" and in_folder(self._sparse, path)):
                return committed
        with suppress(OSError, ValueError):
            return replace(entry, link=str((self.root / path).readlink()))
        return entry

    def search(self, needle: bytes, within: str = "") -> Matches:
        if self._tags is not None:
            committed = self._head.search(needle, within) if in_folder(self._sparse, within) else Matches()
            return Matches(
                [*self.git.grep(needle, within), *self._sparse.intersection(committed.paths)],
                sorted(self._sparse.intersection(committed.unsearched)),
            )
        return _scan(self.root, in_folder(self._paths, within), needle)

    def _followed(self, path: str) -> Entry:
        try:
            real = (self.root / path).resolve()
            if not real.is_relative_to(self.root):
                return Entry("outside")
            status = real.stat()
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return Entry("missing")
        except (OSError, RuntimeError):
            return Entry("unreadable")
        name = real.relative_to(self.root).as_posix()
        if name in self._known and real.is_file():
            if self._attributes.is_encrypted(name):
                return Entry("encrypted")
            file = Entry("file", status.st_size, name, executable=bool(status.st_mode & stat.S_IXUSR))
            return file if os.access(real, os.R_OK) else Entry("unreadable")
        if any(part.as_posix() in self._known for part in (Path(name), *Path(name).parents)):
            return Entry("submodule" if real.is_dir() or name not in self._known else "unreadable")
        return Entry("folder", real="" if name == "." else name) if real.is_dir() else Entry("ignored")

    def read(self, paths: Sequence[str]) -> Mapping[str, bytes]:
        content = dict(self._head.read([path for path in paths if path in self._sparse]))
        try:
            return content | {path: (self.root / path).read_bytes() for path in paths if path not in content}
        except OSError as error:
            raise SetupError(f"{error.filename} could not be read: {error.strerror}.", "Check the file.") from error

    def name_of(self, file: Path) -> str:
        """A file's path in the repository, or its absolute path if it lies outside."""
        located = Path(os.path.realpath(file.absolute().parent), file.name)
        return (located.relative_to(self.root) if located.is_relative_to(self.root) else located).as_posix()

    def plan(self, file: Path, policy: Policy) -> PlanFile:
        """A plan that the user names, wherever it lies. A file of a plan's folder gives the folder."""
        if not _is_unicode(self.name_of(file)):
            raise ContentError("The plan's file name is not UTF-8.", "Rename it.")
        if file.suffix == ".json":
            raise ContentError(f"{file} is no plan.", f"Name the Markdown file, such as {file.with_suffix('.md')}.")
        name, places = self.name_of(file.resolve() if file.is_dir() else file), Places(self, policy)
        if file.is_dir() and self.entry(name).kind != "folder":
            raise ContentError(f"{file} is a folder outside the repository.", "Name a file in it, or set --repo.")
        ends = [path for path in (name, self.name_of(file.resolve())) if not Path(path).is_absolute()]
        reader = Reader(self, policy, named=ends)
        for path in ends:
            if (why := reader.withheld(path) or reader.refusal(path)) in PRIVATE:
                raise ContentError(f"{path} {why}, so it is not sent.", "Move the plan to a path that may be sent.")
        if file.is_dir() or ((places.in_folder(name) or places.plan_of(name)) and self.entry(name).kind == "file"):
            return places.at(name)
        try:
            with file.open("rb") as opened:
                return PlanFile(self.name_of(file), opened.read(limits.DOCUMENT_BYTES + 1))
        except OSError as error:
            namesake = next((path for path in self.paths() if path.endswith(f"/{file.stem}.md")), None)
            fix = f"Did you mean {namesake}?" if namesake else "Check the path. `antemortem init NAME` starts a plan."
            raise ContentError(f"{file} cannot be read: {error.strerror}.", fix) from error

    def ignored_plans(self, policy: Policy) -> list[str]:
        """Those that git ignores. Only the root's places are searched, as all of `node_modules` would be slow."""
        places = [
            pattern.removeprefix("**/").lstrip("/").partition("*")[0] for pattern in with_defaults(policy.documents)
        ]
        wanted = [f":(glob){place}{end}" for place in places if place[:1] not in "!" for end in ("*", "*/**")]
        listed = self.git.maybe("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", *wanted)
        return list(filter(Places(self, policy).is_plan, (listed or "").split("\0")[:-1]))

    @cached_property
    def in_git(self) -> bool:
        """False also for a folder that an enclosing repository ignores, such as an unpacked library."""
        top = top_level(self.root)
        return top is not None and (top == self.root or self.git.maybe("check-ignore", "--quiet", ".") is None)

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self._paths)

    @cached_property
    def _paths(self) -> list[str]:
        names = unignored(self.root) if self._tags is None else [name for name, tag in self._tags.items() if tag != "R"]
        return sorted(name for name in names if _is_unicode(name))

    @cached_property
    def _untracked(self) -> frozenset[str]:
        if self._tags is not None:
            return frozenset(name for name, tag in self._tags.items() if tag == "?")
        top = top_level(self.root)
        if top is None or is_ignored_folder(self.root):
            return frozenset()
        known, prefix = tracked(top), "".join(f"{part}/" for part in self.root.relative_to(top).parts)
        return frozenset(path for path in self._paths if prefix + path not in known)

    @cached_property
    def _sparse(self) -> frozenset[str]:
        return frozenset(name for name, tag in (self._tags or {}).items() if tag == "S")

    @cached_property
    def _tags(self) -> dict[str, str] | None:
        """Git's letter for the state of each path. None without a usable git, as in our container."""
        if not self.in_git:
            return None
        try:
            tagged = self.git.fields("ls-files", "-z", "-t", "--cached", "--others", "--deleted", "--exclude-standard")
        except GitError:
            return None
        return {line[2:].rstrip("/"): line[0] for line in tagged}


def _scan(root: Path, paths: Sequence[str], needle: bytes) -> Matches:
    """A search without git. It follows no symlink and waits for no pipe. `Path.read_bytes` takes twice as long."""
    buffer, folder = bytearray(limits.SEARCHED_FILE_BYTES + 1), str(root)
    found, unsearched = [], []
    for path in paths:
        try:
            file = os.open(f"{folder}/{path}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                size = os.readv(file, [buffer])
            finally:
                os.close(file)
        except OSError:
            if not (root / path).is_symlink():
                unsearched.append(path)
        else:
            if size == len(buffer):
                unsearched.append(path)
            elif buffer.find(needle, 0, size) >= 0:
                found.append(path)
    return Matches(found, unsearched)


def _is_unicode(name: str) -> bool:
    return name.isascii() or name.encode(errors="replace").decode() == name
