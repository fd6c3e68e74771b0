"""One plan's analysis, from its text to its risks and their guards."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from antemortem_action import __version__, limits
from antemortem_action.analysis import prompts
from antemortem_action.analysis.ask import Asker
from antemortem_action.analysis.budget import Budget, RunBudget
from antemortem_action.analysis.guard_checks import judged
from antemortem_action.analysis.material import Material, Revision
from antemortem_action.analysis.options import Options
from antemortem_action.analysis.plan_risks import PlanRisks
from antemortem_action.digest import digest
from antemortem_action.errors import Failure
from antemortem_action.evidence.prepared import PreparedPlan
from antemortem_action.evidence.reader import Reader
from antemortem_action.evidence.source import SourceFile
from antemortem_action.gate.outline import outline
from antemortem_action.gate.report import DocumentReport, RunMetadata, gap
from antemortem_action.plan.model import GuardLine, Plan
from antemortem_action.ports import AnswerStore, Progress
from antemortem_action.risks.guards import answered, bind, match_lines
from antemortem_action.risks.match import bare
from antemortem_action.store.memory import Memory
from antemortem_action.store.record import Record

MERGED_EARLIER = "an earlier pull request"


@dataclass(frozen=True)
class Session:
    """What all the analyses of a run share. `notes` are the team's conventions and incidents."""

    budget: RunBudget
    store: AnswerStore
    options: Options
    progress: Progress
    notes: Sequence[SourceFile] = ()

    def asker(self, subject: str, earlier: Sequence[Record]) -> Asker:
        model, options = self.budget.model, self.options
        memory = Memory(subject, earlier, model, self.store.save, fresh=options.fresh)
        return Asker(model, Budget(self.budget, options.max_cost), memory, self.progress, follow=options.follow)

    def worth_storing(self, asker: Asker, *, failed: bool) -> bool:
        """A run that failed before its first answer must not take the place of a good record."""
        return not failed or bool(asker.budget.calls) or self.options.fresh


@dataclass
class Analysed:
    """A plan on its way to the review. `strays` are its lines that answer none of its risks."""

    report: DocumentReport
    plan: Plan | None = None
    first_path: str = ""
    merged: Plan | None = None
    strays: list[GuardLine] = field(default_factory=list)
    bindings: Mapping[str, str] = field(default_factory=dict)
    guards_only: bool = False


def analyse(
    session: Session,
    prepared: PreparedPlan,
    merged: Plan | None,
    revision: Revision,
    subject: str,
    earlier: Sequence[Record],
    waivers: Sequence[GuardLine],
) -> Analysed:
    """`waivers` are those from comments. They are only bound to their traps here."""
    plan, options = prepared.document, session.options
    asker = session.asker(subject, earlier)
    material = _material(prepared, session, revision)
    outcome = PlanRisks(asker, material, plan, merged, prepared.settings, options).update()
    state, sitting = outcome.state, outcome.state.sitting
    lines = list(_lines(plan, merged))
    bindings = bind(merged.guards, merged.traps, state.bindings) if merged else state.bindings
    bindings = bind([*lines, *waivers], plan.traps, bindings)
    matching = match_lines(lines, outcome.risks, bindings)
    risks, gaps = answered(outcome.risks, matching.answers), list(outcome.gaps)
    if not gaps and not options.analysts_only:
        try:
            risks = judged(asker, material, outcome.risks, matching)
        except Failure as failure:
            gaps.append(gap("guards", failure))
    if session.worth_storing(asker, failed=bool(outcome.gaps)):
        asker.memory.keep(state.model_copy(update={"bindings": bindings}))
    places = {trap.id: place for place, trap in enumerate(plan.traps)}
    report = outline(plan, prepared.problems, [*prepared.evidence.receipt, *state.followed]).model_copy(
        update={
            "state": "merged" if merged and merged.words == plan.words else "analysed",
            "register_only": options.analysts_only,
            "risks": sorted(risks, key=lambda risk: places.get(risk.id, len(places))),
            "spec_mutations": [risk.fix for risk in risks if risk.stands and risk.fix_kind == "amend" and risk.fix],
            "movements": [] if gaps else state.movements,
            "gaps": gaps,
            "notices": [*matching.notices, *asker.memory.notices, *asker.budget.notices],
            "run_metadata": metadata(asker, options).model_copy(update={"plan_digest": plan.digest}),
            **{name: value for name, value in sitting if name != "words"},
        }
    )
    if sitting.needed_files:
        report.notices.append(f"The model asked for what it was not shown: {', '.join(sitting.needed_files)}.")
    if options.forget and (dropped := [risk.id for record in earlier for risk in record.open_risks]):
        report.notices.append(f"Analysed afresh, without the earlier blockers {', '.join(dropped)}.")
    return Analysed(report, plan, state.first_path, merged, matching.strays, bindings)


def metadata(asker: Asker, options: Options) -> RunMetadata:
    record = asker.memory.record
    return RunMetadata(
        tool_version=__version__,
        created=datetime.fromtimestamp(record.answered or time.time(), UTC).isoformat(timespec="seconds"),
        provider=record.provider,
        model=record.model,
        calls=asker.budget.calls,
        reused=asker.reused or (0 if asker.budget.calls else len(record.answers)),
        usage=asker.budget.usage,
        cost=asker.budget.cost,
        critic=options.critic,
    )


def team_notes(reader: Reader, paths: Sequence[str]) -> tuple[list[SourceFile], list[str]]:
    """The policy's `context` files as far as their budget goes, and a notice for each that does not fit whole."""
    notes, notices, room = [], [], limits.CONTEXT_BYTES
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
    files, plan = prepared.evidence.files, prepared.document
    nearby = prepared.reader.nearby([file.path for file in files]) if follow else []
    sources = prompts.files_block(notes, "team-notes") + (prompts.files_block(files) or "No source file is shown.\n")
    if nearby:
        sources += "\n".join(["<other-files>", *nearby, "</other-files>\n"])
    return sources, prompts.plan_block(plan.path, plan.text)


def _material(prepared: PreparedPlan, session: Session, revision: Revision) -> Material:
    plan, files = prepared.document, prepared.evidence.files
    return Material(
        readers={revision: prepared.reader},
        prefix=plan_prefix(prepared, session.notes, follow=session.options.follow),
        identity=digest(plan.words, [(file.path, file.digest) for file in (*files, *session.notes)]),
        files=files,
        notes=session.notes,
        plans=plan.texts,
        steps=plan.text if session.options.analysts_only else plan.steps,
    )


def _lines(plan: Plan, merged: Plan | None) -> Iterator[GuardLine]:
    """The plan's guards and waivers. A waiver that was merged had its approval then."""
    approved = {(line.id, bare(line.text)) for line in merged.guards if line.waiver} if merged else set()
    for line in plan.guards:
        yield replace(line, by=MERGED_EARLIER) if line.waiver and (line.id, bare(line.text)) in approved else line
