"""Reviewing a change's code: whether that can be done, and with which material."""

from collections.abc import Sequence

from antemortem_action.analysis import prompts
from antemortem_action.analysis.inputs import Branch
from antemortem_action.analysis.linked_plan import LinkedPlan
from antemortem_action.analysis.material import Material
from antemortem_action.analysis.review.code_risks import CodeRisks
from antemortem_action.analysis.review.history import ReviewHistory
from antemortem_action.analysis.shared import Shared, metadata
from antemortem_action.digest import digest
from antemortem_action.errors import ContentError, Failure, named
from antemortem_action.evidence.diff import Diff
from antemortem_action.evidence.prepared import named_paths
from antemortem_action.evidence.reader import UNTRACKED, Reader
from antemortem_action.gate.report import ReviewReport, gap
from antemortem_action.plan.discover import Discovery, touched
from antemortem_action.plan.model import errors_in
from antemortem_action.plan.paths import rooted
from antemortem_action.policy.patterns import covered_by, own_files
from antemortem_action.risks.guards import standing_alone
from antemortem_action.store.record import THE_REVIEW, Record


def review_code(
    shared: Shared,
    branch: Branch,
    found: Discovery,
    plans: Sequence[LinkedPlan],
    gone: Sequence[LinkedPlan],
    earlier: Sequence[Record],
) -> tuple[ReviewReport | None, list[LinkedPlan]]:
    """The review's report, if code has changed, and those of the plans that are `gone` whose risks still count.

    What the review finds, or could not do, goes into the plans' reports. `earlier` are its own records.
    """
    everything = [*plans, *gone]
    if not everything:
        return None, []
    if found.code and not shared.run.policy.review:
        return ReviewReport(skipped="The code was not reviewed, since `review` is off."), list(gone)
    report = ReviewReport()
    try:
        material = _material(shared, branch, everything, found)
        diff = Diff(material.readers["base"], material.readers["head"], found.code)
        report.left_out = dict(diff.left_out)
        _refuse_untracked(diff, earlier)
        if not diff and UNTRACKED not in diff.left_out.values():
            shared.notices += _dropped(gone, earlier)
            gone = []
        if not diff and not diff.left_out:
            return None, []
        report.skipped = _why_not(diff, plans)
        if not report.skipped:
            _review(shared, material, diff, everything, earlier, report)
    except Failure as failure:
        report.skipped = "The review of the code could not be done."
        for plan in everything:
            plan.report.gaps.append(gap("review", failure))
    gone = [plan for plan in gone if plan.report.risks or report.skipped]
    return report if plans or gone else None, gone


def _review(
    shared: Shared,
    material: Material,
    diff: Diff,
    plans: Sequence[LinkedPlan],
    earlier: Sequence[Record],
    report: ReviewReport,
) -> None:
    asker = shared.asker(THE_REVIEW, earlier)
    history = ReviewHistory(asker, material, diff)
    for plan in plans:
        _add_promises(plan, {risk.id for risk in history.state.risks if risk.origin == "review"})
    asker.memory.interim(history.state)
    try:
        asker.memory.keep(CodeRisks(asker, material, diff, plans, history).update())
    except Failure as failure:
        if shared.worth_storing(asker, [gap("review", failure)]):
            asker.memory.keep(history.state)
        raise
    finally:
        shared.notices += [*asker.memory.notices, *asker.budget.notices]
        report.run_metadata = metadata(asker, shared.run.options)
    covers = [covered_by(path) for plan in plans for path in plan.report.files]
    report.files = list(diff.paths)
    report.unplanned = [path for path in diff.paths if not any(cover(path) for cover in covers)]


def _dropped(gone: Sequence[LinkedPlan], earlier: Sequence[Record]) -> list[str]:
    """A notice about the blockers that go with the code, if there are any."""
    ids = [risk.id for record in earlier for risk in record.open_risks]
    ids += [risk.id for plan in gone for risk in plan.report.risks if risk.grave]
    return [f"No code is left that could have the earlier blockers {named(dict.fromkeys(ids))}."] if ids else []


def _refuse_untracked(diff: Diff, earlier: Sequence[Record]) -> None:
    """Taking a file out of git's index hides it from the review, and does not fix what was found in it."""
    for risk in (risk for record in earlier for risk in record.open_risks):
        for citation in risk.evidence:
            if diff.left_out.get(citation.path) == UNTRACKED:
                raise ContentError(
                    f"The review found {risk.id} in `{citation.path}`, which git no longer tracks.",
                    "Run `git add` on it, or delete it.",
                )


def _why_not(diff: Diff, plans: Sequence[LinkedPlan]) -> str:
    if any(plan.report.gaps or errors_in(plan.report.problems) for plan in plans):
        return "The code was not reviewed, since a plan could not be analysed."
    return "" if diff else "The code was not reviewed, since none of the changed files can be sent."


def _add_promises(plan: LinkedPlan, found_in_code: set[str]) -> None:
    """Every adopted guard is looked for, also one that answers no known risk, unless the review raised that."""
    guards = [line for line in plan.strays if not line.waiver and line.id not in found_in_code]
    plan.strays = [line for line in plan.strays if line not in guards]
    plan.report.risks += standing_alone(guards, (risk.id for risk in plan.report.risks))


def _material(shared: Shared, branch: Branch, plans: Sequence[LinkedPlan], found: Discovery) -> Material:
    run = shared.run
    texts = [plan.plan for plan in plans if plan.plan]
    hidden = {path for file in found.plans for path in (*file.files, *own_files(file.path))}
    hidden -= set(touched(found.code))
    listed = [path for plan in texts for path in named_paths(rooted(plan, run.snapshot.paths()), run.snapshot)]
    head, base = (
        Reader(snapshot, run.policy, attributes=branch.base, hidden=hidden, named=listed)
        for snapshot in (run.snapshot, branch.base)
    )
    merged_lines = (line for plan in plans if plan.merged for line in plan.merged.guards)
    waivers = [{"accepted": line.text} for line in merged_lines if line.waiver]
    accepted = prompts.listing(waivers)
    shown = "".join(prompts.plan_block(plan.path, plan.text) for plan in texts) or "The change has no plan.\n"
    if waivers:
        shown += f"The team accepted these risks when it merged the plan, so do not raise them:\n{accepted}\n"
    return Material(
        readers={"head": head, "base": base},
        prefix=(prompts.files_block(shared.notes, "team-notes") + shown,),
        identity=digest([plan.words for plan in texts], accepted, [file.digest for file in shared.notes]),
        notes=shared.notes,
        plans={path: text for plan in texts for path, text in plan.texts.items()},
        steps="\n".join(plan.steps for plan in texts),
    )
