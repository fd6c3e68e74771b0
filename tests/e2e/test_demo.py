import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.container import needs_engine
from tests.support.sandbox import ENGINE

EXAMPLES = Path(__file__).parents[2] / "examples"


def demo(repo, folder=EXAMPLES, *flags, engine=None):
    env = repo.env | (engine or {"DOCKER_HOST": f"unix://{folder}/no-engine.sock"})
    return subprocess.run([sys.executable, folder / "demo.py", *flags], env=env, capture_output=True, text=True)


def test_the_demo_tells_the_whole_story_on_stored_answers_even_where_a_key_is_set(repo):
    done = demo(repo)
    assert (done.returncode, repo.server.prompts) == (0, [])
    assert re.findall(r"Antemortem (failed|passed)", done.stdout) == ["failed", "passed", "failed", "passed"]
    assert "stored" in done.stdout and "does not run it" in done.stdout
    *_, forgotten, fixed = done.stdout.split(">>> antemortem check")
    assert "Log a warning" in forgotten and "2 of 2 ticked tasks" in fixed


@pytest.mark.real
@needs_engine
def test_with_an_engine_a_failing_test_proves_the_defect_and_the_fix_closes_it(repo):
    done = demo(repo, engine=ENGINE)
    *_, forgotten, fixed = done.stdout.split(">>> antemortem check")
    assert (done.returncode, repo.server.prompts) == (0, [])
    assert "AssertionError" in forgotten and "Antemortem passed" in fixed


@pytest.mark.parametrize("edited", ["antemortem/retry-charges.md", "box_office/gateway.py"])
def test_editing_the_plan_or_its_source_invalidates_the_answers(repo, tmp_path, edited):
    copy = shutil.copytree(EXAMPLES, tmp_path / "examples")
    with (copy / "box-office" / edited).open("a") as file:
        file.write("\nedited = True\n")
    done = demo(repo, copy)
    assert done.returncode == 1 and "Antemortem passed" not in done.stdout


def test_the_live_flag_asks_the_users_model(repo):
    done = demo(repo, EXAMPLES, "--live")
    assert (done.returncode, len(repo.server.prompts)) == (0, 5) and "otherwise" in done.stdout
