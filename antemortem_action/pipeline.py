"""discover -> analyse the plans -> review the diff -> decide. The Action, the CLI, preflight and MCP all run this.

The parser and the analysis are imported where a plan needs them: most pull requests have none.
"""

from collections.abc import Sequence

from antemortem_action.analysis.inputs import Branch, Run
from antemortem_action.analysis.options import Options
from antemortem_action.errors import Failure
from antemortem_action.gate.conclusion import conclude, unapproved, waivers_for_a_peer
from antemortem_action.gate.report import Blocker, Report, ReturnedGhost, ReviewReport, not_evaluated
from antemortem_action.plan.discover import Discovery, discover, refuse_too_many
from antemortem_action.plan.places import PlanFile
from antemortem_action.policy.patterns import own_files

__all__ = ["Branch", "Options", "Run", "check", "find_plans", "is_reviewed_without_plan"]

_LOST_FIX = "To go on without them, somebody with write access, not the author, comments `/antemortem fresh`."


def find_plans(run: Run) -> Discovery:
    """The plans that the run's branch is linked to."""
    if not (branch := run.branch):
        return Discovery()
    return discover(
        run.snapshot,
        branch.base,
        branch.changes,
        run.policy,
        branch.mentions,
        branch.description,
        branch.history,
        branch.excerpts,
        run.can_review,
    )


def is_reviewed_without_plan(run: Run, found: Discovery) -> bool:
    """Whether the change's code is held against its intent, as under `review = "always"`."""
    return bool(found.code and not found.plans and run.branch and run.branch.intent)


def check(run: Run, plans: Sequence[PlanFile] | Discovery | None = None, *, verify: bool = False) -> Report:
    """The gate, on these plans or else on the branch's. With `verify`, on their committed reports.

    What could not be done is among the report's blockers.
    """
    if plans is None:
        plans = find_plans(run)
    whole = isinstance(plans, Discovery)
    found = plans if isinstance(plans, Discovery) else _named(run, plans)
    report = _verified(run, found) if verify else _examined(run, found, whole=whole and run.branch is not None)
    changes = run.branch.changes if run.branch else ()
    ghosts, failures = [], []
    try:
        ghosts = _returned_ghosts(run)
        if run.branch and run.branch.approvals:
            failures = unapproved(report, run.policy, changes, run.branch.approvals)
    except Failure as failure:
        failures = [not_evaluated(failure)]
    result = conclude(
        report.documents, run.policy, review=report.review, changes=changes, code=found.code, returned_ghosts=ghosts
    )
    result.tasks = report.tasks
    result.blocking = [*report.blocking, *result.blocking, *failures]
    result.notices = [*found.notices, *report.notices]
    waived = [key for _, key in waivers_for_a_peer(report, run.policy)]
    if waived and run.options.gate and not (run.branch and run.branch.approvals):
        result.notices.append(f"On a pull request, waiving {', '.join(waived)} takes a peer's approval.")
    return result


def _named(run: Run, plans: Sequence[PlanFile]) -> Discovery:
    """These plans, with what discovery knows of them."""
    refuse_too_many(len(plans))
    found = find_plans(run)
    linked = {file.path: file for file in found.plans if not file.guards_only}
    own = {path for file in plans for path in (*file.files, *own_files(file.path))}
    code = [change for change in found.code if change.path not in own]
    return Discovery([linked.get(file.path, file) for file in plans], [], code)


def _examined(run: Run, found: Discovery, *, whole: bool) -> Report:
    """With `whole`, these are all the plans of the branch, so the blockers of any other are left to the review."""
    options, paths = run.options, [path for file in found.plans for path in (file.path, file.previous_path) if path]
    give_up = options.fresh and (options.forget or options.fresh_by_peer)
    stored = run.store.load(list(map(options.subject, paths)), give_up=give_up)
    if stored.lost:
        fix = _LOST_FIX if run.branch and run.branch.approvals else "Run with `fresh` to go on without them."
        return Report(blocking=[Blocker(reason="not_evaluated", message=stored.lost, fix=fix)])
    ledger = stored.ledger
    if not (found.plans or is_reviewed_without_plan(run, found) or ledger.has_high_risks or give_up):
        return Report()
    from antemortem_action.analysis.change import examine

    return examine(run, found, ledger, whole=whole)


def _verified(run: Run, found: Discovery) -> Report:
    """A merged plan that the change only ticks or names has nothing new to report."""
    plans = [file for file in found.plans if not file.guards_only]
    if not plans:
        return Report()
    from antemortem_action.committed.audit import verified_report
    from antemortem_action.plan.parse import parse_plan
    from antemortem_action.risks.guards import added_waivers

    changes = run.branch.changes if run.branch else ()
    documents = [verified_report(file, run.snapshot, run.policy, changes) for file in plans]
    for file, document in zip(plans, documents, strict=True):
        document.added_waivers = added_waivers(parse_plan(file), parse_plan(file.merged) if file.merged else None)
    skipped = "The code was not reviewed, since committed reports are about the plan alone."
    return Report(documents=documents, review=ReviewReport(skipped=skipped) if found.code else None)


def _returned_ghosts(run: Run) -> list[ReturnedGhost]:
    if not run.branch or run.shard != (1, 1):
        return []
    from antemortem_action.committed.ghosts import returned_ghosts

    return returned_ghosts(run.branch.base, run.snapshot, run.policy, run.branch.changes)
