"""The job that a comment starts: it carries out the commands, and brings the pull request's own check up to date."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from antemortem_action.action.context import read_contexts
from antemortem_action.action.grants import grants_of
from antemortem_action.action.job import Job
from antemortem_action.action.results import links
from antemortem_action.errors import Exit, Failure, SetupError
from antemortem_action.gate.report import DocumentReport, Report
from antemortem_action.github import commands, workflow_runs
from antemortem_action.github.approvals import authors_of, may_write
from antemortem_action.github.client import Client
from antemortem_action.github.commands import Command, Refused
from antemortem_action.github.event import Pull
from antemortem_action.github.workflow_runs import WorkflowRun
from antemortem_action.plan.model import GuardLine
from antemortem_action.render.escape import escape
from antemortem_action.render.links import Links
from antemortem_action.risks.match import RiskName
from antemortem_action.risks.model import Dispute, Risk

Gate = Callable[[Job], tuple[Report, int]]

_LONGEST_PAUSE = 60
_MOST_RERUNS = 10  # Each takes about 17 of the repository's 1,000 requests an hour.
_BY_HAND = "Re-run the pull request's check by hand, or close and reopen the pull request."
_EDITED = Refused("A comment that was edited or deleted does not count.", "Write the command in a new comment.")


def run_command(job: Job, gate: Gate) -> int:
    """The exit code says whether the comment could be dealt with. The verdict is for the pull request's own job."""
    comment, action = job.payload["comment"], job.payload["action"]
    before = job.payload.get("changes", {}).get("body", {}).get("from", comment["body"])
    is_news = "pull_request" in job.payload["issue"] and (action != "edited" or before != comment["body"])
    if not (is_news and (commands.has_command(before) or commands.has_command(comment["body"]))):
        job.log.text("This is no command on a pull request, so nothing is done.")
        return Exit.OK
    client, target = job.connect()
    assert target.pull
    pull, conversation = target.pull, job.conversation(client, target.pull.number)
    try:
        if action == "created":
            remarks = _carry_out(job, client, pull, gate)
        else:
            remarks = _withdraw(job, client, pull, gate, before)
    except Failure as failure:
        with suppress(Failure):
            conversation.reply(escape(f"The check is not up to date. {failure}"), f" failed={job.run_id}")
        raise
    if remarks:
        conversation.reply(escape(" ".join(remarks)), f" remarks={job.run_id}")
    return Exit.OK


def _carry_out(job: Job, client: Client, pull: Pull, gate: Gate) -> list[str]:
    """Obeys each command of a new comment, or replies why not. Gives what else the person has to know."""
    comment = job.payload["comment"]
    written = dict(enumerate(commands.parse(comment, pull), 1))
    allowed = {number: _allowed(job, client, pull, each) for number, each in written.items()}
    _refuse(job, client, pull, allowed)
    if not (standing := {number: each for number, each in allowed.items() if isinstance(each, Command)}):
        return []
    with suppress(Failure):
        client.call("reactions.create_for_issue_comment", comment_id=comment["id"], content="eyes")
    disputes = [each for each in standing.values() if each.verb == "dispute"]
    job.disputes = [GuardLine(each.subject, each.reason, 0, by=each.by) for each in disputes]
    job.only_disputes = not may_write(client, comment["user"]["login"])
    report, passes = _evaluate(job, client, pull, gate, fresh=any(each.verb == "fresh" for each in standing.values()))
    done = {number: _confirmed(job, each, report) for number, each in standing.items()}
    _refuse(job, client, pull, done)
    if outcomes := [_outcome(each, report, links(job, report)) for each in disputes if each in done.values()]:
        job.conversation(client, pull.number).reply("\n\n".join(outcomes), f" dispute={comment['id']}")
    if not (verbs := {each.verb for each in done.values() if isinstance(each, Command)}):
        return []
    remarks = list(_update_check(job, client, passes=passes))
    if "override" in verbs and not report.passed:
        remarks.append(f"The override cannot lift this: {report.blocking[0].message} {report.blocking[0].fix}")
    return remarks


def _withdraw(job: Job, client: Client, pull: Pull, gate: Gate, before: str) -> list[str]:
    """Deals with a comment that was edited or deleted: what it had granted no longer holds."""
    comment = job.payload["comment"]
    if job.payload["action"] == "edited" and commands.has_command(comment["body"]):
        commands.refuse(job.conversation(client, pull.number), comment, escape(_EDITED))
    earlier = commands.parse({**comment, "body": before}, pull)
    had_granted = any(isinstance(each, Command) and each.is_grant for each in earlier)
    if pull.closed or not (had_granted and may_write(client, comment["user"]["login"])):
        return []
    _, passes = _evaluate(job, client, pull, gate, fresh=False)
    return list(_update_check(job, client, passes=passes))


def _allowed(job: Job, client: Client, pull: Pull, command: Command | Refused) -> Command | Refused:
    if isinstance(command, Refused):
        return command
    if not (may_write(client, command.by) or (command.verb == "dispute" and command.by == pull.author)):
        return Refused("Commands take write access to this repository.", "Ask a maintainer.")
    if pull.closed:
        return Refused("The pull request is closed.", "Reopen it first.")
    if command.verb == "dispute" and job.inputs.mode == "verify":
        return Refused("`mode: verify` asks no model.", "Commit a new report, or have a peer waive the risk.")
    by_author = command.is_grant and command.by in authors_of(client, pull)
    if by_author and not (job.context or read_contexts(job)[-1]).policy.approval.self_waiver:
        who = "The author" if command.by == pull.author else "Whoever started the bot, or is assigned to its work,"
        return Refused(
            f"{who} cannot {command.verb} this.",
            "Ask somebody else with write access. A sole maintainer sets `self_waiver = true` under `[approval]`.",
        )
    return command


def _evaluate(job: Job, client: Client, pull: Pull, gate: Gate, *, fresh: bool) -> tuple[Report, bool]:
    """Gives the report, and whether the pull request's own job would pass."""
    _finished_runs(job, client, pull)  # Their answers are then stored, and are not paid for twice.
    job.inputs, job.context = replace(job.inputs, fresh=fresh), None
    job.conversation(client, pull.number).comments(anew=True)
    report, code = gate(job)
    return report, code == Exit.OK


def _confirmed(job: Job, command: Command, report: Report) -> Command | Refused:
    """Refuses what the gate did not take: a grant that no longer stands, or a waiver of anything but one risk."""
    context = job.context
    if command.is_grant and context and context.pull and command not in grants_of(job, context.pull, context.policy):
        return Refused("The comment or the head changed before the command was read.", _EDITED.fix)
    if command.verb not in ("waive", "dispute"):
        return command
    key = RiskName.of(command.subject).id
    named = [(plan.path if plan else "", risk) for risk, plan in _named(command, report)]
    if named[1:]:
        return Refused(f"Several plans have `{key}`.", f"Name one, as in `{named[0][0]}:{key}`.")
    if named and command.verb == "dispute":
        return command if _disputed(command, report) else _not_heard(named[0][1], report)
    if named:
        changed = Refused(f"`{key}` was not shown as this risk when you commented.", "Read it, and comment again.")
        return command if named[0][1].waived else changed
    if not report.evaluated:
        return Refused("The head was not evaluated, so its risks are not known.", "Once it is, comment again.")
    blocking = ", ".join(dict.fromkeys(f"`{each.item}`" for each in report.blocking if each.item))
    return Refused("No risk has that id.", f"These block: {blocking}." if blocking else "No risk blocks at present.")


def _named(command: Command, report: Report) -> list[tuple[Risk, DocumentReport | None]]:
    name = RiskName.of(command.subject)
    return [(risk, plan) for risk, plan in report.placed if name.means(risk, (plan.name, plan.path) if plan else ())]


def _disputed(command: Command, report: Report) -> Dispute | None:
    risks = (risk for risk, _ in _named(command, report))
    return next((risk.dispute for risk in risks if risk.dispute and risk.dispute.argument == command.reason), None)


def _not_heard(risk: Risk, report: Report) -> Refused:
    if report.gaps:
        return Refused(
            f"The dispute was not heard. {report.gaps[0].cause}", f"{report.gaps[0].fix} Then comment again."
        )
    if not risk.stands:
        return Refused(f"`{risk.id}` is not open.", "There is nothing to dispute.")
    return Refused(f"`{risk.id}` has had its dispute.", "Change the lines that raised it, or have a peer waive it.")


def _outcome(command: Command, report: Report, urls: Links | None) -> str:
    """What a dispute has decided, and on which lines."""
    dispute = _disputed(command, report)
    assert dispute
    decided = "is ruled out" if dispute.closed else "still stands"
    lines: list[str] = [escape(f"`{command.subject}` {decided}. {dispute.note}")]
    for cited in dispute.evidence:
        url = urls.to(cited.path, cited.start, cited.end) if urls and cited.revision != "base" else None
        lines.append(f"- [{escape(f'`{cited}`')}]({url})" if url else f"- {escape(f'`{cited}`')}")
    return "\n".join(lines)


def _refuse(job: Job, client: Client, pull: Pull, outcomes: dict[int, Command | Refused]) -> None:
    """One reply for those commands that are refused, by their numbers in the comment."""
    if refused := {number: each for number, each in outcomes.items() if isinstance(each, Refused)}:
        lines = [str(each) if [*outcomes] == [1] else f"Command {number}: {each}" for number, each in refused.items()]
        job.log.text("\n".join(lines))
        reply = "\n\n".join(map(escape, lines))
        commands.refuse(job.conversation(client, pull.number), job.payload["comment"], reply, refused)


def _update_check(job: Job, client: Client, *, passes: bool) -> Iterator[str]:
    """Starts the head's runs again, the newest last. Yields what may keep the check from showing the verdict."""
    assert job.target and job.target.pull
    pull = job.target.pull  # As it was evaluated: the head may have moved since the comment.
    if not (runs := _finished_runs(job, client, pull)):
        raise SetupError("This workflow has no run for the head.", _BY_HAND)
    if all(map(workflow_runs.is_held, runs)):
        raise SetupError("The workflow's run awaits approval.", "Approve it: it will find the answers.")
    outdated = workflow_runs.outdated(runs, passes=passes)
    for run in outdated[-_MOST_RERUNS:]:
        try:
            workflow_runs.rerun(client, pull, run)
            job.log.text(f"Started the {run['event']} run {run['id']} again.")
        except Failure as failure:
            if run is outdated[-1]:
                raise SetupError(failure.cause, f"{failure.fix} {_BY_HAND}") from failure
            yield f"Run {run['id']} was not started again. {failure.cause} If the check is stale, push a commit."
    if outdated[:-_MOST_RERUNS]:
        yield f"Only {_MOST_RERUNS} runs were started again. If the check is stale, comment `/antemortem run`."
    if passes and workflow_runs.is_held(runs[-1]):
        yield f"Run {runs[-1]['id']} awaits approval. If the check stays pending, approve it: it will find the answers."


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
