"""Seeded, arbitrary answers with true quotes, over a plan and code that keep changing."""

from random import Random

import pytest

from tests.support import answers as a
from tests.support.project import PLAN

STATEMENTS = ["The summary blocks writers.", "The summary blocks the writers for long.", "a\0 `|` <!-- @x ::a", a.SPEC]
LEVELS = ["low", "medium", "high", "high"]


def arbitrary(prompt, seed):
    random = Random(f"{seed}{prompt.task}")
    pick, ids = random.choice, [each["id"] for each in a.asked(prompt)]

    def item(id, label):
        return a.item(
            id,
            label,
            [pick([a.DIVISION, a.LOCKING])],
            statement=pick(STATEMENTS),
            severity=pick(LEVELS),
            fix_kind=pick(["guard", "guard", "amend", "none"]),
            fix=pick(["", "None", *STATEMENTS]),
            same_as=pick(["", "", "t1", *ids]),
        )

    new = [item("", "NEW") for _ in range(random.randint(0, 2))]
    return a.answer(*(item(id, pick(["REAL", "GHOST", "UNRESOLVED"])) for id in ids), *new)


def answers_to(outcome):
    """What each blocker says to do: paste its guard, or else waive it."""
    guards = [each["paste"][2:] for each in outcome.json["blocking"] if each["paste_under"] == "Guards"]
    waived = [each["item"] for each in outcome.json["blocking"] if each["paste_under"] != "Guards"]
    return {"guards": guards, "waivers": [f"{id}: we accept that for now" for id in waived]}


@pytest.mark.parametrize("seed", range(6))
def test_any_result_has_each_risk_once_and_a_way_to_green(repo, seed):
    random = Random(seed)
    repo.answer = lambda prompt: arbitrary(prompt, seed)
    for step in range(3):
        traps = random.sample([*a.TRAPS, *STATEMENTS[:2]], random.randint(1, 4))
        parts = {"spec": f"{a.SPEC} Step {step}.", "traps": traps}
        repo.plan(**parts)
        first, again = repo.check("--critic"), repo.check("--critic")
        assert again.json["blocking"] == first.json["blocking"]
        assert [each["hypothesis"] for each in first.document["classifications"]] == traps
        assert len({each["id"] for each in first.risks}) == len(first.risks)
        lines = answers_to(first)
        lines["waivers"] = [f"{line} in step {step}" for line in lines["waivers"]]
        repo.plan(**parts, **lines)
        assert repo.check("--critic").json["blocking"] == []
        assert (repo.run("run", PLAN, "--premortem", "--critic").code, repo.run("lint", PLAN).code) == (0, 0)


class History:
    """A branch on which the author does anything but fix a risk, and a model that raises some and closes none."""

    def __init__(self, repo, seed):
        self.repo, self.random, self.seed = repo, Random(seed), seed
        self.path, self.spec, self.traps = PLAN, a.SPEC, list(a.TRAPS)
        repo.git("switch", "-qc", "work")
        repo.write("summary.py", "from app import ratio\n")
        self.commits = [repo.commit()]
        repo.answer = self.answer

    def answer(self, prompt):
        random = Random(f"{self.seed}{prompt.text}")
        if prompt.kind in ("merge", "guards"):
            return a.SOUND["merge"] if prompt.kind == "merge" else a.guards_hold(prompt)
        proofless = [a.unresolved, lambda id: a.real(id, "low"), lambda id: a.ghost(id, [a.DIVISION])]
        if prompt.kind in ("debate", "review"):
            proofless = [a.unresolved, a.real]
        said = [random.choice([*proofless, a.real])(each["id"]) for each in a.asked(prompt)]
        number = random.randrange(1000)
        new = [a.risk(f"Failure {number}.", "high", remediation=f"Prevent failure {number}.")]
        return a.answer(*said, *(new if random.random() < 0.2 else []))

    def write(self, **lines):
        for old in (self.repo.root / "antemortem").glob("*.md"):
            old.unlink()
        self.repo.write(self.path, a.plan(spec=self.spec, traps=self.traps, **lines))

    def step(self, number):
        pick = self.random.choice
        move = pick(["edit", "rewrite", "trap", "shuffle", "rename", "drop", "force push", "code"])
        if move == "force push":
            self.repo.git("reset", "-q", "--hard", pick(self.commits))
            return
        if move == "code":
            self.repo.write(f"part{number}.py", f"PART = {number}\n")
        self.spec = {"edit": f"{self.spec} Also {number}.", "rewrite": f"Do thing {number} again. " * 9}.get(
            move, self.spec
        )
        self.path = f"antemortem/plan{number}.md" if move == "rename" else self.path
        if move == "trap":
            self.traps = [*self.traps[pick([0, 1]) :], f"Trap number {number} springs."]
        if move == "shuffle":
            self.random.shuffle(self.traps)
        self.write()
        if move == "drop":
            (self.repo.root / self.path).unlink()
        self.commits.append(self.repo.commit())


def open_blockers(outcome):
    ids = {each["item"] for each in outcome.json["blocking"]}
    return {words for risk in outcome.risks if risk["id"] in ids for words in (risk["statement"], *risk["also"])}


@pytest.mark.parametrize("seed", range(8))
def test_no_history_loses_an_open_blocker_and_each_ends_with_a_way_to_green(repo, seed):
    history, known = History(repo, seed), set()
    for number in range(8):
        outcome = repo.run("check", "--json")
        assert "not_evaluated" not in outcome.reasons
        assert known <= open_blockers(outcome)
        known = open_blockers(outcome)
        history.step(number)
    history.write()
    blocking = repo.run("check", "--json").json["blocking"]
    history.write(waivers=[f"{each['item']}: we accept that for now" for each in blocking])
    assert repo.run("check", "--json").json["blocking"] == []


def arbitrary_review(prompt, seed, lines):
    random = Random(f"{seed}{prompt.task}")
    pick, ids = random.choice, [each["id"] for each in a.asked(prompt)]

    def item(id, label):
        quote = pick([each for each in lines if each["quote"] in prompt.text])
        more = {"statement": pick(STATEMENTS), "fix": pick(["", *STATEMENTS]), "same_as": pick(["", "", "t1", *ids])}
        return a.item(id, label, [quote], severity=pick(LEVELS), **more)

    new = [item("", "NEW") for _ in range(random.randint(0, 2))]
    return a.answer(*(item(id, pick(["REAL", "GHOST", "UNRESOLVED", "NOT_YET"])) for id in ids), *new)


@pytest.mark.parametrize("seed", range(3))
def test_any_review_of_two_plans_is_stable_and_can_be_waived(repo, seed):
    random, lines = Random(seed), []
    repo.git("switch", "-qc", "work")
    repo.answer = lambda p: arbitrary_review(p, seed, lines) if p.kind == "review" else arbitrary(p, seed)
    specs = {PLAN: a.SPEC, "antemortem/other.md": "Log every call of ratio, with its count."}

    def check(guards=(), waived=()):
        for path, spec in specs.items():
            waivers = [f"{id}: we accept that for now" for plan, id in waived if plan == path]
            repo.write(path, a.plan(spec=spec, guards=guards, waivers=waivers))
        repo.commit()
        outcome = repo.run("check", "--json")
        for document in outcome.json["data"]["documents"]:
            assert len({each["id"] for each in document["risks"]}) == len(document["risks"])
        return [(each["document"], each["item"]) for each in outcome.json["blocking"]]

    for step in range(3):
        lines.append({"path": f"part{step}.py", "quote": f"PART_{step} = {step}", "line": 1})
        repo.write(lines[-1]["path"], lines[-1]["quote"] + "\n")
        guards = random.sample(["t1: Check the count first.", "t2: Take the lock.", "r1: Add a rebuild command."], 2)
        blockers = check(guards)
        assert check(guards) == blockers
        assert check(guards, blockers) == []
