"""action.yml under `act`, a workflow runner that builds and starts the Action by itself."""

import json
import re

import pytest
import yaml

from tests.support import answers, container
from tests.support.act import act, needs_act
from tests.support.fake_github.action import KEY, PLAN
from tests.support.fake_github.server import WRITE

pytestmark = [pytest.mark.real, container.needs_engine, needs_act]


def run_workflow(rig, folder, event, uses, inputs):
    """The Action's step as a later step sees it: its `outcome` and its `outputs`."""
    model = {"api-key": "${{ secrets.ANTHROPIC_API_KEY }}", "base-url": rig.model.url}
    steps = [
        {"id": "gate", "uses": uses, "with": model | inputs, "continue-on-error": True},
        {"run": 'printenv STEP >step.json && cp "$REPORT" report.json', "env": {"STEP": "${{ toJSON(steps.gate) }}"}},
    ]
    steps[1]["env"]["REPORT"] = "${{ steps.gate.outputs.report-path }}"
    workflow = {"on": event.name, "jobs": {"antemortem": {"runs-on": "ubuntu-latest", "steps": steps}}}
    assert (done := act(rig, folder, event, yaml.safe_dump({"name": folder.name, **workflow}))).returncode == 0, done
    return json.loads((folder / "workspace/step.json").read_text())


def test_pull_request_passes_on_the_default_token_and_sets_the_outputs(rig, tmp_path):
    pull = rig.hub.open_pull({PLAN: answers.plan()})
    step = run_workflow(rig, tmp_path, pull.event(), "./", {"check-name": "Plans", "premortem": False})

    outputs = step["outputs"]
    assert (step["outcome"], outputs["passed"], outputs["decision"]) == ("success", "true", "SAFE_TO_PROCEED")
    assert json.loads(outputs["documents"]) == [PLAN]
    assert set(outputs) <= set(yaml.safe_load((container.ROOT / "action.yml").read_text())["outputs"])
    assert json.loads((tmp_path / "workspace/report.json").read_text())["revision"] == pull.head
    assert [(run["name"], run["conclusion"]) for run in rig.hub.checks] == [("Plans", "success")]
    assert [(prompt.kind, KEY in str(prompt.headers)) for prompt in rig.model.prompts] == [("classification", True)]
    assert len(pull.comments) == 1


def test_blocked_plan_fails_a_step_that_uses_the_built_image(rig, tmp_path):
    rig.script(classification=answers.STOPPED)
    pull = rig.hub.open_pull({PLAN: answers.plan()})
    inputs = {"github-token": "${{ github.token }}"}
    step = run_workflow(rig, tmp_path, pull.event(), f"docker://{container.TAG}", inputs)

    outputs = step["outputs"]
    assert (step["outcome"], outputs["passed"], outputs["decision"]) == ("failure", "false", "DO_NOT_PROCEED")
    assert [run["conclusion"] for run in rig.hub.checks] == ["failure"]


def test_recommended_workflow_advises_then_blocks_and_obeys_a_peers_waiver(rig, tmp_path):
    example = (container.ROOT / "workflows-examples/recommended.yml").read_text()
    # act 0.2.87 refuses `concurrency.queue`, which it does not know yet.
    advisory = re.sub(r".*queue: max.*\n", "", example).replace("OWNER/antemortem-action@v0", "./")
    required = re.sub(r".*advisory: true\n", "", advisory)
    rig.script(classification=answers.STOPPED)
    rig.hub.collaborators["peer"] = "write"
    pull = rig.hub.open_pull({PLAN: answers.plan()})
    event = pull.event()

    def passes(event, workflow, **options):
        done = act(rig, tmp_path, event, workflow, **options)
        print(done.stdout, done.stderr)
        event.conclusion = "failure" if done.returncode else "success"
        return done.returncode == 0

    assert (passes(event, advisory), passes(event, required)) == (True, False)
    requests = len(rig.hub.requests)
    assert passes(pull.comment_event("peer", "Looks fine."), required) and len(rig.hub.requests) == requests
    waiver = pull.comment_event("peer", "/antemortem waive t1 The job is retired next week.")
    assert passes(waiver, required, token=rig.hub.token({**WRITE, "actions": "write"}))
    assert rig.hub.reruns == [event] and passes(event, required)
    assert [run["conclusion"] for run in rig.hub.checks][:2] == ["neutral", "failure"]
