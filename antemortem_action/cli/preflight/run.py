"""`preflight run`: every step that needs no judgement, up to the next one that is for the agent or the user."""

import shlex
from collections.abc import Sequence
from typing import Unpack

import click

from antemortem_action.cli.options import AskFlags, ask_flags, given_flags, json_flag
from antemortem_action.cli.preflight.replies import RUN
from antemortem_action.cli.preflight.review import ask_gate
from antemortem_action.cli.preflight.status import command_failed, status_reply
from antemortem_action.cli.preflight.steps import open_session
from antemortem_action.cli.reply import Reply
from antemortem_action.preflight.stages import commands, push, review


@click.command()
@click.option("--intent", help="What the change is for. It begins a run, and goes into the attestation.")
@click.option("--base", metavar="REF", help="The branch that this work left. Default: from [preflight].")
@click.option("--rebase", is_flag=True, help="Fetch, and rebase onto the base first. A conflict changes nothing.")
@click.option("--pr", is_flag=True, help="After the push, open the pull request with gh.")
@click.option("--accept", nargs=2, multiple=True, metavar="ID REASON", help="Waive a risk in the code. It is a gap.")
@ask_flags
@json_flag
def run(
    intent: str | None,
    base: str | None,
    rebase: bool,
    pr: bool,
    accept: Sequence[tuple[str, str]],
    **flags: Unpack[AskFlags],
) -> Reply:
    """Take the branch as far as it can go: stop only for answers, a fix, or the user's yes to the push."""
    with open_session() as (project, session):
        if intent is not None:
            session.start(intent, base)
        elif base or rebase:
            saved = session.saved()
            session.start(saved.intent, base or saved.base)
        else:
            session.merge_back()
            session.resume()
        session.run.command = shlex.join([*RUN.split(), *given_flags(flags)])
        session.run.pull_request |= pr
        session.save()
        session.require_clean()
        for name, reason in accept:
            review.accept(session, name, reason)
        if flags["fresh"]:
            session.start_over()
        if rebase or (intent and session.policy.preflight.rebase):
            session.rebase()
        if session.worktree:
            session.worktree.check_out(session.branch, session.head)
        if held_up := ask_gate(project, session, flags):
            return held_up
        if failed := commands.run_all(session):
            return command_failed(session, failed)
        push.detect_push(session)
        if session.run.state in ("GATE", "CONFIRM"):
            push.gate(session)
        push.open_pull_request(session)
        return status_reply(session)
