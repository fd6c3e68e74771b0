"""`antemortem diff`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from antemortem_action.cli.options import json_flag
from antemortem_action.cli.reply import Reply
from antemortem_action.committed.compare import DocumentDiff, FieldChange, RiskDiff, compare
from antemortem_action.committed.load import load
from antemortem_action.gate.report import DocumentReport, Report
from antemortem_action.local.reports import read_report
from antemortem_action.render.text import one_line, printable

_MARKS = {"added": "+", "removed": "-", "changed": "~"}


@click.command("diff")
@click.argument("before", metavar="A.json", type=click.Path(path_type=Path))
@click.argument("after", metavar="B.json", type=click.Path(path_type=Path))
@json_flag
def command(before: Path, after: Path) -> Reply:
    """Show what moved from one report to another. Exits 0 whether or not they differ."""
    diffs = compare(_documents(before), _documents(after))
    moved = [diff for diff in diffs if diff.change != "same"]
    lines = [line for diff in moved for line in _lines(diff, str(after))]
    return Reply(
        "DIFFERENT" if moved else "SAME",
        text=lambda: "\n".join(map(printable, lines)) or "No risk and no decision moved.",
        data=lambda: {"documents": diffs},
    )


def _documents(file: Path) -> list[DocumentReport]:
    """The report's plans. Its risks that have no plan count as one more."""
    content = load(read_report(file), str(file)).content
    if not isinstance(content, Report):
        return [content]
    if content.review and content.review.risks:
        return [*content.documents, DocumentReport(path="Without a plan", risks=content.review.risks)]
    return content.documents


def _lines(diff: DocumentDiff, unnamed: str) -> Iterator[str]:
    yield one_line(diff.path or unnamed) + ("" if diff.change == "changed" else f" ({diff.change})")
    if diff.decision_after and diff.decision_before == diff.decision_after:
        yield f"  decision: {diff.decision_after}, as before"
    yield from (f"  {_arrow(shift)}" for shift in diff.shifts)
    yield from _section("Risks", diff.findings)
    yield from _section("The analysts' risks", diff.risk_register)


def _section(title: str, items: Sequence[RiskDiff]) -> Iterator[str]:
    if items:
        yield f"  {title}"
    for item in items:
        say = _arrow if item.change == "changed" else _value
        yield f"    {_MARKS[item.change]} {one_line(item.id)}  {', '.join(map(say, item.shifts))}"
        if item.statement:
            yield f"        {one_line(item.statement)}"


def _arrow(shift: FieldChange) -> str:
    return one_line(f"{shift.field}: {shift.before or 'none'} -> {shift.after or 'none'}")


def _value(shift: FieldChange) -> str:
    return f"{shift.field}: {shift.before or shift.after}"
