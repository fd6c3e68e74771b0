"""Examining a change: each of its plans against the base, then its code against the plans."""

from collections.abc import Sequence
from functools import partial
from threading import Semaphore

from antemortem_action.analysis.dispute import unheard, with_dispute
from antemortem_action.analysis.inputs import Run
from antemortem_action.analysis.linked_plan import LinkedPlan, Listed, analyse
from antemortem_action.analysis.ownership import Ownership
from antemortem_action.analysis.review.ticked import without_tasks
from antemortem_action.analysis.shared import Shared
from antemortem_action.gate.decision import decide, with_verdicts
from antemortem_action.gate.report import DocumentReport, Gap, Report
from antemortem_action.ledger.model import Ledger
from antemortem_action.plan.discover import Discovery
from antemortem_action.plan.model import GuardLine
from antemortem_action.plan.places import PlanFile
from antemortem_action.risks.match import with_id
from antemortem_action.risks.model import Risk
from antemortem_action.threads import together

# Each plan in progress holds its sources in memory several times over.
_PLANS_AT_ONCE = 12


def examine(run: Run, found: Discovery, ledger: Ledger, *, whole: bool) -> Report:
    """The plans' reports and the review's, with no blockers yet. With `whole`, the change has no other plans."""
    owners = Ownership(run, found.plans, ledger, whole=whole)
    shared = Shared(run, owners.ledger, found)
    number, shards = run.shard
    room = Semaphore(_PLANS_AT_ONCE)

    def in_turn(file: PlanFile) -> LinkedPlan:
        with room:
            return analyse(shared, file, owners.calls_of(file))

    plans = together(partial(in_turn, file) for file in found.plans[number - 1 :: shards])
    listed = [Listed(risk, plan) for plan in plans for risk in plan.report.risks]
    result = Report()
    if run.branch:
        from antemortem_action.analysis.review.code import review_code
        from antemortem_action.analysis.waivers import waive

        result.review, listed = review_code(shared, run.branch, found, plans, owners.left if number == 1 else [])
        listed, result.notices = waive(shared, plans, listed, run.branch.waivers)
    listed, result.tasks = without_tasks([Listed(with_dispute(each.risk, shared.ledger), each.plan) for each in listed])
    gaps = result.review.gaps if result.review else []
    result.documents = [_finished(plan, [each.risk for each in listed if each.plan is plan], gaps) for plan in plans]
    if result.review:
        result.review.risks = [each.risk for each in listed if each.plan is None]
    # A `fresh` run that fails before its first answer must not take the place of a good ledger.
    failed = any(each.kind != "awaited" for each in (*gaps, *(gap for plan in plans for gap in plan.report.gaps)))
    if not (gaps or any(plan.report.gaps for plan in plans)):
        result.notices += unheard(run.disputes, result.risks)
    if shared.made or not failed:
        shared.close([(each.path, each.risk) for each in listed])
    result.notices = list(dict.fromkeys([*owners.notices, *result.notices, *shared.notices, *run.model.notices]))
    return result


def _finished(plan: LinkedPlan, risks: list[Risk], gaps: Sequence[Gap]) -> DocumentReport:
    report = plan.report.model_copy(update={"risks": risks, "gaps": [*plan.report.gaps, *gaps]})
    if report.premortem:
        report.premortem = with_verdicts(report.premortem, risks)
    if not report.gaps and plan.decidable:
        report.decision, report.decision_rationale = decide(report)
        used = {(risk.guard.path, risk.guard.line) for risk in risks if risk.guard}
        unused = [line for line in plan.unmatched if not line.by and (line.path, line.line) not in used]
        if report.state == "analysed":
            report.notices += [_unused(line, risks) for line in unused]
    return report


def _unused(line: GuardLine, risks: Sequence[Risk]) -> str:
    if (risk := with_id(line.id, risks)) and risk.origin == "review":
        return f"Line {line.line} answers nothing: {risk.id} is in the code, so fix it there."
    return f"Line {line.line} ({line.id or 'no id'}) answers no current risk."
