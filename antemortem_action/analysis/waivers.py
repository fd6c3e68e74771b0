"""The waivers that can be placed only once the review has raised its risks."""

from collections.abc import Sequence
from dataclasses import replace

from antemortem_action.analysis.linked_plan import LinkedPlan
from antemortem_action.plan.model import GuardLine
from antemortem_action.risks.guards import guard_of, is_placeholder, named_by, standing_alone
from antemortem_action.risks.match import bare, twin_of

_REMOVED = "The change removes this guard from the merged plan."


def waive(plans: Sequence[LinkedPlan], from_comments: Sequence[GuardLine]) -> list[str]:
    """Gives a notice for each comment that waives nothing."""
    for plan in plans:
        _waive_removed_guards(plan)
    for plan in plans:
        plan.strays = [line for line in plan.strays if not (line.waiver and _waive_by_line(line, plan, plans))]
    return [notice for line in from_comments if (notice := _waive_by_comment(line, plans))]


def _waive_removed_guards(plan: LinkedPlan) -> None:
    """To drop a merged guard, or its whole plan, is to waive it."""
    if not (plan.plan and plan.merged):
        return
    kept = set() if plan.deleted else {bare(line.text) for line in plan.plan.guards if not line.waiver}
    guards = (line for line in plan.merged.guards if not line.waiver and not is_placeholder(line.text))
    removed = [line for line in guards if bare(line.text) not in kept]
    for promise in standing_alone(removed, (risk.id for risk in plan.report.risks)):
        risk = twin_of(promise, plan.report.risks) or promise
        risk.guard = guard_of(GuardLine(risk.id, _REMOVED, 0, waiver=True))
        if risk is promise:
            plan.report.risks.append(risk)


def _waive_by_line(line: GuardLine, plan: LinkedPlan, plans: Sequence[LinkedPlan]) -> bool:
    """A line waives a risk of its own plan. One that is new may also waive what the review found under another."""
    risk = named_by(line, plan.report.risks, plan.bindings)
    if risk is None and not line.by:
        found = [each for other in plans for each in other.report.risks if each.origin == "review"]
        risk = named_by(line, found, plan.bindings)
    if risk and not (risk.guard and risk.guard.by):  # One that has its approval is not replaced.
        risk.guard = guard_of(line)
    return risk is not None


def _waive_by_comment(comment: GuardLine, plans: Sequence[LinkedPlan]) -> str:
    """Gives the reason why it waives nothing, or "". Its id may have a plan's name or path in front."""
    name, _, key = comment.id.rpartition(":")
    if is_placeholder(comment.text):
        return f"The waiver of {comment.id} by {comment.by} gives no reason."
    meant = [plan for plan in plans if name in ("", plan.report.name, plan.report.path)]
    places = [(plan.report, risk) for plan in meant if (risk := named_by(comment, plan.report.risks, plan.bindings))]
    if not places:
        return f"The waiver of {comment.id} by {comment.by} answers no current risk."
    (report, risk), *others = places
    if others:
        name = report.path if any(other.name == report.name for other, _ in others) else report.name
        return f"Several plans have {key}. Waive it as `{name}:{key}`."
    risk.guard = guard_of(replace(comment, id=key))
    return ""
