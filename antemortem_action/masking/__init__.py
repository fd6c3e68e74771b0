"""Hides the secrets in a text: by their own shape, or by the name under which they stand."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from antemortem_action.masking.layouts import by_name
from antemortem_action.masking.shapes import Span, by_shape, random_values, random_words
from antemortem_action.masking.structures import by_column, by_structure
from antemortem_action.masking.syntax import Syntax, syntax_of

MASK = "[masked]"

_ANY_MASK = re.compile(r"\[masked(?: \d{1,9})?\]")
# Code that is sent although its path speaks of secrets. A value there needs no name.
_KEEPS_SECRETS = r"(?i)(^|/)(\.?secrets?|\.?credentials|\.env)[/.]"


class Masked(NamedTuple):
    """A text with `MASK` in place of each secret, and by line number the values that its masks stand for."""

    text: str
    secrets: dict[int, list[str]]


def mask(text: str) -> str:
    """Prose or a program's output, with `MASK` in place of each secret. A numbered mask loses its number."""
    return mask_file("", text).text


def mask_file(path: str, text: str) -> Masked:
    """Masks a whole file, more strictly if it is configuration. Lines keep their numbers, and JSON stays JSON."""
    pieces: list[str] = []
    secrets = defaultdict(list)
    done, number = 0, 1
    for start, end in _merged(_spans(path, text)):
        number += text.count("\n", done, start)
        secrets[number].append(text[start:end])
        pieces += [text[done:start], MASK]
        done = end
    return Masked("".join([*pieces, text[done:]]), dict(secrets))


def with_numbers(line: str, numbers: Iterable[int]) -> str:
    """The line with these numbers in its masks, from left to right: `[masked 1]`."""
    first, *rest = line.split(MASK)
    return first + "".join(f"[masked {number}]{after}" for number, after in zip(numbers, rest, strict=True))


def without_numbers(text: str) -> str:
    return _ANY_MASK.sub(MASK, text)


def _spans(path: str, text: str) -> list[Span]:
    """A mask that the text already holds counts as a secret, so that each mask in the result has a value."""
    # One byte for each character, so that offsets hold.
    plain = text if text.isascii() else text.encode("ascii", "replace").decode()
    syntax, lower = syntax_of(path, text), plain.lower()
    masks = (found.span() for found in _ANY_MASK.finditer(plain))
    named = [*by_name(text, lower, syntax), *by_structure(text, lower, syntax)]
    if syntax is Syntax.TRANSLATION:
        named = [span for span in named if re.fullmatch(r"(?=.*\d)[!-~]+", text[slice(*span)])]
    unnamed = random_words(plain) if re.search(_KEEPS_SECRETS, path) else ()
    keys = random_values(text) if syntax.is_configuration else ()
    cells = by_column(text) if path.lower().endswith((".csv", ".tsv")) else ()
    return [*masks, *by_shape(plain, configuration=syntax.is_configuration), *named, *unnamed, *keys, *cells]


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
