"""The risk: one way in which a change can go wrong, whoever raised it, and what has answered it."""

from typing import Literal

from pydantic import Field, computed_field

from antemortem_action.data import Data
from antemortem_action.evidence.citation import Citation, UnverifiedQuote

Label = Literal["REAL", "GHOST", "NEW", "UNRESOLVED"]
Level = Literal["low", "medium", "high"]
FixKind = Literal["guard", "amend", "none"]
Origin = Literal["trap", "classifier", "analyst", "review", "guard", "task"]
Resolution = Literal["handled", "refuted", "promised", "amended", "waived"]

RANK: dict[Level, int] = {"low": 0, "medium": 1, "high": 2}

CLASSIFIER, CRITIC, REVIEW = "classifier", "critic", "review"


class Guard(Data):
    """The author's answer to a risk: an adopted guard or, with `waiver`, the reason why it is accepted."""

    text: str
    line: int = Field(description="0 if it is no line of the plan.")
    path: str = ""
    written_id: str = Field(description="The id on the line. Not the risk's own if the line was matched to it.")
    waiver: bool = False
    by: str = Field(default="", description="Who gave the waiver in a comment. It needs no further approval.")


class Closure(Data):
    """The proof that the plan does not lead to a risk. It holds for as long as its quotes do."""

    how: Literal["refuted", "amended"]
    note: str = ""
    evidence: list[Citation] = []
    lost: list[str] = Field(default=[], description="Words of a step that the plan no longer has.")


class RecordedRun(Data):
    """A command that ran in the sandbox, and the end of its output."""

    command: str
    files: dict[str, str] = Field(default={}, description="What was written first: each path and its text.")
    before: bool = Field(default=False, description="It ran on the code before the change.")
    exit_code: int = 0
    output: str = ""
    quote: str = Field(default="", description="The lines of the output that show the risk.")


class Ruling(Data):
    """What the review of the diff says about a risk."""

    label: Literal["REAL", "GHOST", "NOT_YET", "UNRESOLVED"]
    note: str = ""
    evidence: list[Citation] = []
    in_diff: bool = Field(default=False, description="A quote is of lines that the change adds, alters or deletes.")
    severity: Level | None = None
    fix: str = ""


class Dispute(Data):
    """The argument that a risk is a false alarm, and what the review made of it."""

    by: str = ""
    argument: str
    closed: bool = Field(description="Whether a verified quote bore the argument out.")
    note: str = ""
    evidence: list[Citation] = []


class Risk(Data):
    """`label` is what the analysis of the plan found. `closed`, `review` and `guard` are what came after."""

    id: str
    statement: str
    origin: Origin = Field(description="Who raised it first. `guard` is an adopted guard that stands for its own risk.")
    label: Label
    sub_label: str | None = None
    severity: Level = "medium"
    likelihood: Level = "medium"
    note: str = ""
    confidence: float | None = Field(default=None, description="Only in reports of format version 1.")
    evidence: list[Citation] = []
    unverified: list[UnverifiedQuote] = []
    fix_kind: FixKind = "none"
    fix: str = ""
    raised_by: dict[str, Level] = Field(default={}, description="Each raiser, and the severity that it gave.")
    also: list[str] = Field(default=[], description="How others worded the same risk.")
    also_ids: list[str] = Field(default=[], description="The ids of the risks that were merged into it.")
    lowered: bool = Field(default=False, description="It was high, until a verified quote lowered it.")
    carried: bool = Field(default=False, description="It comes from an earlier analysis.")
    run: RecordedRun | None = Field(default=None, description="The failing run that shows it in the code.")
    recalled: str = Field(default="", description="An outside library or service, if it rests on the model's memory.")
    closed: Closure | None = None
    review: Ruling | None = None
    guard: Guard | None = None
    refused_guard: Guard | None = Field(default=None, description="A line under Guards that does not prevent it.")
    refusal: str = Field(default="", description="Why `refused_guard` does not.")
    dispute: Dispute | None = None

    @property
    def wordings(self) -> list[str]:
        return [self.statement, *self.also]

    @property
    def analysts(self) -> list[str]:
        return [name for name in self.raised_by if name not in (CLASSIFIER, CRITIC, REVIEW)]

    @property
    def in_plan(self) -> bool:
        """Whether the analysis found that the plan leads to it, and nothing has closed it since."""
        return self.label in ("REAL", "NEW") and not self.closed

    @property
    def in_code(self) -> bool:
        return self.review is not None and self.review.label == "REAL"

    @property
    def stands(self) -> bool:
        """Whether it is still expected to happen. The review has the last word."""
        if self.review and self.review.label in ("REAL", "GHOST"):
            return self.in_code
        return self.in_plan

    @property
    def is_open_high(self) -> bool:
        return self.stands and self.severity == "high"

    @property
    def ever_high(self) -> bool:
        return self.lowered or (self.severity == "high" and self.label in ("REAL", "NEW"))

    @property
    def waived(self) -> bool:
        return self.guard is not None and self.guard.waiver

    @property
    def due(self) -> bool:
        """Whether a promise is no longer enough: the code was reviewed, and may hold the risk's cause."""
        return self.review is not None and self.review.label != "NOT_YET"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def resolution(self) -> Resolution | None:
        """What answers it. Null if nothing does, and for a trap that was never real."""
        if self.stands:
            if self.waived:
                return "waived"
            return "promised" if self.guard and not self.due else None
        if self.closed:
            return self.closed.how
        if self.review and self.review.label == "GHOST" and self.in_plan:
            return "handled" if self.review.in_diff else "refuted"
        return None

    @property
    def stops(self) -> bool:
        """Whether it makes the decision DO_NOT_PROCEED: it is open and high, and no guard can remove it."""
        return self.is_open_high and self.fix_kind != "guard" and not self.waived

    @property
    def deciding(self) -> tuple[str, list[Citation]]:
        """The note and the citations that its present state rests on."""
        if self.review and self.review.label in ("REAL", "GHOST"):
            return self.review.note, self.review.evidence
        if self.closed:
            return self.closed.note, self.closed.evidence
        return self.note, self.evidence
