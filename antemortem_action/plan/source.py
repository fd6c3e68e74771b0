"""From bytes to lines, and the faults that make a whole file unreadable."""

import codecs
import re
from collections.abc import Container, Sequence

from antemortem_action import limits
from antemortem_action.masking import mask
from antemortem_action.plan.problems import Problems

_CONFLICT = re.compile(r"(?:<{7}|>{7})(?: |$)")
_SAVE = "Save the file as UTF-8 text."


def read_lines(data: bytes, problems: Problems) -> list[str] | None:
    if len(data) > limits.DOCUMENT_BYTES:
        problems.error(
            None,
            f"The plan has {len(data):,} bytes, and the limit is {limits.DOCUMENT_BYTES:,}.",
            "Split it, or move long material into files that it lists.",
        )
        return None
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            problems.error(1, "The file is UTF-16, not UTF-8.", _SAVE)
        else:
            line = error.object.count(b"\n", 0, error.start) + 1
            problems.error(line, f"The byte 0x{error.object[error.start]:02X} is not UTF-8.", _SAVE)
        return None
    if "\0" in text:
        problems.error(text.count("\n", 0, text.index("\0")) + 1, "The file holds a NUL byte.", _SAVE)
        return None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = mask(text).split("\n")
    if masked := [number for number, line in enumerate(text.split("\n"), 1) if line != lines[number - 1]]:
        cause = "The plan holds what looks like a secret, which is masked."
        problems.warn(masked[0], cause, "Take it out, and replace it if it is real.")
    return lines


def check_conflicts(lines: Sequence[str], code: Container[int], problems: Problems) -> None:
    for number, line in enumerate(lines, 1):
        if _CONFLICT.match(line) and number not in code:
            problems.error(number, "A merge conflict is unresolved.", "Keep one side and delete the markers.")
            return
