"""`antemortem premortem`."""

import os
from datetime import datetime, timedelta
from pathlib import Path
from typing import Unpack

import click

from antemortem_action.cli.asking import analyse, awaiting, report_text, shortfall
from antemortem_action.cli.options import AskFlags, analysis_flags
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Reply
from antemortem_action.errors import ContentError
from antemortem_action.gate.report import DocumentReport, Report
from antemortem_action.local.files import write_atomic
from antemortem_action.pipeline import Options
from antemortem_action.plan.parse import parse_plan
from antemortem_action.plan.places import PlanFile
from antemortem_action.policy.load import overridden
from antemortem_action.policy.patterns import PREMORTEM_FILES
from antemortem_action.render.text import printable

_EXAMPLE = """\
Name any Markdown plan, or write one in .claude/pre-mortem.md, such as:

    # Move sessions to Redis
    Replace the in-process store in @src/sessions.py, and deploy to both regions on Monday."""


@click.command("premortem")
@click.argument("plan_file", metavar="[PLAN]", required=False, type=click.Path(path_type=Path))
@analysis_flags
def command(plan_file: Path | None, verbose: bool, repo: Path | None, **flags: Unpack[AskFlags]) -> Reply:
    """Have four analysts assume that a plan failed, and write their risk register and transcript.

    PLAN is any Markdown file. Default: pre-mortem.md in .claude/, .codex/ or .opencode/. Exits 0 whatever the verdict.
    """
    project = Project(repo)
    plan = project.plan(_find(plan_file, project.tree.root))
    folder = _output_folder(plan, project)
    options = Options(gate=False, analysts_only=True, follow=project.policy.follow)
    result, requests = analyse(project, flags, options, plan)

    def data() -> dict[str, object]:
        verdict = result.premortem.verdict if result.premortem and not result.gaps else None
        return {"documents": [result.model_dump(mode="json")], "verdict": verdict}

    if requests:
        return awaiting(requests, [result])
    if failure := shortfall(result):
        return Reply("FAILED", data=data, exit_code=failure.exit_code, error=failure)
    file = _write_transcript(result, folder)
    report = Report(documents=[result])
    return Reply(
        "ANALYSED",
        text=lambda: (
            f"{report_text(report, gate=False, verbose=verbose).rstrip()}\nWrote {printable(os.path.relpath(file))}."
        ),
        data=lambda: data() | {"transcript": str(file)},
    )


def _find(named: Path | None, root: Path) -> Path:
    found = next(
        (file for file in ([named] if named else [root / name for name in PREMORTEM_FILES]) if file.exists()), None
    )
    if found is None:
        raise ContentError(
            f"{named} does not exist." if named else f"None of {', '.join(PREMORTEM_FILES)} exists.", _EXAMPLE
        )
    if not named and found.resolve() != found:
        raise ContentError(f"{found} is reached through a symlink.", "If it leads to your plan, name it.")
    return found


def _output_folder(plan: PlanFile, project: Project) -> Path:
    """The transcript's folder, with symlinks followed, so that none leads out of the repository."""
    overrides = parse_plan(plan).premortem
    named = overridden(project.policy.premortem, overrides).output_dir
    root = project.tree.root
    folder = Path(os.path.realpath(root / named))
    if not folder.is_relative_to(root) or ".git" in folder.relative_to(root).parts or folder.is_symlink():
        raise ContentError(f"`output_dir` ({named}) leads out of the repository's files.", "Name a folder inside it.")
    return folder


def _write_transcript(result: DocumentReport, folder: Path) -> Path:
    from antemortem_action.render.transcript import transcript

    now = datetime.now()
    while (file := folder / f"pre-mortem-{now:%Y-%m-%d-%H%M%S}.md").exists():
        now += timedelta(seconds=1)
    write_atomic(file, transcript(result, now=now))
    return file
