"""The decision on one plan."""

from collections.abc import Iterable

from antemortem_action.gate.report import Decision, DocumentReport
from antemortem_action.risks.model import Item


def decide(report: DocumentReport) -> tuple[Decision, str]:
    """The decision and its rationale. The first rule that matches wins."""
    if stoppers := [item for item in report.items if item.stops and not item.waived]:
        return "DO_NOT_PROCEED", f"High severity, with no remedy inside this plan: {_ids(stoppers)}."
    if doubts := list(open_questions(report)):
        return "NEEDS_MORE_EVIDENCE", " ".join(cause for cause, _ in doubts)
    if risks := [finding for finding in report.findings if finding.is_risk or finding.needs_answer]:
        return "PROCEED_WITH_GUARDS", f"Risks remain, each with a remediation or a waiver: {_ids(risks)}."
    if high := [
        item for item in report.items if item.severity == "high" and (item.waived or item in report.risk_register)
    ]:
        return "PROCEED_WITH_GUARDS", f"High-severity risks remain, each with a mitigation or a waiver: {_ids(high)}."
    if report.premortem and report.premortem.verdict != "PASS":
        return "PROCEED_WITH_GUARDS", "Not every analyst answered."
    return "SAFE_TO_PROCEED", "Nothing was found that needs a guard."


def open_questions(report: DocumentReport) -> Iterable[tuple[str, str]]:
    """Each reason for NEEDS_MORE_EVIDENCE, with the way to settle it."""
    more_files = "List the files that settle them."
    if unverified := [item for item in report.items if item.unverified]:
        yield f"Quotes could not be verified: {_ids(unverified)}.", "Run again, or use a stronger model."
    unresolved = [finding for finding in report.classifications if finding.label == "UNRESOLVED"]
    if unresolved and 2 * len(unresolved) >= len(report.classifications):
        yield (
            f"{len(unresolved)} of {len(report.classifications)} traps are unresolved: {_ids(unresolved)}.",
            more_files,
        )
    unwaived = [finding for finding in report.findings if not finding.waived]
    if grave := [each for each in unwaived if each.label == "UNRESOLVED" and each.severity == "high"]:
        yield f"High severity, and unresolved: {_ids(grave)}.", more_files
    if unread := [line.path for line in report.receipt if line.status == "unread"]:
        yield f"Listed files were not read: {', '.join(unread)}.", "Correct the list."
    if bare := [each for each in report.findings if each.is_risk and not each.proposal and not each.guard]:
        yield f"No remediation is known: {_ids(bare)}.", "Answer them under Guards or Accepted risks."


def _ids(items: Iterable[Item]) -> str:
    return ", ".join(item.id for item in items)
