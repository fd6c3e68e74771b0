"""The one verifier: it finds a quote in the files that were sent, and computes its lines."""

import hashlib
import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate, takewhile
from typing import Protocol

from antemortem_action.digest import squeeze
from antemortem_action.evidence.citation import Citation, UnverifiedQuote
from antemortem_action.evidence.source import SourceFile

_LINE_NUMBER = re.compile(r"^[ \t]*L?\d+(?:[ \t]*[|:│→]|[ \t]|$)", re.MULTILINE)
_KEYWORD = re.compile(r"else|try|finally|except|pass|end|endif|return|break|continue|default|then|do|done|fi|esac")
_NOT_SENT = "\0"
_CONTEXT_LINES = 3
_WIDEST_LINE = 1000


class Claim(Protocol):
    """A quote as a model gives it. `line` only chooses among equal matches."""

    @property
    def path(self) -> str: ...

    @property
    def quote(self) -> str: ...

    @property
    def line(self) -> int: ...


def lines_hash(lines: Iterable[str]) -> str:
    return "sha256:" + hashlib.sha256("\n".join(lines).rstrip().encode()).hexdigest()


class Locator:
    def __init__(self, files: Iterable[SourceFile]) -> None:
        self._indexes = {file.path: _Index(file) for file in files}

    def verify(self, claims: Iterable[Claim]) -> tuple[list[Citation], list[UnverifiedQuote]]:
        results = [self.locate(claim.path, claim.quote, claim.line) for claim in claims]
        cited = distinct(result for result in results if isinstance(result, Citation))
        return cited, [result for result in results if isinstance(result, UnverifiedQuote)]

    def relocate(self, citation: Citation) -> Citation | None:
        """Where an earlier citation stands in the same file today."""
        index = self._indexes.get(citation.path)
        span = index.find(_readings(citation.quote), citation.start) if index else None
        return index.cite(span, citation.quote, citation.start) if index and span else None

    def locate(self, path: str, quote: str, line: int = 0) -> Citation | UnverifiedQuote:
        readings = _readings(quote)
        if not readings:
            return UnverifiedQuote(path=path, quote=quote, reason="the quote is too slight to identify a place")
        named = self._named(path)
        if not named:
            return UnverifiedQuote(path=path, quote=quote, reason="no file of this name was sent")
        for indexes in (named, self._indexes.values()):
            found = [(index, span) for index in indexes if (span := index.find(readings, line))]
            if len(found) == 1:
                index, span = found[0]
                return index.cite(span, quote, line if index in named else 0)
        short = not any(map(_is_distinctive, readings))
        reason = "the quote is too short to identify a place" if short else "the quote does not stand in this file"
        return UnverifiedQuote(path=path, quote=quote, reason=reason)

    def _named(self, path: str) -> list["_Index"]:
        """The file with this path, or else those whose path ends in it."""
        if path in self._indexes:
            return [self._indexes[path]]
        path = posixpath.normpath(re.sub(r":\d[\d-]*$", "", path.strip().replace("\\", "/")))
        if path in self._indexes:
            return [self._indexes[path]]
        return [index for known, index in self._indexes.items() if f"/{known}".endswith(f"/{path.lstrip('/')}")]


def distinct(citations: Iterable[Citation]) -> list[Citation]:
    """The first citation of each place."""
    places: dict[str, Citation] = {}
    for citation in citations:
        places.setdefault(str(citation), citation)
    return list(places.values())


def overlap(some: Iterable[Citation], others: Sequence[Citation]) -> bool:
    return any(a.path == b.path and a.start <= b.end and b.start <= a.end for a in some for b in others)


def _readings(quote: str) -> list[str]:
    """The quote without whitespace: as given, and less any line numbers that were copied with it."""
    readings = dict.fromkeys((squeeze(quote), squeeze(_LINE_NUMBER.sub("", quote))))
    return [
        reading
        for reading in readings
        if _NOT_SENT not in reading
        and _letters(reading)
        and len(reading) > 2
        and not _KEYWORD.fullmatch(reading.strip("{}():;,"))
    ]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _is_distinctive(reading: str) -> bool:
    return len(_letters(reading[:2000])) >= 8


class _Index:
    """One file without its whitespace, and the offset at which each line starts in that."""

    def __init__(self, file: SourceFile) -> None:
        self._file = file

    @cached_property
    def _lines(self) -> list[str]:
        return [_NOT_SENT if line is None else squeeze(line) for line in self._file.lines]

    @cached_property
    def _text(self) -> str:
        return "".join(self._lines)

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(map(len, self._lines))]

    def find(self, readings: Iterable[str], near: int) -> tuple[int, int] | None:
        """The first and last line of the match that is nearest to line `near`."""
        for reading in readings:
            if spans := self._spans(reading, near):
                return min(spans, key=lambda span: (max(span[0] - near, near - span[1], 0), abs(span[0] - near)))
        return None

    def _spans(self, reading: str, near: int) -> list[tuple[int, int]]:
        """A short quote identifies a place only as a whole line, or by standing just once in the file."""
        if not _is_distinctive(reading):
            if whole := [(number, number) for number, line in enumerate(self._lines, 1) if line == reading]:
                return whole
            if len(reading) < 5 or self._text.count(reading) != 1:
                return []
        pivot = self._starts[min(max(near - 1, 0), len(self._lines))]
        offsets = (self._text.find(reading, pivot), self._text.rfind(reading, 0, pivot + len(reading) - 1))
        return [
            (bisect_right(self._starts, offset), bisect_right(self._starts, offset + len(reading) - 1))
            for offset in offsets
            if offset >= 0
        ]

    def cite(self, span: tuple[int, int], quote: str, claimed: int) -> Citation:
        start, end = span
        lines = self._file.lines
        cited = [line or "" for line in lines[start - 1 : end]]
        before = _shown(reversed(lines[max(start - 1 - _CONTEXT_LINES, 0) : start - 1]))
        return Citation(
            path=self._file.path,
            start=start,
            end=end,
            quote=quote,
            snippet="\n".join(_shown(cited)),
            hash=lines_hash(cited),
            before=before[::-1],
            after=_shown(lines[end : end + _CONTEXT_LINES]),
            placed="exact" if start <= claimed <= end else "relocated",
        )


def _shown(lines: Iterable[str | None]) -> list[str]:
    """The lines up to the first that was not sent, with minified ones clipped."""
    sent = [line or "" for line in takewhile(lambda line: line is not None, lines)]
    return [line if len(line) <= _WIDEST_LINE else f"{line[:_WIDEST_LINE]}…" for line in sent]
