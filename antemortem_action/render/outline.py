"""What a reader is told, apart from how it looks. Markdown, HTML and the terminal each draw these shapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from antemortem_action.evidence.citation import Citation

Tone = Literal["bad", "warn", "good", "plain"]


class Rank(IntEnum):
    """How much a section matters. Where room is short, the last goes first."""

    TODO = 0
    SHOWN = 1
    BRIEF = 2  # Folded in a comment, and without details on a terminal.
    HIDDEN = 3  # In a comment's one fold "Details", and behind --verbose on a terminal.


@dataclass(frozen=True)
class Place:
    """A file, or lines of one. With `in_base` they are those of the merge base."""

    path: str
    start: int | None = None
    end: int | None = None
    in_base: bool = False

    @classmethod
    def of(cls, citation: Citation) -> "Place":
        return cls(citation.path, citation.start, citation.end, citation.revision == "base")

    def __str__(self) -> str:
        lines = f":{self.start}" if self.start else ""
        return self.path + lines + (f"-{self.end}" if self.start and self.end and self.end > self.start else "")


@dataclass(frozen=True)
class Line:
    """A detail of an entry: some text, or a quote. An `extra` one is folded, or behind --verbose.

    A `block` follows the text line for line, so that it can be copied.
    """

    label: str
    text: str = ""
    quote: Citation | None = None
    extra: bool = False
    block: str = ""


@dataclass(frozen=True)
class Entry:
    """One item of a list. `name` is an id or a path, and links to `place`. A page can link to its `anchor`."""

    text: str
    name: str = ""
    place: Place | None = None
    tags: Sequence[str] = ()
    lines: Sequence[Line] = ()
    tone: Tone = "plain"
    anchor: str = ""


@dataclass(frozen=True)
class Section:
    """A list, under a `title` of our own and some `text`. With `paste`, the entries are lines to copy."""

    rank: Rank
    entries: Sequence[Entry]
    title: str = ""
    text: str = ""
    paste: bool = False
