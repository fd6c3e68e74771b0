"""`antemortem report`."""

from collections.abc import Sequence
from pathlib import Path

import click

from antemortem_action.cli.options import json_flag, repo_flag
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Reply
from antemortem_action.committed.audit import audit
from antemortem_action.committed.load import load
from antemortem_action.errors import ContentError, SetupError
from antemortem_action.evidence.prepared import read
from antemortem_action.gate.conclusion import conclude
from antemortem_action.gate.report import DocumentReport, Report
from antemortem_action.local.files import write_atomic
from antemortem_action.local.reports import ReportFile, read_report
from antemortem_action.plan.places import PlanFile, plan_at
from antemortem_action.render.text import printable, without_commands


@click.command("report")
@click.argument("file", metavar="X.json", type=click.Path(path_type=Path))
@click.option(
    "--format",
    "form",
    type=click.Choice(["markdown", "html", "sarif"]),
    help="Default: by --output's ending, or markdown.",
)
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Write here, not to stdout.")
@repo_flag
@json_flag
def command(file: Path, form: str | None, output: Path | None, repo: Path | None) -> Reply:
    """Render a saved report. A plan's report is verified again first. Exits 0 whatever it says."""
    form = form or {".html": "html", ".htm": "html", ".sarif": "sarif"}.get(output.suffix if output else "", "markdown")
    return show(Project(repo), file, form, output)


def show(project: Project, file: Path, form: str, output: Path | None = None) -> Reply:
    data = read_report(file)
    saved = load(data, str(file))
    if isinstance(saved.content, Report):
        report = _as_recorded(saved.content, saved.edits, file)
    else:
        report = _as_of_today(saved.content, data, file, project)
    text = _rendered(report, form)
    summary = {"format": form, "decision": report.decision, "passed": report.passed}
    if output is None:
        return Reply("RENDERED", text=lambda: _for_stdout(text, form), data=lambda: summary | {"content": text})
    plans = [project.tree.root / path for document in report.documents for path in (document.path, *document.parts)]
    if output.resolve() in [path.resolve() for path in (file, *plans) if "\0" not in str(path)]:
        raise SetupError(f"{output} is the report or its plan, so it will not be replaced.", "Name another file.")
    write_atomic(output, text)
    return Reply("RENDERED", text=lambda: printable(f"Wrote {output}."), data=lambda: summary | {"output": str(output)})


def _as_recorded(report: Report, edits: Sequence[str], file: Path) -> Report:
    """A whole check's report as it was saved. It had its own revision and approvals, so it is not judged again."""
    if edits:
        raise ContentError(f"{file} was edited. {edits[0]}", "Run the check again.")
    at = f" at {report.revision}" if report.revision else ""
    report.notices.append(f"This is the saved result of a check{at}. It was not verified again.")
    return report


def _as_of_today(saved: DocumentReport, data: bytes, file: Path, project: Project) -> Report:
    prepared = read(_plan_of(saved, file, project), project.tree, project.policy)
    found = audit(prepared, project.policy, data, failed=ReportFile(file.with_suffix(".md")).failed)
    if found.imported:
        found.report.gaps += found.shortfalls
    else:
        found.report.notices += [f"`mode: verify` would refuse this. {each.cause}" for each in found.shortfalls]
    return conclude([found.report], project.policy)


def _plan_of(saved: DocumentReport, file: Path, project: Project) -> PlanFile:
    """The plan beside the report or, for a copy, the one that it names."""
    if (beside := file.with_suffix(".md")).is_file():
        return project.plan(beside)
    if saved.path and project.tree.entry(saved.path).kind in ("file", "folder"):
        return plan_at(project.tree, saved.path, project.policy)
    raise ContentError(
        f"The plan of {file} was not found, so its quotes and its decision cannot be verified.",
        f"Put the plan at {beside}, or name its repository with --repo.",
    )


def _rendered(report: Report, form: str) -> str:
    if form == "html":
        from antemortem_action.render.html import html

        return html(report)
    if form == "sarif":
        from antemortem_action.render.sarif import sarif

        return sarif(report)
    from antemortem_action.render.markdown import summary

    return summary(report, None)


def _for_stdout(text: str, form: str) -> str:
    """The text, made safe for a runner's log, and for a stream that is not UTF-8."""
    if form == "html":
        text = text.encode("ascii", errors="xmlcharrefreplace").decode()
    return without_commands(text)
