"""`hook claude`, given Claude Code's events. tests/e2e/test_claude_code.py runs it inside the real program."""

import os
from pathlib import Path

import pytest

from antemortem_action import limits
from tests.support import answers
from tests.support.coding_agents import only_git
from tests.support.fake_model.server import Fault
from tests.support.hook import FINDS_RISK, PLAN, RISK, approve, event, with_offered_guard


@pytest.fixture(autouse=True)
def no_agent_installed(repo):
    repo.env["PATH"] = str(only_git(Path(repo.env["HOME"])))


class Said:
    def __init__(self, outcome):
        assert (outcome.code, outcome.err) == (0, "")
        output = outcome.json if outcome.out else {}
        decision = output.get("hookSpecificOutput")
        assert decision is None or decision["permissionDecision"] == "deny"
        self.denial = decision and decision["permissionDecisionReason"]
        self.message = output.get("systemMessage")
        self.kinds = outcome.kinds


def submit(repo, *flags, stdin=None, provider="anthropic", **fields):
    flags = (f"--provider={provider}", *flags) if provider else flags
    return Said(repo.spawn("hook", "claude", *flags, stdin=event(repo, **fields) if stdin is None else stdin))


def test_a_sound_plan_goes_on_and_the_project_stays_as_it_was(repo):
    before = repo.git("status", "--porcelain", "-uall")
    said = submit(repo)
    assert not said.denial and "nothing blocks" in said.message
    assert "return total / count" in repo.server.prompts[0].text
    assert repo.git("status", "--porcelain", "-uall") == before


def test_a_blocked_plan_goes_back_and_passes_with_the_offered_line_for_at_most_one_call(repo):
    repo.answers(classification=FINDS_RISK)
    said = submit(repo)
    assert all(part in said.denial for part in (RISK, "app.py:7", "return total / count", answers.REMEDY))
    assert RISK in said.message
    revised = submit(repo, plan=with_offered_guard(said.denial))
    assert not revised.denial and f"Promised (high): {RISK}" in revised.message
    assert revised.kinds in ([], ["revision"])


def test_a_step_that_has_to_change_is_one_revision(repo):
    fix = "Call `ratio` only for keys that have events."
    found = answers.new_trap(RISK, evidence=[answers.DIVISION], remediation=fix, fix_kind="amend")
    closed = answers.for_each(lambda id: answers.ghost(id, [answers.step(fix, "claude-code-plan.md")]))
    repo.answers(classification=answers.classification(new_traps=[found]), revision=closed)
    assert f"change the step that causes it to: {fix}" in submit(repo).denial
    revised = submit(
        repo, plan=PLAN.replace(", which calls `ratio` for every key, also for keys without events.", f". {fix}")
    )
    assert (revised.denial, revised.kinds) == (None, ["revision"])


def test_the_user_is_shown_a_risk_that_the_agent_accepts(repo):
    repo.answers(classification=FINDS_RISK)
    id = submit(repo).denial.partition(" (high)")[0].split()[-1]
    said = submit(repo, plan=f"{PLAN}\n## Accepted risks\n\n- {id}: Every key has events at our scale.\n")
    assert not said.denial and f"not prevented: {RISK} Reason: Every key has events" in said.message


def test_denials_are_bounded_and_an_unchanged_plan_costs_nothing(repo):
    repo.answers(classification=FINDS_RISK)
    tries = [submit(repo) for _ in range(limits.HOOK_DENIALS + 2)]
    assert [bool(said.denial) for said in tries] == [True] * limits.HOOK_DENIALS + [False, False]
    assert all("STILL BLOCKED" in said.message and RISK in said.message for said in tries[-2:])
    assert not any(said.kinds for said in tries[1:])


def test_blockers_reach_neither_another_conversation_nor_the_plan_after_an_approval(repo):
    repo.answers(classification=FINDS_RISK)
    assert submit(repo).denial
    repo.answers()
    assert not submit(repo, session="../second", plan=f"{PLAN}\nLog it.\n").denial
    assert submit(repo, plan=f"{PLAN}\nTime it.\n").denial
    approve(repo)
    assert not submit(repo, plan=f"{PLAN}\nMail it.\n").denial


def test_the_policy_applies_from_a_subfolder(repo):
    repo.write(".antemortem.toml", "[premortem]\nenabled = false\n")
    folder = repo.write("docs/notes.txt", "").parent
    assert submit(repo, cwd=str(folder)).kinds == ["classification"]
    assert "return total / count" in repo.server.prompts[0].text


def test_many_long_findings_fit_what_claude_code_takes(repo):
    texts = [f"Risk {n}: " + f"\U0001f4a5\x1b{n} " * 200 for n in range(30)]
    found = [answers.new_trap(text, remediation=f"Prevent {text}") for text in texts]
    repo.answers(classification=answers.classification(new_traps=found))
    said = submit(repo)
    for text in (said.denial, said.message):
        assert len(text.encode("utf-16-le")) // 2 <= 10_000 and "did not fit" in text and "\x1b" not in text


@pytest.mark.parametrize(
    ("flags", "fault", "words"),
    [
        ((), Fault.BAD_KEY, "key"),
        (("--timeout", "0.5"), Fault.SILENT, "timeout"),
        (("--no-such-flag",), None, "--no-such-flag"),
        (("--provider", "agent"), None, "plan mode"),
        (("--store", "app.py/inside"), None, "could not be written"),
    ],
)
def test_a_failure_is_shown_and_denies_nothing(repo, flags, fault, words):
    repo.answer = lambda prompt: fault
    said = submit(repo, *flags)
    assert not said.denial and "NOT CHECKED" in said.message and words in said.message


@pytest.mark.parametrize("stdin", ["", "[]", "{}", "\ufeff{", '{"tool_input": 1}'])
def test_a_broken_event_is_shown(repo, stdin):
    assert "NOT CHECKED" in submit(repo, stdin=stdin).message


def test_an_empty_plan_a_lost_folder_and_a_broken_policy_are_shown(repo):
    assert "no plan" in submit(repo, plan=" \n").message
    assert "does not exist" in submit(repo, cwd=str(repo.root / "gone")).message
    repo.write(".antemortem.toml", "review = ")
    assert ".antemortem.toml" in submit(repo).message


def test_without_anthropic_s_key_claude_code_answers_and_no_other_vendor(repo):
    del repo.env["ANTHROPIC_API_KEY"]
    repo.env |= {"OPENAI_API_KEY": "test-key", "OPENAI_BASE_URL": repo.server.url}
    said = submit(repo, provider=None)
    assert "`claude` is not on the PATH" in said.message and not said.kinds
    assert submit(repo, "--model", "some-model", provider="openai").kinds


def test_a_stray_key_gets_no_code_since_claude_code_may_have_another_login(repo):
    assert "claude-cli would check" in repo.run("hook", "install", "claude").out
    said = submit(repo, provider=None)
    assert "`claude` is not on the PATH" in said.message and not said.kinds


def test_another_tool_is_let_alone(repo):
    said = submit(repo, tool_name="Bash")
    assert (said.message, said.denial, said.kinds) == (None, None, [])


def test_conversations_of_long_ago_are_cleared_away(repo):
    submit(repo, plan="")
    old = repo.write("../.cache/antemortem/conversations/claude-old/denials", "1").parent
    recent = repo.write("../.cache/antemortem/conversations/claude-recent/denials", "1").parent
    os.utime(old, (0, 0))
    submit(repo, plan="")
    assert not old.exists() and recent.exists()


def test_the_home_folder_is_no_project(repo):
    assert "is no project" in submit(repo, cwd=repo.env["HOME"]).message and not repo.server.prompts
