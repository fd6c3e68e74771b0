"""The state of a run: the order of its stages, as one table, and what is saved between commands."""

from typing import Any, Literal

from antemortem_action.data import Data
from antemortem_action.risks.model import Level

# A state is named after the work that it waits for.
State = Literal["RECON", "REVIEW", "DOCS", "LINT", "TEST", "GATE", "CONFIRM", "PUSHED"]
# `changed`: the tree, the base's tree or the policy is another. `rewritten`: only the commit is.
Event = Literal["green", "skipped", "changed", "rewritten"]

START: State = "RECON"

TRANSITIONS: dict[State, dict[Event, State]] = {
    "RECON": {"green": "REVIEW", "skipped": "REVIEW", "changed": START, "rewritten": "RECON"},
    "REVIEW": {"green": "DOCS", "changed": START, "rewritten": "REVIEW"},
    "DOCS": {"green": "LINT", "changed": START, "rewritten": "DOCS"},
    "LINT": {"green": "TEST", "skipped": "TEST", "changed": START, "rewritten": "LINT"},
    "TEST": {"green": "GATE", "skipped": "GATE", "changed": START, "rewritten": "TEST"},
    "GATE": {"green": "CONFIRM", "changed": START, "rewritten": "GATE"},
    "CONFIRM": {"green": "PUSHED", "changed": START, "rewritten": "GATE"},
    "PUSHED": {"changed": START, "rewritten": "GATE"},
}


class Promise(Data):
    """A guard that a plan adopts. `recon` is None if the change leaves the plan's files alone, so that it may wait."""

    id: str
    plan: str
    risk: str
    guard: str
    recon: str | None = None


class Raised(Data):
    """A high-severity finding. It outlives commits and restarts, until it is fixed or accepted."""

    id: str
    stage: str
    place: str
    message: str
    manifest: str
    status: Literal["open", "fixed", "accepted"] = "open"
    reason: str = ""
    by_gate: bool = False


class Offer(Data):
    """The push that the user is asked to confirm. With `by_hand` there is no token: a person runs that command."""

    remote: str
    url: str
    branch: str
    commits: list[str]
    replaces: str | None = None
    token: str | None = None
    by_hand: str | None = None
    compare_url: str | None = None
    opens_pull_request: bool = False
    pull_request: str | None = None


class Run(Data):
    """What is saved of one branch's run.

    `stages` hold for this `snapshot` alone. `receipts` are the last green reviews, which hold for their manifest.
    `skips` say why a stage has no command. `command` is the `preflight run` that drives the run, with its flags.
    """

    intent: str
    base: str | None
    state: State = START
    head: str = ""
    fork: str | None = None
    settings: str = ""
    snapshot: str = ""
    stages: dict[str, dict[str, Any]] = {}
    receipts: dict[str, dict[str, Any]] = {}
    seen: list[str] = []
    guards: list[Promise] = []
    raised: list[Raised] = []
    risk: Level = "low"
    offer: Offer | None = None
    skips: dict[str, str] = {}
    command: str | None = None
    pull_request: bool = False

    def unresolved(self, *stages: str) -> list[Raised]:
        """The findings that these stages raised, and that are still open."""
        return [each for each in self.raised if each.status == "open" and each.stage in stages]
