"""The sentences that every format shares. All are plain text."""

from antemortem_action.gate.report import Blocker, DocumentReport, Reason, Report
from antemortem_action.render.text import clip, count

QUOTE_VERIFIED = "“Quote verified” proves that the code exists, not that the reasoning holds."
NO_DOCUMENTS = "This change adds or edits no antemortem document, so no plan was analysed."

# For one and for many, the gravest reason first.
_WHY: dict[Reason, tuple[str, str]] = {
    "decision": ("plan must not proceed as written", "plans must not proceed as written"),
    "invalid_document": ("plan is not valid", "plans are not valid"),
    "not_evaluated": ("plan was not evaluated", "plans were not evaluated"),
    "unverified_citation": ("finding has an unverified quote", "findings have unverified quotes"),
    "guard_not_adopted": ("high-severity risk needs a guard", "high-severity risks need a guard"),
    "guard_not_kept": ("guard is missing from the code", "guards are missing from the code"),
    "ghost_returned": ("dismissed trap may be back", "dismissed traps may be back"),
    "document_required": ("a plan is required", ""),
    "attestation_required": ("a preflight attestation is required", ""),
    "needs_human": ("a person has to approve", ""),
}
_PER_PLAN = ("decision", "invalid_document", "not_evaluated")


def headline(report: Report) -> str:
    """Pass or fail, and why, in under 200 characters. Nothing in it comes from a plan or a model."""
    if report.passed:
        return f"Antemortem passed: {_why_passed(report)}"
    reasons = [_why_failed(report, reason) for reason in dict.fromkeys(each.reason for each in blockers(report))]
    more = f"; and {count(len(reasons) - 3, 'more reason')}" if len(reasons) > 3 else ""
    return clip(f"Antemortem failed: {'; '.join(reasons[:3])}{more}", 199)


def no_documents(report: Report) -> str:
    """A run that failed may have missed the plans, so it does not say that there are none."""
    return NO_DOCUMENTS if report.passed and not report.documents else ""


def caveat(report: Report) -> str:
    return QUOTE_VERIFIED if any(item.evidence for document in report.documents for item in document.items) else ""


def blockers(report: Report) -> list[Blocker]:
    """The gravest first. A risk that stops the plan is not also listed as lacking a guard, which would not help."""
    stopped = {(each.document, each.item) for each in report.blocking if each.reason == "decision" and each.item}
    shown = [
        each
        for each in report.blocking
        if each.reason != "guard_not_adopted" or (each.document, each.item) not in stopped
    ]
    return sorted(shown, key=lambda each: list(_WHY).index(each.reason))


def _why_failed(report: Report, reason: Reason) -> str:
    one, many = _WHY[reason]
    found = [each for each in blockers(report) if each.reason == reason]
    if not many:
        return one
    if reason not in _PER_PLAN:
        return count(len(found), one, many)
    paths = {each.document for each in found if each.document}
    if not paths:
        return "the change was not evaluated" if reason == "not_evaluated" else f"a {one.replace('plan', 'file')}"
    decisions = {document.decision for document in report.documents if document.path in paths}
    if reason == "decision" and decisions == {"NEEDS_MORE_EVIDENCE"}:
        one, many = "plan needs more evidence", "plans need more evidence"
    return f"the {one}" if len(paths) == len(report.documents) == 1 else count(len(paths), one, many)


def _why_passed(report: Report) -> str:
    if not report.documents:
        ghosts = len(report.returned_ghosts)
        return "no plan to check" + (f", but {count(ghosts, *_WHY['ghost_returned'])}" if ghosts else "")
    if report.decision is None:
        return "nothing blocks, but not every plan has a decision"
    guards = {
        (document.path, item.guard.line): item.guard.kept
        for document in report.documents
        for item in document.items
        if item.guard
    }
    answered = f", {count(len(guards), 'risk')} answered" if guards else ""
    if missing := list(guards.values()).count("missing"):
        answered += f", but {count(missing, *_WHY['guard_not_kept'])}"
    return {
        "SAFE_TO_PROCEED": "safe to proceed, no risk found",
        "PROCEED_WITH_GUARDS": f"proceed with guards{answered}",
        "NEEDS_MORE_EVIDENCE": "nothing blocks, but more evidence is needed",
        "DO_NOT_PROCEED": "policy lets it through, but the decision is do not proceed",
    }[report.decision]


def decision(document: DocumentReport) -> str:
    return f"Decision: {document.decision}." if document.decision else "No decision."


def revisions(document: DocumentReport) -> list[str]:
    """Whether the critic and the debate changed the decision."""
    said = []
    if document.decision_before_critic:
        said.append(f"The critic changed the decision: without it, {document.decision_before_critic}.")
    if document.decision_before_debate:
        said.append(f"The debate changed the decision: without it, {document.decision_before_debate}.")
    return said


def usage(report: Report) -> list[str]:
    """Who answered, what it cost, and which answers are not new."""
    runs = [document.run_metadata for document in report.documents]
    models = dict.fromkeys(
        f"`{run.model}` ({run.provider})" if run.provider not in ("", run.model) else f"`{run.model}`"
        for run in runs
        if run.model
    )
    calls, reused = sum(run.calls for run in runs), sum(run.reused for run in runs)
    tokens = report.usage
    said = [clip(", ".join(models), 200)] if models else []
    if runs:
        said.append(count(calls, "model call") if calls else "no model call")
    if reused:
        said.append(f"{count(reused, 'stored answer')} reused")
    if spent := tokens.input + tokens.cache_read + tokens.cache_write + tokens.output:
        said.append(
            f"tokens: {tokens.input:,} input, {tokens.cache_read:,} cache read, "
            f"{tokens.cache_write:,} cache write, {tokens.output:,} output"
        )
    if calls or spent:
        said.append(_dollars(report.cost))
    if own := sum(run.self_reported for run in runs):
        said.append(f"{count(own, 'report')} self-reported: committed by the author, not obtained by this check")
    return said


def _dollars(cost: float | None) -> str:
    if cost is None:
        return "price not known"
    return "under 0.01 USD" if 0 < cost < 0.005 else f"{cost:,.2f} USD"
