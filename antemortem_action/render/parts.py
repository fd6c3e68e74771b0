"""A report, arranged for reading: what to do, then each plan, then what concerns the whole change."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from antemortem_action.gate.report import BEST_TO_WORST, Blocker, DocumentReport, Report, Turn
from antemortem_action.render import wording
from antemortem_action.render.entries import Entries, ghost_entry
from antemortem_action.render.outline import Entry, Line, Part, Place, Rank, Section
from antemortem_action.render.text import count
from antemortem_action.render.todo import todo
from antemortem_action.risks.model import RANK, Finding, Item


def parts(report: Report, *, gate: bool = True, compact: bool = False) -> list[Part]:
    """Without `gate` there is no to-do list.

    `compact` is for a page that folds: findings do not repeat the to-do list, and rows that matter stand beside them.
    """
    plans = {document.path: Entries(document) for document in report.documents}
    blocking: dict[str | None, list[Blocker]] = defaultdict(list)
    for blocker in report.blocking if gate else ():
        blocking[blocker.document].append(blocker)
    worst_first = sorted(report.documents, key=lambda each: (not blocking[each.path], -_gravity(each)))
    found = [todo(report, plans)] if gate and report.blocking else []
    found += [part for each in worst_first if (part := _plan(plans[each.path], blocking[each.path], compact))]
    if report.returned_ghosts:
        why = "A merged plan dismissed each of these traps because of lines that this change touches."
        ghosts = [ghost_entry(ghost) for ghost in report.returned_ghosts]
        found.append(Part("Ghosts that may be back", [Section(Rank.NOTICE, ghosts, text=why)]))
    if report.notices:
        found.append(Part("Notes", [Section(Rank.NOTICE, [Entry(notice) for notice in report.notices])]))
    return found


def _gravity(document: DocumentReport) -> int:
    return BEST_TO_WORST.index(document.decision) if document.decision else len(BEST_TO_WORST)


def _plan(plan: Entries, blocking: Sequence[Blocker], compact: bool) -> Part | None:
    """None if the to-do list has said all that there is to say."""
    document = plan.document
    rationale = None if any(each.reason == "decision" for each in blocking) else document.decision_rationale
    own = "Self-reported: read from a committed report." if document.run_metadata.self_reported else None
    text = " ".join(filter(None, [rationale, *wording.revisions(document), own]))
    sections = [
        *_findings(plan, blocking, compact),
        Section(Rank.MOVEMENT, list(_movements(plan)), "Since the last analysis"),
        Section(Rank.NOTICE, list(_notes(document, blocking)), "Notes"),
        *_background(plan),
    ]
    sections = [each for each in sections if each.entries]
    if blocking and not (sections or text or document.decision):
        return None
    decision = Section(Rank.DECISION, lead=wording.decision(document), text=text)
    return Part(document.path, [decision, *sections], is_plan=True)


def _findings(plan: Entries, blocking: Sequence[Blocker], compact: bool) -> Iterator[Section]:
    document = plan.document
    blocks = {each.item for each in blocking}
    stated = blocks if compact else set()
    pasted = {each.item for each in blocking if compact and each.paste_under == "Guards"}
    shown: list[Item] = [each for each in document.findings if each.label != "GHOST" or each.unverified]
    shown += [
        row
        for row in (document.risk_register if compact else ())
        if row.id in stated or (not plan.repeats(row) and (row.needs_answer or row.stops or row.guard))
    ]
    shown.sort(key=lambda item: (item.id not in blocks, -RANK[item.severity]))
    for rank in (Rank.GRAVE, Rank.FINDING):
        items = [item for item in shown if (item.id in blocks or item.severity == "high") == (rank == Rank.GRAVE)]
        entries = [plan.entry(item, stated=item.id in stated, pasted=item.id in pasted) for item in items]
        yield Section(rank, entries, "Other findings" if items and items[0] is not shown[0] else "Findings")


def _movements(plan: Entries) -> Iterator[Entry]:
    for moved in plan.document.movements:
        lines = [Line("Why", moved.note)] if moved.note else []
        if moved.change == "closed":
            yield Entry(moved.statement, moved.id, tags=["closed"], lines=lines, tone="good")
        else:
            text = moved.note or ("" if moved.id in plan.items else moved.statement)
            yield Entry(text, moved.id, plan.place(moved.id), [moved.change.replace("_", " ")], tone="warn")


def _notes(document: DocumentReport, blocking: Sequence[Blocker]) -> Iterator[Entry]:
    """Whatever the to-do list has not said."""
    said = {each.fix for each in blocking}
    for problem in document.problems:
        if problem.level == "warning" or problem.fix not in said:
            place = Place(problem.path, problem.line)
            text = f"{problem.cause} {problem.fix}"
            yield Entry(text, str(place), place, [problem.level], tone="bad" if problem.level == "error" else "warn")
    for cause, fix in dict.fromkeys((gap.cause, gap.fix) for gap in document.gaps if gap.fix not in said):
        yield Entry(f"Not evaluated. {cause} {fix}", tone="bad")
    for analyst in document.premortem.analysts if document.premortem else ():
        if analyst.error and not document.gaps:
            yield Entry(f"{analyst.name} failed: {analyst.error}", tone="warn")
    yield from (Entry(notice) for notice in document.notices)


def _background(plan: Entries) -> Iterator[Section]:
    document, premortem = plan.document, plan.document.premortem
    ghosts = [plan.entry(each) for each in document.findings if _ruled_out(each)]
    yield Section(Rank.GHOST, ghosts, f"Ghosts: {count(len(ghosts), 'trap')} that the code rules out")
    rows = [plan.entry(row) for row in document.risk_register]
    verdict = f", verdict {premortem.verdict}" if premortem else ""
    yield Section(Rank.REGISTER, rows, f"Risk register: {count(len(rows), 'row')}{verdict}")
    mutations = [Entry(text) for text in document.spec_mutations]
    yield Section(Rank.MUTATION, mutations, f"Suggested changes to the plan: {len(mutations)}")
    if premortem and premortem.rounds_run:
        turns = [_turn(turn) for turn in premortem.turns if turn.round]
        rounds = f"{premortem.rounds_run} of {count(premortem.rounds_allowed, 'round')}"
        effect = "changed the decision" if document.decision_before_debate else "decision unchanged"
        yield Section(Rank.DEBATE, turns, f"Debate: {rounds}, {effect}")
    statuses = Counter(line.status for line in document.receipt)
    files = [
        Entry(line.note, line.path, tags=[line.status, line.origin])
        for line in sorted(document.receipt, key=lambda line: line.status == "sent")
    ]
    verb = "sent" if document.items or document.decision or document.run_metadata.calls else "to send"
    rest = "".join(f", {statuses[status]} {status}" for status in ("skipped", "unread") if statuses[status])
    yield Section(Rank.RECEIPT, files, f"Receipt: {count(statuses['sent'], 'file')} {verb}{rest}")


def _ruled_out(finding: Finding) -> bool:
    return finding.label == "GHOST" and not finding.unverified


def _turn(turn: Turn) -> Entry:
    said = f"failed: {turn.error}" if turn.error else " ".join(turn.statements) or "no change."
    return Entry(f"Round {turn.round}, {turn.analyst}: {said}")
