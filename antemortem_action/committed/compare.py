"""What moved between two reports. It compares what they say, and verifies nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from antemortem_action.errors import ContentError
from antemortem_action.gate.report import Decision, DocumentReport
from antemortem_action.gate.views import status
from antemortem_action.risks.match import twin_of
from antemortem_action.risks.model import Risk

Kind = Literal["added", "removed", "changed", "same"]


@dataclass(frozen=True)
class FieldChange:
    field: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class RiskDiff:
    id: str
    change: Kind
    statement: str
    shifts: list[FieldChange]


@dataclass(frozen=True)
class DocumentDiff:
    """What moved in one plan. `risk_register` has the risks that only analysts raised, and `findings` the rest."""

    path: str
    change: Kind
    decision_before: Decision | None
    decision_after: Decision | None
    shifts: list[FieldChange]
    findings: list[RiskDiff]
    risk_register: list[RiskDiff]


def compare(before: Sequence[DocumentReport], after: Sequence[DocumentReport]) -> list[DocumentDiff]:
    """What moved in each plan. Plans are paired by path, but two single plans whatever they are called."""
    if len(before) == len(after) == 1:
        return [_document(after[0].path or before[0].path, before[0], after[0])]
    old, new = ({report.path: report for report in side} for side in (before, after))
    if "" in old or "" in new:
        raise ContentError(
            "An artifact of the `antemortem` package does not name its plan, and the other report has several or none.",
            "Compare it with the report of one plan.",
        )
    return [_document(path, old.get(path), new.get(path)) for path in sorted(old | new)]


def _document(path: str, before: DocumentReport | None, after: DocumentReport | None) -> DocumentDiff:
    old, new = before or DocumentReport(path=path), after or DocumentReport(path=path)
    shifts = _shifts(_overall(old), _overall(new))
    if old.path and new.path and old.path != new.path:
        shifts.insert(0, FieldChange("plan", old.path, new.path))
    findings: list[RiskDiff] = []
    rows: list[RiskDiff] = []
    for was, now in _pairs(old.risks, new.risks):
        moved = _shifts(_facts(was, old), _facts(now, new))
        if was and now and was.id != now.id and moved:
            moved.insert(0, FieldChange("id", was.id, now.id))
        if moved and (risk := now or was):
            diff = RiskDiff(risk.id, _kind(was, now, True), risk.statement or (was or risk).statement, moved)
            (rows if risk.origin == "analyst" else findings).append(diff)
    change = _kind(before, after, bool(shifts or findings or rows))
    return DocumentDiff(path, change, old.decision, new.decision, shifts, findings, rows)


def _pairs(before: Sequence[Risk], after: Sequence[Risk]) -> list[tuple[Risk | None, Risk | None]]:
    """Each risk with its earlier self. Authors renumber their traps, so the words count before the id."""
    rules: list[Callable[[Risk, Risk], bool]] = [
        lambda was, now: (was.id, was.statement) == (now.id, now.statement),
        lambda was, now: bool(was.statement) and twin_of(was, [now]) is not None,
        lambda was, now: was.id == now.id and (now.carried or now.origin == "trap"),
    ]
    left = dict(enumerate(before))
    partners: dict[int, Risk] = {}
    for rule in rules:
        for at, now in enumerate(after):
            key = None if at in partners else next((key for key, was in left.items() if rule(was, now)), None)
            if key is not None:
                partners[at] = left.pop(key)
    return [*((partners.get(at), now) for at, now in enumerate(after)), *((was, None) for was in left.values())]


def _overall(report: DocumentReport) -> dict[str, str | None]:
    return {"decision": report.decision, "premortem": report.premortem.verdict if report.premortem else None}


def _facts(risk: Risk | None, report: DocumentReport) -> dict[str, str | None]:
    if risk is None:
        return {}
    answer = "waived" if risk.waived else "adopted"
    remedy = "proposed" if risk.fix_kind == "guard" else "missing"
    facts: dict[str, str | None] = {
        "label": "GHOST" if risk.closed else risk.label,
        "severity": risk.severity,
        "guard": answer if risk.guard else None,
        "quote": "unverified" if risk.unverified else None,
        "critic": next((each.status for each in report.critic_results if each.finding_id == risk.id), None),
        "remediation": remedy if risk.stands else None,
        "review": risk.review.label if risk.review else None,
    }
    return facts | {"status": status(risk), "likelihood": risk.likelihood} if risk.origin == "analyst" else facts


def _shifts(before: dict[str, str | None], after: dict[str, str | None]) -> list[FieldChange]:
    return [
        FieldChange(key, before.get(key), after.get(key)) for key in before | after if before.get(key) != after.get(key)
    ]


def _kind(before: object, after: object, moved: bool) -> Kind:
    return "added" if before is None else "removed" if after is None else "changed" if moved else "same"
