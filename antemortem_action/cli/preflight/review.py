"""The gate as a preflight command runs it: who is asked, and the reply if it blocks or waits for answers."""

from dataclasses import replace
from pathlib import Path

import click

from antemortem_action import limits
from antemortem_action.cli.asking import pending, running
from antemortem_action.cli.options import AskFlags
from antemortem_action.cli.preflight.replies import RUN, listed, step
from antemortem_action.cli.preflight.status import status_reply
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Reply
from antemortem_action.errors import ContentError, Exit, OutOfOrder
from antemortem_action.local.agent import AWAITED, AgentModel
from antemortem_action.local.files import write_atomic
from antemortem_action.pipeline import Options
from antemortem_action.preflight.session import Session
from antemortem_action.preflight.stages.review import run_gate

_AGENT = AskFlags(
    provider="agent",
    model=None,
    base_url=None,
    max_tokens=None,
    effort=None,
    fresh=False,
    max_cost=None,
    max_run_cost=None,
    timeout=limits.DEFAULT_TIMEOUT,
    store=None,
)


def ask_gate(project: Project, session: Session, flags: AskFlags) -> Reply | None:
    """Run the gate if it is due. The reply says what holds the run up, if anything does."""
    if session.stage not in ("recon", "review", "docs"):
        return None
    branch = project.branch(session.run.base)[0] if session.run.base else None
    with running(project, flags, replace(Options.of(session.policy), docs=True), branch) as run:
        # With `review = false`, the team sends no diff to a model.
        if not session.policy.review or not (run.model.available or flags["provider"]):
            agent = AgentModel(project.state_folder(flags["store"]) / "requests")
            run = replace(run, connect=lambda: agent)
        blockers = run_gate(session, run)
    requests = [each.as_data() for each in pending(run)]
    session.run.answer_files = [each["answer"] for each in requests]
    session.save()
    # No answer can stand in for a plan that is required.
    if requests and all(each.reason != "document_required" for each in blockers):
        session.notices += [b.message for b in blockers if b.reason == "not_evaluated" and b.message != AWAITED]
        then = step(session.run.command, "Answer each request file: it says what to read, and where to write the JSON.")
        lines = listed("Requests", [each["request"] for each in requests])
        waiting = status_reply(session, lines, {"requests": requests}, then=then)
        return replace(waiting, state="AWAITING_ANSWERS", exit_code=Exit.OUT_OF_ORDER)
    if not blockers:
        return None
    then = step(session.run.command, "Do what each blocker's fix says, and commit.")
    blocking = [each.model_dump(mode="json") for each in blockers if each.message != AWAITED]
    return status_reply(session, blocking=blocking, then=then)


def ask_agent(project: Project, session: Session) -> Reply:
    """The gate as the single steps run it. They take no flags, so the agent answers from here on."""
    session.run.command = f"{RUN} --provider agent"
    session.save()
    return ask_gate(project, session, _AGENT) or status_reply(session)


def copy_answer(session: Session, file: Path) -> None:
    """Copy an answer to where the request that was last handed out expects it."""
    if len(session.run.answer_files) != 1:
        cause = f"--file answers one request, and {len(session.run.answer_files)} are open."
        raise OutOfOrder(cause, "Write each answer where its request says.")
    try:
        with click.open_file(file, encoding="utf-8") as opened:
            write_atomic(Path(session.run.answer_files[0]), opened.read(limits.DOCUMENT_BYTES + 1))
    except (OSError, UnicodeDecodeError) as error:
        raise ContentError(f"{file} cannot be read as UTF-8 text.", "Check its name, and save it as UTF-8.") from error
