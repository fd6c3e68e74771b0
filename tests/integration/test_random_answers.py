"""Seeded, arbitrary answers with true quotes, over a plan that keeps changing."""

import re
from random import Random

import pytest

from tests.support import answers as a
from tests.support.project import PLAN

STATEMENTS = ["The summary blocks writers.", "The summary blocks the writers for long.", "a\0 `|` <!-- @x ::a", a.SPEC]
LEVELS = ["low", "medium", "high", "high"]


def arbitrary(random):
    pick = random.choice

    def some(make):
        return [make() for _ in range(random.randint(0, 3))]

    def answer(prompt):
        ids = [*re.findall(r'"(?:id|row|finding)":"([^"]+)"', prompt.task), "t1"]

        def item(**fields):
            texts = {
                name: pick(["", "None", *STATEMENTS]) for name in ("remediation", "mitigation", "reason", "plan_quote")
            }
            links = {name: pick(ids) for name in ("id", "row", "trap", "duplicate_of")}
            rating = {"severity": pick(LEVELS), "likelihood": pick(LEVELS), "evidence": [pick([a.DIVISION, a.LOCKING])]}
            label = pick(["REAL", "GHOST", "UNRESOLVED"])
            return (
                texts
                | links
                | rating
                | {"label": label, "hypothesis": pick(STATEMENTS), "failure_mode": pick(STATEMENTS)}
                | fields
            )

        statuses = {
            "critique": ["CONFIRMED", "WEAKENED", "CONTRADICTED", "DUPLICATE"],
            "guards_kept": ["present", "missing"],
        }
        each = [item(id=line["id"], status=pick(statuses.get(prompt.kind, [""]))) for line in a.listed(prompt)]
        return a.result(
            prompt.kind,
            classifications=[item(id=trap["id"]) for trap in a.listed(prompt, "trap")],
            new_traps=some(item),
            earlier=some(lambda: item(status=pick(["open", "closed"]))),
            risks=some(item),
            changes=some(lambda: item(action=pick(["duplicate", "rate", "challenge", "mitigate"]))),
            reviews=each,
            guards=each,
        )

    return answer


@pytest.mark.parametrize("seed", range(1, 9))
def test_the_result_is_stable_has_a_way_to_green_and_lints(repo, seed):
    random = Random(seed)
    repo.answer = lambda prompt: arbitrary(Random(f"{seed}{prompt.task}"))(prompt)
    for step in range(3):
        parts = {
            "spec": f"{a.SPEC} Step {step}.",
            "traps": random.sample([*a.TRAPS, *STATEMENTS[:2]], random.randint(1, 4)),
        }
        repo.plan(**parts)
        first, again = repo.check("--critic"), repo.check("--critic")
        assert (again.prompts, again.json["blocking"]) == ([], first.json["blocking"])
        assert [each["id"] for each in first.document["classifications"]] == [
            each["id"] for each in first.document["traps"]
        ]
        offered = [each for each in first.json["blocking"] if each["paste"]]
        guards, waivers = (
            [f"{each['item']}: we deal with it in step {step}" for each in offered if each["paste_under"] == section]
            for section in ("Guards", "Accepted risks")
        )
        repo.plan(**parts, guards=guards, waivers=waivers)
        answered = repo.check("--critic")
        assert (answered.code, answered.prompts) == (0, [])
        assert (repo.run("run", PLAN, "--premortem", "--critic").code, repo.run("lint", PLAN).code) == (0, 0)
