"""What one plan's analysis may spend."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition

from antemortem_action.errors import Exhausted
from antemortem_action.ports import Model, Usage

_KEPT = "The answers so far are kept, so a re-run goes on from them."
_TYPICAL_OUTPUT = 2000


def estimate_tokens(*texts: str) -> int:
    """Numbered source comes to about one token for three bytes."""
    return sum(len(text.encode(errors="replace")) for text in texts) // 3


def expected_usage(shared: int, own: int, *, cached: bool, first: bool) -> Usage:
    """What a call is likely to be billed, with `shared` tokens of prefix and `own` tokens of task."""
    if not cached:
        return Usage(input=shared + own, output=_TYPICAL_OUTPUT)
    return Usage(own, 0 if first else shared, shared if first else 0, _TYPICAL_OUTPUT)


class Budget:
    """A call starts only if what is spent, what is under way and its own estimate fit. It is never cut off for cost."""

    def __init__(self, model: Model, max_cost: float, deadline: float) -> None:
        self._model = model
        self._max_cost = max_cost
        self.deadline = deadline
        self.usage = Usage()
        self.cost: float | None = 0.0
        self._spent = 0.0
        self._under_way: list[float] = []
        self._changed = Condition()

    def charge(self, usage: Usage) -> None:
        cost = self._model.cost(usage)
        with self._changed:
            self.usage += usage
            self._spent += cost or 0.0
            self.cost = None if cost is None or self.cost is None else self.cost + cost

    def charge_unreported(self, expected: Usage) -> None:
        """A server that reports no tokens leaves the cost unknown. The estimate still counts toward the limit."""
        with self._changed:
            self._spent += self._model.cost(expected) or 0.0
            self.cost = None

    @contextmanager
    def allow(self, expected: Usage) -> Iterator[None]:
        estimate = self._model.cost(expected)
        with self._changed:
            if estimate is None:
                self.cost, estimate = None, 0.0
            self._changed.wait_for(lambda: not self._under_way or self._fits(estimate))
            self.check_time()
            if not self._fits(estimate):
                raise Exhausted(
                    f"The next call would take this plan past its `max-cost` of {self._max_cost:g} USD.",
                    f"Raise `max-cost`, or list less evidence. {_KEPT}",
                )
            self._under_way.append(estimate)
        try:
            yield
        finally:
            with self._changed:
                self._under_way.remove(estimate)
                self._changed.notify_all()

    def check_time(self) -> None:
        if time.monotonic() >= self.deadline:
            raise Exhausted("The run reached its `timeout`.", f"Run it again, or raise `timeout`. {_KEPT}")

    def _fits(self, estimate: float) -> bool:
        return self._spent + sum(self._under_way) + estimate <= self._max_cost
