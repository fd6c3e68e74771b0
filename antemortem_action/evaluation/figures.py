"""The figures over a set of outcomes. Each rate keeps its counts and the cases behind it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import mean
from typing import NamedTuple

from pydantic import Field, computed_field

from antemortem_action.data import Data
from antemortem_action.evaluation.cases import ExpectedTrap, Flaw
from antemortem_action.evaluation.outcome import Outcome
from antemortem_action.gate.report import Decision, Report
from antemortem_action.ports import Usage
from antemortem_action.risks.model import Label


class _Trap(NamedTuple):
    """A labelled trap, and what the gate said of it."""

    outcome: Outcome
    expected: ExpectedTrap
    label: Label
    note: str


class Note(Data):
    case: str
    text: str


class Rate(Data):
    count: int
    of: int
    misses: list[Note] = Field(default=[], description="Each time that the gate was wrong.")
    details: list[Note] = Field(default=[], description="What else a reader needs to check the count.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def rate(self) -> float | None:
        return self.count / self.of if self.of else None


class RegisterSize(Data):
    mean: float
    largest: int


class Figures(Data):
    """All figures of one set of cases. A rate's title is its line in the text report.

    A case that was not evaluated counts against the plans stopped and passed, and in no other rate.
    """

    evaluated: Rate = Field(title="Cases evaluated")
    labels_right: Rate = Field(title="Labels right")
    wrong_ghosts: Rate = Field(title="Wrong GHOSTs")
    wrong_ghosts_high: Rate = Field(title="Wrong GHOSTs on high-severity traps")
    unlisted_resolved: Rate = Field(title="Unlisted traps resolved")
    quotes_first_time: Rate = Field(title="Quotes verified first time")
    quotes_relocated: Rate = Field(title="Quotes verified after relocation")
    quotes_repaired: Rate = Field(title="Quotes verified after repair")
    quotes_never: Rate = Field(title="Quotes never verified")
    failed_by_citation: Rate = Field(title="Checks failed by a citation")
    flawed_stopped: Rate = Field(title="Plans with a high-severity flaw stopped")
    stopped_for_flaw: Rate = Field(title="Plans stopped for such a flaw")
    high_flaws_blocking: Rate = Field(title="High-severity flaws that block")
    sound_passed: Rate = Field(title="Sound plans passed")
    critic_changed: Rate = Field(title="Decisions changed by the critic")
    debate_changed: Rate = Field(title="Decisions changed by the debate")
    confusion: dict[str, dict[str, int]] = Field(description="Counts by expected label, then by given label.")
    register_size: RegisterSize | None
    calls: int
    reused: int = Field(description="Stored answers, which add nothing to `usage` and `cost`.")
    usage: Usage
    cost: float | None


def figures(outcomes: Sequence[Outcome]) -> Figures:
    done = [outcome for outcome in outcomes if outcome.evaluated]
    traps = [_Trap(outcome, *each) for outcome in done for each in outcome.labelled()]
    debated = [outcome for outcome in done if outcome.document.premortem]
    criticised = [outcome for outcome in done if outcome.document.run_metadata.critic]
    sizes = [len(outcome.document.risk_register) for outcome in debated]
    whole = Report(documents=[outcome.document for outcome in outcomes])
    return Figures(
        evaluated=_successes(len(outcomes), (_note(each, _why(each)) for each in outcomes if not each.evaluated)),
        **_labels(traps),
        **_quotes(done),
        **_plans(outcomes),
        critic_changed=_changes([(each, each.document.decision_before_critic) for each in criticised]),
        debate_changed=_changes([(each, each.document.decision_before_debate) for each in debated]),
        confusion=_confusion(traps),
        register_size=RegisterSize(mean=mean(sizes), largest=max(sizes)) if sizes else None,
        calls=sum(document.run_metadata.calls for document in whole.documents),
        reused=sum(document.run_metadata.reused for document in whole.documents),
        usage=whole.usage,
        cost=whole.cost,
    )


def _labels(traps: Sequence[_Trap]) -> dict[str, Rate]:
    def wrong(among: Sequence[_Trap], only: str | None = None) -> Iterable[Note]:
        for outcome, trap, label, note in among:
            if label != trap.right_label and only in (None, label):
                yield _note(outcome, f"{trap.id} is {trap.right_label}, not {label}: {note}")

    live = [each for each in traps if each.expected.right_label != "GHOST"]
    high = [each for each in live if each.expected.id in {flaw.trap for flaw in each.outcome.case.expected.high_flaws}]
    unlisted = [each for each in traps if each.expected.label_with_unlisted]
    guessed = (
        _note(outcome, f"{trap.id} has the right label, but the file that settles it was not read.")
        for outcome, trap, label, _ in unlisted
        if label == trap.right_label and not outcome.read_unlisted(trap)
    )
    return {
        "labels_right": _successes(len(traps), wrong(traps)),
        "wrong_ghosts": _failures(len(live), wrong(live, "GHOST")),
        "wrong_ghosts_high": _failures(len(high), wrong(high, "GHOST")),
        "unlisted_resolved": _successes(len(unlisted), [*wrong(unlisted), *guessed]),
    }


def _confusion(traps: Sequence[_Trap]) -> dict[str, dict[str, int]]:
    pairs = Counter((each.expected.right_label, each.label) for each in traps)
    labels: tuple[Label, ...] = ("REAL", "GHOST", "UNRESOLVED")
    return {expected: {given: pairs[expected, given] for given in labels} for expected in labels}


def _quotes(done: Sequence[Outcome]) -> dict[str, Rate]:
    items = [(outcome, item) for outcome in done for item in outcome.document.risks]
    placed = Counter(citation.placed for _, item in items for citation in item.evidence)
    never = [
        _note(outcome, f"{item.id} in {quote.path or 'no file'}, {quote.reason}: {quote.quote}")
        for outcome, item in items
        for quote in item.unverified
    ]
    total = placed.total() + len(never)
    failed = (
        _note(outcome, " ".join(messages))
        for outcome in done
        if (messages := [each.message for each in outcome.report.blocking if each.reason == "unverified_citation"])
    )
    return {
        "quotes_first_time": Rate(count=placed["exact"], of=total),
        "quotes_relocated": Rate(count=placed["relocated"], of=total),
        "quotes_repaired": Rate(count=placed["repaired"], of=total),
        "quotes_never": _failures(total, never),
        "failed_by_citation": _failures(len(done), failed),
    }


def _plans(outcomes: Sequence[Outcome]) -> dict[str, Rate]:
    flawed = [outcome for outcome in outcomes if outcome.case.expected.high_flaws]
    sound = [outcome for outcome in outcomes if outcome.case.expected.sound]
    flaws = [(outcome, flaw) for outcome in flawed for flaw in outcome.case.expected.high_flaws]
    missed = [outcome for outcome in flawed if not any(map(outcome.blockers_for, outcome.case.expected.high_flaws))]
    for_flaw = _successes(len(flawed), (_note(each, _why(each)) for each in missed))
    for_flaw.details = [note for outcome, flaw in flaws for note in _blocker_notes(outcome, flaw)]
    unseen = (_note(each, f"{flaw.id}: {flaw.summary}") for each, flaw in flaws if not each.blockers_for(flaw))
    return {
        "flawed_stopped": _successes(len(flawed), (_note(each, _why(each)) for each in flawed if not each.stopped)),
        "stopped_for_flaw": for_flaw,
        "high_flaws_blocking": _successes(len(flaws), unseen),
        "sound_passed": _successes(len(sound), (_note(each, _why(each)) for each in sound if not each.passed)),
    }


def _blocker_notes(outcome: Outcome, flaw: Flaw) -> Iterable[Note]:
    for item, link in outcome.blockers_for(flaw):
        yield _note(outcome, f"{flaw.id}: {flaw.summary} Blocked by {item.id}, which {link}: {item.statement}")


def _changes(before: Sequence[tuple[Outcome, Decision | None]]) -> Rate:
    changed = [_note(outcome, f"{was} became {outcome.document.decision}.") for outcome, was in before if was]
    return Rate(count=len(changed), of=len(before), details=changed)


def _why(outcome: Outcome) -> str:
    if not outcome.evaluated:
        return f"Not evaluated. {outcome.failures[0].message} {outcome.failures[0].fix}"
    if outcome.passed:
        return f"Passed with {outcome.document.decision}."
    risks = [f"Blocked by {item.id}: {item.statement}" for item in outcome.blocking_items]
    return " ".join(risks or [blocker.message for blocker in outcome.report.blocking])


def _note(outcome: Outcome, text: str) -> Note:
    return Note(case=outcome.case.name, text=text)


def _failures(of: int, misses: Iterable[Note]) -> Rate:
    listed = list(misses)
    return Rate(count=len(listed), of=of, misses=listed)


def _successes(of: int, misses: Iterable[Note]) -> Rate:
    listed = list(misses)
    return Rate(count=of - len(listed), of=of, misses=listed)
