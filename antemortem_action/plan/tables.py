"""Table rows. Unlike GitHub's, a pipe inside backticks does not end a cell."""

import re
from itertools import pairwise
from typing import NamedTuple

from antemortem_action.plan.inline import mask_code, one_line
from antemortem_action.plan.markdown import Block

_PIPE = re.compile(r"(?<!\\)\|")
_DELIMITER = re.compile(r"[\s|:]*+[-–—=][-–—=\s|:]*+")
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_table(block: Block) -> tuple[list[str], list[Row]]:
    """The header, empty if there is none, and the rows."""
    lines = list(block.numbered())
    header = _cells(lines[0][1].strip()) if len(lines) > 1 and _DELIMITER.fullmatch(lines[1][1]) else []
    body = [(line, text) for line, text in lines[1 if header else 0 :] if not _DELIMITER.fullmatch(text)]
    return header, [Row(line, _cells(text.strip())) for line, text in body]


def _cells(text: str) -> list[str]:
    edges = [-1, *(pipe.start() for pipe in _PIPE.finditer(mask_code(text))), len(text)]
    cells = [text[start + 1 : end] for start, end in pairwise(edges)]
    cells = cells[0 if cells[0] else 1 : None if cells[-1] else -1]
    return [_tidy(cell) for cell in cells]


def _tidy(cell: str) -> str:
    return one_line((cell if "`" in cell else _BREAK.sub(" ", cell)).replace("\\|", "|"))
