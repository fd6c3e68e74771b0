"""From the event to the report, in each mode."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from antemortem_action.action.job import Job
from antemortem_action.action.models import model_for, restricted_advice
from antemortem_action.action.scene import Scene, set_scene
from antemortem_action.action.verdict import verdict
from antemortem_action.errors import SetupError
from antemortem_action.gate.blockers import conclude
from antemortem_action.gate.report import DocumentReport, Report
from antemortem_action.github.failures import Denied
from antemortem_action.plan.discover import PlanFile, changed_plans, read_plans, refuse_too_many
from antemortem_action.policy.patterns import matcher
from antemortem_action.ports import Change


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
    # A re-run replays its old event, and could pass a head for a base that the pull request has left.
    if scene.target.pull and (wanted or job.is_rerun):
        with suppress(Denied):
            if why := scene.target.pull.superseded(scene.client):
                raise why
    if mode == "discover":
        return Report(revision=scene.target.head)
    documents = _analysed(job, scene, read_plans(scene.head, wanted)) if wanted else []
    unreachable = any(gap.kind == "environment" for document in documents for gap in document.gaps)
    if unreachable and mode != "verify" and (advice := restricted_advice(job)):
        notices.append(advice)
    if mode == "shard":
        return conclude(documents, scene.policy, revision=scene.target.head)
    return verdict(job, scene, documents, [*scene.notices, *notices])


def _wanted(job: Job, scene: Scene) -> tuple[list[Change], list[str]]:
    if scene.pulls:
        return changed_plans(scene.changes, scene.policy)
    if named := job.inputs.documents:
        paths = scene.head.paths()
        if unknown := [name for name in named if not name.startswith("!") and not any(map(matcher([name]), paths))]:
            raise SetupError(
                f"`{unknown[0]}` matches no file on this branch.", "Correct `documents`, or choose another branch."
            )
        wanted = [Change(path, "modified") for path in filter(matcher(named), paths)]
    else:
        wanted, _ = changed_plans(scene.comparison.changes, scene.policy)
    if not wanted:
        raise SetupError(
            f"No plan is named, and this branch changes none against {scene.target.base_branch}.",
            "Set `documents` or `pull-request`.",
        )
    return wanted, []


def _analysed(job: Job, scene: Scene, plans: Sequence[PlanFile]) -> list[DocumentReport]:
    inputs, policy = job.inputs, scene.policy
    if inputs.mode == "verify":
        from antemortem_action.committed.audit import verified_report

        return [verified_report(plan, scene.head, policy, scene.changes) for plan in plans]
    from antemortem_action.pipeline import Options, Run, analyse_all

    options = replace(
        Options.of(policy),
        fresh=inputs.fresh and inputs.mode != "merge",
        replay_moved=scene.target.kind == "group",
        max_cost=inputs.max_cost,
        max_run_cost=inputs.max_run_cost,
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
