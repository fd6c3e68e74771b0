"""Running calls side by side."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

Result = TypeVar("Result")


def start(work: Callable[[], Result]) -> Future[Result]:
    """Starts the work in a daemon thread, so that a cancelled run ends without waiting for the model."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


def together(works: Iterable[Callable[[], Result]]) -> list[Result]:
    return [future.result() for future in [start(work) for work in works]]
