"""The lines that merged GHOSTs rely on, followed from their report to the base, and from there to the head."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from antemortem_action.committed.anchors import Anchors
from antemortem_action.committed.audit import audit_committed
from antemortem_action.committed.import_antemortem import LegacyFinding, LegacyReport, Span
from antemortem_action.committed.load import load
from antemortem_action.digest import squeeze
from antemortem_action.errors import ContentError
from antemortem_action.evidence.citation import Citation
from antemortem_action.evidence.prepared import read
from antemortem_action.evidence.receipt import ReceiptLine
from antemortem_action.evidence.source import SourceFile
from antemortem_action.gate.report import DocumentReport, ReturnedGhost
from antemortem_action.plan.discover import read_plans
from antemortem_action.policy.model import Policy
from antemortem_action.policy.patterns import report_path
from antemortem_action.ports import Change, Snapshot
from antemortem_action.risks.model import Finding


@dataclass(frozen=True)
class _Reliance:
    """One citation of one GHOST. `find` gives its place in a later version of the file."""

    plan: str
    finding: Finding | LegacyFinding
    path: str
    find: Callable[[Anchors], Citation | None]
    receipt: Sequence[ReceiptLine] = ()


def returned(
    reports: Mapping[str, bytes],
    base: Snapshot,
    head: Snapshot,
    policy: Policy,
    altered: Mapping[str, Change],
    changes: Sequence[Change],
) -> list[ReturnedGhost]:
    """`reports` is keyed by the plan, and `altered` by the path that a file has in the base."""
    reliances = [each for plan, data in reports.items() for each in _reliances(plan, data) if each.path in altered]
    before = _anchors(base, {each.path for each in reliances})
    after = _anchors(head, {altered[path].path for path in before if altered[path].status != "removed"})
    ghosts: list[ReturnedGhost] = []
    renewed: dict[str, bool] = {}
    for each in reliances:
        path, plan = altered[each.path].path, altered[each.plan].path if each.plan in altered else each.plan
        was = each.find(before[each.path]) if each.path in before else None
        if was is None or (path in after and _survives(was, before[each.path], after[path])):
            continue
        if plan not in renewed:
            renewed[plan] = _renewed(plan, each.receipt, head, policy, changes)
        if not renewed[plan]:
            ghosts.append(
                ReturnedGhost(
                    document=plan,
                    finding=each.finding.id,
                    hypothesis=each.finding.hypothesis or f"Trap {each.finding.id} of the plan.",
                    note=each.finding.note,
                    was=was,
                    path=path,
                    line=after[path].nearest_line(was) if path in after else None,
                )
            )
    return ghosts


def _reliances(plan: str, data: bytes) -> Iterator[_Reliance]:
    try:
        report = load(data).content
    except ContentError:
        return
    if isinstance(report, DocumentReport):
        for finding in report.findings:
            for citation in finding.evidence if finding.label == "GHOST" else ():
                yield _Reliance(
                    plan, finding, citation.path, partial(Anchors.follow, citation=citation), report.receipt
                )
    elif isinstance(report, LegacyReport):
        for old in report.findings:
            if old.label == "GHOST" and (span := old.span):
                yield _Reliance(plan, old, span.path, partial(_find_legacy, old, span))


def _find_legacy(finding: LegacyFinding, span: Span, anchors: Anchors) -> Citation | None:
    return finding.standing(span, anchors, unedited=False).now


def _anchors(snapshot: Snapshot, paths: Iterable[str]) -> dict[str, Anchors]:
    real = {path: entry.real for path in paths if (entry := snapshot.entry(path)).kind == "file"}
    content = snapshot.read(sorted(set(real.values()))) if real else {}
    return {path: Anchors(SourceFile.of(path, content[real[path]])) for path in real}


def _survives(was: Citation, before: Anchors, after: Anchors) -> bool:
    now = after.follow(was, alone=False)
    if after.copies(was) < before.copies(was):
        # The file lost one of several copies, so the one that is left has to lead back to the cited one.
        back = now and before.follow(now, alone=False)
        return back is not None and back.start == was.start
    if now:
        return True
    # One line means little away from its neighbours: in another block, it is a look-alike.
    far = after.follow(was, alone=True)
    return far is not None and (was.end > was.start or _opener(before, was.start) == _opener(after, far.start))


def _opener(anchors: Anchors, number: int) -> str:
    """The line that opens this line's block, going by indentation. Empty at the top level."""
    *above, own = [line for line in anchors.file.lines[:number] if line and line.strip()]
    return next((squeeze(line) for line in reversed(above) if _indent(line) < _indent(own)), "")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _renewed(
    plan: str, receipt: Sequence[ReceiptLine], head: Snapshot, policy: Policy, changes: Sequence[Change]
) -> bool:
    """Whether the change brings a report that verifies, and that was made from other files than the merged one."""
    if not any(change.path == report_path(plan) and change.status != "removed" for change in changes):
        return False
    reading = read(read_plans(head, [Change(plan, "modified")])[0], head, policy, changes)
    found = audit_committed(reading, head, policy)
    return found.report.decision is not None and not found.legacy and found.report.receipt != list(receipt)
