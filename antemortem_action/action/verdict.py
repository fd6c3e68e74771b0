"""The gate's verdict, from the plans' reports and what only GitHub knows: approvals, notes and merged reports."""

from collections.abc import Sequence
from functools import partial

from antemortem_action.action.job import Job, not_evaluated
from antemortem_action.action.scene import Scene
from antemortem_action.errors import Failure
from antemortem_action.gate.blockers import conclude
from antemortem_action.gate.report import Blocker, DocumentReport, Report, ReturnedGhost
from antemortem_action.github.approvals import PullApprovals
from antemortem_action.github.changes import of_pull
from antemortem_action.github.event import Pull
from antemortem_action.github.snapshot import CommitSnapshot
from antemortem_action.plan.discover import touched
from antemortem_action.policy.patterns import matcher, report_path


def verdict(job: Job, scene: Scene, documents: Sequence[DocumentReport], notices: Sequence[str]) -> Report:
    """If GitHub fails here, the findings are still shown, beside the reason why there is no verdict."""
    report = partial(conclude, documents, scene.policy, changes=scene.changes, revision=scene.target.head)
    try:
        blocking, gaps = _attestations(scene)
        approvals = _approvals(job, scene, scene.pulls[0]) if len(scene.pulls) == 1 else None
        if not approvals:
            blocking += [blocker for pull in scene.pulls for blocker in _unapproved(job, scene, pull, documents)]
        ghosts = _ghosts(job, scene)
        return report(approvals=approvals, blocking=blocking, returned_ghosts=ghosts, notices=[*notices, *gaps])
    except Failure as failure:
        return report(blocking=[not_evaluated(failure)], notices=notices)


def _approvals(job: Job, scene: Scene, pull: Pull) -> PullApprovals:
    return PullApprovals(scene.client, pull, job.run_id, queued=scene.target.kind == "group")


def _unapproved(job: Job, scene: Scene, pull: Pull, documents: Sequence[DocumentReport]) -> list[Blocker]:
    """In a group, each pull request needs the approvals for its own changes, and cannot lend or borrow any."""
    changes = of_pull(scene.client, scene.trees, pull).changes
    paths = set(touched(changes))
    own = [document for document in documents if document.path in paths]
    report = conclude(own, scene.policy, changes=changes, approvals=_approvals(job, scene, pull))
    return [blocker for blocker in report.blocking if blocker.reason == "needs_human"]


def _attestations(scene: Scene) -> tuple[list[Blocker], list[str]]:
    if not scene.policy.preflight.require_attestation:
        return [], []
    from antemortem_action.github.notes import attested

    checked = {pull.head[:12]: attested(scene.client, pull) for pull in scene.pulls}
    blockers = [
        Blocker(
            reason="attestation_required",
            message=f"Policy requires a preflight attestation for {head}. {each.fault}",
            fix="On that commit, run `antemortem preflight start` and follow it through to the push, which sends the "
            "note. Then re-run this check.",
        )
        for head, each in checked.items()
        if each.fault
    ]
    return blockers, [f"Attestation of {head} (unsigned): {gap}" for head, each in checked.items() for gap in each.gaps]


def _ghosts(job: Job, scene: Scene) -> list[ReturnedGhost]:
    """The base's tree is at hand, and usually shows that there is no merged report for which to fetch another."""
    paths = scene.base.paths()
    stored = {path for path in paths if path.endswith(".json")}
    if not any(report_path(path) in stored and matcher(scene.policy.documents)(path) for path in paths):
        return []
    from antemortem_action.committed.ghosts import returned_ghosts

    fork_point = CommitSnapshot(scene.client, scene.trees, scene.comparison.merge_base, job.workspace)
    return returned_ghosts(fork_point, scene.head, scene.policy, scene.changes)
