"""The job that a comment starts: it carries out the command, and brings the pull request's own check up to date."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from antemortem_action.action.context import read_contexts
from antemortem_action.action.job import Job
from antemortem_action.errors import Exit, Failure, SetupError
from antemortem_action.gate.report import Report
from antemortem_action.github import commands, workflow_runs
from antemortem_action.github.approvals import may_write
from antemortem_action.github.client import Client
from antemortem_action.github.commands import Command, Refused
from antemortem_action.github.event import Pull
from antemortem_action.github.workflow_runs import WorkflowRun
from antemortem_action.render.escape import escape
from antemortem_action.risks.match import with_id

_LONGEST_PAUSE = 30
_BY_HAND = "Re-run the pull request's check by hand, or close and reopen the pull request."


def run_command(job: Job, gate: Callable[[Job], tuple[Report, int]]) -> int:
    """The exit code says whether the command could be dealt with. The verdict is for the pull request's own job."""
    comment, on_pull = job.payload["comment"], "pull_request" in job.payload["issue"]
    if not (job.payload["action"] == "created" and on_pull and commands.is_addressed_to_us(comment)):
        job.log.text("This is no new command on a pull request, so nothing is done.")
        return Exit.OK
    client, target = job.connect()
    assert target.pull
    pull, conversation = target.pull, job.conversation(client, target.pull.number)
    try:
        command = _authorised(job, client, pull)
        with suppress(Failure):
            client.call("reactions.create_for_issue_comment", comment_id=comment["id"], content="eyes")
        _finished_runs(job, client, pull)  # Their answers are then stored, and are not paid for twice.
        job.inputs = replace(job.inputs, fresh=command.verb == "fresh")
        conversation.comments(anew=True)
        report, code = gate(job)
        _confirm(command, report)
        evaluated = job.target.pull if job.target and job.target.pull else pull  # The head may have moved meanwhile.
        _update_check(job, client, evaluated, passes=code == Exit.OK)
    except Refused as refusal:
        job.log.text(str(refusal))
        commands.refuse(conversation, comment, escape(refusal))
    except Failure as failure:
        with suppress(Failure):
            conversation.reply(escape(f"The check is not up to date. {failure}"), f" failed={comment['id']}")
        raise
    return Exit.OK


def _authorised(job: Job, client: Client, pull: Pull) -> Command:
    comment = job.payload["comment"]
    if not may_write(client, comment["user"]["login"]):
        raise Refused("Commands take write access to this repository.", "Ask a maintainer.")
    command = commands.parse(comment, pull)
    if pull.closed:
        raise Refused("The pull request is closed.", "Reopen it first.")
    if command.reason and command.by == pull.author and not read_contexts(job)[-1].policy.approval.self_waiver:
        raise Refused(
            f"The author cannot {command.verb} this.",
            "Ask somebody else with write access. A sole maintainer sets `self_waiver = true` under `[approval]`.",
        )
    return command


def _confirm(command: Command, report: Report) -> None:
    """Refuses a waiver that does not name exactly one risk."""
    name, _, key = command.subject.rpartition(":")
    plans = [plan for plan in report.documents if name in ("", plan.name, plan.path) and with_id(key, plan.risks)]
    if command.verb != "waive" or len(plans) == 1:
        return
    if plans:
        raise Refused(f"Several plans have `{key}`.", f"Name one, as in `{plans[0].path}:{key}`.")
    if not report.evaluated:
        raise Refused("The head was not evaluated, so its risks are not known.", "Once it is, comment again.")
    blocking = ", ".join(dict.fromkeys(f"`{each.item}`" for each in report.blocking if each.item))
    raise Refused("No risk has that id.", f"These block: {blocking}." if blocking else "No risk blocks at present.")


def _update_check(job: Job, client: Client, pull: Pull, *, passes: bool) -> None:
    if not (runs := _finished_runs(job, client, pull)):
        raise SetupError("This workflow has no run for the head.", _BY_HAND)
    for run in runs:
        if run["conclusion"] == "action_required":
            raise SetupError("The fork's workflow run awaits approval.", "Approve it: it will find the answers.")
        if run["status"] == "completed" and not (passes and run["conclusion"] == "success"):
            try:
                workflow_runs.rerun(client, pull, run)
            except Failure as failure:
                raise SetupError(failure.cause, f"{failure.fix} {_BY_HAND}") from failure
            job.log.text(f"Started the {run['event']} run {run['id']} again.")


def _finished_runs(job: Job, client: Client, pull: Pull) -> list[WorkflowRun]:
    """Waits for the pull request's runs, since GitHub does not repeat one that is still going."""
    workflow = job.env.get("GITHUB_WORKFLOW_REF", "").partition("@")[0].split("/", 2)[-1]
    deadline, pause = time.monotonic() + job.inputs.timeout, 1
    while any(map(workflow_runs.is_busy, runs := workflow_runs.runs_of(client, pull, workflow))):
        if job.cancelled or time.monotonic() > deadline:
            raise SetupError("The pull request's check is still running.", "Once it has ended, comment again.")
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)
    job.started = time.monotonic()  # Waiting does not count towards `timeout`.
    return runs
