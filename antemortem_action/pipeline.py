"""discover -> read plan -> gather evidence -> ask -> verify -> decide. The Action and the CLI both run this.

The parser and the analysis are imported where a plan needs them: most pull requests have none.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from threading import Semaphore
from typing import TYPE_CHECKING

from antemortem_action.analysis.budget import Budget, RunBudget
from antemortem_action.analysis.options import Options
from antemortem_action.errors import Failure
from antemortem_action.gate.blockers import conclude
from antemortem_action.gate.report import DocumentReport, Report, ReturnedGhost, gap
from antemortem_action.keyless import Keyless
from antemortem_action.plan.discover import PlanFile, changed_plans, read_plans, refuse_too_many, touched
from antemortem_action.policy.model import Policy
from antemortem_action.ports import AnswerStore, Change, Model, Progress, Snapshot
from antemortem_action.threads import together

if TYPE_CHECKING:
    from antemortem_action.evidence.prepared import PreparedPlan
    from antemortem_action.risks.record import Record

__all__ = ["Options", "Run", "analyse", "analyse_all", "check"]

# Each plan in progress holds its evidence in memory several times over.
_PLANS_AT_ONCE = 12


@dataclass(frozen=True)
class Run:
    """`changes` are all the paths that the pull request or branch changes. The timeout counts from `started`."""

    snapshot: Snapshot
    model: Model
    store: AnswerStore
    policy: Policy
    options: Options
    changes: Sequence[Change] = ()
    progress: Progress = lambda document, task, state: None
    started: float = field(default_factory=time.monotonic)

    @cached_property
    def budget(self) -> RunBudget:
        return RunBudget(self.model, self.options.max_run_cost, self.started + self.options.timeout)


def check(
    run: Run,
    plans: Sequence[PlanFile] | None = None,
    *,
    verify: bool = False,
    returned_ghosts: Sequence[ReturnedGhost] = (),
    revision: str | None = None,
) -> Report:
    """The gate, on these plans or else on those that the change holds. With `verify`, on their committed reports."""
    notices: list[str] = []
    if plans is None:
        changed, notices = changed_plans(run.changes, run.policy)
        plans = read_plans(run.snapshot, changed)
    if verify:
        from antemortem_action.committed.audit import verified_report

        documents = [verified_report(plan, run.snapshot, run.policy, run.changes) for plan in plans]
    else:
        documents = analyse_all(plans, run)
    return conclude(
        documents, run.policy, changes=run.changes, returned_ghosts=returned_ghosts, notices=notices, revision=revision
    )


def analyse_all(plans: Sequence[PlanFile], run: Run) -> list[DocumentReport]:
    refuse_too_many(len(plans))
    _ = run.budget  # Made before the threads, which share it.
    room = Semaphore(_PLANS_AT_ONCE)

    def in_turn(plan: PlanFile) -> DocumentReport:
        with room:
            return analyse(plan, run)

    return together(partial(in_turn, plan) for plan in plans)


def analyse(plan: PlanFile, run: Run) -> DocumentReport:
    """One plan's report. What could not be done is in its `problems` and `gaps`, and leaves it without a decision."""
    from antemortem_action.evidence.prepared import read
    from antemortem_action.gate.decision import decide

    options = run.options
    try:
        reading = read(plan, run.snapshot, run.policy, run.changes, gate=options.gate)
        if reading.valid or (reading.only_lacks_files and not options.gate):
            return _answered(plan, reading, run)
    except Failure as failure:
        return DocumentReport(path=plan.path, gaps=[gap("read", failure)])
    report = DocumentReport(**reading.outline())
    if reading.only_lacks_files:
        report.decision, report.decision_rationale = decide(report)
    return report


def _answered(plan: PlanFile, reading: PreparedPlan, run: Run) -> DocumentReport:
    from antemortem_action.analysis import records
    from antemortem_action.analysis.analyse import Analysis
    from antemortem_action.analysis.session import Session

    options = run.options
    # A register on its own knows no traps, so it must not take over the gate's blockers for the same file.
    suffix = "#register" if options.register_only else ""
    names = [path + suffix for path in (plan.path, plan.previous_path) if path]
    found = run.store.find(names, records.basis_of(reading))

    def attempt(record: Record, model: Model, save: Callable[[Record], None]) -> DocumentReport:
        budget = Budget(run.budget if model is run.model else RunBudget(model, None, 0), options.max_cost)
        session = Session(reading.document, reading.evidence, record, model, budget, save, run.progress)
        changed, guards_bind = frozenset(touched(run.changes)), run.policy.missing_guards == "block"
        report = Analysis(reading, session, options, run.snapshot.paths, changed, guards_bind).run()
        report.notices += found.notices
        return report

    record = records.choose(found.records, names[0], reading, run.model, fresh=options.fresh)
    may_replay = options.replay_moved and not options.fresh and not record.answers
    if may_replay and (earlier := records.of_same_plan(found.records, reading, run.model)):
        cited = set(earlier.cited)
        report = attempt(earlier, Keyless("It is not stored.", "Ask again."), lambda _: None)
        if not report.gaps and not any(item.unverified for item in report.items) and report.cited <= cited:
            report.notices.append("The evidence has changed since these answers, but none of the lines that they cite.")
            return report
    report = attempt(record, run.model, run.store.save)
    if options.fresh and (dropped := records.open_blockers(found.records)) and dropped.raised_on:
        report.notices.append(f"Analysed afresh, without the earlier blockers {', '.join(dropped.raised_on)}.")
    return report
