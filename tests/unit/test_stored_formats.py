"""What a release stored opens whole in every later one. These fixtures never change: a new version adds files."""

import json
from pathlib import Path

import pytest

from antemortem_action.committed import attestation
from antemortem_action.committed.load import load
from antemortem_action.github.answer_encoding import pack, unpack
from antemortem_action.ledger.formats import read_record
from antemortem_action.ledger.upkeep import open_risks

FORMATS = Path(__file__).parents[1] / "fixtures/formats"


def holds(now, then):
    """Whether every stored value is still there. Fields may have been added."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.mark.parametrize("name", ["document-2.json", "report-2.json"])
def test_a_stored_file_opens_whole(name):
    data = (FORMATS / name).read_bytes()
    assert holds(load(data).content.model_dump(mode="json"), json.loads(data))


@pytest.mark.parametrize("name", ["document-1.json", "report-1.json"])
def test_a_report_of_version_1_opens_whole_but_a_proposal_no_longer_mitigates(name):
    text = (FORMATS / name).read_text()
    expected = text.replace('"format_version": 1', '"format_version": 2').replace('"MITIGATED"', '"UNMITIGATED"')
    assert holds(load(text.encode()).content.model_dump(mode="json"), json.loads(expected))


@pytest.mark.parametrize("name", ["document-1.json", "report-1.json", "document-2.json", "report-2.json"])
def test_no_stored_report_is_taken_for_edited(name):
    assert load((FORMATS / name).read_bytes()).edits == []


def test_a_record_of_version_1_keeps_its_answers_open_risks_and_bindings():
    data = (FORMATS / "record-1.json").read_bytes()
    record, then = read_record(data), json.loads(data)
    assert sorted(record.ledger.ids(open_risks(record.ledger.calls))) == ["r5776", "t1", "t_new_9188"]
    assert record.ledger.bindings == then["outcome"]["bindings"]
    assert holds(record.model_dump(mode="json")["answers"], then["answers"])


def test_a_record_of_version_2_keeps_its_answers_risks_and_bindings():
    data = (FORMATS / "record-2.json").read_bytes()
    record, then = read_record(data), json.loads(data)
    claims = [claim.model_dump(mode="json") for call in record.ledger.calls for claim in call.claims]
    for risk in then["plan"]["risks"]:
        kept = {name: risk[name] for name in ("statement", "severity", "note", "evidence", "fix")}
        assert any(holds(claim, kept) for claim in claims)
    high = [risk["id"] for risk in then["plan"]["risks"] if risk["severity"] == "high" and not risk["closed"]]
    assert high and sorted(record.ledger.ids(open_risks(record.ledger.calls))) == sorted(high)
    assert record.ledger.bindings == then["plan"]["bindings"]
    assert holds(record.model_dump(mode="json")["answers"], then["answers"])


def test_a_record_of_version_3_opens_whole_with_its_open_risks():
    data = (FORMATS / "record-3.json").read_bytes()
    record = read_record(data)
    assert holds(record.model_dump(mode="json"), json.loads(data))
    assert sorted(record.ledger.ids(open_risks(record.ledger.calls))) == ["r6837", "t1"]


def test_a_record_is_packed_whatever_a_files_name():
    record = read_record((FORMATS / "record-3.json").read_bytes())
    record.ledger.calls[0].plan = "caf\udce9.md"
    assert open_risks(unpack(pack(record), 10**6)[0].ledger.calls) == open_risks(record.ledger.calls)


def test_a_stored_attestation_is_valid_for_its_commit():
    data = (FORMATS / "attestation-1.json").read_bytes()
    note = json.loads(data)
    checked = attestation.check(data, note["commit"], note["tree"])
    assert (checked.fault, checked.note) == (None, note)
