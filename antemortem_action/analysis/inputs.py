"""What a run of the gate is given by its front door."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from antemortem_action.analysis.options import Options
from antemortem_action.evidence.reader import Reader
from antemortem_action.gate.conclusion import Approvals
from antemortem_action.ledger.store import Shelf, Store
from antemortem_action.plan.discover import touched
from antemortem_action.plan.merged import History
from antemortem_action.plan.model import GuardLine
from antemortem_action.policy.model import Policy
from antemortem_action.ports import Change, Model, Progress, Sandbox, Snapshot


@dataclass(frozen=True)
class Branch:
    """A proposed change: `changes` lead from `base`, the merge base, to the run's snapshot.

    `trunk` has the team's notes, and is the base unless given. `mentions` are texts that may name a merged plan, by
    what they are called. `waivers` were given in comments, by people who may. `excerpts` are for `discover`.
    With an `intent`, a change that has no plan is reviewed against that. `commits` are its own, newest first.
    `base_commit` is the id of `base`, and `at` gives the snapshot of such an id.
    """

    base: Snapshot
    changes: Sequence[Change]
    trunk: Snapshot | None = None
    mentions: Mapping[str, str] = field(default_factory=dict)
    description: str = ""
    intent: str = ""
    commits: Sequence[str] = ()
    history: History | None = None
    waivers: Sequence[GuardLine] = ()
    approvals: Approvals | None = None
    excerpts: Mapping[str, bytes] | None = None
    base_commit: str = ""
    at: Callable[[str], Snapshot] | None = None


@dataclass(frozen=True)
class Run:
    """Without a `branch`, the snapshot is the one revision and nothing is reviewed.

    `connect` is called only if there is something to ask. `shard` is this job's number, from 1, and how many share
    the plans. The timeout counts from `started`. `disputes` are arguments, each against the risk with its id.
    """

    snapshot: Snapshot
    connect: Callable[[], Model]
    store: Store
    policy: Policy
    options: Options
    branch: Branch | None = None
    progress: Progress = lambda document, task, state: None
    started: float = field(default_factory=time.monotonic)
    shard: tuple[int, int] = (1, 1)
    disputes: Sequence[GuardLine] = ()
    shelf: Shelf | None = None
    sandbox: Sandbox | None = None

    @cached_property
    def model(self) -> Model:
        return self.connect()

    def can_review(self, changes: Sequence[Change]) -> bool:
        """Whether any of these changes is of a file that a review reads, before the change or after it."""
        base = self.branch.base if self.branch else self.snapshot
        readers = [Reader(snapshot, self.policy, attributes=base) for snapshot in (self.snapshot, base)]
        return any(reader.is_reviewable(path) for path in touched(changes) for reader in readers)
