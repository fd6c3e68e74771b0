"""From the event to the report, in each mode."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from antemortem_action.action.grants import waivers_of
from antemortem_action.action.job import Job, not_evaluated
from antemortem_action.action.models import model_for, restricted_advice
from antemortem_action.action.scene import Scene, set_scene
from antemortem_action.errors import Failure, SetupError
from antemortem_action.gate.report import Blocker, Report
from antemortem_action.github import history
from antemortem_action.github.approvals import PullApprovals
from antemortem_action.github.changes import of_pull
from antemortem_action.github.snapshot import CommitSnapshot
from antemortem_action.pipeline import Branch, Options, PullRequest, Run, check, find_plans
from antemortem_action.plan.discover import (
    Discovery,
    PlanFile,
    discover,
    is_plan_path,
    plan_at,
    refuse_too_many,
    touched,
)
from antemortem_action.plan.model import GuardLine
from antemortem_action.policy.patterns import matcher
from antemortem_action.store.record import current

_SHORT_RETENTION = 30


def evaluate(job: Job) -> Report:
    scene, mode = set_scene(job), job.inputs.mode
    if job.faults:
        raise job.faults[0]
    run = _run(job, scene)
    found = find_plans(run) if run.branch else _asked_for(job, scene)
    number, shards = run.shard
    job.plans = [file.path for file in found.plans[number - 1 :: shards]]
    # A re-run replays its old event, and could pass a head for a base that the pull request has left.
    pull = scene.target.pull
    if pull and (job.plans or job.is_rerun) and (why := pull.superseded_by(job.as_it_is_now(scene.client, pull))):
        raise why
    if not found.plans:
        scene.store.expect_nothing(_last_checked(job, scene))
    if mode == "discover":
        # A plan that is gone leaves its blockers to the first shard, which runs only if something is listed.
        job.plans = job.plans or [
            each.subject for each in current(scene.store.find((), whole=True).records) if each.open_risks
        ]
        return Report(revision=scene.target.head)
    if run.branch:
        run = replace(run, branch=replace(run.branch, waivers=_waivers(job, scene, run.branch, found.plans)))
    report = check(run, found, verify=mode == "verify")
    report.revision = scene.target.head
    report.base_revision = scene.comparison.merge_base if run.branch else None
    report.notices = [*scene.notices, *report.notices]
    unreachable = any(gap.kind == "environment" for document in report.documents for gap in document.gaps)
    if unreachable and mode != "verify" and (advice := restricted_advice(job)):
        report.notices.append(advice)
    days = job.env.get("GITHUB_RETENTION_DAYS", "")
    if days.isdecimal() and int(days) < _SHORT_RETENTION and scene.store.with_blockers(forget_missing=True):
        report.notices.append(
            f"This repository keeps check runs for {days} days. Once this one expires, it takes `fresh` to go on."
        )
    if mode != "shard" and scene.policy.preflight.require_attestation:
        _require_attestations(scene, report)
    return report


def _last_checked(job: Job, scene: Scene) -> list[str]:
    """Where the run before this one has left its check run, which hands on all records."""
    if not scene.target.pull or job.is_rerun:
        return [pull.head for pull in scene.pulls]
    return [] if job.payload.get("action") == "opened" else [scene.target.before or scene.target.head]


def _waivers(job: Job, scene: Scene, branch: Branch, plans: Sequence[PlanFile]) -> list[GuardLine]:
    """Those given in comments. In a merge group, each is tied to the plans of its own pull request."""
    if len(branch.pulls) < 2:
        return waivers_of(job, scene.pulls[0], scene.policy)
    changed = [set(touched(each.changes)) for each in branch.pulls]
    waivers = []
    for pull, paths in zip(scene.pulls, changed, strict=True):
        others = set().union(*changed) - paths
        own = [plan.path for plan in plans if others.isdisjoint(plan.files)]
        for line in waivers_of(job, pull, scene.policy):
            waivers += [line] if ":" in line.id else [replace(line, id=f"{path}:{line.id}") for path in own]
    return waivers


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
    # A group's own commits may be squashed, and would then lack the messages that link a plan.
    own = [of_pull(scene.client, scene.trees, pull) for pull in scene.pulls] if queued else [comparison]
    pulls = [
        PullRequest(each.changes, PullApprovals(scene.client, pull, job.run_id, queued=queued))
        for pull, each in zip(scene.pulls, own, strict=True)
        if job.inputs.mode not in ("discover", "shard")
    ]
    description = "\n\n".join(pull.description for pull in scene.pulls)
    mentions = {
        "the description": description,
        "a commit message": "\n".join(message for each in own for message in each.messages),
        "the branch name": "\n".join(pull.branch for pull in reversed(scene.pulls)),
    }
    last_change = history.of(scene.client, scene.trees, comparison.merge_base)
    base = _merge_base(job, scene)
    return Branch(
        base,
        comparison.changes,
        scene.trunk,
        mentions,
        description,
        last_change,
        pulls=pulls,
        excerpts=comparison.excerpts,
    )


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
        wanted = list(filter(is_plan_path(scene.policy), paths))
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
