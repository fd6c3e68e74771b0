"""How a plan was read, as `lint` and `doctor` show it."""

from collections.abc import Iterator
from typing import Any

from antemortem_action.errors import named
from antemortem_action.evidence.prepared import PreparedPlan
from antemortem_action.plan.model import Plan
from antemortem_action.plan.paths import resolve


def summary_lines(reading: PreparedPlan) -> Iterator[str]:
    """A line for each thing that was found, and for each that was passed over."""
    plan = reading.plan
    if plan.parts != (plan.path,):
        yield f"Files of the plan: {', '.join(_short(part, plan) for part in plan.parts)}"
        yield f"Guards go in: {_short(plan.guards_path, plan)}"
    if plan.tasks:
        yield f"Tasks: {sum(task.ticked for task in plan.tasks)} of {len(plan.tasks)} ticked"
    yield f"Risks: {len(plan.traps) or 'none, so the analysis starts from the text'}"
    for trap in plan.traps:
        where = f"{_short(trap.path, plan)}:" if trap.path != plan.path else "line "
        yield f"  {trap.id} ({where}{trap.line}): {trap.hypothesis}"
    for line in plan.guards:
        yield f"{'Waiver' if line.waiver else 'Guard'} for {line.id or 'no id'}: {line.text}"
    yield f"Paths: {named(_paths(reading)) or 'none that exists, so the analysis has to search for the code'}"
    for each in plan.passed_over:
        yield f"Passed over at {_short(each.place, plan)}: {each.cause}"


def summary_data(reading: PreparedPlan) -> dict[str, Any]:
    return {"paths": _paths(reading), "passed_over": reading.plan.passed_over}


def _paths(reading: PreparedPlan) -> list[str]:
    return resolve(reading.plan, reading.reader.snapshot.paths())


def _short(path: str, plan: Plan) -> str:
    return path.removeprefix(f"{plan.path}/").replace(f"{plan.path}:", "line ")
