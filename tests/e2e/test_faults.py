"""A seeded storm of provider faults through `antemortem check`."""

import faulthandler
import itertools
import random
import sys
from collections import Counter

import pytest

from antemortem_action.llm import retry
from tests.support import answers
from tests.support.fake_model.calls import KEY, SETUPS, check_with
from tests.support.fake_model.faults import SLOW
from tests.support.fake_model.server import Fault
from tests.support.project import Repo

RUNS = 24
FAULTS_PER_SETUP = 100
POISON = "Only a failed reply says this."
POISONED = answers.script(
    classification=answers.classification(answers.ghost("t1", note=POISON), answers.ghost("t2", note=POISON)),
    risks=answers.risks(answers.risk(POISON, severity="low")),
)
QUICK = [fault for fault in Fault if fault not in SLOW]


class Storm:
    """A fault depends on the seed, the task and the attempt, and so not on the order in which threads arrive.

    Each carries a valid answer that would pass the plan. `answered` lists the tasks that got a sound reply.
    """

    def __init__(self, seed, sound, faults):
        self.seed, self.sound, self.faults = seed, sound, faults
        self.rate = random.Random(seed).choice([0.3, 0.6, 0.9])
        self.attempts = Counter()
        self.answered = []

    def __call__(self, prompt):
        self.attempts[prompt.task] += 1
        dice = random.Random(f"{self.seed} {self.attempts[prompt.task]} {prompt.task}")
        if dice.random() < self.rate:
            return dice.choice(self.faults).carrying(POISONED(prompt))
        self.answered.append(prompt.kind)
        return self.sound(prompt)


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setattr(retry, "FIRST_DELAY", 0.001)
    faulthandler.dump_traceback_later(300, exit=True, file=sys.__stderr__)
    with Repo(tmp_path / "repo") as repo:
        repo.write("app.py", answers.SOURCE)
        repo.plan(frontmatter="verdict_threshold: 3")
        repo.commit()
        yield repo
    faulthandler.cancel_dump_traceback_later()


def check(repo, setup, *flags):
    return check_with(repo, setup, "--max-tokens", 1000, *flags)


@pytest.mark.parametrize("setup", SETUPS)
def test_no_fault_gives_a_pass_for_unevaluated_work_a_hang_or_a_traceback(repo, setup, tmp_path):
    for run in itertools.count():
        if run >= RUNS and sum(bool(prompt.fault) for prompt in repo.server.prompts) >= FAULTS_PER_SETUP:
            break
        flawed, slow = run % 2, run % 15 == 14
        sound = answers.script(classification=answers.STOPPED) if flawed else answers.script()
        faults = [*SLOW, Fault.THROTTLED] if slow else random.Random(f"{setup} {run}").sample(QUICK, 3)
        repo.answer = storm = Storm(f"{setup} {run}", sound, faults)
        store = ["--store", tmp_path / f"store-{run}"]
        outcome = check(repo, setup, *store, "--timeout", 0.3 if slow else 120)

        story = (run, [(prompt.kind, prompt.fault) for prompt in outcome.prompts], outcome.err, outcome.out)
        assert not any(word in outcome.out + outcome.err for word in ("Traceback", POISON, KEY)), story
        assert outcome.code in (0, 1, 2, 4), story
        assert outcome.json["ok"] == (outcome.code == 0), story
        evaluated = "classification" in storm.answered and storm.answered.count("risks") >= 3
        if not evaluated:
            assert "not_evaluated" in outcome.reasons, story
        if flawed or not evaluated:
            assert outcome.code != 0, story

        if run % 10 < 2:
            repo.answer = sound
            healed = check(repo, setup, *store)
            assert (healed.code, POISON in healed.out) == (4 if flawed else 0, False), story


@pytest.mark.parametrize("fault", [Fault.THROTTLED, Fault.DROPPED_MID_STREAM, Fault.IGNORES_SCHEMA])
def test_a_sound_plan_passes_when_each_call_fails_once(repo, fault):
    seen, sound = set(), answers.script()

    def answer(prompt):
        repeated = any(task in prompt.task for task in list(seen))
        seen.add(prompt.task.rpartition("Answer kind:")[0].strip())
        return sound(prompt) if repeated else fault.carrying(POISONED(prompt))

    repo.answer = answer
    outcome = check(repo, "anthropic")
    assert (outcome.code, POISON in outcome.out) == (0, False)
    assert len(outcome.prompts) == 2 * sum(prompt.fault is fault for prompt in outcome.prompts) >= 10


@pytest.mark.parametrize("fault", Fault)
def test_a_fault_on_every_call_blocks_with_a_cause_and_a_fix(repo, fault):
    repo.answer = lambda prompt: fault.carrying(POISONED(prompt))
    outcome = check(repo, "anthropic", "--timeout", 0.2 if fault in SLOW else 120)
    assert (outcome.code, outcome.reasons) == (4, {"not_evaluated"})
    assert all(blocker["message"] and blocker["fix"] for blocker in outcome.json["blocking"])
