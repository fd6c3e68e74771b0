"""The report beside a plan, against today's plan and files. `lint`, `report` and `mode: verify` all ask here."""

import posixpath
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from antemortem_action import limits
from antemortem_action.committed import soundness
from antemortem_action.committed.drift import Recheck, recheck, recheck_legacy
from antemortem_action.committed.import_antemortem import LegacyReport
from antemortem_action.committed.load import Saved, load
from antemortem_action.errors import ContentError, Failure, named
from antemortem_action.evidence.prepared import PreparedPlan, read
from antemortem_action.gate.decision import decide
from antemortem_action.gate.report import Decision, DocumentReport, Gap, Report, gap
from antemortem_action.plan.discover import PlanFile, touched
from antemortem_action.plan.model import GuardLine, Problem, errors_in
from antemortem_action.policy.model import Policy, PremortemOverrides
from antemortem_action.policy.patterns import failure_marker, report_path
from antemortem_action.ports import Change, Snapshot, Usage
from antemortem_action.risks import guards
from antemortem_action.risks.model import is_placeholder


@dataclass(frozen=True)
class Audit:
    """`report` has today's plan, guards and citations, and every problem. With an error it has no decision.

    `recorded` is the decision in the file. `shortfalls` say why a sound report is still too little for the gate.
    """

    report: DocumentReport
    evidence: Recheck = field(default_factory=Recheck)
    recorded: Decision | None = None
    shortfalls: Sequence[Gap] = ()
    legacy: bool = False

    @property
    def sound(self) -> bool:
        return not errors_in(self.report.problems)


def verified_report(
    plan: PlanFile, snapshot: Snapshot, policy: Policy, changes: Sequence[Change] = ()
) -> DocumentReport:
    """`mode: verify`: the plan's committed report, ready for `gate.conclude`. No model is asked."""
    try:
        reading = read(plan, snapshot, policy, changes)
        found = audit_committed(reading, snapshot, policy)
    except Failure as failure:
        return DocumentReport(path=plan.path, gaps=[gap("read", failure)])
    report = found.report
    report.gaps = [*found.shortfalls, *_unchecked_guards(report, policy, changes)]
    if report.gaps:
        report.decision = report.decision_rationale = None
    spent_here = {"calls": 0, "reused": 0, "usage": Usage(), "cost": None}
    report.run_metadata = report.run_metadata.model_copy(update=spent_here)
    return report


def audit_committed(reading: PreparedPlan, snapshot: Snapshot, policy: Policy) -> Audit:
    path = report_path(reading.document.path)
    entry = snapshot.entry(path)
    if entry.kind == "file" and entry.size <= limits.REPORT_BYTES:
        failed = snapshot.entry(failure_marker(reading.document.path)).kind != "missing"
        return audit(reading, snapshot, policy, snapshot.read([entry.real])[entry.real], failed=failed)
    why = {
        "file": f"is over the limit of {limits.REPORT_BYTES / 1e6:g} MB a report",
        "ignored": "is ignored by git",
    }.get(entry.kind, "is not in the repository")
    again = _again(reading, policy)
    if posixpath.isabs(path):
        again = "Move the plan into the repository, and analyse it there. `antemortem lint` checks it where it is."
    missing = _shortfall(f"The plan's report, `{path}`, {why}.", again)
    return Audit(DocumentReport(**reading.outline()), shortfalls=[missing])


def audit(reading: PreparedPlan, snapshot: Snapshot, policy: Policy, data: bytes, *, failed: bool) -> Audit:
    """`data` is the report's file, and `failed` says that the failure marker lies beside it."""
    document, again = reading.document, _again(reading, policy)
    try:
        saved = load(data)
        stored = _of_this_plan(saved, document.path, again)
    except ContentError as error:
        report = DocumentReport(**reading.outline())
        report.problems.append(Problem("error", report_path(document.path), None, error.cause, error.fix))
        return Audit(report)
    report = stored.model_copy(deep=True)
    again = _again(reading, policy, agent=stored.run_metadata.provider == "agent")
    old = saved.content if isinstance(saved.content, LegacyReport) else None
    evidence = recheck_legacy(old, report, reading, snapshot) if old else recheck(report, reading)
    faults = [*_faults(saved, stored, reading, evidence), *soundness.unsupported(report)]
    problems = [
        *_marker(document.path, again, failed),
        *(Problem("error", report_path(document.path), None, cause, again) for cause in faults),
        *(Problem("warning", report_path(document.path), None, cause, again) for cause in _cautions(evidence)),
    ]
    shortfalls = [_legacy_shortfall(again)] if old else _lighter(stored, reading, policy, evidence, again)
    found = Audit(_as_of_today(report, reading, problems), evidence, stored.decision, shortfalls, bool(old))
    _decide(found)
    return found


def _again(reading: PreparedPlan, policy: Policy, *, agent: bool = False) -> str:
    """With the command that makes a report with the gate's settings."""
    flags = {"--premortem": policy.premortem.enabled, "--critic": policy.critic, "--follow": policy.follow}
    command = ["antemortem", "run", reading.document.path, *(flag for flag, on in flags.items() if on)]
    return f"Run `{shlex.join(command + ['--provider', 'agent'] * agent)}`, and commit the report."


def _of_this_plan(saved: Saved, path: str, again: str) -> DocumentReport:
    if isinstance(saved.content, LegacyReport):
        return saved.content.converted(path)
    if isinstance(saved.content, Report):
        raise ContentError("It is the report of a whole check, not of this plan.", f"Move it away. {again}")
    if saved.content.path != path:
        raise ContentError(f"It is the report of another plan, `{saved.content.path}`.", again)
    return saved.content


def _faults(saved: Saved, stored: DocumentReport, reading: PreparedPlan, evidence: Recheck) -> Iterator[str]:
    ours = isinstance(saved.content, DocumentReport)
    if ours and stored.run_metadata.plan_digest != reading.document.digest:
        yield "The plan was edited after the run."
    else:
        yield from soundness.mislabelled(stored, reading.document.traps)
        excused = {line.path for line in stored.receipt if line.status == "skipped"}
        listed = {line.path for line in reading.evidence.receipt if line.origin == "listed"} - excused
        if unread := [path for path in evidence.unseen if path in listed]:
            yield f"The plan lists {named(unread)}, which the run did not read."
    if ours:
        yield from soundness.edited_conclusions(stored)
        yield from soundness.unfinished(stored)
    for item, name in saved.disagreements():
        yield f"The `{name}` of {item} disagrees with the rest of that item."
    for each in evidence.citations:
        if each.state in ("changed", "never_there"):
            verdict = "is stale" if each.state == "changed" else "was never there"
            yield f"The evidence for {each.item} {verdict}: `{each.citation}` {each.why}."


def _cautions(evidence: Recheck) -> Iterator[str]:
    if evidence.edited:
        yield f"Edited since the run, so the labels rest on an earlier version: {named(evidence.edited)}."
    if evidence.unseen:
        yield f"Part of the plan's evidence today, but not seen by the model: {named(evidence.unseen)}."
    if unquoted := [each.item for each in evidence.citations if each.state == "bounds_only"]:
        yield f"It has no quote for {named(unquoted)}, so only the bounds of those lines were checked."


def _marker(path: str, again: str, failed: bool) -> Iterator[Problem]:
    if failed:
        fix = f"{again} To keep the earlier report instead, delete `{failure_marker(path)}`."
        yield Problem("error", report_path(path), None, "The last run failed, so it is from an earlier one.", fix)


def _shortfall(cause: str, fix: str) -> Gap:
    return Gap(task="verify", cause=cause, fix=fix, kind="content")


def _legacy_shortfall(again: str) -> Gap:
    cause = "The report is from the `antemortem` package, and does not record which version of the plan it is about."
    return _shortfall(cause, again)


def _lighter(stored: DocumentReport, reading: PreparedPlan, policy: Policy, evidence: Recheck, again: str) -> list[Gap]:
    causes = " ".join(soundness.lighter(stored, reading, policy, evidence.unseen))
    if replace(reading.document.premortem, output_dir=None) != PremortemOverrides():
        again = f"`run` obeys the frontmatter, so let it ask for no less than the policy does. {again}"
    return [_shortfall(f"The report is lighter than the gate's own analysis. {causes}", again)] if causes else []


def _unchecked_guards(report: DocumentReport, policy: Policy, changes: Sequence[Change]) -> Iterator[Gap]:
    adopted = any(each.guard and not each.waived for each in report.items)
    if policy.missing_guards == "block" and adopted and report.is_implemented_by(touched(changes)):
        yield _shortfall(
            "Policy blocks on guards that the code lacks, and only a model can look for them.",
            'Run the gate with a key and without `verify` (`antemortem check`), or set `missing_guards = "inform"`.',
        )


def _as_of_today(report: DocumentReport, reading: PreparedPlan, problems: Sequence[Problem]) -> DocumentReport:
    """The findings under today's plan. The receipt stays the run's, but for files that need no reading any more."""
    skipped = {line.path: line for line in reading.evidence.receipt if line.status == "skipped"}
    receipt = [skipped.get(line.path, line) if line.status == "unread" else line for line in report.receipt]
    targets = _targets(report, reading.document.guards)
    guards.attach(report.items, targets)
    hypotheses = {trap.id: trap.hypothesis for trap in reading.document.traps}
    for finding in report.classifications:
        finding.hypothesis = hypotheses.get(finding.id, finding.hypothesis)
    outdated = guards.unused(report.guard_lines, [])
    notices = [notice for notice in report.notices if notice not in outdated]
    today = {
        "receipt": receipt,
        "problems": [*reading.problems, *problems],
        "gaps": [],
        "notices": notices + guards.unused(reading.document.guards, targets),
        "run_metadata": report.run_metadata.model_copy(update={"self_reported": True}),
    }
    return report.model_copy(update=reading.outline() | today)


def _targets(report: DocumentReport, lines: Sequence[GuardLine]) -> list[guards.Target]:
    """Every guard is a line of today's plan. The report only says which item the run gave an unchanged line to."""
    given: dict[tuple[str, str], list[str]] = {(line.id, line.text): [] for line in report.guard_lines}
    for item in report.items:
        if item.guard and not is_placeholder(item.guard.text):
            given.get((item.guard.written_id, item.guard.text), []).append(item.id)
    answered = {item.id for item in report.items if item.guard}
    by_id = dict(guards.addressed(lines, report.items, {})[0])
    targets: list[guards.Target] = []
    for line in lines:
        then = given.get((line.id, line.text))
        # The run keeps a line off an id that has passed to another finding, and then that finding has no guard.
        by_its_id = line in by_id and (then is None or by_id[line] in answered)
        targets += [(line, key) for key in then or ([by_id[line]] if by_its_id else [])]
    return targets


def _decide(found: Audit) -> None:
    report = found.report
    report.decision, report.decision_rationale = decide(report) if found.sound else (None, None)
    if report.decision != found.recorded:
        report.decision_before_critic = report.decision_before_debate = None
        if report.decision and found.recorded:
            why = "our rules give" if found.legacy else "with the plan's guards and files of today it is"
            report.notices.append(f"The report says {found.recorded}; {why} {report.decision}.")
