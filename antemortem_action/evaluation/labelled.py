"""A plan with labelled traps through the gate, as its first analysis."""

import os
from pathlib import Path

from antemortem_action.errors import ContentError
from antemortem_action.evaluation.bench import Bench
from antemortem_action.evaluation.cases import PLAN_PATH, Case
from antemortem_action.evaluation.injection import Injected
from antemortem_action.evaluation.outcome import Outcome
from antemortem_action.local.worktree import WorkTree
from antemortem_action.plan.parse import parse_plan
from antemortem_action.plan.places import PlanFile
from antemortem_action.policy.load import parse_policy
from antemortem_action.policy.model import POLICY_FILE


class LabelledPlan:
    """Making one finds the case's faults, before anything is asked."""

    def __init__(self, case: Case, sources: Path | None) -> None:
        self._case = case
        self._plan = PlanFile(PLAN_PATH, case.plan)
        root = case.source_root(sources)
        self._source = Injected(WorkTree(root, os.environ), case)
        self._policy = parse_policy((root / POLICY_FILE).read_bytes() if (root / POLICY_FILE).is_file() else None)
        plan = parse_plan(self._plan)
        planned, labelled = ([trap.id for trap in each.traps] for each in (plan, case.expected))
        if plan.valid and sorted(planned) != sorted(labelled):
            raise ContentError(
                f"The plan of {case.name} has the traps {', '.join(planned)}, "
                f"and its expected.json labels {', '.join(labelled) or 'none'}.",
                "Label each trap once.",
            )

    def run(self, bench: Bench) -> Outcome:
        folder = bench.folder(self._case.alias)
        return Outcome(self._case, *bench.check(folder, self._source, self._policy, plans=[self._plan]))
