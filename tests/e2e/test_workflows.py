"""The example workflows and the repository's own."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "workflows-examples").glob("*.yml"))
WORKFLOWS = EXAMPLES + sorted((ROOT / ".github/workflows").glob("*.yml"))
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


def jobs(path):
    return yaml.safe_load(path.read_text())["jobs"]


def our_steps(job):
    return [step for step in job.get("steps", []) if step.get("uses") in ("OWNER/antemortem-action@v0", "./")]


def assert_clean(*command):
    done = subprocess.run([*command, *WORKFLOWS], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@each(WORKFLOWS)
def test_workflow_uses_only_real_inputs_and_outputs(path):
    for job in jobs(path).values():
        for step in our_steps(job):
            assert set(step.get("with", {})) <= set(ACTION["inputs"])
            assert set(re.findall(rf"steps\.{step.get('id')}\.outputs\.([\w-]+)", str(job))) <= set(ACTION["outputs"])


@each(EXAMPLES)
def test_example_ends_in_a_gate_that_cannot_be_skipped(path):
    """GitHub counts a skipped job as passed."""
    *_, last = (job for name, job in jobs(path).items() if name != "command")
    (step,) = our_steps(last)
    not_for_comments = "github.event_name != 'issue_comment'" if "command" in jobs(path) else None
    assert last.get("if") == ("always()" if "needs" in last else not_for_comments)
    assert not {"if", "continue-on-error"} & set(step)


@each(EXAMPLES)
def test_example_queues_its_runs_and_cancels_none(path):
    workflow = yaml.safe_load(path.read_text())
    concurrency = workflow.get("concurrency") or next(iter(workflow["jobs"].values()))["concurrency"]
    assert concurrency.keys() == {"group", "queue"} and concurrency["queue"] == "max"


def test_recommended_jobs_share_their_inputs_and_only_the_command_may_start_runs():
    gate, command = jobs(ROOT / "workflows-examples/recommended.yml").values()

    assert our_steps(gate) == our_steps(command)
    assert (
        command["permissions"] == {**gate["permissions"], "actions": "write"} and "actions" not in gate["permissions"]
    )
    assert gate["concurrency"]["group"] != command["concurrency"]["group"]  # The command waits for the gate.


def test_release_tags_run_the_image_by_its_digest_and_the_branch_still_builds(repo):
    def release(tag, image):
        script = ROOT / "scripts/tag_release.sh"
        return subprocess.run([script, tag, image], cwd=repo.root, env=repo.env, capture_output=True).returncode

    def image_of(revision):
        return yaml.safe_load(repo.git("show", f"{revision}:action.yml"))["runs"]["image"]

    repo.write("action.yml", (ROOT / "action.yml").read_text())
    repo.write(".github/workflows/ci.yml", "on: push\n")
    repo.commit()
    old, new = (f"registry.invalid/acme/gate@sha256:{digit * 64}" for digit in "01")
    assert release("v0.1.0", "registry.invalid/acme/gate:latest") == 1
    assert release("v0.1.0", old) == 0
    repo.git("switch", "main")
    assert release("v0.2.0", new) == 0

    assert list(map(image_of, ("main", "v0.1.0", "v0"))) == ["Dockerfile", f"docker://{old}", f"docker://{new}"]
    assert repo.git("rev-parse", "releases/v0.2.0") == repo.git("rev-parse", "v0")
    workflows = {each: ".github/workflows" in repo.git("ls-tree", "-r", each) for each in ("main", "v0")}
    assert workflows == {"main": True, "v0": False}  # A job's token cannot push them.


def test_command_job_starts_for_a_command_anywhere_in_a_comment_and_for_one_that_is_withdrawn():
    workflow = yaml.safe_load((ROOT / "workflows-examples/recommended.yml").read_text())
    searched = re.findall(r"contains\(github\.event\.([\w.]+), '/antemortem'\)", workflow["jobs"]["command"]["if"])

    assert workflow[True]["issue_comment"]["types"] == ["created", "edited", "deleted"]
    assert searched == ["comment.body", "changes.body.from"]


@each([path for path in EXAMPLES if "Require the job" in path.read_text()])
def test_example_to_be_required_runs_for_a_new_base_a_dismissed_review_and_a_queue(path):
    triggers = yaml.safe_load(path.read_text())[True]  # YAML reads `on` as a boolean.
    assert {"edited", "ready_for_review"} <= set(triggers["pull_request"]["types"]) and "merge_group" in triggers
    assert "dismissed" in triggers["pull_request_review"]["types"]


def test_guide_lists_every_example():
    linked = re.findall(r"\.\./workflows-examples/([\w.-]+)", (ROOT / "docs/rollout.md").read_text())
    assert set(linked) == {path.name for path in EXAMPLES}


def test_zizmor_finds_nothing():
    zizmor = Path(sys.executable).with_name("zizmor")
    assert_clean(zizmor, "--offline", "--strict-collection", "--config", ".github/zizmor.yml", "action.yml")


@pytest.mark.real
@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint_finds_nothing():
    assert_clean("actionlint")
