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
from antemortem_action.committed.ghosts import returned_ghosts
from antemortem_action.errors import Exit, SetupError
from antemortem_action.gate.report import ReturnedGhost
from antemortem_action.local.commit import CommitTree
from antemortem_action.pipeline import Options, check
from antemortem_action.plan.discover import refuse_too_many
from antemortem_action.policy.load import parse_fail_on
from antemortem_action.ports import Change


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
    given = project.policy
    project.policy = policy = replace(
        given,
        fail_on=parse_fail_on(fail_on) if fail_on else given.fail_on,
        critic=critic or given.critic,
        premortem=replace(given.premortem, enabled=given.premortem.enabled and not no_premortem),
    )
    refuse_too_many(len(documents))
    plans = list({plan.path: plan for plan in map(project.tree.plan, documents)}.values()) or None
    changes, since = project.changes(base) if base or not documents else ([], "")
    ghosts = _ghosts(project, changes, since)
    with running(project, flags, Options.of(policy), changes, offline=offline or verify) as run:
        report = check(run, plans, verify=verify, returned_ghosts=ghosts)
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
