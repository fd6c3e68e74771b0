"""Examining a change: each of its plans against the base, then its code against the plans."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Semaphore

from antemortem_action.analysis import prompts
from antemortem_action.analysis.code_risks import CodeRisks
from antemortem_action.analysis.inputs import Branch, Run
from antemortem_action.analysis.material import Material
from antemortem_action.analysis.panel import with_verdicts
from antemortem_action.analysis.run import Analysed, Session, analyse, metadata
from antemortem_action.analysis.succession import Succession
from antemortem_action.digest import digest
from antemortem_action.errors import ContentError, Failure, named
from antemortem_action.evidence.diff import Diff
from antemortem_action.evidence.prepared import named_paths
from antemortem_action.evidence.reader import UNTRACKED, Reader
from antemortem_action.gate.decision import decide
from antemortem_action.gate.report import DocumentReport, ReviewReport, gap
from antemortem_action.plan.discover import Discovery, PlanFile, touched
from antemortem_action.plan.model import GuardLine, errors_in
from antemortem_action.plan.paths import rooted
from antemortem_action.policy.patterns import covered_by, own_files
from antemortem_action.risks.guards import guard_of, is_placeholder, named_by, standing_alone
from antemortem_action.risks.match import bare, twin_of
from antemortem_action.risks.model import Risk
from antemortem_action.store.record import THE_REVIEW, Record
from antemortem_action.threads import together

# Each plan in progress holds its sources in memory several times over.
_PLANS_AT_ONCE = 12
_REMOVED = "The change removes this guard from the merged plan."


@dataclass
class Examined:
    documents: list[DocumentReport] = field(default_factory=list)
    review: ReviewReport | None = None
    notices: list[str] = field(default_factory=list)


def examine(run: Run, found: Discovery, records: Sequence[Record]) -> Examined:
    """`records` are the current ones of the pull request or branch."""
    session = Session(run)
    succession = Succession(session, found.plans, records)
    number, shards = run.shard
    room = Semaphore(_PLANS_AT_ONCE)

    def in_turn(file: PlanFile) -> Analysed:
        with room:
            return analyse(session, file, succession.records_of(file))

    plans = together(partial(in_turn, file) for file in found.plans[number - 1 :: shards])
    result = Examined(notices=succession.notices)
    if run.branch:
        left = succession.left_behind(with_plans=bool(plans)) if number == 1 else []
        plans += _with_code(session, run.branch, found, plans, left, succession.of_review, result)
        _waive(plans, run.branch.waivers, result)
    result.documents = [_finished(plan) for plan in plans]
    result.notices += [*session.notices, *run.model.notices]
    return result


def _with_code(
    session: Session,
    branch: Branch,
    found: Discovery,
    plans: list[Analysed],
    left: list[Analysed],
    earlier: Sequence[Record],
    result: Examined,
) -> list[Analysed]:
    """Reviews the code, if there is any. Gives those of the plans `left` behind whose risks still count."""
    if not plans and not left:
        return []
    everything = [*plans, *left]
    try:
        material = _material(session, branch, everything, found)
        diff = Diff(material.readers["base"], material.readers["head"], found.code)
        _refuse_untracked(diff, earlier)
        if not diff and UNTRACKED not in diff.left_out.values():
            dropped = [risk.id for record in earlier for risk in record.open_risks]
            dropped += [risk.id for plan in left for risk in plan.report.risks if risk.grave]
            if dropped:
                result.notices.append(f"No code is left that could have the earlier blockers {named(dropped)}.")
            left = []
        if diff or diff.left_out:
            result.review = ReviewReport(left_out=dict(diff.left_out), skipped=_why_not(session, diff, plans))
        if result.review and not result.review.skipped:
            _review(session, material, diff, everything, earlier, result.review)
    except Failure as failure:
        result.review = result.review or ReviewReport()
        result.review.skipped, result.review.files = "The review of the code could not be done.", []
        for plan in everything:
            plan.report.gaps.append(gap("review", failure))
    left = [plan for plan in left if plan.report.risks or plan.report.gaps or (result.review and result.review.skipped)]
    if not plans and not left:
        result.review = None
    return left


def _refuse_untracked(diff: Diff, earlier: Sequence[Record]) -> None:
    """Taking a file out of git's index hides it from the review, and does not fix what was found in it."""
    for risk in (risk for record in earlier for risk in record.open_risks):
        for citation in risk.evidence:
            if diff.left_out.get(citation.path) == UNTRACKED:
                raise ContentError(
                    f"The review found {risk.id} in `{citation.path}`, which git no longer tracks.",
                    "Run `git add` on it, or delete it.",
                )


def _why_not(session: Session, diff: Diff, plans: Sequence[Analysed]) -> str:
    if not session.run.policy.review:
        return "The code was not reviewed, since `review` is off."
    if any(plan.report.gaps or errors_in(plan.report.problems) for plan in plans):
        return "The code was not reviewed, since a plan could not be analysed."
    return "" if diff else "The code was not reviewed, since none of the changed files can be sent."


def _review(
    session: Session,
    material: Material,
    diff: Diff,
    plans: Sequence[Analysed],
    earlier: Sequence[Record],
    report: ReviewReport,
) -> None:
    asker, options = session.asker(THE_REVIEW, earlier), session.run.options
    code = CodeRisks(asker, material, diff, plans)
    for plan in plans:
        _add_promises(plan, {risk.id for risk in code.state.risks if risk.origin == "review"})
    gaps = []
    try:
        code.update()
    except Failure as failure:
        gaps.append(gap("review", failure))
        raise
    finally:
        if session.worth_storing(asker, gaps):
            asker.memory.keep(code.state)
        session.notices += [*asker.memory.notices, *asker.budget.notices]
        report.run_metadata = metadata(asker, options)
    covers = [covered_by(path) for plan in plans for path in plan.report.files]
    report.files = list(diff.paths)
    report.unplanned = [path for path in diff.paths if not any(cover(path) for cover in covers)]


def _add_promises(plan: Analysed, found_in_code: set[str]) -> None:
    """Every adopted guard is looked for, also one that answers no known risk."""
    guards = [line for line in plan.strays if not line.waiver and line.id not in found_in_code]
    plan.strays = [line for line in plan.strays if line not in guards]
    plan.report.risks += standing_alone(guards, (risk.id for risk in plan.report.risks))


def _removed_guards(plan: Analysed) -> None:
    """To drop a merged guard is to waive it."""
    if not (plan.plan and plan.merged):
        return
    kept = {bare(line.text) for line in plan.plan.guards if not line.waiver}
    removed = [line for line in plan.merged.guards if not line.waiver and bare(line.text) not in kept]
    for promise in standing_alone(removed, (risk.id for risk in plan.report.risks)):
        if not (risk := twin_of(promise, plan.report.risks)):
            plan.report.risks.append(risk := promise)
        risk.guard = guard_of(GuardLine(risk.id, _REMOVED, 0, waiver=True))


def _material(session: Session, branch: Branch, plans: Sequence[Analysed], found: Discovery) -> Material:
    run = session.run
    texts = [plan.plan for plan in plans if plan.plan]
    hidden = {path for file in found.plans for path in (*file.files, *own_files(file.path))}
    hidden -= set(touched(found.code))
    listed = [path for plan in texts for path in named_paths(rooted(plan, run.snapshot.paths()), run.snapshot)]
    head, base = (
        Reader(snapshot, run.policy, attributes=branch.base, hidden=hidden, named=listed)
        for snapshot in (run.snapshot, branch.base)
    )
    merged_lines = (line for plan in plans if plan.merged for line in plan.merged.guards)
    accepted = prompts.listing({"accepted": line.text} for line in merged_lines if line.waiver)
    shown = "".join(prompts.plan_block(plan.path, plan.text) for plan in texts) or "The change has no plan.\n"
    if accepted != prompts.listing([]):
        shown += f"The team accepted these risks when it merged the plan, so do not raise them:\n{accepted}\n"
    return Material(
        readers={"head": head, "base": base},
        prefix=(prompts.files_block(session.notes, "team-notes") + shown,),
        identity=digest([plan.words for plan in texts], accepted, [file.digest for file in session.notes]),
        notes=session.notes,
        plans={path: text for plan in texts for path, text in plan.texts.items()},
        steps="\n".join(plan.steps for plan in texts),
    )


def _waive(plans: Sequence[Analysed], from_comments: Sequence[GuardLine], result: Examined) -> None:
    """Applies the waivers that could not be placed before the review had raised its risks."""
    for plan in plans:
        _removed_guards(plan)
    for plan in plans:
        plan.strays = [line for line in plan.strays if not (line.waiver and _waive_from_plan(line, plan, plans))]
    for line in from_comments:
        name, _, key = line.id.rpartition(":")
        meant = [plan for plan in plans if name in ("", plan.report.name, plan.report.path)]
        places = [(plan, risk) for plan in meant if (risk := _named(replace(line, id=key), plan))]
        if len(places) == 1:
            places[0][1].guard = guard_of(replace(line, id=key))
        elif places:
            names = [plan.report.name for plan, _ in places]
            name = names[0] if names.count(names[0]) == 1 else places[0][0].report.path
            result.notices.append(f"Several plans have {key}. Waive it as `{name}:{key}`.")
        else:
            result.notices.append(f"The waiver of {line.id} by {line.by} answers no current risk.")


def _waive_from_plan(line: GuardLine, plan: Analysed, plans: Sequence[Analysed]) -> bool:
    """A line waives a risk of its own plan. One that is new may also waive what the review found under another."""
    risk = _named(line, plan)
    if risk is None and not line.by:
        found = (each for other in plans for each in other.report.risks if each.origin == "review")
        risk = named_by(line, list(found), plan.bindings)
    if risk and not (risk.waived and risk.guard and risk.guard.by):
        risk.guard = guard_of(line)
    return risk is not None


def _named(line: GuardLine, plan: Analysed) -> Risk | None:
    return None if is_placeholder(line.text) else named_by(line, plan.report.risks, plan.bindings)


def _finished(plan: Analysed) -> DocumentReport:
    report = plan.report
    if report.premortem:
        report.premortem = with_verdicts(report.premortem, report.risks)
    if not report.gaps and plan.decidable:
        report.decision, report.decision_rationale = decide(report)
        if report.state == "analysed":
            report.notices += [_unused(line, plan) for line in plan.strays if not line.by]
    return report


def _unused(line: GuardLine, plan: Analysed) -> str:
    if (risk := _named(line, plan)) and risk.origin == "review":
        return f"Line {line.line} answers nothing: {risk.id} is in the code, so fix it there."
    return f"Line {line.line} ({line.id or 'no id'}) answers no current risk."
