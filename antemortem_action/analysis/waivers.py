"""The waivers that can be placed only once the review has raised its risks."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from antemortem_action.analysis.linked_plan import LinkedPlan, Listed
from antemortem_action.analysis.shared import Shared
from antemortem_action.digest import digest
from antemortem_action.ledger.model import Ledger, Naming
from antemortem_action.plan.model import GuardLine
from antemortem_action.risks.guards import guard_of, is_placeholder, line_key, named_by, standing_alone
from antemortem_action.risks.match import RiskName, bare, twin_of, worded
from antemortem_action.risks.model import Risk

_REMOVED = "The change removes this guard, or ends its plan without it."


def waive(
    shared: Shared, plans: Sequence[LinkedPlan], listed: Sequence[Listed], comments: Sequence[GuardLine]
) -> tuple[list[Listed], list[str]]:
    """The risks with their waivers, and a notice for each comment that waives nothing."""
    result = [Listed(each.risk.model_copy(), each.plan) for each in listed]
    for plan in plans:
        own = [each.risk for each in result if each.plan is plan]
        for promise in standing_alone(_removed_guards(plan), (risk.id for risk in own)):
            risk = twin_of(promise, own) or promise
            risk.guard = guard_of(GuardLine(risk.id, _REMOVED, 0, waiver=True))
            result += [Listed(risk, plan)] if risk is promise else []
        in_code = [each.risk for each in result if each.risk.origin == "review"]
        for line in (line for line in plan.unmatched if line.waiver):
            # A line that is new may also waive what the review found under another plan.
            found = named_by(line, own, plan.bindings) or (None if line.by else named_by(line, in_code, plan.bindings))
            if found and not (found.guard and found.guard.by):
                found.guard = guard_of(line)
    notices = []
    for comment in comments:
        meant = meant_by(comment, shared, result)
        if isinstance(meant, str):
            notices.append(meant)
        elif is_placeholder(comment.text):
            notices.append(f"The waiver of {comment.id} by {comment.by} gives no reason.")
        else:
            meant.guard = guard_of(replace(comment, id=RiskName.of(comment.id).id))
    return result, notices


def _removed_guards(plan: LinkedPlan) -> list[GuardLine]:
    """To drop a merged guard, or to end its plan, is to waive it."""
    earlier = plan.merged or (plan.plan if plan.closed else None)
    if not (plan.plan and earlier):
        return []
    kept = set() if plan.closed else {bare(line.text) for line in plan.plan.guards if not line.waiver}
    guards = (line for line in earlier.guards if not line.waiver and not is_placeholder(line.text))
    return [line for line in guards if bare(line.text) not in kept]


def meant_by(comment: GuardLine, shared: Shared, listed: Sequence[Listed]) -> Risk | str:
    """The risk that had the comment's id when it was written, or why there is none."""
    name = RiskName.of(comment.id)
    key = name.id
    own_key, bindings = digest(line_key(comment), comment.at)[:16], shared.ledger.bindings
    bound = bindings.get(own_key, bindings.get(line_key(comment)))
    statements = _named(key, comment.at, shared.ledger.names) if bound is None else bound.split("\0")
    among = [each for each in listed if name.allows(each.plan.names if each.plan else ())]
    places = [each for each in among if any(worded(statement, [each.risk]) for statement in statements)]
    places = [each for each in places if each.risk.id.casefold() == key.casefold()] or places
    # One that could mean several risks must not come to mean the one that is left.
    shared.add(Ledger(bindings={own_key: "" if places[1:] else "\0".join(statements)}))
    if len(places) == 1:
        return places[0].risk
    if not places:
        return f"The comment on {comment.id} by {comment.by} is about no current risk."
    names = [each.plan.report.name for each in places if each.plan]
    return f"Several plans have {key}. Name one, as in `{names[0] if len(set(names)) > 1 else places[0].path}:{key}`."


def _named(key: str, at: str, names: Sequence[Naming]) -> list[str]:
    """For each plan, the statement that was last shown under this id, as of that time."""
    time = datetime.fromisoformat(at).timestamp() if at else float("inf")
    shown = {
        each.plan: each.statement for each in names if each.name.casefold() == key.casefold() and each.time <= time
    }
    return list(shown.values())
