"""The report. Every output is a rendering of it, and `<doc>.json` is one `DocumentReport`."""

import posixpath
from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from antemortem_action.data import Data
from antemortem_action.digest import digest
from antemortem_action.errors import AnswerAwaited, ContentError, Failure, NoKey
from antemortem_action.evidence.citation import Citation
from antemortem_action.evidence.receipt import ReceiptLine
from antemortem_action.plan.model import GuardLine, Problem, Trap
from antemortem_action.policy.patterns import covered_by, own_files
from antemortem_action.ports import Usage
from antemortem_action.risks.model import CriticResult, Finding, Item, Level, Movement, Row, Verdict

Decision = Literal["SAFE_TO_PROCEED", "PROCEED_WITH_GUARDS", "NEEDS_MORE_EVIDENCE", "DO_NOT_PROCEED"]
Reason = Literal[
    "decision",
    "unverified_citation",
    "guard_not_adopted",
    "invalid_document",
    "not_evaluated",
    "document_required",
    "needs_human",
    "guard_not_kept",
    "ghost_returned",
    "attestation_required",
]

BEST_TO_WORST: tuple[Decision, ...] = (
    "SAFE_TO_PROCEED",
    "PROCEED_WITH_GUARDS",
    "NEEDS_MORE_EVIDENCE",
    "DO_NOT_PROCEED",
)


class Blocker(Data):
    """One reason why the check fails, and the way to green."""

    reason: Reason
    message: str
    fix: str
    document: str | None = None
    item: str | None = Field(default=None, description="The id of the finding or register row.")
    line: int | None = Field(default=None, description="A line of the document.")
    paste: str | None = Field(default=None, description="A line ready to paste under `paste_under`.")
    paste_under: Literal["Guards", "Accepted risks"] | None = None


class Gap(Data):
    """Work that was not done. Any gap makes the document `not_evaluated`."""

    task: str
    cause: str
    fix: str
    kind: Literal["environment", "no_key", "content", "awaited"]


def gap(task: str, failure: Failure) -> Gap:
    made = Gap(task=task, cause=failure.cause, fix=failure.fix, kind="environment")
    if isinstance(failure, AnswerAwaited):
        made.kind = "awaited"
    elif isinstance(failure, NoKey):
        made.kind = "no_key"
    elif isinstance(failure, ContentError):
        made.kind = "content"
    return made


class AnalystResult(Data):
    name: str
    perspective: str
    verdict: Verdict | None = Field(default=None, description="Null if the analyst did not answer.")
    error: str | None = None


class Turn(Data):
    """What one analyst said in one round. Round 0 is the independent first pass."""

    round: int
    analyst: str
    statements: list[str] = []
    error: str | None = None


class Premortem(Data):
    verdict: Verdict
    threshold: int
    rounds_allowed: int
    rounds_run: int
    analysts: list[AnalystResult]
    turns: list[Turn] = []


class RunMetadata(Data):
    tool_version: str = ""
    created: str = Field(default="", description="When the answers were last added to, in ISO 8601.")
    provider: str = ""
    model: str = ""
    plan_digest: str = ""
    calls: int = Field(default=0, description="Requests that the model answered in this run.")
    reused: int = Field(default=0, description="Answers that came from the store.")
    usage: Usage = Usage()
    cost: float | None = Field(default=None, description="USD for this run. Null where the price is not known.")
    critic: bool = False
    self_reported: bool = Field(default=False, description="Read from a committed report, not from our own calls.")


class DocumentReport(Data):
    """One plan and its analysis."""

    format: Literal["antemortem-document"] = "antemortem-document"
    format_version: Literal[1] = 1
    path: str
    decision: Decision | None = Field(default=None, description="Null if the plan was not wholly analysed.")
    decision_rationale: str | None = None
    name: str = ""
    title: str = ""
    enhanced: bool = False
    register_only: bool = False
    spec: str = ""
    traps: list[Trap] = []
    files: list[str] = []
    guard_lines: list[GuardLine] = []
    classifications: list[Finding] = []
    new_traps: list[Finding] = []
    spec_mutations: list[str] = []
    needed_files: list[str] = Field(default=[], description="Files that the model asked for, where none are followed.")
    critic_results: list[CriticResult] = []
    decision_before_critic: Decision | None = Field(default=None, description="Set if the critic changed it.")
    risk_register: list[Row] = []
    premortem: Premortem | None = None
    decision_before_debate: Decision | None = Field(default=None, description="Set if the debate changed it.")
    movements: list[Movement] = []
    receipt: list[ReceiptLine] = []
    problems: list[Problem] = []
    gaps: list[Gap] = []
    notices: list[str] = []
    run_metadata: RunMetadata = Field(default_factory=RunMetadata)

    @property
    def findings(self) -> list[Finding]:
        return [*self.classifications, *self.new_traps]

    @property
    def items(self) -> list[Item]:
        return [*self.findings, *self.risk_register]

    def is_implemented_by(self, changed: Iterable[str]) -> bool:
        """Whether these paths include a file of the plan. One that the change deletes counts too."""
        paths = set(changed).difference(own_files(self.path))
        listed = (covered_by(posixpath.normpath(entry)) for entry in self.files)
        return any(line.path in paths for line in self.receipt) or any(any(map(covers, paths)) for covers in listed)

    @property
    def cited(self) -> set[str]:
        """A short digest of each place that is cited, which stays the same when its lines only move."""
        return {digest(each.path, each.hash)[:16] for item in self.items for each in item.evidence}


class ReturnedGhost(Data):
    """A change to lines on which a merged plan's GHOST rests. `line` is the nearest line that the file has now."""

    document: str
    finding: str
    hypothesis: str
    note: str
    was: Citation
    path: str
    line: int | None = Field(description="Null if the file is gone.")


class Report(Data):
    """One run of the gate."""

    format: Literal["antemortem-report"] = "antemortem-report"
    format_version: Literal[1] = 1
    revision: str | None = Field(default=None, description="The commit that was read. Null for a working tree.")
    documents: list[DocumentReport] = []
    blocking: list[Blocker] = []
    risk: Level = "low"
    returned_ghosts: list[ReturnedGhost] = []
    notices: list[str] = []

    @property
    def passed(self) -> bool:
        return not self.blocking

    @property
    def decision(self) -> Decision | None:
        """The worst document's. Work that is missing hides any decision that it could have made worse."""
        made = [document.decision for document in self.documents if document.decision]
        worst = max(made, key=BEST_TO_WORST.index, default=None)
        return worst if len(made) == len(self.documents) or worst == "DO_NOT_PROCEED" else None

    @property
    def conclusion(self) -> Literal["success", "neutral", "failure"]:
        if self.blocking:
            return "failure"
        return "neutral" if self.decision in ("NEEDS_MORE_EVIDENCE", "DO_NOT_PROCEED") else "success"

    @property
    def usage(self) -> Usage:
        return sum((document.run_metadata.usage for document in self.documents), Usage())

    @property
    def cost(self) -> float | None:
        runs = [document.run_metadata for document in self.documents]
        costs = [run.cost for run in runs if run.calls or run.usage != Usage()]
        return None if None in costs else sum(cost or 0.0 for cost in costs)
