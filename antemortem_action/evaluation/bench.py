"""What all the cases of one evaluation share: the model, the options, the money and the work folder."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from threading import Semaphore
from typing import TypeVar

from antemortem_action.analysis import prompts
from antemortem_action.analysis.budget import Budget, RunBudget
from antemortem_action.digest import digest
from antemortem_action.errors import ContentError, Failure, SetupError
from antemortem_action.evaluation.meter import Meter, Spent
from antemortem_action.gate.report import Report
from antemortem_action.local.answer_store import FolderStore
from antemortem_action.local.files import ignored_folder
from antemortem_action.pipeline import Branch, Options, Run, check
from antemortem_action.plan.places import PlanFile
from antemortem_action.policy.model import Policy
from antemortem_action.ports import Model, Progress, Snapshot, TaskState
from antemortem_action.sandbox import ContainerSandbox
from antemortem_action.threads import together

_Case = TypeVar("_Case")
_Result = TypeVar("_Result")

# More would only queue for the model, and use up their own time limits there.
_CASES_AT_ONCE = 3


@dataclass
class Bench:
    """Each run of the gate has a folder of its own, and `connect` gives the model for it.

    Each run also has the caps and the timeout that a pull request would. Only a `max_run_cost` that is given is shared.
    """

    work: Path
    connect: Callable[[Path], Model]
    options: Options
    progress: Progress = lambda document, task, state: None
    sandbox: str = ""
    _paid: float = field(default=0.0, init=False)

    def each(self, run: Callable[[_Case], _Result], cases: Sequence[_Case]) -> list[_Result]:
        """Under a shared cap the cases go one by one, so that each knows what is left."""
        room = Semaphore(_CASES_AT_ONCE if self.options.max_run_cost is None else 1)

        def in_turn(case: _Case) -> _Result:
            with room:
                return run(case)

        return together(partial(in_turn, case) for case in cases)

    def folder(self, alias: str) -> Path:
        """Where a case's runs are kept. Other prompts, options and models inherit no blocker from them."""
        model, options = self.connect(self.work), self.options
        method = digest(
            prompts.version(), model.provider, model.name, model.settings, options.premortem, options.critic
        )
        folder = ignored_folder(self.work) / alias / (digest(method, self.sandbox) if self.sandbox else method)[:8]
        if options.fresh:
            shutil.rmtree(folder, ignore_errors=True)
        return folder

    def check(
        self,
        folder: Path,
        snapshot: Snapshot,
        policy: Policy,
        branch: Branch | None = None,
        plans: Sequence[PlanFile] | None = None,
        repo: str = "",
    ) -> tuple[Report, Spent]:
        def progress(document: str, task: str, state: TaskState) -> None:
            self.progress(folder.relative_to(self.work).parts[0], task, state)

        with self._metered(folder) as (meter, options):
            run = Run(snapshot, lambda: meter, FolderStore(folder / "answers"), policy, options, branch, progress)
            image = self.sandbox.replace("{repo}", repo.rpartition("/")[2].lower())
            return check(replace(run, sandbox=ContainerSandbox(image) if image else None), plans), meter.spent

    @contextmanager
    def budget(self, folder: Path) -> Iterator[Budget]:
        """For calls that are no part of the gate."""
        with self._metered(folder) as (meter, options):
            yield Budget(RunBudget(meter, options.max_run_cost, time.monotonic() + options.timeout), options.max_cost)

    @contextmanager
    def _metered(self, folder: Path) -> Iterator[tuple[Meter, Options]]:
        meter, cap = Meter(self.connect(folder), folder / "calls.json"), self.options.max_run_cost
        left = None if cap is None else max(cap - self._paid, 0.0)
        try:
            yield meter, replace(self.options, fresh=False, max_run_cost=left)
        finally:
            self._paid += meter.paid


def failure_of(report: Report) -> Failure | None:
    """What kept a case from being evaluated. The check is red then too, but no judgement made it so."""
    for blocker in report.blocking:
        if blocker.reason in ("not_evaluated", "invalid_document"):
            is_content = {each.kind for each in report.gaps} == {"content"} or blocker.reason == "invalid_document"
            return (ContentError if is_content else SetupError)(blocker.message, blocker.fix)
    return None
