"""What a reader is told, apart from how it looks. Markdown, HTML and the terminal each draw these shapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from antemortem_action.evidence.citation import Citation

Tone = Literal["bad", "warn", "good", "plain"]


class Rank(IntEnum):
    """Where room is short, the last goes first. Everything from GHOST on is folded away."""

    BLOCKER = 0
    DECISION = 1
    GRAVE = 2
    NOTICE = 3
    FINDING = 4
    MOVEMENT = 5
    GHOST = 6
    REGISTER = 7
    MUTATION = 8
    DEBATE = 9
    RECEIPT = 10


@dataclass(frozen=True)
class Place:
    path: str
    start: int | None = None
    end: int | None = None

    def __str__(self) -> str:
        lines = f":{self.start}" if self.start else ""
        return self.path + lines + (f"-{self.end}" if self.start and self.end and self.end > self.start else "")


@dataclass(frozen=True)
class Line:
    """A detail of an entry. `code` is shown as code, with a link to `place`; with `refers` it is an id."""

    label: str
    text: str = ""
    code: str = ""
    place: Place | None = None
    refers: bool = False
    quotes: Sequence[Citation] = ()


@dataclass(frozen=True)
class Entry:
    """One item of a list. `name` is an id or a path, and links to `place`."""

    text: str
    name: str = ""
    place: Place | None = None
    tags: Sequence[str] = ()
    lines: Sequence[Line] = ()
    tone: Tone = "plain"


@dataclass(frozen=True)
class Section:
    """A list under a `title` of our own, or under a `lead` and `text`. With `paste`, entries are lines to copy."""

    rank: Rank
    entries: Sequence[Entry] = ()
    title: str = ""
    lead: str = ""
    text: str = ""
    paste: bool = False

    @property
    def folded(self) -> bool:
        return self.rank >= Rank.GHOST


@dataclass(frozen=True)
class Part:
    """The sections about one subject: what to do, say, or the plan whose path is the title."""

    title: str
    sections: Sequence[Section]
    is_plan: bool = False
