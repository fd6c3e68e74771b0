"""The lookup that runs a command in the sandbox. Its output is masked and recorded, and can be quoted."""

import posixpath
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from threading import Lock

from antemortem_action import limits
from antemortem_action.analysis.answers import LookupRequest, Quote
from antemortem_action.analysis.inputs import Run
from antemortem_action.digest import digest
from antemortem_action.errors import Failure
from antemortem_action.evidence import markup
from antemortem_action.evidence.citation import UnverifiedQuote
from antemortem_action.evidence.lookups import Lookup, LookupResult
from antemortem_action.evidence.quotes import Locator
from antemortem_action.evidence.reader import Reader
from antemortem_action.evidence.source import SourceFile, split_lines
from antemortem_action.evidence.workspace import Workspace
from antemortem_action.ledger.model import StoredAnswer
from antemortem_action.masking import mask
from antemortem_action.ports import Outcome, Sandbox, SandboxFile
from antemortem_action.risks.model import RecordedRun
from antemortem_action.timeouts import timed_out

_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]|[\0-\x08\x0b-\x1f\x7f]")
_STOPPED = {
    "time": f"(Stopped at the limit of {limits.RUN_SECONDS} seconds.)",
    "output": f"(Stopped at the limit of {limits.RUN_OUTPUT_BYTES // 1_000_000} MB of output.)",
}
# More is masked than is shown, since the start of a private key tells what its last lines are.
_MASKED_BYTES = 200_000
_LONGEST_COMMAND = 20_000
_KEPT_LINES = 40


class Runs:
    """The runs of one review, one at a time. Each has a name, which is the path that its output is quoted under."""

    def __init__(self, run: Run, sandbox: Sandbox, head: Reader, base: Reader) -> None:
        trunk = run.branch.trunk.paths() if run.branch and run.branch.trunk else ()
        tracked = {*head.snapshot.paths(), *base.snapshot.paths(), *trunk}
        self._run = run
        self._sandbox = sandbox
        self._head, self._base = Workspace(head, tracked), Workspace(base, tracked)
        self._made: dict[str, RecordedRun] = {}
        self._lock = Lock()

    def try_image(self) -> None:
        """A sandbox that does not work fails the review before it is paid for, also if the model would run nothing."""
        if self._run.model.available:
            self._sandbox.try_out()

    def look_up(self, asked: LookupRequest, earlier: Sequence[LookupResult], room: int) -> LookupResult:
        """A file without text is the one that the last of the `earlier` runs had at its path."""
        runs = (self._made[each.lookup.path] for each in earlier if each.lookup.path in self._made)
        known = {path: text for run in runs for path, text in run.files.items()}
        given = {posixpath.normpath(file.path): file.text for file in asked.files}
        files = {path: text or known.get(path, "") for path, text in given.items()}
        wanted = RecordedRun(command=asked.run, files=files, before=asked.before)
        if why := self._refusal(wanted, room - sum(map(len, given.values()))):
            text = f"{markup.opening('run', command=asked.run[:300])}\nRefused: it {why}.\n</run>\n"
            return LookupResult(Lookup(), text, digest(text), refused=why)
        return self._result(wanted, known)

    def again(self, runs: Iterable[RecordedRun | None]) -> list[LookupResult]:
        """What these runs give on today's code."""
        results = (self._result(run, {}) for run in runs if run and not self._refusal(run, limits.LOOKUP_BYTES))
        return list({result.digest: result for result in results}.values())

    def renewed(self, run: RecordedRun | None) -> RecordedRun | None:
        """A blocker's run with today's output, if it still fails."""
        now = run and self._made.get(self.name_of(run))
        return _kept(now, run.quote if run.quote in now.output else "") if run and now and now.exit_code else None

    def name_of(self, run: RecordedRun) -> str:
        return f"run-{self._key(run)[:6]}"

    def verify(self, quotes: Iterable[Quote]) -> tuple[list[Quote], list[UnverifiedQuote], RecordedRun | None]:
        """The quotes that are of no run, those that their run did not print, and the first quoted run that fails."""
        others, unverified, failing = [], [], []
        for quote in quotes:
            if not (run := self._made.get(quote.path)):
                others.append(quote)
                continue
            found = Locator([SourceFile(quote.path, split_lines(run.output))]).locate(quote.path, quote.quote)
            if isinstance(found, UnverifiedQuote):
                unverified.append(found)
            elif run.exit_code and not run.before:
                failing.append(_kept(run, quote.quote))
        return others, unverified, next(iter(failing), None)

    def _workspace(self, run: RecordedRun) -> Workspace:
        return self._base if run.before else self._head

    def _key(self, run: RecordedRun) -> str:
        return digest(self._sandbox.image, self._workspace(run).digest, run.command, run.files, run.before)[:24]

    def _refusal(self, run: RecordedRun, room: int) -> str:
        paths = {*self._workspace(run).files, *run.files}
        for path in run.files:
            if not path.isprintable() or len(path.encode()) > 250 or path.partition("/")[0] in ("", ".", ".."):
                return "names a file outside the working directory: give a short, relative path"
            if any(other.startswith(f"{path}/") or path.startswith(f"{other}/") for other in paths):
                return "takes a folder for a file, or a file for a folder"
        if "\0" in run.command or len(run.command) > _LONGEST_COMMAND:
            return "is no command that a shell takes: put a long script in `files`"
        return "" if room >= limits.RUN_SHOWN_BYTES else "does not fit the room that is left: give your items"

    def _result(self, wanted: RecordedRun, known: Mapping[str, str]) -> LookupResult:
        """Output differs from run to run, in timings if nothing else. So answers depend on the exit code alone."""
        with self._lock:
            name = self.name_of(wanted)
            run = self._made[name] = self._made.get(name) or self._recorded(wanted)
        rows = [markup.opening("run", command=run.command, code="before the change" if run.before else "")]
        for path, text in run.files.items():
            lines = ["(as above)"] if known.get(path) == text else SourceFile(path, split_lines(text)).numbered()
            rows += [markup.opening("your-file", path=path), *lines, "</your-file>"]
        rows.append(markup.opening("output", path=name, exit_code=str(run.exit_code)))
        rows += [*SourceFile(name, split_lines(run.output)).numbered(), "</output>", "</run>\n"]
        return LookupResult(Lookup(path=name), "\n".join(rows), digest(name, run.exit_code))

    def _recorded(self, wanted: RecordedRun) -> RecordedRun:
        """The output is stored with the answers, whose quotes have to stand in it when they are read again."""
        run, key, workspace = self._run, self._key(wanted), self._workspace(wanted)
        with suppress(ValueError):
            if not run.options.fresh and (stored := run.store.answer(key)):
                return RecordedRun.model_validate_json(stored.text)
        files = workspace.files | {path: SandboxFile(text.encode(), True) for path, text in wanted.files.items()}
        removed, deadline = workspace.unwanted(self._sandbox.paths()), run.started + run.options.timeout
        if (left := deadline - time.monotonic()) <= 0:
            raise timed_out()
        run.progress("the code", self.name_of(wanted), "asking")
        outcome = self._sandbox.run(wanted.command, files, removed, min(left, limits.RUN_SECONDS))
        if time.monotonic() >= deadline:
            raise timed_out()
        run.progress("the code", self.name_of(wanted), "answered")
        made = wanted.model_copy(update={"exit_code": outcome.exit_code, "output": _shown(outcome)})
        with suppress(Failure):  # Storing the next answer fails too, and says so.
            run.store.keep(key, StoredAnswer(task="run", text=made.model_dump_json()))
        return made


def _shown(outcome: Outcome) -> str:
    text = mask(_TERMINAL_CODES.sub("", outcome.output[-_MASKED_BYTES:].decode(errors="replace")))
    end = text.encode()[-limits.RUN_SHOWN_BYTES :].decode(errors="ignore")
    cut = "(The start of the output is not shown.)" if end != text else ""
    return "\n".join(filter(None, [cut, end.rstrip(), _STOPPED.get(outcome.stopped)]))


def _kept(run: RecordedRun, quote: str) -> RecordedRun:
    return run.model_copy(update={"output": "\n".join(split_lines(run.output)[-_KEPT_LINES:]), "quote": quote})
