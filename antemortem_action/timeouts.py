"""Ending a run at its `timeout`, whatever it is doing.

Calls to a model keep the deadline by themselves, and leave a report. What is here comes later, for all else.
"""

import faulthandler
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import TIMEOUT_MAX, Timer

from antemortem_action.errors import Exhausted

# How long a run may take to report its own timeout, in seconds.
GRACE = 10
_STDERR = 2


def timed_out() -> Exhausted:
    return Exhausted("The run reached its `timeout`.", "Run it again, or raise `timeout`. The answers so far are kept.")


@contextmanager
def interrupted_after(seconds: float) -> Iterator[None]:
    """Interrupts the main thread as Ctrl-C does, so that it cleans up, and raises `Exhausted` in its place."""
    due = time.monotonic() + seconds + GRACE
    timer = Timer(seconds + GRACE, os.kill, (os.getpid(), signal.SIGTERM))
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    timer.start()
    try:
        with killed_after(seconds + 2 * GRACE):
            yield
    except KeyboardInterrupt:
        if time.monotonic() < due:
            raise
        raise timed_out() from None
    finally:
        timer.cancel()
        signal.signal(signal.SIGTERM, handler)


@contextmanager
def killed_after(seconds: float) -> Iterator[None]:
    """The last resort, for work that lets no other thread run: prints where it is stuck, and exits with 1."""
    faulthandler.dump_traceback_later(min(seconds, TIMEOUT_MAX), exit=True, file=_STDERR)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()
