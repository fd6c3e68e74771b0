"""Sound reports that are still too little for the gate."""

import pytest

from tests.support import answers
from tests.support.answers import SOURCE, classification, ghost
from tests.support.artifacts import GUARD, analyse, edit, first, lint, states
from tests.support.project import PLAN


def asks_for_a_file(prompt):
    if "LIMIT_OF_KEYS" in prompt.text:
        return classification(ghost("t1", [{"path": "other.py", "quote": "LIMIT_OF_KEYS = 3", "line": 1}]))
    return classification(answers.unresolved("t1"), ghost("t2"), needed_files=["other.py"])


def test_a_followed_file_is_evidence_and_a_run_that_did_not_follow_is_too_light(repo):
    repo.write("other.py", "LIMIT_OF_KEYS = 3\n")
    analyse(repo, "--premortem", classification=asks_for_a_file)
    assert repo.check("--verify").reasons == {"not_evaluated"}
    analyse(repo, classification=asks_for_a_file)
    assert states(lint(repo)) == {"t1": "intact", "t2": "intact"}
    assert repo.check("--verify").code == 0


@pytest.mark.parametrize(
    ("flags", "policy", "frontmatter", "needed"),
    [
        (["--follow"], "", "", "--premortem"),
        (["--premortem"], "critic = true", "", "--critic"),
        (["--premortem"], "[premortem]\nrounds = 3", "", "--premortem"),
        (["--premortem"], "", "rounds: 1", "frontmatter"),
    ],
)
def test_a_lighter_report_lints_with_the_reason_and_does_not_verify(repo, flags, policy, frontmatter, needed):
    repo.plan(frontmatter=frontmatter)
    analyse(repo, *flags)
    repo.write(".antemortem.toml", policy)
    linted, verified = lint(repo), repo.check("--verify")
    assert (linted.code, verified.reasons, verified.document["decision"]) == (0, {"not_evaluated"}, None)
    (blocker,) = verified.json["blocking"]
    assert needed in blocker["fix"]
    assert linted.document["report"]["verify_would_block"] == [f"{blocker['message']} {blocker['fix']}"]


def test_no_premortem_is_needed_where_none_is_asked_for(repo):
    analyse(repo, "--follow")
    assert repo.check("--verify", "--no-premortem").code == 0


def test_a_policy_that_blocks_on_missing_guards_cannot_be_met_without_a_model(repo):
    repo.plan(guards=[GUARD])
    analyse(repo, classification=answers.NEEDS_GUARD)
    repo.write(".antemortem.toml", 'missing_guards = "block"')
    assert repo.run("check", "--verify").code == 0
    repo.write("app.py", SOURCE + "\nLIMIT = 3\n")
    assert repo.run("check", "--verify", "--json").reasons == {"not_evaluated"}


@pytest.mark.parametrize("ignored", [False, True])
def test_verify_without_a_committed_report_names_the_command(repo, ignored):
    if ignored:
        analyse(repo)
        repo.write(".gitignore", "*.json\n")
    verified = repo.run("check", "--verify", "--json")
    assert (verified.code, verified.reasons) == (4, {"not_evaluated"})
    assert f"antemortem run {PLAN}" in verified.json["next"]["instruction"]


def test_lines_that_an_edit_pushes_out_of_their_listed_range_have_only_moved(repo):
    repo.plan(files=["app.py:7-11"])
    analyse(repo)
    repo.write("app.py", "import os\n" + SOURCE)
    assert states(lint(repo)) == {"t1": "moved", "t2": "moved"}
    assert repo.check("--verify").code == 0
    repo.write("app.py", "import os\n" + SOURCE.replace("with LOCK:", "if amount:"))
    assert states(lint(repo))["t2"] == "changed"


def test_a_trap_is_shown_in_the_plans_words_whatever_the_report_has(repo):
    analyse(repo)
    edit(repo, first(hypothesis="Something harmless."))
    assert repo.check("--verify").item("t1")["hypothesis"] == answers.TRAPS[0]


def test_a_plan_outside_the_repository_lints_and_is_told_how_to_verify(repo):
    outside = repo.write("../outside.md", answers.plan())
    assert repo.run("run", outside).code == repo.run("lint", outside).code == 0
    [blocker] = repo.run("check", outside, "--verify", "--json").json["blocking"]
    assert "antemortem run" not in blocker["fix"]
