"""action.yml, docs/action.md and the code name the same things."""

import re
from pathlib import Path
from typing import get_args

import yaml

from antemortem_action.action.inputs import PARSERS, Inputs, Mode, read_inputs
from antemortem_action.github.event import EVENTS

ROOT = Path(__file__).parent.parent.parent
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
PAGE = (ROOT / "docs" / "action.md").read_text()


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
