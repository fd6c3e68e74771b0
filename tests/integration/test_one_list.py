"""One risk appears once, whoever raised it, and only what is contested is debated."""

import pytest

from tests.support import answers as a

ANALYSTS = ("Integration", "Operations", "Data Failure", "Devil")
HIGH = a.risk(severity="high")


def by_analyst(*found):
    """Each analyst raises their own risk, or with None nothing."""

    def answer(prompt):
        own = next(each for name, each in zip(ANALYSTS, found, strict=True) if name in prompt.task)
        return a.risks(own) if own else a.risks()

    return answer


def all_one(prompt):
    first, *others = (each["id"] for each in a.asked(prompt) if each.get("fix") or each["id"].startswith("r"))
    return a.answer(*(a.item(id, "REAL", same_as=first) for id in others))


def test_a_high_risk_blocks_whatever_its_likelihood(repo):
    repo.answers(risks=a.risks(a.risk(severity="high", likelihood="medium")))
    outcome = repo.check()
    assert (outcome.reasons, outcome.document["risk_register"][0]["status"]) == ({"guard_not_adopted"}, "UNMITIGATED")
    assert "debate" not in outcome.kinds


def test_five_wordings_are_one_risk_with_one_line_to_paste_in_two_waves(repo):
    wordings = [a.risk(f"Idle key number {n} kills it.", "high", remediation=f"Skip key {n}.") for n in range(4)]
    repo.answers(classification=a.NEEDS_GUARD, risks=by_analyst(*wordings), merge=all_one)
    outcome = repo.check()
    assert [each["item"] for each in outcome.json["blocking"]] == ["t1"]
    assert (len(outcome.item("t1")["also"]), len(outcome.item("t1")["raised_by"])) == (4, 5)
    assert outcome.kinds == ["classification", "merge", *["risks"] * 4]
    assert outcome.prompts[-1].kind == "merge" and "import threading" not in outcome.prompts[-1].text


def test_equal_quotes_and_an_equal_fix_are_one_risk_even_if_the_model_merges_nothing(repo):
    repo.write(".antemortem.toml", "[premortem]\nrounds = 0")
    wordings = [a.risk(f"Wording number {n}.", "high", remediation=a.REMEDY) for n in range(4)]
    repo.answers(classification=a.NEEDS_GUARD, risks=by_analyst(*wordings))
    assert len(repo.check().json["blocking"]) == 1


@pytest.mark.parametrize("order", [1, -1])
def test_like_words_drop_no_risk(repo, order):
    mild = a.new_trap("New workers cannot read old records", severity="low")
    grave = a.new_trap("Old workers cannot read new records", remediation="")
    repo.answers(classification=a.classification(a.ghost("t1"), a.ghost("t2"), new_traps=[mild, grave][::order]))
    document = repo.check().document
    assert (document["decision"], len(document["new_traps"])) == ("DO_NOT_PROCEED", 2)


def test_one_analysts_high_copy_of_a_medium_trap_is_one_contested_risk(repo):
    repo.plan(frontmatter="rounds: 2")
    repo.answers(
        classification=a.classification(a.real("t1", "medium"), a.ghost("t2")),
        risks=by_analyst(a.risk(severity="high", remediation="", same_as="t1"), None, None, None),
        debate=a.for_each(lambda id: a.real(id, "medium")),
    )
    outcome = repo.check()
    assert (outcome.code, len(outcome.risks), outcome.kinds.count("debate")) == (4, 2, 1)
    assert outcome.item("t1")["severity"] == "high"


def test_a_copy_without_a_fix_does_not_stop_a_plan_whose_guard_is_adopted(repo):
    repo.answers(classification=a.NEEDS_GUARD, risks=a.risks(a.risk(severity="high", remediation="", same_as="t1")))
    repo.plan(guards=[f"t1: {a.REMEDY}"])
    assert repo.check().code == 0


def test_many_lines_that_name_no_risk_do_not_multiply_the_request(repo):
    traps = [f"Failure {number} loses the totals." for number in range(100)]
    repo.plan(traps=traps, guards=[f"r{number}: Check value {number} first." for number in range(100)])
    repo.answers(classification=a.for_each(a.real))
    outcome = repo.check()
    assert len(outcome.json["blocking"]) == 100
    assert max(len(prompt.text) for prompt in outcome.prompts) < 200_000
