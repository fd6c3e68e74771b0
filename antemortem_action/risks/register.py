"""The risk register: the union of what the analysts found, and the rules by which a debate may change it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from antemortem_action.evidence.citation import Citation
from antemortem_action.evidence.quotes import distinct
from antemortem_action.risks.match import likeness, new_id, same_failure
from antemortem_action.risks.model import RANK, Finding, Level, Row, Verdict, is_placeholder

Rating = tuple[Level, Level]
Action = Literal["duplicate", "rate", "challenge", "mitigate"]


@dataclass(frozen=True)
class Amendment:
    """One analyst's change to one row. `evidence` holds verified quotes only."""

    analyst: str
    row: str
    action: Action
    reason: str = ""
    rating: Rating | None = None
    mitigation: str = ""
    duplicate_of: str = ""
    evidence: Sequence[Citation] = ()


@dataclass
class _Entry:
    """A row stands at the highest rating that any analyst holds. `offers` are the mitigations that still stand."""

    row: Row
    ratings: dict[str, Rating]
    offers: list[str]
    struck: list[str] = field(default_factory=list)

    def view(self) -> Row:
        severity, likelihood = max(self.ratings.values(), key=_weight)
        mitigation = self.offers[0] if self.offers else None
        return self.row.model_copy(update={"severity": severity, "likelihood": likelihood, "mitigation": mitigation})

    def absorb(self, other: "_Entry") -> None:
        row, wordings = self.row, [*self.row.also, other.row.failure_mode, *other.row.also]
        self.row = row.model_copy(
            update={
                "analysts": list(dict.fromkeys(row.analysts + other.row.analysts)),
                "also": [wording for wording in dict.fromkeys(wordings) if wording != row.failure_mode],
                "evidence": distinct(row.evidence + other.row.evidence),
                "unverified": row.unverified + other.row.unverified,
                "trap": row.trap or other.row.trap,
                "challenge": row.challenge or other.row.challenge,
            }
        )
        # What is enough for a lesser risk, such as a line of documentation, does not mitigate a high one.
        sides = sorted((self, other), key=lambda side: _weight(_rating(side.view())), reverse=True)
        high = [side for side in sides if side.view().severity == "high"]
        offers = [offer for side in high or sides for offer in side.offers]
        for analyst, rating in other.ratings.items():
            self.ratings[analyst] = max(rating, self.ratings.get(analyst, rating), key=_weight)
        self.struck += other.struck
        self.offers = [offer for offer in offers if offer not in self.struck]


class Register:
    """No operation removes a risk: rows only merge, and a merged row answers to all its ids.

    `findings` are the ids of the classifier's findings, which a row can be said to repeat.
    """

    def __init__(self) -> None:
        self.findings: set[str] = set()
        self._entries: list[_Entry] = []
        self._by_id: dict[str, _Entry] = {}

    def rows(self) -> list[Row]:
        return ranked(entry.view() for entry in self._entries)

    def add(self, risk: Row) -> str:
        """Add one analyst's risk, and give the id of the row that holds it."""
        rating = (risk.severity, risk.likelihood)
        entry = _Entry(risk, dict.fromkeys(risk.analysts, rating), [risk.proposal] if risk.proposal else [])
        twin = next((other for other in self._entries if _repeats(risk, other.row)), None)
        if twin:
            twin.absorb(entry)
            self._by_id.setdefault(risk.id, twin)
            return twin.row.id
        entry.row = risk.model_copy(update={"id": new_id("r", risk.failure_mode, self._by_id)})
        self._entries.append(entry)
        self._by_id[entry.row.id] = entry
        return entry.row.id

    def amend(self, amendments: Sequence[Amendment]) -> list[str]:
        """Apply one round, and say what became of each amendment.

        The analysts of a round do not see each other, so their order must not decide: ratings fall before they rise,
        mitigations are struck before new ones are offered, and rows merge last.
        """
        shown = {key: entry.view() for key, entry in self._by_id.items()}
        outcomes: dict[int, str] = {}
        for index, amendment in sorted(enumerate(amendments), key=lambda pair: _turn(pair[1], shown)):
            if amendment.row not in shown:
                outcomes[index] = f"{amendment.row}: ignored, since the register has no such row."
                continue
            outcome = self._apply(amendment, self._by_id[amendment.row], shown[amendment.row])
            outcomes[index] = f"{amendment.row}: {outcome} {amendment.reason}".strip()
        return [outcomes[index] for index in range(len(amendments))]

    def _apply(self, amendment: Amendment, entry: _Entry, shown: Row) -> str:
        if amendment.action == "mitigate":
            return _offer(entry, amendment.mitigation)
        if is_placeholder(amendment.reason):
            return "ignored, since no reason was given."
        if amendment.action == "duplicate" and amendment.duplicate_of in self.findings:
            entry.row = entry.row.model_copy(update={"trap": entry.row.trap or amendment.duplicate_of})
            return f"repeats {amendment.duplicate_of}."
        if amendment.action == "duplicate":
            return self._merge(entry, self._by_id.get(amendment.duplicate_of))
        if amendment.action == "rate":
            return _rate(entry, amendment, shown)
        return _challenge(entry, amendment, shown)

    def _merge(self, entry: _Entry, twin: _Entry | None) -> str:
        if twin is None:
            return "not merged, since the register has no such twin."
        if twin is not entry:
            keeper, merged = sorted((twin, entry), key=lambda each: _weight(_rating(each.view())), reverse=True)
            keeper.absorb(merged)
            self._entries = [each for each in self._entries if each is not merged]
            self._by_id = {key: keeper if each is merged else each for key, each in self._by_id.items()}
            twin = keeper
        return f"one failure with {twin.row.id}, merged."


def ranked(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (*_weight(_rating(row)), bool(row.evidence), len(row.analysts)), reverse=True)


def linked(rows: Iterable[Row], findings: Sequence[Finding]) -> list[Row]:
    """Each row with the id of the finding that it repeats, where there is one."""
    ids = {finding.id.casefold(): finding.id for finding in findings}
    risks = [finding for finding in findings if finding.is_risk]

    def trap(row: Row) -> str | None:
        named = ids.get((row.trap or "").casefold())
        return named or next((risk.id for risk in risks if same_failure(row, risk)), None)

    return [row.model_copy(update={"trap": trap(row)}) for row in rows]


def verdict(rows: Iterable[Row], *, everyone_answered: bool = True) -> Verdict:
    """With no HIGH row every analyst who answered passes, so a threshold of passes is met whenever all answered."""
    high = [row for row in rows if row.severity == "high"]
    if any(row.stops for row in high):
        return "FAIL"
    return "PASS" if everyone_answered and not high else "WARN"


def _repeats(risk: Row, row: Row) -> bool:
    """An analyst's own rows are different failures unless they read the same."""
    if set(risk.analysts) <= set(row.analysts):
        return likeness(risk.failure_mode, row.failure_mode) == 1
    same_trap = bool(risk.trap) and risk.trap == row.trap
    return same_trap or same_failure(risk, row)


def _rating(row: Row) -> Rating:
    return row.severity, row.likelihood


def _weight(rating: Rating) -> tuple[int, int]:
    return RANK[rating[0]], RANK[rating[1]]


def _lowers(amendment: Amendment, shown: Row) -> bool:
    return amendment.rating is not None and _weight(amendment.rating) < _weight(_rating(shown))


def _turn(amendment: Amendment, shown: dict[str, Row]) -> tuple[int, tuple[int, int]]:
    if amendment.action != "rate":
        return ("challenge", "mitigate", "duplicate").index(amendment.action) + 2, (0, 0)
    falls = amendment.row in shown and _lowers(amendment, shown[amendment.row])
    return (0 if falls else 1), _weight(amendment.rating or ("low", "low"))


def _rate(entry: _Entry, amendment: Amendment, shown: Row) -> str:
    rating = amendment.rating
    if rating is None:
        return "ignored, since no rating was given."
    words = f"{rating[0]} severity, {rating[1]} likelihood"
    if not _lowers(amendment, shown):
        entry.ratings[amendment.analyst] = rating
        if not entry.row.evidence:
            entry.row = entry.row.model_copy(update={"evidence": list(amendment.evidence)})
        return f"rated {words}."
    if amendment.evidence:
        entry.ratings = {analyst: min(held, rating, key=_weight) for analyst, held in entry.ratings.items()}
        entry.ratings[amendment.analyst] = rating
        return f"lowered to {words}, on {', '.join(map(str, amendment.evidence))}."
    if amendment.analyst in entry.ratings:
        entry.ratings[amendment.analyst] = rating
        return f"own rating lowered to {words}."
    return f"not lowered to {words}, for want of a verified quote."


def _challenge(entry: _Entry, amendment: Amendment, shown: Row) -> str:
    """A challenge without a replacement says that none exists, so the offers behind the shown one fall with it."""
    if shown.proposal is None:
        return _offer(entry, amendment.mitigation)
    if shown.proposal not in entry.struck:
        entry.struck += entry.offers
        entry.offers = []
        entry.row = entry.row.model_copy(update={"challenge": amendment.reason})
    replaced = "" if is_placeholder(amendment.mitigation) else f" {_offer(entry, amendment.mitigation)}"
    return f"mitigation struck.{replaced}"


def _offer(entry: _Entry, mitigation: str) -> str:
    if is_placeholder(mitigation) or any(likeness(mitigation, struck) == 1 for struck in entry.struck):
        return "no new mitigation was given."
    entry.offers.append(mitigation)
    return f"Offered: {mitigation}"
