"""Removes HTML comments, and finds comments and fences that were left open."""

import re
from collections.abc import Sequence

from antemortem_action.plan.blocks import Block
from antemortem_action.plan.inline import spans
from antemortem_action.plan.problems import Problems, excerpt
from antemortem_action.plan.roles import role_of

_HEADING = re.compile(r"^ {0,3}(#{1,6}) +(\S.*)", re.MULTILINE)


def without_comments(lines: Sequence[str], blocks: Sequence[Block]) -> list[str]:
    """The same number of lines, so that line numbers hold."""
    kept = list(lines)
    for block in blocks:
        if block.kind == "code" or "<!--" not in block.text:
            continue
        for first, last in [(n, n) for n in block.lines] if block.kind == "table" else [(block.line, block.last)]:
            kept[first - 1 : last] = _strip("\n".join(kept[first - 1 : last])).split("\n")
    return kept


def _strip(text: str) -> str:
    parts, position = [], 0
    for start, end in spans(text):
        if text[start] == "<":
            parts += [text[position:start], "\n" * text.count("\n", start, end)]
            position = end
    return "".join(parts) + text[position:]


def check_comments(lines: Sequence[str], blocks: Sequence[Block], problems: Problems) -> None:
    for block in blocks:
        if block.kind == "comment" and "-->" not in block.text:
            _report("comment", "-->", block, "\n".join(lines[block.line :]), problems)
            break
    for block in blocks:
        if block.kind == "comment" and "-->" in block.text:
            # The end of the next comment closes one that was left open.
            inside, reopened, _ = block.text[4 : block.text.index("-->")].partition("<!--")
            if reopened and _section_in(inside):
                _report("comment", "-->", block, inside, problems)


def check_fence(block: Block, problems: Problems) -> None:
    closed = block.last - block.line > block.text.count("\n")
    reopened = next((line for line in block.text.split("\n") if line.startswith(block.fence)), None)
    if not closed:
        _report("code fence", block.fence[:20], block, block.text, problems)
    elif reopened and _section_in(inside := block.text.partition(reopened)[0]):
        _report("code fence", block.fence[:20], block, inside, problems)


def _section_in(text: str) -> str | None:
    """A lone `#` also starts a comment in code, so it counts only with a title that we know."""
    return next((found[2] for found in _HEADING.finditer(text) if len(found[1]) > 1 or role_of(found[2])), None)


def _report(what: str, closer: str, block: Block, inside: str, problems: Problems) -> None:
    fix = f"End it with {closer} where it should stop."
    if section := _section_in(inside):
        problems.error(block.line, f"This {what} is not closed, so it swallows the section {excerpt(section)}.", fix)
    else:
        problems.warn(block.line, f"This {what} is not closed.", fix)
