"""How one risk, or one returned ghost, is described."""

from collections.abc import Iterator

from antemortem_action.digest import digest
from antemortem_action.gate.report import DocumentReport, ReturnedGhost
from antemortem_action.plan.discover import DESCRIPTION
from antemortem_action.render.outline import Entry, Line, Place, Tone
from antemortem_action.risks.model import Risk

_QUOTE = {"head": "Quote verified", "base": "Quote verified, before the change", "plan": "Rests on the plan"}
_UNSETTLED = {"NOT_YET": "Not in the code yet", "UNRESOLVED": "The review found no code that prevents it"}


def risk_entry(risk: Risk, plan: DocumentReport | None, *, fix_is_pasted: bool = False) -> Entry:
    """What happens, the quoted lines, and the fix or the answer. `fix_is_pasted`: a line to paste gives the fix."""
    lines = [*_evidence(risk), *_answer(risk, fix_is_pasted), *_history(risk, plan)]
    place = place_in_plan(risk, plan)
    return Entry(risk.statement, risk.id, place, _tags(risk, plan), lines, _tone(risk), anchor(risk, plan))


def anchor(risk: Risk, plan: DocumentReport | None) -> str:
    return f"risk-{digest(plan and plan.path, risk.id)[:12]}"


def place_in_plan(risk: Risk, plan: DocumentReport | None) -> Place | None:
    """The risk's trap, the step that it quotes, or its guard. Failing those, the plan's file, if the head has one."""
    if not plan or plan.state == "gone" or plan.path == DESCRIPTION:
        return None
    file = plan.guards_path or plan.path
    places = [Place(trap.path or file, trap.line) for trap in plan.traps if trap.id == risk.id]
    places += [Place.of(citation) for citation in risk.evidence if citation.revision == "plan"]
    if risk.guard and risk.guard.line:
        places.append(Place(risk.guard.path or file, risk.guard.line))
    return places[0] if places else Place(file)


def ghost_entry(ghost: ReturnedGhost) -> Entry:
    now = Place(ghost.path, ghost.line)
    lines = [Line("Dismissed because", ghost.note)] if ghost.note else []
    lines.append(Line("Trap", f"{ghost.finding} of `{ghost.document}`"))
    tags = ["changed" if ghost.line else "deleted"]
    return Entry(ghost.hypothesis, str(now), now if ghost.line else None, tags, lines, "warn")


def _tags(risk: Risk, plan: DocumentReport | None) -> list[str]:
    if risk.resolution:
        return [risk.resolution, risk.severity]
    label = risk.sub_label if plan and plan.enhanced and risk.sub_label else risk.label
    tags = ["in the code" if risk.in_code else label]
    if risk.stands or risk.label != "GHOST":
        tags.append(risk.severity)
    return [*tags, "still open"] if risk.carried else tags


def _tone(risk: Risk) -> Tone:
    if risk.unverified or (risk.grave and not risk.resolution):
        return "bad"
    if (risk.resolution and not risk.waived) or risk.label == "GHOST":
        return "good"
    return "plain" if risk.severity == "low" else "warn"


def _evidence(risk: Risk) -> Iterator[Line]:
    note, citations = risk.deciding
    if note:
        yield Line("Why", note, extra=not risk.in_code)
    for number, citation in enumerate(citations):
        yield Line(_QUOTE[citation.revision], quote=citation, extra=number > 0)
    for quote in risk.unverified:
        claim = f"`{quote.quote}`, claimed in `{quote.path}`: " if quote.quote else ""
        yield Line("Quote NOT verified", claim + quote.reason)
    if not citations and not risk.unverified and risk.in_plan:
        yield Line("No quote", "it rests on the plan alone.", extra=True)


def _answer(risk: Risk, fix_is_pasted: bool) -> Iterator[Line]:
    if guard := risk.guard:
        accepted = f"Accepted by `{guard.by}`" if guard.by else "Accepted in the plan"
        yield Line(accepted if guard.waiver else "Guard", guard.text, extra=risk.origin == "guard" and not guard.waiver)
    elif risk.stands:
        label = "Change the step to" if risk.fix_kind == "amend" and not risk.in_code else "Fix"
        yield Line(label, risk.fix if risk.fix_kind != "none" else "none is known.", extra=fix_is_pasted)
    if refused := risk.refused_guard:
        yield Line(f"Line {refused.line} is no guard", risk.refusal or refused.text)
    if risk.review and risk.review.label in _UNSETTLED and risk.in_plan:
        yield Line(_UNSETTLED[risk.review.label], risk.review.note or "no detail given.", extra=not risk.due)


def _history(risk: Risk, plan: DocumentReport | None) -> Iterator[Line]:
    if risk.analysts:
        yield Line("Raised by", ", ".join(name.removesuffix(" Failure Analyst") for name in risk.raised_by), extra=True)
    for result in plan.critic_results if plan else ():
        if result.finding_id == risk.id:
            against = [f"See `{citation}`." for citation in result.counterevidence]
            yield Line("Critic", " ".join([f"{result.status.lower()}.", *result.issues, *against]), extra=True)
