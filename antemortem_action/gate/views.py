"""`classifications`, `new_traps` and `risk_register`: the one list of risks, under the names that scripts read."""

from collections.abc import Iterable
from typing import Any

from antemortem_action.risks.model import RANK, Risk

View = dict[str, Any]

_KEPT = {"GHOST": "present", "REAL": "missing", "UNRESOLVED": "unknown"}


def classifications(risks: Iterable[Risk]) -> list[View]:
    return [_finding(risk) for risk in risks if risk.origin == "trap"]


def new_traps(risks: Iterable[Risk]) -> list[View]:
    return [_finding(risk) for risk in risks if risk.origin in ("classifier", "review")]


def risk_register(risks: Iterable[Risk]) -> list[View]:
    return [_row(risk) for risk in register(risks)]


def register(risks: Iterable[Risk]) -> list[Risk]:
    """The risks that an analyst raised, the gravest first."""
    raised = (risk for risk in risks if risk.analysts)
    return sorted(raised, key=lambda risk: (RANK[risk.severity], RANK[risk.likelihood]), reverse=True)


def status(risk: Risk) -> str:
    """A row's status. A fix that is only proposed mitigates nothing."""
    if risk.waived or risk.severity == "low":
        return "ACCEPTED"
    return "MITIGATED" if risk.resolution else "UNMITIGATED"


def _common(risk: Risk) -> View:
    evidence = risk.closed.evidence if risk.closed else risk.evidence
    view = risk.model_dump(include={"id", "severity", "unverified", "guard", "carried"})
    if view["guard"]:
        review = None if risk.waived else risk.review
        view["guard"] |= {
            "kept": _KEPT.get(review.label) if review else None,
            "kept_note": review.note if review else "",
            "kept_evidence": [each.model_dump() for each in review.evidence] if review else [],
        }
    return view | {
        "evidence": [each.model_dump() for each in evidence],
        "citation": str(evidence[0]) if evidence else None,
    }


def _finding(risk: Risk) -> View:
    view = _common(risk)
    first = view["evidence"][0] if view["evidence"] else {}
    return view | {
        "hypothesis": risk.statement,
        "label": "GHOST" if risk.closed else risk.label,
        "sub_label": None if risk.closed else risk.sub_label,
        "note": risk.closed.note if risk.closed else risk.note,
        "confidence": risk.confidence,
        "remediation": (risk.fix or None) if risk.in_plan and not _needs_new_plan(risk) else None,
        "doubted": False,
        "duplicate_of": None,
        "evidence_snippet": first.get("snippet"),
        "evidence_hash": first.get("hash"),
    }


def _row(risk: Risk) -> View:
    return _common(risk) | {
        "failure_mode": risk.statement,
        "likelihood": risk.likelihood,
        "analysts": risk.analysts,
        "mitigation": None if _needs_new_plan(risk) else risk.fix or None,
        "challenge": None,
        "also": risk.also,
        "trap": None if risk.origin == "analyst" else risk.id,
        "status": status(risk),
    }


def _needs_new_plan(risk: Risk) -> bool:
    """In these views, a high risk has no remedy where the plan itself has to change."""
    return risk.severity == "high" and risk.fix_kind != "guard"
