"""`act`, a workflow runner, between a loopback GitHub and a scripted model."""

import json
import os
import shutil
import subprocess

import pytest

from tests.support import container
from tests.support.fake_github.action import KEY
from tests.support.fake_github.events import WORKFLOW
from tests.support.sandbox import BASE

needs_act = pytest.mark.skipif(not shutil.which("act"), reason="act is not on PATH")

SOURCES = ("action.yml", "Dockerfile", ".dockerignore", "entrypoint.py", "antemortem_action", "requirements")
OFFLINE = ["--pull=false", "--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-"]
LOOPBACK = ["--network", "host", "--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1"]


def act(rig, folder, event, workflow, token=None, flags=()):
    container.image()  # act's own build then finds every layer, and needs no network
    workspace = folder / "workspace"
    workspace.mkdir(exist_ok=True)
    subprocess.run(["cp", "-Rp", *SOURCES, workspace], cwd=container.ROOT, check=True)
    (folder / "workflow.yml").write_text(workflow)
    (folder / "event.json").write_text(json.dumps(event.payload))

    command = ["act", event.name, "--workflows", folder / "workflow.yml", "--eventpath", folder / "event.json"]
    command += ["--platform", f"ubuntu-latest={BASE}", "--bind", "--rm", *OFFLINE, *LOOPBACK, *flags]
    command += ["--env", f"GITHUB_API_URL={rig.hub.url}", "--env", f"GITHUB_SERVER_URL={rig.hub.origin}"]
    command += ["--env", f"GITHUB_REPOSITORY={rig.hub.repository}", "--env", f"ANTHROPIC_BASE_URL={rig.model.url}"]
    command += ["--secret", f"GITHUB_TOKEN={token or rig.hub.token()}", "--secret", f"ANTHROPIC_API_KEY={KEY}"]
    command += ["--env", f"GITHUB_WORKFLOW_REF={rig.hub.repository}/{WORKFLOW}@refs/heads/main"]
    env = {name: os.environ[name] for name in ("PATH", "DOCKER_HOST")}
    env |= {"HOME": str(folder), "ACT_DISABLE_VERSION_CHECK": "1"}
    return subprocess.run(command, cwd=workspace, env=env, capture_output=True, text=True, timeout=600)
