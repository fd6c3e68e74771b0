"""The verbs that take a run one step at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from antemortem_action.cli.options import json_flag
from antemortem_action.cli.preflight.replies import BEGIN, reply, repository, step
from antemortem_action.cli.preflight.review import ask_agent, copy_answer
from antemortem_action.cli.preflight.status import command_failed, status_reply
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Reply, same_command
from antemortem_action.errors import Failure, OutOfOrder
from antemortem_action.preflight.session import NotStarted, Session, locked
from antemortem_action.preflight.stages import commands
from antemortem_action.preflight.stages import push as pushing
from antemortem_action.preflight.worktree import owner_of


@contextmanager
def open_session() -> Iterator[tuple[Project, Session]]:
    """The project and its locked session, also from inside the reusable worktree."""
    root = owner_of(repository().folder)
    project = Project(root)
    with locked(project.tree.git, lambda: Project(root).policy) as session:
        try:
            yield project, session
        except NotStarted as failure:
            failure.command = BEGIN
            raise
        except Failure as failure:
            # A run goes on with `preflight run`. Until one is loaded, the command is tried again.
            failure.command = session.run.command if hasattr(session, "run") else same_command(without=())
            raise


@contextmanager
def _resumed(*states: str) -> Iterator[tuple[Project, Session]]:
    """The session with its run, which has to be in one of these states if any are given."""
    with open_session() as (project, session):
        session.merge_back()
        session.resume()
        session.require_clean()
        if states and session.run.state not in states:
            raise OutOfOrder(f"That command is out of order: the run is at {session.run.state}.", "Go on with the run.")
        yield project, session


@click.command()
@click.option("--intent", required=True, help="What the change is for. It goes into the attestation.")
@click.option("--base", metavar="REF", help="The branch that this work left. Default: from [preflight].")
@json_flag
def start(intent: str, base: str | None) -> Reply:
    """Fetch, and begin with the gate. What an earlier run established and still holds is kept."""
    with open_session() as (project, session):
        session.start(intent, base)
        return ask_agent(project, session)


@click.command()
@json_flag
def context() -> Reply:
    """Show the gate's requests, about the plans or the diff."""
    with _resumed() as (project, session):
        return ask_agent(project, session)


@click.command()
@click.option(
    "--file",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="The answer to a single request, or - for stdin. Default: the files that the requests name.",
)
@json_flag
def submit(file: Path | None) -> Reply:
    """Hand in the answers to the gate's requests."""
    with _resumed() as (project, session):
        if file:
            copy_answer(session, file)
        return ask_agent(project, session)


@click.command()
@click.argument("action", type=click.Choice(["run", "skip"]))
@click.argument("name", type=click.Choice(["lint", "test"]))
@click.option("--reason", default="", help="Why the stage is skipped. It goes into the attestation.")
@json_flag
def stage(action: str, name: str, reason: str) -> Reply:
    """Run the lint or test command, or skip a stage that has none."""
    if action == "skip":
        with _resumed() as (_, session):
            commands.skip(session, name, reason)
            return status_reply(session)
    with _resumed(name.upper()) as (_, session):
        failed = commands.run_stage(session)
        return command_failed(session, failed) if failed else status_reply(session)


@click.command()
@json_flag
def gate() -> Reply:
    """Write the attestation, and show the remote, the branch and the commits, with the token for the push."""
    with _resumed("GATE", "CONFIRM") as (_, session):
        pushing.gate(session)
        return status_reply(session)


@click.command()
@click.option("--confirm", metavar="TOKEN", help="The token that `gate` gave.")
@json_flag
def push(confirm: str | None) -> Reply:
    """Push the branch and the attestations together, or neither."""
    with _resumed("CONFIRM") as (_, session):
        pushing.push(session, confirm)
        pushing.open_pull_request(session)
        return status_reply(session)


@click.command()
@json_flag
def status() -> Reply:
    """Show where the run stands, and the next command."""
    with open_session() as (_, session):
        try:
            session.resume()
        except NotStarted as failure:
            return reply("NOT_STARTED", [failure.cause], step(BEGIN, "Commit your work, and start a run."), {})
        pushing.detect_push(session)
        return status_reply(session)


@click.command()
@json_flag
def clean() -> Reply:
    """Merge back and remove the reusable worktree, and forget the runs of deleted branches."""
    with open_session() as (_, session):
        done = session.clean()
        return reply("CLEANED", done, None, {"notices": done})
