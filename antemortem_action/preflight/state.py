"""What is saved of a branch's run between commands."""

from typing import Any

from pydantic import ConfigDict

from antemortem_action.committed.attestation import STAGES
from antemortem_action.data import Data
from antemortem_action.plan.model import GuardLine


class PushOffer(Data):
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
    pushed: bool = False


class SavedRun(Data):
    """One branch's run.

    `stages` are the finished ones, and hold for this `snapshot` alone. `open_findings` and `answer_files` are as the
    gate last gave them. `waivers` are the user's, by the risk's name, and `skips` say why a stage has no command.
    `command` is the `preflight run` that continues it, with its flags. `remembered` has the key and the id of each open
    risk, so that a lost ledger is noticed.
    """

    model_config = ConfigDict(extra="forbid")

    intent: str
    base: str | None
    command: str = "antemortem preflight run"
    head: str = ""
    fork: str | None = None
    settings: str = ""
    snapshot: str = ""
    stages: dict[str, dict[str, Any]] = {}
    open_findings: list[dict[str, str]] = []
    remembered: dict[str, str] = {}
    answer_files: list[str] = []
    waivers: dict[str, GuardLine] = {}
    risk: str = "low"
    offer: PushOffer | None = None
    skips: dict[str, str] = {}
    pull_request: bool = False

    @property
    def state(self) -> str:
        """The work that the run waits for: its first unfinished stage, then GATE and CONFIRM. At last, PUSHED."""
        for stage in STAGES:
            if stage not in self.stages:
                return stage.upper()
        if self.offer is None:
            return "GATE"
        return "PUSHED" if self.offer.pushed else "CONFIRM"
