"""The one retry policy, and the failures that it tells apart."""

import email.utils
import math
import random
import threading
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

from antemortem_action.errors import SetupError

T = TypeVar("T")

FIRST_DELAY = 0.5
LONGEST_DELAY = 30.0


class Fatal(SetupError):
    """A failure that every other call would meet too."""


class Transient(SetupError):
    """A failure that is worth up to `attempts` tries. `delay` is the wait that the server asked for.

    Otherwise the waits double, from `patience` times the first delay.
    """

    attempts = 5
    patience = 0.5
    delay: float | None = None


class Throttled(Transient):
    """A rate limit. Those are counted by the minute, so the waits add up to more than one."""

    attempts = 8
    patience = 2.0


class Overloaded(Transient):
    """The provider has no capacity just now."""


class BrokenReply(Transient):
    """An answer began and did not arrive whole. Each try may be billed, so there are few."""

    attempts = 3


class Unreachable(Transient):
    attempts = 3


class ConnectTimedOut(Unreachable):
    """A connection attempt timed out, which is slow to find out."""

    attempts = 2


class Disconnected(Unreachable):
    """The host has answered before, so its address is right and it may be back soon."""

    attempts = 5


def with_retries(attempt: Callable[[], T], deadline: float, stopped: threading.Event) -> T:
    """Tries until it works, the tries are used up, or the next wait would pass the deadline. `stopped` ends a wait."""
    tries = 0
    while True:
        try:
            return attempt()
        except Transient as failure:
            backoff = min(FIRST_DELAY * failure.patience * 2**tries, LONGEST_DELAY)
            wait = backoff + random.uniform(0, FIRST_DELAY / 2) if failure.delay is None else failure.delay
            tries += 1
            if tries >= failure.attempts or time.monotonic() + wait >= deadline:
                raise
        stopped.wait(wait)


def asked_delay(headers: Mapping[str, str]) -> float | None:
    """Seconds, from `retry-after-ms` or from `retry-after` as a number or a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            seconds = float(headers.get(name, "")) * unit
        except ValueError:
            continue
        if math.isfinite(seconds) and seconds >= 0:
            return seconds
    try:
        return max(email.utils.parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time(), 0.0)
    except (ValueError, OverflowError):
        return None
