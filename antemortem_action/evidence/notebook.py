"""A Jupyter notebook as source: each cell's type and lines, without outputs or metadata."""

import json
import re

from antemortem_action.evidence.source import SourceFile, split_lines

_SOURCE_BEGINS = re.compile(r'\s*"source": ?\[\s*')


def is_notebook(path: str) -> bool:
    return path.endswith(".ipynb")


def as_source(path: str, data: bytes) -> SourceFile:
    """Any text file as it is sent."""
    return _cells(path, data) if is_notebook(path) else SourceFile.of(path, data)


def _cells(path: str, data: bytes) -> SourceFile:
    """Jupyter saves each line of a cell on a line of its own. It then keeps that number, so links land on it."""
    try:
        cells = [f"# %% [{cell['cell_type']}]\n{''.join(cell['source'])}" for cell in json.loads(data)["cells"]]
    except (ValueError, LookupError, TypeError, RecursionError):
        return SourceFile.of(path, data)
    written = [line for cell in cells for line in split_lines(cell)]
    lines = split_lines(data.decode(errors="replace"))
    numbers = _source_lines(lines)
    if not written or len(numbers) != len(written):
        return SourceFile.of(path, _bytes("\n".join(written)))
    placed = dict(zip(numbers, written, strict=True))
    text = "\n".join(placed.get(number, "") for number in range(1, len(lines) + 1))
    return SourceFile.of(path, _bytes(text + "\n"), [(number, number) for number in numbers])


def _source_lines(lines: list[str]) -> list[int]:
    numbers, inside = [], False
    for number, line in enumerate(lines, 1):
        if inside and line.lstrip().startswith('"'):
            if line.strip() != '""':
                numbers.append(number)
        else:
            inside = bool(_SOURCE_BEGINS.fullmatch(line))
            if line.lstrip().startswith('"cell_type":'):
                numbers.append(number)
    return numbers


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
