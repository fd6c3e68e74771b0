"""What people with write access have granted in comments: waivers of risks, and overrides of a head."""

from contextlib import suppress

from antemortem_action.action.job import ChangeContext, Job
from antemortem_action.errors import Failure
from antemortem_action.gate.conclusion import unapproved
from antemortem_action.gate.report import Override, Report
from antemortem_action.github.approvals import ID_DIGITS, PullApprovals, authors_of
from antemortem_action.github.commands import Command, granted
from antemortem_action.github.event import Pull
from antemortem_action.github.failures import Denied
from antemortem_action.plan.model import GuardLine
from antemortem_action.policy.model import Policy


def waivers_of(job: Job, pull: Pull, policy: Policy) -> list[GuardLine]:
    return [
        GuardLine(command.subject, command.reason, line=0, waiver=True, by=command.by, at=command.at)
        for command in grants_of(job, pull, policy)
        if command.verb == "waive"
    ]


def override_of(job: Job, pull: Pull, policy: Policy) -> Override | None:
    overrides = (command for command in grants_of(job, pull, policy) if command.verb == "override")
    return next((Override(by=command.by, reason=command.reason) for command in overrides), None)


def is_started_by_peer(job: Job, context: ChangeContext) -> bool:
    """Whether somebody who could waive has asked for this run. A command and a dispatch both take write access."""
    if context.policy.approval.self_waiver or not context.pull:
        return True
    sender = job.payload["sender"]
    by_hand = job.env["GITHUB_EVENT_NAME"] in ("issue_comment", "workflow_dispatch") and sender["type"] == "User"
    return by_hand and sender["login"] not in authors_of(context.client, context.pull)


def approvals_of(job: Job, context: ChangeContext) -> PullApprovals | None:
    """None where nothing is approved: on a branch, and in a shard, whose verdict is the merging job's."""
    if not context.pull or job.inputs.mode == "shard":
        return None
    return PullApprovals(context.client, context.pull, job.run_id, queued=context.target.kind == "group")


def apply_override(job: Job, report: Report) -> None:
    """Lets a blocked report pass if its head has an override. A failed run can too, once it has read the policy."""
    context = job.context
    if not (context and context.pull) or job.cancelled:
        return
    if report.revision != context.target.head:  # It is about an entry ahead in the queue.
        return
    with suppress(Failure):
        job.conversation(context.client, context.pull.number).comments(anew=True)  # One may have come during the run.
        if override := override_of(job, context.pull, context.policy):
            _lift(job, context, report, override)
        elif report.had_outage:
            command = f"`/antemortem override {context.pull.head[:ID_DIGITS]} REASON`"
            report.notices.append(f"In an outage, a peer with write access lets this head pass with {command}.")


def _lift(job: Job, context: ChangeContext, report: Report, override: Override) -> None:
    """An environment names its own reviewers, and write access does not make somebody one of them.

    Their approval is looked up here, since a run that failed may not have come that far.
    """
    if context.policy.approval.mode == "environment" and (approvals := approvals_of(job, context)):
        needs = unapproved(report, context.policy, context.comparison.changes, approvals)
        if approval := [each for each in needs if not each.item]:
            report.blocking = approval
            report.notices.append(f"`{override.by}` overrides all but the environment's approval: {override.reason}")
            return
    report.override = override


def grants_of(job: Job, pull: Pull, policy: Policy) -> list[Command]:
    assert job.client
    try:
        return list(granted(job.conversation(job.client, pull.number), pull, self_waiver=policy.approval.self_waiver))
    except Denied as denied:
        job.log.text(f"Waivers and overrides in comments could not be read. {denied}")
        return []
