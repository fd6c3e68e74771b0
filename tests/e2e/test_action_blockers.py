"""Blockers belong to the pull request: no push, clock or loss of check runs clears one unseen."""

import base64
import bz2
from pathlib import Path

import pytest

from antemortem_action.github import answer_encoding
from tests.support import answers
from tests.support.answers import SOURCE, classification, ghost, new_trap, plan, real
from tests.support.fake_github.action import PLAN

CODE = {"app.py": SOURCE + "\n\nSUMMARY = ratio(1, 0)\n"}
WIPES = "The summary wipes the ledger."
UNFIXABLE = classification(ghost("t1"), ghost("t2"), new_traps=[new_trap(WIPES, remediation="")])
THIRD_TRAP = plan(traps=[*answers.TRAPS, WIPES])


@pytest.fixture(autouse=True)
def without_analysts(rig):
    rig.inputs = {"premortem": "false"}


def blocked(rig, files=None):
    """A blocked pull request. From then on the model finds nothing."""
    rig.script(classification=UNFIXABLE)
    pull = rig.hub.open_pull({PLAN: plan(), **(files or {})})
    assert rig.run(pull.event()).code == 4
    rig.script()
    return pull


def blocks_for_wiping(result):
    risks = {risk["id"]: risk["statement"] for risk in result.report["risks"]}
    return result.code == 4 and WIPES in [risks.get(blocker["item"]) for blocker in result.report["blocking"]]


def green_then_blocked(rig):
    pull = rig.hub.open_pull({PLAN: plan()})
    assert rig.run(pull.event()).code == 0
    green = pull.head
    rig.script(revision=classification(real("t3", remediation="")))
    assert blocks_for_wiping(rig.run(pull.push({PLAN: THIRD_TRAP}).event()))
    rig.script()
    return pull, green


def test_record_dated_ahead_hides_no_later_blocker(rig):
    pull, _ = green_then_blocked(rig)
    output = rig.hub.checks[0]["output"]
    record, _ = answer_encoding.unpack(output["text"].split()[2].split(",")[0], 10**6)
    record.ledger.calls[0].time += 3600
    output.update(answer_encoding.split([answer_encoding.pack(record)], with_main=True)[0])

    assert blocks_for_wiping(rig.run(pull.push({PLAN: plan()}).event()))


def test_record_of_format_version_1_hands_on_its_blockers(rig):
    pull = rig.hub.open_pull({PLAN: plan()})
    assert rig.run(pull.event()).code == 0
    packed = base64.b64encode(bz2.compress((Path(__file__).parents[1] / "fixtures/formats/record-1.json").read_bytes()))
    rig.hub.checks[0]["output"].update(answer_encoding.split([packed.decode()], with_main=True)[0])

    assert {"t_new_9188", "r5776"} <= {blocker["item"] for blocker in rig.run(pull.event()).report["blocking"]}


@pytest.mark.parametrize("comment", ["kept", "deleted"])
def test_blocker_outlives_its_plan_until_a_peer_waives_it(rig, comment):
    pull = blocked(rig, CODE)
    if comment == "deleted":
        pull.comments.clear()
    dropped = rig.run(pull.rebase({PLAN: None}).event())
    assert blocks_for_wiping(dropped) and blocks_for_wiping(rig.run(pull.enqueue()))

    rig.hub.collaborators["peer"] = "write"
    rig.run(pull.comment_event("peer", f"/antemortem waive {dropped.report['blocking'][0]['item']} It is a copy."))
    assert [result.code for result in rig.reruns()] == [0]


@pytest.mark.parametrize("event", ["synchronize", "edited"])
def test_push_that_had_no_run_hides_no_blocker_of_a_dropped_plan(rig, event):
    pull = blocked(rig, CODE)
    pull.comments.clear()
    pull.push({PLAN: None}).push({"x": "x"})

    assert blocks_for_wiping(rig.run(pull.event(event)))


def test_forks_blocker_outlives_its_plan_without_a_comment(rig):
    rig.inputs["comment"], rig.hub.collaborators["peer"] = "false", "write"
    rig.script(classification=UNFIXABLE)
    pull = rig.hub.open_pull({PLAN: plan(), **CODE}, fork=True)
    rig.run(pull.event())
    rig.run(pull.comment_event("peer", "/antemortem run"))

    assert [blocks_for_wiping(rig.run(pull.push(files).event())) for files in ({PLAN: None}, {"x": "x"})] == [True] * 2


def test_matrix_gives_a_shard_the_blockers_of_a_plan_that_is_gone(rig):
    event = blocked(rig, CODE).push({PLAN: None}).event()

    assert rig.run(event, {"mode": "discover"}).outputs["documents"] == f'["{PLAN}"]'
    assert rig.run(event, {"mode": "shard", "shard": "1/1"}).calls
    merged = rig.run(event, {"mode": "merge"})
    assert blocks_for_wiping(merged) and "not_evaluated" not in merged.reasons


@pytest.mark.parametrize("loss", ["expired", "not written", "expired, and the plan dropped"])
def test_lost_blocker_is_seen_and_is_not_green_until_a_peer_says_fresh(rig, loss):
    rig.hub.collaborators |= {"author": "write", "peer": "write"}
    if loss == "not written":
        rig.hub.fail("checks/create", 400)
    pull = blocked(rig, CODE)
    rig.hub.checks.clear()
    push = {PLAN: None} if "dropped" in loss else {}
    for number in range(2):
        result = rig.run(pull.push({**push, "x": str(number)}).event())
        assert (result.reasons, result.calls) == ({"not_evaluated"}, []) and "fresh" in pull.comments[0]["body"]

    rig.run(pull.comment_event("author", "/antemortem fresh"))
    assert {result.code for result in rig.reruns()} <= {4} and rig.run(pull.event()).reasons == {"not_evaluated"}
    rig.run(pull.comment_event("peer", "/antemortem fresh"))
    assert [result.code for result in rig.reruns()] == [0, 0]  # The head has had two runs.


def test_matrix_goes_on_without_lost_blockers_once_a_peer_dispatches_it_fresh(rig):
    pull = blocked(rig, CODE)
    rig.hub.checks.clear()

    def merged_after_dispatch(who):
        event, inputs = rig.hub.dispatch(), {"pull-request": pull.number, "fresh": "true"}
        event.payload["sender"] |= {"login": who, "type": "User"}
        for mode in ({"mode": "shard", "shard": "1/1"}, {"mode": "merge"}):
            rig.run(event, inputs | mode)
        return rig.run(pull.event(), {"mode": "merge"}).reasons

    assert list(map(merged_after_dispatch, ["author", "peer"])) == [{"not_evaluated"}, set()]


def test_lost_answers_without_a_blocker_are_noted_and_asked_again(rig):
    pull = rig.hub.open_pull({PLAN: plan()})
    rig.run(pull.event())
    rig.hub.checks.clear()
    result = rig.run(pull.event())

    assert result.code == 0 and result.calls and "are gone" in result.summary


def test_token_that_may_not_store_is_not_held_to_records_that_it_never_wrote(rig):
    pull, inputs = rig.hub.open_pull({PLAN: plan()}), {"github-token": rig.hub.token(user="admin")}
    rig.script(classification=answers.NEEDS_GUARD)
    assert rig.run(pull.event(), inputs).code == 4

    assert rig.run(pull.apply(*pull.review_comments).event(), inputs).code == 0


def test_short_retention_is_pointed_out_where_blockers_depend_on_it(rig):
    assert "for 3 days" in rig.run(blocked(rig).event(), env={"GITHUB_RETENTION_DAYS": "3"}).summary


def test_pull_request_that_never_had_a_plan_takes_seven_requests_on_every_event(rig):
    rig.hub.commit({".antemortem.toml": "critic = true", "docs/guide.md": "# Guide\n"})
    pull = rig.hub.open_pull({**CODE, "docs/guide.md": "# The guide\n", "docs/new.md": "# New\n"}, body="A fix.")
    pull.comment("peer", "Thanks.")
    rig.hub.commit({"later.py": ""})

    def requests(event, attempt=1):
        event.attempt, before = attempt, len(rig.hub.requests)
        assert rig.run(event).code == 0
        return [request.operation for request in rig.hub.requests[before:]]

    made = [requests(pull.event()), requests(pull.push({"a": "1"}).event())]
    made += [requests(pull.event(), attempt=2), requests(pull.review_event()), requests(pull.event("edited"))]
    assert max(map(len, made)) <= 7, made
    assert len(requests(pull.push({"a": "2"}).push({"a": "3"}).event())) <= 9  # The push between had no run.


def test_merged_plans_add_one_request_and_a_plan_in_the_wrong_place_none(rig):
    rig.hub.commit({f"antemortem/plan-{number}.md": plan(f"Part {number}.") for number in range(20)})
    rig.hub.commit({".antemortem.toml": "critic = true"})
    result = rig.run(rig.hub.open_pull({"x.py": "x = 1\n", "notes/idea.md": plan()}).event())

    assert result.code == 0 and "notes/idea.md" in result.summary and len(rig.hub.requests) <= 7
