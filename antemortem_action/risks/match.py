"""When two statements are the same finding, and the ids that follow from what a finding says."""

import re
from collections.abc import Container
from functools import lru_cache

from antemortem_action.digest import digest, squeeze
from antemortem_action.evidence.quotes import overlap
from antemortem_action.risks.model import Item

_FILLER = re.compile(
    r"the|and|that|with|for|was|were|are|not|its|this|from|when|which|every|any|has|had|have|but|then|than|into|"
    r"because|after|before|still|now|only|plan|they|their|them|who|all|one|never"
)


def new_id(prefix: str, statement: str, taken: Container[str] = ()) -> str:
    """An id made from the statement, so that a guard written for another analysis does not land on it by counting."""
    number = int(digest(squeeze(statement).casefold())[:8], 16)
    while (candidate := f"{prefix}{1000 + number % 9000}") in taken:
        number += 1
    return candidate


def likeness(one: str, other: str) -> float:
    """The share of words that two statements have in common, from 0 to 1."""
    if squeeze(one).casefold() == squeeze(other).casefold():
        return 1.0
    a, b = _words(one), _words(other)
    return len(a & b) / len(a | b) if a and b else 0.0


def same_failure(one: Item, other: Item) -> bool:
    """Near-equal words, or like words about the same lines. Looser likenesses are left to the debate and the critic."""
    return likeness(one.statement, other.statement) >= (0.4 if overlap(one.evidence, other.evidence) else 0.8)


@lru_cache(maxsize=4096)
def _words(text: str) -> frozenset[str]:
    words = re.findall(r"[^\W_]{3,}|\d+", text.casefold())
    return frozenset(re.sub(r"(ing|ed|es|s|e)$", "", word) for word in words if not _FILLER.fullmatch(word))
