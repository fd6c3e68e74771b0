"""Choosing `claude-cli` or `codex-cli`, and a program that is absent or broken. The real ones are in e2e/."""

from pathlib import Path

import pytest

from tests.support.coding_agents import only_git
from tests.support.project import PLAN


@pytest.fixture
def install(repo):
    folder = only_git(Path(repo.env["HOME"]))
    repo.env["PATH"] = str(folder)

    def install(name, script="#!/bin/sh\nexit 1\n"):
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)

    return install


def error(repo, *flags):
    outcome = repo.run("run", PLAN, "--json", *flags)
    assert outcome.code == 2 and not outcome.prompts
    return " ".join(map(str, outcome.json["error"].values()))


def test_without_a_key_the_error_names_the_agents_that_are_installed(repo, install):
    del repo.env["ANTHROPIC_API_KEY"]
    assert "-cli" not in error(repo)
    install("codex")
    assert "`--provider codex-cli` asks it" in error(repo) and "claude-cli" not in error(repo)
    install("claude")
    assert "`--provider claude-cli` or `--provider codex-cli`" in error(repo)
    assert "`--provider claude-cli`" in repo.run("doctor").out


def test_a_missing_program_is_named(repo, install):
    assert "`claude` is not on the PATH" in error(repo, "--provider", "claude-cli")
    assert "`claude` is not on the PATH" in repo.run("doctor", "--provider", "claude-cli").out


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("#!/bin/sh\necho 'unknown option --safe-mode' >&2; exit 3\n", "code 3. unknown option --safe-mode"),
        ("#!/bin/sh\necho 'A new version is out'; echo '[1]'; echo '{}'; printf '\\377\\n'\n", "code 0."),
        ("not a program", "could not be started"),
    ],
)
@pytest.mark.parametrize("program", ["claude", "codex"])
def test_an_old_or_broken_program_is_reported_in_its_own_words(repo, install, program, script, words):
    install(program, script)
    assert words in error(repo, "--provider", f"{program}-cli")


def test_limits_that_cannot_be_kept_are_refused(repo, install):
    assert "cannot be applied" in error(repo, "--provider", "claude-cli", "--max-cost", "1")
    assert "max-tokens" in error(repo, "--provider", "codex-cli", "--max-tokens", "100")


def test_codex_is_not_started_while_its_config_is_unreadable(repo, install):
    install("codex")
    repo.write("../.codex/config.toml", "model_provider = ")
    assert "config.toml cannot be read" in error(repo, "--provider", "codex-cli")
