"""Cases through the gate, each as the first analysis of its plan."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from threading import Semaphore

from antemortem_action.errors import ContentError
from antemortem_action.evaluation.cases import Case
from antemortem_action.evaluation.outcome import Outcome
from antemortem_action.pipeline import Run, check
from antemortem_action.plan.discover import PlanFile
from antemortem_action.plan.parse import parse_plan
from antemortem_action.ports import AnswerStore, Found, Model
from antemortem_action.risks.record import Record
from antemortem_action.threads import together

# Prompts show the path, so it must not depend on the case.
_PLAN_PATH = "antemortem/plan.md"
# More would only queue for the model, and use up their own time limits there.
_CASES_AT_ONCE = 3


def evaluate(runs: Sequence[tuple[Case, Run]]) -> list[Outcome]:
    for case, _ in runs:
        _refuse_other_traps(case)
    room = Semaphore(_CASES_AT_ONCE)

    def in_turn(case: Case, run: Run) -> Outcome:
        with room:
            run = replace(run, store=_WithoutHistory(run.store, run.model), started=time.monotonic())
            return Outcome(case, check(run, [PlanFile(_PLAN_PATH, case.plan)]))

    return together(partial(in_turn, case, run) for case, run in runs)


def _refuse_other_traps(case: Case) -> None:
    document = parse_plan(PlanFile(_PLAN_PATH, case.plan))
    planned, labelled = ([trap.id for trap in each.traps] for each in (document, case.expected))
    if document.valid and sorted(planned) != sorted(labelled):
        raise ContentError(
            f"The plan of {case.name} has the traps {', '.join(planned)}, "
            f"and its expected.json labels {', '.join(labelled) or 'none'}.",
            "Label each trap once.",
        )


@dataclass(frozen=True)
class _WithoutHistory:
    """Hides the records of other models and prompts. The gate would carry their blockers into this one's score."""

    store: AnswerStore
    model: Model

    def find(self, documents: Sequence[str], basis: str) -> Found:
        found, model = self.store.find([], basis), self.model
        ours = (model.provider, model.name, model.settings)
        records = [each for each in found.records if (each.provider, each.model, each.settings) == ours]
        return Found(records, found.notices) if model.available else found

    def save(self, record: Record) -> None:
        self.store.save(record)
