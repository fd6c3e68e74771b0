"""Caps on spending. An attempt sets aside the most that it can cost before it starts, so no cap is passed."""

import string
from dataclasses import dataclass

from antemortem_action.errors import Exhausted

KEPT = "The answers so far are kept, so a re-run goes on from them."
_PLAIN = (string.ascii_lowercase + " ").encode()


def most_tokens(*texts: str) -> int:
    """A high estimate: small letters and spaces take at most two tokens for five, and any other byte at most one."""
    total = 0
    for text in texts:
        data = text.encode(errors="replace")
        other = len(data.translate(None, _PLAIN))
        total += other + (len(data) - other) * 2 // 5
    return total


@dataclass
class Cap:
    """One limit, in USD, or in tokens where the model's price is not known.

    `held` is set aside for attempts under way. `uncounted` is the part of `spent` that no server reported.
    `askers` work side by side. Those that have none of the `attempts` under way share what is free.
    """

    setting: str
    scope: str
    limit: float
    given: bool
    priced: bool
    spent: float = 0.0
    uncounted: float = 0.0
    held: float = 0.0
    askers: int = 0
    attempts: int = 0

    @property
    def left(self) -> float:
        return self.limit - self.spent

    @property
    def free(self) -> float:
        return self.left - self.held

    @property
    def share(self) -> float:
        return self.free / max(self.askers - self.attempts, 1)

    def reached(self) -> Exhausted:
        if self.priced:
            cause = f"The next call could take this {self.scope} past its `{self.setting}` of {self.limit:g} USD."
            fix = f"Raise `{self.setting}`, or list fewer files. {KEPT}"
        else:
            cause = (
                f"The next call could take this {self.scope} past {self.limit:,.0f} tokens, "
                "the budget for a model whose price is not known."
            )
            fix = f"{KEPT} To set `{self.setting}` in its place, name a model with a price in ANTEMORTEM_BASE_MODEL."
        if self.uncounted:
            cause += " Calls whose tokens the server did not report count as the most that they can have cost."
        return Exhausted(cause, fix)
