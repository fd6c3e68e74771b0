"""Checking a plan's committed report against today's plan and files, for `lint`, `report` and verify mode."""

import posixpath
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from antemortem_action import limits
from antemortem_action.committed.drift import CheckedCitation, Drift
from antemortem_action.committed.guards import with_todays_guards
from antemortem_action.committed.load import Saved, load
from antemortem_action.errors import ContentError, Failure, named
from antemortem_action.evidence.prepared import PreparedPlan, outline, read
from antemortem_action.gate.decision import decide
from antemortem_action.gate.report import Decision, DocumentReport, Gap, gap
from antemortem_action.plan.model import Plan, Problem, errors_in
from antemortem_action.plan.parse import parse_plan
from antemortem_action.plan.places import PlanFile
from antemortem_action.policy.model import Policy, PremortemOverrides
from antemortem_action.policy.patterns import PREMORTEM_FILES, failure_marker, report_path
from antemortem_action.ports import Change, Snapshot, Usage
from antemortem_action.risks.model import Risk


@dataclass(frozen=True)
class Audit:
    """A committed report, checked. `report` has today's plan, guards and citations, and with an error no decision.

    `recorded` is the decision in the file. `shortfalls` say why a sound report is still too little for the gate.
    """

    report: DocumentReport
    shortfalls: Sequence[Gap] = ()
    recorded: Decision | None = None
    imported: bool = False
    citations: Sequence[CheckedCitation] = ()
    edited: Sequence[str] = ()
    unseen: Sequence[str] = ()

    @property
    def sound(self) -> bool:
        return not errors_in(self.report.problems)


def verified_report(
    plan: PlanFile, snapshot: Snapshot, policy: Policy, changes: Sequence[Change] = ()
) -> DocumentReport:
    """Verify mode: the plan's committed report, ready for the gate. No model is asked."""
    try:
        prepared = read(plan, snapshot, policy, changes)
        if _is_as_merged(plan, prepared.plan, changes):
            return _merged(prepared.plan, plan.link)
        found = audit_committed(prepared, policy)
    except Failure as failure:
        return DocumentReport(path=plan.path, gaps=[gap("read", failure)])
    report = found.report
    report.link, report.gaps = plan.link, list(found.shortfalls)
    if report.gaps:
        report.decision = report.decision_rationale = None
    spent_here = {"calls": 0, "reused": 0, "usage": Usage(), "cost": None}
    report.run_metadata = report.run_metadata.model_copy(update=spent_here)
    return report


def _is_as_merged(file: PlanFile, plan: Plan, changes: Sequence[Change]) -> bool:
    """Whether the change only ticks, moves or names a merged plan. Its report is about the code before the change."""
    if not file.merged or not plan.valid or Change(report_path(plan.path), "modified") in changes:
        return False
    return not plan.edit_since(parse_plan(file.merged))


def _merged(plan: Plan, link: str) -> DocumentReport:
    report = DocumentReport(**outline(plan), problems=list(plan.problems), state="merged", link=link)
    report.decision, report.decision_rationale = decide(report)
    return report


def audit_committed(prepared: PreparedPlan, policy: Policy) -> Audit:
    """Checks the report that the repository has beside the plan."""
    plan, snapshot = prepared.plan, prepared.reader.snapshot
    path = report_path(plan.path)
    entry = snapshot.entry(path)
    if entry.kind == "file" and entry.size <= limits.REPORT_BYTES and not plan.is_description:
        failed = snapshot.entry(failure_marker(plan.path)).kind != "missing"
        return audit(prepared, policy, snapshot.read([entry.real])[entry.real], failed=failed)
    why = {"file": f"is over the limit of {limits.REPORT_BYTES / 1e6:g} MB a report", "ignored": "is ignored by git"}
    cause, fix = (
        f"The plan's report, `{path}`, {why.get(entry.kind, 'is not in the repository')}.",
        _rerun_advice(plan, policy),
    )
    if plan.is_description:
        cause = "Verify mode takes a committed report, and a pull request's description has none."
        fix = "Put the plan in a file, analyse it with `antemortem run`, and commit both."
    elif posixpath.isabs(path):
        fix = "Move the plan into the repository, and analyse it there. `antemortem lint` checks it where it is."
    return Audit(DocumentReport(**prepared.outline()), [_shortfall(cause, fix)])


def audit(prepared: PreparedPlan, policy: Policy, data: bytes, *, failed: bool) -> Audit:
    """Checks the report in `data`. `failed` says that the failure marker lies beside it."""
    plan, path = prepared.plan, report_path(prepared.plan.path)
    today = DocumentReport(**prepared.outline())
    try:
        saved = load(data)
        stored = _of_this_plan(saved, plan.path, _rerun_advice(plan, policy))
    except ContentError as error:
        today.problems.append(Problem("error", path, None, error.cause, error.fix))
        return Audit(today)
    again = _rerun_advice(plan, policy, stored.run_metadata.provider)
    drift = Drift(stored, prepared, policy, imported=saved.imported)
    if failed:
        fix = f"{again} To keep the earlier report instead, delete `{failure_marker(plan.path)}`."
        today.problems.append(Problem("error", path, None, "The last run failed, so it is from an earlier one.", fix))
    today.problems += [Problem("error", path, None, cause, again) for cause in _errors(saved, stored, prepared, drift)]
    today.problems += [Problem("warning", path, None, cause, again) for cause in _warnings(drift)]
    report = _as_of_today(with_todays_guards(stored, drift.risks, saved.answers, plan), plan, today)
    if report.decision and stored.decision not in (None, report.decision):
        report.notices.append(
            f"The report says {stored.decision}. By today's guards and rules it is {report.decision}."
        )
    shortfalls = _shortfalls(saved, stored, prepared, policy, drift, again)
    return Audit(report, shortfalls, stored.decision, saved.imported, drift.citations, drift.edited, drift.unseen)


def _rerun_advice(plan: Plan, policy: Policy, provider: str = "") -> str:
    """The way to green, with the command that makes a report with the gate's settings."""
    flags = {"--premortem": policy.premortem.enabled, "--critic": policy.critic, "--follow": policy.follow}
    command = ["antemortem", "run", plan.path, *(flag for flag, on in flags.items() if on)]
    if provider in ("agent", "claude-cli", "codex-cli"):
        command += ["--provider", provider]
    return f"Run `{shlex.join(command)}`, and commit the report."


def _of_this_plan(saved: Saved, path: str, again: str) -> DocumentReport:
    if not isinstance(saved.content, DocumentReport):
        raise ContentError("It is the report of a whole check, not of this plan.", f"Move it away. {again}")
    if saved.content.path != path and not saved.imported:
        raise ContentError(f"It is the report of another plan, `{saved.content.path}`.", again)
    return saved.content


def _as_of_today(stored: DocumentReport, plan: Plan, today: DocumentReport) -> DocumentReport:
    """The run's findings under today's plan. The receipt stays the run's, but for files that need no reading now."""
    skipped = {line.path: line for line in today.receipt if line.status == "skipped"}
    report = stored.model_copy(update=outline(plan) | {"problems": today.problems, "gaps": []})
    report.receipt = [skipped.get(line.path, line) if line.status == "unread" else line for line in stored.receipt]
    report.run_metadata = stored.run_metadata.model_copy(update={"self_reported": True})
    report.state = "analysed"
    report.decision, report.decision_rationale = (None, None) if errors_in(report.problems) else decide(report)
    if report.decision != stored.decision:
        report.decision_before_critic = report.decision_before_debate = None
    return report


def _errors(saved: Saved, stored: DocumentReport, prepared: PreparedPlan, drift: Drift) -> Iterator[str]:
    """Why the report fails `lint`."""
    plan = prepared.plan
    if saved.imported or stored.run_metadata.plan_digest in (plan.digest, plan.words_digest):
        yield from _mislabelled(stored, plan)
        excused = {line.path for line in stored.receipt if line.status == "skipped"}
        listed = {line.path for line in prepared.sources.receipt if line.origin == "listed"} - excused
        if unread := [path for path in drift.unseen if path in listed]:
            yield f"The plan lists {named(unread)}, which the run did not read."
    else:
        yield "The plan was edited after the run."
    yield from saved.edits
    for cause in dict.fromkeys(each.cause for each in stored.gaps):
        yield f"Its run was not finished. {cause}"
    if unverified := [risk.id for risk in stored.risks if risk.unverified]:
        yield f"The evidence for {named(unverified)} was never verified."
    doubted = {each.finding_id for each in stored.critic_results if each.status != "CONFIRMED"}
    if unsupported := [risk.id for risk in stored.risks if _lacks_evidence(risk, doubted)]:
        yield f"It labels {named(unsupported)} without evidence."
    for each in drift.citations:
        if each.state in ("changed", "never_there"):
            verdict = "is stale" if each.state == "changed" else "was never there"
            yield f"The evidence for {each.item} {verdict}: `{each.citation}` {each.why}."


def _mislabelled(report: DocumentReport, plan: Plan) -> Iterator[str]:
    traps = {trap.id.casefold(): trap.id for trap in plan.traps}
    labelled = {risk.id.casefold(): risk.id for risk in report.risks if risk.origin == "trap"}
    if missing := [written for key, written in traps.items() if key not in labelled]:
        yield f"It has no label for {named(missing)}."
    if unknown := [written for key, written in labelled.items() if key not in traps]:
        yield f"It labels {named(unknown)}, and the plan has no such risk."
    if repeated := [key for key, times in Counter(risk.id.casefold() for risk in report.risks).items() if times > 1]:
        yield f"It has {named(repeated)} more than once."


def _lacks_evidence(risk: Risk, doubted: Collection[str]) -> bool:
    """A carried risk may have lost its lines. In format version 1, so may one that was `doubted` or an analyst's."""
    if risk.closed and not (risk.closed.evidence or risk.closed.lost):
        return True
    excused = risk.label == "UNRESOLVED" or (
        risk.label != "GHOST" and (risk.carried or risk.analysts or risk.id in doubted)
    )
    return not (risk.evidence or risk.unverified or excused)


def _warnings(drift: Drift) -> Iterator[str]:
    if drift.edited:
        yield f"The model read an earlier version of {named(drift.edited)}."
    if drift.unseen:
        yield f"The model did not read {named(drift.unseen)}, which the plan now takes in."
    if unquoted := [each.item for each in drift.citations if each.state == "bounds_only"]:
        yield f"It has no quote for {named(unquoted)}, so only the bounds of those lines were checked."


def _shortfall(cause: str, fix: str) -> Gap:
    return Gap(task="verify", cause=cause, fix=fix, kind="content")


def _shortfalls(
    saved: Saved, stored: DocumentReport, prepared: PreparedPlan, policy: Policy, drift: Drift, again: str
) -> list[Gap]:
    if saved.imported:
        cause = "The report is from the `antemortem` package, which does not record the version of the plan."
        return [_shortfall(cause, again)]
    if replace(prepared.plan.premortem, output_dir=None) != PremortemOverrides():
        again = f"`run` obeys the frontmatter, so let it ask for no less than the policy does. {again}"
    omitted = "; ".join(_omitted(stored, prepared, policy, drift))
    return (
        [_shortfall(f"The policy asks for more than the report's run did. It lacks {omitted}.", again)]
        if omitted
        else []
    )


def _omitted(report: DocumentReport, prepared: PreparedPlan, policy: Policy, drift: Drift) -> Iterator[str]:
    """What the gate would have done, and the run did not."""
    panel, settings = report.premortem, prepared.settings
    if report.register_only and report.path not in PREMORTEM_FILES:
        yield "the classifier"
    if panel is None and (policy.premortem.enabled or report.register_only):
        yield "the pre-mortem"
    elif panel and policy.premortem.enabled:
        seated = {(analyst.name, analyst.perspective) for analyst in panel.analysts}
        answered = len({analyst.name for analyst in panel.analysts if analyst.verdict})
        if absent := [judge.name for judge in settings.judges if (judge.name, judge.perspective) not in seated]:
            yield f"the analysts {named(absent)}"
        elif answered < settings.threshold:
            yield f"answers from {settings.threshold} analysts (it has {answered})"
        if panel.rounds_allowed < (settings.rounds or 0):
            yield f"up to {settings.rounds} rounds of debate (it allowed {panel.rounds_allowed})"
    if policy.critic and not report.run_metadata.critic:
        yield "the critic"
    if policy.follow and report.needed_files:
        yield "the further files that the model asked for"
    if cut := [line.path for line in report.receipt if line.origin == "mentioned" and line.path in drift.unseen]:
        yield f"{named(cut)}, which the plan mentions"
