"""Adding up the cases of an evaluation, of either kind: each figure overall and by group, and the misses behind it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import mean
from typing import Any, NamedTuple

from antemortem_action.analysis import prompts
from antemortem_action.errors import Failure
from antemortem_action.evaluation.meter import ESTIMATE
from antemortem_action.gate.report import Report
from antemortem_action.render.text import clip, one_line, printable

Total = list[int] | float | None
_NOTE_WIDTH = 700


def rate(hits: Sequence[bool]) -> Total:
    """The count, and what that is out of."""
    return [sum(hits), len(hits)]


def average(values: Sequence[float | None]) -> Total:
    known = [value for value in values if value is not None]
    return round(mean(known), 2) if known else None


class Figure(NamedTuple):
    """A line of the table, and how its marks add up."""

    title: str
    total: Callable[[Sequence[Any]], Total] = rate


class Mark(NamedTuple):
    """What one case adds to a figure: a hit, a miss or a number. With a `note`, the case is listed under the figure."""

    figure: str
    value: float | None
    note: str | None = None


def hit(figure: str, is_right: bool, otherwise: str = "") -> Mark:
    return Mark(figure, is_right, None if is_right else otherwise)


class Scored(NamedTuple):
    """One case's result. `facts` are names, counts and flags, with no text from a source or an answer."""

    name: str
    group: str
    marks: Sequence[Mark]
    facts: Mapping[str, Any]
    report: Report | None
    failure: Failure | None


@dataclass(frozen=True)
class Tally:
    figures: Mapping[str, Figure]
    cases: Sequence[Scored]

    def scores(self) -> dict[str, Any]:
        """What can be published."""
        about = {"prompts": prompts.version(), "cost_estimated": self._estimated()}
        return about | {"totals": self._totals(), "cases": [case.facts for case in self.cases]}

    def data(self) -> dict[str, Any]:
        reports = {case.name: case.report.model_dump(mode="json") for case in self.cases if case.report}
        return self.scores() | {"notes": {key: self._notes(key) for key in self.figures}, "reports": reports}

    def text(self) -> str:
        totals = self._totals()
        rows = [[figure.title, *(_cell(each[key]) for each in totals.values())] for key, figure in self.figures.items()]
        lines = _table([["", *totals], *(row for row in rows if set(row[1:]) != {"-"})])
        for key, figure in self.figures.items():
            if notes := [": ".join(filter(None, note.values())) for note in self._notes(key)]:
                lines += ["", figure.title, *(f"  {clip(one_line(note), _NOTE_WIDTH)}" for note in notes)]
        return printable("\n".join([*lines, "", ESTIMATE] if self._estimated() else lines))

    def _totals(self) -> dict[str, dict[str, Total]]:
        names = sorted({case.group for case in self.cases})
        groups = {name: [case for case in self.cases if case.group == name] for name in names if len(names) > 1}
        return {name: self._added_up(cases) for name, cases in {"overall": self.cases, **groups}.items()}

    def _added_up(self, cases: Sequence[Scored]) -> dict[str, Total]:
        marks = [mark for case in cases for mark in case.marks]
        return {key: each.total([m.value for m in marks if m.figure == key]) for key, each in self.figures.items()}

    def _notes(self, figure: str) -> list[dict[str, str]]:
        marks = ((case.name, mark) for case in self.cases for mark in case.marks if mark.figure == figure)
        return [{"case": name, "text": mark.note} for name, mark in marks if mark.note is not None]

    def _estimated(self) -> bool:
        return any(case.facts["spent"] and case.facts["spent"]["estimated"] for case in self.cases)


def _cell(total: Total) -> str:
    if isinstance(total, list):
        return f"{total[0]}/{total[1]}" if total[1] else "-"
    return "-" if total is None else f"{round(total, 2):,}"


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["   ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows]
