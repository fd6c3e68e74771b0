"""Where cited lines stand after their file was edited.

The locator says whether a quote is in a file. This says whether it is still the same place: whole lines, and not a
look-alike elsewhere.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Literal

from antemortem_action.digest import squeeze
from antemortem_action.evidence.citation import Citation
from antemortem_action.evidence.quotes import Locator, lines_hash
from antemortem_action.evidence.source import SourceFile
from antemortem_action.masking import mask

State = Literal["intact", "moved", "changed", "never_there", "bounds_only"]

_NOT_SENT = "\0"
# How many lines may come between cited lines and their old neighbours.
_SLACK = 3
_HASHED_AT_MOST = 100_000_000


@dataclass(frozen=True)
class Standing:
    """What became of one citation. `why` completes a sentence about it, and `now` is today's place."""

    state: State
    why: str = ""
    now: Citation | None = None


@dataclass(frozen=True)
class _Spot:
    """A half-open range of the lines that are not blank, and how many old neighbours are around it.

    Having the nearest one directly on each side counts as one more.
    """

    first: int
    past: int
    support: int


class Anchors:
    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self._locator = Locator([file])
        squeezed = [_NOT_SENT if line is None else squeeze(line) for line in file.lines]
        self._numbers = [number for number, line in enumerate(squeezed, 1) if line]
        self._lines = [line for line in squeezed if line]
        self._text = "".join(self._lines)
        self._starts = [0, *accumulate(map(len, self._lines))]

    def follow(self, citation: Citation, *, alone: bool | None = None) -> Citation | None:
        """The citation as it stands in this file, or None if its lines changed.

        Lines that are `alone` had no look-alike to be mistaken for, so they may have left all their neighbours
        behind. Where nobody knows that, it is assumed of several lines and never of one.
        """
        if is_clipped(citation):
            span = nearest_hash([line or "" for line in self.file.lines], citation.hash, citation.start, citation.end)
            return self.quoted(citation.quote, *span) if span else None
        spots = list(self._spots(citation))
        if not spots:
            return None
        best = max(spots, key=lambda spot: (spot.support, -abs(self._numbers[spot.first] - citation.start)))
        before, after = _solid(citation.before), _solid(citation.after)
        if best.support < len(before) + len(after) + bool(before and after):
            site = self._old_site(citation, spots)
            if best.support < max(site.support if site else 0, 1):
                if alone is None:
                    alone = len(spots) == 1 and len(_solid(citation.snippet.split("\n"))) > 1
                if not alone or (site and self._edited_at(site, citation)):
                    return None
        return self.quoted(citation.quote, self._numbers[best.first], self._numbers[best.past - 1])

    def copies(self, citation: Citation) -> int:
        """How often the cited lines stand in this file."""
        return sum(1 for _ in self._spots(citation))

    def nearest_line(self, citation: Citation) -> int:
        """Where lines that changed used to be."""
        site = self._old_site(citation, list(self._spots(citation)))
        if site:
            return self._numbers[min(site.first, len(self._numbers) - 1)]
        return max(min(citation.start, len(self.file.lines)), 1)

    def quoted(self, quote: str, start: int, end: int) -> Citation | None:
        """The verifier's citation for this quote, if it lies within these lines."""
        found = self._locator.locate(self.file.path, quote, start)
        if isinstance(found, Citation) and found.start < start < end:
            found = self._locator.locate(self.file.path, quote, end)
        return found if isinstance(found, Citation) and start <= found.start and found.end <= end else None

    def _spots(self, citation: Citation) -> Iterator[_Spot]:
        needle, before, after = squeeze(citation.snippet), _solid(citation.before), _solid(citation.after)
        offset = self._text.find(needle) if needle else -1
        while offset >= 0:
            first, past = bisect_left(self._starts, offset), bisect_left(self._starts, offset + len(needle))
            if self._starts[first] == offset and self._starts[past] == offset + len(needle):
                yield _Spot(first, past, self._support(first, past, before, after))
            offset = self._text.find(needle, max(self._starts[first], offset + 1))

    def _support(self, first: int, past: int, before: Sequence[str], after: Sequence[str]) -> int:
        above = self._lines[max(first - len(before) - _SLACK, 0) : first]
        below = self._lines[past : past + len(after) + _SLACK]
        snug = bool(before and after) and (above[-1:], below[:1]) == ([before[-1]], [after[0]])
        return sum(line in above for line in before) + sum(line in below for line in after) + snug

    def _old_site(self, citation: Citation, spots: Sequence[_Spot]) -> _Spot | None:
        """The place that has most of the old neighbours, and not the cited lines between them."""
        before, after = _solid(citation.before), _solid(citation.after)
        size, lines, taken = len(_solid(citation.snippet.split("\n"))), self._lines, [spot.first for spot in spots]
        heads = [at + 1 for at, line in enumerate(lines) if before and line == before[-1]]
        tails = [at for at, line in enumerate(lines) if after and line == after[0]]
        gaps = [(max(tail - size, 0), tail) for tail in tails]
        for head in heads:
            tail = tails[at] if (at := bisect_left(tails, head)) < len(tails) else None
            gaps.append((head, tail if tail is not None and tail - head <= size + _SLACK else head + size))
        sites = [
            _Spot(first, past, self._support(first, past, before, after))
            for first, past in reversed(gaps)
            if bisect_left(taken, first) == bisect_left(taken, past)
        ]
        return max(sites, key=lambda site: site.support, default=None)

    def _edited_at(self, site: _Spot, citation: Citation) -> bool:
        there = "".join(self._lines[site.first : site.past])
        return SequenceMatcher(None, there[:1000], squeeze(citation.snippet)[:1000], autojunk=False).ratio() >= 0.6


def nearest_hash(lines: Sequence[str], wanted: str, start: int, end: int) -> tuple[int, int] | None:
    """The nearest run of as many lines that has this hash. The longer the run, the less far the search goes."""
    count = end - start + 1
    work = 0
    for first in sorted(range(1, len(lines) - count + 2), key=lambda first: abs(first - start)):
        run = lines[first - 1 : first - 1 + count]
        if lines_hash(run) == wanted:
            return first, first + count - 1
        if (work := work + count + sum(map(len, run))) > _HASHED_AT_MOST:
            break
    return None


def is_clipped(citation: Citation) -> bool:
    """Whether the snippet holds only the start of a minified line, so that the hash has to speak for it."""
    lines = citation.snippet.split("\n")
    return any(len(line) > 500 and line.endswith("…") for line in lines) and lines_hash(lines) != citation.hash


def _solid(lines: Sequence[str]) -> list[str]:
    """The lines that are not blank, as they would be read today: an older report has its secrets in the clear."""
    return [squeezed for line in mask("\n".join(lines)).split("\n") if (squeezed := squeeze(line))]
