"""What an analysis is to include."""

from dataclasses import dataclass

from antemortem_action import limits
from antemortem_action.policy.model import Policy


@dataclass(frozen=True)
class Options:
    """`gate` is on for `check` and the Action: frontmatter only tightens, and a plan with any error is not analysed.

    `register_only` takes any Markdown plan and reports with the analysts who answered.
    `replay_moved` takes the same plan's answers to other evidence, as long as every line that they cite still stands.
    """

    premortem: bool = True
    critic: bool = False
    follow: bool = True
    gate: bool = True
    register_only: bool = False
    fresh: bool = False
    replay_moved: bool = False
    max_cost: float | None = None
    max_run_cost: float | None = None
    timeout: float = limits.DEFAULT_TIMEOUT

    @classmethod
    def of(cls, policy: Policy) -> "Options":
        """The gate, as far as policy says what it includes."""
        return cls(premortem=policy.premortem.enabled, critic=policy.critic, follow=policy.follow)
