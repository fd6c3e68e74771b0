"""The rebase and the reusable worktree lose no commit and no uncommitted edit, whenever preflight is killed."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.preflight import CONFIG, Clone, shown

REUSABLE = CONFIG + 'worktree = "reusable"\n'
GIT = shutil.which("git")


@pytest.fixture
def clone(tmp_path):
    return Clone.first(tmp_path)


@pytest.fixture
def reusing(tmp_path):
    clone = Clone.first(tmp_path, REUSABLE)
    clone.side = Path(clone.begin().json["data"]["worktree"])
    return clone


def again(clone, *flags):
    return clone.do("run", "--provider", "agent", *flags)


def commit_in_worktree(clone, path="fix.py", content="FIX = 1\n"):
    (clone.side / path).write_text(content)
    clone.git("-C", str(clone.side), "add", "-A")
    clone.git("-C", str(clone.side), "commit", "-qm", f"Fix {path}")
    return clone.git("-C", str(clone.side), "rev-parse", "HEAD")


def subjects(clone):
    return clone.git("log", "--format=%s", "origin/main..work").splitlines()


def killed(clone, *flags):
    """Run preflight as the leader of a process group, whose id the script that kills it finds in `pid`."""
    command = [sys.executable, "-m", "antemortem_action", "preflight", "run", "--provider", "agent", *flags]
    starter = ["sh", "-c", f'echo $$ > "{clone.root.with_name("pid")}"; exec "$@"', "sh"]
    done = subprocess.run([*starter, *command], cwd=clone.root, env=clone.env, start_new_session=True)
    assert done.returncode == -9


def kill_once(clone):
    """A shell command that kills preflight's process group, the first time that it runs."""
    pid = clone.root.with_name("pid")
    return f'if test -e "{pid}"; then group=$(cat "{pid}"); rm "{pid}"; kill -9 -$group; fi'


def kill_at(clone, words, when):
    """Kill preflight just before or just after the git command that has these words."""
    first = f'"{GIT}" "$@"; ' if when == "after" else ""
    armed = f'test -e "{clone.root.with_name("pid")}"'
    clone.program(
        "git",
        f'case "$*" in *"{words}"*) if {armed}; then {first}{kill_once(clone)}; exit 1; fi;; esac\nexec "{GIT}" "$@"',
    )


def test_a_rebase_is_opt_in_keeps_the_review_and_moves_no_other_branch(clone):
    clone.change("more.py", "x = 1\n")
    clone.git("commit", "--amend", "-qm", "fixup! Change feature.py")
    clone.git("branch", "beside")
    clone.git("config", "rebase.updateRefs", "true")
    clone.git("config", "rebase.autoSquash", "true")
    head = clone.walk("CONFIRM", clone.begin()).json["data"]["commit"]
    main = clone.advance_main()
    assert clone.begin().json["data"]["commit"] == head
    rebased = again(clone, "--rebase").json
    assert (rebased["state"], rebased["data"]["behind"]) == ("CONFIRM", 0)
    assert clone.git("rev-parse", "HEAD~2", "beside").split() == [main, head]
    assert not clone.git("status", "--porcelain") and "\n" not in clone.git("worktree", "list")


def test_policy_can_ask_for_the_rebase_and_the_new_base_s_policy_then_holds(tmp_path):
    clone = Clone.first(tmp_path, CONFIG + "rebase = true\n")
    clone.walk("CONFIRM", clone.begin())
    clone.advance_main(".antemortem.toml", '[preflight]\nlint = "false"\n')
    assert clone.begin().reasons == {"lint_failed"}


@pytest.mark.parametrize(("obstacle", "said"), [("conflict", "feature.py"), ("merge", "merge"), ("ignored", "a.cfg")])
def test_a_rebase_that_would_lose_something_changes_nothing_and_the_run_can_go_on(clone, obstacle, said):
    if obstacle == "merge":
        clone.git("switch", "-qc", "side", "main")
        clone.change("side.py", "x = 1\n")
        clone.git("switch", "-q", "work")
        clone.git("merge", "-q", "side")
    clone.write(".git/info/exclude", "a.cfg\n")
    mine, head = clone.write("a.cfg", "mine"), clone.git("rev-parse", "HEAD")
    clone.advance_main("feature.py" if obstacle == "conflict" else "a.cfg")
    refused = clone.begin("--rebase")
    assert refused.code and said in refused.json["error"]["message"]
    assert (clone.git("rev-parse", "HEAD"), mine.read_text()) == (head, "mine")
    assert not clone.git("status", "--porcelain") and "\n" not in clone.git("worktree", "list")
    assert clone.follow(refused).json["state"] == "AWAITING_ANSWERS"


def test_a_commit_that_the_user_makes_during_the_rebase_stays(clone):
    clone.advance_main()
    commit = f'cd "{clone.root}" && env -u GIT_DIR git commit -q --allow-empty -m Meanwhile'
    clone.write(".git/hooks/post-rewrite", f"#!/bin/sh\n{commit}\n").chmod(0o755)
    assert "moved" in clone.begin("--rebase").json["error"]["message"]
    assert subjects(clone) == ["Meanwhile", "Change feature.py"]


@pytest.mark.parametrize(
    ("words", "when"), [("worktree add", "after"), ("--onto", "after"), ("switch", "before"), ("switch", "after")]
)
def test_a_kill_around_a_rebase_leaves_the_old_branch_or_the_new(clone, words, when):
    main = clone.advance_main()
    kill_at(clone, words, when)
    killed(clone, "--intent", "Add a feature", "--rebase")
    assert subjects(clone) == ["Change feature.py"] and not clone.git("status", "--porcelain")
    assert again(clone, "--rebase").json["state"] == "AWAITING_ANSWERS"
    assert clone.git("rev-parse", "HEAD~") == main and "\n" not in clone.git("worktree", "list")


def test_a_kill_while_git_writes_the_users_files_lets_it_finish(reusing):
    clone = reusing
    main = clone.advance_main()
    edit = clone.write("app.py", "my edit\n")
    clone.write(".git/info/attributes", "unrelated.py filter=killing\n")
    clone.git("config", "filter.killing.smudge", f"if test -d .git; then {kill_once(clone)}; sleep 0.2; fi; cat")
    killed(clone, "--rebase")
    for _ in range(200):
        if clone.git("rev-parse", "HEAD~") == main:
            break
        time.sleep(0.05)
    assert clone.git("rev-parse", "HEAD~") == main
    assert (clone.git("status", "--porcelain"), edit.read_text()) == ("M app.py", "my edit\n")


def test_the_worktree_keeps_its_ignored_files_and_the_user_keeps_working(tmp_path):
    lint = "! grep -q edit app.py && echo run >> runs.log"
    clone = Clone.first(tmp_path, REUSABLE.replace('lint = "true"', f'lint = "{lint}"'))
    clone.change(".gitignore", "*.log\n")
    clone.walk("CONFIRM", clone.begin())
    clone.change("more.py", "x = 1\n")
    edit = clone.write("app.py", "my edit\n")
    pushed = clone.walk(outcome=again(clone)).json
    assert pushed["state"] == "PUSHED" and "app.py" in pushed["data"]["notices"][0]
    assert Path(pushed["data"]["worktree"], "runs.log").read_text() == "run\nrun\n" and edit.read_text() == "my edit\n"


def test_a_fix_in_the_worktree_is_merged_back_and_reviewed_even_from_inside_it(reusing):
    clone, owner = reusing, reusing.root
    token = clone.walk("CONFIRM", again(clone)).json["data"]["push"]["token"]
    fix = commit_in_worktree(clone)
    clone.root = clone.side
    assert clone.do("push", "--confirm", token).code == 3
    assert "FIX = 1" in shown(again(clone))
    assert clone.git("rev-parse", "work") == fix and (owner / "fix.py").exists()


def test_a_fix_follows_a_branch_that_has_moved_and_brings_back_nothing_that_was_dropped(reusing):
    clone = reusing
    commit_in_worktree(clone)
    clone.git("reset", "-q", "--hard", "main")
    clone.change("other.py", "x = 1\n")
    again(clone)
    again(clone)
    assert subjects(clone) == ["Fix fix.py", "Change other.py"]


def test_a_fix_that_conflicts_stays_in_the_worktree_until_it_is_rebased_there(reusing):
    clone = reusing
    fix, head = commit_in_worktree(clone, "feature.py"), clone.change("feature.py", "mine = 1\n")
    for refused in (again(clone), clone.do("clean")):
        assert refused.code == 4 and str(clone.side) in refused.json["error"]["fix"]
    assert [clone.git("-C", str(each), "rev-parse", "HEAD") for each in (clone.root, clone.side)] == [head, fix]
    clone.git("-C", str(clone.side), "rebase", "-q", "-Xtheirs", head)
    assert shown(again(clone)) and subjects(clone)[0] == "Fix feature.py"


def test_a_merge_back_does_not_overwrite_an_uncommitted_edit(reusing):
    clone = reusing
    fix, edit = commit_in_worktree(clone, "app.py"), clone.write("app.py", "my edit\n")
    assert "app.py" in again(clone).json["error"]["message"] and edit.read_text() == "my edit\n"
    clone.git("restore", "app.py")
    assert again(clone).json["data"]["commit"] == fix


def test_another_branch_waits_until_the_worktrees_commits_are_on_theirs(reusing):
    clone = reusing
    fix = commit_in_worktree(clone)
    clone.git("switch", "-qc", "second", "main")
    assert clone.begin().code == clone.do("clean").code == 3
    clone.git("switch", "-q", "work")
    assert again(clone).json["data"]["commit"] == fix
    clone.git("switch", "-q", "second")
    assert clone.begin().code == 0 and not (clone.side / "fix.py").exists()


def test_clean_refuses_edits_merges_back_commits_and_forgets_deleted_branches(reusing):
    clone = reusing
    clone.git("switch", "-qc", "second")
    clone.begin()
    clone.git("branch", "-D", "work")
    (clone.side / "fix.py").write_text("FIX = 1\n")
    assert again(clone).code == clone.do("clean").code == 3 and (clone.side / "fix.py").exists()
    fix = commit_in_worktree(clone)
    assert clone.do("clean").code == clone.do("clean").code == 0
    assert clone.git("rev-parse", "HEAD") == fix and not any(clone.side.parent.iterdir())
    assert len(list(clone.root.glob(".git/antemortem-preflight/*.json"))) == 1


def test_a_deleted_worktree_gives_back_its_commits_and_is_made_again(reusing):
    fix = commit_in_worktree(reusing)
    shutil.rmtree(reusing.side)
    assert again(reusing).json["data"]["commit"] == fix and (reusing.side / "fix.py").exists()


@pytest.mark.parametrize(
    ("words", "when"),
    [
        ("--onto", "after"),
        *((words, when) for words in ("--force-create", "switch --quiet --detach") for when in ("before", "after")),
    ],
)
def test_a_kill_around_a_merge_back_loses_and_doubles_nothing(reusing, words, when):
    clone = reusing
    commit_in_worktree(clone)
    clone.change("other.py", "x = 1\n")
    edit = clone.write("app.py", "my edit\n")
    kill_at(clone, words, when)
    killed(clone)
    assert clone.walk(outcome=again(clone)).json["state"] == "PUSHED"
    assert subjects(clone) == ["Fix fix.py", "Change other.py", "Change feature.py"] and edit.read_text() == "my edit\n"
