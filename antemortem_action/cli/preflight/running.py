"""`preflight run`: every step that needs no judgement, up to the next one that is for the agent or the user."""

import shlex
from collections.abc import Sequence
from typing import Unpack

import click
from click.core import ParameterSource

from antemortem_action.cli.options import AskFlags, ask_flags, json_flag
from antemortem_action.cli.preflight import judging
from antemortem_action.cli.preflight.position import position
from antemortem_action.cli.preflight.replies import BEGIN, RUN, step
from antemortem_action.cli.preflight.steps import checked_intent, command_failed, held, then_run
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Reply, same_command
from antemortem_action.preflight.session import NotStarted, Session
from antemortem_action.preflight.stages import commands, push
from antemortem_action.preflight.stages.review import OtherChange
from antemortem_action.preflight.stages.review import accept as accept_finding


@click.command()
@click.option("--intent", help="What the change is for. It begins a run, and goes into the attestation.")
@click.option("--base", metavar="REF", help="The branch that this work left. Default: from [preflight].")
@click.option("--rebase", is_flag=True, help="Fetch, and rebase onto the base first. A conflict changes nothing.")
@click.option("--pr", is_flag=True, help="After the push, open the pull request with gh.")
@click.option(
    "--accept", nargs=2, multiple=True, metavar="ID REASON", help="Accept the risk of a finding. It is a gap."
)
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
    """Take the branch as far as it can go: stop only for a review, a fix, or the user's yes to the push."""
    again = _same_flags(flags)
    with then_run(BEGIN):
        intent = None if intent is None else checked_intent(intent)
    with then_run(again), then_run(BEGIN, NotStarted), held() as (project, session):
        if intent:
            with then_run(same_command(without=())):
                session.start(intent, base)
        elif base or rebase:
            saved = session.saved()
            session.start(saved.intent, base or saved.base)
        else:
            session.merge_back()
            session.resume()
        session.run.command = again
        session.run.pull_request |= pr
        session.save()
        session.require_clean()
        for name, reason in accept:
            accept_finding(session, name, reason)
        if flags["fresh"]:
            session.run.stages, session.run.offer = {}, None
            session.fire("changed")
        if rebase or (intent and session.policy.preflight.rebase):
            session.rebase()
        if session.worktree:
            session.worktree.check_out(session.branch, session.head)
        return judging.settle_recon(project, session, flags) or _review(project, session) or _finish(session)


def _same_flags(flags: AskFlags) -> str:
    """`preflight run` with the shared flags that were given. With `--fresh` again, it would never get its answers."""
    context, words = click.get_current_context(), []
    for option in context.command.params:
        name = option.name or ""
        if name in flags and name != "fresh" and context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            words.append(option.opts[0])
            if not getattr(option, "is_flag", False):
                words.append(str(context.params[name]))
    return f"{RUN} {shlex.join(words)}".rstrip()


def _review(project: Project, session: Session) -> Reply | None:
    """Take in the agent's submission, if there is one. None once the review and docs stages have passed."""
    review, file = judging.open_review(session), judging.submission_file(project)
    if review and file.exists():
        try:
            blocking = review.submit(judging.read_submission(file))
        except OtherChange:
            session.notices.append(f"{file} is for an earlier state of the change, and was not used.")
        else:
            file.unlink()
            if blocking:
                then = step(session.run.command or RUN, "Deal with each blocker as its fix says.")
                return position(session, blocking=blocking, then=then)
    if review and session.stage in ("review", "docs"):
        return judging.review_context(project, session, review)
    return None


def _finish(session: Session) -> Reply:
    if failed := commands.run_all(session):
        return command_failed(session, failed)
    push.notice_arrival(session)
    if session.run.state in ("GATE", "CONFIRM"):
        push.gate(session)
    push.open_pull_request(session)
    return position(session)
