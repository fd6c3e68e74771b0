"""An installed coding agent's CLI as the model. Each call is a process of its own, in an empty folder."""

import atexit
import json
import re
import shutil
import subprocess
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from antemortem_action.digest import digest
from antemortem_action.errors import ContentError, Failure, NoKey, SetupError
from antemortem_action.masking import MASK, mask
from antemortem_action.ports import Call, Model, Request
from antemortem_action.timeouts import timed_out

Event = Mapping[str, Any]

# One plan's classifier and analysts. Each process takes some hundred megabytes.
_PROCESSES_AT_ONCE = 5
# What a call holds of the run's budget of tokens while it lasts.
_USUAL_OUTPUT = 32_000
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|HEADERS")
_TOO_LONG = re.compile("too long|context window|context length", re.IGNORECASE)


@dataclass(frozen=True)
class CliChoice:
    """What the user chose. None leaves it to the program."""

    model: str | None = None
    base_url: str | None = None
    max_tokens: int | None = None
    effort: str | None = None


@dataclass(frozen=True)
class Launch:
    """How to start the program for one request."""

    arguments: Sequence[str]
    env: Mapping[str, str]
    stdin: str


class CliModel(Model, ABC):
    """Runs the program, which prints one JSON event a line. A subclass says how to start it and how to read those."""

    program: ClassVar[str]
    tested_version: ClassVar[str]

    def __init__(self, choice: CliChoice, env: Mapping[str, str]) -> None:
        self.name = choice.model or "default"
        address = digest(choice.base_url)[:12] if choice.base_url else None
        parts = {"effort": choice.effort, "max-tokens": choice.max_tokens, "endpoint": address}
        self.settings = " ".join(f"{name}={value}" for name, value in parts.items() if value)
        self._choice = choice
        self._env = env
        self._path = self.find(env)
        self.available = self._path is not None
        self._room = threading.Semaphore(_PROCESSES_AT_ONCE)
        self._fatal: SetupError | None = None

    @classmethod
    def find(cls, env: Mapping[str, str]) -> Path | None:
        found = shutil.which(cls.program, path=env.get("PATH", ""))
        return Path(found).absolute() if found else None

    def ask(self, request: Request, call: Call) -> str:
        if self._path is None:
            raise NoKey(f"`{self.program}` is not on the PATH.", "Install it and log in, or choose another provider.")
        output = self._choice.max_tokens or _USUAL_OUTPUT
        with self._room, call.allow(output, output):
            # The program has been through its own retries, so the other roles would only fail as slowly.
            if self._fatal:
                raise self._fatal
            with _private_folder() as folder:
                launch = self._launch(request, folder)
                try:
                    with closing(self._events(self._path, launch, folder, call.deadline)) as events:
                        return self._answer(events, call)
                except SetupError as error:
                    self._fatal = error
                    raise

    @abstractmethod
    def _launch(self, request: Request, folder: Path) -> Launch:
        """`folder` is private, and takes the files that the arguments name."""

    @abstractmethod
    def _answer(self, events: Iterator[Event], call: Call) -> str:
        """Reads up to the event that ends the call. Reading past the last event raises a `Failure`."""

    def _failure(self, words: str) -> Failure:
        """A failure in the program's own words, less any secret that they repeat."""
        for name, value in self._env.items():
            if _SECRET_NAME.search(name) and len(value) >= 8:
                words = words.replace(value, MASK)
        cause = f"`{self.program}` gave no answer: {' '.join(mask(words).split())[:500]}"
        if _TOO_LONG.search(words):
            return ContentError(cause, "Name fewer files in the plan, or choose a model with a larger window.")
        return SetupError(
            cause,
            f"Check that `{self.program}` is logged in and works by itself, in version {self.tested_version} or later.",
        )

    def _events(self, path: Path, launch: Launch, folder: Path, deadline: float) -> Generator[Event, None, None]:
        empty, given, errors = folder / "empty", folder / "stdin", folder / "stderr"
        empty.mkdir()
        write_text(given, launch.stdin)
        try:
            with given.open("rb") as stdin, errors.open("wb") as stderr:
                command = [str(path), *launch.arguments]
                process = subprocess.Popen(
                    command, cwd=empty, env=launch.env, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr
                )
        except OSError as error:
            raise self._failure(f"It could not be started: {error.strerror}.") from error
        yield from _json_lines(process, deadline)
        if time.monotonic() >= deadline:
            raise timed_out()
        last_words = errors.read_text(encoding="utf-8", errors="replace").strip().splitlines()[-5:]
        raise self._failure(" ".join([f"It ended with code {process.returncode}.", *last_words]))


def write_text(file: Path, text: str) -> Path:
    file.write_text(text, encoding="utf-8", errors="replace", newline="\n")
    return file


@contextmanager
def _private_folder() -> Iterator[Path]:
    """A temporary folder that also goes with this program, whose end can stop a thread halfway through removing it."""
    folder = Path(tempfile.mkdtemp(prefix="antemortem-"))
    remove = partial(shutil.rmtree, folder, ignore_errors=True)
    atexit.register(remove)
    try:
        yield folder
    finally:
        remove()
        atexit.unregister(remove)


def _json_lines(process: subprocess.Popen[bytes], deadline: float) -> Iterator[Event]:
    """The objects that the process prints. It is ended at the deadline, and with this program."""

    def end() -> None:
        # First with a signal that a launcher script can pass on.
        process.terminate()
        try:
            process.wait(2)
        except subprocess.TimeoutExpired:
            process.kill()

    timer = threading.Timer(deadline - time.monotonic(), end)
    timer.daemon = True
    timer.start()
    atexit.register(end)
    assert process.stdout
    try:
        for line in process.stdout:
            with suppress(ValueError):
                if isinstance(event := json.loads(line), dict):
                    yield event
    finally:
        # A program that has answered may still be saving a renewed login.
        with suppress(subprocess.TimeoutExpired):
            process.wait(2)
        end()
        timer.cancel()
        atexit.unregister(end)
        process.stdout.close()
