"""The report as one page: self-contained, printable, and without scripts."""

from collections.abc import Iterator

from antemortem_action.evidence.citation import Citation
from antemortem_action.gate.report import Report
from antemortem_action.render import wording
from antemortem_action.render.entries import anchor
from antemortem_action.render.escape import code_spans
from antemortem_action.render.sections import sections
from antemortem_action.render.templating import html_template


def html(report: Report) -> str:
    return html_template("report.html.j2").render(
        report=report,
        sections=sections(report),
        standing=[(risk, anchor(risk, plan)) for risk, plan in report.placed if risk.stands],
        wording=wording,
        excerpt=_excerpt,
        spans=code_spans,
    )


def _excerpt(quote: Citation) -> Iterator[tuple[int, str, bool]]:
    """Each line's number, its text, and whether it is cited."""
    lines = [*quote.before, *quote.snippet.split("\n"), *quote.after]
    for number, text in enumerate(lines, quote.start - len(quote.before)):
        yield number, text.rstrip(), quote.start <= number <= quote.end
