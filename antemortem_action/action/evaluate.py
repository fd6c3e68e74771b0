"""From the event to the report, in each mode."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from antemortem_action import limits
from antemortem_action.action.context import read_contexts
from antemortem_action.action.grants import approvals_of, is_started_by_peer, override_of, waivers_of
from antemortem_action.action.job import ChangeContext, Job
from antemortem_action.action.models import model_for, restricted_advice
from antemortem_action.errors import Failure, SetupError
from antemortem_action.gate.report import Blocker, DocumentReport, Report, not_evaluated
from antemortem_action.github import history
from antemortem_action.github.client import Client
from antemortem_action.github.event import Pull, Target
from antemortem_action.ledger.upkeep import open_risks
from antemortem_action.pipeline import Branch, Options, Run, check, find_plans, is_reviewed_without_plan
from antemortem_action.plan.discover import Discovery, discover, refuse_too_many
from antemortem_action.plan.places import is_plan_path, plan_at
from antemortem_action.policy.patterns import matcher
from antemortem_action.sandbox import ContainerSandbox

_SHORT_RETENTION = 30


def evaluate(job: Job) -> Report:
    *ahead, own = read_contexts(job)
    if job.faults:
        raise job.faults[0]
    passed: list[Report] = []
    for context in ahead:
        if context.pull and not override_of(job, context.pull, context.policy):
            report = _checked(job, context, passed)
            if report.blocking:
                report.notices.append(f"This is about pull request {context.pull.number}, which is ahead in the queue.")
                return report
            passed.append(report)
    report = _checked(job, own, passed)
    report.documents += [document for earlier in passed for document in _with_all_spending(earlier)]
    return report


def _checked(job: Job, context: ChangeContext, earlier: Sequence[Report]) -> Report:
    mode, run = job.inputs.mode, _run(job, context, spent=sum(report.cost or 0 for report in earlier))
    found = find_plans(run) if run.branch else _asked_for(job, context)
    number, shards = run.shard
    job.plans += [file.path for file in found.plans[number - 1 :: shards]]
    without_plan = is_reviewed_without_plan(run, found)
    # A re-run replays its old event, and could pass a head for a base that the pull request has left.
    pull = context.target.pull
    may_be_stale = job.plans or without_plan or job.is_rerun
    if pull and may_be_stale and (why := pull.superseded_by(job.as_it_is_now(context.client, pull))):
        raise why
    if context.pull and not (found.plans or without_plan):
        # A fork's runs leave no check run, and its author cannot delete our comment.
        look_back = not (context.has_fork and job.inputs.comment)
        context.store.expect_nothing(_last_checked(job, context.target, context.pull), look_back=look_back)
    if mode == "merge" and job.inputs.fresh:  # It asks nothing again, but only it can forget lost blockers.
        context.store.load(give_up=is_started_by_peer(job, context))
    if mode == "discover":
        if without_plan:
            job.plans.append("the code")
        elif not found.plans:  # A plan that is gone leaves its blockers to the first shard, so that one has to run.
            calls = context.store.load().ledger.calls
            job.plans += dict.fromkeys(call.plan or "the code" for call in calls if open_risks([call]))
        return Report(revision=context.head.commit)
    report = check(run, found, verify=mode == "verify")
    report.revision = context.head.commit
    report.base_revision = context.base.commit if run.branch else None
    report.notices = [*context.notices, *report.notices, *_advice(job, context, report)]
    _say_what_was_not_examined(report)
    if context.pull and mode != "shard" and context.policy.preflight.require_attestation:
        _require_attestation(context.client, context.pull, report)
    return report


def _with_all_spending(report: Report) -> list[DocumentReport]:
    """The report's plans, with the review's spending added to the first one's."""
    if report.documents and report.review:
        own, review = report.documents[0].run_metadata, report.review.run_metadata
        own.calls, own.usage = own.calls + review.calls, own.usage + review.usage
        own.cost = None if report.cost is None else (own.cost or 0) + (review.cost or 0)
    return report.documents


def _say_what_was_not_examined(report: Report) -> None:
    """A blocker from an earlier head stands, but its author must not be told to make a fix that may be there."""
    gap = next((gap for gap in report.gaps if gap.kind == "no_key"), None)
    for blocker in report.blocking:
        if gap and blocker.item and blocker.reason not in ("needs_human", "guard_not_adopted"):
            blocker.fix = f"This head has not been looked at, so a fix in it is not seen yet. {gap.fix}"


def _advice(job: Job, context: ChangeContext, report: Report) -> Iterator[str]:
    if report.had_outage and job.inputs.mode != "verify" and (advice := restricted_advice(job)):
        yield advice
    if job.inputs.sandbox and context.has_fork and report.review:
        yield "The review had no sandbox, since code from a fork is never run."
    days = job.env.get("GITHUB_RETENTION_DAYS", "")
    if days.isdecimal() and int(days) < _SHORT_RETENTION and context.store.blockers():
        yield f"This repository keeps check runs for {days} days. Once this one expires, it takes `fresh` to go on."


def _last_checked(job: Job, target: Target, pull: Pull) -> str | None:
    """Where the run before this one has left its check run, which hands on all records."""
    if not target.pull or job.is_rerun:
        return pull.head
    return None if job.payload.get("action") == "opened" else target.before or pull.head


def _run(job: Job, context: ChangeContext, spent: float) -> Run:
    inputs, cap = job.inputs, job.inputs.max_run_cost
    fresh = inputs.fresh and inputs.mode != "merge"
    options = replace(
        Options.of(context.policy),
        fresh=fresh,
        fresh_by_peer=fresh and is_started_by_peer(job, context),
        only_disputes=job.only_disputes,
        max_cost=inputs.max_cost,
        max_run_cost=(cap or limits.DEFAULT_MAX_RUN_COST) - spent if spent else cap,
        timeout=inputs.timeout,
    )

    def progress(document: str, task: str, state: str) -> None:
        if state != "stored":
            job.log.text(f"{state:<8} {document}: {task}")

    branch = _branch(job, context, context.pull) if context.pull else None
    connect, shard = partial(model_for, job, context), inputs.shard or (1, 1)
    run = Run(context.head, connect, context.store, context.policy, options, branch, progress, job.started, shard)
    sandbox = ContainerSandbox(inputs.sandbox) if inputs.sandbox and not context.has_fork else None
    return replace(run, disputes=job.disputes, sandbox=sandbox)


def _branch(job: Job, context: ChangeContext, pull: Pull) -> Branch:
    comparison = context.comparison
    return Branch(
        context.base,
        comparison.changes,
        context.trunk,
        mentions={
            "the description": pull.description,
            "a commit message": "\n".join(comparison.messages),
            "the branch name": pull.branch,
        },
        description=pull.description,
        intent=f"Title: {pull.title}\n\n{pull.description}" if context.policy.review == "always" else "",
        history=partial(history.came_with, context.client, context.base.commit),
        waivers=waivers_of(job, pull, context.policy),
        approvals=approvals_of(job, context),
        excerpts=comparison.excerpts,
        base_commit=context.base.commit,
        at=context.base.at,
    )


def _asked_for(job: Job, context: ChangeContext) -> Discovery:
    """Recon on a branch: the plans that `documents` names, or else those that the branch changes."""
    if named := job.inputs.documents:
        paths = context.head.paths()
        if unknown := [name for name in named if not name.startswith("!") and not any(map(matcher([name]), paths))]:
            raise SetupError(
                f"`{unknown[0]}` matches no file on this branch.", "Correct `documents`, or choose another branch."
            )
        wanted = list(filter(is_plan_path(context.policy), paths))
        refuse_too_many(len(wanted))
        plans = list(
            {file.path: file for path in wanted for file in [plan_at(context.head, path, context.policy)]}.values()
        )
    else:
        changed = discover(context.head, context.base, context.comparison.changes, context.policy).plans
        plans = [replace(file, merged=None) for file in changed if not file.guards_only]
    if not plans:
        raise SetupError(
            f"No plan is named, and this branch changes none against {context.target.base_branch}.",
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
