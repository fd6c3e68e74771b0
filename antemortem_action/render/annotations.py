"""Notes on the lines of a change, within the limits of GitHub's check runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from antemortem_action.gate.report import Blocker, DocumentReport, Report, ReturnedGhost
from antemortem_action.render.entries import Entries, ghost_entry
from antemortem_action.render.outline import Entry, Place
from antemortem_action.render.text import clip, one_line
from antemortem_action.risks.model import Finding, Item, Row

Level = Literal["notice", "warning", "failure"]

_GRAVEST_FIRST = ("failure", "warning", "notice")
_TITLE = 255
# A workflow command holds 4,096 characters, and at four bytes each these stay far below a check run's 64 KB.
_MESSAGE = 4000
_LINE = 900


@dataclass(frozen=True)
class Annotation:
    """`rule` is the kind of note, and `subject` tells it from others of that kind wherever its lines move."""

    path: str
    start_line: int
    end_line: int
    level: Level
    title: str
    message: str
    rule: str = field(default="", compare=False)
    subject: str = field(default="", compare=False)


def annotations(report: Report) -> list[Annotation]:
    """Blockers first, and none twice. Only what blocks has the level `failure`."""
    blocking: dict[str | None, list[Blocker]] = defaultdict(list)
    for blocker in report.blocking:
        blocking[blocker.document].append(blocker)
    found = [each for document in report.documents for each in _of_plan(document, blocking[document.path])]
    ghosts_block = any(blocker.reason == "ghost_returned" for blocker in report.blocking)
    found += [_of_ghost(ghost, "failure" if ghosts_block else "warning") for ghost in report.returned_ghosts]
    # Such as an error in the policy file.
    analysed = {document.path for document in report.documents}
    found += [_of_blocker(each) for each in report.blocking if each.document and each.document not in analysed]
    return sorted(dict.fromkeys(found), key=lambda each: _GRAVEST_FIRST.index(each.level))


def _of_plan(document: DocumentReport, blocking: Sequence[Blocker]) -> Iterator[Annotation]:
    plan = Entries(document)
    fixes: dict[str | None, list[str]] = defaultdict(list)
    for blocker in blocking:
        fixes[blocker.item].append(f"To do: {blocker.fix}")
        if blocker.reason != "invalid_document" and blocker.item not in plan.items:
            yield _of_blocker(blocker)
    for problem in document.problems:
        level: Level = "failure" if problem.level == "error" else "warning"
        place, lines = Place(problem.path, problem.line), [problem.cause, problem.fix]
        yield _note(place, level, f"Antemortem: {problem.level} in a plan", lines, "plan-problem", problem.cause)
    for item in document.items:
        yield from _of_item(item, plan, fixes[item.id][:1])


def _of_item(item: Item, plan: Entries, fixes: list[str]) -> Iterator[Annotation]:
    path = plan.document.path
    if not (_is_own_risk(item, plan) or fixes or item.unverified):
        return
    entry = plan.entry(item)
    title = f"{item.id} ({', '.join(entry.tags)}): {entry.text}"
    lines, subject = [*fixes, *_lines(entry), f"Plan: {path}"], f"{path} {item.id}"
    calm = item.severity == "low" or (item.guard and item.guard.kept != "missing")
    level: Level = "failure" if fixes else "notice" if calm and not item.unverified else "warning"
    if item.unverified or (fixes and not item.evidence):
        rule = "unverified-quote" if item.unverified else "risk"
        yield _note(plan.in_plan(item.id), level, title, lines, rule, subject)
    else:
        for number, cited in enumerate(item.evidence):
            place = Place(cited.path, cited.start, cited.end)
            yield _note(place, level, title, lines, "risk", f"{subject} {number}")


def _is_own_risk(item: Item, plan: Entries) -> bool:
    """A duplicate, or a row that repeats a finding, would say the same thing on the same lines."""
    if isinstance(item, Row):
        return item.severity != "low" and not plan.repeats(item)
    return isinstance(item, Finding) and (item.is_risk or item.doubted) and not item.duplicate_of


def _of_blocker(blocker: Blocker) -> Annotation:
    place, title = Place(blocker.document or "", blocker.line), f"Antemortem: {blocker.reason.replace('_', ' ')}"
    return _note(place, "failure", title, [blocker.message, blocker.fix], "blocked", f"{place.path} {blocker.message}")


def _of_ghost(ghost: ReturnedGhost, level: Level) -> Annotation:
    """The note for a deleted file stands on the plan."""
    place = Place(ghost.path, ghost.line) if ghost.line else Place(ghost.document)
    title = f"A dismissed trap may be back: {ghost.hypothesis}"
    return _note(place, level, title, _lines(ghost_entry(ghost)), "returned-ghost", f"{ghost.document} {ghost.finding}")


def _lines(entry: Entry) -> list[str]:
    details = (f"{line.label}: {line.code} {line.text} {', '.join(map(str, line.quotes))}" for line in entry.lines)
    return [entry.text, *details]


def _note(place: Place, level: Level, title: str, lines: Sequence[str], rule: str, subject: str) -> Annotation:
    start = max(place.start or 1, 1)
    message = clip("\n".join(clip(one_line(line), _LINE) for line in lines if line), _MESSAGE)
    title = clip(one_line(title), _TITLE)
    return Annotation(place.path, start, max(place.end or start, start), level, title, message or title, rule, subject)
