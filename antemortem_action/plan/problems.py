"""Collects what is wrong with a plan's file, and finds the faults that make one unreadable."""

import codecs
import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field

from antemortem_action import limits
from antemortem_action.plan.model import Problem

SHOWN = 50
_CONFLICT = re.compile(r"(?:<{7}|>{7})(?: |$)")
_SAVE = "Save the file as UTF-8 text."


def excerpt(text: str) -> str:
    """The start of the author's text, quoted and on one line, for a message."""
    words = "".join(char for char in " ".join(text[:200].split()) if char.isprintable())
    return f'"{words[:57]}..."' if len(words) > 60 else f'"{words}"'


@dataclass
class Problems:
    """`slips` are faults of form: errors in a plan in our own format, and warnings in any other."""

    path: str
    found: list[Problem] = field(default_factory=list)
    slips: list[Problem] = field(default_factory=list)

    def error(self, line: int | None, cause: str, fix: str) -> None:
        self.found.append(Problem("error", self.path, line, cause, fix))

    def slip(self, line: int | None, cause: str, fix: str) -> None:
        self.slips.append(Problem("error", self.path, line, cause, fix))

    def warn(self, line: int | None, cause: str, fix: str) -> None:
        self.found.append(Problem("warning", self.path, line, cause, fix))


def listed(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    """Errors first, each level in line order, and a count in place of a flood."""
    ordered = sorted(problems, key=lambda problem: (problem.level, problem.path, problem.line or 0))
    shown, rest = ordered[:SHOWN], ordered[SHOWN:]
    if rest:
        cause = f"{len(rest)} more problems are not listed."
        shown.append(Problem(rest[0].level, rest[0].path, rest[0].line, cause, "Fix those above to see them."))
    return tuple(shown)


def read_text(data: bytes, problems: Problems) -> str:
    """Empty where the bytes are no text."""
    if len(data) > limits.DOCUMENT_BYTES:
        cause = f"The plan is over the limit of {limits.DOCUMENT_BYTES:,} bytes."
        problems.error(None, cause, "Split it, or move long material into files that it names.")
        return ""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            problems.error(1, "The file is UTF-16, not UTF-8.", _SAVE)
        else:
            line = error.object.count(b"\n", 0, error.start) + 1
            problems.error(line, f"The byte 0x{error.object[error.start]:02X} is not UTF-8.", _SAVE)
        return ""
    if "\0" in text:
        problems.error(text.count("\n", 0, text.index("\0")) + 1, "The file holds a NUL byte.", _SAVE)
        return ""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def check_conflicts(lines: Sequence[str], code: Container[int], problems: Problems) -> None:
    for number, line in enumerate(lines, 1):
        if _CONFLICT.match(line) and number not in code:
            problems.error(number, "A merge conflict is unresolved.", "Keep one side and delete the markers.")
            return
