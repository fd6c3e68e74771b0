"""Why a check fails, and the way back to green. Pure: the same findings always give the same result."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from antemortem_action.errors import named
from antemortem_action.gate.decision import open_questions
from antemortem_action.gate.report import BEST_TO_WORST, Blocker, DocumentReport, Report, ReturnedGhost
from antemortem_action.plan.discover import touched
from antemortem_action.plan.model import errors_in
from antemortem_action.policy.model import POLICY_FILE, Policy
from antemortem_action.policy.patterns import covered_by, matcher
from antemortem_action.ports import Change
from antemortem_action.risks.guards import twin_of
from antemortem_action.risks.model import Item, Level


class Approvals(Protocol):
    """What people did on the pull request. The gate asks only for what it needs."""

    def peer_approved(self) -> bool:
        """Whether somebody with write access, not the author, approved this very head."""

    def auto_merge(self) -> bool: ...

    def environment_approved(self, name: str) -> bool: ...

    def how_to_approve(self) -> str:
        """One sentence that tells a reviewer how to give an approval that counts."""


def conclude(
    documents: Sequence[DocumentReport],
    policy: Policy,
    *,
    changes: Sequence[Change] = (),
    approvals: Approvals | None = None,
    returned_ghosts: Sequence[ReturnedGhost] = (),
    blocking: Sequence[Blocker] = (),
    notices: Sequence[str] = (),
    revision: str | None = None,
) -> Report:
    """The report of a run. Without `approvals`, as on a laptop, what needs a person becomes a notice."""
    risk = risk_level(documents, policy, changes)
    blockers = [*blocking, *(blocker for document in documents for blocker in document_blockers(document, policy))]
    blockers += _undocumented(documents, policy, changes)
    if policy.returned_ghosts == "block":
        replanned = {document.path for document in documents}
        blockers += [_ghost_blocker(ghost) for ghost in returned_ghosts if ghost.document not in replanned]
    waivers = [] if policy.approval.self_waiver else list(_high_waivers(documents))
    if approvals:
        blockers += _unapproved_waivers(waivers, approvals)
        blockers += _unapproved_risk(policy, approvals) if risk == "high" else []
    elif waivers:
        ids = ", ".join(item.id for _, item in waivers)
        notices = [*notices, f"On a pull request, waiving {ids} takes a peer's approval."]
    return Report(
        revision=revision,
        documents=list(documents),
        blocking=blockers,
        risk=risk,
        returned_ghosts=list(returned_ghosts),
        notices=list(notices),
    )


def risk_level(documents: Sequence[DocumentReport], policy: Policy, changes: Sequence[Change]) -> Level:
    """The paths' risk. Findings can only raise it."""
    paths = touched(changes)
    items = [item for document in documents for item in document.items]
    high = any(map(matcher(policy.risk.high_risk_paths), paths)) or any(
        map(matcher(policy.risk.human_review_paths), paths)
    )
    if high or any(item.blocks for item in items):
        return "high"
    found = any(each.is_risk and each.severity == "medium" for report in documents for each in report.findings)
    return "medium" if found or any(map(matcher(policy.risk.medium_risk_paths), paths)) else "low"


def document_blockers(report: DocumentReport, policy: Policy) -> Iterator[Blocker]:
    errors = errors_in(report.problems)
    for problem in errors:
        own = problem.path == report.path
        yield Blocker(
            reason="invalid_document",
            document=report.path,
            line=problem.line if own else None,
            message=problem.cause if own else f"{problem.path}: {problem.cause}",
            fix=problem.fix,
        )
    for cause, fix in dict.fromkeys((gap.cause, gap.fix) for gap in report.gaps):
        yield Blocker(reason="not_evaluated", document=report.path, message=cause, fix=fix)
    if report.decision is None and not errors and not report.gaps:
        yield Blocker(
            reason="not_evaluated", document=report.path, message="The plan has no decision.", fix="Analyse it again."
        )
    yield from _decision_blockers(report, policy)
    for item in report.items:
        yield from _item_blockers(item, report, policy)


def _decision_blockers(report: DocumentReport, policy: Policy) -> Iterator[Blocker]:
    """A decision that is worse than one in `fail_on` fails too."""
    decision = report.decision
    if not decision or all(BEST_TO_WORST.index(decision) < BEST_TO_WORST.index(bar) for bar in policy.fail_on):
        return
    if decision == "DO_NOT_PROCEED":
        items = report.items
        stoppers = [item for item in items if item.stops and not item.waived]
        for item in stoppers:
            if twin_of(item, items) not in stoppers:
                yield Blocker(
                    reason="decision",
                    document=report.path,
                    item=item.id,
                    message=f"DO_NOT_PROCEED: {item.id} is high severity, and no guard inside this plan removes it.",
                    fix="Change the plan so that it cannot happen, or waive it with a reason under Accepted risks.",
                    paste=f"- {item.id}: <why this risk is acceptable>",
                    paste_under="Accepted risks",
                )
        return
    reasons = list(open_questions(report)) or [
        (report.decision_rationale or "", "Change the plan until no risk remains, or loosen `fail-on`.")
    ]
    for cause, fix in reasons:
        yield Blocker(reason="decision", document=report.path, message=f"{decision}: {cause}", fix=fix)


def _item_blockers(item: Item, report: DocumentReport, policy: Policy) -> Iterator[Blocker]:
    if item.unverified:
        yield Blocker(
            reason="unverified_citation",
            document=report.path,
            item=item.id,
            message=f"The evidence for {item.id} is not verified: {item.unverified[0].reason}.",
            fix="Replace the committed report with a new one."
            if report.run_metadata.self_reported
            else "Run again to retry the repair. If it persists, run with `fresh`, or use a stronger model.",
        )
    if _unanswered(item, policy) and not ((twin := twin_of(item, report.items)) and _unanswered(twin, policy)):
        proposal = _pasteable(item.proposal or "<what you will do about it>")
        offered = not (item.stops and policy.fail_on)
        yield Blocker(
            reason="guard_not_adopted",
            document=report.path,
            item=item.id,
            message=f"{item.id} is high severity, and the plan does not answer it.",
            fix="Adopt a guard under Guards, or waive it with a reason under Accepted risks."
            if offered
            else "Change the plan, or waive it with a reason under Accepted risks.",
            paste=f"- {item.id}: {proposal}" if offered else None,
            paste_under="Guards" if offered else None,
        )
    missing = item.guard and item.guard.kept == "missing" and policy.missing_guards == "block"
    if item.guard and missing and not ((twin := twin_of(item, report.items)) and twin.guard == item.guard):
        yield Blocker(
            reason="guard_not_kept",
            document=report.path,
            item=item.id,
            line=item.guard.line,
            message=f"The code lacks the guard that the plan adopts for {item.id}.",
            fix="Implement the guard, and list the file that holds it; or reword the guard to say what the code does.",
        )


def _pasteable(text: str) -> str:
    """One line that does nothing to the plan into which it goes."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).replace("<!--", "<! --").split())


def _unanswered(item: Item, policy: Policy) -> bool:
    return item.needs_answer and not item.guard and not (policy.guards == "proposed" and item.proposal)


def _undocumented(documents: Sequence[DocumentReport], policy: Policy, changes: Sequence[Change]) -> list[Blocker]:
    required, is_plan = matcher(policy.require_document), matcher(policy.documents if policy.require_document else ())
    covers = [covered_by(listed) for document in documents for listed in document.files]
    bare = [
        change.path
        for change in changes
        if any(required(path) and not is_plan(path) for path in touched([change]))
        and not any(cover(path) for path in touched([change]) for cover in covers)
    ]
    if not bare:
        return []
    paths = named(f"`{path}`" for path in bare)
    return [
        Blocker(
            reason="document_required",
            message=f"Policy requires a plan for {paths}, and no plan in this change lists that.",
            fix="Add a plan (`antemortem init NAME`) or update one, and list these files or their folders in it.",
        )
    ]


def _ghost_blocker(ghost: ReturnedGhost) -> Blocker:
    return Blocker(
        reason="ghost_returned",
        message=f"`{ghost.was}` changed, and {ghost.finding} of `{ghost.document}` was a GHOST because of those lines.",
        fix="Analyse that plan again with `antemortem run` and commit its report, or delete an obsolete plan.",
    )


def _high_waivers(documents: Sequence[DocumentReport]) -> Iterator[tuple[str, Item]]:
    for report in documents:
        grave = [item for item in report.items if item.waived and item.severity == "high"]
        yield from ((report.path, item) for item in grave if twin_of(item, report.items) not in grave)


def _unapproved_waivers(waivers: Sequence[tuple[str, Item]], approvals: Approvals) -> list[Blocker]:
    if not waivers or approvals.peer_approved():
        return []
    return [
        Blocker(
            reason="needs_human",
            document=path,
            item=item.id,
            message=f"Waiving {item.id}, which is high severity, takes a peer's approval.",
            fix=f"{approvals.how_to_approve()} A sole maintainer sets `self_waiver = true` under [approval] in "
            f"{POLICY_FILE} on the base branch.",
        )
        for path, item in waivers
    ]


def _unapproved_risk(policy: Policy, approvals: Approvals) -> list[Blocker]:
    mode, environment = policy.approval.mode, policy.approval.environment
    if mode == "manual_merge" and approvals.auto_merge():
        need, fix = "a merge by hand", "Turn auto-merge off, and run this check again."
    elif mode == "peer_review" and not approvals.peer_approved():
        need, fix = "a peer's approval", approvals.how_to_approve()
    elif mode == "environment" and not approvals.environment_approved(environment):
        need = f"an approval of the `{environment}` environment"
        fix = (
            "Have one of its required reviewers approve this workflow run, which needs a job in that environment. "
            "After a rejection it takes a new run."
        )
    else:
        return []
    return [Blocker(reason="needs_human", message=f"This change is high risk, so policy asks for {need}.", fix=fix)]
