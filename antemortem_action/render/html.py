"""The report as one page: self-contained, printable, and without scripts."""

from collections.abc import Iterator

from antemortem_action.evidence.citation import Citation
from antemortem_action.gate.report import DocumentReport, Report
from antemortem_action.render import wording
from antemortem_action.render.escape import code_spans
from antemortem_action.render.parts import parts
from antemortem_action.render.templating import html_template

_LEVELS = ("low", "medium", "high")


def html(report: Report) -> str:
    return html_template("report.html.j2").render(
        report=report,
        headline=wording.headline(report),
        parts=parts(report),
        documents={document.path: document for document in report.documents},
        usage=wording.usage(report),
        wording=wording,
        levels=_LEVELS,
        matrix=_matrix,
        excerpt=_excerpt,
        spans=code_spans,
    )


def _matrix(document: DocumentReport) -> dict[tuple[str, str], list[str]]:
    """The register's ids by severity and likelihood."""
    cells: dict[tuple[str, str], list[str]] = {(down, across): [] for down in _LEVELS for across in _LEVELS}
    for row in document.risk_register:
        cells[row.severity, row.likelihood].append(row.id)
    return cells


def _excerpt(quote: Citation) -> Iterator[tuple[int, str, bool]]:
    """Each line's number, its text, and whether it is cited."""
    lines = [*quote.before, *quote.snippet.split("\n"), *quote.after]
    for number, text in enumerate(lines, quote.start - len(quote.before)):
        yield number, text.rstrip(), quote.start <= number <= quote.end
