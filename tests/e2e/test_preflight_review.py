"""Preflight's review is the gate's, so its rules are the same whether a model or the agent answers."""

import json

import pytest

from tests.support import answers
from tests.support.preflight import CONFIG, FINDS, FIX, FIXED, NOTES, QUOTE, Clone, gaps, shown

GUARD = f"t1: {answers.REMEDY}"
STALE = {"path": "README.md", "quote": "The feature returns nothing.", "line": 1}


@pytest.fixture
def clone(tmp_path):
    with Clone.first(tmp_path) as clone:
        yield clone


@pytest.fixture(params=["agent", "anthropic"])
def judge(request):
    return request.param


def run(clone, judge, *flags):
    """Up to the user's yes, or the first blocker."""
    return clone.walk("CONFIRM", clone.do("run", "--intent", "Add a feature", "--provider", judge, *flags))


def blocker(clone, judge, review=FINDS):
    clone.answers(review=review)
    outcome = run(clone, judge)
    assert (outcome.code, outcome.json["state"], outcome.reasons) == (4, "REVIEW", {"code_has_risk"})
    return outcome.json["blocking"][0]


def test_a_high_risk_blocks_until_the_review_quotes_its_fix_and_again_once_that_is_undone(clone, judge):
    message = blocker(clone, judge)["message"]
    assert "wrong value" in message and "feature.py:2" in message
    clone.change("feature.py", FIX)
    clone.answers(review=FIXED)
    fixed = run(clone, judge).json
    assert (fixed["state"], fixed["data"]["open_findings"]) == ("CONFIRM", [])
    clone.git("reset", "-q", "--hard", "HEAD~1")
    clone.answers()
    assert run(clone, judge).reasons == {"code_has_risk"}


@pytest.mark.parametrize(
    "answer",
    [
        answers.for_each(lambda id: answers.ghost(id, [])),
        answers.for_each(lambda id: answers.ghost(id, [QUOTE | {"quote": "return 'an invented line'"}])),
        answers.for_each(lambda id: {"id": id, "status": "fixed", "reason": "the value is right now"}),
        answers.answer(),
    ],
    ids=["no quote", "an invented quote", "a status", "silence"],
)
def test_an_unrelated_commit_and_the_word_that_it_is_fixed_close_no_risk(clone, judge, answer):
    found = blocker(clone, judge)
    clone.change("unrelated.py", "x = 1\n")
    clone.answers(review=answer)
    outcome = run(clone, "agent")
    assert (outcome.code, outcome.json["data"]["stages"]["review"]) == (4, "pending")
    assert [each["id"] for each in clone.do("status").json["data"]["open_findings"]] == [found["item"]]
    assert clone.do("gate").code == 3


def test_the_risk_of_a_dropped_plan_can_be_accepted_as_its_blocker_says(clone, judge):
    clone.change("antemortem/summary.md", answers.plan())
    clone.answers(classification=answers.STOPPED, review=answers.for_each(answers.unresolved))
    assert run(clone, judge).code == 4
    clone.git("rm", "-q", "antemortem/summary.md")
    clone.commit()
    [found] = run(clone, judge).json["blocking"]
    assert "--accept" in found["fix"]
    assert run(clone, judge, "--accept", found["item"], "Nobody reads the value.").json["state"] == "CONFIRM"


def test_a_ticked_task_that_is_not_done_holds_up_the_review_and_not_recon(clone, judge):
    task = "Skip keys without events"
    clone.change("antemortem/summary.md", answers.plan(spec=f"{answers.SPEC}\n\n- [x] {task}"))

    def review(prompt):
        tasks = answers.listed(prompt, "task")
        return answers.answer(*(answers.real(each["id"], evidence=[answers.step(task)]) for each in tasks))

    clone.answers(review=review)
    outcome = run(clone, judge)
    assert (outcome.reasons, outcome.json["state"]) == ({"task_not_done"}, "REVIEW")


def test_a_check_that_moves_behind_the_return_is_reviewed(clone, judge):
    check, result = "    require_admin(user)\n    audit(user)\n", f"    {QUOTE['quote']}\n"
    clone.change("feature.py", f"def feature():\n{check}{result}")
    assert run(clone, judge).json["state"] == "CONFIRM"
    clone.change("feature.py", f"def feature():\n{result}{check}")

    assert "wrong value" in blocker(clone, judge)["message"]


def test_a_change_of_judge_drops_no_risk(clone, judge):
    blocker(clone, judge)
    clone.answers()
    assert run(clone, "anthropic" if judge == "agent" else "agent").reasons == {"code_has_risk"}


def test_cleaning_the_checkout_drops_no_risk_until_fresh(clone, judge):
    found = blocker(clone, judge)
    clone.git("clean", "-qfdx")
    clone.answers()
    [lost] = run(clone, judge).json["blocking"]
    assert lost["reason"] == "not_evaluated" and found["item"] in lost["message"] and "--fresh" in lost["fix"]
    assert run(clone, judge, "--fresh").json["state"] == "CONFIRM"


def test_a_new_ledger_with_another_high_risk_does_not_hide_the_loss(clone):
    found = blocker(clone, "anthropic")
    clone.git("clean", "-qfdx")
    clone.plan()
    clone.commit()
    clone.answers(classification=answers.NEEDS_GUARD)
    assert clone.run("check", "--json").reasons == {"guard_not_adopted"}
    [lost] = run(clone, "anthropic").json["blocking"]
    assert lost["reason"] == "not_evaluated" and found["item"] in lost["message"]


def test_a_risk_on_an_invented_quote_is_not_taken_for_a_lost_one(clone):
    invented = QUOTE | {"quote": "return 'an invented line'"}
    clone.answers(review=answers.risks(answers.risk("The value is wrong.", "high", evidence=[invented])))
    assert "unverified_citation" in run(clone, "anthropic").reasons
    clone.change("feature.py", FIX)
    clone.answers()
    assert run(clone, "anthropic").json["state"] == "CONFIRM"


def test_starting_over_keeps_an_attestation_that_was_pushed_by_hand(clone):
    assert run(clone, "anthropic").json["state"] == "CONFIRM"
    clone.git("push", "origin", "HEAD", NOTES)
    upheld = answers.for_each(lambda id: answers.real(id, evidence=[QUOTE]))
    clone.answers(review=lambda prompt: upheld(prompt) if answers.asked(prompt) else FINDS)
    assert clone.do("run", "--fresh").reasons == {"code_has_risk"} and clone.do("verify").code == 0


@pytest.mark.parametrize("again", [["--fresh"], ["--intent", "Return the right value"]])
def test_a_commit_that_is_blocked_after_all_loses_its_attestation(clone, again):
    assert run(clone, "anthropic").json["state"] == "CONFIRM" and clone.do("verify").code == 0
    upheld = answers.for_each(lambda id: answers.real(id, evidence=[QUOTE]))
    clone.answers(review=lambda prompt: upheld(prompt) if answers.asked(prompt) else FINDS)
    assert clone.do("run", *again).reasons == {"code_has_risk"}
    assert clone.do("verify").reasons == {"attestation_required"}


def test_starting_over_keeps_an_attestation_that_was_pushed(clone):
    clone.walk(outcome=run(clone, "anthropic"))
    clone.git("switch", "-qc", "copy")
    assert run(clone, "anthropic").json["state"] == "CONFIRM"
    assert clone.begin("--fresh").json["state"] == "AWAITING_ANSWERS" and clone.do("verify").code == 0


def test_the_user_can_accept_a_risk_with_a_reason_which_is_a_gap(clone, judge):
    found = blocker(clone, judge)
    assert f"run --provider {judge} --accept {found['item']}" in found["fix"]
    assert run(clone, judge, "--accept", found["item"], "<why>").code == 2
    assert run(clone, judge, "--accept", "x", "nobody calls it yet").code == 2
    assert run(clone, judge, "--accept", found["item"], "nobody calls it yet").json["state"] == "CONFIRM"
    attested = gaps(clone.do("verify"))
    assert "nobody calls it yet" in attested and "feature.py:2" in attested


def test_a_risk_can_be_accepted_again_in_the_same_words(clone, judge):
    accept = ("--accept", blocker(clone, judge)["item"], "nobody calls it yet")
    assert run(clone, judge, *accept).json["state"] == "CONFIRM"
    clone.git("clean", "-qfdx")
    clone.change("unrelated.py", "x = 1\n")
    run(clone, judge)
    assert run(clone, judge, *accept).json["state"] == "CONFIRM"


def test_each_blockers_command_accepts_it_though_two_plans_share_an_id(clone):
    clone.plan()
    clone.change("antemortem/weekly.md", answers.plan(spec="Call `ratio` for every key in the weekly summary too."))
    in_code = answers.for_each(lambda id: answers.real(id, evidence=[QUOTE]))
    clone.answers(classification=answers.NEEDS_GUARD, review=in_code)
    blockers = run(clone, "anthropic").json["blocking"]
    states = [clone.do("run", "--accept", each["fix"].split()[-2], "It is rare.").json["state"] for each in blockers]
    assert states == ["REVIEW", "CONFIRM"]


def test_accepting_a_risk_in_one_file_does_not_accept_the_same_words_in_another(clone, judge):
    found = blocker(clone, judge, answers.risks(answers.risk("SQL injection.", "high", evidence=[QUOTE])))
    assert run(clone, judge, "--accept", found["item"], "only we call it").json["state"] == "CONFIRM"
    line = 'db.execute("SELECT " + name)'
    clone.change("search.py", f"{line}\n")
    second = answers.risk("SQL injection.", "high", evidence=[{"path": "search.py", "quote": line, "line": 1}])
    review = answers.for_each(lambda id: answers.real(id, evidence=[QUOTE]), second)
    assert "search.py:1" in blocker(clone, judge, review)["message"]


@pytest.mark.parametrize(("setting", "reasons"), [("block", {"guard_not_kept"}), ("inform", set())])
def test_a_guard_that_the_code_lacks_blocks_exactly_if_it_blocks_check(tmp_path, judge, setting, reasons):
    with Clone.first(tmp_path, f'missing_guards = "{setting}"\n{CONFIG}') as clone:
        clone.answers(classification=answers.NEEDS_GUARD, review=answers.for_each(answers.real))
        clone.plan(guards=[GUARD])
        clone.commit()
        outcome = run(clone, judge)
        assert outcome.reasons == clone.run("check", "--json").reasons == reasons
    assert reasons or answers.REMEDY in gaps(outcome)


def test_a_guard_whose_code_is_not_written_yet_is_a_gap(clone, judge):
    clone.answers(classification=answers.NEEDS_GUARD)
    clone.plan(guards=[GUARD])
    clone.commit()
    run(clone, judge)
    assert answers.REMEDY in gaps(clone.do("verify"))


@pytest.mark.parametrize(("stage", "other", "quote"), [("docs", "review", STALE), ("review", "docs", QUOTE)])
def test_a_stage_with_a_lesser_finding_is_not_called_green(clone, judge, stage, other, quote):
    clone.change("README.md", f"{STALE['quote']}\n")
    clone.answers(review=answers.risks(answers.risk("The two disagree.", "medium", evidence=[quote])))
    run(clone, judge)
    text, place = clone.run("preflight", "status").out, f"{quote['path']}:{quote['line']}"
    assert f"{stage} green" not in text and f"{stage} passed with 1 risk" in text and f"{other} green" in text
    verified = clone.do("verify")
    assert f"{place}: The two disagree." in text and f"{place}: The two disagree." in gaps(verified)
    findings = verified.json["data"]["attestation"]["stages"][stage]["findings"]
    assert findings == [{"severity": "medium", "place": place, "message": "The two disagree."}]


def test_a_lesser_finding_outlives_a_commit_that_does_not_fix_it(clone, judge):
    clone.change("README.md", f"{STALE['quote']}\n")
    clone.answers(review=answers.risks(answers.risk("The two disagree.", "low", evidence=[STALE])))
    run(clone, judge)
    clone.change("unrelated.py", "x = 1\n")
    clone.answers()
    assert "README.md:1: The two disagree." in gaps(run(clone, judge))
    assert "docs green" not in clone.run("preflight", "status").out


@pytest.mark.parametrize("planned", [False, True])
def test_the_review_is_told_to_check_the_docs_even_if_check_has_reviewed_the_change(clone, planned):
    if planned:
        clone.plan()
        clone.commit()
    assert not any("documentation has to stay true" in each.text for each in clone.run("check").prompts)
    [review] = run(clone, "anthropic").prompts
    assert "documentation has to stay true" in review.text


def test_submit_takes_the_one_open_requests_answer_from_a_file(clone):
    clone.start()
    file = clone.write("../answer.json", json.dumps(FINDS).encode("utf-8-sig"))
    assert clone.do("submit", "--file", file.with_name("absent.json")).code == 1
    assert clone.do("submit", "--file", file).reasons == {"code_has_risk"}
    assert clone.do("submit", "--file", file).code == 3


def test_a_file_that_answers_an_earlier_commit_is_not_used(clone):
    clone.start()
    clone.change("feature.py", "other = 1\n")
    file = clone.write("../answer.json", json.dumps(answers.answer()))
    assert "other = 1" in shown(clone.do("submit", "--file", file))


def test_an_answer_in_the_form_of_the_old_template_is_no_review(clone):
    clone.answers(review={"manifest": "0" * 16, "examined": "all", "findings": [QUOTE | {"severity": "high"}]})
    assert run(clone, "agent").reasons == {"not_evaluated"}


def test_files_that_are_not_sent_stay_out_of_the_requests_and_are_a_gap(clone):
    clone.write("deep/.env", "TOKEN=HIDDEN\n")
    clone.change("logo.png", b"\0\1")
    first = clone.begin()
    assert "HIDDEN" not in first.out + shown(first)
    attested = gaps(clone.walk("CONFIRM", first))
    assert "deep/.env" in attested and "logo.png" in attested
