"""A plan's body as a flat list of blocks, from markdown-it's block parser, set up to stay linear and to drop nothing.

Its rules for quotes and link definitions are quadratic on some input, its tables multiply cells, and past its nesting
limit it skips the rest of the text. Raw HTML other than comments is read as text, so a tag cannot swallow a section.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from antemortem_action.plan.inline import spans, split_label

LIST_ITEMS = 50_000
_TOKENS_AN_ITEM = 5
_DEEPEST = 12

Kind = Literal["heading", "text", "item", "table", "code", "quote", "comment", "rule"]

_WHOLE: dict[str, Kind] = {"table": "table", "quote": "quote", "comment": "comment", "hr": "rule", "fence": "code"}
_DEEPER = {"list_item_open": 1, "list_item_close": -1}
_LIST_OR_TABLE = re.compile(r"\s*(?:[-*+] |\d{1,9}[.)] |\|)")
_PASTED_BULLET = re.compile(r"^([ \t]*)[•◦▪–—](?=[ \t])", re.MULTILINE)
_TIGHT_HEADING = re.compile(r"^(#{2,6})(?=\w)", re.MULTILINE)
_INDENTED_HEADING = re.compile(r"(?: {4}|\t)[ \t]*#{1,6} ")
_FOLD = re.compile(r"</?(?:details|summary)\b")


class Block(NamedTuple):
    """`line` and `last` count from 1. `depth` is the number of lists around the block.

    An item is the first paragraph of a list item. `number` is a heading's level, or a numbered item's number.
    `fence` is the mark that opened a fenced code block.
    """

    kind: Kind
    text: str
    line: int
    last: int
    depth: int = 0
    number: int = 0
    fence: str = ""

    @property
    def lines(self) -> range:
        return range(self.line, self.last + 1)

    def numbered(self, first: int = 0) -> Iterator[tuple[int, str]]:
        return enumerate(self.text.split("\n"), first or self.line)


def read_blocks(lines: Sequence[str]) -> list[Block]:
    text = "\n".join(lines).replace("\xa0", " ").replace("\u200b", "").replace("\ufeff", "")
    text = _TIGHT_HEADING.sub(r"\1 ", _PASTED_BULLET.sub(r"\1-", text))
    return list(_blocks(text, 0, 0, retry=True))


def dedent(lines: Sequence[str]) -> list[str]:
    """Removes the common margin, or that of a first heading which Markdown would take for code."""
    indents = [len(line) - len(line.lstrip(" \t")) for line in lines]
    filled = [index for index, line in enumerate(lines) if line.strip()]
    margin = min((indents[index] for index in filled), default=0)
    if filled and _INDENTED_HEADING.match(lines[filled[0]]):
        margin = indents[filled[0]]
    return [line[min(margin, indent) :] for line, indent in zip(lines, indents, strict=True)]


def _blocks(text: str, offset: int, depth: int, *, retry: bool) -> Iterator[Block]:
    """With `retry`, a list or table that is indented too far for Markdown is read as its author meant it."""
    for block in _flatten(_tokenize(text + "\n"), offset, depth):
        if retry and block.kind in ("code", "text") and not block.fence and _LIST_OR_TABLE.match(block.text):
            yield from _blocks("\n".join(dedent(block.text.split("\n"))), block.line - 1, block.depth, retry=False)
        elif block.kind == "text" and block.text.lstrip().startswith("|"):
            yield block._replace(kind="table")
        else:
            yield block


def _flatten(tokens: Sequence[Token], offset: int, depth: int) -> Iterator[Block]:
    for index, token in enumerate(tokens):
        depth += _DEEPER.get(token.type, 0)
        if token.map is None or token.type in ("inline", "bullet_list_open", "ordered_list_open"):
            continue
        if token.type == "list_item_open" and tokens[index + 1].type == "paragraph_open":
            continue
        block = Block("text", token.content, offset + token.map[0] + 1, offset + token.map[1], depth)
        if token.type in _WHOLE:
            yield block._replace(kind=_WHOLE[token.type], fence=token.markup if token.type == "fence" else "")
        elif token.type == "code_block":
            yield block._replace(kind="code", text=token.content.rstrip("\n"))
        elif token.type == "heading_open":
            yield from _heading(block._replace(text=tokens[index + 1].content), token)
        elif token.type == "list_item_open":
            yield block._replace(kind="item", last=block.line)
        elif token.type == "paragraph_open":
            if index and tokens[index - 1].type == "list_item_open":
                block = block._replace(kind="item", number=int(tokens[index - 1].info or 0))
            yield from _pieces(block._replace(text=tokens[index + 1].content))


def _heading(block: Block, token: Token) -> Iterator[Block]:
    """Prose with a rule typed right below it is a heading to Markdown, but not to its author."""
    if token.markup == "-" and ("\n" in block.text or ": " in block.text or block.text.endswith((".", "|"))):
        yield from _pieces(block._replace(last=block.last - 1))
        yield Block("rule", "", block.last, block.last, block.depth)
    else:
        yield block._replace(kind="heading", number=int(token.tag[1]))


def _pieces(block: Block) -> Iterator[Block]:
    """Cuts a paragraph around labels and where table rows begin, since people leave out the blank line there."""
    if "\n" not in block.text:
        yield block
        return
    lines = block.text.split("\n")
    cuts = [index for index in range(1, len(lines)) if _starts_anew(lines[index - 1], lines[index], block)]
    for start, end in pairwise([0, *cuts, len(lines)]):
        text = "\n".join(lines[start:end])
        piece = block._replace(text=text, line=block.line + start, last=block.line + end - 1)
        yield piece._replace(kind="text", number=0) if start else piece


def _starts_anew(before: str, line: str, block: Block) -> bool:
    before, line = before.strip(), line.strip()
    if before.startswith("|") != line.startswith("|") or _FOLD.match(line) or _FOLD.match(before):
        return True
    label, rest = split_label(line)
    if label and (line.startswith(("**", "__")) or (not rest and line[0].isupper())):
        return True
    label, rest = split_label(before)
    return bool(label and not rest and (not block.depth or _LIST_OR_TABLE.match(line)))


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


class TooManyBlocks(Exception):
    """A megabyte of one-letter items would take many seconds. No written plan comes near the limit."""


def _tokenize(text: str) -> list[Token]:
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
    first = _line(state, start)
    if (
        "|" not in first
        or first.startswith(("<!--", "```", "~~~", ">"))
        or not rules_block.table(state, start, end, True)
    ):
        return False

    def is_row(line: int) -> bool:
        if _line(state, line).startswith("|"):
            return True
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
