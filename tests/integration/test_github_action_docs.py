"""action.yml, the docs, the examples and the code name the same things."""

import re
from pathlib import Path
from typing import get_args

import yaml

from antemortem_action.action.inputs import PARSERS, Inputs, Mode, read_inputs
from antemortem_action.github.event import EVENTS

ROOT = Path(__file__).parent.parent.parent
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
PAGE = (ROOT / "docs" / "action.md").read_text()
EXAMPLES = {path.stem: path.read_text() for path in (ROOT / "workflows-examples").glob("*.yml")}


def table(heading):
    """Each name in a row's first cell, with the row's second."""
    section = PAGE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (`[^|]+)\|([^|]*)\|", section, re.MULTILINE)
    return {name: cell.strip(" `") for names, cell in rows for name in re.findall(r"`(.+?)`", names)}


def test_inputs_are_the_same_everywhere():
    assert list(table("Inputs")) == list(ACTION["inputs"]) == list(PARSERS)
    assert [name.replace("-", "_") for name in PARSERS] == list(vars(Inputs()))


def test_documented_defaults_are_the_codes():
    documented = {f"INPUT_{name.upper()}": default for name, default in table("Inputs").items()}

    assert read_inputs(documented) == read_inputs({}) == (Inputs(), [])


def test_outputs_events_and_modes_are_documented():
    assert list(table("Outputs")) == list(ACTION["outputs"])
    assert tuple(table("Events")) == EVENTS
    assert tuple(table("Modes")) == get_args(Mode)


def test_in_every_example_only_a_command_on_a_pull_request_starts_a_job_and_that_may_rerun_the_check():
    """`issue_comment` fires for each comment in the repository, also on an issue."""
    workflows = [each for each in map(yaml.safe_load, EXAMPLES.values()) if "issue_comment" in each[True]]

    assert workflows
    for workflow in workflows:
        gate, command = workflow["jobs"].values()
        assert gate["if"] == "github.event_name != 'issue_comment'"
        assert re.fullmatch(r"github\.event\.issue\.pull_request &&\s+\(contains.*'/antemortem'\)\)", command["if"])
        assert command["permissions"] == {**gate["permissions"], "actions": "write"}


def test_keyless_example_sets_every_id_that_anthropic_requires():
    (step,) = yaml.safe_load(EXAMPLES["keyless-oidc"])["jobs"]["antemortem"]["steps"]
    (listed,) = re.findall(r"(?m)^- Anthropic: (.*)", (ROOT / "docs" / "providers.md").read_text())

    assert list(step["env"]) == re.findall(r"`(\w+)`", listed) and "ANTHROPIC_SERVICE_ACCOUNT_ID" in step["env"]


def test_foundry_example_warns_of_a_new_subscriptions_quota():
    assert "quota" in EXAMPLES["foundry"].partition("\nname:")[0]
