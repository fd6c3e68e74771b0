"""What the plans' analyses and the review share within a run."""

from collections.abc import Sequence
from datetime import UTC, datetime
from threading import Lock

from antemortem_action import __version__, limits
from antemortem_action.analysis.ask import Asker
from antemortem_action.analysis.budget import Budget, RunBudget
from antemortem_action.analysis.inputs import Run
from antemortem_action.analysis.options import Options
from antemortem_action.evidence.reader import Reader
from antemortem_action.evidence.source import SourceFile
from antemortem_action.gate.report import Gap, RunMetadata
from antemortem_action.policy.model import Policy
from antemortem_action.store.memory import Memory
from antemortem_action.store.record import Record


class Shared:
    """The run, its budget, the team's notes, and the `notices` that are about no single plan.

    `bindings` are those of all plans: a waiver in a comment must not pass to a later plan whose trap has its id.
    """

    def __init__(self, run: Run, records: Sequence[Record]) -> None:
        self.run = run
        self.bindings = {key: trap for each in records if each.plan for key, trap in each.plan.bindings.items()}
        self.notices: list[str] = []
        self._budget = RunBudget(run.model, run.options.max_run_cost, run.started + run.options.timeout)
        self._notes: list[SourceFile] | None = None
        self._lock = Lock()

    @property
    def notes(self) -> list[SourceFile]:
        """They come from the base, so that a change cannot write its own."""
        run = self.run
        with self._lock:
            if self._notes is None:
                source = (run.branch.trunk or run.branch.base) if run.branch else run.snapshot
                self._notes, notices = _team_notes(Reader(source, run.policy), run.policy.context)
                self.notices += notices
            return self._notes

    def asker(self, subject: str, earlier: Sequence[Record]) -> Asker:
        run, options = self.run, self.run.options
        memory = Memory(subject, earlier, run.model, run.store.save, fresh=options.fresh)
        return Asker(run.model, Budget(self._budget, options.max_cost), memory, run.progress, follow=options.follow)

    def worth_storing(self, asker: Asker, gaps: Sequence[Gap]) -> bool:
        """A run that failed before its first answer must not take the place of a good record.

        One that is `fresh` does while an agent writes its answers, since the run that reads them is not.
        """
        awaited = self.run.options.fresh and any(missing.kind == "awaited" for missing in gaps)
        return not gaps or bool(asker.budget.calls) or awaited


def metadata(asker: Asker, options: Options) -> RunMetadata:
    """Which model answered this asker, and what it spent."""
    record = asker.memory.record
    return RunMetadata(
        tool_version=__version__,
        created=datetime.fromtimestamp(record.answered, UTC).isoformat(timespec="seconds"),
        provider=record.provider,
        model=record.model,
        calls=asker.budget.calls,
        reused=asker.reused or (0 if asker.budget.calls else len(record.answers)),
        usage=asker.budget.usage,
        cost=asker.budget.cost,
        critic=options.critic,
    )


def _team_notes(reader: Reader, paths: Sequence[str]) -> tuple[list[SourceFile], list[str]]:
    """The policy's `context` files as far as their budget goes, and a notice for each that is not sent whole."""
    notes: list[SourceFile] = []
    notices, room = [], limits.CONTEXT_BYTES
    for path in paths:
        file = reader.file(path)
        if not isinstance(file, SourceFile):
            if path not in Policy().context:
                notices.append(f"`{path}` is not sent as `context`: on the base branch, it {file}.")
            continue
        if any(file.digest == other.digest for other in notes):
            continue
        kept = 0
        while kept < len(file.lines) and (room := room - len(file.lines[kept] or "") - 1) >= 0:
            kept += 1
        if kept < len(file.lines):
            notices.append(f"Only the first {kept} lines of `{file.path}` fit the budget for `context`.")
        notes.append(SourceFile(file.path, file.lines[:kept]))
    return [file for file in notes if file.lines], notices
