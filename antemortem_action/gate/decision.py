"""The decision on one plan, and the pre-mortem's verdict."""

from collections.abc import Iterable, Iterator, Sequence

from antemortem_action.gate.report import Decision, DocumentReport, Premortem, Verdict
from antemortem_action.risks.model import Risk


def decide(report: DocumentReport) -> tuple[Decision, str]:
    """The decision and its rationale. The first rule that matches wins."""
    if stoppers := [risk for risk in report.risks if risk.stops]:
        return "DO_NOT_PROCEED", f"High severity, and no guard can remove it: {_ids(stoppers)}."
    if doubts := list(open_questions(report)):
        return "NEEDS_MORE_EVIDENCE", " ".join(cause for cause, _ in doubts)
    if remaining := [risk for risk in report.risks if risk.is_open_high or (risk.stands and risk.origin != "analyst")]:
        return "PROCEED_WITH_GUARDS", f"Risks remain, each with a fix or a waiver: {_ids(remaining)}."
    if report.premortem and not all(analyst.verdict for analyst in report.premortem.analysts):
        return "PROCEED_WITH_GUARDS", "Not every analyst answered."
    return "SAFE_TO_PROCEED", "Nothing was found that needs a guard."


def open_questions(report: DocumentReport) -> Iterator[tuple[str, str]]:
    """Each reason for NEEDS_MORE_EVIDENCE, with the way to settle it."""
    more_files = "Name the files that settle them in the plan."
    if unverified := [risk for risk in report.risks if risk.unverified]:
        yield f"Quotes could not be verified: {_ids(unverified)}.", "Run again, or use a stronger model."
    found = [risk for risk in report.risks if risk.origin not in ("analyst", "review")]
    unresolved = [risk for risk in found if risk.label == "UNRESOLVED" and not _ruled_on(risk)]
    traps = [risk for risk in unresolved if risk.origin == "trap"]
    if traps and 2 * len(traps) >= len(report.traps):
        yield f"{len(traps)} of {len(report.traps)} of the plan's risks are unresolved: {_ids(traps)}.", more_files
    if high := [risk for risk in unresolved if risk.severity == "high" and not risk.waived]:
        yield f"High severity, and unresolved: {_ids(high)}.", more_files
    if unread := [line.path for line in report.receipt if line.status == "unread" and line.origin == "listed"]:
        yield f"Listed files were not read: {', '.join(unread)}.", "Correct the list."
    if bare := [risk for risk in found if risk.stands and risk.fix_kind == "none" and not risk.guard]:
        yield f"No fix is known: {_ids(bare)}.", "Answer them under Guards or Accepted risks."


def verdict(risks: Iterable[Risk], *, everyone_answered: bool = True) -> Verdict:
    """The pre-mortem's verdict on the risks that analysts raised."""
    high = [risk for risk in risks if risk.is_open_high]
    if any(risk.fix_kind != "guard" for risk in high):
        return "FAIL"
    return "PASS" if everyone_answered and not high else "WARN"


def with_verdicts(premortem: Premortem, risks: Sequence[Risk]) -> Premortem:
    """The pre-mortem with its verdict, and each analyst's, on the risks as they stand now."""
    analysts = [
        each.model_copy(
            update={"verdict": None if each.error else verdict(r for r in risks if each.name in r.analysts)}
        )
        for each in premortem.analysts
    ]
    whole = verdict((risk for risk in risks if risk.analysts), everyone_answered=all(each.verdict for each in analysts))
    return premortem.model_copy(update={"verdict": whole, "analysts": analysts})


def _ruled_on(risk: Risk) -> bool:
    return risk.review is not None and risk.review.label in ("REAL", "GHOST")


def _ids(risks: Iterable[Risk]) -> str:
    return ", ".join(risk.id for risk in risks)
