"""`hook install` and `hook uninstall`, on settings as people have them."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.hook import event

SETTINGS, SKILL = "../.claude/settings.json", "../.claude/skills/antemortem/SKILL.md"
THEIRS = {"type": "command", "command": "plannotator"}
USUAL = {
    "model": "opus",
    "hooks": {"PreToolUse": [{"matcher": "ExitPlanMode", "hooks": [THEIRS]}], "Stop": []},
    "env": {"NAME": "Zoë"},
}
TEXT = json.dumps(USUAL, indent=2, ensure_ascii=False) + "\n"


def ours(file):
    return json.loads(file.read_bytes())["hooks"]["PreToolUse"][-1]["hooks"][0]


@pytest.mark.parametrize(
    "text",
    [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n"), json.dumps(USUAL, indent="\t"), '{\n    "model": "opus"\n}\n'],
    ids=["plain", "windows", "tabs and escapes", "no hooks"],
)
def test_installing_twice_and_removing_gives_the_same_bytes_back(repo, text):
    file = repo.write(SETTINGS, text)
    file.chmod(0o600)
    for _ in range(2):
        assert repo.run("hook", "install", "claude").code == 0
    assert file.read_text().count("hook claude") == 2 and (repo.root / SKILL).exists()
    assert repo.run("hook", "uninstall", "claude").code == 0
    assert file.read_bytes() == text.encode() and file.stat().st_mode & 0o777 == 0o600
    assert not (repo.root / SKILL).exists()


@pytest.mark.parametrize("exists", [True, False])
def test_settings_that_may_hold_a_key_are_never_open_to_other_users(repo, monkeypatch, exists):
    if exists:
        repo.write(SETTINGS, TEXT).chmod(0o600)
    modes, replace = {}, Path.replace

    def noting_the_mode(scratch, target):
        modes[target.name] = scratch.stat().st_mode & 0o777
        return replace(scratch, target)

    monkeypatch.setattr(Path, "replace", noting_the_mode)
    assert repo.run("hook", "install", "claude", "--base-url", "http://me:hunter2hunter2@127.0.0.1:9").code == 0
    assert modes["settings.json"] == (repo.root / SETTINGS).stat().st_mode & 0o777 == 0o600


def test_the_installed_line_runs_with_its_flags_and_outlasts_its_own_timeout(repo):
    flags = ["--provider", "anthropic", "--model", "it's mine", "--max-cost", "0", "--timeout", "900"]
    assert repo.run("hook", "install", "claude", *flags).code == 0
    hook = ours(repo.root / SETTINGS)
    assert hook["timeout"] > 910
    repo.write("antemortem_action.py", "raise SystemExit('a file of the project was run')")
    done = subprocess.run(
        hook["command"], shell=True, input=event(repo), cwd=repo.root, env=repo.env, capture_output=True, text=True
    )
    assert "`max-cost` cannot be applied, because the price of it's mine" in json.loads(done.stdout)["systemMessage"]


def test_a_project_s_hook_names_no_path_and_no_secret(repo):
    assert repo.run("hook", "install", "claude", "--scope", "project").code == 0
    file = repo.root / ".claude/settings.json"
    assert ours(file)["command"] == "antemortem hook claude || exit 1"
    url = repo.server.url.replace("//", "//me:s3cr3t-w0rd@")
    assert repo.run("hook", "install", "claude", "--scope", "project", "--base-url", url).code == 2
    assert "s3cr3t" not in file.read_text()
    assert repo.run("hook", "uninstall", "claude", "--scope", "project").code == 0
    assert not file.exists()


def test_a_link_stays_a_link_in_the_folder_that_claude_code_is_told_to_use(repo):
    real = repo.write("../dotfiles/claude.json", TEXT)
    link = repo.write("../config/x", "").with_name("settings.json")
    link.symlink_to(real)
    assert repo.run("hook", "install", "claude", env={"CLAUDE_CONFIG_DIR": str(link.parent)}).code == 0
    assert link.is_symlink() and "hook claude" in ours(real)["command"]


def test_removing_keeps_a_hook_beside_ours_and_an_edited_skill(repo):
    repo.run("hook", "install", "claude")
    settings = json.loads((repo.root / SETTINGS).read_text())
    settings["hooks"]["PreToolUse"][0]["hooks"].append(THEIRS)
    file, skill = repo.write(SETTINGS, json.dumps(settings)), repo.write(SKILL, "Mine.")
    repo.run("hook", "uninstall", "claude")
    assert json.loads(file.read_text()) == {"hooks": {"PreToolUse": USUAL["hooks"]["PreToolUse"]}}
    assert skill.read_text() == "Mine."
    assert "absent" in repo.run("hook", "uninstall", "claude").out


@pytest.mark.parametrize(
    "content",
    [
        '{"model": "opus",}',
        '// mine\n{"model": "opus"}',
        '{"env": {"A": "1"}, "env": {"B": "2"}}',
        "[]",
        '{"hooks": []}',
        '{"hooks": {"PreToolUse": {"matcher": "Bash"}}}',
        '{"hooks": {"PreToolUse": [{"hooks": ["echo"]}]}}',
        TEXT.encode("utf-16"),
        TEXT.encode("latin-1"),
    ],
)
@pytest.mark.parametrize("verb", ["install", "uninstall"])
def test_settings_that_cannot_be_written_back_whole_are_left_alone(repo, content, verb):
    file = repo.write(SETTINGS, content)
    before = file.read_bytes()
    outcome = repo.run("hook", verb, "claude")
    assert outcome.code == 2 and "was left as it is" in outcome.err
    assert file.read_bytes() == before and not (repo.root / SKILL).exists()
