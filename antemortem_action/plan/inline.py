"""The little inline Markdown that plans need, in linear time and with positions, which markdown-it does not keep."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator

_TICKS = re.compile(r"`+")
_OPENING = re.compile(r"\\[\\`<]|`+|<!--")
_UNFILLED = re.compile(
    r"<[^<>]*>\.?|(?:<details[^<>]*> ?)?<summary>.*</summary>|todo|tbd|n/a|none|[-–—.…?%]*", re.IGNORECASE
)
_CHECKBOX = re.compile(r"\[[ xX]\](?:\s+|$)")
_LABEL = re.compile(
    r"(?P<mark>\*\*|__)(?P<bold>[^*_`\n]{1,80}?)(?::(?P=mark)|(?P=mark)(?: ?\([^()\n]{0,60}\))?(?::|$))"
    r"|(?P<plain>[^\W\d_][^:*`|\n]{0,60}):(?=\s|$)"
)


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Where code spans and HTML comments start and end. Whichever opens first holds the other as plain text."""
    runs: defaultdict[int, deque[int]] = defaultdict(deque)
    for run in _TICKS.finditer(text):
        runs[len(run[0])].append(run.end())
    last_close = text.rfind("-->")
    position = 0
    while opening := _OPENING.search(text, position):
        start, position = opening.span()
        if opening[0] == "<!--" and last_close >= start + 2:
            position = text.index("-->", start + 2) + 3
            yield start, position
        elif opening[0][0] == "`":
            ends = runs[len(opening[0])]
            while ends and ends[0] <= position:
                ends.popleft()
            if ends:
                position = ends[0]
                yield start, position


def mask_code(text: str) -> str:
    """The text with each code span turned into backticks, so that a search skips it and positions still hold."""
    if "`" not in text:
        return text
    parts, position = [], 0
    for start, end in spans(text):
        parts += [text[position:start], "`" * (end - start)]
        position = end
    return "".join(parts) + text[position:]


def one_line(text: str) -> str:
    return " ".join(text.split())


def without_checkbox(text: str) -> str:
    box = _CHECKBOX.match(text)
    return text[box.end() :] if box else text


def is_unfilled(text: str) -> bool:
    """Whether this is empty, or wholly a placeholder."""
    return bool(_UNFILLED.fullmatch(text.strip().strip("`*_")))


def split_label(text: str) -> tuple[str, str]:
    """`**Scope:** narrow` and `Scope: narrow` give ("Scope", "narrow"). Without a label, the first part is empty."""
    label = _LABEL.match(text)
    return ((label["bold"] or label["plain"]).strip(), text[label.end() :].strip()) if label else ("", text)


def words(title: str) -> str:
    """A heading, label or column name in lower case, less its numbering, decoration and remarks in brackets."""
    title = re.sub(r"\([^()]*\)|\{#[^{}]*\}|<[^<>]*>|:[a-z_]+:", " ", title[:200].casefold())
    title = re.sub(r"^[\W_]*(?:(?:step|part|section) )?(?:\d[\d.]*[a-z]?\b|(?:[ivx]+|[a-z])[.)])", "", title)
    return " ".join(re.findall(r"[^\W_]+", title))
