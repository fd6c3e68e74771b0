"""Sound reports that are still too little for the gate."""

import pytest

from tests.support import answers
from tests.support.answers import SOURCE, classification, ghost
from tests.support.artifacts import OFFERED, analyse, forge, lint, states
from tests.support.project import PLAN


def asks_for_a_file(prompt):
    if "LIMIT_OF_KEYS" in prompt.text:
        return classification(ghost("t1", [{"path": "other.py", "quote": "LIMIT_OF_KEYS = 3", "line": 1}]), ghost("t2"))
    return classification(answers.unresolved("t1"), ghost("t2"), lookups=[{"path": "other.py"}])


def test_a_followed_file_is_evidence_and_a_run_that_did_not_follow_is_too_light(repo):
    repo.write("other.py", "LIMIT_OF_KEYS = 3\n")
    repo.git("add", "other.py")
    analyse(repo, "--premortem", classification=asks_for_a_file)
    assert repo.check("--verify").reasons == {"not_evaluated"}
    analyse(repo, classification=asks_for_a_file)
    assert states(lint(repo)) == {"t1": "intact", "t2": "intact"}
    assert repo.check("--verify").code == 0
    repo.write("other.py", "import os\nLIMIT_OF_KEYS = 3\n")
    assert (states(lint(repo))["t1"], lint(repo).document["report"]["edited_files"]) == ("moved", ["other.py"])


def test_the_teams_notes_are_evidence(repo):
    repo.write("AGENTS.md", "Only one writer ever runs.\n")
    repo.commit()
    quote = {"path": "AGENTS.md", "quote": "Only one writer ever runs.", "line": 1}
    analyse(repo, classification=classification(ghost("t1"), ghost("t2", [quote])))
    assert (states(lint(repo))["t2"], repo.check("--verify").code) == ("intact", 0)


@pytest.mark.parametrize(
    ("flags", "policy", "frontmatter", "needed"),
    [
        (["--follow"], "", "", "--premortem"),
        (["--premortem"], "critic = true", "", "--critic"),
        (["--premortem"], "[premortem]\nrounds = 3", "", "--premortem"),
        (["--premortem"], "[premortem]\nrounds = 2", "rounds: 1", "frontmatter"),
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


def test_code_beside_a_guarded_plan_passes_and_is_said_to_be_unreviewed(repo):
    repo.plan(guards=[OFFERED])
    analyse(repo, classification=answers.NEEDS_GUARD)
    repo.write("app.py", SOURCE + "\nLIMIT = 3\n")
    verified = repo.run("check", "--verify", "--json")
    assert (verified.code, verified.prompts, bool(verified.json["data"]["review"]["skipped"])) == (0, [], True)


def test_a_merged_plan_is_verified_again_only_if_more_than_its_ticks_change(repo):
    repo.plan(spec=f"- [ ] {answers.SPEC}", guards=[OFFERED])
    analyse(repo, classification=answers.NEEDS_GUARD)
    repo.commit()
    repo.git("checkout", "-q", "-b", "work")
    repo.write("app.py", SOURCE.replace("total / count", "total / count if count else 0"))
    repo.plan(spec=f"- [x] {answers.SPEC}", guards=[OFFERED])
    verified = repo.run("check", "--verify", "--json")
    assert (verified.code, verified.document["state"]) == (0, "merged")
    repo.plan(spec=f"- [x] {answers.SPEC}")
    assert "invalid_document" in repo.run("check", "--verify", "--json").reasons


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
    forge(repo, lambda risks: risks[0].update(statement="Something harmless."))
    assert repo.check("--verify").item("t1")["statement"] == answers.TRAPS[0]


def test_a_plan_outside_the_repository_lints_and_is_told_how_to_verify(repo):
    outside = repo.write("../outside.md", answers.plan())
    assert repo.run("run", outside).code == repo.run("lint", outside).code == 0
    [blocker] = repo.run("check", outside, "--verify", "--json").json["blocking"]
    assert "antemortem run" not in blocker["fix"]
