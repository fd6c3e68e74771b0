"""When two statements are the same risk, and the ids that follow from what a risk says.

Code takes only equal words for the same risk. Anything looser is a model's `same_as`, which merges and never drops.
"""

import re
from collections.abc import Container, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from antemortem_action.digest import digest, squeeze
from antemortem_action.risks.model import Origin, Risk

_TICK = re.compile(r"\[[xX~-]\]")
_EMPHASIS = str.maketrans("", "", "`*_\\")


class RiskName(NamedTuple):
    """What a person calls a risk: `ID`, or `PLAN:ID` where two plans have that id."""

    plan: str
    id: str

    @classmethod
    def of(cls, written: str) -> "RiskName":
        plan, _, risk_id = written.rpartition(":")
        return cls(plan, risk_id)

    def allows(self, plan_names: Container[str]) -> bool:
        """Whether it can be a risk of the plan that has this name and path."""
        return not self.plan or self.plan in plan_names

    def means(self, risk: Risk, plan_names: Container[str]) -> bool:
        return self.allows(plan_names) and with_id(self.id, [risk]) is not None


@lru_cache(maxsize=2048)
def bare(text: str) -> str:
    """The text without what a copy often changes: whitespace, letter case, ticks, emphasis and the last full stop."""
    return _TICK.sub("[]", squeeze(text)).translate(_EMPHASIS).casefold().rstrip(".")


@lru_cache(maxsize=4096)
def key_of(statement: str) -> str:
    """A risk's identity. It follows from its words alone, so no rename, renumbering or other plan changes it."""
    return digest(bare(statement))[:12]


def worded(statement: str, risks: Iterable[Risk]) -> Risk | None:
    """The risk that has this statement, or else the one into which a risk with it was merged."""
    wanted, risks = bare(statement), list(risks)
    own = (risk for risk in risks if bare(risk.statement) == wanted)
    merged = (risk for risk in risks if wanted in map(bare, risk.also))
    return next(own, next(merged, None))


def twin_of(risk: Risk, others: Sequence[Risk]) -> Risk | None:
    """The one of `others` that shares a wording with the risk."""
    return next(filter(None, (worded(wording, others) for wording in risk.wordings)), None)


def with_id(written: str, risks: Iterable[Risk]) -> Risk | None:
    """The risk that has this id, or else the one into which a risk with this id was merged."""
    wanted, risks = written.strip().casefold(), list(risks)
    own = (risk for risk in risks if risk.id.casefold() == wanted)
    merged = (risk for risk in risks if wanted in map(str.casefold, risk.also_ids))
    return next(own, next(merged, None))


def ids_of(risks: Iterable[Risk]) -> set[str]:
    """Every id that names one of these risks, also those of risks that were merged into them."""
    return {key for risk in risks for key in (risk.id, *risk.also_ids)}


def new_id(origin: Origin, statement: str, taken: Container[str] = ()) -> str:
    """An id made from the statement, so that a line written for another analysis cannot land on it by counting."""
    prefix = {"trap": "t_new_", "classifier": "t_new_", "guard": "g", "task": "task"}.get(origin, "r")
    number = int(digest(squeeze(statement).casefold())[:8], 16)
    while (candidate := f"{prefix}{1000 + number % 9000}") in taken:
        number += 1
    return candidate
