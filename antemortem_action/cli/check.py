"""`antemortem check`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import click

from antemortem_action import limits
from antemortem_action.cli.gate import gate_reply, run_gate
from antemortem_action.cli.options import AskFlags, analysis_flags, sandbox_flag
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Reply, same_command
from antemortem_action.errors import Exit, SetupError
from antemortem_action.masking import mask
from antemortem_action.plan.discover import refuse_too_many
from antemortem_action.plan.model import GuardLine
from antemortem_action.policy.load import parse_fail_on
from antemortem_action.risks.guards import as_plan_line, is_placeholder


@click.command("check")
@click.argument("documents", metavar="[DOC...]", nargs=-1, type=click.Path(path_type=Path))
@click.option("--base", metavar="REF", help="The branch that this work left. Default: origin/HEAD, main or master.")
@click.option("--no-premortem", is_flag=True, help="Leave out the four analysts: fewer calls, fewer risks found.")
@click.option("--critic", "-c", is_flag=True, help="Have a second pass try to refute each risk.")
@click.option("--offline", is_flag=True, help="Ask no model: use stored answers, and fail without them.")
@click.option("--verify", is_flag=True, help="Ask no model: gate on each plan's saved report, as `mode: verify` does.")
@click.option("--fail-on", metavar="DECISION", help="The mildest decision that fails. Default: DO_NOT_PROCEED.")
@click.option("--advisory", is_flag=True, help="Say what would block, and exit 0.")
@click.option("--dispute", nargs=2, multiple=True, metavar="ID TEXT", help="Argue that a blocker is a false alarm.")
@sandbox_flag
@analysis_flags
def command(
    documents: Sequence[Path],
    base: str | None,
    no_premortem: bool,
    critic: bool,
    offline: bool,
    verify: bool,
    fail_on: str | None,
    advisory: bool,
    dispute: Sequence[tuple[str, str]],
    sandbox: str | None,
    verbose: bool,
    repo: Path | None,
    **flags: Unpack[AskFlags],
) -> Reply:
    """Run the gate as the Action does, on these plans or on those changed since the base. Exits 4 if it blocks."""
    if (offline or verify) and flags["fresh"]:
        flag = "--verify" if verify else "--offline"
        raise SetupError(f"--fresh asks the model again, and {flag} forbids that.", "Use one of them.")
    disputes = [GuardLine(key, as_plan_line(mask(text))[: limits.ARGUMENT], 0) for key, text in dispute]
    if any(is_placeholder(each.text) for each in disputes) or (disputes and (offline or verify)):
        raise SetupError(
            "A dispute takes an argument, and a model to hear it.", 'Write --dispute ID "why it is wrong".'
        )
    project = Project(repo)
    given = project.policy
    project.policy = replace(
        given,
        fail_on=parse_fail_on(fail_on) if fail_on else given.fail_on,
        critic=critic or given.critic,
        premortem=replace(given.premortem, enabled=given.premortem.enabled and not no_premortem),
    )
    refuse_too_many(len(documents))
    plans = list({plan.path: plan for plan in map(project.plan, documents)}.values())
    report, requests = run_gate(
        project, flags, plans, base=base, offline=offline, verify=verify, disputes=disputes, sandbox=sandbox
    )
    report.advisory = advisory
    reply = gate_reply(report, requests, same_command(), verbose=verbose)
    return replace(reply, exit_code=Exit.OK) if advisory and not requests else reply
