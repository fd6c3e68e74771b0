"""The traps of a plan, from tables, lists and numbered subheadings."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count, takewhile
from typing import NamedTuple

from antemortem_action.plan.ids import is_reserved, leading_ids
from antemortem_action.plan.inline import is_unfilled, mask_code, one_line, split_label, without_checkbox, words
from antemortem_action.plan.markdown import Block
from antemortem_action.plan.model import Trap
from antemortem_action.plan.problems import Problems, excerpt
from antemortem_action.plan.sections import Section, role_of
from antemortem_action.plan.trap_tables import TrapTables

_LEGEND = re.compile(
    r"(?:(?:label|type|column)s? )?(?:guide|key|legend)|labels|types|evidence strength|blast radius|reversibility"
)
_ABOUT_COLUMNS = re.compile(r"\bcalibration (?:dimensions|columns)\b")
_NOT_TRAPS = re.compile(r"(?:out of scope|(?:not|non) (?:a )?(?:trap|risk)s?|ruled out|mitigations?|references)\b")
_TYPE = re.compile(r"[*_]{0,2}(?:[\[(](trap|worry|unknown)[\])]|(trap|worry|unknown)[*_]{0,2}:)[*_:]{0,3} ", re.I)
_STATUS_CODE = re.compile(r"[3-5]\d\d\b")
_FIELD = re.compile(r"mitigations?|remediation|likelihood|probability|severity|impact|owner")
_NUMBERED = re.compile(r"(\d{1,6})[.)] ")
_MITIGATION = re.compile(r"(?:(?:→|--?>|[—–;-]) ?)?[*_(\[]{0,2}\bMitigations?[*_\]]{0,2} ?:[*_]{0,2}", re.IGNORECASE)
# The arrow after `[the risk]`, or else the last.
_ARROW = re.compile(r"(?:(?<=\])|(?<=\]\*\*)) ?(?:→|--?>) | ?(?:→|--?>) (?!.{0,500}(?:→|-> ))")
_RISK_LABEL = re.compile(r"[*_]{0,2}(?:\[risk\]:?|(?:risk|problem)(?: #?\d+)?[*_]{0,2}:)[*_]{0,2}:? *", re.IGNORECASE)
_NO_RISK = re.compile(
    r"\W*(?:trade-? ?offs?|accepted|mitigations?|rollback|none|(?:no|low)(?: \w+)? risks?|low\W*$)\b", re.I
)
_MOST_NOTES = 50
_FIX = "Make it a table row or a list item if it is a risk; otherwise move it, or put it in a comment."


class Written(NamedTuple):
    """A trap up to its `last` line. Lists may repeat a `number`, so that is only a wish for an id."""

    trap: Trap
    last: int
    number: int = 0
    mitigation: str = ""


def find_traps(section: Section, problems: Problems, *, ours: bool) -> Iterator[Written]:
    """A mitigation is no part of a trap's claim, so it moves to the notes."""
    title = words(section.title)
    for each in _section(section, problems) if ours and "trade" not in title else _plain(section, problems):
        claim, notes = each.trap.hypothesis, each.trap.notes
        masked = mask_code(claim)
        cut = _MITIGATION.search(masked)
        if not cut and not _MITIGATION.search(notes) and ("trade" in title or (not ours and "mitigation" in title)):
            cut = _ARROW.search(masked)
        if cut and cut.start():
            notes = "; ".join(filter(None, [f"Mitigation: {claim[cut.end() :].strip()}", notes]))
            claim = claim[: cut.start()].strip()
        remedy = _MITIGATION.search(notes)
        trap = replace(each.trap, hypothesis=claim, notes=notes, path=problems.path)
        yield each._replace(trap=trap, mitigation=notes[remedy.end() :].strip() if remedy else "")


def with_ids(found: Sequence[Written], problems: Problems) -> tuple[Trap, ...]:
    """The traps, each with an id that no other has."""
    owners: dict[str, Trap] = {}
    for trap in (each.trap for each in found if each.trap.id):
        if is_reserved(trap.id):
            cause = f"The id `{trap.id}` has the form that is kept for risks that the analysis finds."
            problems.slip(trap.line, cause, "Use a plain number, or an id such as `R2`.")
        elif (other := owners.setdefault(trap.id.casefold(), trap)) is not trap:
            problems.slip(trap.line, f"The id `{trap.id}` is already used on line {other.line}.", "Renumber one.")
    traps = []
    for position, (trap, _, number, _) in enumerate(found, 1):
        if owners.get(trap.id.casefold()) is not trap:
            first = number if number and f"t{number}" not in owners else position
            trap = replace(trap, id=next(f"t{n}" for n in count(first) if f"t{n}" not in owners))
            owners[trap.id] = trap
        traps.append(trap)
    return tuple(traps)


def _plain(section: Section, problems: Problems) -> Iterator[Written]:
    """In another tool's plan: rows under a risk column, what is labelled a risk, and the list below the heading."""
    tables, blocks = TrapTables(problems), section.blocks
    in_first_list, done = True, 0
    for index, block in enumerate(blocks):
        text = one_line(without_checkbox(block.text))
        if block.line <= done or block.kind in ("rule", "code"):
            continue
        if block.kind == "table":
            yield from (Written(trap, trap.line) for trap in tables.read(block))
            continue
        label = _RISK_LABEL.match(text)
        if block.kind != "item":
            title = role_of(text) == "traps" and not label
            in_first_list = title or (in_first_list and block.kind == "text" and not split_label(text)[0])
        below = _notes_on(block, blocks[index + 1 : index + 1 + _MOST_NOTES])
        claim = text[label.end() :] if label else text
        is_risk = label or leading_ids(text, {})[0] or (block.kind == "item" and in_first_list)
        if is_risk and not (_NO_RISK.match(claim) or is_unfilled(claim) or _is_field(block)):
            # A heading often gives only the topic, and the line below it the risk.
            if below and block.kind == "heading" and (stated := _RISK_LABEL.match(one_line(below[0].text))):
                claim = f"{claim}: {stated.string[stated.end() :]}"
            done = max(each.last for each in (block, *below))
            claim = claim.replace("**", "", 1) if mask_code(claim).count("**") % 2 else claim
            yield from _listed(block._replace(text=claim, number=0), below, problems)
        elif block.kind == "item" and in_first_list:
            done = max(each.last for each in (block, *below))
            _ignore(block, problems)
        elif not in_first_list and block.kind == "heading":
            _ignore(block, problems)


def _notes_on(block: Block, following: Sequence[Block]) -> list[Block]:
    """A heading's body; or what is nested in a block, and the fields below it."""
    if block.kind == "heading":
        return list(takewhile(lambda each: each.kind != "heading", following))
    return list(
        takewhile(lambda each: each.depth - (each.kind == "item") >= block.depth > 0 or _is_field(each), following)
    )


def _section(section: Section, problems: Problems) -> Iterator[Written]:
    tables = TrapTables(problems)
    aside = ""
    for block, below in _outline(section.blocks):
        text = one_line(without_checkbox(block.text))
        if block.kind == "table":
            if aside != "legend" or not tables.seen:
                yield from (Written(trap, trap.line) for trap in tables.read(block))
        elif block.kind == "item" and aside:
            if aside != "legend":
                _ignore(block, problems)
        elif block.kind == "item" or below or _opens_with_id(block):
            yield from _listed(block, below, problems)
        elif block.kind != "rule" and not is_unfilled(text):
            aside = _aside(block, after_table=tables.seen)
            label, rest = split_label(text)
            introduces = block.kind == "heading" or (label and not rest) or text.endswith(":")
            if not (introduces or aside == "legend" or _ABOUT_COLUMNS.search(text)):
                _ignore(block, problems)


def _outline(blocks: Sequence[Block]) -> Iterator[tuple[Block, Sequence[Block]]]:
    """Each block with those that belong to it. One that only gathers traps comes alone, as a plain heading."""
    index = 0
    while index < len(blocks):
        block, below = blocks[index], blocks[index + 1 : _end_of(blocks, index)]
        if _is_group(block, below):
            block, below = block._replace(kind="heading", text=words(block.text)), []
        *before, last = _lines_with_ids(block) if block.kind == "text" else [block]
        yield from ((each, []) for each in before)
        yield last, below
        index += 1 + len(below)


def _end_of(blocks: Sequence[Block], index: int) -> int:
    """Where the blocks that say more about a trap end: those nested in it, its fields, or its heading's body."""
    block = blocks[index]

    def until(stops: Callable[[Block], bool]) -> int:
        return next((at for at in range(index + 1, len(blocks)) if stops(blocks[at])), len(blocks))

    if block.kind == "item":
        return until(lambda each: each.depth < block.depth + (each.kind == "item") and not _is_field(each))
    if block.kind == "heading" and _opens_with_id(block):
        return until(lambda each: each.kind == "heading" and each.number <= block.number)
    if block.kind == "heading" and not role_of(block.text) and not _aside(block, after_table=True):
        end = until(lambda each: each.kind == "heading")
        return end if _describes_one_trap(block, blocks[index + 1 : end]) else index + 1
    if block.kind == "text" and _opens_with_id(block):
        return until(lambda each: not _is_field(each) and not (each.line == block.last + 1 and _is_prose(each)))
    return index + 1


def _is_field(block: Block) -> bool:
    """Such as `- Mitigation: take the lock`, which is about the trap above it."""
    label, rest = split_label(block.text)
    return block.kind in ("item", "text") and bool(rest and _FIELD.fullmatch(words(label)))


def _is_prose(block: Block) -> bool:
    return block.kind == "text" and not split_label(block.text)[0] and not _opens_with_id(block)


def _describes_one_trap(heading: Block, body: Sequence[Block]) -> bool:
    """Prose and fields do. A list, a table or ids make their heading a mere title. One word may be any topic."""
    if " " not in words(heading.text) and not any(map(_is_field, body)):
        return False
    if any(any(map(_opens_with_id, _lines_with_ids(each))) or _ABOUT_COLUMNS.search(each.text) for each in body):
        return False
    prose = all(each.kind in ("text", "code", "quote", "rule") or _is_field(each) or each.depth > 1 for each in body)
    return prose and not all(is_unfilled(each.text) for each in body)


def _is_group(block: Block, below: Sequence[Block]) -> bool:
    """Such as `- Security:` or `### 1. Security` with a list or a table below it, or one word with several items."""
    if not below or below[0].kind not in ("item", "table") or leading_ids(one_line(block.text), {}, loose=True)[0]:
        return False
    if _is_field(below[0]):
        return False
    label, rest = (block.text, "") if block.kind == "heading" else split_label(block.text)
    if block.kind == "item" and not block.number and block.text.strip("*_").isalpha():
        return sum(each.kind == "item" for each in below) > 1
    is_title = block.kind == "heading" or (":" in block.text and not block.number)
    return is_title and bool(label) and not rest and words(label).count(" ") < 2


def _lines_with_ids(block: Block) -> list[Block]:
    """A paragraph, cut before each line that opens with an id."""
    pieces: list[tuple[int, list[str]]] = []
    for line, text in block.numbered():
        if not pieces or leading_ids(one_line(text), {})[0]:
            pieces.append((line, []))
        pieces[-1][1].append(text)
    return [block._replace(line=line, text="\n".join(texts)) for line, texts in pieces]


def _opens_with_id(block: Block) -> bool:
    text = one_line(block.text)
    ids, _ = leading_ids(text, {}, loose=block.kind == "heading")
    return block.kind in ("heading", "text", "item") and bool(ids or _NUMBERED.match(text))


def _aside(block: Block, *, after_table: bool) -> str:
    """Whether the list below this block is a legend or remarks. Empty if it holds traps."""
    name = block.text if block.kind == "heading" else split_label(block.text.lstrip("> "))[0]
    if _LEGEND.fullmatch(words(name)) and (after_table or words(name).endswith(("guide", "key", "legend"))):
        return "legend"
    if role_of(name) == "traps" or re.match(r"also|more|others?\b|additional", words(name)):
        return ""
    is_remark = role_of(name) == "notes" or _NOT_TRAPS.match(words(name or block.text))
    return "remarks" if is_remark or (after_table and block.kind == "text") else ""


def _listed(block: Block, below: Sequence[Block], problems: Problems) -> Iterator[Written]:
    text, number = one_line(without_checkbox(block.text)), block.number if block.kind == "item" else 0
    if numbered := _NUMBERED.match(text):
        text, number = text[numbered.end() :], int(numbered[1])
    ids, rest = leading_ids(text, {}, loose=block.kind == "heading")
    name, text = (ids[0], rest) if len(ids) == 1 and not _STATUS_CODE.match(text) else ("", text)
    kind = _TYPE.match(text)
    text = text[kind.end() :] if kind else text
    notes = [one_line(inner.text) for inner in below if not is_unfilled(inner.text)]
    if name and not text and notes:
        text = notes.pop(0)
    if not is_unfilled(text):
        trap = Trap(name, text, block.line, (kind[1] or kind[2]).lower() if kind else "trap", "; ".join(notes))
        yield Written(trap, max(each.last for each in (block, *below)), number)
    elif notes:
        _ignore(below[0], problems)


def _ignore(block: Block, problems: Problems) -> None:
    what = "This code block" if block.kind == "code" else excerpt(block.text)
    problems.warn(block.line, f"{what} is not read as a risk.", _FIX)
