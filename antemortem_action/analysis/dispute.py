"""The `dispute` call: the author's argument that one risk is a false alarm."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from antemortem_action.analysis import prompts
from antemortem_action.analysis.ask import Asker
from antemortem_action.analysis.draft import Draft
from antemortem_action.analysis.finding import Finding, beyond, later_claim
from antemortem_action.analysis.freshness import Today
from antemortem_action.analysis.material import Material, cited_paths
from antemortem_action.analysis.task import Task
from antemortem_action.evidence.citation import of_code
from antemortem_action.ledger.model import Call, Claim, Ledger, identified
from antemortem_action.ledger.status import CheckedClaim
from antemortem_action.plan.model import GuardLine
from antemortem_action.risks.match import RiskName, key_of, with_id
from antemortem_action.risks.model import REVIEW, Dispute, Risk

_NOT_SEEN = "its code is not reviewed, or it is another plan's"


def arguments(today: Today, risk: Risk, plan_names: Collection[str]) -> Iterator[GuardLine]:
    """This run's disputes of the risk, while it has one left. It gets another once the lines that raised it change."""
    for argument in today.shared.disputes:
        if risk.stands and RiskName.of(argument.id).means(risk, plan_names):
            last = _last(today.shared.ledger, risk)
            if (
                not (last and last.dispute)
                or last.dispute.closed
                or not all(map(today.material.relocate, last.evidence))
            ):
                yield argument


def hear(
    today: Today,
    asker: Asker,
    material: Material,
    argument: GuardLine,
    risk: Risk,
    history: Sequence[CheckedClaim],
    call: Call,
) -> Call | None:
    """Records the dispute. If it closes the risk, `call` gets the claim that says so, and is what is given back."""
    raising = risk.deciding[1]

    def check(finding: Finding) -> str:
        unproven = finding.label == "GHOST" and not beyond(of_code(finding.evidence), raising)
        return "to refute it takes a quote of code beyond the lines that raised it" if unproven else ""

    listed = prompts.described(risk) | {"evidence": prompts.quotes(raising), "argument": argument.text}
    text = prompts.fill("dispute", risk=prompts.listing([listed | {"note": risk.deciding[0]}]))
    asked = {risk.id: risk.statement}
    shown, cited = material.runs.again([risk.run]) if material.runs else (), cited_paths([risk])
    task = Task("dispute", "dispute", text, material, asked, check=check, shown=shown, cited=cited, quotes_freely=asked)
    found = asker.ask(task)
    claim = later_claim(found.about[risk.id], risk, REVIEW, history)
    closed = claim.label == "GHOST"
    outcome = Dispute(by=argument.by, argument=argument.text, closed=closed, note=claim.note, evidence=claim.evidence)
    heard = claim.model_copy(update={"label": "UNRESOLVED", "evidence": raising, "unverified": [], "dispute": outcome})
    today.shared.record(Call(about="dispute", claims=[identified(heard, call.shown)]), asker)
    if not closed:
        return None
    draft = Draft(call, material)
    draft.add(claim)
    draft.note_reads(found)
    return draft.finished()


def with_dispute(risk: Risk, ledger: Ledger) -> Risk:
    last = _last(ledger, risk)
    return risk.model_copy(update={"dispute": last.dispute}) if last else risk


def unheard(given: Iterable[GuardLine], risks: Sequence[Risk]) -> Iterator[str]:
    """A notice for each dispute that was put to no model."""
    for argument in given:
        key = RiskName.of(argument.id).id
        named = [risk for risk in risks if with_id(key, [risk])]
        if not any(risk.dispute and risk.dispute.argument == argument.text for risk in named):
            why = "no open risk has that id"
            if standing := [risk for risk in named if risk.stands]:
                used = any(risk.dispute for risk in standing)
                why = "it has had one, and its lines have not changed since" if used else _NOT_SEEN
            if named[1:] and not RiskName.of(argument.id).plan:
                why = f"several plans have that id, so write `PLAN:{key}`"
            yield f"The dispute of {key} was not heard: {why}."


def _last(ledger: Ledger, risk: Risk) -> Claim | None:
    keys = set(map(key_of, risk.wordings))
    return next((call.claims[0] for call in reversed(ledger.about("dispute")) if call.claims[0].risk in keys), None)
