"""The scores of changes from history. They hold names, counts and flags, and no text from any repository."""

from collections.abc import Callable, Iterable, Sequence
from statistics import mean
from typing import Any, Self

from pydantic import Field

from antemortem_action.analysis import prompts
from antemortem_action.data import Data
from antemortem_action.evaluation.cases import HistoryCase, Split
from antemortem_action.evaluation.grading import Raised
from antemortem_action.evaluation.meter import ESTIMATE, Spent
from antemortem_action.evaluation.staging import FixPart
from antemortem_action.evaluation.summary import table
from antemortem_action.gate.report import Reason
from antemortem_action.render.text import printable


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


# What each rate is called, and what a case adds to it: a hit, a miss, or with None nothing.
# A case that was not evaluated is a miss.
_RATES: dict[str, tuple[str, Callable[[Score], bool | None]]] = {
    "evaluated": ("Cases evaluated", lambda score: score.evaluated),
    "flawed_stopped": ("Flawed changes stopped", lambda score: None if score.sound else score.stopped),
    "stopped_for_defect": ("Stopped for the known defect", lambda s: None if s.sound else s.stopped_for_defect),
    "defect_named": ("That defect named", lambda score: None if score.sound else score.named),
    "from_plan": ("A blocker from the plan alone", lambda score: score.from_plan),
    "sound_passed": ("Sound changes passed", lambda s: s.evaluated and not s.stopped if s.sound else None),
    "stayed_green": ("Green over all pushes", lambda s: s.pushes.green == s.pushes.of if s.pushes else None),
    "fix_applies": ("The real fix applies", lambda score: bool(score.fix.applied) if score.fix else None),
    "fix_closes": ("It closes that blocker", lambda s: s.fix.closed if s.fix and s.fix.applied else None),
}
_MEANS: dict[str, tuple[str, Callable[[Score], float | None]]] = {
    "blockers": ("Blockers, mean", lambda score: len(score.blockers)),
    "words": ("Words shown, mean", lambda score: score.words),
    "calls": ("Calls, mean", lambda score: sum(score.spent.calls.values()) if score.spent else None),
    "lookup_turns": ("Lookup turns besides, mean", lambda score: score.spent.lookup_turns if score.spent else None),
    "cost": ("Cost in USD, mean", lambda score: score.spent.cost if score.spent else None),
}


def as_scores(scores: Sequence[Score]) -> dict[str, Any]:
    return {
        "prompts": prompts.version(),
        "cost_estimated": _estimated(scores),
        "totals": {name: _totals(group) for name, group in _groups(scores).items()},
        "cases": [score.model_dump(mode="json") for score in scores],
    }


def as_text(scores: Sequence[Score]) -> str:
    groups = _groups(scores)
    columns = [_totals(group) for group in groups.values()]
    rows = [[title, *(_cell(each[key]) for each in columns)] for key, (title, _) in {**_RATES, **_MEANS}.items()]
    lines = table([["", *groups], *(row for row in rows if set(row[1:]) != {"-"})])
    for title, hit in _RATES.values():
        if misses := [score.name for score in scores if hit(score) is False]:
            lines += ["", f"{title}: misses", *(f"  {name}" for name in misses)]
    return printable("\n".join([*lines, "", ESTIMATE] if _estimated(scores) else lines))


def _groups(scores: Sequence[Score]) -> dict[str, Sequence[Score]]:
    groups: dict[str, list[Score]] = {}
    for score in sorted(scores, key=lambda score: (score.set, score.split)):
        groups.setdefault(f"{score.set} {score.split}".strip(), []).append(score)
    return {"overall": scores, **groups} if len(groups) > 1 else {"overall": scores}


def _totals(scores: Sequence[Score]) -> dict[str, Any]:
    """Each rate, as its count and what that is out of, and each mean."""
    hits = {key: [each for each in map(hit, scores) if each is not None] for key, (_, hit) in _RATES.items()}
    done = [score for score in scores if score.evaluated]
    means = {key: _mean(map(value, done)) for key, (_, value) in _MEANS.items()}
    return {**{key: [sum(each), len(each)] for key, each in hits.items()}, **means}


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(mean(known), 2) if known else None


def _cell(value: list[int] | float | None) -> str:
    if isinstance(value, list):
        return f"{value[0]}/{value[1]}" if value[1] else "-"
    return "-" if value is None else f"{value:g}"


def _estimated(scores: Sequence[Score]) -> bool:
    return any(score.spent and score.spent.estimated for score in scores)
