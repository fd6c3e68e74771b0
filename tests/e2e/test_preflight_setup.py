import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from antemortem_action.local.git import Git
from antemortem_action.policy.load import parse_policy
from antemortem_action.policy.model import PreflightPolicy
from tests.support.preflight import NOTES, Clone

AGENTS = ("claude", "codex", "cursor", "opencode", "amp")
FOREIGN = {
    "sh": '#!/bin/sh -eu\n{ basename "$0"; echo "$1"; cat; } > ../fed\ntest ! -e ../refuse\n',
    "python": f"#!{sys.executable}\nimport os, sys\n"
    "print(sys.argv[1], sys.stdin.read(), file=open('../fed', 'w'))\nsys.exit(os.path.exists('../refuse'))\n",
}


@pytest.fixture
def clone(tmp_path):
    return Clone.first(tmp_path)


@pytest.mark.parametrize("kind", ["sh", "python", "link"])
def test_an_existing_hook_is_fed_and_obeyed_and_comes_back_on_uninstall(clone, tmp_path, kind):
    script = FOREIGN.get(kind, FOREIGN["sh"])
    hook = clone.root / ".git/hooks/pre-push"
    if kind == "link":
        hook.symlink_to(tmp_path / "linked")
    hook.write_text(script)
    hook.chmod(0o750)
    before = sorted(hook.parent.iterdir())
    assert clone.do("init").code == clone.do("init").code == 0
    assert clone.git_push("work").returncode
    clone.walk("CONFIRM")

    (tmp_path / "refuse").touch()
    assert clone.git_push("work").returncode
    (tmp_path / "refuse").unlink()
    assert clone.git_push("work").returncode == 0
    fed = (tmp_path / "fed").read_text().split()
    assert fed[-5:] == ["origin", "refs/heads/work", clone.git("rev-parse", "HEAD"), "refs/heads/work", "0" * 40]
    assert kind != "sh" or fed[0] == "pre-push"

    clone.do("uninstall")
    assert (hook.read_text(), hook.is_symlink(), hook.stat().st_mode & 0o777) == (script, kind == "link", 0o750)
    assert sorted(hook.parent.iterdir()) == before


def test_tags_notes_and_deletions_pass_but_not_a_branch_among_them(clone):
    clone.git_push("work:old")
    clone.do("init")
    clone.git("tag", "-am", "One", "v1")
    clone.git("notes", "--ref", NOTES, "add", "-m", "not an attestation")
    assert clone.git_push("v1", "HEAD@{0}:refs/heads/other").returncode
    assert clone.git_push("v1", NOTES, ":old").returncode == 0


def test_the_hook_goes_where_hooks_path_says(clone):
    clone.git("config", "core.hooksPath", "tools/hooks")
    clone.do("init")
    assert (clone.root / "tools/hooks/pre-push").exists() and clone.git_push("work").returncode
    clone.do("uninstall")
    assert not (clone.root / "tools/hooks/pre-push").exists()


@pytest.mark.parametrize("theirs", [None, b"touch ../ran", b"touch ../ran # caf\xe9"])
def test_the_check_survives_when_husky_installs_again(clone, theirs):
    def install_husky():
        clone.git("config", "core.hooksPath", ".husky/_")
        (own / "h").write_text('test ! -f .husky/pre-push || sh -e .husky/pre-push "$@"\n')
        (own / "pre-push").write_text("#!/usr/bin/env sh\n. .husky/_/h")
        (own / "pre-push").chmod(0o755)

    own, script = clone.root / ".husky/_", clone.root / ".husky/pre-push"
    own.mkdir(parents=True)
    install_husky()
    if theirs:
        script.write_bytes(theirs)
    clone.do("init")
    install_husky()
    assert clone.git_push("work").returncode
    clone.git("tag", "v1")
    assert clone.git_push("v1").returncode == 0 and (clone.root / "../ran").exists() == bool(theirs)
    clone.do("uninstall")
    assert (script.read_bytes() if script.exists() else None) == theirs


def test_a_global_hooks_path_blocks_only_the_repositories_that_ran_init(clone, tmp_path):
    clone.git("config", "--global", "core.hooksPath", str(tmp_path / "hooks"))
    clone.do("init")
    other = clone.teammate()
    other.change("theirs.py", "x = 1\n")
    assert other.git_push("main").returncode == 0
    other.do("uninstall")
    assert clone.git_push("work").returncode


def test_a_missing_tool_lets_the_push_through_with_a_warning(clone, tmp_path):
    clone.do("init")
    (tmp_path / "bin").mkdir()
    for tool in ("git", "cat", "dirname"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    pushed = clone.git_push("work", env={"PATH": str(tmp_path / "bin")})
    assert pushed.returncode == 0 and "antemortem" in pushed.stderr


def test_a_note_is_found_once_git_has_spread_the_notes_over_folders(clone):
    clone.walk("CONFIRM")
    commits = "".join(f"commit refs/heads/many\nmark :{n}\ncommitter t <t> {n} +0000\ndata 0\n" for n in range(1, 300))
    notes = "".join(f"N inline :{n}\ndata 1\nx\n" for n in range(1, 300))
    stream = f"{commits}commit {NOTES}\ncommitter t <t> 1 +0000\ndata 0\nfrom {NOTES}^0\n{notes}"
    Git(clone.root, clone.env).raw("fast-import", stdin=stream.encode())
    assert clone.git("rev-parse", "HEAD") not in clone.git("ls-tree", NOTES)
    assert clone.do("verify").code == 0


def test_the_hook_blocks_with_the_standard_library_alone(clone):
    refs = f"refs/heads/work {clone.git('rev-parse', 'HEAD')} refs/heads/work {'0' * 40}\n"
    without_packages = [sys.executable, "-S", "-m", "antemortem_action", "preflight", "hook"]
    env = clone.env | {"PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run(without_packages, cwd=clone.root, env=env, input=refs, capture_output=True, text=True)
    assert done.returncode == 10 and "no attestation" in done.stderr


def test_verify_imports_nothing_heavy(clone):
    imported = clone.spawn("preflight", "verify", env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    assert "preflight.notes" in imported
    assert not re.search("pydantic|markdown|yaml|pipeline|rich|jinja|httpx", imported)


@pytest.mark.parametrize("policy", [None, "", "critic = true", "\ufeff[risk]\r\n# mine\r\n", "preflight.lint = 'x'\n"])
def test_init_keeps_the_policy_and_uninstall_restores_it(clone, policy):
    file = clone.root / ".antemortem.toml"
    before = None if policy is None else policy.encode()
    file.unlink() if before is None else file.write_bytes(before)
    assert clone.do("init").code == clone.do("init").code == 0
    assert parse_policy(file.read_bytes()) == parse_policy(before) and b"preflight" in file.read_bytes()
    clone.do("uninstall")
    assert (file.read_bytes() if file.exists() else None) == before


def test_the_commented_settings_are_the_defaults_and_edited_ones_survive_uninstall(clone):
    file = clone.write(".antemortem.toml", "")
    clone.do("init")
    file.write_text(edited := re.sub(r"(?m)^# (\w+ = )", r"\1", file.read_text()))
    assert parse_policy(file.read_bytes()).preflight == PreflightPolicy("make lint", "make test", "main")
    clone.do("uninstall")
    assert file.read_text() == edited


def test_uninstall_takes_back_the_table_that_version_1_wrote(clone):
    table = (Path(__file__).parents[1] / "fixtures/preflight-v1/policy.toml").read_text()
    file = clone.write(".antemortem.toml", f"critic = true\n\n{table}")
    clone.do("uninstall")
    assert file.read_text() == "critic = true\n"


def test_init_on_a_broken_policy_touches_nothing(clone):
    file = clone.write(".antemortem.toml", "[broken")
    assert clone.do("init").code == 2
    assert file.read_text() == "[broken" and not (clone.root / ".git/hooks/pre-push").exists()


@pytest.mark.parametrize(("scope", "copies"), [("user", 5), ("project", 4)])
def test_the_skill_installs_for_each_agent_and_an_edited_copy_is_left_alone(clone, scope, copies):
    def skill(action):
        return clone.do("skill", action, *AGENTS, "--scope", scope).json["data"]["skills"]

    edited, *others = map(Path, skill("install"))
    assert len(others) == copies - 1 and edited.is_relative_to(clone.root) == (scope == "project")
    edited.write_text(mine := edited.read_text() + "My own rule.\n")
    assert list(skill("install").values()) == ["kept", *["installed"] * len(others)]
    skill("uninstall")
    assert edited.read_text() == mine and not any(other.parent.exists() for other in others)


@pytest.mark.parametrize("kind", ["link", "polyglot"])
def test_a_hook_that_moves_aside_still_finds_its_name_and_its_neighbours(clone, tmp_path, kind):
    hooks = clone.root / ".git/hooks"
    clone.write(".git/hooks/pre-push.d/refuse", "")
    if kind == "link":
        script = '#!/bin/sh\ntest -e "$0.d/refuse" && test -e "$(dirname "$0")/../HEAD" && exit 7\nexit 0\n'
        clone.write(".git/hooks/dispatch", script).chmod(0o755)
        (hooks / "pre-push").symlink_to("dispatch")
    else:
        script = (
            f'#!/bin/sh\n"exec" "{sys.executable}" "$0" "$@"\nimport os\nexit(os.path.exists(__file__ + ".d/refuse"))\n'
        )
        clone.write(".git/hooks/pre-push", script).chmod(0o755)
    clone.do("init")
    clone.walk("CONFIRM")
    before = sorted(hooks.parent.glob("hooks*"))
    assert clone.git_push("work").returncode
    (hooks / "pre-push.d/refuse").unlink()
    assert clone.git_push("work").returncode == 0
    assert sorted(hooks.parent.glob("hooks*")) == before
