"""What people with write access have granted in comments: waivers of risks, and overrides of a head."""

from contextlib import suppress

from antemortem_action.action.job import Job
from antemortem_action.action.scene import Scene
from antemortem_action.errors import Failure
from antemortem_action.gate.conclusion import unapproved
from antemortem_action.gate.report import Override, Report
from antemortem_action.github.approvals import ID_DIGITS, PullApprovals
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


def approvals_of(job: Job, scene: Scene) -> PullApprovals | None:
    """None where nothing is approved: on a branch, and in a shard, whose verdict is the merging job's."""
    if not scene.pull or job.inputs.mode == "shard":
        return None
    return PullApprovals(scene.client, scene.pull, job.run_id, queued=scene.target.kind == "group")


def apply_override(job: Job, report: Report) -> None:
    """Lets a blocked report pass if its head has an override. A failed run can too, once it has read the policy."""
    scene = job.scene
    if not (scene and scene.pull) or job.cancelled:
        return
    if report.revision != scene.target.head:  # It is about an entry ahead in the queue.
        return
    with suppress(Failure):
        job.conversation(scene.client, scene.pull.number).comments(anew=True)  # One may have come during the run.
        if override := override_of(job, scene.pull, scene.policy):
            _lift(job, scene, report, override)
        elif report.had_outage:
            command = f"`/antemortem override {scene.pull.head[:ID_DIGITS]} REASON`"
            report.notices.append(f"In an outage, a peer with write access lets this head pass with {command}.")


def _lift(job: Job, scene: Scene, report: Report, override: Override) -> None:
    """An environment names its own reviewers, and write access does not make somebody one of them.

    Their approval is looked up here, since a run that failed may not have come that far.
    """
    if scene.policy.approval.mode == "environment" and (approvals := approvals_of(job, scene)):
        needs = unapproved(report.documents, scene.policy, scene.comparison.changes, approvals)
        if approval := [each for each in needs if not each.item]:
            report.blocking = approval
            report.notices.append(f"`{override.by}` overrides all but the environment's approval: {override.reason}")
            return
    report.override = override


def _granted(job: Job, pull: Pull, policy: Policy) -> list[Command]:
    assert job.client
    try:
        return list(granted(job.conversation(job.client, pull.number), pull, self_waiver=policy.approval.self_waiver))
    except Denied as denied:
        job.log.text(f"Waivers and overrides in comments could not be read. {denied}")
        return []
