"""What a release stored opens whole in every later one. These fixtures never change: a new version adds files."""

import json
from pathlib import Path

import pytest
from antemortem_action.risks.record import Record

from antemortem_action.committed import attestation
from antemortem_action.committed.load import load

FORMATS = Path(__file__).parents[1] / "fixtures/formats"


def holds(now, then):
    """Whether every stored value is still there. Fields may have been added."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.mark.parametrize("name", ["document-1.json", "report-1.json", "record-1.json"])
def test_a_stored_file_opens_whole(name):
    data = (FORMATS / name).read_bytes()
    opened = Record.model_validate_json(data) if name.startswith("record") else load(data).content
    assert holds(opened.model_dump(mode="json"), json.loads(data))


def test_a_stored_attestation_is_valid_for_its_commit():
    data = (FORMATS / "attestation-1.json").read_bytes()
    note = json.loads(data)
    checked = attestation.check(data, note["commit"], note["tree"])
    assert (checked.fault, checked.note) == (None, note)
