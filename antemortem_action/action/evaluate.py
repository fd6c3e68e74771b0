"""From the event to the report, in each mode."""

from collections.abc import Sequence
from contextlib import suppress

from antemortem_action.action.job import Job
from antemortem_action.action.models import model_for, restricted_advice
from antemortem_action.action.scene import Scene, set_scene
from antemortem_action.core.discovery import Plan, discover, read_plans, refuse_too_many, touched
from antemortem_action.core.errors import SetupError
from antemortem_action.core.gate import conclude
from antemortem_action.core.paths import matcher
from antemortem_action.core.ports import Change
from antemortem_action.core.report import Blocker, DocumentReport, Report
from antemortem_action.github.approvals import PullApprovals
from antemortem_action.github.changes import compare
from antemortem_action.github.event import Pull
from antemortem_action.github.failures import Denied


def evaluate(job: Job) -> Report:
    scene, mode = set_scene(job), job.inputs.mode
    if job.faults:
        raise job.faults[0]
    wanted, notices = _wanted(job, scene)
    refuse_too_many(len(wanted))
    if job.inputs.shard:
        number, shards = job.inputs.shard
        wanted = wanted[number - 1 :: shards]
    job.plans = [change.path for change in wanted]
    if wanted and scene.target.pull:
        _refuse_moved_head(scene, scene.target.pull)
    if mode == "discover":
        return Report(revision=scene.target.head)
    documents = _analysed(job, scene, read_plans(scene.head, wanted)) if wanted else []
    if (advice := restricted_advice(job)) and any(gap.kind == "environment" for each in documents for gap in each.gaps):
        notices.append(advice)
    if mode == "shard":
        return conclude(documents, scene.policy, revision=scene.target.head)
    return _gate(job, scene, documents, [*scene.notices, *notices])


def _wanted(job: Job, scene: Scene) -> tuple[list[Change], list[str]]:
    if scene.pulls:
        return discover(scene.changes, scene.policy.documents)
    if named := job.inputs.documents:
        paths = scene.head.paths()
        if unknown := [name for name in named if not name.startswith("!") and not any(map(matcher([name]), paths))]:
            raise SetupError(
                f"`{unknown[0]}` matches no file on this branch.", "Correct `documents`, or choose another branch."
            )
        wanted = [Change(path, "modified") for path in filter(matcher(named), paths)]
    else:
        wanted, _ = discover(scene.comparison.changes, scene.policy.documents)
    if not wanted:
        raise SetupError(
            f"No plan is named, and this branch changes none against {scene.target.base_branch}.",
            "Set `documents` or `pull-request`.",
        )
    return wanted, []


def _refuse_moved_head(scene: Scene, pull: Pull) -> None:
    """Answers for a head that nobody can merge any more would be paid for twice."""
    with suppress(Denied):
        now = Pull.read(scene.client, pull.number)
        if now.head != pull.head:
            raise SetupError(
                f"The pull request has moved from {pull.head[:12]} to {now.head[:12]}.", "See the run for the new head."
            )
        if now.base_branch != pull.base_branch:
            raise SetupError(
                "The pull request's base branch has changed since this run's event.",
                "Push a commit, or close and reopen the pull request.",
            )


def _analysed(job: Job, scene: Scene, plans: Sequence[Plan]) -> list[DocumentReport]:
    from antemortem_action.pipeline import Options, Run, analyse_all

    inputs, policy = job.inputs, scene.policy
    options = Options(
        premortem=policy.premortem.enabled,
        critic=policy.critic,
        follow=policy.follow,
        fresh=inputs.fresh and inputs.mode != "merge",
        replay_moved=scene.target.kind == "group",
        max_cost=inputs.max_cost,
        timeout=inputs.timeout,
    )

    def progress(document: str, task: str, state: str) -> None:
        if state != "stored":
            job.log.text(f"{state:<8} {document}: {task}")

    model = model_for(job)
    scene.store.load()
    return analyse_all(
        plans, Run(scene.head, model, scene.store, policy, options, scene.changes, progress, job.started)
    )


def _gate(job: Job, scene: Scene, documents: Sequence[DocumentReport], notices: Sequence[str]) -> Report:
    only = scene.pulls[0] if len(scene.pulls) == 1 else None
    return conclude(
        documents,
        scene.policy,
        changes=scene.changes,
        approvals=_approvals(job, scene, only) if only else None,
        blocking=[] if only else [each for pull in scene.pulls for each in _unapproved(job, scene, pull, documents)],
        notices=notices,
        revision=scene.target.head,
    )


def _approvals(job: Job, scene: Scene, pull: Pull) -> PullApprovals:
    return PullApprovals(scene.client, pull, job.run_id, queued=scene.target.kind == "group")


def _unapproved(job: Job, scene: Scene, pull: Pull, documents: Sequence[DocumentReport]) -> list[Blocker]:
    """In a group, each pull request needs the approvals for its own changes, and cannot lend or borrow any."""
    changes = compare(scene.client, scene.trees, scene.base.commit, pull.head, pull.changed_files).changes
    paths = set(touched(changes))
    own = [document for document in documents if document.path in paths]
    report = conclude(own, scene.policy, changes=changes, approvals=_approvals(job, scene, pull))
    return [blocker for blocker in report.blocking if blocker.reason == "needs_human"]
