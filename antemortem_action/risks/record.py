"""What the answer store keeps: raw answers, and the blockers that the next analysis inherits."""

from typing import Literal

from pydantic import Field

from antemortem_action.data import Data
from antemortem_action.digest import digest
from antemortem_action.risks.model import Finding, Item, Row


class History(Data):
    """Open blockers. `raised_on` maps each one's id to its key in `plans`: the plan's text when it was raised.

    `bindings` maps a guard line to the statement of the trap that it answered.
    """

    findings: list[Finding] = []
    rows: list[Row] = []
    plans: dict[str, str] = {}
    raised_on: dict[str, str] = {}
    bindings: dict[str, str] = {}

    @property
    def blockers(self) -> list[Item]:
        return [*self.findings, *self.rows]


class StoredAnswer(Data):
    task: str
    text: str


class Record(Data):
    """One model's answers for one plan and one state of its evidence."""

    format_version: Literal[1] = 1
    document: str
    basis: str = Field(description="A digest of the plan, the evidence and the prompt version.")
    plan: str = Field(description="A digest of the plan alone.")
    provider: str
    model: str
    settings: str
    answered: float = Field(description="When an answer was last added, in seconds since the epoch.")
    used: float = Field(description="When it last gave a result. The newest record wins.")
    followed: dict[str, str] = Field(default={}, description="The digest of each unlisted file that was sent.")
    answers: dict[str, StoredAnswer] = {}
    cited: list[str] = Field(default=[], description="A digest of each place that the answers cite.")
    inherited: History | None = Field(default=None, description="Null for a plan's first analysis.")
    outcome: History = Field(default_factory=History)

    @property
    def slot(self) -> str:
        return digest(self.document, self.basis, self.provider, self.model, self.settings)
