"""Sorts blocks into the change, the traps and the files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from antemortem_action.plan.blocks import Block
from antemortem_action.plan.inline import split_label
from antemortem_action.plan.problems import Problems, excerpt
from antemortem_action.plan.roles import Role, role_of

_LABEL_LEVEL = 7
_READ = ("spec", "traps", "files")


@dataclass
class Section:
    """`blocks` leaves out the heading. Text after a label, as in `**Files:** a.py`, is the first block."""

    role: Role
    line: int
    blocks: list[Block] = field(default_factory=list)


@dataclass(frozen=True)
class _Opening:
    """A heading or label. It is `main` when no section but the plan's title holds it."""

    level: int
    role: Role | None
    main: bool


def read_sections(blocks: Sequence[Block], problems: Problems) -> list[Section]:
    """A subsection or a label called "Risks" counts only in a plan that has no main section for them."""
    openings = dict(_openings(blocks))
    has_main = {opening.role for opening in openings.values() if opening.main}
    sections: list[Section] = []
    stack: list[tuple[int, Section | None]] = []
    for index, block in enumerate(blocks):
        opening = openings.get(index)
        while opening and stack and stack[-1][0] >= opening.level:
            stack.pop()
        current = stack[-1][1] if stack else None
        if opening and opening.role and (opening.main or opening.role not in has_main):
            sections.append(Section(opening.role, block.line, _after_label(block)))
            stack.append((opening.level, sections[-1]))
            continue
        if opening:
            stack.append((opening.level, current))
            # Under the traps or the files, the section's own reader accounts for every line.
            unread = block.kind == "heading" and (current is None or current.role == "spec")
            if unread and opening.role in ("traps", "files"):
                cause = f"{excerpt(block.text)} is not read for {opening.role}: the plan has a main section of them."
                problems.warn(block.line, cause, "Move its entries there, or give it another title.")
        if current:
            current.blocks.append(block)
    return sections


def _after_label(block: Block) -> list[Block]:
    rest = "" if block.kind == "heading" else split_label(block.text)[1]
    return [block._replace(text=rest)] if rest else []


def _openings(blocks: Sequence[Block]) -> Iterator[tuple[int, _Opening]]:
    title = _title_of(blocks)
    above: list[tuple[int, Role | None]] = []
    for index, block in enumerate(blocks):
        level, name = _announces(block)
        if not level:
            continue
        while above and above[-1][0] >= level:
            above.pop()
        role = role_of(name)
        in_notes = any(parent == "notes" for _, parent in above)
        main = not above and block.kind == "heading" and block is not title
        yield index, _Opening(level, role if role in _READ and not in_notes else None, main)
        if block is not title:
            above.append((level, role))


def _title_of(blocks: Sequence[Block]) -> Block | None:
    """The first heading, if it stands above all the others."""
    headings = [block for block in blocks if block.kind == "heading"]
    return headings[0] if headings and all(other.number > headings[0].number for other in headings[1:]) else None


def _announces(block: Block) -> tuple[int, str]:
    if block.kind == "heading":
        return block.number, block.text
    label, rest = split_label(block.text) if block.kind == "text" else ("", "")
    if label and (role_of(label) or (not block.depth and not rest and block.text.startswith(("**", "__")))):
        return _LABEL_LEVEL, label
    return 0, ""
