"""The verbs that take a run one step at a time, and what they share with `run`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from antemortem_action.cli.options import json_flag
from antemortem_action.cli.preflight import judging
from antemortem_action.cli.preflight.position import CONTEXT, GATE, following, position
from antemortem_action.cli.preflight.replies import BEGIN, START, STATUS, reply, repository, step
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Reply
from antemortem_action.errors import Failure, SetupError
from antemortem_action.masking import mask
from antemortem_action.preflight.session import NotStarted, NotYet, Session, opened
from antemortem_action.preflight.stages import commands
from antemortem_action.preflight.stages import push as pushing
from antemortem_action.preflight.stages.review import Review, StaleSubmission
from antemortem_action.preflight.state import State
from antemortem_action.preflight.worktree import owner_of

_INTENT_LENGTH = 2000


@contextmanager
def held() -> Iterator[tuple[Project, Session]]:
    """The project and its locked session, also from inside the reusable worktree."""
    root = owner_of(repository().folder)
    project = Project(root)
    with opened(project.tree.git, lambda: Project(root).policy) as session:
        yield project, session


@contextmanager
def _at(*states: State) -> Iterator[tuple[Project, Session]]:
    """The run, which has to be in one of these states. A failure goes out with the command that is legal instead."""
    with held() as (project, session):
        try:
            session.merge_back()
            session.resume()
            session.require(*states)
            yield project, session
        except NotStarted as failure:
            failure.command = START
            raise
        except NotYet as failure:
            due = following(session)
            raise NotYet(failure.cause, due.instruction, command=due.command) from failure


@contextmanager
def then_run(command: str | None, kind: type[Failure] = Failure) -> Iterator[None]:
    """Give this next command to a failure that has none."""
    try:
        yield
    except kind as failure:
        failure.command = failure.command or command
        raise


def checked_intent(intent: str) -> str:
    if not 0 < len(intent.strip()) <= _INTENT_LENGTH or intent.startswith("<"):
        fix = f"Say what the change is for, in at most {_INTENT_LENGTH:,} characters."
        raise SetupError("The intent is empty, a placeholder or too long.", fix)
    return mask(intent.strip())


def command_failed(session: Session, failed: commands.Failed) -> Reply:
    blocker = {"reason": f"{session.stage}_failed", "message": failed.cause, "fix": failed.fix}
    then = step(session.run.command or STATUS, failed.fix)
    return position(session, [failed.output], {"output": failed.output}, [blocker], then)


@click.command()
@click.option("--intent", required=True, help="What the change is for. It goes into the attestation.")
@click.option("--base", metavar="REF", help="The branch that this work left. Default: from [preflight].")
@json_flag
def start(intent: str, base: str | None) -> Reply:
    """Fetch, and begin with recon on the changed plans. What an earlier run established and still holds is kept."""
    with then_run(START), held() as (project, session):
        session.start(checked_intent(intent), base)
        session.run.command = None
        session.save()
        if held_up := judging.settle_recon(project, session):
            return held_up
        judging.open_review(session)
        return position(session)


@click.command()
@json_flag
def context() -> Reply:
    """Show what there is to judge: recon's requests, or the change in units."""
    with _at("RECON", "REVIEW", "DOCS") as (project, session):
        if held_up := judging.settle_recon(project, session):
            return held_up
        review = judging.open_review(session)
        return judging.review_context(project, session, review) if review else position(session)


@click.command()
@click.option(
    "--file",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="The review as JSON, or - for stdin. Default: the file that `context` names.",
)
@json_flag
def submit(file: Path | None) -> Reply:
    """Hand in recon's answers, or a review."""
    with _at("RECON", "REVIEW", "DOCS") as (project, session):
        if session.run.state == "RECON":
            return judging.settle_recon(project, session) or position(session)
        review = Review(session)
        with then_run(judging.SUBMIT), then_run(CONTEXT, StaleSubmission):
            blocking = review.submit(judging.read_submission(file or judging.submission_file(project)))
        then = step(CONTEXT, "Deal with each blocker as its fix says.") if blocking else None
        return position(session, blocking=blocking, then=then)


@click.command()
@click.argument("action", type=click.Choice(["run", "skip"]))
@click.argument("name", type=click.Choice(["lint", "test"]))
@click.option("--reason", default="", help="Why the stage is skipped. It goes into the attestation.")
@json_flag
def stage(action: str, name: str, reason: str) -> Reply:
    """Run the lint or test command, or skip a stage that has none."""
    with _at("LINT" if name == "lint" else "TEST") as (_, session), then_run(following(session).command):
        if action == "skip":
            commands.skip_stage(session, reason[:_INTENT_LENGTH])
        elif failed := commands.run_stage(session):
            return command_failed(session, failed)
        commands.skip_needless_tests(session)
        return position(session)


@click.command()
@json_flag
def gate() -> Reply:
    """Write the attestation, and show the remote, the branch and the commits, with the token for the push."""
    with _at("GATE", "CONFIRM") as (_, session), then_run(GATE):
        pushing.gate(session)
        return position(session)


@click.command()
@click.option("--confirm", metavar="TOKEN", help="The token that `gate` gave.")
@json_flag
def push(confirm: str | None) -> Reply:
    """Push the branch and the attestations together, or neither."""
    with _at("CONFIRM") as (_, session), then_run(GATE):
        pushing.push(session, confirm)
        pushing.open_pull_request(session)
        return position(session)


@click.command()
@json_flag
def status() -> Reply:
    """Show where the run stands, and the next command."""
    with held() as (_, session):
        try:
            session.resume()
        except NotStarted as failure:
            return reply("NOT_STARTED", [failure.cause], step(BEGIN, "Commit your work, and start a run."), {})
        pushing.notice_arrival(session)
        return position(session)


@click.command()
@json_flag
def clean() -> Reply:
    """Merge back and remove the reusable worktree, and forget the runs of deleted branches."""
    with held() as (_, session):
        done = session.clean()
        return reply("CLEANED", done, None, {"notices": done})
