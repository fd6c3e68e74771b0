"""markdown-it's block parser, set up to stay linear and to drop nothing.

Its rules for quotes and link definitions are quadratic on some input, its tables multiply cells, and past its nesting
limit it skips the rest of the text. Raw HTML other than comments is read as text, so a tag cannot swallow a section.
"""

from collections.abc import Callable
from functools import cache

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

LIST_ITEMS = 50_000
_TOKENS_AN_ITEM = 5
_DEEPEST = 12


class TooManyBlocks(Exception):
    """A megabyte of one-letter items would take many seconds. No written plan comes near the limit."""


def tokenize(text: str) -> list[Token]:
    parser = _parser()
    tokens: list[Token] = []
    parser.block.parse(text, parser, {"last_close": text.rfind("-->")}, tokens)
    return tokens


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable("table").disable("reference")
    ruler = parser.block.ruler
    ruler.at("table", _table, {"alt": ["paragraph"]})
    ruler.at("blockquote", _quote, {"alt": ["paragraph", "blockquote", "list"]})
    ruler.at("html_block", _comment, {"alt": ["paragraph", "blockquote"]})
    ruler.before("list", "too_deep", _too_deep)
    ruler.before("table", "too_many", _too_many, {"alt": ["list"]})
    return parser


def _line(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]


def _take(state: StateBlock, kind: str, start: int, end: int, goes_on: Callable[[int], bool]) -> None:
    """Makes one token of the line `start` and those after it for which `goes_on` holds."""
    state.line = next((line for line in range(start + 1, end) if not goes_on(line)), end)
    token = state.push(kind, "", 0)
    token.map = [start, state.line]
    token.content = "\n".join(_line(state, line) for line in range(start, state.line))


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if not rules_block.table(state, start, end, True) or _line(state, start).startswith(("<!--", "```", "~~~", ">")):
        return False

    def is_row(line: int) -> bool:
        interrupted = (rule(state, line, end, True) for rule in state.md.block.ruler.getRules("blockquote"))
        return line == start + 1 or ("|" in _line(state, line) and not any(interrupted))

    if not silent:
        _take(state, "table", start, end, is_row)
    return True


def _quote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    def is_quoted(line: int) -> bool:
        return state.src.startswith(">", state.bMarks[line] + state.tShift[line])

    if not is_quoted(start):
        return False
    if not silent:
        _take(state, "quote", start, end, is_quoted)
    return True


def _comment(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    position = state.bMarks[start] + state.tShift[start]
    if not state.src.startswith("<!--", position):
        return False
    if not silent:
        close = state.src.index("-->", position + 2) if state.env["last_close"] >= position + 2 else position
        _take(state, "comment", start, end, lambda line: state.bMarks[line] <= close)
    return True


def _too_many(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if len(state.tokens) > LIST_ITEMS * _TOKENS_AN_ITEM:
        raise TooManyBlocks
    return False


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return state.level >= _DEEPEST and rules_block.paragraph(state, start, end, silent)
