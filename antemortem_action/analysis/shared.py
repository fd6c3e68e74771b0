"""What the plans' analyses and the review share within a run."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from threading import Lock

from antemortem_action import __version__, limits
from antemortem_action.analysis.ask import Asker, accepts
from antemortem_action.analysis.budget import Budget, RunBudget
from antemortem_action.analysis.inputs import Run
from antemortem_action.analysis.options import Options
from antemortem_action.digest import digest
from antemortem_action.errors import Failure
from antemortem_action.evidence.reader import Reader
from antemortem_action.evidence.source import SourceFile
from antemortem_action.gate.report import RunMetadata
from antemortem_action.ledger.model import Call, Ledger, Naming, Respondent, union
from antemortem_action.ledger.upkeep import pruned, reopened
from antemortem_action.plan.discover import Discovery
from antemortem_action.policy.model import Policy
from antemortem_action.risks.match import RiskName, key_of
from antemortem_action.risks.model import Risk


class Shared:
    """The run, its ledger and budget, the team's notes, and the `notices` that are about no single plan.

    `made` are the ids of this run's calls, and `plans` the paths of the change's plans, whichever shard has them.
    `disputes` are those of the run that name no more than one risk.
    """

    def __init__(self, run: Run, ledger: Ledger, found: Discovery) -> None:
        self.run = run
        self.ledger = ledger
        self.made: set[str] = set()
        self.notices: list[str] = []
        self.plans = {file.path for file in found.plans}
        self.disputes = [each for each in run.disputes if not self._is_ambiguous(RiskName.of(each.id))]
        self.reviews_code = bool(run.branch and run.policy.review and run.can_review(found.code))
        self._goes_on = self.reviews_code or len(found.plans) > 1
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

    def _is_ambiguous(self, name: RiskName) -> bool:
        shown = {each.plan for each in self.ledger.names if each.name.casefold() == name.id.casefold()}
        return not name.plan and len(shown & self.plans) > 1

    def asker(self, title: str) -> Asker:
        return Asker(self.run, Budget(self._budget, self.run.options.max_cost), title)

    def accepts(self, by: Respondent) -> bool:
        return accepts(self.run, by)

    def record(self, call: Call, asker: Asker) -> Call:
        """Adds a call to the ledger, and stores that."""
        with self._lock:
            ids = [claim.id for claim in call.claims]
            key = digest(call.plan, call.shown.model_dump(mode="json"), call.complete, ids, str(asker.by))[:12]
            made = {"id": key, "step": self.ledger.step + 1, "time": time.time(), "by": asker.by}
            made["beside"] = sorted(self.plans - {call.plan}) if call.about == "plan" else []
            call = call.model_copy(update=made | {"requests": asker.budget.calls + asker.reused})
            self.ledger = union([self.ledger, Ledger(calls=[call])])
            self.made.add(key)
            self._save(at_once=self._goes_on and call.about == "plan")
        return call

    def add(self, part: Ledger) -> None:
        """Adds what took no call. A line that is bound to a risk already stays bound to that."""
        with self._lock:
            self.ledger = union([self.ledger, part])

    def close(self, shown: Sequence[tuple[str, Risk]]) -> None:
        """Stores the ledger, with the ids that people are about to see. Each risk comes with its plan's path."""
        known = {(each.plan, each.name): each.statement for each in self.ledger.names}
        names = [
            Naming(time=int(time.time()), plan=plan, name=risk.id, statement=risk.statement)
            for plan, risk in shown
            if known.get((plan, risk.id)) != risk.statement
        ]
        subject = self.run.options.subject
        blockers = {key_of(risk.statement): plan and subject(plan) for plan, risk in shown if risk.is_open_high}
        self.ledger = union([self.ledger, Ledger(names=names), reopened(self.ledger, blockers)])
        self._save()

    def _save(self, *, at_once: bool = False) -> None:
        try:
            self.run.store.save(pruned(self.ledger), at_once=at_once)
        except Failure as failure:
            self.notices.append(f"The answers were not stored. {failure}")


def metadata(asker: Asker, calls: Sequence[Call], options: Options) -> RunMetadata:
    """Which model made these calls, and what this asker has spent."""
    last = max(calls, key=lambda call: call.step, default=Call(about="plan", by=asker.by, time=time.time()))
    return RunMetadata(
        tool_version=__version__,
        created=datetime.fromtimestamp(last.time, UTC).isoformat(timespec="seconds"),
        provider=last.by.provider,
        model=last.by.model,
        calls=asker.budget.calls,
        reused=asker.reused or (0 if asker.budget.calls else sum(call.requests for call in calls)),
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
