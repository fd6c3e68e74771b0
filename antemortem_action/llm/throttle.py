"""A bound on concurrent calls that halves when the provider pushes back, and grows by one with each success."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from antemortem_action.llm.retry import Overloaded, Throttled
from antemortem_action.timeouts import timed_out


class Throttle:
    def __init__(self, ceiling: int) -> None:
        self._ceiling = ceiling
        self._limit = ceiling
        self._active = 0
        self._cuts = 0
        self._changed = threading.Condition()

    @contextmanager
    def slot(self, deadline: float) -> Iterator[None]:
        with self._changed:
            patience = min(deadline - time.monotonic(), threading.TIMEOUT_MAX)
            if not self._changed.wait_for(lambda: self._active < self._limit, patience):
                raise timed_out()
            self._active += 1
            cuts = self._cuts
        try:
            yield
        except (Throttled, Overloaded):
            with self._changed:
                # Calls that began before the last cut tell of the same congestion.
                if cuts == self._cuts:
                    self._limit = max(min(self._limit, self._active) // 2, 1)
                    self._cuts += 1
            raise
        else:
            with self._changed:
                self._limit = min(self._limit + 1, self._ceiling)
        finally:
            with self._changed:
                self._active -= 1
                self._changed.notify_all()
