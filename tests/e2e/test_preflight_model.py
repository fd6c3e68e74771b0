"""With a model, the gate's review takes the place of the agent's. A scripted model proves plumbing, not judgement."""

import pytest

from tests.support import answers
from tests.support.preflight import CONFIG, Clone

QUOTE = {"path": "feature.py", "quote": "return 'the first feature'", "line": 2}
FINDS = answers.risks(answers.risk("The feature returns the wrong value.", "high", evidence=[QUOTE]))


@pytest.fixture
def clone(tmp_path):
    with Clone.first(tmp_path) as clone:
        yield clone


def begin(clone):
    return clone.do("run", "--intent", "Add the first feature")


def blocked(clone):
    clone.answers(review=FINDS)
    outcome = begin(clone)
    assert (outcome.code, outcome.reasons) == (4, {"code_has_risk"})
    return outcome, outcome.json["blocking"][0]


def test_a_change_without_a_plan_costs_one_review_and_the_note_says_who_judged(clone):
    first = begin(clone)
    [prompt] = first.prompts
    assert prompt.kind == "review" and "Add the first feature" in prompt.text and QUOTE["quote"] in prompt.text
    assert first.json["state"] == "DOCS"
    assert clone.walk(outcome=first).json["state"] == "PUSHED" and clone.commands == 3
    by_model, by_agent, skipped = clone.do("verify").json["data"]["gaps"]
    assert by_model.startswith("Judged by claude") and by_model.endswith(": review.")
    assert (by_agent, skipped) == (
        "Self-reported by the author or their agent: docs.",
        "Skipped recon: No plan changed.",
    )


def test_a_plan_is_analysed_once_for_preflight_and_check_and_a_rebase_costs_no_call(clone):
    clone.plan()
    clone.commit()
    first = begin(clone)
    assert {"classification", "review"} <= set(first.kinds)
    assert clone.walk("CONFIRM", first).json["data"]["gaps"][0].endswith("as the author ran it: recon, review.")
    assert not clone.run("check").prompts
    clone.advance_main()
    rebased = clone.do("run", "--rebase")
    assert rebased.json["state"] == "CONFIRM" and not rebased.prompts


def test_a_risk_in_the_code_blocks_until_the_review_sees_it_fixed(clone):
    outcome, blocker = blocked(clone)
    assert "wrong value" in blocker["message"] and "feature.py:2" in blocker["message"]
    clone.change("feature.py", "def feature():\n    return 'the right value'\n")
    fixed = {"path": "feature.py", "quote": "return 'the right value'", "line": 2}
    clone.answers(review=answers.for_each(lambda id: answers.ghost(id, [fixed])))
    pushed = clone.walk(outcome=clone.follow(outcome)).json
    assert (pushed["state"], pushed["data"]["open_findings"], clone.commands) == ("PUSHED", [], 4)


def test_the_user_can_accept_it_with_a_reason_which_is_a_gap(clone):
    _, blocker = blocked(clone)
    assert f"--accept {blocker['item']}" in blocker["fix"]
    assert (
        clone.do("run", "--accept", blocker["item"], "<why>").code
        == clone.do("run", "--accept", "x", "ok so").code
        == 2
    )
    accepted = clone.do("run", "--accept", blocker["item"], "nobody calls it yet")
    assert "nobody calls it yet" in " ".join(clone.walk("CONFIRM", accepted).json["data"]["gaps"])


def test_switching_to_the_agent_does_not_drop_it(clone):
    _, blocker = blocked(clone)
    by_agent = clone.do("run", "--provider", "agent")
    assert [each["id"] for each in by_agent.json["data"]["template"]["resolutions"]] == [blocker["item"]]
    assert by_agent.json["data"]["stages"]["recon"] == "skipped"
    assert clone.follow(by_agent, resolutions=[]).reasons == {"high_finding"}


def test_switching_to_the_model_does_not_drop_the_agents_finding(clone):
    clone.follow(clone.begin(), findings=[QUOTE | {"severity": "high", "message": "It is wrong."}])
    clone.change("more.py", "x = 1\n")
    assert clone.follow(begin(clone), resolutions=[]).reasons == {"high_finding"}


def test_a_guard_that_the_code_lacks_blocks(clone):
    clone.answers(classification=answers.NEEDS_GUARD, review=answers.for_each(answers.real))
    clone.plan(guards=[f"t1: {answers.REMEDY}"])
    clone.commit()
    assert begin(clone).reasons == {"guard_not_kept"}


def test_a_milder_finding_is_shown_and_attested(clone):
    clone.answers(review=answers.risks(answers.risk("The value is odd.", "medium", evidence=[QUOTE])))
    first = begin(clone)
    assert "The value is odd." in " ".join(first.json["data"]["notices"])
    clone.walk("CONFIRM", first)
    [finding] = clone.do("verify").json["data"]["attestation"]["stages"]["review"]["findings"]
    assert finding == {"severity": "medium", "place": "feature.py:2", "message": "The value is odd."}


def test_a_review_that_fails_is_not_green(clone):
    clone.answers(review={"not": "an answer"})
    outcome = begin(clone)
    assert (outcome.json["state"], outcome.reasons) == ("RECON", {"not_evaluated"})


def test_with_the_gates_review_off_the_agent_reviews(tmp_path):
    with Clone.first(tmp_path, f"review = false\n{CONFIG}") as clone:
        outcome = begin(clone)
    assert outcome.json["state"] == "REVIEW" and not outcome.prompts


def test_the_intent_is_no_plan_where_policy_requires_one(tmp_path):
    with Clone.first(tmp_path, f'require_document = ["*.py"]\n{CONFIG}') as clone:
        assert clone.do("run", "--intent", "Add `feature.py`").reasons == {"document_required"}
