"""A risk's status, computed from the claims about it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from antemortem_action.evidence.quotes import distinct
from antemortem_action.ledger.model import Call, Claim
from antemortem_action.plan.model import Trap
from antemortem_action.risks.match import key_of, new_id
from antemortem_action.risks.model import RANK, Closure, Label, Level, Risk, Ruling

_GRAVITY = ("NOT_YET", "GHOST", "UNRESOLVED", "REAL")


@dataclass(frozen=True)
class CheckedClaim:
    """A claim as it stands today: its citations are those that are still there, at today's lines.

    It is `current` if its call was shown what there is today, and `holds` if what it quotes stands too.
    """

    claim: Claim
    call: Call
    current: bool = True
    holds: bool = True
    lasts: bool = False
    whole: bool = True
    """Whether all the code that it quotes is still there."""

    @property
    def is_alive(self) -> bool:
        """Whether it counts, unless another has replaced it."""
        return self.holds or self.lasts

    @classmethod
    def of(cls, call: Call) -> list["CheckedClaim"]:
        """The claims of a call that has just been made."""
        return [cls(claim, call, lasts=claim.lasts) for claim in call.claims]


class Claims:
    """All that was said about one plan, or about the code, oldest first. `same` are pairs of keys that are one risk."""

    def __init__(self, said: Iterable[CheckedClaim], same: Iterable[tuple[str, str]] = ()) -> None:
        self._said = list(said)
        self._same = list(same)
        self._by_risk: dict[str, list[tuple[int, CheckedClaim]]] = {}
        for place, each in enumerate(self._said):
            self._by_risk.setdefault(each.claim.risk, []).append((place, each))

    def and_then(self, said: Iterable[CheckedClaim]) -> "Claims":
        return Claims([*self._said, *said], self._same)

    def on(self, risk: Risk) -> list[CheckedClaim]:
        return self._on(map(key_of, risk.wordings))

    def counted(self, risk: Risk) -> list[CheckedClaim]:
        """The claims that decide its status."""
        return _counted(self.on(risk))

    def is_settled(self, risk: Risk, *, may_wait: bool = True) -> bool:
        """Whether a claim that holds has had the last word on it. If not, it has to be asked about."""
        counted = self.counted(risk)
        lapsed = {each.claim.id for each in counted if not each.holds}
        holding = [each for each in counted if each.holds and (may_wait or each.claim.label != "NOT_YET")]
        shown = {key for each in holding for key in each.claim.answers}
        return any(each.lasts or lapsed <= shown for each in holding)

    def of_plan(self, traps: Sequence[Trap]) -> list[Risk]:
        """The plan's risks: its traps under today's ids, what else was found in it, and whatever was ever high."""
        groups = self._groups({key_of(trap.hypothesis) for trap in traps})
        risks = [_risk(self._on(keys), trap) for trap in traps if (keys := groups.get(key_of(trap.hypothesis)))]
        taken = {trap.id.casefold() for trap in traps}
        of_traps = {key_of(wording) for risk in risks for wording in risk.wordings}
        for keys in dict.fromkeys(keys for keys in groups.values() if of_traps.isdisjoint(keys)):
            said = self._on(keys)
            if any(each.lasts or (each.current and each.claim.origin != "trap") for each in said):
                risks.append(named_apart(_risk(said), taken))
                taken.add(risks[-1].id.casefold())
        ids = {risk.id.casefold() for risk in risks}
        return [_without_ids(risk, ids) for risk in risks]

    def of_code(self, known: Iterable[Risk]) -> list[Risk]:
        """What reviews have found beside the `known` risks: what was ever high, and what was not seen fixed before."""
        keys = {key_of(wording) for risk in known for wording in risk.wordings}
        risks = []
        for key in (key for key in self._by_risk if key not in keys):
            said = self._on([key])
            found = [each for each in said if each.claim.happens]
            last = next((each for each in reversed(said) if each.claim.decides), None)
            lesser = last and last.claim.origin == "review" and (last.claim.happens or last.holds)
            if found and found[0].claim.origin != "task" and (lesser or any(each.lasts for each in found)):
                risks.append(_risk(found[:1]).model_copy(update={"origin": "review", "carried": False}))
        return risks

    def ruled(self, risk: Risk) -> Risk:
        """The risk with the review's word on it. That can raise its severity, and never lowers one that stands."""
        said = self.on(risk)
        unverified = [quote for each in said if each.current for quote in each.claim.unverified]
        now = risk.model_copy(update={"unverified": unverified + (risk.unverified if risk.origin != "review" else [])})
        if counted := _counted(said):
            claim = _gravest(counted).claim
            now.review = Ruling(label=claim.label, note=claim.note, evidence=claim.evidence, in_diff=bool(claim.lines))
            if claim.happens:
                now.severity = _highest([claim.severity, risk.severity if risk.in_plan else "low"])
                now.review.severity, now.review.fix = claim.severity, claim.fix
                now.run, now.recalled = claim.run, claim.recalled
                if claim.fix and not (risk.in_plan and risk.fix):
                    now.fix_kind, now.fix = "guard", claim.fix
        if any(each.lasts for each in said):
            now.severity = "high"
        return now

    def _on(self, keys: Iterable[str]) -> list[CheckedClaim]:
        placed = (each for key in dict.fromkeys(keys) for each in self._by_risk.get(key, ()))
        return [said for _, said in sorted(placed, key=lambda each: each[0])]

    def _groups(self, traps: set[str]) -> dict[str, tuple[str, ...]]:
        """For each key, all the keys of its risk. Each of the author's traps keeps a label of its own."""
        groups: dict[str, tuple[str, ...]] = {key: (key,) for key in self._by_risk}
        for one, other in self._same:
            if one in groups and other in groups and groups[one] != groups[other]:
                keys = (*groups[one], *groups[other])
                if len(traps.intersection(keys)) < 2:
                    groups |= dict.fromkeys(keys, keys)
        return groups


def named_apart(risk: Risk, taken: set[str]) -> Risk:
    """The risk under an id that is not among these, which are in lower case."""
    if risk.id.casefold() not in taken:
        return risk
    return risk.model_copy(update={"id": new_id(risk.origin, risk.statement, taken)})


def _counted(said: Sequence[CheckedClaim]) -> list[CheckedClaim]:
    """Those that hold or last, unless another of them has replaced them."""
    alive = [each for each in said if each.is_alive]
    replaced = {key for each in alive if each.claim.decides for key in each.claim.answers}
    return [each for each in alive if each.claim.id not in replaced]


def _gravest(said: Sequence[CheckedClaim]) -> CheckedClaim:
    """What is enough for a lesser risk does not fix a graver one, so a fix decides only among equals."""

    def gravity(each: CheckedClaim) -> tuple[int, int, bool, bool]:
        claim = each.claim
        return _GRAVITY.index(claim.label), RANK[claim.severity], claim.fix_kind != "none", each.holds

    return max(said, key=gravity)


def _risk(said: Sequence[CheckedClaim], trap: Trap | None = None) -> Risk:
    """One risk from the claims about it, under the id of its trap or else that of its first claim."""
    first = next((each for each in said if each.lasts), said[0]).claim
    counted = _counted(said)
    lead = _gravest(counted).claim if counted else said[-1].claim
    raising = [each for each in said if each.claim.happens and (each.current or each.lasts)]
    closed = None
    if lead.label == "GHOST" and raising:
        how = "amended" if lead.amended else "refuted"
        closed = Closure.model_validate({"how": how, "note": lead.note, "evidence": lead.evidence, "lost": lead.lost})
        lead = _gravest(raising).claim
    agreeing = [lead, *(each.claim for each in counted if each.claim.happens)]
    statement = trap.hypothesis if trap else lead.statement
    wordings = {each.claim.risk: each.claim.statement for each in said if each.claim.risk != key_of(statement)}
    label: Label = "GHOST" if lead.label == "GHOST" else "UNRESOLVED"
    if lead.happens:
        label = "REAL" if trap else "NEW"
    # An offered guard keeps its words, since the author may have pasted them.
    offers = (each.claim.fix for each in raising if each.lasts and each.claim.fix_kind == lead.fix_kind == "guard")
    raisers = [each.claim for each in said if (each.current or each.lasts) and each.claim.by]
    return Risk(
        id=trap.id if trap else first.name,
        statement=statement,
        origin="trap" if trap else "classifier" if first.origin == "trap" else first.origin,
        label=label,
        sub_label=lead.sub_label if lead.sub_label.startswith(label) else None,
        severity=lead.severity,
        likelihood=_highest(each.likelihood for each in agreeing),
        note=lead.note,
        evidence=distinct(citation for each in agreeing for citation in each.evidence),
        unverified=[quote for each in said if each.current for quote in each.claim.unverified],
        fix_kind=lead.fix_kind,
        fix=next(offers, lead.fix),
        recalled=lead.recalled,
        raised_by={
            claim.by: _highest(each.severity if each.happens else "low" for each in raisers if each.by == claim.by)
            for claim in raisers
        },
        also=list(wordings.values()),
        also_ids=list(dict.fromkeys(each.claim.name for each in said if each.claim.origin != "trap")),
        lowered=lead.severity != "high" and any(each.lasts for each in said),
        carried=any(each.lasts and not each.current for each in said),
        closed=closed,
    )


def _without_ids(risk: Risk, ids: set[str]) -> Risk:
    return risk.model_copy(update={"also_ids": [key for key in risk.also_ids if key.casefold() not in ids]})


def _highest(levels: Iterable[Level]) -> Level:
    return max(levels, key=RANK.__getitem__)
