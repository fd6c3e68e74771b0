"""The findings and register rows of format version 1, as risks. Reports and stored records both hold them."""

from collections.abc import Mapping, Sequence
from typing import Any

from antemortem_action.risks.guards import is_placeholder
from antemortem_action.risks.match import with_id
from antemortem_action.risks.model import CLASSIFIER, RANK, Origin, Risk

Json = Mapping[str, Any]

_SHARED = ("id", "severity", "likelihood", "evidence", "unverified", "guard", "carried", "also", "note", "confidence")
_RULINGS = {"present": "GHOST", "missing": "REAL", "unknown": "UNRESOLVED"}


def risks_of(findings: Sequence[Json], rows: Sequence[Json]) -> list[Risk]:
    """Raises a `ValueError`, `KeyError` or `TypeError` where an item is damaged."""
    risks = [*map(_of_finding, findings), *map(_of_row, rows)]
    for item in (*findings, *rows):
        risk, twin = with_id(item["id"], risks), with_id(item.get("duplicate_of") or item.get("trap") or "", risks)
        if risk and twin and risk is not twin and risk.origin != "trap" and (twin.in_plan or risk.is_open_high):
            risks = [_joined(twin, risk) if each is twin else each for each in risks if each is not risk]
    return risks


def _joined(first: Risk, repeat: Risk) -> Risk:
    """One risk of two, under the first's id. The graver one's note, quotes and fix lead."""
    lead = max(first, repeat, key=lambda risk: (risk.in_plan, RANK[risk.severity], risk.fix_kind != "none"))
    names = {
        "id": first.id,
        "statement": first.statement,
        "origin": first.origin,
        "label": "REAL" if first.origin == "trap" and lead.in_plan else lead.label,
        "also": [*first.also, *repeat.wordings],
        "also_ids": [*first.also_ids, repeat.id, *repeat.also_ids],
        "raised_by": repeat.raised_by | first.raised_by,
        "guard": first.guard or repeat.guard,
    }
    return lead.model_copy(update=names)


def _of_finding(item: Json) -> Risk:
    origin: Origin = "classifier" if str(item["id"]).startswith("t_new_") else "trap"
    label = item["label"]
    if item.get("doubted") and item.get("severity") == "high":
        label = "REAL" if origin == "trap" else "NEW"  # A critic's doubt did not clear a high finding.
    own = {"statement": item.get("hypothesis", ""), "label": label, "sub_label": item.get("sub_label")}
    return _risk(item, origin, item.get("remediation"), [CLASSIFIER], own)


def _of_row(item: Json) -> Risk:
    own = {"statement": item["failure_mode"], "label": "NEW", "note": item.get("challenge") or ""}
    return _risk(item, "analyst", item.get("mitigation"), item["analysts"], own)


def _risk(item: Json, origin: Origin, fix: str | None, raisers: Sequence[str], own: Json) -> Risk:
    fields = {name: item[name] for name in _SHARED if name in item}
    if not is_placeholder(fix):
        fields |= {"fix_kind": "guard", "fix": fix}
    guard = item.get("guard") or {}
    if guard.get("kept"):
        evidence = guard.get("kept_evidence", [])
        fields["review"] = {"label": _RULINGS[guard["kept"]], "note": guard.get("kept_note", ""), "evidence": evidence}
    raised_by = dict.fromkeys(raisers, item.get("severity", "medium"))
    return Risk.model_validate({**fields, **own, "origin": origin, "raised_by": raised_by})
