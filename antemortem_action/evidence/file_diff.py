"""The change of one file, line by line, and its text for a prompt."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

from antemortem_action.evidence import markup
from antemortem_action.evidence.align import align
from antemortem_action.evidence.index import is_distinctive
from antemortem_action.evidence.source import SourceFile
from antemortem_action.masking import with_numbers

ADDED, DELETED, KEPT = "+", "-", " "

_WIDEST_CONTEXT = 500
_CLOSING = "</diff>\n"


class Line(NamedTuple):
    """A deleted line has its number in the base, and any other its number in the head."""

    marker: str
    number: int
    text: str


class View(NamedTuple):
    """A file of up to `whole` bytes is shown whole, and a larger one with `context` lines around each change."""

    whole: int
    context: int


@dataclass(frozen=True)
class FileDiff:
    """`change` says what became of the file itself. `old` is None for an added file, and `new` for a deleted one."""

    path: str
    old_path: str
    change: str
    old: SourceFile | None
    new: SourceFile | None

    @cached_property
    def lines(self) -> list[Line]:
        """Both versions, merged. Lines that may not be sent are in neither.

        Each distinct secret has a number in its mask, the same on both sides, so one that changes is a changed line.
        """
        secrets = (value for file in (self.old, self.new) if file for line in file.secrets.values() for value in line)
        numbers = {value: number for number, value in enumerate(dict.fromkeys(secrets), 1)}
        old, new = _sent(self.old, DELETED, numbers), _sent(self.new, ADDED, numbers)
        merged: list[Line] = []
        i = j = 0
        for same_i, same_j in align([line.text for line in old], [line.text for line in new]):
            merged += [*old[i:same_i], *new[j:same_j], Line(KEPT, new[same_j].number, new[same_j].text)]
            i, j = same_i + 1, same_j + 1
        return [*merged, *old[i:], *new[j:]]

    @cached_property
    def changed(self) -> list[Line]:
        return [line for line in self.lines if line.marker != KEPT]

    @cached_property
    def marks(self) -> dict[Line, str]:
        """A short digest of each changed line and its neighbours, so that one that is moved or copied is new.

        What follows after a blank line is no neighbour: to append to a file changes none of its lines.
        """
        marks = {}
        for marker in (ADDED, DELETED):
            side, before = [line for line in self.lines if line.marker in (marker, KEPT)], ""
            for line, after in pairwise([*side, Line(KEPT, 0, "")]):
                if line.text.strip():
                    if line.marker == marker:
                        marks[line] = f"{crc32(repr((marker, line.text, before, after.text.strip())).encode()):x}"
                    before = line.text
        return marks

    @property
    def sites(self) -> Iterator[str]:
        """The lines that it deletes, and the kept ones beside a change: what a fix quotes that undoes the change."""
        yield from (line.text for line in self.changed if line.marker == DELETED)
        for pair in pairwise(line for line in self.lines if line.text.strip()):
            if len(kept := [line.text for line in pair if line.marker == KEPT]) == 1:
                yield kept[0]

    def shown_lines(self, view: View) -> list[str]:
        return [self.lines[index].marker + self.lines[index].text for index in self._shown(view)]

    def blocks(self, view: View, room: int) -> Iterator[str]:
        """The text in tagged blocks of at most `room` bytes. A line that is longer goes on behind the same number."""
        opening = markup.opening("diff", path=self.path, change=self._described) + "\n"
        space = room - markup.size(opening + _CLOSING)
        rows: list[str] = []
        used = 0
        for row in self._rows(view, space):
            if rows and used + markup.size(row) > space:
                yield "".join([opening, *rows, _CLOSING])
                rows, used = [], 0
            rows.append(row)
            used += markup.size(row)
        yield "".join([opening, *rows, _CLOSING])

    @property
    def _described(self) -> str:
        if self.change == "modified" and not self.changed:
            return "modified, only in line endings, in encoding or in text that is withheld"
        return self.change

    def _rows(self, view: View, space: int) -> Iterator[str]:
        shown = self._shown(view)
        previous = -1
        for index in shown:
            marker, number, text = self.lines[index]
            if index > previous + 1:
                yield f"{markup.NOT_SHOWN}\n"
            if marker == KEPT and len(text) > _WIDEST_CONTEXT:
                text = f"{text[:_WIDEST_CONTEXT]}…"
            for piece in _pieces(text, space - len(f"{marker}{number}|\n")):
                yield markup.row(number, piece, marker) + "\n"
            previous = index
        if shown and previous < len(self.lines) - 1:
            yield f"{markup.NOT_SHOWN}\n"

    def _shown(self, view: View) -> list[int]:
        if self.changed and self.new and self.new.size <= view.whole:
            return list(range(len(self.lines)))
        shown: list[int] = []
        for index, line in enumerate(self.lines):
            if line.marker != KEPT:
                first = max(index - view.context, shown[-1] + 1 if shown else 0)
                shown += range(first, min(index + view.context + 1, len(self.lines)))
        return shown


def site_marks(path: str, lines: Iterable[str]) -> set[str]:
    """A short digest of each of a file's lines that is more than a bracket or a keyword."""
    return {f"{crc32(repr((path, line.strip())).encode()):x}" for line in lines if is_distinctive(line)}


def _sent(file: SourceFile | None, marker: str, numbers: dict[str, int]) -> list[Line]:
    if not file:
        return []
    lines = list(file.lines)
    for at, secrets in file.secrets.items():
        if text := lines[at - 1]:
            lines[at - 1] = with_numbers(text, [numbers[secret] for secret in secrets])
    return [Line(marker, number, text) for number, text in enumerate(lines, 1) if text is not None]


def _pieces(text: str, most: int) -> Iterator[str]:
    """The text in pieces of at most this many bytes, and of at least one character."""
    at = 0
    while True:
        piece = text[at : at + max(most, 1)].encode()[: max(most, 4)].decode(errors="ignore")
        yield piece
        at += len(piece)
        if at >= len(text):
            return
