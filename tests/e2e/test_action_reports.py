"""What the Action takes from the repository instead of a model: committed reports and attestations."""

import json

import pytest

from antemortem_action.committed import attestation
from tests.support.answers import NEEDS_GUARD, REMEDY, SOURCE, plan
from tests.support.fake_github.action import PLAN

REPORT = "antemortem/summary.json"


@pytest.fixture
def report(rig):
    """The plan's report, as `antemortem run` writes it."""
    rig.script(classification=NEEDS_GUARD)
    step = rig.step(rig.hub.dispatch(), env={"ANTHROPIC_API_KEY": "key"})
    (step.workspace / "antemortem").mkdir()
    (step.workspace / "app.py").write_text(SOURCE)
    (step.workspace / PLAN).write_text(plan())
    result = step.finish(step.start(arguments=["run", PLAN, "--premortem", "--follow"]))
    assert result.code == 0, result.log
    return (step.workspace / REPORT).read_text()


def test_verify_gates_on_the_committed_report_and_says_that_it_is_self_reported(rig, report):
    pull = rig.hub.open_pull({PLAN: plan()})

    def verify(files):
        result = rig.run(pull.push(files).event(), {"mode": "verify"})
        assert result.calls == []
        return result

    assert verify({}).reasons == {"not_evaluated"}
    assert verify({REPORT: report}).reasons == {"guard_not_adopted"}
    guarded = verify({PLAN: plan(guards=[f"t1: {REMEDY}"])})
    assert guarded.code == 0 and guarded.report["documents"][0]["run_metadata"]["self_reported"]
    assert "self-reported" in pull.comments[0]["body"].lower()
    assert "invalid_document" in verify({"app.py": SOURCE.replace("total / count", "count / total")}).reasons


def test_pull_request_that_changes_a_merged_ghosts_lines_is_annotated_and_moved_lines_are_not(rig, report):
    rig.hub.commit({PLAN: plan(), REPORT: report})
    moved = rig.hub.open_pull({"app.py": "# A new first line.\n" + SOURCE})
    changed = rig.hub.open_pull({"app.py": SOURCE.replace("with LOCK:", "if True:")})
    rig.hub.commit({"later": "x"})

    assert rig.run(moved.event()).report["returned_ghosts"] == []
    result = rig.run(changed.event())
    notes = rig.hub.annotations[rig.hub.checks[-1]["id"]]
    assert (result.code, result.calls, changed.comments) == (0, [], [])
    assert [(note["path"], note["start_line"]) for note in notes] == [("app.py", 11)]

    rig.hub.commit({".antemortem.toml": 'returned_ghosts = "block"'})
    assert rig.run(changed.event()).reasons == {"ghost_returned"}


@pytest.mark.parametrize(("fork", "levels"), [(False, 0), (True, 2)])
def test_required_attestation_is_read_from_the_heads_repository(rig, fork, levels):
    rig.hub.commit({".antemortem.toml": "[preflight]\nrequire_attestation = true"})
    pull = rig.hub.open_pull({"x": "x"}, fork=fork)
    stages = {name: {"status": "green", "command": "make", "exit_code": 0} for name in attestation.STAGES}
    note = attestation.compose(pull.head, rig.hub.git.resolve(f"{pull.head}^{{tree}}"), stages)
    refs = ["refs/fork/notes/antemortem", attestation.NOTES_REF]
    own, other = refs if fork else reversed(refs)

    def with_note(ref, content):
        rig.hub.git.commit(ref, None, {attestation.note_paths(pull.head)[levels]: content})
        return rig.run(pull.event())

    assert with_note(other, note).reasons == {"attestation_required"}
    assert with_note(own, json.dumps({**json.loads(note), "tree": "0" * 40})).reasons == {"attestation_required"}
    valid = with_note(own, note)
    assert valid.code == 0 and valid.report["notices"]
    assert rig.run(pull.push({"x": "y"}).event()).reasons == {"attestation_required"}
