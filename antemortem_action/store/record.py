"""The record: all that is stored about one plan, or about the review, of a pull request or branch."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from antemortem_action.data import Data
from antemortem_action.evidence.citation import Citation
from antemortem_action.evidence.lookups import Lookup
from antemortem_action.evidence.receipt import ReceiptLine
from antemortem_action.gate.report import CriticResult, Decision, Movement, Premortem
from antemortem_action.risks.model import Risk, Ruling

THE_REVIEW = "#review"
OF_PREMORTEM = "#register"


class StoredAnswer(Data):
    task: str
    text: str


class Sitting(Data):
    """What the last analysis by the whole panel leaves beside its risks. `words` are those of the plan that it saw."""

    words: str = ""
    premortem: Premortem | None = None
    critic_results: list[CriticResult] = []
    decision_before_critic: Decision | None = None
    decision_before_debate: Decision | None = None
    needed_files: list[str] = []


class PlanState(Data):
    """A plan's risks as of one text of it."""

    first_path: str = Field(default="", description="Stays the same when the plan moves.")
    method: str = Field(default="", description="A digest of the prompts and options.")
    complete: bool = Field(default=False, description="False if a re-run has work to retry.")
    words: str = Field(default="", description="A digest of the plan's words.")
    sources: str = Field(default="", description="A digest of the files that were sent.")
    steps: str = Field(default="", description="The plan less its traps.")
    risks: list[Risk] = []
    raised_on: dict[str, str] = Field(default={}, description="For a high risk's statement, a key of `earlier_steps`.")
    earlier_steps: dict[str, str] = {}
    revisit: bool = Field(default=False, description="The inherited risks have yet to be put to this text.")
    bindings: dict[str, str] = Field(default={}, description="The trap that each guard line was written for.")
    lookups: list[tuple[Lookup, str]] = Field(default=[], description="Each with a digest of what it found.")
    followed: list[ReceiptLine] = []
    sitting: Sitting = Field(default_factory=Sitting)
    movements: list[Movement] = []


class ReviewState(Data):
    """What the review found in one diff."""

    basis: str = Field(default="", description="A digest of the diff and the prompts. Empty if work was left undone.")
    plans: list[str] = Field(default=[], description="The `first_path` of each plan that it was shown.")
    risks: list[Risk] = Field(default=[], description="Those that it raised, or has ever found high in the code.")
    rulings: dict[str, Ruling] = Field(default={}, description="By the risk's statement.")
    causes: dict[str, list[Citation]] = Field(
        default={}, description="By statement: changed lines that a ruling cites."
    )
    passed: list[str] = Field(default=[], description="A digest of each changed line that a review has read.")
    lookups: list[tuple[Lookup, str]] = Field(default=[], description="Each with a digest of what it found.")


class Record(Data):
    """A run that changes a record writes a new one, with the ids of those that it replaces in `lineage`.

    That gives their order without a clock. Where neither of two records replaces the other, both count.
    """

    format_version: Literal[2] = 2
    subject: str = Field(description="A plan's path, or `#review`.")
    id: str
    lineage: list[str] = []
    provider: str = ""
    model: str = ""
    settings: str = ""
    answered: float = Field(default=0, description="When an answer was last added, in seconds since the epoch.")
    answers: dict[str, StoredAnswer] = {}
    plan: PlanState | None = None
    review: ReviewState | None = None

    @property
    def title(self) -> str:
        """Its subject, as people are shown it."""
        return "the code" if self.subject == THE_REVIEW else self.subject.removesuffix(OF_PREMORTEM)

    @property
    def open_risks(self) -> list[Risk]:
        state = self.plan or self.review
        return [risk for risk in state.risks if risk.grave] if state else []


def current(records: Iterable[Record]) -> list[Record]:
    """The records that no other replaces, those with the longest history first."""
    distinct = {record.id: record for record in records}
    replaced = {key for record in distinct.values() for key in record.lineage}
    standing = (record for key, record in distinct.items() if key not in replaced)
    return sorted(standing, key=lambda record: (-len(record.lineage), record.id))
