"""A pull request in, a check run and a comment out."""

import json
import re

import pytest
import yaml

from tests.support import answers
from tests.support.answers import INVENTS, NEEDS_GUARD, STOPPED, plan
from tests.support.fake_github.action import PLAN
from tests.support.fake_github.git import Symlink
from tests.support.fake_github.runner import ENTRYPOINT, Step
from tests.support.fake_model.server import Fault


def test_pull_request_with_a_sound_plan_passes_and_has_one_comment_after_two_runs(rig):
    pull = rig.hub.open_pull({PLAN: plan()})
    event = pull.event()
    first, second = rig.run(event), rig.run(event)

    assert (first.code, second.code) == (0, 0), first.log
    assert (first.outputs["decision"], first.outputs["passed"]) == ("SAFE_TO_PROCEED", "true")
    assert json.loads(first.outputs["documents"]) == [PLAN]
    assert first.report["revision"] == pull.head
    assert json.loads((first.workspace / first.outputs["sarif-path"]).read_text())["version"] == "2.1.0"
    assert [(run["head_sha"], run["conclusion"]) for run in rig.hub.checks] == [(pull.head, "success")] * 2
    assert len(pull.comments) == 1
    assert f"/blob/{pull.base_sha}/app.py" in pull.comments[0]["body"]
    assert PLAN in first.summary
    declared = yaml.safe_load(ENTRYPOINT.with_name("action.yml").read_text())["outputs"]
    assert {*first.outputs, "matrix"} == set(declared)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (STOPPED, "decision"),
        (INVENTS, "unverified_citation"),
        (NEEDS_GUARD, "guard_not_adopted"),
        (Fault.BAD_KEY, "not_evaluated"),
    ],
)
def test_pull_request_fails_for_each_reason(rig, answer, reason):
    rig.script(classification=answer)
    pull = rig.hub.open_pull({PLAN: plan()})
    result = rig.run(pull.event())

    assert (result.code, result.outputs["passed"]) == (4, "false")
    assert reason in result.reasons
    assert [run["conclusion"] for run in rig.hub.checks] == ["failure"]
    assert len(pull.comments) == 1


def test_pull_request_with_an_unreachable_model_is_not_evaluated(rig):
    rig.script(classification=Fault.DROPPED, risks=Fault.DROPPED)
    result = rig.run(rig.hub.open_pull({PLAN: plan()}).event(), {"timeout": 1})

    assert (result.code, result.reasons, result.outputs["decision"]) == (4, {"not_evaluated"}, "")


def test_pull_request_is_annotated_at_the_heads_lines_whatever_the_workspace_holds(rig):
    rig.script(classification=NEEDS_GUARD)
    step = rig.step(rig.hub.open_pull({PLAN: plan()}).event())
    (step.workspace / "app.py").write_text("# the test merge shifts every line\n" + answers.SOURCE)
    (step.workspace / "pydantic.py").write_text("raise SystemExit(0)")

    assert step.run().code == 4
    notes = rig.hub.annotations[rig.hub.checks[0]["id"]]
    assert ("app.py", 7, "failure") in [(note["path"], note["start_line"], note["annotation_level"]) for note in notes]


def test_pull_request_without_plans_passes_on_six_requests_with_no_model_client(rig):
    rig.hub.commit({".antemortem.toml": 'fail_on = ["NEEDS_MORE_EVIDENCE"]'})
    pull = rig.hub.open_pull({"app.py": "edited", **{f"src/{number}.py": "" for number in range(250)}})
    rig.hub.commit({"later.py": ""})
    result = Step(rig.hub, pull.event()).run("-X", "importtime")

    assert (result.code, result.outputs["documents"], pull.comments) == (0, "[]", [])
    assert [run["conclusion"] for run in rig.hub.checks] == ["success"]
    assert len(rig.hub.requests) <= 6
    assert not re.search(r"\| +antemortem_action\.llm$", result.log, re.MULTILINE)


def test_pull_request_with_a_plan_and_no_key_is_not_evaluated(rig):
    result = rig.run(rig.hub.open_pull({PLAN: plan()}).event(), {"api-key": ""})

    assert (result.code, result.reasons, rig.model.prompts) == (4, {"not_evaluated"}, [])


def test_pull_request_cannot_send_a_file_from_outside_through_a_symlink(rig, tmp_path):
    (tmp_path / "private").write_text("kept private")
    pull = rig.hub.open_pull({PLAN: plan(files=["app.py", "link"]), "link": Symlink(str(tmp_path / "private"))})
    step = rig.step(pull.event())
    (step.workspace / "link").symlink_to(tmp_path / "private")

    step.run()
    assert rig.model.prompts and not any("kept private" in prompt.text for prompt in rig.model.prompts)


def test_entrypoint_with_arguments_is_the_command_line(rig):
    step = Step(rig.hub, rig.hub.dispatch())
    (step.workspace / "app.py").write_text(answers.SOURCE)
    (step.workspace / "plan.md").write_text(plan())
    result = step.finish(step.start(arguments=["lint", "plan.md", "--json"]))

    assert (result.code, json.loads(result.log)["ok"], rig.hub.requests) == (0, True, [])
