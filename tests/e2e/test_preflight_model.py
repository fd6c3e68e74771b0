"""Preflight with a model as the judge. A scripted model proves plumbing, not judgement."""

import pytest

from tests.support.preflight import CONFIG, QUOTE, Clone, shown


@pytest.fixture
def clone(tmp_path):
    with Clone.first(tmp_path) as clone:
        yield clone


def begin(clone):
    return clone.do("run", "--intent", "Add the first feature")


def test_a_change_without_a_plan_costs_one_review_and_the_note_says_who_judged(clone):
    first = begin(clone)
    [prompt] = first.prompts
    assert prompt.kind == "review" and "Add the first feature" in prompt.text and QUOTE["quote"] in prompt.text
    assert first.json["state"] == "CONFIRM"
    assert clone.walk(outcome=first).json["state"] == "PUSHED" and clone.commands == 2
    by_model, skipped = clone.do("verify").json["data"]["gaps"]
    assert by_model.startswith("Judged by claude") and by_model.endswith(": review, docs.")
    assert skipped == "Skipped recon: No plan changed."


def test_a_plan_is_analysed_once_for_preflight_and_check_and_a_rebase_costs_no_call(clone):
    clone.plan()
    clone.commit()
    first = begin(clone)
    assert {"classification", "review"} <= set(first.kinds)
    assert clone.walk("CONFIRM", first).json["data"]["gaps"][0].endswith("as the author ran it: recon, review, docs.")
    assert set(clone.run("check").kinds) <= {"review"}
    clone.advance_main()
    rebased = clone.do("run", "--rebase")
    assert rebased.json["state"] == "CONFIRM" and not rebased.prompts


def test_a_review_that_fails_is_not_green(clone):
    clone.answers(review={"not": "an answer"})
    outcome = begin(clone)
    assert (outcome.json["state"], outcome.reasons) == ("REVIEW", {"not_evaluated"})


def test_with_the_gates_review_off_the_agent_reviews(tmp_path):
    with Clone.first(tmp_path, f"review = false\n{CONFIG}") as clone:
        outcome = begin(clone)
    assert QUOTE["quote"] in shown(outcome) and not outcome.prompts


def test_the_intent_is_no_plan_where_policy_requires_one(tmp_path):
    with Clone.first(tmp_path, f'require_document = ["*.py"]\n{CONFIG}') as clone:
        assert clone.do("run", "--intent", "Add `feature.py`").reasons == {"document_required"}
