"""Blockers from one analysis to the next. Each keeps its id, and stays until something verified closes it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from antemortem_action.digest import digest, squeeze
from antemortem_action.evidence.citation import Citation
from antemortem_action.evidence.quotes import Locator
from antemortem_action.plan.model import Plan
from antemortem_action.risks.match import likeness, new_id, same_failure
from antemortem_action.risks.model import Finding, Item, Movement, Row
from antemortem_action.risks.record import History

AnyItem = TypeVar("AnyItem", bound=Item)

_SHORTEST_PLAN_QUOTE = 12


@dataclass(frozen=True)
class Review:
    """The model's word on an earlier blocker. A closure is `unproven` without new code or a change of the plan."""

    status: Literal["closed", "open", "unproven"]
    note: str = ""
    evidence: Sequence[Citation] = ()


class Proofs:
    """What closes a blocker."""

    def __init__(self, history: History, document: Plan, locator: Locator) -> None:
        self._history = history
        self._locator = locator
        self._today = _commitments(document) if history.raised_on else ""

    def prove(self, blocker: Item, plan_quote: str, evidence: Sequence[Citation]) -> bool:
        """Words that the plan has gained or lost since it was raised, or code beyond the lines that raised it."""
        words, then = _bare(plan_quote), self._history.plans.get(self._history.raised_on.get(blocker.id, ""))
        if then is not None and len(words) >= _SHORTEST_PLAN_QUOTE and (words in self._today) != (words in then):
            return True
        own = [now for was in blocker.evidence if (now := self._locator.relocate(was)) and now.hash == was.hash]
        return any(
            not any(old.path == new.path and old.start <= new.start and new.end <= old.end for old in own)
            for new in evidence
        )


def milder(item: Item, than: Item) -> bool:
    return item.needs_answer < than.needs_answer or item.stops < than.stops


def joined(first: History, second: History) -> History:
    """The blockers of both. Where they share an id, the first's counts."""
    findings = first.findings + [finding for finding in second.findings if finding.id not in first.raised_on]
    rows = first.rows + [row for row in second.rows if row.id not in first.raised_on]
    plans, dates = second.plans | first.plans, second.raised_on | first.raised_on
    raised_on = {item.id: dates.get(item.id, "") for item in (*findings, *rows)}
    kept = {key: plans[key] for key in raised_on.values() if key in plans}
    return History(findings=findings, rows=rows, plans=kept, raised_on=raised_on, bindings=first.bindings)


def rekeyed(history: History, document: Plan) -> History:
    """The blockers under today's ids: a trap that was renumbered is followed, and one that is gone becomes NEW.

    Each keeps the words with which it was raised, so that rewording a trap does not change the question.
    """
    free = list(document.traps)
    findings, raised_on = [], dict(history.raised_on)
    for finding in history.findings:
        scored = [(likeness(trap.hypothesis, finding.hypothesis), trap.id == finding.id, trap) for trap in free]
        score, same_id, trap = max(scored, key=lambda each: each[:2], default=(0.0, False, None))
        if trap and score >= (0.4 if same_id else 0.8):
            free.remove(trap)
            update = {"id": trap.id, "label": _label(finding, "REAL")}
        elif finding.named_by_us:
            update = {"id": finding.id}
        else:
            update = {"id": new_id("t_new_", finding.hypothesis, raised_on), "label": _label(finding, "NEW")}
        raised_on[update["id"]] = history.raised_on.get(finding.id, "")
        findings.append(finding.model_copy(update=update))
    return history.model_copy(update={"findings": findings, "raised_on": raised_on})


def carry(
    earlier: Sequence[AnyItem], today: Sequence[AnyItem], reviews: Mapping[str, Review], locator: Locator
) -> tuple[list[AnyItem], list[Movement]]:
    """Today's items with every open blocker among them, and what became of each blocker."""
    reserved = {blocker.id: blocker for blocker in earlier}
    taken = {*reserved, *(item.id for item in today)}
    items, movements = [_unconfused(item, reserved, taken) for item in today], []
    for blocker in (_relocated(each, reviews, locator) for each in earlier):
        at = _place(blocker, items, reserved)
        now = None if at is None else items[at]
        review = reviews.get(blocker.id, Review("unproven"))
        refuted = review.status != "open" and _refutes(now, blocker)
        kept = now if review.status == "closed" or refuted else _still_open(blocker, now)
        if kept and at is not None:
            items[at] = kept.model_copy(update={"id": blocker.id})
        elif kept:
            items.append(kept)
        note = now.note if isinstance(now, Finding) and refuted else review.note
        movements.append(
            Movement(
                id=blocker.id,
                change="still_open" if kept and kept.blocks else "closed",
                statement=blocker.statement,
                note=note,
            )
        )
    known = {movement.id for movement in movements}
    fresh = [item for item in items if item.blocks and item.id not in known]
    return items, movements + [Movement(id=item.id, change="new", statement=item.statement) for item in fresh]


def remember(
    inherited: History, document: Plan, findings: Iterable[Finding], rows: Iterable[Row], bindings: dict[str, str]
) -> History:
    """What the next analysis inherits. Guards are left out, since they are read from the plan each time."""
    bare: dict[str, object] = {"guard": None, "unverified": [], "duplicate_of": None}
    open_findings = [finding.model_copy(update=bare) for finding in findings if _lasts(finding)]
    open_rows = [row.model_copy(update={"guard": None, "unverified": []}) for row in rows if _lasts(row)]
    text = _commitments(document)
    today = digest(text)
    plans = {**inherited.plans, today: text}
    raised_on = {
        item.id: (item.carried and inherited.raised_on.get(item.id)) or today for item in (*open_findings, *open_rows)
    }
    return History(
        findings=open_findings,
        rows=open_rows,
        plans={key: plans[key] for key in raised_on.values()},
        raised_on=raised_on,
        bindings=bindings,
    )


def _lasts(item: Item) -> bool:
    """A blocker that rests on nothing but invented quotes is not handed on."""
    return item.blocks and (bool(item.evidence) or not item.unverified)


def _label(finding: Finding, risk: str) -> str:
    return risk if finding.is_risk else finding.label


def _refutes(now: Item | None, blocker: Item) -> bool:
    ghost = isinstance(now, Finding) and now.label == "GHOST" and bool(now.evidence) and not now.unverified
    return now is not None and ghost and _bare(now.statement) == _bare(blocker.statement)


def _bare(text: str) -> str:
    """Without whitespace and Markdown's emphasis, which a quote often drops."""
    return squeeze(text).translate(str.maketrans("", "", "`*_"))


def _commitments(document: Plan) -> str:
    """The plan less the words of its traps: editing a trap changes no plan."""
    text = _bare(document.text)
    for trap in document.traps:
        text = text.replace(_bare(trap.hypothesis), "\0", 1)
    return text


def _unconfused(item: AnyItem, reserved: Mapping[str, Item], taken: set[str]) -> AnyItem:
    """Two statements can come to the same id. The earlier blocker keeps it."""
    if item.id not in reserved or not item.named_by_us or same_failure(item, reserved[item.id]):
        return item
    return item.model_copy(update={"id": new_id(item.id.rstrip("0123456789"), item.statement, taken)})


def _place(blocker: Item, items: Sequence[Item], reserved: Mapping[str, Item]) -> int | None:
    """Where today's analysis has the same item. An author's trap never gives up its id."""
    same_id = (at for at, item in enumerate(items) if item.id == blocker.id)
    alike = (
        at
        for at, item in enumerate(items)
        if item.id not in reserved and item.named_by_us and blocker.named_by_us and same_failure(item, blocker)
    )
    return next(same_id, next(alike, None))


def _relocated(blocker: AnyItem, reviews: Mapping[str, Review], locator: Locator) -> AnyItem:
    """With its quotes where they stand today, or with the model's new ones if that code has changed."""
    standing = [cited for citation in blocker.evidence if (cited := locator.relocate(citation))]
    if blocker.evidence and not standing and blocker.id in reviews:
        standing = list(reviews[blocker.id].evidence)
    return blocker.model_copy(update={"evidence": standing, "carried": True})


def _still_open(blocker: AnyItem, now: AnyItem | None) -> AnyItem:
    """Today's version, unless it is milder."""
    if now and not milder(now, blocker):
        return now.model_copy(update={"carried": True})
    return blocker.model_copy(update={"unverified": now.unverified if now else []})
