"""What headings and labels announce, and the sections that they open: the change, the traps and the files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from antemortem_action.plan.inline import split_label, words
from antemortem_action.plan.markdown import Block
from antemortem_action.plan.problems import Problems, excerpt

Role = Literal["spec", "traps", "files", "guards", "waivers", "notes"]

_SETTLED = (
    "accepted|waived|deprioriti[sz]ed|deferred|residual|remaining|mitigated|resolved|closed|rejected|ghost|no|non"
)
_TITLES: dict[Role, str] = {
    "guards": r"(?:adopted )?guards?(?: adopted| (?:and )?accepted risks)?",
    "waivers": r"accepted risks?|risks? accepted|waivers|waived risks",
    "notes": r"(?:new )?findings\b.*|(?:\w+ )?notes?|probability revision|spec changes triggered|skeptic pass|results"
    r"|decision document|implementation checklist|post implementation\b.*|appendix\b.*|retrospective|usage notes\b.*",
    "spec": r"(?:the |proposed |planned )?(?:changes?|spec|specification|plan|proposal)(?: description| summary)?"
    r"|what (?:changes|is changing|will change)|summary|overview|description",
    "traps": rf"(?!(?:{_SETTLED}) )(?:\w+ )?(?:traps|risks|worries|concerns|pitfalls|hypotheses|failure modes)"
    r"(?: (?:hypothesi[sz]ed|and|mitigations?|trade ?offs?|unknowns|continued|part|pre|to|i|we|table|list|\d+)\b.*)?"
    r"|(?:trap|risk)(?: table| list| assessment| analysis)?|(?:potential|possible) (?:issues|problems)"
    r"|(?:other )?(?:what|things that) (?:could|can|might) go wrong",
    "files": r"recon(?:naissance)?(?: protocol)?|file list|evidence"
    r"|(?!(?:excluded|ignored|skipped|omitted|generated|deleted|removed|new|no) )(?:\w+ )?files"
    r"(?: (?:handed|given|sent|to (?:read|send|review|check|inspect|change|modify|edit|update|touch)"
    r"|read|for|involved|touched|changed|modified|affected)\b.*)?",
}
_REMARK = re.compile(r": | [-–—]{1,2} ")
_HEADING = re.compile(r"^ {0,3}(#{1,6}) +(\S.*)", re.MULTILINE)
_STEP = re.compile(r"(?:\[[ xX]\] )?[*_]{0,2}Step \d")
_LABEL_LEVEL = 7
_READ = ("spec", "traps", "files")


@lru_cache(maxsize=1024)
def role_of(title: str) -> Role | None:
    """A remark after a colon or a dash is allowed, except on guards: their section is hidden from the model."""
    whole = words(title)
    start = next(filter(None, map(words, _REMARK.split(title[:200]))), "")
    if re.match(r"\W*(?:trap|risk) #?\d", title, re.IGNORECASE):
        return None
    for role, pattern in _TITLES.items():
        if re.fullmatch(pattern, whole):
            return role
        if start != whole and role not in ("guards", "waivers") and re.fullmatch(pattern, start):
            return role
    return None


@dataclass
class Section:
    """`blocks` leaves out the heading. Text after a label, as in `**Files:** a.py`, is the first block."""

    role: Role
    title: str
    line: int
    main: bool
    blocks: list[Block] = field(default_factory=list)


@dataclass(frozen=True)
class _Opening:
    """A heading or label. It is `main` when no section but the plan's title holds it."""

    level: int
    title: str
    role: Role | None
    main: bool


def read_sections(blocks: Sequence[Block]) -> tuple[list[Section], list[tuple[Block, Role]]]:
    """The sections, and the subheadings of traps or files that are not read, as the plan has a main section of them."""
    openings = dict(_openings(blocks))
    has_main = {opening.role for opening in openings.values() if opening.main}
    sections: list[Section] = []
    passed_over: list[tuple[Block, Role]] = []
    stack: list[tuple[int, Section | None]] = []
    for index, block in enumerate(blocks):
        opening = openings.get(index)
        while opening and stack and stack[-1][0] >= opening.level:
            stack.pop()
        if stack and stack[-1][0] == _LABEL_LEVEL and _ends_list(stack[-1][1], block):
            stack.pop()
        current = stack[-1][1] if stack else None
        if opening and opening.role and (opening.main or opening.role not in has_main):
            # The only `##` of a file passes for its title.
            main = opening.main or (not stack and opening.level == 2)
            sections.append(Section(opening.role, opening.title, block.line, main, _after_label(block)))
            stack.append((opening.level, sections[-1]))
            continue
        if opening:
            stack.append((opening.level, current))
            # Under the traps or the files, the section's own reader accounts for every line.
            unread = block.kind == "heading" and (current is None or current.role == "spec")
            if unread and opening.role and opening.role != "spec":
                passed_over.append((block, opening.role))
        if current:
            current.blocks.append(block)
    return sections, passed_over


def _ends_list(section: Section | None, block: Block) -> bool:
    """The list under a label `**Files:**` has no heading to end it, so the first step or paragraph does."""
    if not section or section.role != "files" or not section.blocks or not section.blocks[-1].depth:
        return False
    if block.kind == "item":
        return bool(_STEP.match(block.text))
    return not block.depth and block.kind in ("text", "code") and not block.text.rstrip("*_").endswith(":")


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
        yield index, _Opening(level, name, role if role in _READ and not in_notes else None, main)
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


def check_unclosed(lines: Sequence[str], blocks: Sequence[Block], problems: Problems) -> set[Role]:
    """Reports the comments and fences that were left open, and gives the kinds of section that they swallow."""
    swallowed: set[Role] = set()
    for block, inside, closed in _left_open(lines, blocks):
        # A lone `#` also starts a comment in code, so it counts only with a title that we know.
        titles = [found[2] for found in _HEADING.finditer(inside) if len(found[1]) > 1 or role_of(found[2])]
        what, fix = (
            "code fence" if block.fence else "comment",
            f"End it with {block.fence[:20] or '-->'} where it should stop.",
        )
        if titles:
            problems.slip(
                block.line, f"This {what} is not closed, so it swallows the section {excerpt(titles[0])}.", fix
            )
        elif not closed:
            problems.warn(block.line, f"This {what} is not closed.", fix)
        swallowed.update(role for role in map(role_of, titles) if role and role in _READ)
    return swallowed


def _left_open(lines: Sequence[str], blocks: Sequence[Block]) -> Iterator[tuple[Block, str, bool]]:
    """Each such block, what it holds, and whether the end of the next one closes it."""
    if endless := next((block for block in blocks if block.kind == "comment" and "-->" not in block.text), None):
        yield endless, "\n".join(lines[endless.line :]), False
    for block in blocks:
        if block.kind == "comment" and "-->" in block.text:
            inside, reopened, _ = block.text[4 : block.text.index("-->")].partition("<!--")
        elif block.fence and block.last - block.line <= block.text.count("\n"):
            yield block, block.text, False
            continue
        elif block.fence:
            inside, reopened, _ = f"\n{block.text}".partition(f"\n{block.fence}")
        else:
            continue
        if reopened:
            yield block, inside, True
