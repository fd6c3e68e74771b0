"""The traps of a plan, from tables, lists and numbered subheadings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, pairwise, takewhile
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
_TYPE = re.compile(r"[*_]{0,2}(?:[\[(](trap|worry|unknown)[\])]|(trap|worry|unknown)[*_]{0,2}:)[*_:]{0,3} ", re.I)
_STATUS_CODE = re.compile(r"[3-5]\d\d\b")
_FIELD = re.compile(r"mitigations?|remediation|likelihood|probability|severity|impact|owner")
_NUMBERED = re.compile(r"(\d{1,6})[.)] ")
_MITIGATION = re.compile(r"(?:(?:→|--?>|[—–;-]) ?)?[*_(\[]{0,2}\bMitigations?[*_\]]{0,2} ?:[*_]{0,2}", re.IGNORECASE)
# The arrow after `[the risk]`, or else the last.
_ARROW = re.compile(r"(?:(?<=\])|(?<=\]\*\*)) ?(?:→|--?>) | ?(?:→|--?>) (?!.{0,500}(?:→|-> ))")
_RISK_LABEL = re.compile(r"[*_]{0,2}(?:\[risk\]:?|(?:risk|problem)(?: #?\d+)?[*_]{0,2}:)[*_]{0,2}:? *", re.IGNORECASE)
_NO_TRAP = re.compile(
    r"\W*(?:trade-? ?offs?|accepted|mitigations?|rollback|none|(?:not?|non|low)(?: \w+)? (?:risk|trap)s?"
    r"|out of scope|ruled out|references|low)(?: \w+)?[*_]{0,2} ?(?:[:\].(—–]|$)",
    re.IGNORECASE,
)
_MOST_NOTES = 50
_FIX = "Make it a table row or a list item if it is a risk; otherwise move it, or put it in a comment."


class Written(NamedTuple):
    """A trap up to its `last` line. Lists may repeat a `number`, so that is only a wish for an id."""

    trap: Trap
    last: int
    number: int = 0
    mitigation: str = ""


def find_traps(section: Section, problems: Problems) -> Iterator[Written]:
    """A mitigation is no part of a trap's claim, so it moves to the notes."""
    title = words(section.title)
    for each in _written(section, problems):
        claim, notes = each.trap.hypothesis, each.trap.notes
        masked = mask_code(claim)
        cut = _MITIGATION.search(masked)
        if not cut and not _MITIGATION.search(notes) and ("trade" in title or "mitigation" in title):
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


def _written(section: Section, problems: Problems) -> Iterator[Written]:
    """Rows under a trap column, what has an id or the label `Risk:`, list items, and subheadings above prose."""
    tables, blocks = TrapTables(problems), [each for block in section.blocks for each in _cut_at_ids(block)]
    aside, done = "", 0
    for index, block in enumerate(blocks):
        text = one_line(without_checkbox(block.text))
        if block.line <= done or block.kind == "rule" or (is_unfilled(text) and block.kind != "item"):
            continue
        if block.kind == "table":
            if aside != "legend" or not tables.seen:
                yield from (Written(trap, trap.line) for trap in tables.read(block))
            continue
        below = _notes_on(block, blocks[index + 1 : index + 1 + _MOST_NOTES])
        label = _RISK_LABEL.match(text)
        if _is_group(block, below):
            continue
        if label or _has_id(block) or (block.kind == "item" and not aside) or _is_trap_heading(block, below):
            done = max(each.last for each in (block, *below))
            yield from _listed(block, below, problems)
        elif block.kind == "item":
            if aside != "legend":
                _ignore(block, problems)
        else:
            aside = _aside(block, after_table=tables.seen)
            if not (block.kind == "heading" or text.rstrip("*_").endswith(":") or aside == "legend"):
                _ignore(block, problems)


def _cut_at_ids(block: Block) -> list[Block]:
    """A paragraph, cut before each line that opens with an id."""
    lines = list(block.numbered()) if block.kind == "text" else []
    starts = [at for at, (_, text) in enumerate(lines) if not at or leading_ids(one_line(text), {})[0]]
    pieces = (lines[start:end] for start, end in pairwise([*starts, len(lines)]))
    return [
        block._replace(line=each[0][0], last=each[-1][0], text="\n".join(text for _, text in each)) for each in pieces
    ] or [block]


def _notes_on(block: Block, following: Sequence[Block]) -> list[Block]:
    """A heading's body; or what is nested in a block, and the fields below it."""
    if block.kind == "heading":
        return list(takewhile(lambda each: each.kind != "heading", following))

    def belongs(each: Block) -> bool:
        goes_on = (
            each.kind == "text" and each.line == block.last + 1 and not (_has_id(each) or split_label(each.text)[0])
        )
        return goes_on or _is_field(each) or each.depth - (each.kind == "item") >= block.depth > 0

    return list(takewhile(belongs, following))


def _is_field(block: Block) -> bool:
    """Such as `- Mitigation: take the lock`, which is about the trap above it."""
    label, rest = split_label(block.text)
    return block.kind in ("item", "text") and bool(rest and _FIELD.fullmatch(words(label)))


def _has_id(block: Block) -> bool:
    text = one_line(block.text)
    ids, _ = leading_ids(text, {}, loose=block.kind == "heading")
    return block.kind in ("heading", "text") and bool(ids)


def _is_trap_heading(block: Block, body: Sequence[Block]) -> bool:
    """Prose and fields describe one trap. A list, a table or ids make their heading a title, as one word may be."""
    if block.kind != "heading" or role_of(block.text) or _aside(block, after_table=True):
        return False
    if any(_has_id(each) or each.kind == "table" for each in body) or all(is_unfilled(each.text) for each in body):
        return False
    if _is_field(body[0]) or _RISK_LABEL.match(body[0].text):
        return True
    is_prose = all(each.kind != "item" or _is_field(each) for each in body)
    return " " in words(block.text) and (is_prose or (body[0].kind == "text" and bool(_NUMBERED.match(block.text))))


def _is_group(block: Block, below: Sequence[Block]) -> bool:
    """Such as `- Security:`, with its traps nested in it."""
    nested = block.kind == "item" and not block.number and below and below[0].kind == "item" and not _is_field(below[0])
    return bool(nested and block.text.strip("*_:").isalpha())


def _aside(block: Block, *, after_table: bool) -> str:
    """Whether the list below this block is a legend or remarks. Empty if it holds traps."""
    name = block.text if block.kind == "heading" else split_label(block.text.lstrip("> "))[0]
    if _LEGEND.fullmatch(words(name)) or _ABOUT_COLUMNS.search(block.text):
        return "legend"
    if role_of(name) == "traps" or re.match(r"also|more|others?\b|additional", words(name)):
        return ""
    is_remark = role_of(name) == "notes" or _NO_TRAP.match(name)
    return "remarks" if is_remark or (block.kind == "text" and (after_table or name)) else ""


def _listed(block: Block, below: Sequence[Block], problems: Problems) -> Iterator[Written]:
    text, number = one_line(without_checkbox(block.text)), block.number if block.kind == "item" else 0
    if numbered := _NUMBERED.match(text):
        text, number = text[numbered.end() :], int(numbered[1])
    ids, rest = leading_ids(text, {}, loose=block.kind == "heading")
    name, text = (ids[0], rest) if len(ids) == 1 and not _STATUS_CODE.match(text) else ("", text)
    if label := _RISK_LABEL.match(text):
        text = text[label.end() :]
    if mask_code(text).count("**") % 2:
        text = text.replace("**", "", 1)
    kind = _TYPE.match(text)
    text = text[kind.end() :] if kind else text
    notes = [one_line(inner.text) for inner in below if not is_unfilled(inner.text)]
    if name and not text and notes:
        text = notes.pop(0)
    elif notes and block.kind == "heading" and (stated := _RISK_LABEL.match(notes[0])):
        # A heading often gives only the topic, and the line below it the risk.
        text = f"{text}: {notes.pop(0)[stated.end() :]}"
    if _NO_TRAP.match(text) or _is_field(block):
        _ignore(block, problems)
    elif not is_unfilled(text):
        trap = Trap(name, text, block.line, (kind[1] or kind[2]).lower() if kind else "trap", "; ".join(notes))
        yield Written(trap, max(each.last for each in (block, *below)), number)
    elif notes:
        _ignore(below[0], problems)


def _ignore(block: Block, problems: Problems) -> None:
    what = "This code block" if block.kind == "code" else excerpt(block.text)
    problems.warn(block.line, f"{what} is not read as a risk.", _FIX)
