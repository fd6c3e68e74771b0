"""`antemortem lint`. A plan without a report needs no pydantic, so the audit is imported where there is one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from antemortem_action.cli.options import json_flag, repo_flag
from antemortem_action.cli.plan_summary import summary_data, summary_lines
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Next, Reply, same_command
from antemortem_action.errors import ContentError, Exit
from antemortem_action.evidence.prepared import PreparedPlan, read
from antemortem_action.local.reports import ReportFile
from antemortem_action.plan.model import Problem, errors_in
from antemortem_action.plan.places import Places
from antemortem_action.policy.patterns import report_path
from antemortem_action.render.text import one_line, printable

if TYPE_CHECKING:
    from antemortem_action.committed.audit import Audit
    from antemortem_action.policy.model import Policy


@dataclass(frozen=True)
class _LintResult:
    """One plan and its report, checked. `refusals` say why `mode: verify` would block though the report lints."""

    path: str
    problems: Sequence[Problem]
    reading: PreparedPlan | None = None
    audit: Audit | None = None
    refusals: Sequence[str] = ()

    @property
    def errors(self) -> list[Problem]:
        return errors_in(self.problems)


@click.command("lint")
@click.argument("documents", metavar="DOC...", nargs=-1, required=True, type=click.Path(path_type=Path))
@repo_flag
@json_flag
def command(documents: Sequence[Path], repo: Path | None) -> Reply:
    """Show how plans are read and check them offline, each with its report (DOC's name with .json) if it has one.

    DOC is a file, a plan's folder, or a folder of plans.
    """
    return lint(Project(repo), documents, same_command())


def lint(project: Project, documents: Sequence[Path], again: str) -> Reply:
    """Checks these plans. `again` is the command that repeats it."""
    results = [_lint(file, project) for file in _each_plan_once(documents, project)]
    errors = [problem for result in results for problem in result.errors]
    return Reply(
        "INVALID" if errors else "VALID",
        text=lambda: "\n".join(line for result in results for line in (*_lines(result), *_summary_lines(result))),
        data=lambda: {
            "documents": [_data(each) | (summary_data(each.reading) if each.reading else {}) for each in results]
        },
        exit_code=Exit.CONTENT if errors else Exit.OK,
        blocking=[blocking(problem) for problem in errors],
        next=Next(again, errors[0].fix) if errors else None,
    )


def problem_line(problem: Problem) -> str:
    level = click.style(f"{problem.level}:", fg="red" if problem.level == "error" else "yellow")
    return f"{printable(problem.place)}: {level} {printable(one_line(f'{problem.cause} {problem.fix}'))}"


def blocking(problem: Problem) -> dict[str, object]:
    where = {"document": problem.path, "line": problem.line}
    return {"reason": "invalid_document", "message": problem.cause, "fix": problem.fix, **where}


def _each_plan_once(documents: Sequence[Path], project: Project) -> list[Path]:
    """Each plan once, however many of its files are named."""
    places, tree = Places(project.tree, project.policy), project.tree
    plans: dict[str, Path] = {}
    for file in (file for document in documents for file in project.plans_in(document)):
        name = tree.name_of(file.resolve() if file.is_dir() else file)
        plan = (file.is_file() and places.plan_of(name)) or name
        plans.setdefault(plan, file if plan == name and not file.is_dir() else tree.root / plan)
    return list(plans.values())


def _lint(file: Path, project: Project) -> _LintResult:
    policy, reading = project.policy, None
    try:
        plan = project.plan(file)
        beside = ReportFile(project.tree.root / plan.path)
        reading = read(plan, project.tree, policy)
        data = beside.read()
    except ContentError as error:
        path = reading.plan.path if reading else file.as_posix()
        problem = Problem("error", report_path(path) if reading else path, None, error.cause, error.fix)
        return _LintResult(path, [*(reading.problems if reading else ()), problem], reading)
    if data is None:
        return _LintResult(reading.plan.path, reading.problems, reading)
    from antemortem_action.committed.audit import audit

    found = audit(reading, policy, data, failed=beside.failed)
    return _LintResult(reading.plan.path, found.report.problems, reading, found, _refusals(found, policy))


def _refusals(found: Audit, policy: Policy) -> list[str]:
    from antemortem_action.gate.blockers import document_blockers

    if not found.sound:
        return []
    # In a report that lints, only bounds-only citations are unverified, and a shortfall speaks for those.
    blockers = [each for each in document_blockers(found.report, policy) if each.reason != "unverified_citation"]
    return [
        *(f"{each.cause} {each.fix}" for each in found.shortfalls),
        *(f"{each.message} {each.fix}" for each in blockers),
    ]


def _lines(result: _LintResult) -> Iterator[str]:
    yield from map(problem_line, result.problems)
    found = result.audit
    if found is None:
        yield from [] if result.errors else [printable(f"{result.path}: ok")]
        return
    notes = [f"{each.item} moved: {each.citation} -> {each.now}" for each in found.citations if each.state == "moved"]
    notes += [f"`mode: verify` would block: {refusal}" for refusal in result.refusals]
    yield from (printable(one_line(f"{report_path(result.path)}: note: {note}")) for note in notes)
    if found.sound:
        yield printable(f"{result.path}: {_verdict(found)}")


def _summary_lines(result: _LintResult) -> list[str]:
    if result.reading is None or result.errors:
        return []
    return [f"  {printable(line)}" for line in summary_lines(result.reading)]


def _verdict(found: Audit) -> str:
    """The line that sums a report up. It says plainly "ok" only where all is as it was in the run."""
    decision = found.report.decision
    states = Counter(each.state.replace("_", " ") for each in found.citations)
    if found.edited or found.unseen or "moved" in states:
        word = "passes, but its evidence was edited since the run"
    elif found.imported:
        word = "passes, but this older report cannot show whether the plan was edited since the run"
    else:
        word = "ok"
    counts = ", ".join(f"{number} {state}" for state, number in states.items()) or "none"
    other = found.recorded not in (None, decision)
    decided = f"{decision} by today's guards and rules; the report says {found.recorded}" if other else decision
    return f"{word} (citations: {counts}; decision: {decided})"


def _data(result: _LintResult) -> dict[str, Any]:
    found = result.audit
    if found is None:
        outline = result.reading.outline() if result.reading else {"path": result.path}
        return outline | {"problems": result.problems, "report": None}
    about = {
        "path": report_path(result.path),
        "legacy": found.imported,
        "recorded_decision": found.recorded,
        "citations": found.citations,
        "edited_files": found.edited,
        "unseen_files": found.unseen,
        "verify_would_block": result.refusals,
    }
    return found.report.model_dump(mode="json") | {"report": about}
