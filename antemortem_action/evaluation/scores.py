"""The scores of changes from history. They hold names, counts and flags, and no text from any repository."""

from collections.abc import Iterator, Sequence
from typing import Self

from pydantic import Field

from antemortem_action.data import Data
from antemortem_action.evaluation.cases import HistoryCase, Split
from antemortem_action.evaluation.grading import Raised
from antemortem_action.evaluation.meter import Spent
from antemortem_action.evaluation.staging import FixPart
from antemortem_action.evaluation.tally import Figure, Mark, average, hit
from antemortem_action.gate.report import Reason

FIGURES = {
    "evaluated": Figure("Cases evaluated"),
    "flawed_stopped": Figure("Flawed changes stopped"),
    "stopped_for_defect": Figure("Stopped for the known defect"),
    "defect_named": Figure("That defect named"),
    "from_plan": Figure("A blocker from the plan alone"),
    "sound_passed": Figure("Sound changes passed"),
    "stayed_green": Figure("Green over all pushes"),
    "fix_applies": Figure("The real fix applies"),
    "fix_closes": Figure("It closes that blocker"),
    "blockers": Figure("Blockers, mean", average),
    "words": Figure("Words shown, mean", average),
    "calls": Figure("Calls, mean", average),
    "lookup_turns": Figure("Lookup turns besides, mean", average),
    "cost": Figure("Cost in USD, mean", average),
}


class Pushes(Data):
    """A sound change sent in several pushes. They end at the first that is red, whose `blockers` these are."""

    of: int
    green: int = 0
    blockers: list[Reason] = []
    spent: list[Spent] = []


class Fix(Data):
    applied: FixPart | None = Field(default=None, description="Null if the real fix does not apply to the head.")
    closed: bool = False
    passed: bool = False
    spent: Spent | None = None


class Score(Data):
    name: str
    set: str
    split: Split
    sound: bool
    evaluated: bool = False
    stopped: bool = False
    stopped_for_defect: bool = False
    named: bool = False
    from_plan: bool | None = Field(default=None, description="Null unless the defect lies in the plan.")
    blockers: list[Reason] = []
    words: int = Field(default=0, description="In the terminal's report.")
    missing_files: int = Field(default=0, description="Left out, since the clone lacks their content.")
    spent: Spent | None = None
    pushes: Pushes | None = None
    fix: Fix | None = None

    @classmethod
    def of(cls, case: HistoryCase) -> Self:
        known = case.expected
        from_plan = False if not known.sound and known.flaw_in == "plan" else None
        return cls(name=case.name, set=known.set, split=known.split, sound=known.sound, from_plan=from_plan)

    def judge(self, stopped: bool, defect: Sequence[Raised]) -> None:
        """Records the result. `defect` are the risks that are the known defect."""
        self.evaluated, self.stopped, self.named = True, stopped, bool(defect)
        self.stopped_for_defect = stopped and any(risk.blocks for risk in defect)
        if self.from_plan is not None:
            self.from_plan = any(risk.blocks_in_plan for risk in defect)

    def marks(self) -> Iterator[Mark]:
        """What the case adds to the figures. One that was not evaluated is a miss."""
        yield hit("evaluated", self.evaluated)
        if self.sound:
            yield hit("sound_passed", self.evaluated and not self.stopped)
        else:
            yield hit("flawed_stopped", self.stopped)
            yield hit("stopped_for_defect", self.stopped_for_defect)
            yield hit("defect_named", self.named)
        if self.from_plan is not None:
            yield hit("from_plan", self.from_plan)
        if self.pushes:
            yield hit("stayed_green", self.pushes.green == self.pushes.of)
        if self.fix:
            yield hit("fix_applies", bool(self.fix.applied))
        if self.fix and self.fix.applied:
            yield hit("fix_closes", self.fix.closed)
        if self.spent:
            yield Mark("blockers", len(self.blockers))
            yield Mark("words", self.words)
            yield Mark("calls", sum(self.spent.calls.values()))
            yield Mark("lookup_turns", self.spent.lookup_turns)
            yield Mark("cost", self.spent.cost)
