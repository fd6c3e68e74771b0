"""Fitting sections into a number of bytes. Whole entries are kept or dropped, so no cut falls inside markup."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from antemortem_action.render.escape import block
from antemortem_action.render.outline import Entry, Line, Rank, Section
from antemortem_action.render.text import clip

_SHORT = 280

# Draws a page from its sections, each with its entries as text, and the number of entries that are left out.
Page = Callable[[Sequence[tuple[Section, Sequence[str]]], int], str]


def fit(sections: Sequence[Section], draw: Callable[[Section, Entry], str], page: Page, limit: int) -> str | None:
    """The fullest page within `limit`, if there is one. Texts are shortened before anything unfolded is dropped."""
    for width in (max(limit // 30, _SHORT), _SHORT):
        text, lost = _fullest([_shorter(section, width) for section in sections], draw, page, limit)
        if lost is None or lost >= Rank.BRIEF:
            break
    return text if _size(text) <= limit else None


def _fullest(
    sections: Sequence[Section], draw: Callable[[Section, Entry], str], page: Page, limit: int
) -> tuple[str, Rank | None]:
    """The page, and the first rank that lost an entry. Sections of a rank take turns, so none crowds out the rest."""
    order = sorted((each.rank, turn, at) for at, each in enumerate(sections) for turn in range(len(each.entries)))
    drawn: list[tuple[int, str, Rank]] = []
    room = limit
    for rank, turn, at in order:
        text = draw(sections[at], sections[at].entries[turn])
        # A line to paste cannot be shortened, and a monstrous one must not take the others' room.
        if _size(text) <= max(limit // 4, 10 * _SHORT):
            drawn.append((at, text, rank))
            room -= _size(text)
        if room < 0:
            break

    def with_first(number: int) -> str:
        kept: dict[int, list[str]] = {}
        for at, text, _ in drawn[:number]:
            kept.setdefault(at, []).append(text)
        return page([(sections[at], kept[at]) for at in sorted(kept)], len(order) - number)

    if _size(whole := with_first(len(drawn))) <= limit:
        return whole, None
    number = max(bisect_right(range(len(drawn)), limit, key=lambda number: _size(with_first(number))) - 1, 0)
    return with_first(number), drawn[number][2] if drawn else None


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _blocks_within(lines: Sequence[Line], room: int) -> Iterator[Line]:
    """Half a test is of no use, so a block stays whole or goes."""
    for line in lines:
        size = _size(block([line.block])) if line.block else 0
        if size <= room:
            room -= size
            yield line
        else:
            yield replace(line, text=f"{line.text} (too long for here, see the JSON report)".lstrip(), block="")


def _shorter(section: Section, width: int) -> Section:
    def shorter(entry: Entry) -> Entry:
        lines = [replace(line, text=clip(line.text, width)) for line in _blocks_within(entry.lines, 5 * width)]
        return replace(entry, text=clip(entry.text, width), name=clip(entry.name, width), lines=lines)

    entries = section.entries if section.paste else list(map(shorter, section.entries))
    return replace(section, text=clip(section.text, 3 * width), entries=entries)
