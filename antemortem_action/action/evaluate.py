"""From the event to the report, in each mode."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from antemortem_action import limits
from antemortem_action.action.grants import approvals_of, override_of, waivers_of
from antemortem_action.action.job import Job
from antemortem_action.action.models import model_for, restricted_advice
from antemortem_action.action.scene import Scene, set_scenes
from antemortem_action.errors import Failure, SetupError
from antemortem_action.gate.report import Blocker, DocumentReport, Report, not_evaluated
from antemortem_action.github import history
from antemortem_action.github.client import Client
from antemortem_action.github.event import Pull, Target
from antemortem_action.pipeline import Branch, Options, Run, check, find_plans
from antemortem_action.plan.discover import Discovery, discover, refuse_too_many
from antemortem_action.plan.places import is_plan_path, plan_at
from antemortem_action.policy.patterns import matcher
from antemortem_action.store.record import current

_SHORT_RETENTION = 30


def evaluate(job: Job) -> Report:
    *ahead, own = set_scenes(job)
    if job.faults:
        raise job.faults[0]
    passed: list[Report] = []
    for scene in ahead:
        if scene.pull and not override_of(job, scene.pull, scene.policy):
            report = _checked(job, scene, passed)
            if report.blocking:
                report.notices.append(f"This is about pull request {scene.pull.number}, which is ahead in the queue.")
                return report
            passed.append(report)
    report = _checked(job, own, passed)
    report.documents += [document for earlier in passed for document in _with_all_spending(earlier)]
    return report


def _checked(job: Job, scene: Scene, earlier: Sequence[Report]) -> Report:
    mode, run = job.inputs.mode, _run(job, scene, spent=sum(report.cost or 0 for report in earlier))
    found = find_plans(run) if run.branch else _asked_for(job, scene)
    number, shards = run.shard
    job.plans += [file.path for file in found.plans[number - 1 :: shards]]
    # A re-run replays its old event, and could pass a head for a base that the pull request has left.
    pull = scene.target.pull
    if pull and (job.plans or job.is_rerun) and (why := pull.superseded_by(job.as_it_is_now(scene.client, pull))):
        raise why
    if scene.pull and not found.plans:
        scene.store.expect_nothing(_last_checked(job, scene.target, scene.pull))
    if mode == "discover":
        if not found.plans:  # A plan that is gone leaves its blockers to the first shard, so that one has to run.
            job.plans += [each.subject for each in current(scene.store.find((), whole=True).records) if each.open_risks]
        return Report(revision=scene.head.commit)
    report = check(run, found, verify=mode == "verify")
    report.revision = scene.head.commit
    report.base_revision = scene.base.commit if run.branch else None
    report.notices = [*scene.notices, *report.notices, *_advice(job, scene, report)]
    if scene.pull and mode != "shard" and scene.policy.preflight.require_attestation:
        _require_attestation(scene.client, scene.pull, report)
    return report


def _with_all_spending(report: Report) -> list[DocumentReport]:
    """The report's plans, with the review's spending added to the first one's."""
    if report.documents and report.review:
        own, review = report.documents[0].run_metadata, report.review.run_metadata
        own.calls, own.usage = own.calls + review.calls, own.usage + review.usage
        own.cost = None if report.cost is None else (own.cost or 0) + (review.cost or 0)
    return report.documents


def _advice(job: Job, scene: Scene, report: Report) -> Iterator[str]:
    if report.had_outage and job.inputs.mode != "verify" and (advice := restricted_advice(job)):
        yield advice
    days = job.env.get("GITHUB_RETENTION_DAYS", "")
    if days.isdecimal() and int(days) < _SHORT_RETENTION and scene.store.with_blockers(forget_missing=True):
        yield f"This repository keeps check runs for {days} days. Once this one expires, it takes `fresh` to go on."


def _last_checked(job: Job, target: Target, pull: Pull) -> str | None:
    """Where the run before this one has left its check run, which hands on all records."""
    if not target.pull or job.is_rerun:
        return pull.head
    return None if job.payload.get("action") == "opened" else target.before or pull.head


def _run(job: Job, scene: Scene, spent: float) -> Run:
    inputs, cap = job.inputs, job.inputs.max_run_cost
    options = replace(
        Options.of(scene.policy),
        fresh=inputs.fresh and inputs.mode != "merge",
        max_cost=inputs.max_cost,
        max_run_cost=(cap or limits.DEFAULT_MAX_RUN_COST) - spent if spent else cap,
        timeout=inputs.timeout,
    )

    def progress(document: str, task: str, state: str) -> None:
        if state != "stored":
            job.log.text(f"{state:<8} {document}: {task}")

    branch = _branch(job, scene, scene.pull) if scene.pull else None
    connect, shard = partial(model_for, job, scene), inputs.shard or (1, 1)
    return Run(scene.head, connect, scene.store, scene.policy, options, branch, progress, job.started, shard)


def _branch(job: Job, scene: Scene, pull: Pull) -> Branch:
    comparison = scene.comparison
    return Branch(
        scene.base,
        comparison.changes,
        scene.trunk,
        mentions={
            "the description": pull.description,
            "a commit message": "\n".join(comparison.messages),
            "the branch name": pull.branch,
        },
        description=pull.description,
        history=history.of(scene.client, scene.trees, scene.base.commit),
        waivers=waivers_of(job, pull, scene.policy),
        approvals=approvals_of(job, scene),
        excerpts=comparison.excerpts,
    )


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
        changed = discover(scene.head, scene.base, scene.comparison.changes, scene.policy).plans
        plans = [replace(file, merged=None) for file in changed if not file.guards_only]
    if not plans:
        raise SetupError(
            f"No plan is named, and this branch changes none against {scene.target.base_branch}.",
            "Set `documents` or `pull-request`.",
        )
    return Discovery(plans)


def _require_attestation(client: Client, pull: Pull, report: Report) -> None:
    from antemortem_action.github.notes import attested

    try:
        checked = attested(client, pull)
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
