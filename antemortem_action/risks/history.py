"""High risks from one analysis to the next. Each stays until something verified answers it."""

from collections.abc import Callable, Iterable, Sequence

from antemortem_action.evidence.citation import Citation, of_code
from antemortem_action.plan.model import Trap
from antemortem_action.risks.finding import beyond
from antemortem_action.risks.match import bare, ids_of, new_id, twin_of, worded
from antemortem_action.risks.merge import joined
from antemortem_action.risks.model import Closure, Risk

Relocate = Callable[[Citation], Citation | None]


def lasting(risks: Iterable[Risk]) -> list[Risk]:
    """Those that a new analysis inherits: whatever was ever high, unless it rests on invented quotes alone."""
    return [
        risk.model_copy(update={"unverified": [], "carried": True})
        for risk in risks
        if risk.ever_high and (risk.evidence or not risk.unverified)
    ]


def relocated(risk: Risk, relocate: Relocate, steps: str) -> Risk:
    """The risk with its citations where they stand today, and without a closure whose proof is gone."""

    def standing(citations: Iterable[Citation]) -> list[Citation]:
        return [now for citation in citations if (now := relocate(citation))]

    closure = risk.closed
    if closure:
        proof = standing(closure.evidence)
        holds = len(proof) == len(closure.evidence) and not any(bare(words) in bare(steps) for words in closure.lost)
        closure = closure.model_copy(update={"evidence": proof}) if holds else None
    return risk.model_copy(update={"evidence": standing(risk.evidence), "closed": closure})


def code_stands(risks: Iterable[Risk], relocate: Relocate) -> bool:
    """Whether every line of code that these risks cite is still there."""
    cited = (each for risk in risks for each in (*risk.evidence, *(risk.closed.evidence if risk.closed else ())))
    return all(map(relocate, of_code(cited)))


def under_todays_ids(risks: Sequence[Risk], traps: Sequence[Trap]) -> list[Risk]:
    """A trap that was renumbered is followed by its words. One that is gone stays as a new risk if it was high."""
    free = list(traps)
    trap_ids = {trap.id.casefold() for trap in traps}
    taken = {risk.id for risk in risks} | {trap.id for trap in traps}
    owners = {trap.id: worded(trap.hypothesis, risks) for trap in traps}
    result = []
    for risk in risks:
        same = [trap for trap in free if owners[trap.id] is risk or bare(trap.hypothesis) == bare(risk.statement)]
        now = risk.model_copy(update={"also_ids": [key for key in risk.also_ids if key.casefold() not in trap_ids]})
        if same:
            trap = next((trap for trap in same if trap.id == risk.id), same[0])
            free.remove(trap)
            now.also = [wording for wording in risk.wordings if bare(wording) != bare(trap.hypothesis)]
            now.id, now.statement, now.origin = trap.id, trap.hypothesis, "trap"
            now.label = "REAL" if risk.label == "NEW" else risk.label
        elif risk.origin == "trap" and not risk.ever_high:
            continue
        elif risk.origin == "trap" or risk.id.casefold() in trap_ids:
            now.id, now.origin, now.carried = new_id("classifier", risk.statement, taken), "classifier", True
            now.label = "NEW" if risk.label == "REAL" else risk.label
            taken.add(now.id)
        result.append(now)
    return result


def carried_into(today: Sequence[Risk], earlier: Iterable[Risk]) -> list[Risk]:
    """Today's risks with every earlier one among them. A milder opinion of the same words clears nothing."""
    risks = list(today)
    for old in earlier:
        if twin := twin_of(old, risks):
            risks[risks.index(twin)] = _reconciled(twin, old)
        else:
            taken = ids_of(risks)
            key = new_id("classifier", old.statement, taken) if old.id in taken else old.id
            risks.append(old.model_copy(update={"id": key}))
    return risks


def _reconciled(now: Risk, old: Risk) -> Risk:
    if not old.grave or now.grave or (now.ever_high and now.closed):
        names = joined(now, old)
        lowered = now.lowered or (now.in_plan and now.severity != "high")
        return now.model_copy(
            update={
                "also": [wording for wording in names.wordings if wording != now.statement],
                "also_ids": names.also_ids,
                "fix": old.fix if now.fix_kind == old.fix_kind == "guard" else now.fix,
                "lowered": lowered,
                "carried": True,
            }
        )
    risk = joined(now, old)
    if now.label == "GHOST" and not now.unverified and beyond(of_code(now.evidence), old.evidence):
        risk.closed = Closure(how="refuted", note=now.note, evidence=now.evidence)
    return risk
