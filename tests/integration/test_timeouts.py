"""`timeout` ends a run that hangs outside a call to the model."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from antemortem_action import timeouts
from tests.support import hook
from tests.support.project import PLAN


@pytest.fixture
def stuck_git(repo, tmp_path, monkeypatch):
    """A git that never answers. Gives the file in which it notes its process id."""
    monkeypatch.setattr(timeouts, "GRACE", 2)
    program = repo.write("../bin/git", f"#!/bin/sh\necho $$ > {tmp_path}/pid\nexec sleep 600\n")
    program.chmod(0o755)
    repo.env["PATH"] = f"{program.parent}:{repo.env['PATH']}"
    return tmp_path / "pid"


@pytest.mark.parametrize("verb", ["check", "run", "premortem"])
def test_a_command_ends_with_an_error_and_ends_its_git(repo, stuck_git, verb):
    outcome = repo.run(verb, PLAN, "--timeout", "0.1")
    assert outcome.code == 2 and "`timeout`" in outcome.err
    with suppress(ChildProcessError):  # It may have been waited for already.
        assert os.waitpid(int(stuck_git.read_text()), 0)[1] == signal.SIGKILL


def test_the_hook_says_that_the_plan_was_not_checked(repo, stuck_git):
    said = repo.spawn("hook", "claude", "--timeout", "0.1", stdin=hook.event(repo))
    assert said.code == 0 and "NOT CHECKED" in said.out and "`timeout`" in said.out


def test_work_that_lets_no_other_thread_run_is_ended_too():
    program = (
        "import re; from antemortem_action import timeouts; timeouts.GRACE = 0.1\n"
        "with timeouts.interrupted_after(0.1): re.match('(a*)*b', 'a' * 99)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and "Timeout" in done.stderr
