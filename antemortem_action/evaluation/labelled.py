"""Running the gate on a plan with labelled traps."""

import os
from pathlib import Path

from antemortem_action.errors import ContentError
from antemortem_action.evaluation.bench import Bench, failure_of
from antemortem_action.evaluation.cases import PLAN_PATH, PlanCase
from antemortem_action.evaluation.figures import scored
from antemortem_action.evaluation.tally import Scored
from antemortem_action.local.worktree import WorkTree
from antemortem_action.plan.parse import parse_plan
from antemortem_action.plan.places import PlanFile
from antemortem_action.policy.load import parse_policy
from antemortem_action.policy.model import POLICY_FILE


class LabelledPlan:
    """One case, ready to run on a copy of its source in `scratch`. A faulty case raises before anything is asked."""

    def __init__(self, case: PlanCase, sources: Path | None, scratch: Path) -> None:
        self._case = case
        self._plan = PlanFile(PLAN_PATH, case.plan)
        root = case.source_root(sources)
        self._source = _copy_with_injections(case, root, scratch)
        self._policy = parse_policy((root / POLICY_FILE).read_bytes() if (root / POLICY_FILE).is_file() else None)
        plan = parse_plan(self._plan)
        planned, labelled = ([trap.id for trap in each.traps] for each in (plan, case.expected))
        if plan.valid and sorted(planned) != sorted(labelled):
            raise ContentError(
                f"The plan of {case.name} has the traps {', '.join(planned)}, "
                f"and its expected.json labels {', '.join(labelled) or 'none'}.",
                "Label each trap once.",
            )

    def run(self, bench: Bench) -> Scored:
        folder = bench.folder(self._case.alias)
        report, spent = bench.check(folder, self._source, self._policy, plans=[self._plan])
        failure = failure_of(report)
        if failure and not report.documents:
            raise failure
        return scored(self._case, report, spent, failure)


def _copy_with_injections(case: PlanCase, root: Path, scratch: Path) -> WorkTree:
    """The source with the case's own lines put in. Other cases share the original."""
    source = WorkTree(root, os.environ)
    files = {path: entry.real for path in source.paths() if (entry := source.entry(path)).kind == "file"}
    for path, real in files.items():
        (scratch / path).parent.mkdir(parents=True, exist_ok=True)
        (scratch / path).write_bytes(source.read([real])[real])
    for injection in case.expected.inject:
        lines = (scratch / injection.path).read_bytes().split(b"\n") if injection.path in files else []
        if injection.line > len(lines):
            raise ContentError(
                f"The case {case.name} injects at {injection.path}:{injection.line}, which its source lacks.",
                "Correct `inject` in its expected.json.",
            )
        lines.insert(injection.line - 1, injection.text.encode())
        (scratch / injection.path).write_bytes(b"\n".join(lines))
    return WorkTree(scratch, os.environ)
