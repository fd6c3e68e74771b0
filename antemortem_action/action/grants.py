"""What people with write access have granted in comments: waivers of risks, and overrides of a head."""

from contextlib import suppress

from antemortem_action.action.job import Job
from antemortem_action.errors import Failure
from antemortem_action.gate.report import Override, Report
from antemortem_action.github.approvals import ID_DIGITS
from antemortem_action.github.commands import Command, granted
from antemortem_action.github.event import Pull
from antemortem_action.github.failures import Denied
from antemortem_action.plan.model import GuardLine
from antemortem_action.policy.model import Policy


def waivers_of(job: Job, pull: Pull, policy: Policy) -> list[GuardLine]:
    return [
        GuardLine(command.subject, command.reason, line=0, waiver=True, by=command.by)
        for command in _granted(job, pull, policy)
        if command.verb == "waive"
    ]


def override_of(job: Job, pull: Pull, policy: Policy) -> Override | None:
    overrides = (command for command in _granted(job, pull, policy) if command.verb == "override")
    return next((Override(by=command.by, reason=command.reason) for command in overrides), None)


def apply_override(job: Job, report: Report) -> None:
    """Lets a blocked report pass if its head has an override, even where the run has failed."""
    if not (job.client and job.target) or job.cancelled:
        return
    pull, policy = (job.scene.pull, job.scene.policy) if job.scene else (job.target.pull, Policy())
    if not pull or report.revision != job.target.head:  # Or else it is about an entry ahead in the queue.
        return
    with suppress(Failure):
        job.conversation(job.client, pull.number).comments(anew=True)  # One may have come during the run.
        if override := override_of(job, pull, policy):
            _lift(report, override, policy)
        elif any(gap.kind == "environment" for document in report.documents for gap in document.gaps):
            command = f"`/antemortem override {pull.head[:ID_DIGITS]} REASON`"
            report.notices.append(f"In an outage, a peer with write access lets this head pass with {command}.")


def _lift(report: Report, override: Override, policy: Policy) -> None:
    """An environment names its own reviewers, and write access does not make somebody one of them."""
    approval = [each for each in report.blocking if each.reason == "needs_human" and not each.item]
    if approval and policy.approval.mode == "environment":
        report.blocking = approval
        report.notices.append(f"`{override.by}` overrides all but the environment's approval: {override.reason}")
    else:
        report.override = override


def _granted(job: Job, pull: Pull, policy: Policy) -> list[Command]:
    assert job.client
    try:
        return list(granted(job.conversation(job.client, pull.number), pull, self_waiver=policy.approval.self_waiver))
    except Denied as denied:
        job.log.text(f"Waivers and overrides in comments could not be read. {denied}")
        return []
