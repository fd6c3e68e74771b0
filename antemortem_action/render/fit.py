"""Fitting an outline into a number of bytes. Whole entries are kept or dropped, so no cut falls inside markup."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from antemortem_action.render.outline import Entry, Part, Rank, Section
from antemortem_action.render.text import clip

_MOST_QUOTES = 12
# One such line forces a whole paste block into its longer form, `<pre>`, so every block is measured in that form.
_DEAR = ("<!--",)


@dataclass(frozen=True)
class Pen:
    """Draws the pieces. `entry` gives a list's item, and `section` puts those items, or lines to paste, in place."""

    part: Callable[[Part], str]
    section: Callable[[Section, Sequence[str]], str]
    entry: Callable[[Entry], str]


@dataclass
class Fitted:
    text: str = ""
    left_out: Counter[Rank] = field(default_factory=Counter)
    shortened: bool = False


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def fit(parts: Sequence[Part], pen: Pen, room: int, width: int) -> Fitted:
    """Keeps entries in order of rank while they fit, with each text shortened to `width` characters.

    Within a rank the sections take turns, so that one long plan does not crowd out the others.
    """
    fitted, whole_room = Fitted(), room
    headings: dict[int, str] = {}
    kept: dict[tuple[int, int], tuple[Section, list[str]]] = {}
    full_at: Rank | None = None
    for rank, turn, p, s in sorted(_slots(parts)):
        if full_at is not None and (rank > full_at or room < 200):
            fitted.left_out[rank] += 1
            continue
        original = parts[p].sections[s]
        section, drawn = kept.get((p, s)) or (_shorter_section(original, width), [])
        heading = headings.get(p) or pen.part(parts[p])
        item, cost, shortened = _draw(section, turn, pen, width)
        cost += 0 if p in headings else size(heading)
        cost += 0 if (p, s) in kept else size(pen.section(section, _DEAR if section.paste else []))
        if cost > room:
            fitted.left_out[rank] += 1
            # One monstrous entry says nothing about the room that is left for the others.
            full_at = full_at if cost > whole_room // 4 else rank
            continue
        room -= cost
        drawn += item
        headings[p], kept[p, s] = heading, (section, drawn)
        fitted.shortened |= shortened or (section.lead, section.text) != (original.lead, original.text)
    fitted.text = "".join(headings.pop(p, "") + pen.section(*kept[p, s]) for p, s in sorted(kept))
    return fitted


def _slots(parts: Sequence[Part]) -> Iterator[tuple[Rank, int, int, int]]:
    for p, part in enumerate(parts):
        for s, section in enumerate(part.sections):
            yield from ((section.rank, turn, p, s) for turn in range(len(section.entries) or 1))


def _draw(section: Section, turn: int, pen: Pen, width: int) -> tuple[list[str], int, bool]:
    """The entry as text, the most that it can add to its section's size, and whether it was shortened."""
    if not section.entries:
        return [], 0, False
    entry = section.entries[turn]
    if section.paste:
        bare = replace(section, text="")
        return [entry.text], size(pen.section(bare, [*_DEAR, entry.text])) - size(pen.section(bare, _DEAR)), False
    shorter = _shorter_entry(entry, width)
    text = pen.entry(shorter)
    return [text], size(text), shorter != entry


def _shorter_section(section: Section, width: int) -> Section:
    return replace(section, lead=clip(section.lead, 3 * width), text=clip(section.text, 3 * width))


def _shorter_entry(entry: Entry, width: int) -> Entry:
    lines = [
        replace(line, text=clip(line.text, width), code=clip(line.code, width), quotes=line.quotes[:_MOST_QUOTES])
        for line in entry.lines
    ]
    return replace(entry, text=clip(entry.text, width), name=clip(entry.name, width), lines=lines or entry.lines)
