"""The sandbox example under `act`: its own steps build the image, and the Action starts containers beside its own."""

import json
import os
import re
import shutil
import uuid
from pathlib import Path

import pytest

from tests.support import answers, container
from tests.support.act import act, needs_act
from tests.support.fake_github.action import KEY, PLAN
from tests.support.fake_github.server import WRITE
from tests.support.sandbox import BASE, CALL, SUMMARY, built, containers, eventually, outputs, running

pytestmark = [
    pytest.mark.real,
    container.needs_engine,
    needs_act,
    pytest.mark.skipif(not shutil.which("docker"), reason="docker is not on PATH"),
]

EXAMPLES = container.ROOT / "workflows-examples"
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@pytest.fixture
def example(rig, tmp_path):
    """Runs sandbox.yml, with these files as a checkout of the default branch."""
    image = f"antemortem-sandbox-test:{uuid.uuid4().hex[:12]}"
    text = re.sub(r".*queue: max.*\n", "", (EXAMPLES / "sandbox.yml").read_text()).replace("review-sandbox", image)
    text = text.replace("docker build", f"docker build --network host --force-rm --label test={image}")
    # actions/checkout cannot be fetched here. Its stand-in copies the folder that is named after its `ref`.
    checkout = r"uses: actions/checkout.*\n.*\n +ref: (\$\{\{.*\}\}).*\n.*\n"
    text = re.sub(checkout, r"run: rm .dockerignore && cp -R /refs/\1/. .\n", text)
    text = re.sub(r"( +)api-key:", r"\1github-token: ${{ github.token }}\n\g<0>", text)
    text = text.replace("OWNER/antemortem-action@v0", f"docker://{container.TAG}")
    mounts = f"-v {tmp_path}/refs:/refs:ro -v {Path(shutil.which('docker')).resolve()}:/usr/local/bin/docker:ro"

    def run(event, files, token=None):
        write(tmp_path / "refs/main", files)
        flags = ["--container-daemon-socket", os.environ["DOCKER_HOST"], "--container-options", mounts]
        done = act(rig, tmp_path, event, text, token, flags)
        print(done.stdout, done.stderr)
        event.conclusion = "failure" if done.returncode else "success"
        assert eventually(lambda: not containers(image))
        container.engine().images.remove(image, force=True)
        return done.returncode == 0

    return run


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def showing(quote, output):
    """A high risk, with a quote of code and of what the first run printed."""

    def review(prompt):
        evidence = [quote, {"path": outputs(prompt)[0][0], "quote": output}]
        return answers.answer(answers.risk(severity="high", evidence=evidence))

    return review


def test_python_example_proves_a_blocker_and_the_commands_job_runs_it_too(rig, example):
    main = {".github/sandbox.Dockerfile": (EXAMPLES / "sandbox-python.Dockerfile").read_text()}
    main["requirements.txt"] = "tenacity\n"
    test = "import tenacity\nfrom summary import summary\n\n\ndef test_idle():\n    summary([(0, 0)])\n"
    probe = {"run": "pytest -q tests/test_probe.py", "files": [{"path": "tests/test_probe.py", "text": test}]}
    rig.script(review=running(probe, then=showing(CALL, "ZeroDivisionError: division by zero")))
    rig.hub.collaborators["peer"] = "write"
    pull = rig.hub.open_pull({PLAN: answers.plan(), "summary.py": SUMMARY})

    assert not example(pull.event(), main)
    assert all(text in pull.comments[0]["body"] for text in ("Shown by running", "def test_idle", "1 failed"))

    rig.script(review=answers.for_each(lambda id: answers.real(id, evidence=[CALL])))
    token, before = rig.hub.token({**WRITE, "actions": "write"}), len(rig.model.prompts)
    assert example(pull.comment_event("peer", "/antemortem fresh"), main, token)
    [(_, code, text)] = [run for prompt in rig.model.prompts[before:] for run in outputs(prompt)]
    assert code == 1 and "1 failed" in text


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not on PATH")
def test_node_example_proves_a_blocker_with_an_installed_library(rig, example, tmp_path):
    # A stand-in for the official image, which cannot be pulled here.
    shutil.copytree(Path(shutil.which("npm")).resolve().parents[1], tmp_path / "node/npm")
    shutil.copy(shutil.which("node"), tmp_path / "node")
    recipe = "COPY . /opt/node\n"
    recipe += "RUN ln -s /opt/node/node /usr/bin/node && ln -s /opt/node/npm/bin/npm-cli.js /usr/bin/npm\n"
    recipe += "ENV NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt\n"
    package = {"name": "totals", "dependencies": {"ms": "2.1.3"}}
    lock = {"lockfileVersion": 3, "packages": {"": package, "node_modules/ms": {"version": "2.1.3"}}}
    line = "exports.seconds = (text) => require('ms')(text);"
    test = "require('node:assert').strictEqual(require('./wait').seconds('2s'), 2);\n"
    probe = {"run": "node probe.js", "files": [{"path": "probe.js", "text": test}]}
    rig.script(review=running(probe, then=showing({"path": "wait.js", "quote": line, "line": 1}, "2000 !== 2")))
    pull = rig.hub.open_pull({PLAN: answers.plan(), "wait.js": f"{line}\n"})

    with built(tmp_path / "node", recipe) as node:
        dockerfile = re.sub(r"FROM \S+", f"FROM {node}", (EXAMPLES / "sandbox-node.Dockerfile").read_text())
        main = {"package.json": json.dumps(package), "package-lock.json": json.dumps(lock)}
        assert not example(pull.event(), main | {".github/sandbox.Dockerfile": dockerfile})
    assert "Shown by running" in pull.comments[0]["body"] and "2000 !== 2" in outputs(rig.model.prompts[-1])[0][2]


def test_a_run_beside_the_action_sees_nothing_of_the_job_and_nothing_private_after_copying_all(rig, example):
    tracked = {"settings.py": f'TOKEN = "{TOKEN}"\n', "deploy/id_rsa": "private-key\n", "customers/a.csv": "private-\n"}
    tracked[".antemortem.toml"] = 'exclude = ["customers/**"]\n'
    rig.hub.commit(tracked)
    main = {".git/config": "private-header\n", ".env": "private-variable\n", **tracked}
    main[".github/sandbox.Dockerfile"] = f"FROM {BASE}\nWORKDIR /work\nCOPY . .\n"
    commands = {
        "env | cut -d= -f1 | grep -iE 'input|github|actions|anthropic|docker|token|key'": "",
        "ls /sys/class/net": "lo\n",
        "find / -type s -not -path '/proc/*' 2>/dev/null": "",
        "grep -cE 'github|workspace|docker.sock' /proc/self/mounts": "0\n",
        "ls -d .git .env deploy/id_rsa customers 2>/dev/null": "",
        "grep -rlE 'private-(key|header|variable|$)|a1B2c3D4e5' .": "",
        "grep -c masked settings.py": "1\n",
        "id -u; grep CapBnd /proc/self/status | cut -f2": f"1000\n{'0' * 16}\n",
    }
    rig.script(review=running(*({"run": command} for command in [*commands, "yes"])))
    pull = rig.hub.open_pull({PLAN: answers.plan(), "summary.py": SUMMARY})

    assert example(pull.event(), main)
    *seen, flood = (text for _, _, text in outputs(rig.model.prompts[-1]))
    assert dict(zip(commands, seen, strict=True)) == commands and "MB of output" in flood
    assert not any(KEY in prompt.text for prompt in rig.model.prompts)
