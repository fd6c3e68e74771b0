"""Reviewing a change's code: whether that can be done, and with which material."""

from collections.abc import Callable, Sequence
from functools import partial

from antemortem_action import limits
from antemortem_action.analysis import prompts
from antemortem_action.analysis.freshness import Today
from antemortem_action.analysis.inputs import Branch
from antemortem_action.analysis.linked_plan import LinkedPlan, Listed
from antemortem_action.analysis.material import Material
from antemortem_action.analysis.review.questions import CodeRisks, has_no_code
from antemortem_action.analysis.review.review import Review
from antemortem_action.analysis.review.ticked import task_risks
from antemortem_action.analysis.runs import Runs
from antemortem_action.analysis.shared import Shared, metadata
from antemortem_action.digest import digest
from antemortem_action.errors import ContentError, Failure, SetupError, named
from antemortem_action.evidence.diff import Diff
from antemortem_action.evidence.prepared import named_paths
from antemortem_action.evidence.reader import UNTRACKED, Reader
from antemortem_action.gate.report import ReviewReport, gap
from antemortem_action.ledger.model import Call, Shown
from antemortem_action.ledger.upkeep import open_risks
from antemortem_action.plan.discover import Discovery, touched
from antemortem_action.plan.model import errors_in
from antemortem_action.plan.parse import parse_plan
from antemortem_action.plan.paths import rooted
from antemortem_action.policy.patterns import covered_by, own_files

_RUN_LIMITS = {
    "shown": limits.RUN_SHOWN_BYTES,
    "seconds": limits.RUN_SECONDS,
    "turns": limits.SANDBOX_TURNS,
    "each": limits.LOOKUPS_A_TURN,
}


def review_code(
    shared: Shared, branch: Branch, found: Discovery, plans: Sequence[LinkedPlan], left: Sequence[Call]
) -> tuple[ReviewReport | None, list[Listed]]:
    """The review's report, if code has changed, and all the change's risks with its word on them.

    `left` are the calls about plans that are gone.
    """
    listed = [Listed(risk, plan) for plan in plans for risk in plan.report.risks]
    earlier = [*left, *shared.ledger.about("code")]
    has_blockers = any(claim.lasts for call in earlier for claim in call.claims)
    # A shard that has none of the plans has nothing to hold the code against.
    if not plans and (found.plans or not (branch.intent or has_blockers)):
        return None, []
    if not shared.run.policy.review:
        off = ReviewReport(skipped="The code was not reviewed, since `review` is off.")
        return off if plans and found.code else None, listed
    report = ReviewReport()
    try:
        material = _material(shared, branch, plans, found)
        diff = Diff(material.readers["base"], material.readers["head"], found.code)
        has_tasks = any(next(task_risks(plan), None) for plan in plans)
        if has_no_code(diff, shared.ledger.about("code")):
            if ids := shared.ledger.ids(open_risks(earlier)):
                shared.notices.append(f"No code is left that could have the earlier blockers {named(ids)}.")
            if not (has_tasks or diff.left_out):
                return None, listed
        report.left_out, report.skipped = dict(diff.left_out), _why_not(plans, has_work=bool(diff) or has_tasks)
        today = Today(shared, material, _shown(shared, branch, found, diff))
        risks_now = partial(CodeRisks, today, diff, plans, left, reviewed=not report.skipped)
        listed = (risks := risks_now()).listed
        if not (plans or branch.intent or any(each.risk.severity == "high" for each in listed)):
            return None, []
        _refuse_untracked(diff, shared.ledger.about("code"))
        if not report.skipped:
            listed = _review(today, diff, risks, risks_now, plans, report)
    except Failure as failure:
        report.skipped, report.gaps = "The review of the code could not be done.", [gap("review", failure)]
    return report, listed


def _review(
    today: Today,
    diff: Diff,
    risks: CodeRisks,
    risks_now: Callable[[], CodeRisks],
    plans: Sequence[LinkedPlan],
    report: ReviewReport,
) -> list[Listed]:
    """Asks about all that has no claim that holds. That there are no other risks is one of those."""
    shared = today.shared
    words = [plan.plan.words_digest[:16] for plan in plans if plan.plan] or today.shown.words
    shown, search = today.shown.model_copy(update={"words": words}), not risks.searched.issuperset(words)
    asker = shared.asker("the code")
    try:
        if risks.questions or search:
            Review(shared, asker, today.material, diff, risks).ask(Call(about="code", shown=shown, searched=search))
            risks = risks_now()
        if shared.disputes and (shared.reviews_code or any(each.risk.origin == "task" for each in risks.listed)):
            Review(shared, asker, today.material, diff, risks).hear_disputes(today, shown)
            risks = risks_now()
    finally:
        shared.notices += asker.notices
        report.run_metadata = metadata(asker, today.current(shared.ledger.about("code")), shared.run.options)
    covers = [covered_by(path) for plan in plans for path in plan.report.files]
    report.files = list(diff.paths)
    report.unplanned = [path for path in diff.paths if plans and not any(cover(path) for cover in covers)]
    return risks.listed


def _shown(shared: Shared, branch: Branch, found: Discovery, diff: Diff) -> Shown:
    """The words are those of all the change's plans, also of those that another shard has."""
    follow = shared.run.options.follow
    words = [parse_plan(file).words_digest[:16] for file in found.plans] or [digest(branch.intent.split())[:16]]
    notes = [file.digest for file in shared.notes]
    code = digest(diff.digest, notes, [lookup.search for lookup in diff.related] if follow else [])
    method = digest(prompts.version(), follow, shared.run.options.docs, bool(shared.run.sandbox))
    return Shown(method=method[:16], words=words, code=code[:16])


def _refuse_untracked(diff: Diff, calls: Sequence[Call]) -> None:
    """Taking a file out of git's index hides it from the review, and does not fix what was found in it."""
    blockers = open_risks(calls)
    for claim in (claim for call in calls for claim in call.claims if claim.lasts and claim.risk in blockers):
        for citation in claim.evidence:
            if diff.left_out.get(citation.path) == UNTRACKED:
                raise ContentError(
                    f"The review found {claim.name} in `{citation.path}`, which git no longer tracks.",
                    "Run `git add` on it, or delete it.",
                )


def _why_not(plans: Sequence[LinkedPlan], *, has_work: bool) -> str:
    if any(plan.report.gaps or errors_in(plan.report.problems) for plan in plans):
        return "The code was not reviewed, since a plan could not be analysed."
    return "" if has_work else "The code was not reviewed, since none of the changed files can be sent."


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
    shown = "".join(prompts.plan_block(plan.path, plan.text) for plan in texts) or prompts.intent_block(branch.intent)
    if run.sandbox:
        if not run.options.follow:
            raise SetupError("A sandbox is one of the lookups, and `follow` turns those off.", "Leave out one of them.")
        shown += prompts.fill("review_runs", **_RUN_LIMITS)
    return Material(
        readers={"head": head, "base": base},
        prefix=(prompts.files_block(shared.notes, "team-notes") + shown,),
        identity=digest(
            [plan.words for plan in texts] or shown, [file.digest for file in shared.notes], bool(run.sandbox)
        ),
        notes=shared.notes,
        runs=Runs(run, run.sandbox, head, base) if run.sandbox else None,
        plans={path: text for plan in texts for path, text in plan.texts.items()},
        steps="\n".join(plan.steps for plan in texts),
    )
