"""One plan's analysis, from its file to its risks and their guards."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from threading import Lock

from antemortem_action import __version__, limits
from antemortem_action.analysis import prompts
from antemortem_action.analysis.ask import Asker
from antemortem_action.analysis.budget import Budget, RunBudget
from antemortem_action.analysis.guard_checks import judged
from antemortem_action.analysis.inputs import Run
from antemortem_action.analysis.material import Material
from antemortem_action.analysis.options import Options
from antemortem_action.analysis.plan_risks import PlanRisks
from antemortem_action.digest import digest
from antemortem_action.errors import Failure
from antemortem_action.evidence.prepared import PreparedPlan, read
from antemortem_action.evidence.reader import Reader
from antemortem_action.evidence.receipt import ReceiptLine
from antemortem_action.evidence.source import SourceFile
from antemortem_action.gate.outline import outline
from antemortem_action.gate.report import DocumentReport, Gap, RunMetadata, gap
from antemortem_action.plan.discover import PlanFile
from antemortem_action.plan.model import GuardLine, Plan
from antemortem_action.plan.parse import parse_plan
from antemortem_action.plan.paths import resolve, rooted
from antemortem_action.risks.guards import answered, bind, is_placeholder, match_lines
from antemortem_action.risks.history import lasting
from antemortem_action.risks.match import bare
from antemortem_action.store.memory import Memory
from antemortem_action.store.record import Record

_MERGED_EARLIER = "an earlier pull request"


class Session:
    """What all the analyses of a run share: the budget, and the team's notes."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.notices: list[str] = []
        self._budget = RunBudget(run.model, run.options.max_run_cost, run.started + run.options.timeout)
        self._notes: list[SourceFile] | None = None
        self._lock = Lock()

    @property
    def notes(self) -> list[SourceFile]:
        """They come from the base, so that a change cannot write its own."""
        run = self.run
        with self._lock:
            if self._notes is None:
                source = (run.branch.trunk or run.branch.base) if run.branch else run.snapshot
                self._notes, notices = _team_notes(Reader(source, run.policy), run.policy.context)
                self.notices += notices
            return self._notes

    def subject(self, file: PlanFile) -> str:
        """`premortem` knows no traps, so it must not take over the gate's record of the same file."""
        return f"{file.path}#register" if self.run.options.analysts_only else file.path

    def asker(self, subject: str, earlier: Sequence[Record]) -> Asker:
        run, options = self.run, self.run.options
        memory = Memory(subject, earlier, run.model, run.store.save, fresh=options.fresh)
        return Asker(run.model, Budget(self._budget, options.max_cost), memory, run.progress, follow=options.follow)

    def worth_storing(self, asker: Asker, gaps: Sequence[Gap]) -> bool:
        """A run that failed before its first answer must not take the place of a good record.

        One that is `fresh` does while an agent writes its answers, since the run that reads them is not.
        """
        awaited = self.run.options.fresh and any(missing.kind == "awaited" for missing in gaps)
        return not gaps or bool(asker.budget.calls) or awaited


@dataclass
class Analysed:
    """A plan on its way to the review. `plan` is None if it is gone, and `merged` is the plan as the base has it.

    `strays` are its lines that answer none of its risks.
    """

    report: DocumentReport
    plan: Plan | None = None
    merged: Plan | None = None
    first_path: str = ""
    strays: list[GuardLine] = field(default_factory=list)
    bindings: Mapping[str, str] = field(default_factory=dict)
    decidable: bool = True


def analyse(session: Session, file: PlanFile, earlier: Sequence[Record]) -> Analysed:
    """What could not be done is in the report's `problems` and `gaps`."""
    run = session.run
    try:
        merged = parse_plan(file.merged) if file.merged else None
        has_risks = any(record.plan and lasting(record.plan.risks) for record in earlier)
        if merged and not has_risks and (plan := parse_plan(file)).words == merged.words and _no_worse(plan, merged):
            result = Analysed(outline(plan, []), plan, merged, merged.path)
            result.report.state = "merged"
            result.strays = [line for line in _lines(plan, merged) if not is_placeholder(line.text)]
        else:
            result = _analysed(session, _prepared(run, file, merged), merged, session.subject(file), earlier)
        if result.plan and run.branch and not file.guards_only:
            paths = run.snapshot.paths()
            listed = (ref.path for ref in rooted(result.plan, paths).files)
            result.report.files = list(dict.fromkeys([*listed, *resolve(result.plan, paths)]))
        elif file.guards_only:
            result.report.files = []
    except Failure as failure:
        result = Analysed(DocumentReport(path=file.path, gaps=[gap("read", failure)]))
    result.report.link = file.link
    return result


def _no_worse(plan: Plan, merged: Plan) -> bool:
    """A fault that was merged is not this change's."""
    return plan.valid or not merged.valid


def _prepared(run: Run, file: PlanFile, merged: Plan | None) -> PreparedPlan:
    if not run.branch:
        return read(file, run.snapshot, run.policy, gate=run.options.gate)
    prepared = read(file, run.branch.base, run.policy, run.branch.changes, head=run.snapshot, gate=run.options.gate)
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


def _analysed(
    session: Session, prepared: PreparedPlan, merged: Plan | None, subject: str, earlier: Sequence[Record]
) -> Analysed:
    plan, options = prepared.plan, session.run.options
    report = outline(plan, prepared.problems, prepared.sources.receipt)
    if not prepared.valid and (options.gate or not prepared.only_lacks_files):
        return Analysed(report, plan, decidable=prepared.only_lacks_files)
    asker, material = session.asker(subject, earlier), _material(prepared, session)
    outcome = PlanRisks(asker, material, plan, merged, prepared.settings, options).update()
    state, lines = outcome.state, list(_lines(plan, merged))
    bindings = bind(merged.guards, merged.traps, state.bindings) if merged else state.bindings
    bindings = bind([*lines, *_from_comments(session.run)], plan.traps, bindings)
    matching = match_lines(lines, outcome.risks, bindings)
    risks, report.gaps = answered(outcome.risks, matching.answers), list(outcome.gaps)
    if not report.gaps and not options.analysts_only:
        try:
            risks = judged(asker, material, outcome.risks, matching)
        except Failure as failure:
            report.gaps.append(gap("guards", failure))
    if session.worth_storing(asker, outcome.gaps):
        asker.memory.keep(state.model_copy(update={"bindings": bindings}))
    places = {trap.id: place for place, trap in enumerate(plan.traps)}
    report = report.model_copy(update={name: value for name, value in state.sitting if name != "words"})
    report.register_only = options.analysts_only
    report.risks = sorted((risk.model_copy() for risk in risks), key=lambda risk: places.get(risk.id, len(places)))
    report.spec_mutations = [risk.fix for risk in risks if risk.stands and risk.fix_kind == "amend" and risk.fix]
    report.movements = [] if report.gaps else state.movements
    report.receipt += [_as_read(line, prepared.reader) for line in state.followed]
    report.notices = [*matching.notices, *asker.memory.notices, *asker.budget.notices]
    report.run_metadata = metadata(asker, options).model_copy(update={"plan_digest": plan.words_digest})
    if report.needed_files:
        report.notices.append(f"The model asked for what it was not shown: {', '.join(report.needed_files)}.")
    if options.forget and (dropped := [risk.id for record in earlier for risk in record.open_risks]):
        report.notices.append(f"Analysed afresh, without the earlier blockers {', '.join(dropped)}.")
    return Analysed(report, plan, merged, state.first_path, matching.strays, bindings)


def _as_read(line: ReceiptLine, reader: Reader) -> ReceiptLine:
    """The line of a file that a lookup read, with the digest by which `lint` notices an edit."""
    file = reader.file(line.path) if line.status == "sent" else None
    return replace(line, digest=file.digest) if isinstance(file, SourceFile) else line


def _from_comments(run: Run) -> list[GuardLine]:
    """The waivers from comments, without the plan's name in front of the id."""
    return [replace(line, id=line.id.rpartition(":")[2]) for line in run.branch.waivers] if run.branch else []


def metadata(asker: Asker, options: Options) -> RunMetadata:
    record = asker.memory.record
    return RunMetadata(
        tool_version=__version__,
        created=datetime.fromtimestamp(record.answered, UTC).isoformat(timespec="seconds"),
        provider=record.provider,
        model=record.model,
        calls=asker.budget.calls,
        reused=asker.reused or (0 if asker.budget.calls else len(record.answers)),
        usage=asker.budget.usage,
        cost=asker.budget.cost,
        critic=options.critic,
    )


def _team_notes(reader: Reader, paths: Sequence[str]) -> tuple[list[SourceFile], list[str]]:
    """The policy's `context` files as far as their budget goes, and a notice for each that does not fit whole."""
    notes: list[SourceFile] = []
    notices, room = [], limits.CONTEXT_BYTES
    for file in map(reader.file, paths):
        if isinstance(file, str) or any(file.digest == other.digest for other in notes):
            continue
        kept = 0
        while kept < len(file.lines) and (room := room - len(file.lines[kept] or "") - 1) >= 0:
            kept += 1
        if kept < len(file.lines):
            notices.append(f"Only the first {kept} lines of `{file.path}` fit the budget for `context`.")
        notes.append(SourceFile(file.path, file.lines[:kept]))
    return [file for file in notes if file.lines], notices


def plan_prefix(prepared: PreparedPlan, notes: Sequence[SourceFile], *, follow: bool) -> tuple[str, str]:
    """The files, then the plan: an edited plan can still read the files from the provider's cache."""
    files, plan = prepared.sources.files, prepared.plan
    nearby = prepared.reader.nearby([file.path for file in files]) if follow else []
    sources = prompts.files_block(notes, "team-notes") + (prompts.files_block(files) or "No source file is shown.\n")
    if nearby:
        sources += "\n".join(["<other-files>", *nearby, "</other-files>\n"])
    return sources, prompts.plan_block(plan.path, plan.text)


def _material(prepared: PreparedPlan, session: Session) -> Material:
    plan, files = prepared.plan, prepared.sources.files
    return Material(
        readers={"base" if session.run.branch else "head": prepared.reader},
        prefix=plan_prefix(prepared, session.notes, follow=session.run.options.follow),
        identity=digest(plan.words, [(file.path, file.digest) for file in (*files, *session.notes)]),
        files=files,
        notes=session.notes,
        plans=plan.texts,
        steps=plan.text if session.run.options.analysts_only else plan.steps,
    )


def _lines(plan: Plan, merged: Plan | None) -> Iterator[GuardLine]:
    """The plan's guards and waivers. A waiver that was merged had its approval then."""
    approved = {(line.id, bare(line.text)) for line in merged.guards if line.waiver} if merged else set()
    for line in plan.guards:
        yield replace(line, by=_MERGED_EARLIER) if line.waiver and (line.id, bare(line.text)) in approved else line
