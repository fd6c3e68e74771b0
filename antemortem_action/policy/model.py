"""What a repository asks of its plans."""

from dataclasses import dataclass, field
from typing import Literal

from antemortem_action.policy.patterns import DEFAULT_DOCUMENTS

POLICY_FILE = ".antemortem.toml"

FailOn = Literal["DO_NOT_PROCEED", "NEEDS_MORE_EVIDENCE", "PROCEED_WITH_GUARDS"]


@dataclass(frozen=True)
class Analyst:
    name: str
    perspective: str


@dataclass(frozen=True)
class PremortemOverrides:
    """The frontmatter's pre-mortem fields. None means not set."""

    judges: tuple[Analyst, ...] | None = None
    rounds: int | None = None
    verdict_threshold: int | None = None
    output_dir: str | None = None
    context_budget_kb: int | None = None


DEFAULT_ANALYSTS = (
    Analyst(
        "Integration Failure Analyst",
        "callers and callees that disagree after the change, dependencies that misbehave, "
        "old and new versions side by side, assumptions at the system's edges",
    ),
    Analyst(
        "Operations Failure Analyst",
        "rollout and rollback, what nobody will see or be alerted to, load and capacity, "
        "single points of failure, getting back on one's feet",
    ),
    Analyst(
        "Data Failure Analyst",
        "lost, duplicated or corrupted state, races, changes of schema or format, what a backup cannot bring back",
    ),
    Analyst(
        "Devil's Advocate",
        "the premise that nobody checked, hidden dependencies, hopeful estimates, work that outgrows the plan",
    ),
)


@dataclass(frozen=True)
class RiskPolicy:
    high_risk_paths: tuple[str, ...] = ()
    human_review_paths: tuple[str, ...] = ()
    medium_risk_paths: tuple[str, ...] = ()


@dataclass(frozen=True)
class ApprovalPolicy:
    mode: Literal["manual_merge", "peer_review", "environment"] = "manual_merge"
    environment: str = "antemortem-approval"
    self_waiver: bool = False


@dataclass(frozen=True)
class PremortemPolicy:
    """The [premortem] table. Without a `verdict_threshold`, the analysts have to be unanimous."""

    enabled: bool = True
    judges: tuple[Analyst, ...] = DEFAULT_ANALYSTS
    rounds: int | None = None
    verdict_threshold: int | None = None
    output_dir: str = "resources/agent-docs/reviews/pre-mortems"
    context_budget_kb: int = 100

    @property
    def threshold(self) -> int:
        return self.verdict_threshold or len(self.judges)

    def debate(self, *, premortem: bool) -> int:
        """The most rounds of debate. Unless `rounds` is set, only the `premortem` command has any."""
        return self.rounds if self.rounds is not None else 2 if premortem else 0


@dataclass(frozen=True)
class PreflightPolicy:
    lint: str | None = None
    test: str | None = None
    base: str | None = None
    remote: str = "origin"
    worktree: Literal["in_place", "throwaway", "reusable"] = "in_place"
    push: Literal["token", "manual"] = "token"
    timeout: int = 1800
    require_attestation: bool = False
    rebase: bool = False
    pull_request: bool = False


@dataclass(frozen=True)
class Policy:
    documents: tuple[str, ...] = DEFAULT_DOCUMENTS
    fail_on: tuple[FailOn, ...] = ("DO_NOT_PROCEED",)
    guards: Literal["adopted", "proposed"] = "adopted"
    require_document: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    description: bool = False
    critic: bool = False
    follow: bool = True
    drafts: bool = True
    review: Literal[True, False, "always"] = True
    context: tuple[str, ...] = ("AGENTS.md", "CLAUDE.md")
    missing_guards: Literal["inform", "block"] = "block"
    returned_ghosts: Literal["inform", "block"] = "inform"
    risk: RiskPolicy = field(default_factory=RiskPolicy)
    approval: ApprovalPolicy = field(default_factory=ApprovalPolicy)
    premortem: PremortemPolicy = field(default_factory=PremortemPolicy)
    preflight: PreflightPolicy = field(default_factory=PreflightPolicy)
