"""What analysing a plan is likely to take, if no answer is stored, and none needs a lookup or a repair."""

import json
from dataclasses import dataclass

from antemortem_action.analysis import prompts
from antemortem_action.analysis.answers import schema
from antemortem_action.analysis.budget import TYPICAL_OUTPUT, estimate_tokens
from antemortem_action.analysis.linked_plan import plan_prefix
from antemortem_action.evidence.prepared import PreparedPlan
from antemortem_action.ports import Model, Usage

_TYPICAL_TASK = 1500


@dataclass(frozen=True)
class Estimate:
    calls: int
    input_tokens: int
    cost: float | None


def _usage(shared: int, *, cached: bool, first: bool) -> Usage:
    if not cached:
        return Usage(input=shared + _TYPICAL_TASK, output=TYPICAL_OUTPUT)
    return Usage(_TYPICAL_TASK, 0 if first else shared, shared if first else 0, TYPICAL_OUTPUT)


def estimate(prepared: PreparedPlan, model: Model, *, premortem: bool, critic: bool) -> Estimate:
    merge_and_debate = 1 + bool(prepared.settings.rounds)
    calls = 1 + critic + (len(prepared.settings.judges) + merge_and_debate if premortem else 0)
    shared = estimate_tokens(json.dumps(schema()), prompts.system(), *plan_prefix(prepared, (), follow=False))
    cached = calls > 1 and model.caches(shared)
    costs = [model.cost(_usage(shared, cached=cached, first=not call)) for call in range(calls)]
    total = None if None in costs else sum(cost or 0.0 for cost in costs)
    return Estimate(calls, calls * (shared + _TYPICAL_TASK), total)
