"""The report. Every output is a rendering of it, and `<doc>.json` is one `DocumentReport`."""

from typing import Literal

from pydantic import Field, computed_field

from antemortem_action.data import Data
from antemortem_action.errors import AnswerAwaited, ContentError, Failure, NoKey
from antemortem_action.evidence.citation import Citation
from antemortem_action.evidence.receipt import ReceiptLine
from antemortem_action.gate import views
from antemortem_action.plan.model import GuardLine, Problem, Trap
from antemortem_action.ports import Usage
from antemortem_action.risks.model import Label, Level, Risk

Decision = Literal["SAFE_TO_PROCEED", "PROCEED_WITH_GUARDS", "NEEDS_MORE_EVIDENCE", "DO_NOT_PROCEED"]
Verdict = Literal["PASS", "WARN", "FAIL"]
Reason = Literal[
    "decision",
    "unverified_citation",
    "guard_not_adopted",
    "invalid_document",
    "not_evaluated",
    "document_required",
    "needs_human",
    "guard_not_kept",
    "code_has_risk",
    "task_not_done",
    "ghost_returned",
    "attestation_required",
]

# What asking again can cure, and no edit of the plan can.
RUN_FAILURES: tuple[Reason, ...] = ("not_evaluated", "unverified_citation")

BEST_TO_WORST: tuple[Decision, ...] = (
    "SAFE_TO_PROCEED",
    "PROCEED_WITH_GUARDS",
    "NEEDS_MORE_EVIDENCE",
    "DO_NOT_PROCEED",
)


class Amendment(Data):
    """New text for the lines `start` to `end` of a plan's file."""

    path: str
    start: int
    end: int
    text: str


class Blocker(Data):
    """One reason why the check fails, and the way to green."""

    reason: Reason
    message: str
    fix: str
    document: str | None = None
    item: str | None = Field(default=None, description="The id of the risk.")
    path: str | None = Field(default=None, description="The plan's file that `line` and `paste` are about.")
    line: int | None = None
    paste: str | None = Field(default=None, description="A line ready to paste under `paste_under`.")
    paste_under: Literal["Guards", "Accepted risks"] | None = None
    amend: Amendment | None = None


def not_evaluated(failure: Failure) -> Blocker:
    return Blocker(reason="not_evaluated", message=failure.cause, fix=failure.fix)


class Gap(Data):
    """Work that was not done. Any gap makes the plan `not_evaluated`."""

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
    """Who sat on the panel, and what was said."""

    verdict: Verdict
    threshold: int
    rounds_allowed: int
    rounds_run: int
    analysts: list[AnalystResult]
    turns: list[Turn] = []


class CriticResult(Data):
    """What the critic said about one risk."""

    finding_id: str
    status: Literal["CONFIRMED", "WEAKENED", "CONTRADICTED", "DUPLICATE"]
    issues: list[str] = []
    counterevidence: list[str] = Field(default=[], description="Verified citations only, as `path:start-end`.")
    recommended_label: Label | None = None
    duplicate_of: str | None = None


class Movement(Data):
    """What became of a high risk when the plan was last edited or analysed again."""

    id: str
    change: Literal["closed", "still_open", "new"]
    statement: str
    note: str = ""


class RunMetadata(Data):
    """Which model answered, and what this run spent."""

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
    """One plan and its risks."""

    format: Literal["antemortem-document"] = "antemortem-document"
    format_version: Literal[2] = 2
    path: str
    decision: Decision | None = Field(default=None, description="Null if the plan was not wholly analysed.")
    decision_rationale: str | None = None
    name: str = ""
    title: str = ""
    link: str = Field(default="", description="Why the plan is part of this run.")
    state: Literal["analysed", "merged", "gone"] = Field(
        default="analysed",
        description="A `merged` plan binds the review and is not analysed again. Only older reports have `gone`.",
    )
    parts: list[str] = Field(default=[], description="The plan's own files.")
    guards_path: str = Field(default="", description="The file in which guards and waivers belong.")
    enhanced: bool = False
    register_only: bool = Field(default=False, description="Only the analysts were asked, as `premortem` does.")
    spec: str = ""
    traps: list[Trap] = []
    files: list[str] = Field(default=[], description="The paths that the plan lists or names.")
    guard_lines: list[GuardLine] = []
    added_waivers: list[GuardLine] = Field(default=[], description="Those of `guard_lines` that the base lacks.")
    risks: list[Risk] = []
    spec_mutations: list[str] = Field(default=[], description="The new wordings that are proposed for steps.")
    needed_files: list[str] = Field(default=[], description="What the model asked for, where lookups are off.")
    critic_results: list[CriticResult] = []
    decision_before_critic: Decision | None = Field(default=None, description="Set if the critic changed it.")
    premortem: Premortem | None = None
    decision_before_debate: Decision | None = Field(default=None, description="Set if the debate changed it.")
    movements: list[Movement] = []
    receipt: list[ReceiptLine] = []
    problems: list[Problem] = []
    gaps: list[Gap] = []
    notices: list[str] = []
    run_metadata: RunMetadata = Field(default_factory=RunMetadata)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def classifications(self) -> list[views.View]:
        """The author's traps among `risks`."""
        return views.classifications(self.risks)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def new_traps(self) -> list[views.View]:
        """Those of `risks` that the classifier or the review raised."""
        return views.new_traps(self.risks)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def risk_register(self) -> list[views.View]:
        """Those of `risks` that an analyst raised, the gravest first."""
        return views.risk_register(self.risks)


class ReviewReport(Data):
    """The review of the diff. What it found is among the plans' risks, if the change has a plan."""

    skipped: str = Field(default="", description="Why the changed code was not reviewed. Empty if it was.")
    files: list[str] = Field(default=[], description="The changed files that were reviewed.")
    unplanned: list[str] = Field(default=[], description="Those of `files` that no plan names.")
    left_out: dict[str, str] = Field(default={}, description="Changed files that were not sent, and why.")
    risks: list[Risk] = Field(default=[], description="Those that belong to no plan of the change.")
    gaps: list[Gap] = []
    run_metadata: RunMetadata = Field(default_factory=RunMetadata)


class TaskResult(Data):
    """A task that the change ticks, and whether the code does it. One that is `missing` is among the risks too."""

    id: str
    plan: str
    path: str
    line: int
    text: str
    state: Literal["done", "missing", "note", "unchecked"]
    note: str = ""
    evidence: list[Citation] = []


class ReturnedGhost(Data):
    """A change to lines on which a merged plan's GHOST rests. `line` is the nearest line that the file has now."""

    document: str
    finding: str
    hypothesis: str
    note: str
    was: Citation
    path: str
    line: int | None = Field(description="Null if the file is gone.")


class Override(Data):
    """A person's decision to let one head pass, whatever blocks it."""

    by: str
    reason: str


class Report(Data):
    """One run of the gate."""

    format: Literal["antemortem-report"] = "antemortem-report"
    format_version: Literal[2] = 2
    revision: str | None = Field(default=None, description="The commit that was read. Null for a working tree.")
    base_revision: str | None = Field(default=None, description="The merge base, which `base` citations are of.")
    documents: list[DocumentReport] = []
    review: ReviewReport | None = Field(default=None, description="Null if no code changed beside a plan.")
    tasks: list[TaskResult] = []
    blocking: list[Blocker] = []
    advisory: bool = Field(default=False, description="`blocking` is what would block, and nothing fails.")
    override: Override | None = None
    risk: Level = "low"
    returned_ghosts: list[ReturnedGhost] = []
    notices: list[str] = []

    @property
    def passed(self) -> bool:
        return not self.blocking or self.override is not None

    @property
    def evaluated(self) -> bool:
        """Whether all the work was done, whatever it found."""
        return all(blocker.reason != "not_evaluated" for blocker in self.blocking)

    @property
    def had_outage(self) -> bool:
        """Whether work on a plan failed for a cause outside it, such as a provider that is down."""
        return any(gap.kind == "environment" for gap in self.gaps)

    @property
    def gaps(self) -> list[Gap]:
        return [*(gap for plan in self.documents for gap in plan.gaps), *(self.review.gaps if self.review else ())]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def risks(self) -> list[Risk]:
        """The change's one list. `documents[].risks` shows the same risks by plan."""
        return [risk for risk, _ in self.placed]

    @property
    def placed(self) -> list[tuple[Risk, DocumentReport | None]]:
        """Each risk with its plan, if it has one."""
        own = self.review.risks if self.review else ()
        return [*((risk, plan) for plan in self.documents for risk in plan.risks), *((risk, None) for risk in own)]

    def risk_of(self, blocker: Blocker) -> Risk | None:
        risks = (risk for risk, plan in self.placed if (plan and plan.path) == blocker.document)
        return next((risk for risk in risks if risk.id == blocker.item), None)

    def name_of(self, blocker: Blocker) -> str:
        """What a command calls its risk: the id, with its plan where another plan has that id too."""
        shared = sum(risk.id == blocker.item for risk in self.risks) > 1
        return f"{blocker.document}:{blocker.item}" if shared and blocker.document else blocker.item or ""

    @property
    def decision(self) -> Decision | None:
        """The worst plan's. Work that is missing hides any decision that it could have made worse."""
        made = [document.decision for document in self.documents if document.decision]
        worst = max(made, key=BEST_TO_WORST.index, default=None)
        return worst if len(made) == len(self.documents) or worst == "DO_NOT_PROCEED" else None

    @property
    def conclusion(self) -> Literal["success", "neutral", "failure"]:
        if self.advisory:
            return "neutral"
        if not self.passed:
            return "failure"
        doubtful = self.decision in ("NEEDS_MORE_EVIDENCE", "DO_NOT_PROCEED") and not self.override
        return "neutral" if doubtful else "success"

    @property
    def spending(self) -> list[RunMetadata]:
        """That of each plan, and of the review."""
        plans = [document.run_metadata for document in self.documents]
        return [*plans, self.review.run_metadata] if self.review else plans

    @property
    def usage(self) -> Usage:
        return sum((each.usage for each in self.spending), Usage())

    @property
    def cost(self) -> float | None:
        costs = [each.cost for each in self.spending if each.calls or each.usage != Usage()]
        return None if None in costs else sum(cost or 0.0 for cost in costs)
