"""Findings whose quotes have been through the locator. The gate takes no other kind."""

import re
from typing import Literal

from pydantic import Field, computed_field

from antemortem_action.data import Data
from antemortem_action.evidence.citation import Citation, UnverifiedQuote

Label = Literal["REAL", "GHOST", "NEW", "UNRESOLVED"]
Level = Literal["low", "medium", "high"]
CriticStatus = Literal["CONFIRMED", "WEAKENED", "CONTRADICTED", "DUPLICATE"]
RowStatus = Literal["MITIGATED", "ACCEPTED", "UNMITIGATED"]
Verdict = Literal["PASS", "WARN", "FAIL"]

RANK: dict[Level, int] = {"low": 0, "medium": 1, "high": 2}

_NOTHING = re.compile(
    r"(none|n a|na|nil|null|no|nothing|todo|to do|tbd|tba|fixme|wip|xxx+|unknown|later|ok|okay|done|yes|placeholder"
    r"|not (applicable|available|needed|required|known|possible)"
    r"|(your )?(guard|reason|remediation|mitigation)( goes)?( here)?"
    r"|no (known )?(guard|remediation|mitigation|fix|action))"
    r"( (is|was|yet|needed|required|available|possible|known|identified|proposed|exists|later|for now))*"
)
_PUT_OFF = re.compile(r"\W*(todo|tbd|fixme)\s*[:(-]|\W*(none|n/a)\s*[:;.(—–-]", re.IGNORECASE)


def is_placeholder(text: str | None) -> bool:
    """Whether this stands where a remediation, guard or reason should be, and says nothing."""
    text = (text or "").strip().strip("`*_")
    words = " ".join(re.findall(r"[^\W_]+", text.casefold()))
    unfilled = re.fullmatch(r"<[^<>]*>\W*|\[[^\[\]]*\]\W*", text)
    return len(words) < 3 or bool(unfilled or _NOTHING.fullmatch(words) or _PUT_OFF.match(text))


class Guard(Data):
    """The author's answer to a finding: an adopted guard or, with `waiver`, an accepted risk."""

    text: str
    line: int
    written_id: str = Field(description="The id on the line. Not the finding's own if the line was matched to it.")
    waiver: bool = False
    kept: Literal["present", "missing", "unknown"] | None = Field(
        default=None, description="Whether the code has the guard. Set when the change includes the plan's files."
    )
    kept_note: str = ""
    kept_evidence: list[Citation] = []


class Item(Data):
    """What a finding and a register row have in common."""

    id: str
    severity: Level = "medium"
    evidence: list[Citation] = []
    unverified: list[UnverifiedQuote] = []
    guard: Guard | None = None
    carried: bool = Field(default=False, description="A blocker of an earlier analysis that nothing has closed.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def citation(self) -> str | None:
        return str(self.evidence[0]) if self.evidence else None

    @property
    def statement(self) -> str:
        """What goes wrong."""
        raise NotImplementedError

    @property
    def proposal(self) -> str | None:
        """What the model proposes against it, if that is worth anything."""
        raise NotImplementedError

    @property
    def needs_answer(self) -> bool:
        """Whether the author has to adopt a guard for it or waive it."""
        raise NotImplementedError

    @property
    def stops(self) -> bool:
        """Whether it makes the decision DO_NOT_PROCEED until the plan changes or it is waived."""
        raise NotImplementedError

    @property
    def blocks(self) -> bool:
        """Whether it fails the check for as long as the author has not answered it."""
        return self.needs_answer or self.stops

    @property
    def named_by_us(self) -> bool:
        """Whether the id was made from the statement, and is not an author's."""
        return bool(re.fullmatch(r"t_new_\d+|r\d{4}", self.id))

    @property
    def waived(self) -> bool:
        return self.guard is not None and self.guard.waiver


class Finding(Item):
    """One of the author's traps with its label, or a trap that the model found."""

    hypothesis: str = ""
    label: Label
    sub_label: str | None = None
    note: str = ""
    confidence: float | None = None
    remediation: str | None = None
    doubted: bool = Field(default=False, description="The critic lowered it from REAL or NEW to UNRESOLVED.")
    duplicate_of: str | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def evidence_snippet(self) -> str | None:
        return self.evidence[0].snippet if self.evidence else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def evidence_hash(self) -> str | None:
        return self.evidence[0].hash if self.evidence else None

    @property
    def is_risk(self) -> bool:
        return self.label in ("REAL", "NEW")

    @property
    def statement(self) -> str:
        return self.hypothesis

    @property
    def proposal(self) -> str | None:
        return None if is_placeholder(self.remediation) else self.remediation

    @property
    def needs_answer(self) -> bool:
        return self.severity == "high" and (self.is_risk or self.doubted)

    @property
    def stops(self) -> bool:
        return self.severity == "high" and self.is_risk and self.proposal is None


class Row(Item):
    """One failure mode in the risk register. Without `evidence` it rests on the plan alone."""

    failure_mode: str
    likelihood: Level
    analysts: list[str]
    mitigation: str | None = None
    challenge: str | None = Field(default=None, description="Why an analyst struck the last mitigation.")
    also: list[str] = Field(default=[], description="How other analysts worded the same failure.")
    trap: str | None = Field(default=None, description="The id of the finding that this row repeats.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> RowStatus:
        if self.severity == "low":
            return "ACCEPTED"
        return "MITIGATED" if self.proposal else "UNMITIGATED"

    @property
    def statement(self) -> str:
        return self.failure_mode

    @property
    def proposal(self) -> str | None:
        return None if is_placeholder(self.mitigation) else self.mitigation

    @property
    def needs_answer(self) -> bool:
        return self.severity == self.likelihood == "high" and (bool(self.evidence) or self.carried)

    @property
    def stops(self) -> bool:
        return self.severity == "high" and self.proposal is None


class CriticResult(Data):
    finding_id: str
    status: CriticStatus
    issues: list[str] = []
    counterevidence: list[str] = Field(default=[], description="Verified citations only, as `path:start-end`.")
    recommended_label: Label | None = None
    duplicate_of: str | None = None


class Movement(Data):
    """What became of a blocker between the previous analysis and this one."""

    id: str
    change: Literal["closed", "still_open", "new"]
    statement: str
    note: str = ""
