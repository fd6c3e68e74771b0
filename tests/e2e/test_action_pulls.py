"""Pull requests that are closed, drafts, Dependabot's, or layers of a stack."""

import pytest

from tests.support.answers import plan
from tests.support.fake_github.action import PLAN

POLICY = ".antemortem.toml"


@pytest.mark.parametrize("closed", ["before the event", "after the event"])
def test_closed_pull_request_gets_no_call_and_no_comment(rig, closed):
    pull = rig.hub.open_pull({PLAN: plan()})
    earlier = pull.event()
    pull.state = "closed"
    result = rig.run(earlier if closed == "after the event" else pull.review_event())

    assert (result.calls, pull.comments, result.reasons) == ([], [], {"not_evaluated"})
    assert "sarif-path" not in result.outputs


def test_draft_is_linted_and_fails_without_a_call_until_it_is_ready(rig):
    rig.hub.commit({POLICY: "drafts = false"})
    pull = rig.hub.open_pull({PLAN: plan(files=["nowhere.py"])}, draft=True)
    assert "invalid_document" in rig.run(pull.event()).reasons
    event = pull.push({PLAN: plan()}).event()
    waiting = rig.run(event)
    assert (waiting.code, waiting.reasons, waiting.calls) == (4, {"not_evaluated"}, [])
    assert all(words in pull.comments[0]["body"] for words in ("`drafts = false`", "stays red", "re-run this job"))
    assert "outage" not in pull.comments[0]["body"]

    pull.draft = False  # The event still says that it is one.
    assert rig.run(event).code == 0


def test_draft_is_evaluated_by_default(rig):
    assert rig.run(rig.hub.open_pull({PLAN: plan()}, draft=True).event()).code == 0


def test_dependabots_run_is_told_of_its_secrets_and_a_persons_push_to_its_branch_is_not(rig):
    pull = rig.hub.open_pull({PLAN: plan()}, author="dependabot[bot]")
    assert rig.run(pull.event()).reasons == {"not_evaluated"}
    assert "Dependabot secrets" in pull.comments[0]["body"] and "reopens" in pull.comments[0]["body"]

    assert "Dependabot" not in rig.run(pull.push({"x": "x"}).event(actor="maintainer"), {"api-key": ""}).summary


def layers(rig, lower, upper):
    bottom = rig.hub.open_pull(lower, trunk="main")
    rig.hub.git.git("update-ref", f"refs/heads/{bottom.branch}", bottom.head)
    return bottom, rig.hub.open_pull(upper, base=bottom.branch)


def test_upper_layer_answers_to_the_trunks_policy_even_if_it_joined_the_stack_after_its_event(rig):
    rig.hub.commit({POLICY: 'require_document = ["billing/"]'})
    _, top = layers(rig, {POLICY: ""}, {"billing/charge.py": "x = 1\n"})
    opened = top.event()
    top.trunk = "main"

    assert rig.run(opened).reasons == rig.run(top.push({"x": "x"}).event()).reasons == {"document_required"}


def test_stack_passes_the_merge_queue_on_its_layers_answers(rig):
    bottom, top = layers(rig, {"notes.txt": "x"}, {PLAN: plan()})
    top.trunk = "main"
    assert rig.run(top.event()).code == 0

    assert rig.run(top.enqueue(behind=bottom.enqueue())).code == 0


def test_entry_stays_in_the_queue_when_the_one_ahead_merges_between_two_requests(rig):
    ahead = rig.hub.open_pull({"x": "x"}).enqueue()
    event = rig.hub.open_pull({"y": "y"}).enqueue(behind=ahead)

    def merge():
        rig.hub.git.git("update-ref", "refs/heads/main", ahead.head)
        rig.hub.git.git("update-ref", "-d", ahead.ref)

    rig.hub.on("git/list-matching-refs", merge)
    assert rig.run(event).code == 0
