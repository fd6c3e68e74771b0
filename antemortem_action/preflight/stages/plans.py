"""The first stage, recon: the gate itself. With a model, the gate's review of the diff is the review stage too."""

from dataclasses import replace

from antemortem_action import pipeline
from antemortem_action.errors import named
from antemortem_action.gate.report import Blocker, Report, ReviewReport, RunMetadata
from antemortem_action.plan.discover import touched
from antemortem_action.plan.model import GuardLine
from antemortem_action.plan.places import PlanFile
from antemortem_action.policy.patterns import covered_by
from antemortem_action.preflight.session import Session
from antemortem_action.preflight.stages.review import Review
from antemortem_action.preflight.state import Promise, Raised
from antemortem_action.risks.guards import is_placeholder
from antemortem_action.risks.model import Risk

_INTENT = "the intent"
_AGENT = "agent"


def recon(session: Session, run: pipeline.Run, *, accept_command: str) -> list[Blocker]:
    """Run the gate on the session's commit, and return what blocks. If nothing does, the run advances.

    An agent reviews in one submission later on, so the gate's review is put to it only if a plan's risk blocks, which
    the code may have handled.
    """
    run, by_agent = _on_commit(session, run), run.model.provider == _AGENT
    found = pipeline.find_plans(run)
    if by_agent:
        report = pipeline.check(replace(run, policy=replace(run.policy, review=False)), found)
        if (
            found.code
            and any(blocker.item for blocker in report.blocking)
            and all(e.decision for e in report.documents)
        ):
            report = pipeline.check(replace(run, options=replace(run.options, fresh=False, forget=False)), found)
    else:
        if found.code and run.policy.review and all(plan.guards_only for plan in found.plans):
            found = replace(found, plans=[*found.plans, _intent_as_plan(session.run.intent)])
        report = pipeline.check(run, found)
    reviewed = report.review if report.review and not report.review.skipped else None
    session.notices += report.notices
    session.run.guards, session.run.risk = _promises(report, touched(found.code)), report.risk
    if reviewed:
        _keep_open(session, report)
    session.save()
    if not report.passed:
        return [_explained(blocker, report, accept_command) for blocker in report.blocking]
    _pass_recon(session, report)
    if reviewed and not by_agent and not session.run.unresolved("review"):
        _pass_review(session, report, reviewed)
    return []


def _on_commit(session: Session, run: pipeline.Run) -> pipeline.Run:
    """The run, with the commit in place of the working tree, and with the risks that the user has accepted."""
    base, head = session.snapshots()
    branch = run.branch or pipeline.Branch(base, ())
    accepted = [each for each in session.run.raised if each.by_gate and each.status == "accepted"]
    branch = replace(
        branch,
        base=base,
        changes=session.changes(),
        mentions={**branch.mentions, _INTENT: session.run.intent},
        waivers=[GuardLine(each.id, each.reason, 0, waiver=True, by="the user") for each in accepted],
    )
    return replace(run, snapshot=head, policy=session.policy, branch=branch)


def _intent_as_plan(intent: str) -> PlanFile:
    """For a change without a plan. Like a merged one, it tells the review what is meant, and is not analysed."""
    plan = PlanFile(_INTENT, intent.encode(errors="replace"), is_description=True, guards_only=True)
    return replace(plan, merged=plan)


def _promises(report: Report, changed: list[str]) -> list[Promise]:
    """Every guard line, also one whose risk is gone: the code may have closed it by keeping the promise."""
    found: dict[tuple[str, str], Promise] = {}
    for plan in report.documents:
        statements = {risk.guard.text: risk.statement for risk in plan.risks if risk.guard}
        begun = any(any(map(covered_by(listed), changed)) for listed in plan.files)
        for line in plan.guard_lines:
            if not line.waiver and not is_placeholder(line.text):
                promise = Promise(
                    id=f"g{len(found) + 1}",
                    plan=plan.path,
                    risk=statements.get(line.text, line.id),
                    guard=line.text,
                    recon="unknown" if begun else None,
                )
                found.setdefault((plan.path, line.text), promise)
    return list(found.values())


def _keep_open(session: Session, report: Report) -> None:
    """Record what the gate's review found in the code, so that it stays open if the agent takes over the review."""
    run, manifest = session.run, Review(session).manifest("review")
    run.raised = [each for each in run.raised if not each.by_gate or each.status == "accepted"]
    for blocker in report.blocking:
        if blocker.reason == "code_has_risk" and (risk := report.risk_of(blocker)):
            place, message = _place(risk), risk.statement
            run.raised.append(
                Raised(id=risk.id, stage="review", place=place, message=message, manifest=manifest, by_gate=True)
            )


def _explained(blocker: Blocker, report: Report, accept_command: str) -> Blocker:
    """The blocker with its risk spelt out, since a preflight reply does not hold the report."""
    risk = report.risk_of(blocker)
    if risk is None:
        return blocker
    said = [blocker.message, risk.statement, risk.deciding[0]]
    if risk.in_code:
        said += [f"It is at {_place(risk)}.", risk.fix]
    update: dict[str, str | None] = {"message": " ".join(filter(None, said))}
    if blocker.document == _INTENT:
        fix = f'Fix the code, and commit. If the user accepts the risk: {accept_command} {risk.id} "<why>"'
        update |= {"document": None, "path": None, "fix": fix}
    return blocker.model_copy(update=update)


def _pass_recon(session: Session, report: Report) -> None:
    session.notices += [
        f"`{ghost.was}` changed, and {ghost.finding} of {ghost.document} was a GHOST because of it: {ghost.hypothesis}"
        for ghost in report.returned_ghosts
    ]
    plans = [plan for plan in report.documents if plan.path != _INTENT and (plan.risks or plan.state != "gone")]
    if not plans:
        session.finish("skipped", reason="No plan changed.")
        return
    doubts = ("NEEDS_MORE_EVIDENCE", "DO_NOT_PROCEED")
    gaps = [f"{plan.path} is {plan.decision}." for plan in plans if plan.decision in doubts]
    gaps += [
        f"{plan.path} accepts the risk {risk.id}: {risk.guard.text}"
        for plan in plans
        for risk in plan.risks
        if risk.guard and risk.waived and risk.guard.line
    ]
    decisions = {plan.path: plan.decision for plan in plans}
    session.finish("green", plans=decisions, judge=_judge(report.spending), gaps=gaps)


def _pass_review(session: Session, report: Report, review: ReviewReport) -> None:
    risks = [risk for plan in report.documents for risk in plan.risks if risk.review]
    findings = [
        {"severity": risk.severity, "place": _place(risk), "message": risk.statement} for risk in risks if risk.in_code
    ]
    session.notices += ["The review found ({severity}) at {place}: {message}".format_map(each) for each in findings]
    gaps = list(Review(session).gaps("review", []))
    gaps += [
        f"The review found no code for a guard: {risk.guard.text}"
        for risk in risks
        if risk.stands and risk.guard and not risk.waived
    ]
    judge = _judge([review.run_metadata])
    session.finish("green", judge=judge, files=len(review.files), findings=findings, gaps=gaps)


def _judge(answered: list[RunMetadata]) -> str:
    """Whose answers these are. If any is the agent's own, the whole stage is."""
    known = [each for each in answered if each.provider]
    if not known or any(each.provider == _AGENT for each in known):
        return _AGENT
    return named(f"{each.model} ({each.provider})" for each in known)


def _place(risk: Risk) -> str:
    return named(map(str, risk.deciding[1])) or "no quoted line"
