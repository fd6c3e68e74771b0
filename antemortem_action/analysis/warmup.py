"""The order of calls on one prefix: simultaneous cold calls would each pay to write the provider's cache."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock

# Claude keeps an entry for five minutes from the start of the last request that used it.
WARM_SECONDS = 270.0


class Warmup:
    """One call goes first, and the others wait until it has written the cache. If it fails, the next goes first."""

    def __init__(self) -> None:
        self._turn = Lock()
        self._warm_until = 0.0

    @contextmanager
    def turn(self) -> Iterator[Callable[[], None] | None]:
        """Gives the call that goes first a function with which to let the others go, and the others None."""
        self._turn.acquire()
        began, holding = time.monotonic(), True

        def let_others_go() -> None:
            nonlocal holding
            if holding:
                self._warm_until, holding = began + WARM_SECONDS, False
                self._turn.release()

        try:
            if began < self._warm_until:
                let_others_go()
                yield None
            else:
                yield let_others_go
                let_others_go()
        finally:
            if holding:
                self._turn.release()
