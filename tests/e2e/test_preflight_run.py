"""`preflight run`: how few commands it takes, and where it stops."""

import json
from pathlib import Path

import pytest

from antemortem_action.committed import attestation
from tests.support import answers
from tests.support.preflight import CONFIG, FINDS, FIX, FIXED, QUOTE, Clone, shown

TOKEN = "ghp_" + "a1B2" * 9
RELEASED = Path(__file__).parents[1] / "fixtures/preflight-v1"


@pytest.fixture
def clone(tmp_path):
    return Clone.first(tmp_path)


def test_a_clean_branch_takes_three_commands_and_stops_before_the_push(clone):
    waiting = clone.follow(clone.begin())
    assert waiting.json["state"] == "CONFIRM" and not clone.on_remote("work")
    assert clone.follow(waiting).json["state"] == "PUSHED" and clone.commands == 3
    stages = clone.do("verify").json["data"]["attestation"]["stages"]
    assert [stage["status"] for stage in stages.values()] == ["skipped", "green", "green", "green", "green"]


def test_a_clean_branch_with_a_plan_takes_at_most_five(clone):
    worries = [
        answers.risk(),
        answers.risk("Writers wait.", remediation="Copy the totals.", evidence=[answers.LOCKING]),
    ]
    clone.answers(risks=answers.risks(*worries))
    clone.plan()
    clone.commit()
    assert clone.walk(outcome=clone.begin()).json["state"] == "PUSHED"
    assert clone.commands <= 5 and {"classification", "risks", "review"} <= set(clone.asked)


def test_a_plans_risk_that_the_code_handles_needs_no_guard_line(clone):
    handled = answers.ghost("t1", [{"path": "app.py", "quote": "if count == 0:", "line": 7}])
    clone.answers(classification=answers.NEEDS_GUARD, review=answers.answer(handled))
    clone.plan()
    clone.change(
        "app.py",
        answers.SOURCE.replace("    return total /", "    if count == 0:\n        return 0\n    return total /"),
    )
    pushed = clone.walk(outcome=clone.begin()).json
    assert pushed["state"] == "PUSHED"
    assert pushed["data"]["gaps"] == ["Self-reported by the author or their agent: recon, review, docs."]


def test_without_a_key_the_agent_judges_unless_a_provider_is_named(clone):
    del clone.env["ANTHROPIC_API_KEY"], clone.env["ANTHROPIC_BASE_URL"]
    assert clone.do("run", "--intent", "Add a feature", "--provider", "anthropic").reasons == {"not_evaluated"}
    assert QUOTE["quote"] in shown(clone.do("run"))


def test_a_fix_takes_two_more(clone):
    clone.answers(review=FINDS)
    blocked = clone.follow(clone.begin())
    assert (blocked.code, blocked.reasons) == (4, {"code_has_risk"})
    clone.change("feature.py", FIX)
    clone.answers(review=FIXED)
    waiting = clone.follow(clone.follow(blocked))
    assert clone.follow(waiting).json["state"] == "PUSHED" and clone.commands == 5


def test_a_failed_test_and_its_fix_take_two_more(tmp_path):
    clone = Clone.first(tmp_path, '[preflight]\nlint = "true"\ntest = "grep -q 2 feature.py"\n')
    failed = clone.walk(outcome=clone.begin())
    assert failed.reasons == {"test_failed"}
    clone.change("feature.py", "def feature():\n    return 2\n")
    assert clone.walk(outcome=clone.follow(failed)).json["state"] == "PUSHED" and clone.commands == 5


def test_missing_commands_are_skipped_only_with_a_reason_which_is_asked_for_once(tmp_path):
    clone = Clone.first(tmp_path, "")
    stopped = clone.follow(clone.begin())
    assert stopped.json["state"] == "LINT" and "stage skip lint" in stopped.json["next"]["command"]
    assert "stage skip test" in clone.do("stage", "skip", "lint", "--reason", "has no linter").json["next"]["command"]
    assert clone.follow(clone.do("stage", "skip", "test", "--reason", "has no tests")).json["state"] == "CONFIRM"
    clone.change("more.py", "x = 1\n")
    again = clone.do("run", "--provider", "agent")
    assert {"Skipped lint: has no linter", "Skipped test: has no tests"} <= set(
        clone.follow(again).json["data"]["gaps"]
    )


def test_a_reason_does_not_skip_a_command_that_is_set_later(tmp_path):
    clone = Clone.first(tmp_path, "")
    clone.reviewed()
    clone.do("stage", "skip", "lint", "--reason", "has no linter")
    clone.change(".antemortem.toml", '[preflight]\nlint = "false"\n')
    assert clone.walk().reasons == {"lint_failed"}


def test_run_alone_passes_no_review_and_an_answer_for_an_earlier_commit_is_not_used(clone):
    first = clone.begin()
    assert clone.begin().json["state"] == "AWAITING_ANSWERS"
    clone.change("feature.py", "other = 1\n")
    assert "other = 1" in shown(clone.follow(first))


def test_the_shared_flags_are_carried_to_the_next_command_and_to_status(clone):
    command = clone.begin("--fresh", "--max-tokens", "900").json["next"]["command"]
    assert command == "antemortem preflight run --max-tokens 900 --provider agent --json"
    assert clone.do("status").json["next"]["command"] == command


def test_the_next_command_finds_the_same_store_from_any_folder(clone):
    command = clone.begin("--store", "../store").json["next"]["command"]
    assert f"--store {clone.root}/../store" in command


def test_without_a_run_it_asks_for_the_intent(clone):
    for flags in ([], ["--rebase"], ["--intent", "<what the change is for>"]):
        assert "run --intent" in clone.do("run", *flags).json["next"]["command"]


def test_secrets_in_output_intent_and_findings_reach_no_reply_state_or_note(tmp_path):
    clone = Clone.first(tmp_path, '[preflight]\nlint = "cat ../output; test -e ../fine"\ntest = "true"\n')
    key = ["-----BEGIN PRIVATE KEY-----", *["MIIEv" + "a1B2" * 15] * 200, "-----END PRIVATE KEY-----"]
    clone.write("../output", "\n".join([*key, f"\x1b[31m{TOKEN}\x1b[0m", "the end"]))
    first = clone.do("run", "--intent", f"Use {TOKEN}", "--provider", "agent")
    clone.answers(review=answers.risks(answers.risk(f"It sends {TOKEN}.", "low", evidence=[QUOTE])))
    failed = clone.follow(first)
    clone.write("../fine", "")
    clone.follow(failed)
    [state] = clone.root.glob(".git/antemortem-preflight/*.json")
    seen = first.out + failed.out + state.read_text() + clone.do("verify").out
    assert "the end" in seen and "It sends" in seen and "a1B2a1B2" not in seen


def test_a_version_1_attestation_still_verifies():
    data = (RELEASED / "note.json").read_bytes()
    note = json.loads(data)
    checked = attestation.check(data, note["commit"], note["tree"])
    assert checked.fault is None and checked.gaps[0] == "Self-reported by the author or their agent: review, docs."


def test_a_version_1_run_has_to_be_started_again_and_says_so(clone):
    clone.start()
    [state] = clone.root.glob(".git/antemortem-preflight/*.json")
    state.write_bytes((RELEASED / "run.json").read_bytes())
    resumed = clone.do("run", "--provider", "agent")
    assert resumed.code == 3 and "another version" in resumed.json["error"]["message"]
    assert "run --intent" in resumed.json["next"]["command"]
    assert "another version" in clone.begin().json["data"]["notices"][0]


class TestPullRequest:
    """A stand-in `gh` records what it is given. git sends the hosted URLs to the bare repository."""

    URL = "https://github.localhost/acme/shop/pull/7"

    def hosted(self, clone, url="https://github.localhost/acme/shop.git", remote="origin", gh=f"echo {URL}"):
        clone.env["GH_HOST"] = "github.localhost"
        clone.git("config", f"remote.{remote}.url", url)
        clone.git("config", f"remote.{remote}.fetch", f"+refs/heads/*:refs/remotes/{remote}/*")
        clone.git("config", "--add", f"url.{clone.remote}.insteadOf", url)
        clone.program("gh", f'echo "$@" >> ../gh-arguments; cat > ../gh-body; {gh}')
        return clone.root.with_name("gh-arguments")

    @pytest.mark.parametrize(
        "url",
        [
            "https://me:secret@github.localhost/acme/shop.git",
            "git@github.localhost:acme/shop.git",
            "ssh://git@github.localhost:22/acme/shop",
        ],
    )
    def test_by_default_the_compare_url_is_given_and_gh_is_not_run(self, clone, url):
        arguments = self.hosted(clone, url)
        clone.git("branch", "-m", "fix/a#b")
        link = clone.walk(outcome=clone.begin()).json["data"]["push"]["compare_url"]
        assert link == "https://github.localhost/acme/shop/compare/main...fix/a%23b?expand=1"
        assert link in clone.run("preflight", "status").out and not arguments.exists()

    def test_it_is_announced_opened_after_the_push_and_opened_once(self, clone):
        arguments = self.hosted(clone)
        waiting = clone.walk("CONFIRM", clone.begin("--pr"))
        assert waiting.json["data"]["push"]["opens_pull_request"] and not arguments.exists()
        assert clone.follow(waiting).json["data"]["push"]["pull_request"] == self.URL
        clone.do("run", "--pr")
        [given] = arguments.read_text().splitlines()
        assert "create --repo github.localhost/acme/shop --base main --head work --title Change feature.py" in given
        body = arguments.with_name("gh-body").read_text()
        assert "Add a feature" in body and "Self-reported" in body

    def test_one_that_exists_is_found(self, tmp_path):
        clone = Clone.first(tmp_path, CONFIG + "pull_request = true\n")
        self.hosted(
            clone, gh=f"printf 'a pull request for branch \"work\" already exists:\\n{self.URL}\\n' >&2; exit 1"
        )
        assert clone.walk().json["data"]["push"]["pull_request"] == self.URL

    def test_a_failure_of_gh_keeps_the_push_says_why_and_can_be_tried_again(self, clone):
        self.hosted(clone, gh="echo 'not logged in' >&2; exit 4")
        data = clone.walk(outcome=clone.begin("--pr")).json["data"]
        assert clone.on_remote("work") and "not logged in" in data["notices"][0] and data["push"]["compare_url"]
        clone.program("gh", f"echo {self.URL}")
        assert clone.do("run").json["data"]["push"]["pull_request"] == self.URL

    def test_from_a_fork_it_goes_to_the_repository_of_the_base(self, clone):
        self.hosted(clone, "https://github.localhost/me/shop.git")
        arguments = self.hosted(clone, remote="upstream")
        clone.walk(outcome=clone.begin("--pr", "--base", "upstream/main"))
        assert "--repo github.localhost/acme/shop --base main --head me:work" in arguments.read_text()

    def test_another_forge_gets_no_link_and_no_gh(self, clone):
        arguments = self.hosted(clone, "https://forge.localhost/acme/shop.git")
        data = clone.walk(outcome=clone.begin("--pr")).json["data"]
        assert "No pull request" in data["notices"][0] and not data["push"]["compare_url"] and not arguments.exists()
