"""Ghosts that come back: a change alters lines because of which a merged plan's risk was dismissed."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from antemortem_action import limits
from antemortem_action.committed.import_antemortem import completed
from antemortem_action.committed.load import load
from antemortem_action.errors import ContentError
from antemortem_action.evidence.anchors import Anchors
from antemortem_action.evidence.citation import Citation
from antemortem_action.evidence.quotes import Locator
from antemortem_action.evidence.reader import Reader
from antemortem_action.evidence.source import SourceFile
from antemortem_action.gate.report import DocumentReport, ReturnedGhost
from antemortem_action.plan.places import Places, is_markdown
from antemortem_action.policy.model import Policy
from antemortem_action.policy.patterns import report_path
from antemortem_action.ports import Change, Snapshot
from antemortem_action.risks.model import Risk

_CITED_PATH = re.compile(rb'"citation"\s*:\s*"([^"]*):[\d-]+"|"path"\s*:\s*"((?:[^"\\]|\\.)*+)"')


def returned_ghosts(base: Snapshot, head: Snapshot, policy: Policy, changes: Sequence[Change]) -> list[ReturnedGhost]:
    """The dismissed risks whose evidence the change alters. `base` is the merge base. No model is asked."""
    altered = {change.previous_path or change.path: change for change in changes if change.status != "added"}
    reports = _reports(base, policy, altered) if altered else {}
    cited = {citation.path for report in reports.values() for _, citation in _proofs(report, altered)}
    before = _sources(base, policy, cited)
    after = _sources(head, policy, [altered[path].path for path in before if altered[path].status != "removed"])
    ghosts = []
    for path, report in reports.items():
        plan = _moved(path, Places(head, policy), altered)
        found = list(_returned(plan, report, altered, before, after)) if plan else []
        if found and not _is_renewed(plan, report, head, policy, changes):
            ghosts += found
    return ghosts


def _reports(base: Snapshot, policy: Policy, altered: Collection[str]) -> dict[str, DocumentReport]:
    """The report of each merged plan that names an altered file. They are fetched together, and few are parsed."""
    paths, places = base.paths(), Places(base, policy)
    stored = {path for path in paths if path.endswith(".json")}
    folders = dict.fromkeys(map(posixpath.dirname, filter(is_markdown, paths)))
    plans = [path for path in paths if report_path(path) in stored and places.plan_of(path) == path]
    plans += [folder for folder in folders if report_path(folder) in stored and folder in places.all]
    entries = {plan: base.entry(report_path(plan)) for plan in plans}
    real = {plan: at.real for plan, at in entries.items() if at.kind == "file" and at.size <= limits.REPORT_BYTES}
    content = base.read(sorted(set(real.values()))) if real else {}
    spellings = {
        json.dumps(path, ensure_ascii=escaped)[1:-1].encode(errors="replace")
        for path in altered
        for escaped in (True, False)
    }
    reports = {}
    for plan, path in real.items():
        if any((one or other) in spellings for one, other in _CITED_PATH.findall(content[path])):
            with suppress(ContentError):
                if isinstance(report := load(content[path]).content, DocumentReport):
                    reports[plan] = report
    return reports


def _proofs(report: DocumentReport, altered: Collection[str]) -> Iterator[tuple[Risk, Citation]]:
    """Each citation of an altered file on which a GHOST or a refutation rests."""
    for risk in report.risks:
        for citation in risk.deciding[1] if risk.closed or risk.label == "GHOST" else ():
            if citation.revision != "plan" and citation.path in altered:
                yield risk, citation


def _sources(snapshot: Snapshot, policy: Policy, paths: Collection[str]) -> dict[str, SourceFile]:
    files = Reader(snapshot, policy, named=paths).files(paths)
    return {path: file for path, file in files if isinstance(file, SourceFile)}


def _moved(plan: str, head: Places, altered: Mapping[str, Change]) -> str:
    """The plan's path after the change. Empty if it is deleted, and so assumes nothing any more."""
    if head.exists(plan):
        return plan
    for old, change in altered.items():
        if change.status == "renamed" and plan in (old, posixpath.dirname(old)):
            return change.path if plan == old else posixpath.dirname(change.path)
    return ""


def _returned(
    plan: str,
    report: DocumentReport,
    altered: Mapping[str, Change],
    before: Mapping[str, SourceFile],
    after: Mapping[str, SourceFile],
) -> Iterator[ReturnedGhost]:
    """One report's returned ghosts. Only lines that still stood before the change count."""
    for risk, citation in _proofs(report, before):
        path, old = altered[citation.path].path, before[citation.path]
        was = Locator([old]).relocate(citation, any_layout=True) if citation.snippet else completed(citation, old)
        if was and not (path in after and _survives(was, old, after[path])):
            yield ReturnedGhost(
                document=plan,
                finding=risk.id,
                hypothesis=risk.statement or f"Trap {risk.id} of the plan.",
                note=risk.deciding[0],
                was=was,
                path=path,
                line=Anchors(was, after[path]).nearest_line() if path in after else None,
            )


def _survives(was: Citation, old: SourceFile, new: SourceFile) -> bool:
    """Whether the cited lines still stand. If a copy of them is gone, the one found has to lead back to them."""
    now = Locator([new]).relocate(was.model_copy(update={"path": new.path}), any_layout=True)
    if now and len(Anchors(was, new).copies) < len(Anchors(was, old).copies):
        return Anchors(now, old).place() == (was.start, was.end)
    return now is not None


def _is_renewed(plan: str, merged: DocumentReport, head: Snapshot, policy: Policy, changes: Sequence[Change]) -> bool:
    """Whether the change brings a report that verifies, and that was made from other files than the merged one."""
    if not any(change.path == report_path(plan) and change.status != "removed" for change in changes):
        return False
    from antemortem_action.committed.audit import audit_committed
    from antemortem_action.evidence.prepared import read

    found = audit_committed(read(Places(head, policy).read([plan])[plan], head, policy, changes), policy)
    return found.report.decision is not None and not found.imported and found.report.receipt != merged.receipt
