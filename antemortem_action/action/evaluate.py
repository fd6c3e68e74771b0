"""From the event to the report, in each mode."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from antemortem_action.action.job import Job, not_evaluated
from antemortem_action.action.models import model_for, restricted_advice
from antemortem_action.action.scene import Scene, set_scene
from antemortem_action.errors import Failure, SetupError
from antemortem_action.gate.report import Blocker, Report
from antemortem_action.github import history
from antemortem_action.github.approvals import PullApprovals
from antemortem_action.github.changes import of_pull
from antemortem_action.github.failures import Denied
from antemortem_action.github.snapshot import CommitSnapshot
from antemortem_action.pipeline import Branch, Options, PullRequest, Run, check, find_plans
from antemortem_action.plan.discover import Discovery, discover, plan_at, refuse_too_many
from antemortem_action.policy.patterns import matcher


def evaluate(job: Job) -> Report:
    scene, mode = set_scene(job), job.inputs.mode
    if job.faults:
        raise job.faults[0]
    run = _run(job, scene)
    found = find_plans(run) if run.branch else _asked_for(job, scene)
    number, shards = run.shard
    job.plans = [file.path for file in found.plans[number - 1 :: shards]]
    # A re-run replays its old event, and could pass a head for a base that the pull request has left.
    if scene.target.pull and (job.plans or job.is_rerun):
        with suppress(Denied):
            if why := scene.target.pull.superseded(scene.client):
                raise why
    if mode == "discover":
        return Report(revision=scene.target.head)
    report = check(run, found, verify=mode == "verify")
    report.revision = scene.target.head
    report.base_revision = scene.comparison.merge_base if run.branch else None
    report.notices = [*scene.notices, *report.notices]
    unreachable = any(gap.kind == "environment" for document in report.documents for gap in document.gaps)
    if unreachable and mode != "verify" and (advice := restricted_advice(job)):
        report.notices.append(advice)
    if mode != "shard" and scene.policy.preflight.require_attestation:
        _require_attestations(scene, report)
    return report


def _run(job: Job, scene: Scene) -> Run:
    inputs = job.inputs
    options = replace(
        Options.of(scene.policy),
        fresh=inputs.fresh and inputs.mode != "merge",
        max_cost=inputs.max_cost,
        max_run_cost=inputs.max_run_cost,
        timeout=inputs.timeout,
    )

    def progress(document: str, task: str, state: str) -> None:
        if state != "stored":
            job.log.text(f"{state:<8} {document}: {task}")

    branch = _branch(job, scene) if scene.pulls else None
    connect, shard = partial(model_for, job), inputs.shard or (1, 1)
    return Run(scene.head, connect, scene.store, scene.policy, options, branch, progress, job.started, shard)


def _branch(job: Job, scene: Scene) -> Branch:
    comparison, queued = scene.comparison, scene.target.kind == "group"
    pulls = [
        PullRequest(
            of_pull(scene.client, scene.trees, pull).changes if len(scene.pulls) > 1 else comparison.changes,
            PullApprovals(scene.client, pull, job.run_id, queued=queued),
        )
        for pull in scene.pulls
        if job.inputs.mode not in ("discover", "shard")
    ]
    description = "\n\n".join(pull.description for pull in scene.pulls)
    mentions = {
        "the description": description,
        "a commit message": "\n".join(comparison.messages),
        "the branch name": "\n".join(pull.branch for pull in scene.pulls),
    }
    last_change = history.of(scene.client, scene.trees, comparison.merge_base)
    base = _merge_base(job, scene)
    return Branch(base, comparison.changes, scene.trunk, mentions, description, last_change, pulls=pulls)


def _merge_base(job: Job, scene: Scene) -> CommitSnapshot:
    if scene.comparison.merge_base == scene.base.commit:
        return scene.base
    return CommitSnapshot(scene.client, scene.trees, scene.comparison.merge_base, job.workspace)


def _asked_for(job: Job, scene: Scene) -> Discovery:
    """Recon on a branch: the plans that `documents` names, or else those that the branch changes."""
    if named := job.inputs.documents:
        paths = scene.head.paths()
        if unknown := [name for name in named if not name.startswith("!") and not any(map(matcher([name]), paths))]:
            raise SetupError(
                f"`{unknown[0]}` matches no file on this branch.", "Correct `documents`, or choose another branch."
            )
        wanted = list(filter(matcher(named), paths))
        refuse_too_many(len(wanted))
        plans = list(
            {file.path: file for path in wanted for file in [plan_at(scene.head, path, scene.policy)]}.values()
        )
    else:
        changed = discover(scene.head, _merge_base(job, scene), scene.comparison.changes, scene.policy).plans
        plans = [replace(file, merged=None) for file in changed if not file.guards_only]
    if not plans:
        raise SetupError(
            f"No plan is named, and this branch changes none against {scene.target.base_branch}.",
            "Set `documents` or `pull-request`.",
        )
    return Discovery(plans)


def _require_attestations(scene: Scene, report: Report) -> None:
    from antemortem_action.github.notes import attested

    for pull in scene.pulls:
        try:
            checked = attested(scene.client, pull)
        except Failure as failure:
            report.blocking.append(not_evaluated(failure))
            return
        report.notices += [f"Attestation of {pull.head[:12]} (unsigned): {gap}" for gap in checked.gaps]
        if checked.fault:
            blocker = Blocker(
                reason="attestation_required",
                message=f"Policy requires a preflight attestation for {pull.head[:12]}. {checked.fault}",
                fix="On that commit, run `antemortem preflight run` and follow it through to the push, which sends the "
                "note. Then re-run this check.",
            )
            report.blocking.append(blocker)
