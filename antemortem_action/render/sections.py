"""A report, arranged for reading: the way to green, the blockers, then the rest. Each risk stands in one section."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from antemortem_action.gate.report import Report
from antemortem_action.render.entries import Status, ghost_entry, risk_entry, status, task_entry, was_argued
from antemortem_action.render.outline import Entry, Line, Place, Rank, Section
from antemortem_action.render.to_pass import to_pass
from antemortem_action.render.wording import gravest_first
from antemortem_action.risks.model import RANK

_SHOWN_TASKS = 15
_STATES = {"merged": "merged earlier", "gone": "gone from this change"}
_BACK = "This change touches the lines that ruled them out in a merged plan."
_GROUPS: dict[Status, tuple[Rank, str]] = {
    "blocks": (Rank.TODO, "Blockers"),
    "waived": (Rank.SHOWN, "Waived"),
    "promised": (Rank.BRIEF, "Promised"),
    "fixed": (Rank.BRIEF, "Fixed"),
    "note": (Rank.BRIEF, "Notes"),
    "ruled out": (Rank.HIDDEN, "Ruled out"),
}


def sections(report: Report, *, gate: bool = True, on_pull: bool = False, verbose: bool = False) -> list[Section]:
    """Without `gate` nothing blocks, and the decision comes first. Only that and `verbose` use the analysis's terms."""
    labels = verbose or not gate
    ways = [each for each in to_pass(report, on_pull=on_pull) if each.entries] if gate else []
    plans = list(_plans(report, labels))
    fixes = {risk.fix for risk in report.risks}
    suggested = [text for plan in report.documents for text in plan.spec_mutations if text not in fixes]
    found = [
        *(replace(each, title="To pass without the override" if report.override else "To pass") for each in ways[:1]),
        *ways[1:],
        Section(Rank.SHOWN, [] if gate else plans, "Decision"),
        *_risks(report, gate, labels),
        *_tasks(report),
        Section(Rank.SHOWN, list(map(ghost_entry, report.returned_ghosts)), "Risks that may be back", _BACK),
        Section(Rank.SHOWN, list(_notices(report, gate)), "Notices"),
        _counted(Rank.BRIEF, "Plans", plans if gate else []),
        *_files(report, gate),
        _counted(Rank.HIDDEN, "Suggested changes to the plan", list(map(Entry, suggested))),
    ]
    return sorted((section for section in found if section.entries), key=lambda section: section.rank)


def _counted(rank: Rank, title: str, entries: list[Entry]) -> Section:
    return Section(rank, entries, f"{title} ({len(entries)})")


def _plans(report: Report, labels: bool) -> Iterator[Entry]:
    """Each plan, and why it is here. With `labels`, also its decision and how that came about."""
    for plan in report.documents:
        said, tags = [plan.link], [_STATES[plan.state]] if plan.state in _STATES else []
        if labels:
            before = {"critic": plan.decision_before_critic, "debate": plan.decision_before_debate}
            said.append(plan.decision_rationale or "")
            said += [f"The {who} changed the decision: without it, {was}." for who, was in before.items() if was]
            tags = tags or [plan.decision or "no decision"]
        yield Entry(" ".join(filter(None, said)), plan.path, None if plan.state == "gone" else Place(plan.path), tags)


def _risks(report: Report, gate: bool, labels: bool) -> Iterator[Section]:
    """The risks by their status, the gravest first."""
    turns = {(each.document, each.item): turn for turn, each in enumerate(gravest_first(report.blocking)) if gate}
    high = (Rank.SHOWN, "High, but let through by policy" if gate else "High risks")
    groups: dict[tuple[Rank, str], list[Entry]] = defaultdict(list, {key: [] for key in (high, *_GROUPS.values())})
    placed = [(turns.get((plan.path if plan else None, risk.id)), risk, plan) for risk, plan in report.placed]
    for turn, risk, plan in sorted(placed, key=lambda each: (each[0] or 0, -RANK[each[1].severity])):
        blocks = turn is not None
        entry = risk_entry(risk, plan, blocks=blocks, labels=labels)
        if plan and report.documents[1:]:
            entry = replace(entry, lines=[*entry.lines, Line("Of the plan", f"`{plan.path}`")])
        word = "blocks" if blocks else status(risk)
        group = (Rank.SHOWN, "Ruled out by a dispute") if was_argued(risk) and not blocks else _GROUPS[word]
        groups[high if word == "note" and risk.is_open_high else group].append(entry)
    for (rank, title), entries in groups.items():
        yield _counted(rank if gate else min(rank, Rank.BRIEF), title, entries)


def _tasks(report: Report) -> Iterator[Section]:
    """The checklist, with what is done last. Its start is unfolded if a task is missing."""
    tasks = sorted(report.tasks, key=lambda task: ["missing", "note", "unchecked", "done"].index(task.state))
    entries, shown = list(map(task_entry, tasks)), _SHOWN_TASKS if tasks and tasks[0].state == "missing" else 0
    yield Section(Rank.SHOWN, entries[:shown], "Ticked tasks")
    yield _counted(Rank.BRIEF, "More ticked tasks" if shown else "Ticked tasks", entries[shown:])


def _notices(report: Report, gate: bool) -> Iterator[Entry]:
    """In the gate, errors and gaps are blockers, and stand under "To pass"."""
    for plan in report.documents:
        for problem in plan.problems:
            if problem.level == "warning" or not gate:
                place = Place(problem.path, problem.line)
                yield Entry(f"{problem.cause} {problem.fix}", str(place), place, [problem.level], tone="warn")
        notes = [] if gate else [f"Not evaluated. {gap.cause} {gap.fix}" for gap in plan.gaps]
        if plan.premortem and not plan.gaps:
            notes += [f"{each.name} failed: {each.error}" for each in plan.premortem.analysts if each.error]
        name = plan.path if report.documents[1:] else ""
        yield from (Entry(note, name) for note in dict.fromkeys(notes + plan.notices))
    yield from map(Entry, report.notices)


def _files(report: Report, gate: bool) -> Iterator[Section]:
    """What the review left out, and what went to the model with a plan."""
    receipt = [line for plan in report.documents for line in plan.receipt]
    sent = {line.path: Entry(line.note, line.path, tags=[line.origin]) for line in receipt if line.status == "sent"}
    unsent = {line.path: Entry(line.note, line.path) for line in receipt if line.path not in sent}
    asked = any(run.calls or run.reused for run in report.spending) or any(plan.decision for plan in report.documents)
    if review := report.review:
        yield _counted(Rank.BRIEF, "Files left out", [Entry(why, path) for path, why in review.left_out.items()])
        yield _counted(Rank.HIDDEN, "Changed files that no plan names", [Entry("", path) for path in review.unplanned])
        changed = {*review.files, *review.left_out}
        unsent = {path: entry for path, entry in unsent.items() if path not in changed}
    yield _counted(Rank.HIDDEN if gate else Rank.BRIEF, "Files not sent with the plan", list(unsent.values()))
    yield _counted(Rank.HIDDEN, "Files sent" if asked else "Files to send", list(sent.values()))
