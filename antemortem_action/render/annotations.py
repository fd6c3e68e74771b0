"""Notes on the lines of a change, within the limits of GitHub's check runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from antemortem_action.gate.report import Blocker, DocumentReport, Report, ReturnedGhost
from antemortem_action.plan.places import DESCRIPTION
from antemortem_action.render.entries import ghost_entry, place_in_plan, risk_entry
from antemortem_action.render.outline import Entry, Place
from antemortem_action.render.text import clip, one_line
from antemortem_action.risks.model import Risk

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
    related: Sequence[Place] = field(default=(), compare=False)


def annotations(report: Report, *, on_plans: bool = False) -> list[Annotation]:
    """Blockers first, and each risk once. Only what fails the check has the level `failure`.

    A risk stands on the line that it quotes if the head has that line, and otherwise on its plan. With `on_plans`, only
    what the review found stands on code: code scanning hides a result on lines that the change does not touch.
    """
    found = [each for each in _notes(report, on_plans) if each.path != DESCRIPTION]
    if report.conclusion != "failure":
        found = [replace(each, level="warning") if each.level == "failure" else each for each in found]
    return sorted(dict.fromkeys(found), key=lambda each: _GRAVEST_FIRST.index(each.level))


def _notes(report: Report, on_plans: bool) -> Iterator[Annotation]:
    blockers = {(each.document, each.item): each for each in report.blocking}
    # Where no code changed, the base's lines are the head's too.
    revisions = ("head",) if report.review else ("head", "base")
    for plan in report.documents:
        for problem in plan.problems:
            level: Level = "failure" if problem.level == "error" else "warning"
            place, lines = Place(problem.path, problem.line), [problem.cause, problem.fix]
            yield _note(place, level, f"Antemortem: {problem.level} in a plan", lines, "plan-problem", problem.cause)
    for risk, home in report.placed:
        code = next((Place.of(each) for each in risk.deciding[1] if each.revision in revisions), None)
        own = place_in_plan(risk, home)
        prefers_plan = risk.unverified or (on_plans and not risk.in_code)
        if where := (own or code) if prefers_plan else (code or own):
            yield from _of_risk(risk, home, where, blockers.get((home.path if home else None, risk.id)))
    plans = {plan.path: plan for plan in report.documents}
    for blocker in report.blocking:
        noted = blocker.document in plans and (blocker.item or blocker.reason == "invalid_document")
        if blocker.document and not noted:
            about = plans.get(blocker.document)
            yield _of_blocker(blocker, (about and about.guards_path) or blocker.document)
    ghosts_block = any(blocker.reason == "ghost_returned" for blocker in report.blocking)
    yield from (_of_ghost(ghost, "failure" if ghosts_block else "warning") for ghost in report.returned_ghosts)


def _of_risk(risk: Risk, plan: DocumentReport | None, place: Place, blocker: Blocker | None) -> Iterator[Annotation]:
    """Nothing for a risk that is ruled out, or for a low one that only analysts raised."""
    minor = risk.severity == "low"
    if not (blocker or risk.unverified) and (not risk.stands or (minor and risk.origin == "analyst")):
        return
    entry = risk_entry(risk, plan, blocks=bool(blocker))
    level: Level = "failure" if blocker else "notice" if minor or risk.resolution else "warning"
    title = f"{risk.id} ({', '.join(entry.tags)}): {entry.text}"
    path = plan.path if plan else ""
    lines = [*_lines(entry), path and f"Of the plan: {path}"]
    lines = [f"To pass: {blocker.fix} Or waive {risk.id}.", *lines] if blocker else lines
    note = _note(place, level, title, lines, "unverified-quote" if risk.unverified else "risk", f"{path} {risk.id}")
    yield replace(note, related=[cited for cited in map(Place.of, risk.deciding[1]) if cited != place])


def _of_blocker(blocker: Blocker, file: str) -> Annotation:
    place = Place(blocker.path or file, blocker.line)
    title = "Antemortem: a blocker"
    return _note(place, "failure", title, [blocker.message, blocker.fix], "blocked", f"{place.path} {blocker.message}")


def _of_ghost(ghost: ReturnedGhost, level: Level) -> Annotation:
    """The note for a deleted file stands on the plan."""
    place = Place(ghost.path, ghost.line) if ghost.line else Place(ghost.document)
    title = f"A ruled-out risk may be back: {ghost.hypothesis}"
    return _note(place, level, title, _lines(ghost_entry(ghost)), "returned-ghost", f"{ghost.document} {ghost.finding}")


def _lines(entry: Entry) -> list[str]:
    return [entry.text, *(f"{line.label}: {line.quote or line.text}" for line in entry.lines if not line.block)]


def _note(place: Place, level: Level, title: str, lines: Sequence[str], rule: str, subject: str) -> Annotation:
    start = max(place.start or 1, 1)
    message = clip("\n".join(clip(one_line(line), _LINE) for line in lines if line), _MESSAGE)
    title = clip(one_line(title), _TITLE)
    return Annotation(place.path, start, max(place.end or start, start), level, title, message or title, rule, subject)
