"""The sentences that every format shares. All are plain text."""

from collections import Counter
from collections.abc import Iterable, Iterator

from antemortem_action.gate.report import Blocker, Reason, Report
from antemortem_action.render.entries import status
from antemortem_action.render.text import clip, count

QUOTE_VERIFIED = "Quoted lines are verified to exist. The reasoning is a model's."

# For one and for many, the gravest reason first.
_WHY: dict[Reason, tuple[str, str]] = {
    "decision": ("the plan has to change", "plans have to change"),
    "code_has_risk": ("risk is in the code", "risks are in the code"),
    "task_not_done": ("ticked task is not done", "ticked tasks are not done"),
    "invalid_document": ("a plan is not valid", "plans are not valid"),
    "not_evaluated": ("the change was not evaluated", ""),
    "guard_not_adopted": ("risk needs a guard", "risks need a guard"),
    "guard_not_kept": ("guard is missing from the code", "guards are missing from the code"),
    "unverified_citation": ("risk has an unverified quote", "risks have unverified quotes"),
    "ghost_returned": ("ruled-out risk may be back", "ruled-out risks may be back"),
    "document_required": ("a plan is required", ""),
    "attestation_required": ("a preflight attestation is required", ""),
    "needs_human": ("a person has to approve", ""),
}
_PER_PLAN = ("decision", "invalid_document")


def headline(report: Report) -> str:
    """Pass or fail, and why, in under 200 characters. Nothing in it comes from a plan or a model."""
    if not report.blocking:
        return clip(f"Antemortem passed: {'; '.join(_why_passed(report))}", 199)
    verdict = "was overridden" if report.override else "would fail" if report.advisory else "failed"
    distinct = dict.fromkeys(each.reason for each in gravest_first(report.blocking))
    reasons = [_why_failed(report, reason) for reason in distinct]
    more = f"; and {count(len(reasons) - 3, 'more reason')}" if len(reasons) > 3 else ""
    return clip(f"Antemortem {verdict}: {'; '.join(reasons[:3])}{more}", 199)


def subhead(report: Report) -> str:
    """What was examined, and what was not. A run that failed may have missed the plans, so it does not say "none"."""
    said = ["This check is advisory, so it blocks nothing."] if report.advisory else []
    if report.override:
        said.append(f"`{report.override.by}` let this commit pass: {report.override.reason}")
    if not (report.blocking or report.documents):
        said.append("This change adds, edits or names no plan, so none was analysed.")
    if any(plan.run_metadata.self_reported for plan in report.documents):
        said.append("This is self-reported: read from a report that the author committed.")
    if review := report.review:
        said.append(review.skipped or f"The code was reviewed: {count(len(review.files), 'changed file')}.")
        if review.left_out:
            said.append(f"{count(len(review.left_out), 'changed file was', 'changed files were')} left out.")
        if report.tasks:
            done = sum(task.state == "done" for task in report.tasks)
            said.append(f"{done} of {count(len(report.tasks), 'ticked task is', 'ticked tasks are')} in the code.")
        elif report.documents and not review.skipped:
            said.append("There were no ticked tasks to check.")
    elif report.documents:
        said.append("No code was reviewed.")
    return " ".join(said)


def gravest_first(blocking: Iterable[Blocker]) -> list[Blocker]:
    return sorted(blocking, key=lambda each: list(_WHY).index(each.reason))


def _why_failed(report: Report, reason: Reason) -> str:
    one, many = _WHY[reason]
    found = [each for each in report.blocking if each.reason == reason]
    if not many:
        return one
    if reason not in _PER_PLAN:
        return count(len(found), one, many)
    paths = {each.document for each in found if each.document}
    return one if len(paths) < 2 else count(len(paths), one, many)


def _why_passed(report: Report) -> Iterator[str]:
    yield "nothing blocks" if report.documents or report.review else "no plan to check"
    words = Counter(map(status, report.risks))
    yield from (f"{count(words[word], 'risk')} {word}" for word in ("fixed", "promised", "waived") if words[word])
    if remaining := sum(risk.is_open_high and not risk.resolution for risk in report.risks):
        yield count(remaining, "high risk remains", "high risks remain")
    if report.decision == "NEEDS_MORE_EVIDENCE":
        yield "more evidence is needed"
    if report.returned_ghosts:
        yield count(len(report.returned_ghosts), *_WHY["ghost_returned"])
    if report.review and report.review.skipped:
        yield "the code was not reviewed"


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
        said.append(f"{tokens.prompt:,} tokens in, {tokens.output:,} out")
    if calls or spent:
        said.append("price not known" if report.cost is None else _dollars(report.cost))
    return said


def _dollars(cost: float) -> str:
    return "under 0.01 USD" if 0 < cost < 0.005 else f"{cost:,.2f} USD"
