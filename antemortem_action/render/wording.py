"""The sentences that every format shares. All are plain text."""

from collections.abc import Iterable, Iterator

from antemortem_action.gate.report import Blocker, DocumentReport, Reason, Report
from antemortem_action.render.text import clip, count

QUOTE_VERIFIED = "“Quote verified” proves that the code exists, not that the reasoning holds."

# For one and for many, the gravest reason first.
_WHY: dict[Reason, tuple[str, str]] = {
    "decision": ("plan must not proceed as written", "plans must not proceed as written"),
    "code_has_risk": ("high-severity risk is in the code", "high-severity risks are in the code"),
    "task_not_done": ("ticked task is not done", "ticked tasks are not done"),
    "invalid_document": ("plan is not valid", "plans are not valid"),
    "not_evaluated": ("plan was not evaluated", "plans were not evaluated"),
    "guard_not_adopted": ("high-severity risk needs a guard", "high-severity risks need a guard"),
    "guard_not_kept": ("guard is missing from the code", "guards are missing from the code"),
    "unverified_citation": ("risk has an unverified quote", "risks have unverified quotes"),
    "ghost_returned": ("dismissed trap may be back", "dismissed traps may be back"),
    "document_required": ("a plan is required", ""),
    "attestation_required": ("a preflight attestation is required", ""),
    "needs_human": ("a person has to approve", ""),
}
_PER_PLAN = ("decision", "invalid_document", "not_evaluated")
_PASSED = {
    None: "nothing blocks",
    "SAFE_TO_PROCEED": "safe to proceed",
    "PROCEED_WITH_GUARDS": "proceed with guards",
    "NEEDS_MORE_EVIDENCE": "nothing blocks, but more evidence is needed",
    "DO_NOT_PROCEED": "policy lets it through, but the decision is do not proceed",
}


def headline(report: Report) -> str:
    """Pass or fail, and why, in under 200 characters. Nothing in it comes from a plan or a model."""
    if not report.blocking:
        return f"Antemortem passed: {'; '.join(_why_passed(report))}"
    verdict = "was overridden" if report.override else "would fail" if report.advisory else "failed"
    distinct = dict.fromkeys(each.reason for each in gravest_first(report.blocking))
    reasons = [why_failed(report, reason) for reason in distinct]
    more = f"; and {count(len(reasons) - 3, 'more reason')}" if len(reasons) > 3 else ""
    return clip(f"Antemortem {verdict}: {'; '.join(reasons[:3])}{more}", 199)


def subhead(report: Report) -> str:
    """What the headline needs beside it. A run that failed may have missed the plans, so it does not say "none"."""
    said = ["This check is advisory, so it blocks nothing."] if report.advisory else []
    if report.override:
        said.append(f"`{report.override.by}` let this commit pass: {report.override.reason}")
    if report.review and report.review.left_out:
        unread = count(len(report.review.left_out), "changed file was", "changed files were")
        said.append(f"{unread} not reviewed: see “Files left out”.")
    if not (report.blocking or report.documents):
        said.append("This change adds, edits or names no plan, so none was analysed.")
    return " ".join(said)


def gravest_first(blocking: Iterable[Blocker]) -> list[Blocker]:
    return sorted(blocking, key=lambda each: list(_WHY).index(each.reason))


def why_failed(report: Report, reason: Reason) -> str:
    one, many = _WHY[reason]
    found = [each for each in report.blocking if each.reason == reason]
    if not many:
        return one
    if reason not in _PER_PLAN:
        return count(len(found), one, many)
    paths = {each.document for each in found if each.document}
    if not paths:
        return "the change was not evaluated" if reason == "not_evaluated" else f"a {one.replace('plan', 'file')}"
    if reason == "not_evaluated":
        # A cause that stops every plan is given once.
        paths |= {plan.path for plan in report.documents if plan.gaps}
    decisions = {plan.decision for plan in report.documents if plan.path in paths}
    if reason == "decision" and decisions == {"NEEDS_MORE_EVIDENCE"}:
        one, many = "plan needs more evidence", "plans need more evidence"
    return f"the {one}" if len(paths) == len(report.documents) == 1 else count(len(paths), one, many)


def _why_passed(report: Report) -> Iterator[str]:
    yield (
        _PASSED[report.decision]
        if report.documents
        else "the review found no blocker"
        if report.review
        else "no plan to check"
    )
    risks = report.risks
    if answered := sum(risk.resolution not in (None, "refuted") for risk in risks):
        yield f"{count(answered, 'risk')} answered"
    if remaining := sum(risk.grave and not risk.resolution for risk in risks):
        yield count(remaining, "high-severity risk remains", "high-severity risks remain")
    if report.returned_ghosts:
        yield count(len(report.returned_ghosts), *_WHY["ghost_returned"])
    if report.review and report.review.skipped:
        yield "the code was not reviewed"


def review(report: Report) -> str:
    if report.review is None:
        return "No code was reviewed."
    return report.review.skipped or f"The code was reviewed: {count(len(report.review.files), 'changed file')}."


def remarks(plan: DocumentReport) -> Iterator[str]:
    """What a reader should know about how the decision came about."""
    if plan.decision_before_critic:
        yield f"The critic changed the decision: without it, {plan.decision_before_critic}."
    if plan.decision_before_debate:
        yield f"The debate changed the decision: without it, {plan.decision_before_debate}."
    if plan.run_metadata.self_reported:
        yield "This is self-reported: read from a report that the author committed."


def caveat(report: Report) -> str:
    return QUOTE_VERIFIED if any(risk.deciding[1] for risk in report.risks) else ""


def usage(report: Report) -> list[str]:
    """Who answered, what it cost, and which answers are not new."""
    runs = report.spending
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
    if spent := tokens.prompt + tokens.output:
        said.append(
            f"tokens: {tokens.input:,} input, {tokens.cache_read:,} cache read, "
            f"{tokens.cache_write:,} cache write, {tokens.output:,} output"
        )
    if calls or spent:
        said.append(_dollars(report.cost))
    return said


def _dollars(cost: float | None) -> str:
    if cost is None:
        return "price not known"
    return "under 0.01 USD" if 0 < cost < 0.005 else f"{cost:,.2f} USD"
