"""The first stage: the gate itself on the changed plans, with the agent as its model."""

from pathlib import Path

from antemortem_action import pipeline
from antemortem_action.committed.ghosts import returned_ghosts
from antemortem_action.gate.report import Report
from antemortem_action.local.agent import AgentModel, Pending
from antemortem_action.local.answer_store import FolderStore
from antemortem_action.local.commit import CommitTree
from antemortem_action.local.worktree import WorkTree
from antemortem_action.plan.discover import touched
from antemortem_action.preflight.session import Session
from antemortem_action.preflight.state import Promise
from antemortem_action.risks.model import is_placeholder


def recon(session: Session, tree: WorkTree, state: Path) -> tuple[Report, list[Pending]]:
    """The run advances only if nothing is pending and nothing blocks."""
    policy, model = session.policy, AgentModel(state / "requests")
    options = pipeline.Options.of(policy)
    run = pipeline.Run(tree, model, FolderStore(state / "answers"), policy, options, session.changes())
    fork = session.run.fork
    ghosts = returned_ghosts(CommitTree(session.git, fork), tree, policy, run.changes) if fork else []
    report = pipeline.check(run, returned_ghosts=ghosts, revision=session.head)
    pending = model.settle()
    if pending or not report.passed:
        return report, pending
    session.notices += report.notices
    session.notices += [
        f"`{ghost.was}` changed, and {ghost.finding} of {ghost.document} was a GHOST because of it: {ghost.hypothesis}"
        for ghost in ghosts
    ]
    session.run.guards, session.run.risk = _promises(report, set(touched(run.changes))), report.risk
    if report.documents:
        session.finish("green", plans={each.path: each.decision for each in report.documents}, gaps=_gaps(report))
    else:
        session.finish("skipped", reason="No plan changed.")
    return report, []


def _promises(report: Report, changed: set[str]) -> list[Promise]:
    """Every guard line, also one whose finding is gone: the code may have closed it by keeping the promise."""
    found: dict[tuple[str, str], Promise] = {}
    for plan in report.documents:
        answered = {item.guard.line: (item.statement, item.guard.kept) for item in reversed(plan.items) if item.guard}
        implemented = plan.is_implemented_by(changed)
        for line in plan.guard_lines:
            if not line.waiver and not is_placeholder(line.text):
                risk, kept = answered.get(line.line, (line.id, "unknown" if implemented else None))
                promise = Promise(id=f"g{len(found) + 1}", plan=plan.path, risk=risk, guard=line.text, recon=kept)
                found.setdefault((plan.path, line.text), promise)
    return list(found.values())


def _gaps(report: Report) -> list[str]:
    doubts = ("NEEDS_MORE_EVIDENCE", "DO_NOT_PROCEED")
    return [f"{plan.path} is {plan.decision}." for plan in report.documents if plan.decision in doubts] + [
        f"{plan.path} accepts the risk {item.id}: {item.guard.text}"
        for plan in report.documents
        for item in plan.items
        if item.guard and item.waived
    ]
