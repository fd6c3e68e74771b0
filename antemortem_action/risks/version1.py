"""The findings and register rows of format version 1, as risks. Reports and stored records both hold them."""

from collections.abc import Mapping, Sequence
from typing import Any

from antemortem_action.risks.guards import is_placeholder
from antemortem_action.risks.merge import merged
from antemortem_action.risks.model import CLASSIFIER, Origin, Risk

Json = Mapping[str, Any]

_SHARED = ("id", "severity", "likelihood", "evidence", "unverified", "guard", "carried", "also", "note", "confidence")
_RULINGS = {"present": "GHOST", "missing": "REAL", "unknown": "UNRESOLVED"}


def risks_of(findings: Sequence[Json], rows: Sequence[Json]) -> list[Risk]:
    """Raises a `ValueError`, `KeyError` or `TypeError` where an item is damaged."""
    risks = [*map(_of_finding, findings), *map(_of_row, rows)]
    repeats = ((item["id"], item.get("duplicate_of") or item.get("trap")) for item in (*findings, *rows))
    return merged(risks, [(key, twin) for key, twin in repeats if twin])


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
