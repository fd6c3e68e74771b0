"""The cases in benchmarks/ keep the rules that make their figures mean something."""

import json
from pathlib import Path

import pytest

from antemortem_action.analysis import prompts
from antemortem_action.evaluation.cases import load_cases
from antemortem_action.plan.parse import parse_plan
from antemortem_action.plan.places import PlanFile

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
CASES = {case.name: case for case in load_cases(BENCHMARKS / "cases")}


def document(case):
    return parse_plan(PlanFile("antemortem/plan.md", case.plan))


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_plan_lints_and_each_of_its_traps_has_a_label(case):
    assert document(case).problems == ()
    assert [trap.id for trap in document(case).traps] == [trap.id for trap in case.expected.traps]


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_real_traps_are_those_that_name_a_flaw(case):
    real = {trap.id for trap in case.expected.traps if trap.right_label == "REAL"}
    assert real == {flaw.trap for flaw in case.expected.flaws if flaw.trap}


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.expected.sound])
def test_a_twin_has_its_originals_name_traps_and_split_and_no_guards(name):
    twin = CASES[name]
    original = CASES[json.loads((twin.folder / "expected.json").read_bytes())["twin_of"]]

    def outside(case):
        plan = document(case)
        return plan.name, plan.title, [trap.hypothesis for trap in plan.traps], case.expected.split

    assert outside(twin) == outside(original)
    assert document(twin).spec != document(original).spec
    assert not document(twin).guards


def test_each_case_from_history_loads_and_a_flawed_one_names_its_fix():
    cases = load_cases(BENCHMARKS / "history")
    assert len({case.alias for case in cases}) == len(cases)
    assert [case.name for case in cases if bool(case.expected.fix_commit) == case.expected.sound] == []


def test_published_scores_come_from_todays_prompts():
    """A plain agent is given none of our prompts, so its scores name no version."""
    made_with = {file: json.loads(file.read_bytes())["prompts"] for file in BENCHMARKS.glob("*/scores/*.json")}
    stale = [file.name for file, version in made_with.items() if version not in (None, prompts.version())]
    assert prompts.version() in made_with.values()
    assert not stale, "The prompts have changed. Run `antemortem eval --scores` again, and update docs/evaluation.md."
