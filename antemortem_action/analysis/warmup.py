"""The order of calls on one prefix: simultaneous cold calls would each pay to write the provider's cache."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock


class Warmup:
    """One call goes first, and the others wait until it has written the cache. If it fails, the next goes first."""

    def __init__(self) -> None:
        self._turn = Lock()
        self._warm = False

    @contextmanager
    def turn(self) -> Iterator[Callable[[], None] | None]:
        """Gives the call that goes first a function with which to let the others go, and the others None."""
        self._turn.acquire()
        release = cache(self._turn.release)

        def written() -> None:
            self._warm = True
            release()

        try:
            if self._warm:
                release()
                yield None
            else:
                yield written
                written()
        finally:
            release()
