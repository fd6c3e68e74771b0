"""The runner's log and files. Whatever passes through here stays text."""

import os
import re
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal, TextIO

from antemortem_action.errors import SetupError

Level = Literal["notice", "warning", "error"]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")
_DATA = str.maketrans({"%": "%25", "\n": "%0A"})
_PROPERTY = str.maketrans({"%": "%25", "\n": "%0A", ":": "%3A", ",": "%2C"})


class Log:
    """The runner obeys `::` at the start of a line and `##[` anywhere, so text is written with neither."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._lock = threading.Lock()

    def text(self, text: str) -> None:
        self._write(re.sub(r"(?m)^([^\w:\n]*):(?=:)", r"\1: ", _inert(text)))

    def annotate(self, level: Level, message: str, **properties: object) -> None:
        listed = ",".join(f"{name}={_inert(str(value)).translate(_PROPERTY)}" for name, value in properties.items())
        self._write(f"::{level}{f' {listed}' if listed else ''}::{_inert(message).translate(_DATA)}")

    def mask(self, secrets: Iterable[str]) -> None:
        for secret in secrets:
            self._write(f"::add-mask::{_inert(secret).translate(_DATA)}")

    def _write(self, line: str) -> None:
        with self._lock:
            print(line.encode(errors="replace").decode(), file=self._stream, flush=True)


def _inert(text: str) -> str:
    return _CONTROL.sub(" ", text).replace("##[", "## [")


def write_outputs(file: str | None, outputs: Mapping[str, str]) -> None:
    end = os.urandom(16).hex()
    append(
        file,
        "".join(
            f"{name}<<{end}\n{value}\n{end}\n" if re.search(r"[\r\n]", value) else f"{name}={value}\n"
            for name, value in outputs.items()
        ),
    )


def append(file: str | None, text: str) -> None:
    """Outside a runner there is no file, and nothing to do."""
    if not file:
        return
    try:
        with Path(file).open("a", encoding="utf-8", errors="replace") as stream:
            stream.write(text)
    except OSError as error:
        raise SetupError(
            f"The runner's file {file} could not be written: {error.strerror}.", "Check the runner's disk."
        ) from error
