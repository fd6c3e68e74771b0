"""The recon, review and docs stages. One run of the gate decides all three, whether a model or the agent answers."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from antemortem_action import pipeline
from antemortem_action.errors import SetupError, named
from antemortem_action.gate.report import Blocker, Report, RunMetadata
from antemortem_action.ledger.model import Ledger
from antemortem_action.ledger.upkeep import known_risks, open_risks
from antemortem_action.local.commit import CommitTree
from antemortem_action.masking import mask
from antemortem_action.plan.model import GuardLine
from antemortem_action.policy.patterns import matcher
from antemortem_action.preflight.session import Session
from antemortem_action.preflight.stages.commands import DOCS
from antemortem_action.risks.guards import is_placeholder
from antemortem_action.risks.match import RiskName
from antemortem_action.risks.model import Risk

_AGENT = "agent"
_USER = "the user"


def run_gate(session: Session, run: pipeline.Run) -> list[Blocker]:
    """Run the gate on the session's commit, record the stages that it passes, and return what blocks."""
    if run.options.fresh:
        session.run.open_findings, session.run.remembered = [], {}
    if session.run.remembered and (keys := session.run.remembered.keys() - known_risks(_ledger(run))):
        # As after `git clean -x`, which takes the ledger and leaves the run.
        lost = named(sorted(session.run.remembered[key] for key in keys))
        fix = f"Name the --store that has it. Or, if the user agrees to go on without it: {session.run.command} --fresh"
        return [
            Blocker(reason="not_evaluated", message=f"The stored record of the open risks {lost} is lost.", fix=fix)
        ]
    report = pipeline.check(_on_commit(session, run))
    session.notices += report.notices
    session.run.risk = report.risk
    blocking = [report.risk_of(blocker) for blocker in report.blocking if blocker.reason == "code_has_risk"]
    findings = [{"id": risk.id, **_finding(risk)} for risk in blocking if risk and (risk.in_code or report.evaluated)]
    if report.evaluated or findings:
        session.run.open_findings = findings
        session.run.remembered = open_risks(_ledger(run).calls) if findings else {}
    session.start_over()
    if all(_is_about_code(blocker, report) for blocker in report.blocking):
        _pass_recon(session, report)
    if report.passed:
        _pass_review_and_docs(session, report)
    return [_explained(blocker, report, session.run.command) for blocker in report.blocking]


def accept(session: Session, name: str, reason: str) -> None:
    """Keep the user's waiver of a risk in the code, for the gate's next runs. `name` is an id, or `PLAN:ID`."""
    known = [each["id"] for each in session.run.open_findings]
    if RiskName.of(name).id.casefold() not in map(str.casefold, known) and name not in session.run.waivers:
        cause = f"`{name}` is no open risk in the code. Those are: {named(known) or 'none'}."
        raise SetupError(cause, "Name one of them. A plan's risk is accepted in the plan, under Accepted risks.")
    if is_placeholder(reason):
        raise SetupError(f"Accepting {name} takes a reason.", "Say why the user finds the risk acceptable.")
    now = datetime.now(UTC).isoformat()
    session.run.waivers[name] = GuardLine(name, mask(reason)[:1000], 0, waiver=True, by=_USER, at=now)
    session.start_over()


def _ledger(run: pipeline.Run) -> Ledger:
    return run.store.load([], give_up=True).ledger


def _on_commit(session: Session, run: pipeline.Run) -> pipeline.Run:
    """The run, with the commit in place of the working tree, the user's waivers, and the review on."""
    git = session.git
    base, head = CommitTree(git, session.run.fork or git.empty_tree()), CommitTree(git, session.head)
    branch = run.branch or pipeline.Branch(base, ())
    branch = replace(
        branch,
        base=base,
        base_commit=session.run.fork or "",
        changes=session.changes(),
        intent=session.run.intent,
        mentions={**branch.mentions, "the intent": session.run.intent},
        waivers=list(session.run.waivers.values()),
    )
    return replace(run, snapshot=head, policy=replace(session.policy, review=True), branch=branch)


def _is_about_code(blocker: Blocker, report: Report) -> bool:
    """Whether it holds up the review stage, and not recon."""
    unfinished = [gap.cause for gap in report.gaps if gap.task == "review"]
    return blocker.reason in ("code_has_risk", "guard_not_kept", "task_not_done") or blocker.message in unfinished


def _explained(blocker: Blocker, report: Report, command: str) -> Blocker:
    """The blocker with its risk spelt out, since a preflight reply does not hold the report."""
    risk = report.risk_of(blocker)
    if risk is None:
        return blocker
    said = [blocker.message, risk.statement, risk.deciding[0]]
    if risk.in_code:
        said += [f"It is at {_place(risk)}.", risk.fix]
    name = shlex.quote(report.name_of(blocker))
    fix = f'Fix the code, and commit. If the user accepts the risk: {command} --accept {name} "<why>"'
    if blocker.reason != "code_has_risk":
        fix = blocker.fix
    return blocker.model_copy(update={"message": " ".join(filter(None, said)), "fix": fix})


def _pass_recon(session: Session, report: Report) -> None:
    session.notices += [
        f"`{ghost.was}` changed, and {ghost.finding} of {ghost.document} was ruled out by it: {ghost.hypothesis}"
        for ghost in report.returned_ghosts
    ]
    plans = report.documents
    if not plans:
        session.finish("skipped", reason="No plan changed.")
        return
    doubts = ("NEEDS_MORE_EVIDENCE", "DO_NOT_PROCEED")
    gaps = [f"{plan.path} is {plan.decision}." for plan in plans if plan.decision in doubts]
    gaps += [
        f"{plan.path} accepts the risk {risk.id}: {risk.guard.text}"
        for plan in plans
        for risk in plan.risks
        if risk.guard and risk.waived and risk.guard.by != _USER
    ]
    decisions = {plan.path: plan.decision for plan in plans}
    session.finish("green", plans=decisions, judge=_judge([plan.run_metadata for plan in plans]), gaps=gaps)


def _pass_review_and_docs(session: Session, report: Report) -> None:
    """Record both stages from the one review. A finding that quotes documentation belongs to the docs stage."""
    review, is_doc = report.review, matcher(DOCS)
    standing = [risk for risk in report.risks if risk.stands]
    of_docs = [
        risk
        for risk in standing
        if _is_finding(risk) and any(is_doc(each.path) and each.revision != "plan" for each in risk.deciding[1])
    ]
    of_code = [risk for risk in standing if risk not in of_docs]
    common = {"judge": _judge([review.run_metadata] if review else []), "files": len(review.files) if review else 0}
    for risks, unread in ((of_code, list(_unread(session, report))), (of_docs, [])):
        findings = [_finding(risk) for risk in risks if _is_finding(risk)]
        session.finish("green", **common, findings=findings, gaps=[*_left_open(risks), *unread])


def _left_open(risks: Sequence[Risk]) -> Iterator[str]:
    """A gap for each risk that stands and does not block."""
    for risk in risks:
        found = f"a {risk.severity} risk at {_place(risk)}: {risk.statement}"
        if risk.guard and risk.guard.by == _USER:
            yield f"Accepted {found} Reason: {risk.guard.text}"
        elif risk.guard and not risk.waived:
            yield f"The review found no code for a guard: {risk.guard.text}"
        elif _is_finding(risk) and not risk.waived:
            yield f"Left open {found}"


def _unread(session: Session, report: Report) -> Iterator[str]:
    """A gap for each part of the push that the review did not read."""
    if report.review is None:
        yield "No code differs from the base, so there was nothing to review."
    elif report.review.left_out:
        yield f"Content not reviewed: {named(report.review.left_out)}."
    fork, remote = session.run.fork, session.policy.preflight.remote
    if fork and (below := int(session.git.text("rev-list", "--count", fork, "--not", f"--remotes={remote}"))):
        yield f"Not reviewed: {below:,} of the commits of the base, {session.run.base}, which the remote lacks."


def _judge(answered: list[RunMetadata]) -> str:
    """Whose answers these are. If any is the agent's own, the whole stage is."""
    known = [each for each in answered if each.provider]
    if not known or any(each.provider == _AGENT for each in known):
        return _AGENT
    return named(f"{each.model} ({each.provider})" for each in known)


def _is_finding(risk: Risk) -> bool:
    """Whether this review or an earlier one found it in the code."""
    return risk.in_code or risk.origin == "review"


def _finding(risk: Risk) -> dict[str, str]:
    return {"severity": risk.severity, "place": _place(risk), "message": risk.statement}


def _place(risk: Risk) -> str:
    return named(map(str, risk.deciding[1])) or "no quoted line"
