"""Reports of format version 1, which kept findings and register rows apart, and the rules that they were made by."""

import re
from collections.abc import Iterator
from typing import Any

from antemortem_action.evidence.anchors import lines_hash
from antemortem_action.gate.report import Decision, DocumentReport, Report
from antemortem_action.masking import mask
from antemortem_action.risks.guards import is_placeholder
from antemortem_action.risks.match import bare, with_id
from antemortem_action.risks.model import Guard
from antemortem_action.risks.version1 import Json, risks_of

_NO_FIX = re.compile(r"\W*(todo|tbd|fixme|none|n/a)\s*-", re.IGNORECASE)


def document(raw: Json) -> DocumentReport:
    raw = _masked(raw)
    return DocumentReport.model_validate({**raw, "format_version": 2, "risks": risks_of(_findings(raw), _rows(raw))})


def check(raw: Json) -> Report:
    documents = list(map(document, raw.get("documents", [])))
    report = Report.model_validate({**_masked({**raw, "documents": []}), "format_version": 2, "documents": documents})
    risks = {each.path: each.risks for each in documents}
    for blocker in report.blocking:
        blocker.path = blocker.document
        if blocker.item and (risk := with_id(blocker.item, risks.get(blocker.document or "", []))):
            blocker.item = risk.id
    return report


def answers(raw: Json) -> Iterator[tuple[str, Guard]]:
    """Its waivers, and the offered guards of its high risks. No model judged a guard in the author's own words."""
    for item in _masked([*_findings(raw), *_rows(raw)]):
        if item.get("guard"):
            guard = Guard.model_validate(item["guard"])
            if guard.waiver or (_high(item) and bare(guard.text) == bare(_fix(item))):
                yield item["id"], guard


def edits(raw: Json) -> Iterator[str]:
    """Where its conclusions do not follow from its findings and rows."""
    if raw.get("decision") and raw["decision"] != (decision := _decision(raw)):
        yield f"It says {raw['decision']}, but its risks give {decision}."
    if (panel := raw.get("premortem")) and panel["verdict"] != (verdict := _verdict(raw)):
        yield f"It says that the pre-mortem's verdict is {panel['verdict']}, but its risks give {verdict}."
    for item in (*_findings(raw), *_rows(raw)):
        for name, value in _derived(item).items():
            if item.get(name, value) != value:
                yield f"The `{name}` of {item['id']} does not follow from the rest of that risk."


def _decision(raw: Json) -> Decision:
    findings, rows, traps = _findings(raw), _rows(raw), raw.get("classifications", [])
    found = [item for item in findings if item["label"] in ("REAL", "NEW")]
    if any(_high(item) and not _fix(item) and not _waived(item) for item in (*found, *rows)):
        return "DO_NOT_PROCEED"
    unresolved = sum(trap["label"] == "UNRESOLVED" for trap in traps)
    if (
        any(item.get("unverified") for item in (*findings, *rows))
        or 0 < len(traps) <= 2 * unresolved
        or any(item["label"] == "UNRESOLVED" and _high(item) and not _waived(item) for item in findings)
        or any(line["status"] == "unread" for line in raw.get("receipt", []))
        or any(not _fix(item) and not item.get("guard") for item in found)
    ):
        return "NEEDS_MORE_EVIDENCE"
    accepted = any(_high(item) and _waived(item) for item in findings)
    return "PROCEED_WITH_GUARDS" if found or accepted or _verdict(raw) != "PASS" else "SAFE_TO_PROCEED"


def _verdict(raw: Json) -> str:
    high = list(filter(_high, _rows(raw)))
    if not all(map(_fix, high)):
        return "FAIL"
    analysts = (raw.get("premortem") or {}).get("analysts", [])
    return "WARN" if high or not all(analyst.get("verdict") for analyst in analysts) else "PASS"


def _derived(item: Json) -> Json:
    first = item["evidence"][0] if item.get("evidence") else {}
    lines = first and "-".join(map(str, dict.fromkeys((first["start"], first["end"]))))
    status = "MITIGATED" if _fix(item) else "UNMITIGATED"
    return {
        "citation": f"{first['path']}:{lines}" if first else None,
        "evidence_snippet": first.get("snippet"),
        "evidence_hash": first.get("hash"),
        "status": "ACCEPTED" if item.get("severity") == "low" else status,
    }


def _masked(value: Any) -> Any:
    """The JSON with its secrets masked, which version 1 did not do. A hash that fitted its lines still does."""
    if isinstance(value, list):
        return list(map(_masked, value))
    if not isinstance(value, dict):
        return mask(value) if isinstance(value, str) else value
    now = {key: _masked(each) for key, each in value.items()}
    if "snippet" in value and value["hash"] == lines_hash([value["snippet"]]):
        now["hash"] = lines_hash([now["snippet"]])
    return now


def _findings(raw: Json) -> list[Json]:
    return [*raw.get("classifications", []), *raw.get("new_traps", [])]


def _rows(raw: Json) -> list[Json]:
    return list(raw.get("risk_register", []))


def _fix(item: Json) -> str:
    fix: str = item.get("remediation") or item.get("mitigation") or ""
    return "" if is_placeholder(fix) or _NO_FIX.match(fix) else fix


def _high(item: Json) -> bool:
    return item.get("severity") == "high"


def _waived(item: Json) -> bool:
    return bool((item.get("guard") or {}).get("waiver"))
