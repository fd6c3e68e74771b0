"""No cap is passed, by the server's own bill."""

import json
import random
import threading

import pytest

from antemortem_action import limits
from antemortem_action.analysis import warmup
from antemortem_action.llm import prices
from antemortem_action.ports import Usage
from tests.support import answers as a
from tests.support.fake_model.server import Fault, Raw

UNPRICED = ("--model", "house-model")
LINE = "    total = compute_something(order.items, RATES[0])\n"


def billed(repo):
    return sum(prices.cost("anthropic", "claude-opus-5-5", prompt.usage) for prompt in repo.server.prompts)


def said(outcome):
    return " ".join(str(blocker) for blocker in outcome.json["blocking"])


def test_many_plans_keep_to_the_cap_of_the_run(repo):
    repo.write("big.py", LINE * 1000)
    plans = [repo.write(f"antemortem/{n}.md", a.plan(files=["app.py", "big.py"]) + f"\nStep {n}.\n") for n in range(8)]
    repo.server.output_tokens = 6000
    outcome = repo.run("check", *plans, "--json", "--max-run-cost", "2")
    assert outcome.reasons == {"not_evaluated"} and "`max-run-cost` of 2 USD" in said(outcome)
    assert 1 < billed(repo) <= 2


def test_calls_that_share_a_cap_wait_rather_than_cut_their_answers_off(repo):
    plans = [repo.write(f"antemortem/{n}.md", a.plan() + f"\nStep {n}.\n") for n in range(4)]
    repo.server.output_tokens, repo.server.latency = 10_000, 0.05
    outcome = repo.run("check", *plans, "--json", "--max-run-cost", "3")
    outputs = [prompt.usage.output for prompt in outcome.prompts]
    assert outputs.count(10_000) >= len(outputs) - 1 > 10


@pytest.mark.parametrize("seed", range(8))
def test_long_answers_and_broken_attempts_never_pass_a_cap(repo, seed):
    dice, script = random.Random(seed), a.script()
    cap = dice.choice([0.1, 0.5, 0.9, 2.0])
    repo.server.output_tokens = dice.choice([9000, 32_000])
    faults = [dice.choice([None, None, Fault.ENDS_EARLY, Fault.ERROR_MID_STREAM, Fault.EMPTY]) for _ in range(4)]
    repo.answer = lambda prompt: (faults and faults.pop()) or script(prompt)
    repo.check("--max-cost", cap)
    assert 0 < billed(repo) <= cap


def test_an_answer_that_a_cap_cuts_off_names_the_cap(repo):
    repo.server.output_tokens = 32_000
    outcome = repo.check("--max-cost", "0.5")
    assert outcome.reasons == {"not_evaluated"} and "Raise `max-cost`" in said(outcome)
    assert billed(repo) <= 0.5


def test_five_calls_on_200_kb_run_side_by_side_under_the_default_caps(repo):
    repo.write("big.py", LINE * (200_000 // len(LINE)))
    repo.plan(files=["app.py", "big.py"])
    script, others = a.script(), threading.Barrier(4, repo.server.released.set, timeout=20)

    def answer(prompt):
        """The first call writes the cache, and stays open until the other four are there."""
        if prompt is repo.server.prompts[0]:
            return Fault.STALLS
        if not repo.server.released.is_set():
            others.wait()
        return script(prompt)

    repo.answer = answer
    assert repo.check().code == 0


def test_they_stay_side_by_side_after_a_turn_of_lookups(repo):
    repo.write("big.py", LINE * (200_000 // len(LINE)))
    repo.plan(files=["app.py", "big.py"])
    script, other_four, first = a.script(), threading.Barrier(4, timeout=20), threading.Lock()

    def answer(prompt):
        if prompt.kind in ("classification", "risks"):
            if "# Your lookups" not in prompt.text:
                return a.look_up({"search": "LOCK"})
            # The first writes what they have found to the cache.
            if not first.acquire(blocking=False):
                other_four.wait()
        return script(prompt)

    repo.answer = answer
    assert repo.check().code == 0


def test_replies_that_use_up_a_cap_by_breaking_off_are_named(repo):
    repo.answer = lambda prompt: Fault.ENDS_EARLY
    outcome = repo.check("--max-cost", "0.7")
    assert all("ended before the answer did" in blocker["message"] for blocker in outcome.json["blocking"])
    assert "`max-cost`" in said(outcome)


@pytest.mark.parametrize("flag", ["--max-cost", "--max-run-cost"])
def test_a_cap_that_cannot_be_applied_is_an_error(repo, flag):
    outcome = repo.check(*UNPRICED, flag, "0")
    assert (outcome.reasons, outcome.prompts) == (
        {"not_evaluated"},
        [],
    ) and f"`{flag[2:]}` cannot be applied" in outcome.out


def test_without_a_price_a_budget_of_tokens_applies(repo, monkeypatch):
    monkeypatch.setattr(limits, "PLAN_TOKENS", 30_000)
    repo.server.output_tokens = 8000
    outcome = repo.check(*UNPRICED)
    assert outcome.reasons == {"not_evaluated"} and "30,000 tokens" in said(outcome)
    assert 0 < repo.server.usage.output < 30_000


def test_the_agent_provider_meets_no_cap(repo):
    assert repo.check("--provider", "agent", "--max-cost", "0").code == 3


def test_a_cache_that_has_expired_is_written_by_one_call_again(monkeypatch):
    order, now = warmup.Warmup(), [1000.0]
    monkeypatch.setattr(warmup.time, "monotonic", lambda: now[0])

    def goes_first_after(seconds):
        now[0] += seconds
        with order.turn() as let_others_go:
            return let_others_go is not None

    assert [goes_first_after(seconds) for seconds in (0, 200, 200, 280, 1)] == [True, False, False, True, False]


@pytest.mark.parametrize("usage", [{}, {"input_tokens": 3000}, {"output_tokens": 1}])
def test_the_default_caps_hold_when_the_server_does_not_report_all_tokens(repo, usage):
    def answer(prompt):
        content = [{"type": "text", "text": json.dumps(a.script()(prompt))}]
        return Raw(200, {"type": "message", "content": content, "stop_reason": "end_turn", "usage": usage})

    repo.answer = answer
    plans = [repo.write(f"antemortem/{n}.md", a.plan() + f"\nStep {n}.\n") for n in range(30)]
    outcome = repo.run("check", *plans, "--json")
    allowed = Usage(output=sum(prompt.body["max_tokens"] for prompt in outcome.prompts))
    assert 10 < prices.cost("anthropic", "claude-opus-5-5", allowed) <= limits.DEFAULT_MAX_RUN_COST
    assert outcome.reasons == {"not_evaluated"} and "did not report" in said(outcome)
