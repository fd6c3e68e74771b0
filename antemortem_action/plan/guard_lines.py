"""The Guards and Accepted risks sections.

They are hidden from the analysis, so each ends as early as it can, and what is hidden comes back as guard lines.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from antemortem_action.plan.ids import clean_id, leading_ids
from antemortem_action.plan.inline import one_line, split_label, without_checkbox, words
from antemortem_action.plan.markdown import Block
from antemortem_action.plan.model import GuardLine, Trap
from antemortem_action.plan.problems import Problems, excerpt
from antemortem_action.plan.sections import role_of
from antemortem_action.plan.tables import read_table

_HEADINGS = ("Guards", "Accepted risks")
_ANSWER = re.compile(r"[-* \t`]{0,9}(t_new_|t|r)\d+[*`]{0,2}:", re.IGNORECASE)
_MAY_OPEN = re.compile(r"guard|accepted|waive", re.IGNORECASE)
_TEXT_COLUMN = re.compile(r"guards?|mitigation|remediation|reason|why\b.*|rationale|justification")


@dataclass(frozen=True)
class GuardSection:
    waiver: bool
    opening: Block
    blocks: Sequence[Block]

    def unnamed(self, guards: Sequence[GuardLine]) -> set[int]:
        """The lines of its entries that name no risk, and with those its title. `guards` are those of its file."""
        named = {guard.line: bool(guard.id) for guard in guards}
        lines: set[int] = set()
        hidden = False
        for line in (line for block in self.blocks for line in block.lines if not self.waiver):
            hidden = named.get(line, hidden)
            if not hidden:
                lines.add(line)
        return lines | set(self.opening.lines) if any(named.get(line) is False for line in lines) else set()


def take_guards(blocks: Sequence[Block]) -> tuple[list[GuardSection], list[Block], set[int]]:
    """The guard sections, the other blocks, and the numbers of the lines to hide."""
    sections: list[GuardSection] = []
    others: list[Block] = []
    hidden: set[int] = set()
    index = 0
    while index < len(blocks):
        opening = blocks[index]
        role, rest = _opens(opening)
        if not role:
            others.append(opening)
            index += 1
            continue
        end = index + 1
        while end < len(blocks) and _belongs(blocks, end, opening):
            end += 1
        first = [opening._replace(kind="text", text=rest)] if rest else []
        sections.append(GuardSection(role == "waivers", opening, [*first, *blocks[index + 1 : end]]))
        hidden.update(line for block in blocks[index:end] if not _is_loose_fence(block) for line in block.lines)
        index = end
    return sections, others, hidden


def _is_loose_fence(block: Block) -> bool:
    """Fenced code outside any item is no guard, so the analysis still sees it."""
    return bool(block.fence) and not block.depth


def _opens(block: Block) -> tuple[str, str]:
    """The role of a block that opens a guard section, and the text after its label."""
    label, rest = "", ""
    if not _MAY_OPEN.search(block.text, 0, 200):
        return "", ""
    if block.kind == "heading":
        label = block.text
    elif block.kind == "text" or (block.kind == "item" and block.depth == 1):
        label, rest = split_label(block.text)
        # "Guard: check the flag" is a remark on whatever stands above it.
        if (rest and not _has_id(rest)) or (block.depth and not block.text.startswith(("**", "__"))):
            label = ""
    role = role_of(label) if label else None
    return (role, rest) if role in ("guards", "waivers") else ("", "")


def _has_id(text: str) -> bool:
    """The plan's own ids are not known yet, so any word with a digit in it will do before a colon."""
    text = one_line(without_checkbox(text[:300]))
    return bool(leading_ids(text, {}, loose=True)[0] or re.match(r"[*`]*[A-Za-z]+-?\d+[*`]*:", text))


def _belongs(blocks: Sequence[Block], index: int, opening: Block) -> bool:
    block = blocks[index]
    if block.kind == "rule" or _opens(block)[0]:
        return False
    if opening.kind == "item":
        return block.kind != "heading" and block.depth >= opening.depth + (block.kind == "item")
    if block.kind == "heading":
        return opening.kind == "heading" and block.number > opening.number and _heads_guards(blocks, index)
    label, rest = split_label(block.text) if block.kind == "text" else ("", "")
    if label and not _has_id(block.text):
        if role_of(label) in ("spec", "traps", "files") and not (rest and block.depth):
            return False
        if not rest and not block.depth and block.text.startswith(("**", "__")):
            return _heads_guards(blocks, index)
    if opening.kind == "heading" or block.depth or block.kind == "item":
        return True
    return blocks[index - 1] is opening if block.kind == "table" else _has_id(block.text)


def _heads_guards(blocks: Sequence[Block], index: int) -> bool:
    """Whether a subheading is an id, or has only items with ids below it."""
    heading = blocks[index].text
    if role_of(heading):
        return False
    if _has_id(heading) and not words(heading).startswith("trap "):
        return True
    end = index + 1
    while end < len(blocks) and blocks[end].depth and blocks[end].kind != "heading":
        if blocks[end].depth == 1 and not (blocks[end].kind == "item" and _has_id(blocks[end].text)):
            return False
        end += 1
    return end > index + 1 and (end == len(blocks) or blocks[end].kind != "text" or blocks[end].text.startswith("**"))


@dataclass
class _Entry:
    ids: list[str]
    parts: list[str]
    line: int
    depth: int = 0


def read_guards(sections: Sequence[GuardSection], traps: Sequence[Trap], problems: Problems) -> tuple[GuardLine, ...]:
    known = {trap.id.casefold(): trap.id for trap in traps}
    guards: list[GuardLine] = []
    for section in sections:
        for entry in _entries(section.blocks, known, problems):
            text = " ".join(filter(None, entry.parts))
            if text or entry.ids:
                guards += [
                    GuardLine(name, text, entry.line, section.waiver, problems.path) for name in entry.ids or [""]
                ]
    return tuple(guards)


def _entries(blocks: Sequence[Block], known: Mapping[str, str], problems: Problems) -> list[_Entry]:
    entries: list[_Entry] = []
    header: list[str] = []
    for block in blocks:
        if block.kind == "table":
            own_header, rows = read_table(block)
            header = own_header or header[:50]
            wanted = next((index for index, name in enumerate(header) if _TEXT_COLUMN.fullmatch(words(name))), None)
            entries += [_row(cells, line, wanted, known) for line, cells in rows]
        elif _is_loose_fence(block):
            problems.warn(block.line, "Lines in a code block are not read as guards.", "Delete the fence around them.")
        else:
            _add(block, entries, known)
    return entries


def _add(block: Block, entries: list[_Entry], known: Mapping[str, str]) -> None:
    for line, text in _lines(block):
        opens = line == block.line
        ids, rest = leading_ids(text, known, loose=opens)
        last = entries[-1] if entries else None
        if last and not ids and (not opens or _continues(block, last)):
            last.parts.append(text)
        elif ids or block.kind != "heading":
            entries.append(
                _Entry(list(dict.fromkeys(ids)), [rest], line, -1 if block.kind == "heading" else block.depth)
            )


def _lines(block: Block) -> Iterator[tuple[int, str]]:
    for line, text in block.numbered():
        text = text.lstrip("> ").removeprefix("- ") if block.kind == "quote" else text
        yield line, without_checkbox(one_line(text))


def _continues(block: Block, last: _Entry) -> bool:
    """Whether a block without an id says more about the entry above it."""
    if block.kind == "heading":
        return False
    if block.kind == "item":
        return block.depth > last.depth and (last.depth != 0 or last.parts == [""])
    return bool(block.depth) or last.depth < 0 or last.parts == [""]


def _row(cells: Sequence[str], line: int, wanted: int | None, known: Mapping[str, str]) -> _Entry:
    """A column of plain numbers may only count the rows, so any other id wins over it."""
    others = [(index, cell) for index, cell in enumerate(cells) if index != wanted]
    for index, cell in sorted(others, key=lambda other: other[1].isdigit()):
        ids, rest = leading_ids(clean_id(cell) if cell.isdigit() and not index else cell, known, loose=True)
        if ids:
            texts = [rest, *(text for at, text in others if at != index and not (at == 0 and text.isdigit()))]
            return _Entry(ids, list(cells[wanted : wanted + 1]) if wanted is not None else texts, line)
    return _Entry([], list(cells), line)


def check_guard_slips(blocks: Sequence[Block], problems: Problems) -> None:
    """Finds guards that are written where they are not read."""
    for heading, below in pairwise(blocks):
        if heading.kind != "heading":
            continue
        answers = role_of(heading.text) in ("guards", "waivers")
        if answers and below.kind == "comment":
            for number, line in enumerate(below.text.split("\n"), below.line):
                if _ANSWER.match(line):
                    problems.warn(number, "This line is inside a comment, so it is not read.", "Move it below `-->`.")
        elif not answers and _ANSWER.match(below.text) and (meant := _meant(heading.text)):
            problems.slip(heading.line, f"{excerpt(heading.text)} is no known heading.", f"Did you mean `## {meant}`?")


def _meant(title: str) -> str | None:
    from difflib import SequenceMatcher

    return next(
        (each for each in _HEADINGS if SequenceMatcher(None, words(title[:99]), each.lower()).ratio() > 0.8), None
    )
