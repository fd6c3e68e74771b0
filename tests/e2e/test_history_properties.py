"""Two properties of seeded, random histories. `HISTORY_SEEDS=500` tries more of them."""

import json
import os
import shutil
from random import Random

import pytest

from tests.support import answers as a
from tests.support.histories import QuickBranch
from tests.support.project import PLAN, Repo

SEEDS = range(int(os.environ.get("HISTORY_SEEDS", "8")))
HEAD = "from acl import audit, require_admin\n\n\ndef delete(user, doc):\n"
CHECK, DESTROY, MAIL = (
    "    require_admin(user)\n    audit(user)\n",
    "    doc.destroy(now=True)\n",
    "    mail(doc.owner)\n",
)
SCALED, CALLER = "def ratio(total, count, scale):", "DAILY = ratio(10, 2)"
NO_MAIL, DROP = "Send no mail.", "Drop the ledger."
TRAP, MAILS, BREAKS, WIPES = "Anybody can delete.", "The owner is mailed.", "A caller breaks.", "The ledger is lost."
GUARD = f"t1: {a.REMEDY}"


@pytest.fixture
def branch(tmp_path):
    with Repo(tmp_path / "repo") as repo:
        yield QuickBranch(repo)


def quote(words, path="job.py"):
    return {"path": path, "quote": words.strip(), "line": 0}


class PureModel:
    """Its verdict on each risk follows from the plan and the code as they are now, and from nothing else."""

    def __init__(self, root):
        self.root = root

    def __call__(self, prompt):
        if prompt.kind not in ("classification", "revision", "review"):
            return a.script()(prompt)
        verdicts = self.on_code() if prompt.kind == "review" else self.on_plan()
        known = {each["id"]: each.get("statement") or each.get("trap") for each in reversed(a.listed(prompt))}
        asked = {each["id"]: known[each["id"]] for each in a.asked(prompt)}
        items = [self.item(id, *verdicts.get(statement, (None, None))) for id, statement in asked.items()]
        new = [words for words, (real, _) in verdicts.items() if real and words not in (*asked.values(), TRAP)]
        return a.answer(*items, *(a.risk(words, "high", evidence=[verdicts[words][1]]) for words in new))

    def item(self, id, real, evidence):
        if evidence is None:
            return a.unresolved(id)
        return (a.real if real else a.ghost)(id, evidence=[evidence])

    def on_plan(self):
        wipes = DROP in self.text(PLAN)
        return {TRAP: (True, a.DIVISION), WIPES: (wipes, a.LOCKING if wipes else a.step(DROP))}

    def on_code(self):
        job, app, harmless = self.text("job.py"), self.text("app.py"), quote(HEAD.splitlines()[0])
        unguarded = CHECK not in job.partition(DESTROY)[0]
        mails = MAIL in job and NO_MAIL in self.text(PLAN)
        breaks = SCALED in app and CALLER in self.text("daily.py")
        return {
            TRAP: (unguarded, quote(DESTROY if unguarded else CHECK)),
            MAILS: (mails, quote(MAIL) if mails else harmless),
            BREAKS: (breaks, quote(SCALED, "app.py") if breaks else harmless),
        }

    def text(self, path):
        file = self.root / path
        return file.read_text() if file.exists() else ""


def files_of(state):
    body = {"before": CHECK + DESTROY, "behind": DESTROY + CHECK, "nowhere": DESTROY}[state["check"]]
    spec = " ".join([a.SPEC, *state["sentences"]])
    return {
        PLAN: a.plan(spec, traps=[TRAP], guards=[GUARD] * state["guard"]),
        "job.py": HEAD + body + MAIL * state["mail"],
        "app.py": a.SOURCE.replace("def ratio(total, count):", SCALED) if state["scaled"] else a.SOURCE,
        "other.py": f"OTHER = {state['other']}\n",
    }


CHOICES = {
    "check": ["before", "before", "behind", "nowhere"],
    "sentences": [[], [NO_MAIL], ["Log each key."], [DROP], [NO_MAIL, "Much else is done in quite new words. " * 4]],
    "guard": [True, False],
    "mail": [True, False],
    "scaled": [True, False],
    "other": range(100),
}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_history_that_ends_green_is_green_from_an_empty_store_too(branch, tmp_path, seed):
    dice = Random(seed)
    branch.answer(PureModel(branch.repo.root))
    states = [{key: dice.choice(values) for key, values in CHOICES.items()} | {"check": "before", "sentences": []}]
    results = [branch.push(files_of(states[0]))]
    assert results[0].code == 0
    for _ in range(6):
        move = dice.choice([*CHOICES, "check", "sentences", "revert", "rebase"])
        if move == "rebase":
            branch.rewrite(base={"daily.py": f"from app import ratio\n\n{dice.choice([CALLER, CALLER, ''])}\n"})
        edit = {move: dice.choice(CHOICES[move])} if move in CHOICES else {}
        states.append(dice.choice(states) if move == "revert" else states[-1] | edit)
        result = branch.push(files_of(states[-1]))
        assert result.code in (0, 4) and "not_evaluated" not in result.reasons, result.blocking
        if result.code == 0:
            [store] = branch.repo.root.glob("**/answers")
            shutil.move(store, tmp_path / "kept")
            assert branch.check().code == 0, json.dumps(states)
            shutil.rmtree(store)
            shutil.move(tmp_path / "kept", store)


@pytest.mark.parametrize("seed", SEEDS)
def test_asking_again_clears_no_blocker(branch, seed):
    """The model quotes any line that was there when the risk was raised. Of newer lines, only it can judge."""
    dice, job = Random(seed), HEAD + DESTROY + CHECK + MAIL
    lines = [*(quote(line) for line in job.splitlines() if line), a.DIVISION, a.LOCKING, a.INVENTED, a.step(a.SPEC)]

    def anything(id):
        label, severity = dice.choice(["GHOST"] * 4 + ["REAL", "UNRESOLVED", "NOT_YET"]), dice.choice(["low", "high"])
        return a.item(id, label, dice.sample(lines, dice.randint(1, 2)), severity=severity)

    found = a.risk(TRAP, "high", evidence=[quote(DESTROY)])
    assert branch.push({PLAN: a.plan(), "job.py": job}, review=a.answer(found)).blockers == {TRAP}
    branch.script(review=a.for_each(anything), revision=a.for_each(anything))
    for number in range(6):
        move = dice.choice(["again", "code", "code", "plan", "rebase", "model", "second change"])
        if move == "rebase":
            branch.rewrite(base={"far.py": f"FAR = {number}\n"})
        elif move == "model":
            branch.repo.env["ANTEMORTEM_MODEL"] = f"another-model-{number}"
        elif move == "second change":
            branch.begin(with_commits=True)
        edits = {
            "code": {f"other{dice.randrange(2)}.py": f"X = {number}\n"},
            "plan": {PLAN: a.plan(f"{a.SPEC} {number}")},
        }
        result = branch.push(edits.get(move))
        assert TRAP in result.blockers, (move, result.blocking)
