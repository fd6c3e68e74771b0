"""The result of a whole run: every plan's blockers, and those that concern the change as a whole."""

from collections.abc import Sequence
from typing import Protocol

from antemortem_action.errors import named
from antemortem_action.gate.blockers import document_blockers, review_blockers
from antemortem_action.gate.report import Blocker, DocumentReport, Report, ReturnedGhost, ReviewReport
from antemortem_action.plan.discover import touched
from antemortem_action.policy.model import POLICY_FILE, Policy
from antemortem_action.policy.patterns import covered_by, matcher
from antemortem_action.ports import Change
from antemortem_action.risks.model import Level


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
    review: ReviewReport | None = None,
    changes: Sequence[Change] = (),
    code: Sequence[Change] = (),
    returned_ghosts: Sequence[ReturnedGhost] = (),
) -> Report:
    """The report of a run, approvals aside. `code` are those of the `changes` that are no part of a plan."""
    blockers = [blocker for document in documents for blocker in document_blockers(document, policy)]
    blockers += review_blockers(review, policy) if review else []
    blockers = _once(blockers) + _undocumented(documents, policy, code)
    if policy.returned_ghosts == "block":
        replanned = {document.path for document in documents}
        blockers += [_ghost_blocker(ghost) for ghost in returned_ghosts if ghost.document not in replanned]
    report = Report(documents=list(documents), review=review, blocking=blockers, returned_ghosts=list(returned_ghosts))
    return report.model_copy(update={"risk": risk_level(report, policy, changes)})


def risk_level(report: Report, policy: Policy, changes: Sequence[Change]) -> Level:
    """How risky the change is: by its paths, or more so by the risks that stand."""
    paths, rules = touched(changes), policy.risk
    risks = [risk for risk in report.risks if risk.stands]
    watched = any(any(map(matcher(each), paths)) for each in (rules.high_risk_paths, rules.human_review_paths))
    if watched or any(risk.is_open_high for risk in risks):
        return "high"
    found = any(risk.severity == "medium" and risk.origin != "analyst" for risk in risks)
    return "medium" if found or any(map(matcher(rules.medium_risk_paths), paths)) else "low"


def unapproved(report: Report, policy: Policy, changes: Sequence[Change], approvals: Approvals) -> list[Blocker]:
    """What one pull request still needs from a person."""
    blockers = []
    waivers = waivers_for_a_peer(report, policy)
    if waivers and not approvals.peer_approved():
        fix = (
            f"{approvals.how_to_approve()} Or take the waiver out of the plan, and have a peer comment "
            "`/antemortem waive ID REASON`. A sole maintainer sets `self_waiver = true` under `[approval]` in "
            f"`{POLICY_FILE}` on the base branch."
        )
        for path, key in waivers:
            message = f"Waiving {key} takes a peer's approval."
            blockers.append(Blocker(reason="needs_human", document=path, item=key, message=message, fix=fix))
    if risk_level(report, policy, changes) == "high":
        blockers += _unapproved_risk(policy, approvals)
    return blockers


def waivers_for_a_peer(report: Report, policy: Policy) -> list[tuple[str | None, str]]:
    """The plan and the id of each waiver that rests on the author's word alone.

    A line that the change adds is one even if it answers no risk yet, since it will once it is merged.
    """
    if policy.approval.self_waiver:
        return []
    waived = [(risk.guard, risk, plan) for risk, plan in report.placed if risk.guard and risk.waived]
    found = [
        (plan.path if plan else None, risk.id) for guard, risk, plan in waived if risk.is_open_high and not guard.by
    ]
    names = {(guard.path, guard.line): risk.id for guard, risk, _ in waived}
    for plan in report.documents:
        lines = plan.added_waivers
        found += [(plan.path, names.get((each.path, each.line), each.id or f"line {each.line}")) for each in lines]
    return list(dict.fromkeys(found))


def _once(blockers: Sequence[Blocker]) -> list[Blocker]:
    """A cause that stops every plan, such as a missing key, is given once."""
    distinct: dict[object, Blocker] = {}
    for place, blocker in enumerate(blockers):
        distinct.setdefault(blocker.message if blocker.reason == "not_evaluated" else place, blocker)
    return list(distinct.values())


def _undocumented(documents: Sequence[DocumentReport], policy: Policy, code: Sequence[Change]) -> list[Blocker]:
    required = matcher(policy.require_document)
    changes = [change for change in code if any(map(required, touched([change])))]
    covers = [covered_by(listed) for document in documents for listed in document.files] if changes else []
    bare = [change.path for change in changes if not any(cover(path) for path in touched([change]) for cover in covers)]
    if not bare:
        return []
    paths = named(f"`{path}`" for path in bare)
    return [
        Blocker(
            reason="document_required",
            message=f"Policy requires a plan for {paths}, and no plan of this change names that.",
            fix="Add a plan (`antemortem init NAME`) or update one, and name these files or their folders in it. "
            "If a merged plan does, give its path in the description or a commit message.",
        )
    ]


def _ghost_blocker(ghost: ReturnedGhost) -> Blocker:
    return Blocker(
        reason="ghost_returned",
        message=f"`{ghost.was}` changed, and those lines had ruled out {ghost.finding} of `{ghost.document}`.",
        fix="Analyse that plan again with `antemortem run` and commit its report, or delete an obsolete plan.",
    )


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
