"""What an analysis is to include."""

from dataclasses import dataclass

from antemortem_action import limits
from antemortem_action.policy.model import Policy


@dataclass(frozen=True)
class Options:
    """`gate` is on for `check` and the Action: frontmatter only tightens, and a plan with any error is not analysed.

    `analysts_only` is the `premortem` command: no classifier, a full debate, and a result from whoever answered.
    With `docs`, which preflight sets, the review also checks the documentation against the change.
    `fresh` asks again whatever is stored. With `forget` it drops earlier blockers instead of asking about them.
    `fresh_by_peer` says that somebody who could waive a risk has asked for `fresh`. Only the Action sets it.
    `only_disputes` is for a run that somebody without write access has started: it pays for nothing else.
    """

    premortem: bool = True
    critic: bool = False
    follow: bool = True
    docs: bool = False
    gate: bool = True
    analysts_only: bool = False
    fresh: bool = False
    fresh_by_peer: bool = False
    forget: bool = False
    only_disputes: bool = False
    max_cost: float | None = None
    max_run_cost: float | None = None
    timeout: float = limits.DEFAULT_TIMEOUT

    def subject(self, plan: str) -> str:
        """What the ledger knows a plan by. `premortem` knows no traps, so it must not take over the gate's."""
        return f"{plan}#register" if self.analysts_only else plan

    @classmethod
    def of(cls, policy: Policy) -> "Options":
        """The gate, as far as policy says what it includes."""
        return cls(premortem=policy.premortem.enabled, critic=policy.critic, follow=policy.follow)
