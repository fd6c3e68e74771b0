"""What a command answers: text for a person, or with `--json` one object of a fixed shape."""

import json
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import click

from antemortem_action.errors import Bug, Exit, Failure, SetupError
from antemortem_action.render.text import printable


@dataclass(frozen=True)
class Next:
    command: str | None
    instruction: str


@dataclass(frozen=True)
class Reply:
    """A command's result. Only one of `text` and `data` is ever called, and `text` has to be safe to print."""

    state: str
    text: Callable[[], str] = str
    data: Callable[[], Mapping[str, Any]] = dict
    exit_code: int = Exit.OK
    blocking: Sequence[Mapping[str, Any]] = ()
    next: Next | None = None
    error: Failure | None = None

    def emit(self, *, as_json: bool) -> int:
        if as_json:
            click.echo(json.dumps(self.summary() | {"data": self.data()}, default=vars).replace("##[", "#\\u0023["))
            return self.exit_code
        if text := self.text():
            _write(text)
        if self.error:
            _write(f"{click.style('error:', fg='red', bold=True)} {printable(self.error.cause)}", err=True)
            _write(f"  fix: {printable(self.error.fix)}", err=True)
            if self.next and self.next.command:
                _write(f"  next: {printable(self.next.command)}", err=True)
        return self.exit_code

    def summary(self) -> dict[str, Any]:
        """The JSON object, but for its `data`."""
        error = self.error
        step = self.next or (Next(error.command, error.fix) if error else Next(None, "Nothing is left to do."))
        return {
            "ok": self.exit_code == Exit.OK,
            "state": self.state,
            "blocking": self.blocking,
            "next": vars(step),
            "error": error and {"message": error.cause, "fix": error.fix, "exit_code": self.exit_code},
        }


def as_failure(error: Exception) -> Failure:
    if isinstance(error, OSError) and error.filename:
        return SetupError(f"{error.filename} cannot be used: {error.strerror}.", "Check it and its permissions.")
    return error if isinstance(error, Failure) else Bug(error, "Please report it with this message.")


def failed(failure: Failure) -> Reply:
    return Reply("ERROR", exit_code=failure.exit_code, error=failure)


def same_command(*, without: Sequence[str] = ("--fresh",)) -> str:
    """The command line that is running. With `--fresh` again, it would throw away the answers that it waits for."""
    arguments: list[str] = click.get_current_context().find_root().obj
    return shlex.join(["antemortem", *(argument for argument in arguments if argument not in without)])


def _write(text: str, *, err: bool = False) -> None:
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    click.echo(text.rstrip("\n").encode(encoding, errors="replace").decode(encoding), err=err)
