"""action.yml under `act`, a workflow runner that builds and starts the Action by itself."""

import json
import os
import re
import shutil
import subprocess

import pytest
import yaml

from tests.support import answers, container
from tests.support.fake_github.action import KEY, PLAN

pytestmark = [
    pytest.mark.real,
    container.needs_engine,
    pytest.mark.skipif(not shutil.which("act"), reason="act is not on PATH"),
]

SOURCES = ("action.yml", "Dockerfile", ".dockerignore", "entrypoint.py", "antemortem_action", "requirements")
BASE = re.search(r"^FROM (\S+)", (container.ROOT / "Dockerfile").read_text(), re.MULTILINE)[1]
OFFLINE = ["--pull=false", "--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-"]
LOOPBACK = ["--network", "host", "--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1"]


def run_workflow(rig, folder, event, uses, inputs):
    """The Action's step as a later step sees it: its `outcome` and its `outputs`."""
    container.image()  # act's own build then finds every layer, and needs no network
    workspace = folder / "workspace"
    workspace.mkdir()
    subprocess.run(["cp", "-Rp", *SOURCES, workspace], cwd=container.ROOT, check=True)
    model = {"api-key": "${{ secrets.MODEL_KEY }}", "base-url": rig.model.url}
    steps = [
        {"id": "gate", "uses": uses, "with": model | inputs, "continue-on-error": True},
        {"run": 'printenv STEP >step.json && cp "$REPORT" report.json', "env": {"STEP": "${{ toJSON(steps.gate) }}"}},
    ]
    steps[1]["env"]["REPORT"] = "${{ steps.gate.outputs.report-path }}"
    workflow = {"on": event.name, "jobs": {"antemortem": {"runs-on": "ubuntu-latest", "steps": steps}}}
    (folder / "workflow.yml").write_text(yaml.safe_dump({"name": folder.name, **workflow}))
    (folder / "event.json").write_text(json.dumps(event.payload))

    command = ["act", event.name, "--workflows", folder / "workflow.yml", "--eventpath", folder / "event.json"]
    command += ["--platform", f"ubuntu-latest={BASE}", "--bind", "--rm", *OFFLINE, *LOOPBACK]
    command += ["--env", f"GITHUB_API_URL={rig.hub.url}", "--env", f"GITHUB_SERVER_URL={rig.hub.origin}"]
    command += ["--env", f"GITHUB_REPOSITORY={rig.hub.repository}", "--env", f"ANTHROPIC_BASE_URL={rig.model.url}"]
    command += ["--secret", f"GITHUB_TOKEN={rig.hub.token()}", "--secret", f"MODEL_KEY={KEY}"]
    env = {name: os.environ[name] for name in ("PATH", "DOCKER_HOST")}
    env |= {"HOME": str(folder), "ACT_DISABLE_VERSION_CHECK": "1"}
    done = subprocess.run(command, cwd=workspace, env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads((workspace / "step.json").read_text())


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
