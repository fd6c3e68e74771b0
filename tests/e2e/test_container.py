"""The image, run as GitHub's runner runs it, between a loopback GitHub and a scripted model."""

import re
import socket
import stat
import threading

import pytest

from antemortem_action import __version__
from tests.support import answers, container
from tests.support.fake_github.action import PLAN
from tests.support.fake_model.server import Fault

pytestmark = [pytest.mark.real, container.needs_engine]


def conclusions(rig):
    return [(run["status"], run["conclusion"]) for run in rig.hub.checks]


def python(code):
    """What the image's Python prints for this code."""
    status, log = container.run("-I", "-c", code, entrypoint=["python3"])
    assert status == 0, log
    return log


def test_pull_request_with_a_sound_plan_passes_and_has_one_comment_after_two_runs(rig):
    pull = rig.hub.open_pull({PLAN: answers.plan()})
    first = container.run_step(rig.step(pull.event()))
    calls = len(rig.model.prompts)
    second = container.run_step(rig.step(pull.event()))

    assert (first.code, second.code) == (0, 0), first.log + second.log
    assert (second.outputs["decision"], second.outputs["passed"]) == ("SAFE_TO_PROCEED", "true")
    assert conclusions(rig) == [("completed", "success")] * 2
    assert len(pull.comments) == 1
    assert len(rig.model.prompts) == calls > 0
    assert PLAN in second.summary


@pytest.mark.parametrize(
    ("answer", "reason", "decision"),
    [
        pytest.param(answers.STOPPED, "decision", "DO_NOT_PROCEED", id="do not proceed"),
        pytest.param(answers.INVENTS, "unverified_citation", "NEEDS_MORE_EVIDENCE", id="invented quote"),
        pytest.param(answers.NEEDS_GUARD, "guard_not_adopted", "PROCEED_WITH_GUARDS", id="unadopted guard"),
    ],
)
def test_pull_request_fails(rig, answer, reason, decision):
    rig.script(classification=answer)
    pull = rig.hub.open_pull({PLAN: answers.plan()})
    result = container.run_step(rig.step(pull.event()))

    assert (result.code, result.outputs["passed"], result.outputs["decision"]) == (4, "false", decision), result.log
    assert reason in result.reasons
    assert conclusions(rig) == [("completed", "failure")]
    assert len(pull.comments) == 1


def test_pull_request_with_an_unreachable_model_fails(rig):
    pull = rig.hub.open_pull({PLAN: answers.plan()})
    # Bound and never listening: it refuses connections, and nothing else can take the port.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        result = container.run_step(rig.step(pull.event(), {"base-url": url}))

    assert (result.code, result.reasons, rig.model.prompts) == (4, {"not_evaluated"}, []), result.log
    assert conclusions(rig) == [("completed", "failure")]


def test_pull_request_cannot_have_its_modules_imported(rig):
    step = rig.step(rig.hub.open_pull({PLAN: answers.plan()}).event())
    for name in ("pydantic", "json", "sitecustomize", "antemortem_action"):
        (step.workspace / f"{name}.py").write_text("open('imported', 'w')")
    result = container.run_step(step)

    assert (result.code, result.outputs["passed"]) == (0, "true"), result.log
    assert not (step.workspace / "imported").exists()


def test_later_steps_can_read_the_files_that_root_wrote(rig):
    result = container.run_step(rig.step(rig.hub.open_pull({PLAN: answers.plan()}).event()))

    for output in ("report-path", "sarif-path"):
        file = result.workspace / result.outputs[output]
        assert file.stat().st_mode & stat.S_IROTH
        assert file.parent.stat().st_mode & stat.S_IXOTH


def test_sigterm_to_process_one_leaves_no_check_in_progress(rig):
    asked = threading.Event()
    rig.model.answer = lambda _: asked.set() or Fault.SILENT
    step = rig.step(rig.hub.open_pull({PLAN: answers.plan()}).event())
    with container.started_step(step) as running:
        assert asked.wait(60), running.logs()
        running.kill("SIGTERM")
        result = step.result(*container.finish(running))

    assert (result.code, result.outputs["passed"]) == (2, "false"), result.log
    assert conclusions(rig) == [("completed", "failure")]


def test_command_line_works_on_a_mounted_folder(rig, tmp_path):
    folder = tmp_path / "mounted"
    (folder / "antemortem").mkdir(parents=True)
    (folder / "app.py").write_text(answers.SOURCE)
    (folder / PLAN).write_text(answers.plan())
    rig.script(classification=answers.NEEDS_GUARD)
    environment = {"ANTHROPIC_BASE_URL": rig.model.url, "ANTHROPIC_API_KEY": "test-key"}

    def antemortem(*arguments):
        return container.run(*arguments, mounts={folder: "/repo"}, working_dir="/repo", environment=environment)

    assert antemortem("--version") == (0, f"antemortem {__version__}\n")
    assert antemortem("init", "next")[0] == 0 and (folder / "antemortem/next.md").is_file()
    assert antemortem("lint", PLAN)[0] == 0
    code, log = antemortem("check", PLAN)
    assert code == 4 and "app.py:7" in log, log


def test_image_runs_as_root_without_a_shell():
    config = container.image().attrs["Config"]

    assert config["Entrypoint"] == ["python3", "-I", "/app/entrypoint.py"]
    assert not config.get("User") and not config.get("Cmd")


def test_image_has_no_git_compiler_or_test_dependency():
    def locked(name):
        return set(re.findall(r"^([\w-]+)==", (container.ROOT / f"requirements/{name}.txt").read_text(), re.MULTILINE))

    names = python("from importlib.metadata import distributions; print(*(each.name for each in distributions()))")
    installed = set(names.lower().replace("_", "-").split())

    assert "pydantic" in installed
    assert not installed & (locked("dev") - locked("runtime"))
    assert python("import shutil; print(*filter(shutil.which, 'git cc gcc g++ clang make'.split()))").strip() == ""


def test_run_compiles_no_module(rig):
    step = rig.step(rig.hub.open_pull({PLAN: answers.plan()}).event())
    with container.started_step(step) as running:
        assert container.finish(running)[0] == 0
        written = [change["Path"] for change in running.diff() or []]

    assert [path for path in written if path.endswith(".pyc")] == []
