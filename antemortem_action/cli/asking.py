"""Wiring for the commands that ask a model, and the replies that they share."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from antemortem_action.cli.models import choose_model
from antemortem_action.cli.options import AskFlags
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Next, Reply, same_command
from antemortem_action.errors import ContentError, Exit, Failure, SetupError
from antemortem_action.gate.report import DocumentReport, Report
from antemortem_action.keyless import Keyless
from antemortem_action.local.agent import AWAITED, AgentModel, Pending
from antemortem_action.local.answer_store import FolderStore
from antemortem_action.pipeline import Branch, Options, Run, check
from antemortem_action.plan.model import errors_in
from antemortem_action.plan.places import PlanFile
from antemortem_action.ports import Progress
from antemortem_action.render.progress import live_progress
from antemortem_action.render.terminal import terminal
from antemortem_action.render.text import count, printable

_OUTLINE = {"path", "spec", "traps", "files"}
_OFFLINE = Keyless(
    "No stored answer fits this plan and its evidence as they are now.",
    "Run it without --offline, with a key or with `--provider agent`.",
)


@contextmanager
def running(
    project: Project,
    flags: AskFlags,
    options: Options,
    branch: Branch | None = None,
    *,
    offline: bool = False,
    progress: Progress | None = None,
    conversation: Path | None = None,
) -> Iterator[Run]:
    """A run of the pipeline on the working tree. Its progress goes to stderr, unless another way is given.

    An agent's `conversation` has a ledger of its own, in that folder, in place of the branch's.
    """
    state = project.state_folder(flags["store"])
    model = _OFFLINE if offline else choose_model(flags, state)
    options = replace(
        options,
        fresh=flags["fresh"],
        forget=flags["fresh"],
        max_cost=flags["max_cost"],
        max_run_cost=flags["max_run_cost"],
        timeout=flags["timeout"],
    )
    store = FolderStore((conversation or state) / "answers", project.lineage(branch), state / "answers")
    with nullcontext(progress) if progress else live_progress(sys.stderr) as shown:
        yield Run(project.tree, lambda: model, store, project.policy, options, branch, shown, shelf=store)


def analyse(
    project: Project, flags: AskFlags, options: Options, plan: PlanFile
) -> tuple[DocumentReport, list[Pending]]:
    """One plan's report outside the gate, and the requests that an agent has yet to answer."""
    with running(project, flags, options) as run:
        report = check(run, [plan])
    if not report.documents:
        raise SetupError(report.blocking[0].message, report.blocking[0].fix)
    report.documents[0].notices += report.notices
    return report.documents[0], pending(run)


def pending(run: Run) -> list[Pending]:
    return run.model.settle() if isinstance(run.model, AgentModel) else []


def awaiting(requests: Sequence[Pending], documents: Sequence[DocumentReport] = (), command: str = "") -> Reply:
    """Findings are left out, since they are not all there yet."""
    command = command or same_command()
    instruction = "Answer each request file: it says what to read, and where to write the JSON. Then run the command."
    notices = [gap.cause for document in documents for gap in document.gaps if gap.cause != AWAITED]
    lines = [
        *notices,
        f"{count(len(requests), 'request')} to answer:",
        *(f"  {os.path.relpath(each.request)}" for each in requests),
        instruction,
        f"  {command}",
    ]
    files = [each.as_data() for each in requests]
    return Reply(
        "AWAITING_ANSWERS",
        text=lambda: "\n".join(map(printable, lines)),
        data=lambda: {
            "requests": files,
            "notices": notices,
            "documents": [each.model_dump(mode="json", include=_OUTLINE) for each in documents],
        },
        exit_code=Exit.OUT_OF_ORDER,
        next=Next(command, instruction),
    )


def shortfall(document: DocumentReport) -> Failure | None:
    """Why `run` or `premortem` has no result for this plan."""
    if document.gaps:
        first = min(document.gaps, key=lambda gap: gap.kind == "content")
        return (ContentError if first.kind == "content" else SetupError)(first.cause, first.fix)
    errors = errors_in(document.problems)
    if errors and not document.run_metadata.provider:
        return ContentError(f"{errors[0].place}: {errors[0].cause}", errors[0].fix)
    return None


def report_data(report: Report) -> dict[str, Any]:
    summary = {"decision": report.decision, "passed": report.passed, "usage": report.usage, "cost": report.cost}
    return report.model_dump(mode="json") | summary


def report_text(report: Report, *, gate: bool, verbose: bool = False) -> str:
    color = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    width = min(shutil.get_terminal_size((100, 24)).columns, 120)
    return terminal(report, color=color, width=width, gate=gate, verbose=verbose)
