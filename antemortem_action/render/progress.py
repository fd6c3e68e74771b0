"""Progress on stderr while the model works."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from antemortem_action.ports import Progress
from antemortem_action.render.text import one_line, printable


@contextmanager
def live_progress(stream: TextIO) -> Iterator[Progress]:
    """A live display on a terminal, and a line for each event elsewhere. Any thread may report."""
    live = _Live(stream) if stream.isatty() else None
    lock = threading.Lock()
    is_open = True

    def report(document: str, task: str, state: str) -> None:
        with lock:
            if is_open and live:
                live.show(document, task, state)
            elif is_open and state != "stored":
                print(printable(one_line(f"{document}: {task}: {state}")), file=stream, flush=True)

    try:
        yield report
    finally:
        # After an interrupt, calls that are still running must not draw over the error message.
        with lock:
            is_open = False
            if live:
                live.close()


class _Live:
    """A spinner for each open request, below a count of those that are done. It leaves only failures behind."""

    def __init__(self, stream: TextIO) -> None:
        from rich import progress
        from rich.console import Console
        from rich.table import Column

        self._bars = progress.Progress(
            progress.SpinnerColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)),
            console=Console(file=stream),
            expand=True,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._total = self._bars.add_task("", total=None)
        self._open: dict[tuple[str, str], progress.TaskID] = {}
        self._done = {"answered": 0, "stored": 0, "awaited": 0, "failed": 0}

    def show(self, document: str, task: str, state: str) -> None:
        label = printable(one_line(f"{task} · {document}"))
        if (known := self._open.pop((document, task), None)) is not None:
            self._bars.remove_task(known)
        if state == "asking":
            self._open[document, task] = self._bars.add_task(f"  {label}", total=None)
        else:
            self._done[state] += 1
        if state == "failed":
            self._bars.console.print(f"failed: {label}", style="red", markup=False, emoji=False, highlight=False)
        done = "".join(f", {number} {word}" for word, number in self._done.items() if number)
        self._bars.update(self._total, description=f"Asking the model: {len(self._open)} waiting{done}")
        if self._open:
            self._bars.start()

    def close(self) -> None:
        if self._bars.live.is_started:
            self._bars.stop()
