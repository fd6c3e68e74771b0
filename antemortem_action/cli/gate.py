"""The gate on a working tree, for `check` and for the commands that run it on an agent's behalf."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from antemortem_action.cli.asking import awaiting, pending, report_data, report_text, running
from antemortem_action.cli.options import AskFlags
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Next, Reply
from antemortem_action.errors import Exit, named
from antemortem_action.gate.report import Report
from antemortem_action.local.agent import Pending
from antemortem_action.pipeline import Options, check
from antemortem_action.plan.discover import discover
from antemortem_action.plan.model import GuardLine
from antemortem_action.plan.places import PlanFile
from antemortem_action.ports import Progress
from antemortem_action.sandbox import ContainerSandbox


def run_gate(
    project: Project,
    flags: AskFlags,
    plans: Sequence[PlanFile] = (),
    *,
    base: str | None = None,
    offline: bool = False,
    verify: bool = False,
    sandbox: str | None = None,
    progress: Progress | None = None,
    disputes: Sequence[GuardLine] = (),
    conversation: Path | None = None,
) -> tuple[Report, list[Pending]]:
    """The report on these plans, or else on the branch's, and the requests that an agent has yet to answer."""
    policy = project.policy
    branch, since = project.branch(base) if base or not plans else (None, "")
    if branch and not since:
        # Before the first commit there is no base, so the working tree is the one revision.
        plans, branch = discover(project.tree, branch.base, branch.changes, policy).plans, None
    options, offline = Options.of(policy), offline or verify
    with running(project, flags, options, branch, offline=offline, progress=progress, conversation=conversation) as run:
        run = replace(run, disputes=disputes, sandbox=ContainerSandbox(sandbox) if sandbox else None)
        report = check(run, plans or None, verify=verify)
    if report.evaluated and not (report.documents or report.review):
        report.notices.append(f"No plan has changed since {since or 'the start'}. To check one anyway, name it.")
        if ignored := named(f"`{path}`" for path in project.tree.ignored_plans(policy)):
            report.notices.append(f"Not checked, since git ignores it: {ignored}. Add it with `git add --force`.")
    elif not branch and project.tree.in_git:
        report.notices.append("No code was reviewed, and no rule about changed files applied. For that, add --base.")
    return report, pending(run)


def gate_reply(report: Report, requests: Sequence[Pending], command: str, *, verbose: bool = False) -> Reply:
    """The reply for a gate's report. `command` runs the gate again."""
    if requests:
        return awaiting(requests, report.documents, command)
    return Reply(
        "PASSED" if report.passed else "BLOCKED",
        text=lambda: report_text(report, gate=True, verbose=verbose),
        data=lambda: report_data(report),
        exit_code=Exit.OK if report.passed else Exit.BLOCKED,
        blocking=[blocker.model_dump(mode="json") for blocker in report.blocking],
        next=None if report.passed else Next(command, report.blocking[0].fix),
    )
