"""The change in units: each hunk, and each file that has none or whose content is withheld."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from antemortem_action.digest import digest
from antemortem_action.errors import ContentError
from antemortem_action.evidence.secrets import is_secret_path
from antemortem_action.evidence.source import SourceFile, is_binary, split_lines
from antemortem_action.local.git import Git
from antemortem_action.policy.patterns import matcher

DIFF_BYTES = 200_000

# git ends a hunk's header with a line of the file, which could be part of a key.
_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@[^\n]*\n", re.MULTILINE)
_BLOBS = re.compile(r"^index (\w+)\.\.(\w+)", re.MULTILINE)
_STATUS = {"A": "added", "D": "deleted", "M": "modified", "T": "changed in type", "R": "renamed"}


@dataclass(frozen=True)
class Unit:
    """`digest` leaves out line numbers, so that a rebase which only moves a hunk does not change it."""

    path: str
    old_path: str
    change: str
    digest: str
    text: str = ""
    withheld: str = ""
    old: range = range(0)
    new: range = range(0)


class Diff:
    def __init__(self, git: Git, fork: str | None, head: str, exclude: Sequence[str]) -> None:
        self._git, self._excluded = git, matcher(exclude)
        self.fork, self.head = fork or git.text("hash-object", "-t", "tree", "--stdin"), head
        self.units = {f"u{number}": unit for number, unit in enumerate(self._units(), 1)}

    def source(self, revision: str, path: str) -> list[SourceFile]:
        """The file, if it may be quoted."""
        found = None if self._withheld(path) else self._git.objects([f"{revision}:{path}"])[0]
        return [SourceFile.of(path, found[1])] if found and not is_binary(found[1]) else []

    def _withheld(self, *paths: str) -> str:
        if any(map(is_secret_path, paths)):
            return "it looks like a file of secrets"
        return "it is under the policy's `exclude`" if any(map(self._excluded, paths)) else ""

    def _units(self) -> Iterator[Unit]:
        compare = ("diff-tree", "-r", "-M", "--ignore-submodules=none", self.fork, self.head)
        patch = self._git.raw(*compare, "-p", "-U3", "--full-index").decode(errors="replace")
        patches = {
            found.groups(): part for part in re.split(r"(?m)^diff --git ", patch) if (found := _BLOBS.search(part))
        }
        fields, size = iter(self._git.fields(*compare, "-z")), 0
        for entry in fields:
            old_mode, new_mode, old, new, status = entry[1:].split()
            old_path = next(fields)
            path = next(fields) if status[0] == "R" else old_path
            change = _STATUS[status[0]] + f" from {old_path}" * (path != old_path)
            change += f", mode {old_mode} to {new_mode}" * (status[0] in "MRT" and old_mode != new_mode)
            # A change of type comes as a deletion and an addition.
            pairs = [(old, "0" * len(old)), ("0" * len(new), new)] if status == "T" else [(old, new)]
            parts = [patches.get(pair, "") for pair in pairs]
            withheld = self._withheld(path, old_path) or "it is binary" * any("\nBinary files " in p for p in parts)
            hunks = [] if withheld else [hunk for part in parts for hunk in _hunks(part)]
            size += sum(len(body.encode()) for _, _, body in hunks)
            if size > DIFF_BYTES:
                raise ContentError(
                    f"The diff is over the limit of {DIFF_BYTES:,} bytes a review, at `{path}`.",
                    "Split the change, or put generated files under `exclude` in .antemortem.toml.",
                )
            if not hunks:
                yield Unit(path, old_path, change, digest(path, change, old, new), withheld=withheld)
                continue
            sides = [split_lines(found[1]) if found else [] for found in self._git.objects([old, new])]
            for before, after, body in hunks:
                text = "\n".join(_masked(before, after, body, *sides))
                yield Unit(path, old_path, change, digest(path, change, body), text, old=before, new=after)


def _hunks(patch: str) -> Iterator[tuple[range, range, str]]:
    pieces = _HUNK.split(patch)[1:]
    for at in range(0, len(pieces), 5):
        old, old_count, new, new_count = (int(number or 1) for number in pieces[at : at + 4])
        yield range(old, old + old_count), range(new, new + new_count), pieces[at + 4]


def _masked(before: range, after: range, body: str, was: Sequence[str], now: Sequence[str]) -> Iterator[str]:
    """The hunk with its lines taken from the masked files, since it may hold the middle of a key and neither end."""
    yield f"@@ -{before.start},{len(before)} +{after.start},{len(after)} @@"
    old, new = before.start, after.start
    for line in body.removesuffix("\n").split("\n"):
        mark = line[:1] or " "
        in_old, in_new = mark in " -", mark in " +"
        # A submodule's line, or git's note on a missing newline, stands in no file.
        source = now[new - 1 : new] if in_new else was[old - 1 : old] if in_old else []
        yield mark + source[0] if source else line
        old, new = old + in_old, new + in_new
