"""Finding text in one file, whitespace aside, under the rule on what a quote may leave out of a line."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate

from antemortem_action.digest import squeeze

NOT_SENT = "\0"

Span = tuple[int, int]

# What may not be cut, with a NUL at the place of the cut.
_INSIDE_A_TOKEN = re.compile(
    r"""[\w$]\0[\w$]                                  # a name or a number
      | [-+*/%&|^<>=!?:~]\0[-+*/%&|^<>=!?:~]          # an operator
      | \d\0[.,]\d | \d[.,]\0\d                       # 1.5 and 1,000
      | \w\0-\w | \w-\0\w | \w\0['’]t\b               # no-cache and can't
      | (?<![\w)\]]) (?<![\w)\]][ ]) -\0              # a sign, as opposed to a subtraction
    """,
    re.VERBOSE,
)
_NEGATION = re.compile(r"\b(not|no|never|unless|cannot)\b|n['’]t\b|(?<![\w)\]])[!~]|!=|<>|¬", re.IGNORECASE)
_NEGATED_AFTER = re.compile(r"[\s)]*((is\s+)?not\b|unless\b|!=|~=|<>|(===?|is\b)\s*false\b)", re.IGNORECASE)
_STRING = re.compile(r""""(?:[^"\\]|\\.){0,200}+"|'(?:[^'\\]|\\.){0,200}+'""")
_COMMENT = re.compile(
    r"""(?<![.$&])\# | (?<!:)//                       # but not this.#field or https://
      | /\* | <!-- | (?<!\w)--(\s|$) | \{- | \(\*\s
      | ^\s*(--|[*;%']|REM\b|"{3})                    # marks that count only at the start of a line
    """,
    re.VERBOSE,
)
_NEGATED_BEFORE = re.compile(r"(\b(not|no|never|cannot|without)|n't)\s*$", re.IGNORECASE)
_LATIN_WORD = re.compile(r"[0-9A-Za-zÀ-ӿ]{2}")
_PLAIN = str.maketrans("‘’“”", "''\"\"", "*_`")
_SHORTEST_FRAGMENT = 5
# Bounds the search among matches that the rule refuses.
_CHARACTERS_TRIED = 2_000_000


def plain(text: str) -> str:
    """Prose without Markdown's emphasis, and with straight quotation marks."""
    return text.translate(_PLAIN)


def letters(text: str) -> int:
    return sum(map(str.isalnum, text[:2000]))


def is_distinctive(text: str) -> bool:
    return letters(text) >= 8


class Index:
    """A file's lines without whitespace, and the offset at which each starts. `prose` is a plan, and not code."""

    def __init__(self, lines: Sequence[str | None], *, prose: bool = False) -> None:
        self._source = [line and plain(line) for line in lines] if prose else lines
        self._prose = prose

    @cached_property
    def lines(self) -> list[str]:
        return [NOT_SENT if line is None else squeeze(line) for line in self._source]

    @cached_property
    def _text(self) -> str:
        return "".join(self.lines)

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.lines))]

    def find(self, quote: str, near: int) -> Span | None:
        """The first and last line of the fair match that is nearest to line `near`."""
        spans = self._spans(self._needle(quote), near)
        return min(spans, key=lambda span: (max(span[0] - near, near - span[1], 0), abs(span[0] - near)), default=None)

    def holds(self, quote: str) -> bool:
        """Whether the text is there at all, fairly quoted or not."""
        return self._needle(quote) in self._text

    def _needle(self, quote: str) -> str:
        return squeeze(plain(quote) if self._prose else quote)

    def _spans(self, needle: str, near: int) -> list[Span]:
        """A short quote identifies a place only as a whole line, or by standing just once in the file."""
        if not is_distinctive(needle):
            if whole := [(number, number) for number, line in enumerate(self.lines, 1) if line == needle]:
                return whole
            if len(needle) < _SHORTEST_FRAGMENT or self._text.count(needle) != 1:
                return []
        pivot = self._starts[min(max(near - 1, 0), len(self.lines))]
        found = (
            self._first_fair(offsets, len(needle)) for offsets in (self._on(needle, pivot), self._back(needle, pivot))
        )
        return [span for span in found if span]

    def _on(self, needle: str, offset: int) -> Iterator[int]:
        while (offset := self._text.find(needle, offset)) >= 0:
            yield offset
            offset += 1

    def _back(self, needle: str, offset: int) -> Iterator[int]:
        while (offset := self._text.rfind(needle, 0, offset + len(needle) - 1)) >= 0:
            yield offset

    def _first_fair(self, offsets: Iterator[int], length: int) -> Span | None:
        tried = 0
        for offset in offsets:
            first, last = bisect_right(self._starts, offset), bisect_right(self._starts, offset + length - 1)
            before, start = self._cut(first, offset)
            end, after = self._cut(last, offset + length, trailing=True)
            if (_fair_prose if self._prose else _fair_code)(before, start, end, after):
                return first, last
            if (tried := tried + 100 + length + len(before) + len(after)) > _CHARACTERS_TRIED:
                break
        return None

    def _cut(self, number: int, offset: int, *, trailing: bool = False) -> tuple[str, str]:
        """A line in two at this offset. Whitespace there goes to the first half, or to the second if `trailing`."""
        line = self._source[number - 1] or ""
        count = offset - self._starts[number - 1]
        found = re.match(rf"(?:\s*+\S){{{count}}}+" + ("" if trailing else r"\s*"), line)
        assert found
        return line[: found.end()], line[found.end() :]


def _fair_code(before: str, start: str, end: str, after: str) -> bool:
    """`before` and `after` are what a quote leaves out of its first and last line; `start` and `end` adjoin them."""
    if _cuts_token(before, start) or _cuts_token(end, after) or _NEGATED_AFTER.match(after):
        return False
    code = _STRING.sub("_", before)
    return not (_NEGATION.search(code) or _COMMENT.search(code) or _COMMENT.match(before))


def _cuts_token(left: str, right: str) -> bool:
    return bool(_INSIDE_A_TOKEN.search(f"{left[-3:]}\0{right[:3]}"))


def _fair_prose(before: str, start: str, end: str, after: str) -> bool:
    cuts_word = _LATIN_WORD.match(before[-1:] + start[:1]) or _LATIN_WORD.match(end[-1:] + after[:1])
    return not cuts_word and not _NEGATED_BEFORE.search(before[-20:])
