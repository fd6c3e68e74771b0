import json
import os
import signal
import subprocess

import pytest

from tests.support import answers
from tests.support.preflight import CONFIG, NOTES, Clone, gaps, shown


@pytest.fixture
def clone(tmp_path):
    return Clone.first(tmp_path)


def test_following_next_gets_a_blocked_plan_and_its_code_pushed_and_a_fresh_clone_verifies_it(clone):
    clone.do("init")
    clone.plan()
    head = clone.commit()
    blocked = clone.git_push("work")
    assert blocked.returncode and "--no-verify" in blocked.stderr and not clone.on_remote("work")

    assert clone.walk().json["state"] == "PUSHED"
    assert clone.on_remote("work") == head and "classification" in clone.asked

    fresh = clone.teammate("work")
    unfetched = fresh.do("verify")
    assert unfetched.code == 4
    verified = fresh.run(*unfetched.json["next"]["command"].split()[1:])
    stages = verified.json["data"]["attestation"]["stages"]
    assert verified.code == 0 and {stage["status"] for stage in stages.values()} == {"green"}


@pytest.mark.parametrize("command", ["gate", "push --confirm x", "stage run lint", "stage run test"])
def test_a_command_out_of_order_names_the_legal_one(clone, command):
    assert " run --intent " in clone.do(*command.split()).json["next"]["command"]
    due = clone.start().json["next"]["command"]
    refused = clone.do(*command.split())
    assert (refused.code, refused.json["next"]["command"]) == (3, due)
    assert "antemortem preflight run --provider agent" in clone.run("preflight", *command.split()).err


def test_the_single_steps_reach_the_push(clone):
    assert clone.start().code == clone.do("context").code == 3
    assert clone.reviewed().json["state"] == "LINT"
    steps = ("context", "submit", "stage run lint", "stage run test")
    assert [clone.do(*step.split()).json["state"] for step in steps] == ["LINT", "LINT", "TEST", "GATE"]
    token = clone.do("gate").json["data"]["push"]["token"]
    assert clone.do("push", "--confirm", token).json["state"] == "PUSHED" and clone.on_remote("work")


def test_a_blocked_recon_does_not_advance(clone):
    clone.answers(classification=answers.NEEDS_GUARD)
    clone.plan()
    clone.commit()
    outcome = clone.walk()
    assert (outcome.code, outcome.json["state"], outcome.reasons) == (4, "RECON", {"guard_not_adopted"})


def test_a_required_plan_that_is_absent_is_no_skip(tmp_path):
    outcome = Clone.first(tmp_path, f'require_document = ["*.py"]\n{CONFIG}').start()
    assert (outcome.json["state"], outcome.reasons) == ("RECON", {"document_required"})


def test_a_dirty_tree_stops_the_run_and_loses_nothing(clone):
    clone.walk("CONFIRM")
    stray = clone.write("stray.txt", "x")
    assert clone.do("gate").code == 3
    stray.unlink()
    assert clone.do("gate").json["state"] == "CONFIRM"


def test_a_new_commit_takes_back_the_stages_and_the_token(clone):
    token = clone.walk("CONFIRM").json["data"]["push"]["token"]
    clone.change("feature.py", "other = 1\n")
    assert clone.do("push", "--confirm", token).code == 3
    assert set(clone.do("status").json["data"]["stages"].values()) == {"pending"}
    assert clone.do("context").json["state"] == "AWAITING_ANSWERS"


def test_a_rewrite_with_the_same_tree_needs_only_the_gate(clone):
    clone.walk("CONFIRM")
    clone.git("commit", "--amend", "-qm", "Reworded")
    assert clone.start().json["state"] == "GATE"
    clone.do("gate")
    assert clone.do("verify").code == 0


def test_a_rebase_over_unrelated_work_keeps_recon_and_review_and_runs_the_commands_again(clone):
    clone.plan()
    clone.commit()
    clone.walk("CONFIRM")
    other = clone.teammate()
    other.change("unrelated.py", "x = 1\n")
    other.git_push("main")
    head = clone.git("rev-parse", "HEAD")
    behind = clone.start().json["data"]
    assert behind["behind"] == 1 and "git rebase origin/main" in behind["notices"][0] and behind["commit"] == head
    clone.git("rebase", "-q", "origin/main")
    assert clone.start().json["state"] == "LINT"


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("seq 100000; exit 3", "100000"),
        ("no-such-linter", "no-such-linter"),
        ("echo done; touch made.txt", "done"),
        ("echo done; git commit -q --allow-empty -m moved", "done"),
        ("echo begun; sleep 30", "begun"),
    ],
)
def test_a_command_that_fails_hangs_or_changes_the_tree_is_not_green(tmp_path, command, printed):
    clone = Clone.first(tmp_path, f'[preflight]\nlint = "{command}"\ntimeout = {1 if "sleep" in command else 60}\n')
    outcome = clone.walk()
    assert (outcome.code, outcome.json["state"], outcome.reasons) == (4, "LINT", {"lint_failed"})
    assert printed in outcome.json["data"]["output"] and len(outcome.json["data"]["output"]) < 9000


def test_a_missing_command_is_an_error_or_a_visible_skip_and_a_set_one_cannot_be_skipped(tmp_path):
    clone = Clone.first(tmp_path, '[preflight]\ntest = "true"\n')
    clone.reviewed()
    assert clone.do("stage", "run", "lint").code == 2
    assert clone.do("stage", "skip", "lint", "--reason", "<why there is none>").code == 2
    assert clone.do("stage", "skip", "lint", "--reason", "has no linter").code == 0
    assert clone.do("stage", "skip", "test", "--reason", "they are slow").code == 2
    clone.walk("CONFIRM")
    assert "has no linter" in gaps(clone.do("verify"))


@pytest.mark.parametrize(
    ("path", "tests"),
    [("docs/a.md", "skipped"), (".github/workflows/a.yml", "skipped"), ("docs/conf.py", "green"), ("p/a.md", "green")],
)
def test_tests_are_skipped_only_for_docs_and_ci(clone, path, tests):
    clone.git("switch", "-qc", "small", "main")
    clone.change(path, "text\n")
    assert clone.walk("CONFIRM").json["data"]["stages"]["test"] == tests


def test_a_throwaway_worktree_holds_only_the_commit_and_is_removed(tmp_path):
    lint = "test -f feature.py && test ! -d .antemortem"
    clone = Clone.first(tmp_path, f'[preflight]\nlint = "{lint}"\ntest = "touch made"\nworktree = "throwaway"\n')
    assert clone.walk().reasons == {"test_failed"}
    assert not (clone.root / "made").exists() and "\n" not in clone.git("worktree", "list")


def test_status_resumes_after_a_kill(tmp_path):
    clone = Clone.first(tmp_path, '[preflight]\nlint = "kill -9 $PPID"\n')
    due = clone.reviewed().json["next"]
    assert clone.spawn("preflight", "stage", "run", "lint").code == -9
    assert clone.do("status").json["next"] == due


def test_a_second_command_in_the_same_worktree_is_refused(tmp_path):
    clone = Clone.first(tmp_path, '[preflight]\nlint = "antemortem preflight status --json"\n')
    assert json.loads(clone.walk().json["data"]["output"])["error"]["exit_code"] == 3


def test_linked_worktrees_have_their_own_runs_and_share_the_hook(clone):
    clone.do("init")
    clone.reviewed()
    first, second = clone.root, clone.root.with_name("linked")
    clone.git("worktree", "add", "-qb", "second", str(second), "main")
    clone.root = second
    clone.change("second.py", "x = 2\n")
    assert clone.git_push("second").returncode
    assert clone.walk().json["state"] == "PUSHED"
    clone.root = first
    assert clone.do("status").json["state"] == "LINT"


def test_the_first_push_of_a_trunk_reviews_all_of_it(tmp_path):
    clone = Clone(tmp_path / "clone", tmp_path / "remote.git")
    clone.git("init", "-q", "--bare", str(clone.remote))
    clone.change(".antemortem.toml", CONFIG)
    assert 'lint = "true"' in shown(clone.start())
    assert clone.walk().json["state"] == "PUSHED"


def test_a_wrong_token_or_another_remote_pushes_nothing(clone):
    token = clone.walk("CONFIRM").json["data"]["push"]["token"]
    assert clone.do("push").code == clone.do("push", "--confirm", "0" * 16).code == 5
    clone.git("remote", "set-url", "origin", f"{clone.remote}/")
    assert clone.do("push", "--confirm", token).code == 5
    assert not clone.on_remote("work")


def test_a_teammates_notes_are_merged_even_if_they_arrive_after_the_gate(clone):
    at_gate = clone.walk("CONFIRM")
    other = clone.teammate()
    theirs = other.change("theirs.py", "x = 1\n")
    other.walk()
    assert clone.walk(outcome=at_gate).json["state"] == "PUSHED"
    other.git("fetch", "-q")
    assert other.do("verify", "origin/work", "--fetch").code == other.do("verify", theirs).code == 0
    assert len(clone.git("-C", str(clone.remote), "notes", "--ref", NOTES, "list").splitlines()) == 2


@pytest.mark.parametrize("refused", [NOTES, "refs/heads/work"])
def test_a_remote_that_refuses_one_ref_gets_neither(clone, refused):
    hook = clone.remote / "hooks" / "update"
    hook.write_text(f'#!/bin/sh\ntest "$1" != {refused}\n')
    hook.chmod(0o755)
    assert clone.walk().json["error"]
    assert not clone.on_remote("work") and not clone.on_remote(NOTES)


@pytest.mark.parametrize("why", ["manual", "replaces"])
def test_in_manual_mode_or_over_other_commits_only_a_person_pushes(tmp_path, why):
    clone = Clone.first(tmp_path, CONFIG + 'push = "manual"\n' * (why == "manual"))
    if why == "replaces":
        clone.git_push("work")
        clone.git("commit", "--amend", "-qm", "Reworded")
    offer = clone.walk("CONFIRM").json["data"]["push"]
    assert offer["token"] is None and clone.do("push").code == 5
    clone.git(*offer["by_hand"].split()[1:])
    assert clone.do("status").json["state"] == "PUSHED"


def test_a_branch_pushed_without_its_note_is_not_yet_pushed(clone):
    clone.do("init")
    clone.walk("CONFIRM")
    assert clone.git_push("work").returncode == 0
    assert clone.do("status").json["state"] == "CONFIRM"


def test_a_file_name_that_is_not_unicode_is_reviewed_or_a_gap(clone):
    clone.write(os.fsdecode(b"caf\xe9.png"), b"\0")
    clone.write(os.fsdecode(b"caf\xe9.py"), "x = 1\n")
    clone.commit()
    assert "x = 1" in shown(clone.start())
    assert ".png" in gaps(clone.walk("CONFIRM"))
    clone.change("more.py", "MORE = 1\n")
    assert clone.walk().json["state"] == "PUSHED"


def test_commits_below_a_base_that_the_remote_lacks_are_a_gap(clone):
    assert "Not reviewed" not in gaps(clone.walk("CONFIRM"))
    clone.git("switch", "-qc", "stacked")
    clone.change("more.py", "MORE = 1\n")
    stacked = clone.walk("CONFIRM", clone.do("start", "--intent", "Add more", "--base", "work"))
    assert "Not reviewed: 1 " in gaps(stacked)


@pytest.mark.parametrize("remote_has_head", [False, True])
def test_a_relative_base_means_the_commit_that_it_named_at_the_start(clone, remote_has_head):
    clone.git("switch", "-q", "main")
    clone.change("second.py", "SECOND = 2\n")
    clone.git("push", "-q", "origin", "main")
    clone.git("rebase", "-q", "main", "work")
    if remote_has_head:
        clone.git("remote", "set-head", "origin", "main")
    clone.do("start", "--intent", "Add a feature", "--base", "HEAD~1")
    clone.change("more.py", "MORE = 1\n")
    diff = shown(clone.do("context"))
    assert "the first feature" in diff and "MORE = 1" in diff and "SECOND" not in diff


def test_start_reviews_what_a_rewound_base_has_lost(clone):
    clone.git("push", "-q", "origin", "work:main")
    clone.change("more.py", "MORE = 1\n")
    clone.walk("CONFIRM")
    clone.git("push", "-qf", "origin", "main")
    assert "the first feature" in shown(clone.start())


@pytest.mark.parametrize(("setting", "state"), [("block", "RECON"), ("inform", "LINT")])
def test_a_ghost_that_comes_back_holds_recon_up_as_it_does_the_gate(tmp_path, setting, state):
    with Clone.first(tmp_path, f'returned_ghosts = "{setting}"\n{CONFIG}') as clone:
        clone.answers(classification=answers.classification(answers.ghost("t1"), answers.ghost("t2")))
        assert clone.run("run", clone.plan()).code == 0
    clone.commit()
    clone.git("push", "-q", "origin", "work:main")
    clone.change("app.py", answers.SOURCE.replace("with LOCK:", "if amount:"))
    started = clone.reviewed()
    assert started.json["state"] == state and "app.py" in started.out


def test_preflight_outlives_a_hangup_under_nohup(tmp_path):
    clone = Clone.first(tmp_path, '[preflight]\nlint = "kill -HUP $PPID; sleep 0.2"\n')
    clone.reviewed()
    command = ["nohup", "antemortem", "preflight", "stage", "run", "lint"]
    assert subprocess.run(command, cwd=clone.root, env=clone.env, capture_output=True).returncode == 0


@pytest.mark.parametrize("name", ["TERM", "HUP"])
def test_a_command_ends_with_a_preflight_that_is_terminated(tmp_path, name, request):
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests themselves may run under nohup.
    request.addfinalizer(lambda: signal.signal(signal.SIGHUP, inherited))
    lint = f"echo $$ > ../pid; sleep 0.2; kill -{name} $PPID; exec sleep 5"
    clone = Clone.first(tmp_path, f'[preflight]\nlint = "{lint}"\n')
    clone.reviewed()
    assert clone.spawn("preflight", "stage", "run", "lint").code
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)
    assert clone.do("status").json["state"] == "LINT"
