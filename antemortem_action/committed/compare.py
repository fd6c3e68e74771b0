"""What moved between two reports. It compares what they say, and verifies nothing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from antemortem_action.errors import ContentError
from antemortem_action.gate.report import Decision, DocumentReport
from antemortem_action.risks.match import likeness, same_failure
from antemortem_action.risks.model import Finding, Item, Row

Kind = Literal["added", "removed", "changed", "same"]


@dataclass(frozen=True)
class Shift:
    field: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class ItemDiff:
    id: str
    change: Kind
    statement: str
    shifts: list[Shift]


@dataclass(frozen=True)
class DocumentDiff:
    path: str
    change: Kind
    decision_before: Decision | None
    decision_after: Decision | None
    shifts: list[Shift]
    findings: list[ItemDiff]
    risk_register: list[ItemDiff]


def compare(before: Sequence[DocumentReport], after: Sequence[DocumentReport]) -> list[DocumentDiff]:
    """Plans are paired by path, but one plan against one plan is compared whatever they are called."""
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
        shifts.insert(0, Shift("plan", old.path, new.path))
    findings = list(_items(old, old.findings, new, new.findings))
    rows = list(_items(old, old.risk_register, new, new.risk_register))
    change = _kind(before, after, bool(shifts or findings or rows))
    return DocumentDiff(path, change, old.decision, new.decision, shifts, findings, rows)


def _items(
    old: DocumentReport, before: Sequence[Item], new: DocumentReport, after: Sequence[Item]
) -> Iterator[ItemDiff]:
    for was, now in _pairs(before, after):
        shifts = _shifts(_facts(was, old), _facts(now, new))
        if was and now and was.id != now.id and shifts:
            shifts.insert(0, Shift("id", was.id, now.id))
        if shifts and (item := now or was):
            yield ItemDiff(item.id, _kind(was, now, True), item.statement or (was.statement if was else ""), shifts)


def _pairs(before: Sequence[Item], after: Sequence[Item]) -> list[tuple[Item | None, Item | None]]:
    """Authors renumber traps and models reword findings, so the words count before the id."""
    rules: list[Callable[[Item, Item], bool]] = [
        lambda was, now: was.id == now.id and was.statement == now.statement,
        lambda was, now: bool(was.statement) and likeness(was.statement, now.statement) == 1,
        lambda was, now: was.id == now.id and (now.carried or not now.named_by_us),
        lambda was, now: was.named_by_us and now.named_by_us and same_failure(was, now),
    ]
    left = dict(enumerate(before))
    partners: dict[int, Item] = {}
    for rule in rules:
        for at, now in enumerate(after):
            key = None if at in partners else next((key for key, was in left.items() if rule(was, now)), None)
            if key is not None:
                partners[at] = left.pop(key)
    return [*((partners.get(at), now) for at, now in enumerate(after)), *((was, None) for was in left.values())]


def _overall(report: DocumentReport) -> dict[str, str | None]:
    return {"decision": report.decision, "premortem": report.premortem.verdict if report.premortem else None}


def _facts(item: Item | None, report: DocumentReport) -> dict[str, str | None]:
    if item is None:
        return {}
    answer = ("waived" if item.waived else "adopted") if item.guard else None
    shared = {"severity": item.severity, "guard": answer, "quote": "unverified" if item.unverified else None}
    if isinstance(item, Finding):
        critic = next((each.status for each in report.critic_results if each.finding_id == item.id), None)
        remedy = ("proposed" if item.proposal else "missing") if item.is_risk else None
        return {"label": item.label, **shared, "critic": critic, "remediation": remedy}
    return {"status": item.status, **shared, "likelihood": item.likelihood} if isinstance(item, Row) else shared


def _shifts(before: dict[str, str | None], after: dict[str, str | None]) -> list[Shift]:
    return [Shift(key, before.get(key), after.get(key)) for key in before | after if before.get(key) != after.get(key)]


def _kind(before: object, after: object, moved: bool) -> Kind:
    return "added" if before is None else "removed" if after is None else "changed" if moved else "same"
