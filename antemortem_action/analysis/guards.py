"""The two small requests about guards: which finding a stray line answers, and whether the code keeps a guard."""

from collections.abc import Sequence

from antemortem_action.analysis import prompts
from antemortem_action.analysis.answers import GuardMatches, GuardsKept, Kept
from antemortem_action.analysis.classify import task_with
from antemortem_action.analysis.session import Session, Task
from antemortem_action.errors import ContentError
from antemortem_action.evidence.gather import Sources
from antemortem_action.evidence.quotes import Locator
from antemortem_action.plan.model import GuardLine
from antemortem_action.risks.guards import Target
from antemortem_action.risks.model import Finding, Item


def match_guards(session: Session, strays: Sequence[GuardLine], items: Sequence[Item]) -> list[Target]:
    """The lines that answer an item after all. The request does not change when the author adopts other guards."""
    risks = [item for item in items if not isinstance(item, Finding) or item.is_risk or item.doubted]
    if not risks:
        return []
    text = prompts.fill(
        "match_guards",
        lines=prompts.listing({"line": number, "text": line.text} for number, line in enumerate(strays, 1)),
        items=prompts.listing({"id": item.id, "failure": item.statement, "proposed": item.proposal} for item in risks),
    )
    answer = session.ask(Task("match-guards", GuardMatches, text, bare=True))
    ids = {item.id for item in risks}
    return [
        (strays[each.line - 1], each.id) for each in answer.matches if 0 < each.line <= len(strays) and each.id in ids
    ]


def check_kept(session: Session, items: Sequence[Item], further: Sources) -> None:
    """Set on each adopted guard whether the code has it. Raises a `Failure` where that could not be established."""
    promised: dict[str, Item] = {}
    for item in items:
        if item.guard and not item.waived:
            item.guard.kept = "unknown"
            promised.setdefault(item.guard.text, item)
    if not promised:
        return
    locator = Locator((session.evidence + further).files)

    def accepted(answer: GuardsKept, asked: Sequence[Item]) -> dict[str, Kept]:
        given = {item.id: [each for each in answer.guards if each.id == item.id] for item in asked}
        return {key: kept[0] for key, kept in given.items() if len(kept) == 1 and _shown(kept[0], locator)}

    def task(name: str, asked: Sequence[Item], remark: str = "") -> Task[GuardsKept]:
        guards = prompts.listing(
            {"id": item.id, "risk": item.statement, "guard": item.guard and item.guard.text} for item in asked
        )
        return task_with(
            further, name, GuardsKept, lambda files: prompts.fill("guards_kept", guards=guards, files=files), remark
        )

    asked = list(promised.values())
    results = accepted(session.ask(task("guards-kept", asked)), asked)
    try:
        if left := [item for item in asked if item.id not in results]:
            remark = "\nAn earlier answer missed or repeated these, or quoted code that is not in the files."
            repair = task("guards-kept-repair", left, remark)
            results |= accepted(session.ask(repair, keep=lambda new: len(accepted(new, left)) == len(left)), left)
    finally:
        for item in items:
            if item.guard and not item.waived and (kept := results.get(promised[item.guard.text].id)):
                item.guard.kept, item.guard.kept_note = kept.status, kept.note
                item.guard.kept_evidence = locator.verify(kept.evidence)[0]
    if unsettled := [item.id for item in asked if item.id not in results]:
        raise ContentError(
            f"The model gave no verified answer on whether the code keeps the guard for {', '.join(unsettled)}.",
            "Run again to retry, or use a stronger model.",
        )


def _shown(kept: Kept, locator: Locator) -> bool:
    evidence, unverified = locator.verify(kept.evidence)
    return not unverified and (kept.status != "present" or bool(evidence))
