"""A pull request answers to the base branch's policy, and to people where that asks for them."""

import re

import pytest

from tests.support.answers import NEEDS_GUARD, REMEDY, SPEC, STOPPED, classification, new_trap, plan
from tests.support.fake_github.action import PLAN
from tests.support.fake_github.server import WRITE

POLICY = ".antemortem.toml"
LOOSE = 'fail_on = []\nguards = "proposed"\ndocuments = ["nowhere/*.md"]\n'


def risky(rig, mode, **options):
    rig.hub.commit({POLICY: f'[risk]\nhigh_risk_paths = ["billing/"]\n[approval]\nmode = "{mode}"\n'})
    rig.hub.collaborators.update(peer="write", author="write")
    return rig.hub.open_pull({"billing/charge.py": "x = 1\n"}, **options)


def test_pull_request_cannot_loosen_its_gate_by_policy_frontmatter_or_a_committed_report(rig):
    rig.script(classification=STOPPED)
    files = {
        POLICY: LOOSE,
        PLAN: plan(frontmatter="verdict_threshold: 1\nrounds: 0"),
        "antemortem/summary.json": '{"decision": "SAFE_TO_PROCEED"}',
    }
    result = rig.run(rig.hub.open_pull(files).event())

    assert (result.code, result.outputs["decision"]) == (4, "DO_NOT_PROCEED")
    assert result.report["documents"][0]["premortem"]["threshold"] == 4


def test_policy_is_the_base_branchs_of_now_and_not_a_tags_of_that_name(rig):
    event = rig.hub.open_pull({"billing/charge.py": "x = 1\n"}).event()
    rig.hub.git.git("tag", "main", rig.hub.tip())
    rig.hub.commit({POLICY: 'require_document = ["billing/"]'})

    assert rig.run(event).reasons == {"document_required"}


def test_required_plan_has_to_cover_the_path(rig):
    rig.hub.commit({POLICY: 'require_document = ["billing/"]'})
    pull = rig.hub.open_pull({"billing/charge.py": "amount = price * quantity\n", PLAN: plan()})

    assert rig.run(pull.event()).reasons == {"document_required"}
    assert rig.run(pull.push({PLAN: plan(files=["app.py", "billing/"])}).event()).code == 0


def test_plan_that_moves_out_of_scope_is_checked_and_a_deleted_one_is_noted(rig):
    rig.script(revision=classification(new_traps=[new_trap()]))
    rig.hub.commit({PLAN: plan(), "antemortem/old.md": "# Old\n"})
    edited = plan(SPEC + " Log each key.")
    result = rig.run(rig.hub.open_pull({PLAN: None, "notes/x.md": edited, "antemortem/old.md": None}).event())

    assert (result.code, result.outputs["documents"]) == (4, '["notes/x.md"]')
    assert all(any(path in notice for notice in result.report["notices"]) for path in (PLAN, "antemortem/old.md"))


def test_broken_policy_fails_every_change_but_its_repair(rig):
    rig.hub.commit({POLICY: "fail_onn = []"})
    other = rig.run(rig.hub.open_pull({"x": "x"}).event())

    assert (other.code, other.reasons) == (2, {"not_evaluated"}) and "fail_onn" in other.summary
    assert rig.run(rig.hub.open_pull({POLICY: "fail_on = []"}).event()).code == 0


def test_inputs_take_the_place_of_policy(rig):
    rig.script(classification=NEEDS_GUARD)
    pull = rig.hub.open_pull({"plans/a.md": plan(guards=[f"t1: {REMEDY}"]), PLAN: "not a plan"})
    result = rig.run(pull.event(), {"documents": "plans/*.md", "premortem": "false", "fail_on": "PROCEED_WITH_GUARDS"})

    assert (result.reasons, [call.kind for call in result.calls]) == ({"decision"}, ["classification", "review"])


def test_manual_merge_fails_while_auto_merge_is_on_whatever_the_event_said(rig):
    pull = risky(rig, "manual_merge")
    event = pull.event()
    assert rig.run(event).code == 0
    pull.auto_merge = True

    assert rig.run(event).reasons == {"needs_human"}


def test_review_event_passes_once_a_peer_names_the_head_and_not_after_a_push(rig):
    pull = risky(rig, "peer_review")
    waiting = rig.run(pull.event())
    assert (waiting.reasons, waiting.outputs["needs-human"]) == ({"needs_human"}, "true")
    (pasted,) = re.findall(r"`([0-9a-f]+)` in the review", pull.comments[0]["body"])
    pull.review("peer", body=pasted[:7])  # An author can make another commit with the same seven in seconds.
    assert rig.run(pull.review_event()).reasons == {"needs_human"}
    review = pull.review("peer", body=f"Read {pasted}.")
    assert rig.run(pull.review_event()).code == 0

    review["commit_id"] = pull.push({"billing/charge.py": "x = 2\n"}).head
    assert rig.run(pull.event()).reasons == {"needs_human"}


def test_high_waiver_takes_a_peer_unless_policy_allows_self_waiver(rig):
    rig.script(classification=NEEDS_GUARD)
    event = rig.hub.open_pull({PLAN: plan(waivers=["t1: the job is retired next week"])}).event()
    assert rig.run(event).reasons == {"needs_human"}
    rig.hub.commit({POLICY: "[approval]\nself_waiver = true"})

    assert rig.run(event).code == 0


def test_environment_counts_only_when_approved_in_this_run(rig):
    pull = risky(rig, "environment")
    event = pull.event()
    rig.hub.review_environment(event, "staging")
    assert rig.run(event).outputs["needs-human"] == "true"
    rig.hub.review_environment(event, "antemortem-approval")

    assert rig.run(event, {"mode": "merge"}).code == 0
    assert rig.run(pull.enqueue()).code == 0
    assert rig.run(pull.push({"billing/charge.py": "x = 2\n"}).event()).reasons == {"needs_human"}


@pytest.mark.parametrize(("mode", "scope"), [("environment", "actions"), ("peer_review", "pull-requests")])
def test_approval_that_cannot_be_read_fails_and_names_the_permission(rig, mode, scope):
    result = rig.run(risky(rig, mode).event(), permissions={**WRITE, scope: None})

    assert (result.code, result.reasons) == (4, {"not_evaluated"})
    assert f"{scope}: read" in result.log


def test_merge_group_holds_each_pull_request_to_its_own_approvals(rig):
    ahead = risky(rig, "peer_review")
    behind = rig.hub.open_pull({"docs/x.md": "x"})
    behind.review("peer", body=behind.head)
    event = behind.enqueue(behind=ahead.enqueue())
    assert rig.run(event).reasons == {"needs_human"}
    behind.reviews.clear()
    ahead.review("peer", body=ahead.head)

    assert rig.run(event).code == 0


def test_merge_group_follows_the_newest_decision_on_the_environment(rig):
    pull = risky(rig, "environment")
    for state in ("approved", "rejected"):
        rig.hub.review_environment(pull.event(), "antemortem-approval", state)
    pull.review_event()
    assert rig.run(pull.enqueue()).reasons == {"needs_human"}
    rig.hub.review_environment(pull.event(), "antemortem-approval")

    assert rig.run(pull.enqueue()).code == 0


def test_nobody_is_asked_to_approve_a_change_that_fails_anyway(rig):
    result = rig.run(risky(rig, "environment", fork=True).push({PLAN: plan()}).event())

    assert (result.reasons, result.outputs["needs-human"]) == ({"needs_human", "not_evaluated"}, "false")


def test_rerun_from_before_a_change_of_base_neither_passes_nor_replaces_the_comment(rig):
    rig.script(classification=STOPPED)
    rig.hub.commit({PLAN: plan()}, "staging")
    pull = rig.hub.open_pull({"x": "x"}, base="staging")
    old = pull.event()
    assert rig.run(old).code == 0
    pull.base, pull.base_sha = "main", rig.hub.tip()
    assert "decision" in rig.run(pull.event()).reasons
    comment = pull.comments[0]["body"]
    old.attempt = 2

    assert (rig.run(old).reasons, pull.comments[0]["body"]) == ({"not_evaluated"}, comment)
