"""Failures that a user can act on. Each names its cause and its fix."""

from collections.abc import Iterable
from enum import IntEnum

from antemortem_action import __version__


def named(names: Iterable[str]) -> str:
    """For a message: the first ten, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:10]) + (f" and {len(distinct) - 10} more" if len(distinct) > 10 else "")


class Exit(IntEnum):
    OK = 0
    CONTENT = 1
    ENVIRONMENT = 2
    OUT_OF_ORDER = 3
    BLOCKED = 4
    CONFIRM = 5
    HOOK = 10
    BUG = 70


class Failure(Exception):
    """An error for the user. `cause` and `fix` are whole sentences, and `command` is the next one to run, if any."""

    exit_code = Exit.ENVIRONMENT

    def __init__(self, cause: str, fix: str, *, command: str | None = None) -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix
        self.command = command

    def __str__(self) -> str:
        return f"{self.cause} {self.fix}"


class SetupError(Failure):
    """The operator has to act: usage, a key, configuration, a service that cannot be reached."""


class ContentError(Failure):
    """The author has to act: a document, a report, or a request that the model refuses or cannot hold."""

    exit_code = Exit.CONTENT


class OutOfOrder(Failure):
    """Another step has to come first."""

    exit_code = Exit.OUT_OF_ORDER


class AnswerAwaited(OutOfOrder):
    """The request was written to a file, and nobody has answered it yet."""


class NoKey(SetupError):
    """The model cannot be asked, so only stored answers are available."""


class Exhausted(SetupError):
    """The run's budget of money or time is used up."""


class Bug(Failure):
    """An error of ours, by its type and place. Its message is left out, since that could hold a key."""

    exit_code = Exit.BUG

    def __init__(self, error: Exception, fix: str) -> None:
        import traceback

        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{place.filename.rpartition('/')[2]}, line {place.lineno}"
        super().__init__(f"antemortem {__version__} has a bug: {type(error).__name__} in {where}.", fix)
