"""One plan of a change, from its file to its risks and their guards."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from antemortem_action.analysis import prompts
from antemortem_action.analysis.guard_checks import judged
from antemortem_action.analysis.handover import Handover
from antemortem_action.analysis.inputs import Run
from antemortem_action.analysis.material import Material
from antemortem_action.analysis.plan_analysis import Analysis, PlanAnalysis
from antemortem_action.analysis.shared import Shared, metadata
from antemortem_action.digest import digest
from antemortem_action.errors import Failure
from antemortem_action.evidence.prepared import PreparedPlan, outline, read
from antemortem_action.evidence.reader import Reader
from antemortem_action.evidence.receipt import ReceiptLine
from antemortem_action.evidence.source import SourceFile
from antemortem_action.evidence.subject import LEFT_TO_LOOKUPS
from antemortem_action.gate.report import DocumentReport, gap
from antemortem_action.ledger.model import Call, Ledger
from antemortem_action.plan.merged import has_done_status
from antemortem_action.plan.model import GuardLine, Plan
from antemortem_action.plan.parse import parse_plan
from antemortem_action.plan.paths import resolve, rooted
from antemortem_action.plan.places import PlanFile, slug
from antemortem_action.risks.guards import added_waivers, answered, bind, is_placeholder, match_lines
from antemortem_action.risks.match import bare
from antemortem_action.risks.model import Risk

_MERGED_EARLIER = "an earlier pull request"


@dataclass(eq=False)
class LinkedPlan:
    """A plan of the change, and its report as the analysis leaves it.

    `plan` is None if it is unreadable, and `merged` is the plan as the base has it. `unmatched` are its lines that
    answer none of its risks, and `bindings` the trap that each line was written for. With `closed`, the change ends
    it before its guards were kept. `paths` are all that it has had in this change. With `comes_done`, the change adds
    it with a status that says so, and no later change will be held to its guards.
    """

    report: DocumentReport
    plan: Plan | None = None
    merged: Plan | None = None
    unmatched: list[GuardLine] = field(default_factory=list)
    bindings: Mapping[str, str] = field(default_factory=dict)
    decidable: bool = True
    closed: bool = False
    paths: Collection[str] = ()
    comes_done: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        """What a command may call it."""
        return self.report.name, *self.paths, *map(slug, self.paths)

    @property
    def is_under_way(self) -> bool:
        return self.plan is not None and not (self.plan.finished or self.comes_done)

    @property
    def progress(self) -> int:
        """How much of it the author says is done: its ticks, and its status."""
        return self.comes_done + sum(task.ticked for task in (self.plan.tasks if self.plan else ()))


@dataclass(frozen=True)
class Listed:
    """One of the change's risks, and the plan under which it is shown, if any."""

    risk: Risk
    plan: LinkedPlan | None

    @property
    def path(self) -> str:
        return self.plan.report.path if self.plan else ""


def analyse(shared: Shared, file: PlanFile, calls: Sequence[Call]) -> LinkedPlan:
    """`calls` are the ledger's about this plan. What could not be done is in the report's `problems` and `gaps`."""
    run = shared.run
    try:
        merged = parse_plan(file.merged) if file.merged else None
        has_risks = any(claim.lasts for call in calls for claim in call.claims)
        if merged and not has_risks and (plan := parse_plan(file)).edit_since(merged) != "words":
            result = _as_merged(plan, merged)
        else:
            result = _analysed(shared, _prepared(run, file, merged), merged, calls)
        if file.guards_only:
            result.report.files = []
        elif result.plan and run.branch:
            result.report.files = _named_files(result.plan, run.snapshot.paths())
        result.closed, result.comes_done = file.closed, not file.merged and has_done_status(file)
        result.report.added_waivers = added_waivers(result.plan, merged) if result.plan else []
    except Failure as failure:
        result = LinkedPlan(DocumentReport(path=file.path, gaps=[gap("read", failure)]))
    result.report.link = file.link
    result.paths = {file.path, file.previous_path or file.path, *(call.plan for call in calls)}
    return result


def _as_merged(plan: Plan, merged: Plan) -> LinkedPlan:
    """It is not analysed again, so it has no risks, and each of its guards stands alone."""
    report = DocumentReport(**outline(plan), state="merged")
    lines = [line for line in _with_approvals(plan, merged) if not is_placeholder(line.text)]
    return LinkedPlan(report, plan, merged, lines)


def _named_files(plan: Plan, paths: Sequence[str]) -> list[str]:
    listed = (ref.path for ref in rooted(plan, paths).files)
    return list(dict.fromkeys([*listed, *resolve(plan, paths)]))


def _prepared(run: Run, file: PlanFile, merged: Plan | None) -> PreparedPlan:
    gate, follow = run.options.gate, run.options.follow
    if not run.branch:
        return read(file, run.snapshot, run.policy, gate=gate).with_subject(follow=follow)
    prepared = read(file, run.branch.base, run.policy, run.branch.changes, head=run.snapshot, gate=gate)
    prepared = prepared.with_subject(follow=follow)
    # The files that a merged plan lists may have gone since, which is no fault of a later edit.
    old = {ref.path for ref in rooted(merged, run.branch.base.paths()).files} if merged else set()
    excused = {ref.line for ref in prepared.plan.files if ref.path in old}
    receipt = tuple(
        replace(line, status="skipped") if line.status == "unread" and line.path in old else line
        for line in prepared.sources.receipt
    )
    problems = tuple(
        each for each in prepared.problems if each not in prepared.sources.problems or each.line not in excused
    )
    return replace(prepared, sources=replace(prepared.sources, receipt=receipt), problems=problems)


def _analysed(shared: Shared, prepared: PreparedPlan, merged: Plan | None, calls: Sequence[Call]) -> LinkedPlan:
    plan, options = prepared.plan, shared.run.options
    report = DocumentReport(**prepared.outline())
    if not prepared.valid and (options.gate or not prepared.only_lacks_files):
        return LinkedPlan(report, plan, decidable=prepared.only_lacks_files)
    asker, material = shared.asker(plan.path), _material(prepared, shared)
    handover = Handover(shared, prepared, material)
    calls = list(calls) or handover.take()
    analysis = PlanAnalysis(shared, asker, material, prepared, merged, calls).update()
    shared.add(Ledger(bindings=bind(plan.guards, plan.traps) | (bind(merged.guards, merged.traps) if merged else {})))
    bindings = shared.ledger.bindings
    matching = match_lines(plan.guards, analysis.risks, bindings)
    risks, unmatched, gaps = answered(analysis.risks, matching.answers), matching.unmatched, analysis.gaps
    if not gaps and not options.analysts_only:
        try:
            risks, unmatched = judged(shared, asker, material, analysis.risks, matching)
        except Failure as failure:
            gaps = [gap("guards", failure)]
    if not gaps:
        handover.leave(calls)
    report = _with_results(report, analysis, risks, prepared.reader)
    report.gaps, report.register_only = gaps, options.analysts_only
    report.run_metadata = metadata(asker, analysis.calls, options).model_copy(update={"plan_digest": plan.words_digest})
    report.notices = [*matching.notices, *asker.notices]
    if report.needed_files:
        report.notices.append(f"The model asked for what it was not shown: {', '.join(report.needed_files)}.")
    return LinkedPlan(report, plan, merged, unmatched, bindings)


def _with_results(report: DocumentReport, analysis: Analysis, risks: Sequence[Risk], reader: Reader) -> DocumentReport:
    """The report with what the analysis found."""
    report = report.model_copy(
        update=next((dict(call.panel_result) for call in analysis.calls if call.panel_result), {})
    )
    report.risks = [risk if report.enhanced else risk.model_copy(update={"sub_label": None}) for risk in risks]
    report.spec_mutations = [risk.fix for risk in risks if risk.stands and risk.fix_kind == "amend" and risk.fix]
    report.movements = analysis.movements
    followed = dict.fromkeys(line for call in analysis.calls for line in call.followed)
    report.receipt = [*report.receipt, *(_as_read(line, reader) for line in followed)]
    return report


def _as_read(line: ReceiptLine, reader: Reader) -> ReceiptLine:
    """The line of a file that a lookup read, with the digest by which `lint` notices an edit."""
    file = reader.file(line.path) if line.status == "sent" else None
    return replace(line, digest=file.digest) if isinstance(file, SourceFile) else line


def plan_prefix(prepared: PreparedPlan, notes: Sequence[SourceFile], *, follow: bool) -> tuple[str, str]:
    """The notes and the plan, then the files. The review starts as this does, and reads that much from the cache."""
    files, plan = prepared.sources.files, prepared.plan
    sources = prompts.files_block(files) or "No source file is shown.\n"
    unsent = [line.path for line in prepared.sources.receipt if line.note == LEFT_TO_LOOKUPS]
    if follow and (others := dict.fromkeys([*unsent, *prepared.reader.nearby([file.path for file in files])])):
        sources += "\n".join(["<other-files>", *others, "</other-files>\n"])
    return prompts.files_block(notes, "team-notes") + prompts.plan_block(plan.path, plan.text), sources


def _material(prepared: PreparedPlan, shared: Shared) -> Material:
    plan, files = prepared.plan, prepared.sources.files
    return Material(
        readers={"base" if shared.run.branch else "head": prepared.reader},
        prefix=plan_prefix(prepared, shared.notes, follow=shared.run.options.follow),
        identity=digest(plan.words, [(file.path, file.digest) for file in (*files, *shared.notes)]),
        files=files,
        notes=shared.notes,
        plans=plan.texts,
        steps=plan.text if shared.run.options.analysts_only else plan.steps,
    )


def _with_approvals(plan: Plan, merged: Plan) -> Iterator[GuardLine]:
    """The lines of a plan whose words are as they were merged. Its merged waivers need no second approval.

    Once its words change they do, since a waiver that answers no high risk is merged without a peer.
    """
    approved = {(line.id, bare(line.text)) for line in merged.guards if line.waiver}
    for line in plan.guards:
        yield replace(line, by=_MERGED_EARLIER) if line.waiver and (line.id, bare(line.text)) in approved else line
