"""Guards that are written where they are not read, and so would leave a check red or start a paid analysis."""

import re
from collections.abc import Sequence
from itertools import pairwise

from antemortem_action.plan.blocks import Block
from antemortem_action.plan.inline import words
from antemortem_action.plan.problems import Problems, excerpt
from antemortem_action.plan.roles import role_of

_HEADINGS = ("Guards", "Accepted risks")
_ANSWER = re.compile(r"[-* \t`]{0,9}(t_new_|t|r)\d+[*`]{0,2}:", re.IGNORECASE)


def check_guard_slips(blocks: Sequence[Block], problems: Problems) -> None:
    for heading, below in pairwise(blocks):
        if heading.kind != "heading":
            continue
        answers = role_of(heading.text) in ("guards", "waivers")
        if answers and below.kind == "comment":
            for number, line in enumerate(below.text.split("\n"), below.line):
                if _ANSWER.match(line):
                    problems.warn(number, "This line is inside a comment, so it is not read.", "Move it below `-->`.")
        elif not answers and _ANSWER.match(below.text) and (meant := _meant(heading.text)):
            problems.error(heading.line, f"{excerpt(heading.text)} is no known heading.", f"Did you mean `## {meant}`?")


def _meant(title: str) -> str | None:
    from difflib import SequenceMatcher

    return next(
        (each for each in _HEADINGS if SequenceMatcher(None, words(title[:99]), each.lower()).ratio() > 0.8), None
    )
