"""Answering a saved report's risks with the guards and waivers that the plan has today. No model is asked."""

from collections.abc import Sequence

from antemortem_action.gate.report import DocumentReport
from antemortem_action.plan.model import GuardLine, Plan
from antemortem_action.risks.guards import answered, guard_of, match_lines
from antemortem_action.risks.match import bare, with_id
from antemortem_action.risks.model import Guard, Risk

_UNJUDGED = "It is in your own words, and no model has judged them."


def with_todays_guards(
    report: DocumentReport, risks: Sequence[Risk], accepted: Sequence[tuple[str, Guard]], plan: Plan
) -> DocumentReport:
    """The report with these risks. Every answer is a line of today's plan, and nothing counts as reviewed.

    A line that the run `accepted` answers the same risk. Otherwise a waiver or the offered guard holds by itself.
    """
    words = {trap.id: trap.hypothesis for trap in plan.traps}
    unanswered = {"guard": None, "refused_guard": None, "refusal": "", "review": None}
    fresh = [risk.model_copy(update=unanswered | {"statement": words.get(risk.id, risk.statement)}) for risk in risks]
    # A waiver that the run saw stays where the run put it, since its id may have passed to another trap.
    seen = {_key(guard_of(line)) for line in report.guard_lines if line.waiver}
    matching = match_lines([line for line in plan.guards if _key(guard_of(line)) not in seen], fresh, {})
    today = {_key(guard_of(line)): line for line in plan.guards}
    answers = matching.answers
    for key, guard in accepted:
        risk, line = with_id(key, fresh), today.get(_key(guard))
        if risk and line and (line.waiver or risk.id not in answers):
            answers[risk.id] = line
    for risk, before in zip(fresh, risks, strict=True):
        if risk.id in matching.unjudged and risk.id not in answers:
            _refuse(risk, matching.unjudged[risk.id][0], before)
    unmatched = [line for line in matching.unmatched if line not in answers.values()]
    outdated = match_lines(report.guard_lines, risks, {}).notices
    notices = [
        *(notice for notice in report.notices if notice not in outdated),
        *matching.notices,
        *(f"Line {line.line} names no risk of the report, so it answers nothing." for line in unmatched),
    ]
    return report.model_copy(update={"risks": answered(fresh, answers), "notices": notices})


def _refuse(risk: Risk, line: GuardLine, before: Risk) -> None:
    risk.refused_guard = guard_of(line)
    judged = before.refused_guard is not None and _key(before.refused_guard) == _key(risk.refused_guard)
    risk.refusal = before.refusal if judged else _UNJUDGED


def _key(guard: Guard) -> tuple[str, str, bool]:
    return guard.written_id.casefold(), bare(guard.text), guard.waiver
