"""Where cited lines stand after their file was edited: whole lines, whitespace aside, and no look-alike elsewhere."""

import hashlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from antemortem_action.digest import squeeze
from antemortem_action.evidence.citation import Citation
from antemortem_action.evidence.index import Span
from antemortem_action.evidence.source import SourceFile

# How many lines may come between cited lines and their old neighbours.
_SLACK = 3
_HASHED_AT_MOST = 100_000_000


class _Spot(NamedTuple):
    """A place in a file, as a half-open range of its lines that are not blank.

    `support` counts the citation's neighbours that are around it, and one more if the nearest two both touch it.
    """

    first: int
    past: int
    support: int


class Anchors:
    """Looks for one citation in a later version of its file."""

    def __init__(self, citation: Citation, file: SourceFile) -> None:
        self._citation, self._file = citation, file
        self._before, self._after = _solid(citation.before), _solid(citation.after)
        self._cited = _solid(citation.snippet.split("\n"))
        self._numbers = [number for number, line in enumerate(file.index.lines, 1) if line]
        self._lines = list(filter(None, file.index.lines))
        self.copies = list(self._copies())

    def place(self) -> Span | None:
        """The first and last line of the copy that is the cited one. None if the cited lines changed.

        Several lines that stand only once may have left all their neighbours behind. A single line may not.
        """
        citation = self._citation
        if is_clipped(citation):
            return nearest_hash([line or "" for line in self._file.lines], citation.hash, citation.start, citation.end)
        if not self.copies:
            return None
        best = max(self.copies, key=lambda spot: (spot.support, -abs(self._numbers[spot.first] - citation.start)))
        site = self._old_site()
        needed = site.support if site else int(bool(self._before or self._after))
        if best.support < needed:
            unmistakable = len(self.copies) == 1 and len(self._cited) > 1
            if not unmistakable or (site and self._edited_at(site)):
                return None
        return self._numbers[best.first], self._numbers[best.past - 1]

    def nearest_line(self) -> int:
        """Where lines that changed used to be."""
        if site := self._old_site():
            return self._numbers[min(site.first, len(self._numbers) - 1)]
        return max(min(self._citation.start, len(self._file.lines)), 1)

    def _copies(self) -> Iterator[_Spot]:
        needle, text = "".join(self._cited), "".join(self._lines)
        starts = [0, *accumulate(map(len, self._lines))]
        offset = text.find(needle) if needle else -1
        while offset >= 0:
            first, past = bisect_left(starts, offset), bisect_left(starts, offset + len(needle))
            if starts[first] == offset and starts[past] == offset + len(needle):
                yield self._spot(first, past)
            offset = text.find(needle, max(starts[first], offset + 1))

    def _spot(self, first: int, past: int) -> _Spot:
        before, after = self._before, self._after
        above = self._lines[max(first - len(before) - _SLACK, 0) : first]
        below = self._lines[past : past + len(after) + _SLACK]
        snug = bool(before and after) and (above[-1:], below[:1]) == ([before[-1]], [after[0]])
        return _Spot(first, past, sum(line in above for line in before) + sum(line in below for line in after) + snug)

    def _old_site(self) -> _Spot | None:
        """The place that has most of the old neighbours, and not the cited lines between them."""
        size, taken = len(self._cited), [spot.first for spot in self.copies]
        heads = [at + 1 for at, line in enumerate(self._lines) if line in self._before[-1:]]
        tails = [at for at, line in enumerate(self._lines) if line in self._after[:1]]
        gaps = [(max(tail - size, 0), tail) for tail in tails]
        for head in heads:
            at = bisect_left(tails, head)
            gaps.append((head, tails[at] if at < len(tails) and tails[at] - head <= size + _SLACK else head + size))
        free = [gap for gap in reversed(gaps) if bisect_left(taken, gap[0]) == bisect_left(taken, gap[1])]
        return max((self._spot(*gap) for gap in free), key=lambda site: site.support, default=None)

    def _edited_at(self, site: _Spot) -> bool:
        from difflib import SequenceMatcher

        there = "".join(self._lines[site.first : site.past])
        return SequenceMatcher(None, there[:1000], "".join(self._cited)[:1000], autojunk=False).ratio() >= 0.6


def lines_hash(lines: Iterable[str]) -> str:
    return "sha256:" + hashlib.sha256("\n".join(lines).rstrip().encode()).hexdigest()


def nearest_hash(lines: Sequence[str], wanted: str, start: int, end: int) -> Span | None:
    """The nearest run of as many lines that has this hash. The longer the run, the less far the search goes."""
    count = end - start + 1
    work, firsts = 0, range(1, len(lines) - count + 2) if count > 0 else ()
    for first in sorted(firsts, key=lambda first: abs(first - start)):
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


def _solid(lines: Iterable[str]) -> list[str]:
    """The lines that are not blank, without their whitespace."""
    return list(filter(None, map(squeeze, lines)))
