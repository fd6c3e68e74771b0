"""Text stays text: the one way by which a string gets into Markdown.

GitHub looks for mentions and references after it has parsed the Markdown, so a backslash does not stop them.
Only code is exempt, which is why a word that could become a link is set as code.
"""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from antemortem_action.render.text import one_line, visible


class Markdown(str):
    """Finished markup, which is not escaped again. Any operation on it gives a plain string, which is."""


_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`)(.+?)(?<!`)\1(?!`)")
_LINKABLE = re.compile(r"@|#\d|gh-\d|//|www\.|:[\w+-]+:|\b(?=\d*[a-f])[0-9a-f]{7,40}\b", re.IGNORECASE | re.ASCII)
_SPECIAL = re.compile(r"[\\`*\[\]|~$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|!$")
_BLOCK_START = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=[#+=:-]))")
_LONG_TICKS = re.compile(r"`{9,}")


def escape(value: object) -> Markdown:
    """One line that reads as `value` does, its code spans included, and does nothing else."""
    if isinstance(value, Markdown):
        return value
    parts = []
    for is_code, pieces in groupby((piece for piece in _pieces(str(value)) if piece[1]), lambda p: p[0]):
        text = "".join(text for _, text in pieces)
        parts.append(code(text) if is_code else html.escape(_SPECIAL.sub(r"\\\g<0>", text), quote=False))
    return Markdown(_BLOCK_START.sub(r"\g<0>\\", "".join(parts)))


def code(text: str) -> Markdown:
    # Parsers give up on long runs of backticks, and entities mean nothing in a span: hence the two replacements.
    text = _LONG_TICKS.sub("`…`", one_line(text)).replace("<!--", "<\u200b!--") or " "
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " if "`" in text else ""
    return Markdown(f"{ticks}{pad}{text}{pad}{ticks}")


def link(label: object, url: str | None) -> Markdown:
    """`url` comes from `Links`. A link must not begin a paragraph, where its label could end a link definition."""
    return Markdown(f"[{escape(label)}]({url})") if url else escape(label)


def block(lines: Iterable[str]) -> Markdown:
    """A block from which the lines are copied as they were. What a fence cannot hold safely goes into `<pre>`."""
    text = visible("\n".join(lines))
    if "<!--" in text or any(line.lstrip().startswith("```") for line in text.split("\n")):
        return Markdown("<pre><code>" + html.escape(text).replace("\n", "&#10;") + "</code></pre>")
    return Markdown(f"```text\n{text}\n```")


def row(cells: Iterable[object]) -> Markdown:
    """A table's row. There a pipe ends the cell even inside a code span."""
    return Markdown("| " + " | ".join(re.sub(r"(?<!\\)\|", r"\\|", escape(cell)) for cell in cells) + " |")


def code_spans(text: str) -> Iterator[tuple[bool, str]]:
    """The text on one line and in pieces, each with whether it stood between backticks."""
    pieces = _SPAN.split(one_line(text))
    return ((index % 3 == 2, piece) for index, piece in enumerate(pieces) if index % 3 != 1)


def _pieces(text: str) -> Iterator[tuple[bool, str]]:
    """The same, with words that could become links as code too."""
    for is_code, piece in code_spans(text):
        yield from [(True, piece)] if is_code else _words(piece)


def _words(text: str) -> Iterator[tuple[bool, str]]:
    if not _LINKABLE.search(text):
        yield False, text
        return
    for word in re.split("( )", text):
        if _LINKABLE.search(word):
            start, end = len(word) - len(word.lstrip("(\"'")), len(word.rstrip(".,;:!?)\"'"))
            yield from ((False, word[:start]), (True, word[start:end]), (False, word[end:]))
        else:
            yield False, word
