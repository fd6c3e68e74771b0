"""Examining a change: each of its plans against the base, then its code against the plans."""

from collections.abc import Sequence
from functools import partial
from threading import Semaphore

from antemortem_action.analysis.inputs import Run
from antemortem_action.analysis.linked_plan import LinkedPlan, analyse
from antemortem_action.analysis.shared import Shared
from antemortem_action.analysis.succession import Succession
from antemortem_action.analysis.waivers import waive
from antemortem_action.gate.decision import decide, with_verdicts
from antemortem_action.gate.report import DocumentReport, Report
from antemortem_action.plan.discover import Discovery
from antemortem_action.plan.model import GuardLine
from antemortem_action.plan.places import PlanFile
from antemortem_action.risks.guards import named_by
from antemortem_action.store.record import Record
from antemortem_action.threads import together

# Each plan in progress holds its sources in memory several times over.
_PLANS_AT_ONCE = 12


def examine(run: Run, found: Discovery, records: Sequence[Record]) -> Report:
    """The plans' reports and the review's, with no blockers yet. `records` are the branch's current ones."""
    shared = Shared(run, records)
    succession = Succession(shared, found.plans, records)
    number, shards = run.shard
    room = Semaphore(_PLANS_AT_ONCE)

    def in_turn(file: PlanFile) -> LinkedPlan:
        with room:
            return analyse(shared, file, succession.records_of(file))

    plans = together(partial(in_turn, file) for file in found.plans[number - 1 :: shards])
    result = Report()
    if run.branch:
        from antemortem_action.analysis.review.code import review_code

        gone = succession.left_behind(with_plans=bool(plans)) if number == 1 else []
        result.review, gone = review_code(shared, run.branch, found, plans, gone, succession.of_review)
        plans += gone
        result.notices += waive(plans, run.branch.waivers)
    result.documents = [_finished(plan) for plan in plans]
    result.notices = [*succession.notices, *result.notices, *shared.notices, *run.model.notices]
    return result


def _finished(plan: LinkedPlan) -> DocumentReport:
    report = plan.report
    if report.premortem:
        report.premortem = with_verdicts(report.premortem, report.risks)
    if not report.gaps and plan.decidable:
        report.decision, report.decision_rationale = decide(report)
        if report.state == "analysed":
            report.notices += [_unused(line, plan) for line in plan.strays if not line.by]
    return report


def _unused(line: GuardLine, plan: LinkedPlan) -> str:
    if (risk := named_by(line, plan.report.risks, plan.bindings)) and risk.origin == "review":
        return f"Line {line.line} answers nothing: {risk.id} is in the code, so fix it there."
    return f"Line {line.line} ({line.id or 'no id'}) answers no current risk."
