"""Traps written as table rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from antemortem_action.plan.ids import clean_id
from antemortem_action.plan.inline import is_unfilled, words
from antemortem_action.plan.markdown import Block
from antemortem_action.plan.model import Trap
from antemortem_action.plan.problems import Problems, excerpt
from antemortem_action.plan.tables import Row, read_table

TYPES = ("trap", "worry", "unknown")

_ID = re.compile(r"(?:trap |risk )?(?:id|no|nr|num|number|ref)|n|")
_HYPOTHESIS = re.compile(
    r"(?:the )?(?:hypothes[ie]s|traps?|risks?|worry|concerns?|pitfall|fear|issue|problem|scenario|failure(?: mode)?"
    r"|description|what (?:could|can|might) go wrong)(?: hypothesis| hypothesi[sz]ed| description| risk| worry)?"
)
_RATING = re.compile(r"[\W\d]*+(?:low|mid|medium|high|critical|trap|worry|unknown|[a-z]-?\d+)?\W*+", re.IGNORECASE)
_CHOICES = re.compile(r"\w+(?: ?/ ?\w+){2,}")


@dataclass(frozen=True)
class Columns:
    header: Sequence[str]
    hypothesis: int
    id: int | None
    type: int | None


class TrapTables:
    """Reads the tables of one section. Rows that a blank line cut off keep the columns of the table above."""

    def __init__(self, problems: Problems) -> None:
        self.problems = problems
        self.columns: Columns | None = None
        self.seen = False

    def read(self, block: Block) -> Iterator[Trap]:
        header, rows = read_table(block)
        if not header and not self.columns and rows and any(_names_traps(cell) for cell in rows[0].cells):
            header, rows = rows[0].cells, rows[1:]
        if header or not self.seen:
            self.columns = self._columns(header, rows)
        self.seen = True
        if self.columns is None:
            self.problems.warn(block.line, "This table has no risk column, so it stays prose.", "Name one `risk`.")
            return
        for row in rows:
            if trap := self._trap(row, self.columns):
                yield trap

    def _columns(self, header: Sequence[str], rows: Sequence[Row]) -> Columns | None:
        header = header or [""] * max((len(row.cells) for row in rows), default=0)
        values: list[list[str]] = [[] for _ in header]
        for row in rows:
            for column, cell in zip(values, row.cells, strict=False):
                column.append(cell)
        named = [index for index, name in enumerate(header) if _names_traps(name)]
        # A column called "Risk" may hold a rating or an id, with the words in "Description".
        hypothesis = next((i for i in named if not all(map(_RATING.fullmatch, values[i]))), named[0] if named else None)
        if hypothesis is None:
            return None
        others = [(index, words(name)) for index, name in enumerate(header) if index != hypothesis]
        id_column = next((index for index, name in others if _ID.fullmatch(name) and (name or header[index])), None)
        if id_column is None and hypothesis and all(_is_numbered(cell) for cell in values[0] if cell):
            id_column = 0
        type_column = next((index for index, name in others if name in ("type", "label", "kind")), None)
        return Columns(header, hypothesis, id_column, type_column)

    def _trap(self, row: Row, columns: Columns) -> Trap | None:
        if any(row.cells[len(columns.header) :]):
            cause = "This row has more cells than the header, so the last ones are read as notes."
            self.problems.warn(row.line, cause, "Write a pipe inside a cell as `\\|`.")
        cells = dict(enumerate(row.cells))
        hypothesis = cells.pop(columns.hypothesis, "")
        typed = "" if columns.id is None else cells.pop(columns.id, "")
        kind = "trap"
        if columns.type is not None and words(cells.get(columns.type, "")) in TYPES:
            kind = words(cells.pop(columns.type))
        notes = [_note(columns.header, index, cell) for index, cell in cells.items() if not _is_blank(cell)]
        if is_unfilled(hypothesis):
            if notes or not (clean_id(typed) or is_unfilled(typed)):
                self.problems.warn(row.line, "This row names no risk, so it is ignored.", "Fill in its risk.")
            return None
        if not clean_id(typed) and not is_unfilled(typed):
            cause = f"{excerpt(typed)} cannot be an id, so the risk is given one."
            self.problems.warn(row.line, cause, "Use a number, or one word such as `R2`.")
        return Trap("" if is_unfilled(typed) else clean_id(typed), hypothesis, row.line, kind, "; ".join(notes))


def _names_traps(name: str) -> bool:
    return bool(_HYPOTHESIS.fullmatch(words(name)))


def _is_numbered(cell: str) -> bool:
    return any(char.isdigit() for char in clean_id(cell))


def _is_blank(cell: str) -> bool:
    """A template's row offers choices such as `low/mid/high`."""
    return is_unfilled(cell) or bool(_CHOICES.fullmatch(cell) and cell.startswith(("trap", "low", "local", "easy")))


def _note(header: Sequence[str], index: int, cell: str) -> str:
    name = header[index].strip("*_ ")[:80] if index < len(header) else ""
    return f"{name}: {cell}" if name else cell
