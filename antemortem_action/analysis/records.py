"""Which stored record a plan's analysis goes on from."""

import time
from collections.abc import Sequence
from operator import attrgetter

from antemortem_action.analysis import prompts
from antemortem_action.digest import digest
from antemortem_action.evidence.prepared import PreparedPlan
from antemortem_action.ports import Model
from antemortem_action.risks.history import joined
from antemortem_action.risks.record import History, Record


def plan_key(reading: PreparedPlan) -> str:
    """The system text is the prompts' version. Each task's own text is part of its answer's key."""
    return digest(prompts.system(), reading.document.digest)


def basis_of(reading: PreparedPlan) -> str:
    return digest(plan_key(reading), reading.evidence.digest)


def choose(records: Sequence[Record], name: str, reading: PreparedPlan, model: Model, *, fresh: bool) -> Record:
    """The newest record for this very plan and evidence, or else a new one that inherits the newest's blockers."""
    basis = basis_of(reading)
    newest_first = sorted(records, key=lambda record: record.used, reverse=True)
    for record in () if fresh else newest_first:
        if record.basis == basis and _made_by(record, model) and _followed_unchanged(record, reading):
            return record.model_copy(update={"document": name}, deep=True)
    inherited = open_blockers(records)
    if inherited and fresh:
        inherited = History(bindings=inherited.bindings)
    return Record(
        document=name,
        basis=basis,
        plan=plan_key(reading),
        provider=model.provider,
        model=model.name,
        settings=model.settings,
        answered=time.time(),
        used=time.time(),
        inherited=inherited,
        outcome=inherited or History(),
    )


def open_blockers(records: Sequence[Record]) -> History | None:
    """Those of the last result and of the last analysis, which differ once a plan goes back to an earlier state."""
    if not records:
        return None
    return joined(max(records, key=attrgetter("used")).outcome, max(records, key=attrgetter("answered")).outcome)


def of_same_plan(records: Sequence[Record], reading: PreparedPlan, model: Model) -> Record | None:
    """The newest record for this plan, whatever its evidence was."""
    same = [record for record in records if record.plan == plan_key(reading) and _made_by(record, model)]
    return max(same, key=lambda record: record.used).model_copy(deep=True) if same else None


def _made_by(record: Record, model: Model) -> bool:
    identity = (record.provider, record.model, record.settings)
    return not model.available or identity == (model.provider, model.name, model.settings)


def _followed_unchanged(record: Record, reading: PreparedPlan) -> bool:
    now = reading.gatherer.add(reading.evidence, record.followed, "followed")
    return {file.path: file.digest for file in now.files} == record.followed
