"""How one finding, register row or returned ghost is described."""

from collections.abc import Iterator

from antemortem_action.gate.report import DocumentReport, ReturnedGhost
from antemortem_action.render.outline import Entry, Line, Place, Tone
from antemortem_action.risks.model import Finding, Guard, Item, Row

_KEPT = {"present": "The code has it", "missing": "The code lacks it", "unknown": "Cannot tell if the code has it"}


class Entries:
    """Describes the items of one plan."""

    def __init__(self, document: DocumentReport) -> None:
        self.document = document
        self.items = {item.id: item for item in document.items}
        self._traps = {trap.id: trap for trap in document.traps}
        self._critic = {result.finding_id: result for result in document.critic_results}

    def place(self, item: str) -> Place | None:
        """Where an id leads: to the trap in the plan or, for what the model found, to the quoted lines."""
        if item in self._traps:
            return self.in_plan(item)
        if item not in self.items or not self.items[item].evidence:
            return None
        cited = self.items[item].evidence[0]
        return Place(cited.path, cited.start, cited.end)

    def in_plan(self, item: str) -> Place:
        return Place(self.document.path, self._traps[item].line if item in self._traps else None)

    def repeats(self, row: Row) -> bool:
        """Whether a finding already shows this row's risk."""
        twin = self.items.get(row.trap or "")
        return isinstance(twin, Finding) and twin.is_risk

    def statement(self, item: Item) -> str:
        return item.statement or (self._traps[item.id].hypothesis if item.id in self._traps else "")

    def entry(self, item: Item, *, stated: bool = False, pasted: bool = False) -> Entry:
        """`stated` and `pasted` say that the to-do list already shows the statement, and the proposal."""
        note = item.note if isinstance(item, Finding) else ""
        text, note = (note, "") if stated and note else (self.statement(item), note)
        lines = [Line("Why", note)] if note else []
        lines += self._evidence(item)
        lines += self._review(item) if isinstance(item, Finding) else ()
        lines += self._origin(item) if isinstance(item, Row) else ()
        lines += self._answer(item, pasted)
        return Entry(text, item.id, self.place(item.id), self.tags(item), lines, _tone(item))

    def tags(self, item: Item) -> list[str]:
        tags = []
        if isinstance(item, Finding):
            tags.append(item.sub_label if self.document.enhanced and item.sub_label else item.label)
            tags += [item.severity] if item.label != "GHOST" else []
        if isinstance(item, Row):
            # "MITIGATED" on a row that still blocks would read as if it were dealt with.
            waiting = item.needs_answer and item.proposal and not item.guard
            tags += [
                "MITIGATION PROPOSED" if waiting else item.status,
                f"{item.severity} severity",
                f"{item.likelihood} likelihood",
            ]
        return tags + (["still open"] if item.carried else [])

    def _evidence(self, item: Item) -> Iterator[Line]:
        if item.evidence:
            yield Line("Quote verified", quotes=item.evidence)
        for quote in item.unverified:
            claimed = f"claimed in `{quote.path}`; " if quote.path else ""
            yield Line("Quote NOT verified", f"({claimed}{quote.reason})" if quote.quote else quote.reason, quote.quote)
        if isinstance(item, Row) and not item.evidence and not item.unverified:
            yield Line("No code evidence", "it rests on the plan alone.")

    def _review(self, finding: Finding) -> Iterator[Line]:
        if finding.duplicate_of:
            yield Line("Duplicate of", code=finding.duplicate_of, place=self.place(finding.duplicate_of), refers=True)
        if (result := self._critic.get(finding.id)) and result.status != "DUPLICATE":
            against = [f"See `{citation}`." for citation in result.counterevidence]
            yield Line("Critic", " ".join([f"{result.status.lower()}.", *result.issues, *against]))
        elif finding.doubted:
            yield Line("Critic", "doubts it.")

    def _origin(self, row: Row) -> Iterator[Line]:
        if row.trap:
            yield Line("Repeats", code=row.trap, place=self.place(row.trap), refers=True)
        if row.analysts:
            yield Line("Raised by", ", ".join(name.removesuffix(" Failure Analyst") for name in row.analysts))
        if row.challenge:
            yield Line("Mitigation struck", row.challenge)

    def _answer(self, item: Item, pasted: bool) -> Iterator[Line]:
        guard = item.guard
        as_proposed = bool(guard and item.proposal and guard.text.split() == item.proposal.split())
        if item.proposal and not pasted and not as_proposed:
            yield Line("Proposed", item.proposal)
        elif not item.proposal and (item.stops or (isinstance(item, Finding) and item.is_risk)):
            yield Line("Proposed", "nothing. The model found no remedy inside this plan.")
        if guard:
            yield from _guard(guard, as_proposed)


def _guard(guard: Guard, as_proposed: bool) -> Iterator[Line]:
    adopted = "Guard adopted as proposed" if as_proposed else "Guard adopted"
    yield Line("Risk accepted" if guard.waiver else adopted, guard.text)
    if guard.kept:
        detail = guard.kept_note or ("" if guard.kept_evidence else "no detail given.")
        yield Line(_KEPT[guard.kept], detail, quotes=guard.kept_evidence)


def _tone(item: Item) -> Tone:
    if item.unverified or (item.guard and item.guard.kept == "missing"):
        return "bad"
    if (item.stops and not item.waived) or (item.needs_answer and not item.guard):
        return "bad"
    if item.guard or (isinstance(item, Finding) and item.label == "GHOST"):
        return "good"
    return "plain" if item.severity == "low" else "warn"


def ghost_entry(ghost: ReturnedGhost) -> Entry:
    now = Place(ghost.path, ghost.line)
    lines = [Line("Dismissed because", ghost.note)] if ghost.note else []
    lines.append(Line("Changed", code=str(now), place=now) if ghost.line else Line("Deleted", code=ghost.path))
    lines.append(Line("Plan", code=ghost.document, place=Place(ghost.document)))
    return Entry(ghost.hypothesis, ghost.finding, lines=lines, tone="warn")
