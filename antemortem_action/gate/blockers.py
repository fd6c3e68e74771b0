"""Why a plan fails the check, and the way back to green. Pure: the same risks always give the same result."""

import re
from collections.abc import Iterable, Iterator

from antemortem_action.gate.decision import open_questions
from antemortem_action.gate.report import (
    BEST_TO_WORST,
    Amendment,
    Blocker,
    Decision,
    DocumentReport,
    Reason,
    ReviewReport,
)
from antemortem_action.masking import MASK
from antemortem_action.plan.model import errors_in
from antemortem_action.plan.places import DESCRIPTION
from antemortem_action.policy.model import Policy
from antemortem_action.risks.guards import as_plan_line, offered_guard
from antemortem_action.risks.model import Risk


def document_blockers(report: DocumentReport, policy: Policy) -> Iterator[Blocker]:
    errors = errors_in(report.problems)
    for problem in errors:
        own = problem.path in (report.path, *report.parts)
        yield Blocker(
            reason="invalid_document",
            document=report.path,
            path=problem.path if own else None,
            line=problem.line if own else None,
            message=problem.cause if own else f"{problem.path}: {problem.cause}",
            fix=problem.fix,
        )
    for cause, fix in dict.fromkeys((gap.cause, gap.fix) for gap in report.gaps):
        yield Blocker(reason="not_evaluated", document=report.path, message=cause, fix=fix)
    if report.decision is None and not errors and not report.gaps:
        yield Blocker(
            reason="not_evaluated", document=report.path, message="The plan was not analysed.", fix="Run it again."
        )
    if report.decision != "DO_NOT_PROCEED" and _fails(report.decision, policy):
        doubts = list(open_questions(report))
        remains = (report.decision_rationale or "", "Change the plan until no risk remains, or loosen `fail-on`.")
        for cause, fix in doubts or [remains]:
            yield Blocker(reason="decision", document=report.path, message=cause, fix=fix)
    yield from _risk_blockers(report.risks, report, policy)


def review_blockers(review: ReviewReport, policy: Policy) -> Iterator[Blocker]:
    """Those that are about no plan."""
    yield from (Blocker(reason="not_evaluated", message=gap.cause, fix=gap.fix) for gap in review.gaps)
    yield from _risk_blockers(review.risks, None, policy)


def _risk_blockers(risks: Iterable[Risk], plan: DocumentReport | None, policy: Policy) -> Iterator[Blocker]:
    for risk in risks:
        if risk.unverified:
            yield _unverified(risk, plan)
        if reason := why_it_blocks(risk, policy):
            yield _blocker(reason, risk, plan) if plan else _without_a_plan(risk)


def why_it_blocks(risk: Risk, policy: Policy) -> Reason | None:
    """The one rule: a high risk blocks until something answers it, and an adopted guard until the code keeps it."""
    if risk.waived or not risk.stands:
        return None
    if risk.origin == "task":
        return "task_not_done" if risk.is_open_high else None
    proposed = (
        policy.guards == "proposed" and risk.is_open_high and risk.fix_kind == "guard" and risk.origin != "review"
    )
    if risk.stops and policy.fail_on:
        return "code_has_risk" if risk.in_code else "decision"
    if risk.guard or proposed:
        return "guard_not_kept" if risk.due and policy.missing_guards == "block" else None
    if not risk.is_open_high:
        return None
    return "code_has_risk" if risk.in_code or risk.origin == "review" else "guard_not_adopted"


def _fails(decision: Decision | None, policy: Policy) -> bool:
    """A decision that is worse than one in `fail_on` fails too."""
    rank = BEST_TO_WORST.index
    return decision is not None and any(rank(decision) >= rank(bar) for bar in policy.fail_on)


def waiver_line(risk_id: str) -> str:
    return f"- {risk_id}: <why this risk is acceptable>"


def _without_a_plan(risk: Risk) -> Blocker:
    message, fix = f"The code has {risk.id}, a high risk.", "Fix the code."
    if not risk.in_code:
        message = f"{risk.id} is still open: its plan is gone, and nothing shows that the code is free of it."
        fix = "Its plan is gone, and it still blocks. Bring the plan back, or prevent it in the code."
    return Blocker(reason="code_has_risk", item=risk.id, message=message, fix=fix)


def _blocker(reason: Reason, risk: Risk, report: DocumentReport) -> Blocker:
    """Its `fix` is what removes the risk. How to waive one depends on where the result is shown."""
    blocker = Blocker(
        reason=reason, document=report.path, item=risk.id, path=report.guards_path or report.path, message="", fix=""
    )
    if report.path != DESCRIPTION:  # Waivers in a description do not count.
        blocker.paste, blocker.paste_under = waiver_line(risk.id), "Accepted risks"
    if reason == "task_not_done":
        blocker.message, blocker.fix = risk.statement, "Do it, or untick it."
        blocker.paste = blocker.paste_under = None
    elif reason == "code_has_risk":
        blocker.message, blocker.fix = f"The code has {risk.id}, a high risk.", "Fix the code."
    elif reason == "decision":
        blocker.message = f"{risk.id} is a high risk, and no guard can remove it."
        blocker.fix, blocker.amend = "Change the plan so that it cannot happen.", _amendment(risk)
    elif risk.due:
        _explain_unproven(blocker, risk)
    else:
        _offer_guard(blocker, risk, report)
    return blocker


def _explain_unproven(blocker: Blocker, risk: Risk) -> None:
    if risk.guard:
        blocker.path, blocker.line = risk.guard.path or blocker.path, risk.guard.line or None
    if risk.in_code:
        blocker.message, blocker.fix = f"The code lacks the guard for {risk.id}.", "Put its guard into the code."
    else:
        blocker.message = f"The review found no code that prevents {risk.id}."
        blocker.fix = "Prevent it in the code. If the code does already, run with `fresh`."


def _offer_guard(blocker: Blocker, risk: Risk, report: DocumentReport) -> None:
    blocker.message = f"{risk.id} is a high risk, and the plan does not answer it."
    blocker.fix = "Paste its guard under `## Guards`, or prevent it in the code."
    if refused := risk.refused_guard:
        blocker.message = f"Line {refused.line} is no guard against {risk.id}. {risk.refusal}".strip()
        blocker.fix = "Say under `## Guards` what will prevent it. A waiver belongs under `## Accepted risks`."
        if report.run_metadata.self_reported:
            blocker.fix += " For a model to judge your words, run `antemortem run` again, and commit the report."
    text = offered_guard(risk) if risk.fix_kind == "guard" else "<what you will do about it>"
    blocker.paste, blocker.paste_under = f"- {risk.id}: {text}", "Guards"


def _amendment(risk: Risk) -> Amendment | None:
    """The step that the risk quotes, with its new wording in place of the quoted words."""
    steps = [citation for citation in risk.evidence if citation.revision == "plan"]
    if risk.fix_kind != "amend" or not steps or MASK in steps[0].snippet or "…" in steps[0].snippet:
        return None
    step = steps[0]
    words = re.sub(r"^\s*([-*+]|\d+[.)])\s+(\[.\]\s+)?", "", step.quote).split()
    found = re.search(r"\s+".join(map(re.escape, words)), step.snippet)
    if not found:
        return None
    rest = step.snippet[found.end() :]
    fix = as_plan_line(risk.fix).removesuffix(".") if rest.startswith(".") else as_plan_line(risk.fix)
    return Amendment(path=step.path, start=step.start, end=step.end, text=step.snippet[: found.start()] + fix + rest)


def _unverified(risk: Risk, report: DocumentReport | None) -> Blocker:
    retry = "Run again. If the quote stays unverified, run with `fresh`, or use a stronger model."
    return Blocker(
        reason="unverified_citation",
        document=report.path if report else None,
        item=risk.id,
        message=f"The evidence for {risk.id} is not verified: {risk.unverified[0].reason}.",
        fix="Replace the committed report with a new one." if report and report.run_metadata.self_reported else retry,
    )
