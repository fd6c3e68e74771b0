"""A report, arranged for reading: what to do, what was examined, and then the rest. Each risk stands in one section."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from antemortem_action.gate.report import Blocker, DocumentReport, Reason, Report
from antemortem_action.plan.discover import DESCRIPTION
from antemortem_action.render import wording
from antemortem_action.render.entries import ghost_entry, risk_entry
from antemortem_action.render.outline import Entry, Line, Place, Rank, Section
from antemortem_action.risks.model import RANK, Risk

_PASTE = {"Guards": "To adopt, paste", "Accepted risks": "To waive, put your reason"}
_STATES = {"merged": "merged earlier", "gone": "gone from this change"}
_GHOSTS = "A merged plan dismissed each of these traps because of lines that this change touches."


def sections(report: Report, *, gate: bool = True) -> list[Section]:
    """Without `gate` nothing blocks: the decision comes first, and the high risks after it."""
    found = [
        *(_todo(report) if gate else ()),
        Section(Rank.SHOWN, list(_examined(report, gate)), "Plans and code" if gate else "Decision"),
        *_risks(report, gate),
        Section(Rank.SHOWN, list(map(ghost_entry, report.returned_ghosts)), "Ghosts that may be back", _GHOSTS),
        Section(Rank.SHOWN, list(_notes(report, gate)), "Notes"),
        *_background(report),
    ]
    return sorted((section for section in found if section.entries), key=lambda section: section.rank)


def _entry(report: Report, risk: Risk, plan: DocumentReport | None, *, fix_is_pasted: bool = False) -> Entry:
    entry = risk_entry(risk, plan, fix_is_pasted=fix_is_pasted)
    if not plan or not report.documents[1:]:
        return entry
    return replace(entry, lines=[*entry.lines, Line("Plan", f"`{plan.path}`")])


def _todo(report: Report) -> Iterator[Section]:
    """Risks that take the same step stand under it together. A risk that takes two is described under the first."""
    risks = {(plan.path if plan else "", risk.id): (risk, plan) for risk, plan in report.placed}
    pasted = {(each.document, each.item) for each in report.blocking if each.paste_under == "Guards"}
    groups: dict[tuple[Reason, str], list[Entry]] = defaultdict(list)
    described = set()
    for blocker in wording.gravest_first(report.blocking):
        key = (blocker.document or "", blocker.item or "")
        if key not in risks:
            groups[blocker.reason, ""].append(_obstacle(blocker))
        elif key in described:
            groups[blocker.reason, blocker.fix].append(Entry("See above.", key[1]))
        else:
            groups[blocker.reason, blocker.fix].append(_entry(report, *risks[key], fix_is_pasted=key in pasted))
            described.add(key)
    # A lone reason needs no title, since the headline has just given it.
    titles = {reason: wording.why_failed(report, reason).capitalize() for reason, _ in groups}
    titles = titles if len(titles) > 1 else {}
    for (reason, fix), entries in groups.items():
        yield Section(Rank.TODO, entries, titles.pop(reason, ""), fix and f"To do: {fix}")
    yield from _pastes(report.blocking)


def _obstacle(blocker: Blocker) -> Entry:
    """A blocker that is no risk, such as a missing key."""
    path = blocker.path or blocker.document
    place = Place(path, blocker.line) if path else None
    return Entry(blocker.message, str(place or ""), place, lines=[Line("To do", blocker.fix)], tone="bad")


def _pastes(blocking: list[Blocker]) -> Iterator[Section]:
    blocks: dict[tuple[str | None, str], dict[str, None]] = defaultdict(dict)
    for blocker in blocking:
        if blocker.paste and blocker.paste_under:
            blocks[blocker.path or blocker.document, blocker.paste_under][blocker.paste] = None
    for (path, under), lines in blocks.items():
        where = "the pull request's description" if path == DESCRIPTION else f"`{path}`"
        text = f"{_PASTE[under]} under `## {under}` in {where}:"
        yield Section(Rank.TODO, [Entry(line) for line in lines], text=text, paste=True)


def _examined(report: Report, gate: bool) -> Iterator[Entry]:
    """Each plan, with its decision and why it is here, and whether the code was reviewed."""
    for plan in report.documents:
        said = [plan.link if gate else plan.decision_rationale, *wording.remarks(plan)]
        place = None if plan.state == "gone" else Place(plan.path)
        yield Entry(
            " ".join(filter(None, said)), plan.path, place, [_STATES.get(plan.state) or plan.decision or "no decision"]
        )
    if gate and (report.documents or report.review):
        yield Entry(wording.review(report))


def _risks(report: Report, gate: bool) -> Iterator[Section]:
    """All that the to-do list has not shown, the gravest first."""
    shown = {(each.document, each.item) for each in report.blocking if gate}
    rest = [(risk, plan) for risk, plan in report.placed if (plan and plan.path, risk.id) not in shown]
    groups: dict[tuple[Rank, str], list[Entry]] = defaultdict(list)
    for risk, plan in sorted(rest, key=lambda pair: -RANK[pair[0].severity]):
        groups[_group(risk, gate)].append(_entry(report, risk, plan))
    for (rank, title), entries in sorted(groups.items()):
        yield Section(rank, entries, f"{title} ({len(entries)})")


def _group(risk: Risk, gate: bool) -> tuple[Rank, str]:
    if risk.resolution == "waived":
        return Rank.SHOWN, "Waived"
    if risk.resolution and risk.resolution != "refuted":
        return Rank.BRIEF, "Answered"
    if risk.grave:
        return Rank.SHOWN, "High, but let through by policy" if gate else "High risks"
    prevented = risk.review and risk.review.label == "GHOST"
    if risk.stands or risk.unverified or (risk.label == "UNRESOLVED" and not risk.closed and not prevented):
        return Rank.BRIEF, "Other risks"
    return Rank.HIDDEN if gate else Rank.BRIEF, "Ruled out"


def _notes(report: Report, gate: bool) -> Iterator[Entry]:
    """In the gate, errors and gaps are blockers, and stand in the to-do list."""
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


def _background(report: Report) -> Iterator[Section]:
    plans, review = report.documents, report.review
    receipt = [line for plan in plans for line in plan.receipt]
    sent = {line.path: line for line in receipt if line.status == "sent"}
    read = {*sent, *(review.files if review else ())}
    left_out = {line.path: line.note for line in receipt if line.path not in read} | (review.left_out if review else {})
    asked = any(run.calls or run.reused for run in report.spending) or any(plan.decision for plan in plans)
    lists = {
        "Changed files that no plan names": [Entry("", path) for path in (review.unplanned if review else ())],
        "Since the last analysis": [
            Entry(moved.note or moved.statement, moved.id, tags=[moved.change.replace("_", " ")])
            for plan in plans
            for moved in plan.movements
        ],
        "Suggested changes to the plan": [
            Entry(text)
            for plan in plans
            for text in plan.spec_mutations
            if all(text != risk.fix for risk in plan.risks)
        ],
        "Debate": [
            Entry(f"Round {turn.round}, {turn.analyst}: {turn.error or ' '.join(turn.statements) or 'no change.'}")
            for plan in plans
            for turn in (plan.premortem.turns if plan.premortem else ())
            if turn.round
        ],
        "Files sent" if asked else "Files to send": [
            Entry(line.note, path, tags=[line.origin]) for path, line in sent.items()
        ],
    }
    yield Section(Rank.BRIEF, [Entry(why, path) for path, why in left_out.items()], f"Files left out ({len(left_out)})")
    yield from (Section(Rank.HIDDEN, entries, f"{title} ({len(entries)})") for title, entries in lists.items())
