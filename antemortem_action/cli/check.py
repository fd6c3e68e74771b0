"""`antemortem check`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import click

from antemortem_action.cli.asking import awaiting, pending, report_data, report_text, running
from antemortem_action.cli.options import AskFlags, ask_flags, json_flag, repo_flag
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Next, Reply, same_command
from antemortem_action.core.config import parse_fail_on
from antemortem_action.core.discovery import Plan, discover, read_plans, refuse_too_many
from antemortem_action.core.errors import Exit, SetupError
from antemortem_action.core.gate import conclude
from antemortem_action.core.ghosts import returned_ghosts
from antemortem_action.core.ports import Change
from antemortem_action.core.report import Report, ReturnedGhost
from antemortem_action.local.commit import CommitTree
from antemortem_action.pipeline import Options, Run, check


@click.command("check")
@click.argument("documents", metavar="[DOC...]", nargs=-1, type=click.Path(path_type=Path))
@click.option("--base", metavar="REF", help="The branch that this work left. Default: origin/HEAD, main or master.")
@click.option("--no-premortem", is_flag=True, help="Label the traps only.")
@click.option("--critic", "-c", is_flag=True, help="Have a second pass try to refute each risk.")
@click.option("--offline", is_flag=True, help="Ask no model: use stored answers, and fail without them.")
@click.option("--verify", is_flag=True, help="Ask no model: gate on each plan's saved report, as `mode: verify` does.")
@click.option("--fail-on", metavar="DECISION", help="The mildest decision that fails. Default: DO_NOT_PROCEED.")
@repo_flag
@ask_flags
@json_flag
def command(
    documents: Sequence[Path],
    base: str | None,
    no_premortem: bool,
    critic: bool,
    offline: bool,
    verify: bool,
    fail_on: str | None,
    repo: Path | None,
    **flags: Unpack[AskFlags],
) -> Reply:
    """Run the gate as the Action does, on these plans or on those changed since the base. Exits 4 if it blocks."""
    if (offline or verify) and flags["fresh"]:
        flag = "--verify" if verify else "--offline"
        raise SetupError(f"--fresh asks the model again, and {flag} forbids that.", "Use one of them.")
    project = Project(repo)
    if fail_on:
        project.policy = replace(project.policy, fail_on=parse_fail_on(fail_on))
    policy = project.policy
    refuse_too_many(len(documents))
    plans = list({plan.path: plan for plan in map(project.tree.plan, documents)}.values()) or None
    changes, since = project.changes(base) if base or not documents else ([], "")
    options = Options(
        premortem=policy.premortem.enabled and not no_premortem, critic=critic or policy.critic, follow=policy.follow
    )
    ghosts = _ghosts(project, changes, since)
    with running(project, flags, options, changes, offline=offline or verify) as run:
        report = _verified(run, plans, ghosts) if verify else check(run, plans, returned_ghosts=ghosts)
    if not report.documents:
        report.notices.append(f"No plan has changed since {since}. To check one anyway, name it.")
    if not since and (policy.require_document or "block" in (policy.missing_guards, policy.returned_ghosts)):
        report.notices.append("The policy's rules about changed files were not applied. For those, add --base.")
    if requests := pending(run):
        return awaiting(requests, report.documents)
    return Reply(
        "PASSED" if report.passed else "BLOCKED",
        text=lambda: report_text(report, gate=True),
        data=lambda: report_data(report),
        exit_code=Exit.OK if report.passed else Exit.BLOCKED,
        blocking=[blocker.model_dump(mode="json") for blocker in report.blocking],
        next=None if report.passed else Next(same_command(), report.blocking[0].fix),
    )


def _ghosts(project: Project, changes: Sequence[Change], base: str) -> list[ReturnedGhost]:
    """Only a change to a file that the base has can bring one back."""
    if all(change.status == "added" for change in changes):
        return []
    git = project.tree.git
    return returned_ghosts(CommitTree(git, git.fork_point(base)), project.tree, project.policy, changes)


def _verified(run: Run, plans: Sequence[Plan] | None, ghosts: Sequence[ReturnedGhost]) -> Report:
    from antemortem_action.core.artifact import verified_report

    premortem = replace(run.policy.premortem, enabled=run.options.premortem)
    policy = replace(run.policy, premortem=premortem, critic=run.options.critic)
    notices: list[str] = []
    if plans is None:
        changed, notices = discover(run.changes, policy.documents)
        plans = read_plans(run.snapshot, changed)
    documents = [verified_report(plan, run.snapshot, policy, run.changes) for plan in plans]
    return conclude(documents, policy, changes=run.changes, returned_ghosts=ghosts, notices=notices)
