"""Merge queues, manual recon, forks, the matrix, and events that the Action does not know."""

import json

import pytest

from tests.support import answers
from tests.support.answers import NEEDS_GUARD, REMEDY, SOURCE, STOPPED, plan
from tests.support.fake_github.action import PLAN
from tests.support.fake_github.server import READ

GUARDED = plan(guards=[f"t1: {REMEDY}"])


def test_merge_group_replays_answers_whose_lines_moved_and_asks_where_they_changed(rig):
    rig.script(classification=NEEDS_GUARD)
    pull = rig.hub.open_pull({PLAN: GUARDED})
    rig.run(pull.event())
    rig.hub.commit({"app.py": "# A new first line.\n" + SOURCE})
    event = pull.enqueue()
    moved = rig.run(event)

    assert (moved.code, moved.calls) == (0, [])
    assert moved.report["documents"][0]["classifications"][0]["citation"] == "app.py:8"
    assert (rig.hub.checks[-1]["head_sha"], len(pull.comments)) == (event.head, 1)
    rig.hub.commit({"app.py": SOURCE.replace("total / count", "total / (count or 1)")})
    assert "revision" in [call.kind for call in rig.run(pull.enqueue()).calls]


def test_merge_group_covers_the_entries_ahead_of_it(rig):
    ahead, behind = rig.hub.open_pull({PLAN: plan()}), rig.hub.open_pull({"x": "x"})
    rig.run(ahead.event())
    result = rig.run(behind.enqueue(behind=ahead.enqueue()))

    assert (result.code, result.calls, json.loads(result.outputs["documents"])) == (0, [], [PLAN])


def test_merge_group_fails_closed_where_its_pull_requests_are_unknown(rig):
    first = rig.hub.open_pull({PLAN: plan()}).enqueue()
    second = rig.hub.open_pull({"x": "x"}).enqueue(behind=first)
    rig.hub.git.git("update-ref", "-d", first.ref)
    first.payload["merge_group"]["head_ref"] = "refs/heads/something-else"

    assert [(result.code, result.reasons) for result in map(rig.run, (first, second))] == [(2, {"not_evaluated"})] * 2


def test_workflow_dispatch_analyses_named_plans_on_a_branch_into_the_summary(rig):
    rig.script(classification=STOPPED)
    rig.hub.commit({"notes/idea.md": plan(), ".antemortem.toml": "fail_on = []"}, "idea")
    event = rig.hub.dispatch("idea")
    first, second = (rig.run(event, {"documents": "./notes/idea.md"}) for _ in range(2))

    assert "decision" in first.reasons and "notes/idea.md" in first.summary
    assert "Accepted risks" in first.summary and "/antemortem waive" not in first.summary
    assert (second.calls, {run["name"] for run in rig.hub.checks}) == ([], {"Antemortem report (recon)"})


@pytest.mark.parametrize("inputs", [{}, {"documents": "app.py, no/such.md"}, {"pull-request": "99"}])
def test_workflow_dispatch_with_nothing_to_analyse_fails(rig, inputs):
    result = rig.run(rig.hub.dispatch(), inputs)

    assert (result.code, result.reasons, result.calls) == (2, {"not_evaluated"}, [])


def test_fork_gets_the_real_verdict_after_a_maintainers_dispatch(rig):
    rig.script(classification=NEEDS_GUARD)
    pull = rig.hub.open_pull({PLAN: plan()}, fork=True)
    event = pull.event()
    waiting = rig.run(event)
    assert (waiting.code, waiting.reasons, rig.hub.checks, pull.comments) == (4, {"not_evaluated"}, [], [])
    assert f"pull-request: {pull.number}" in waiting.summary

    rig.run(rig.hub.dispatch(), {"pull-request": pull.number, "model": "some-other-model"})
    again = rig.run(event)
    assert (again.reasons, again.calls, len(pull.comments)) == ({"guard_not_adopted"}, [], 1)
    assert "::error file=app.py,line=7" in again.log

    pull.rebase({PLAN: GUARDED})
    assert rig.run(pull.rebase().event()).code == 0
    assert rig.run(pull.push({"app.py": SOURCE + "evil = 1\n"}).event()).reasons == {"not_evaluated"}


def test_fork_is_linted_even_where_the_models_settings_are_secrets(rig):
    pull = rig.hub.open_pull({PLAN: plan(files=["nowhere.py"])}, fork=True)
    result = rig.run(pull.event(), {"provider": "azure"})

    assert result.reasons == {"invalid_document"}
    assert f"::error file={PLAN}" in result.log and "nowhere.py" in result.summary


def test_matrix_merges_into_one_check_and_comment_and_a_missing_shard_fails(rig):
    plans = {f"antemortem/{name}.md": plan(spec=f"{answers.SPEC} Part {name}.") for name in "abc"}
    rig.script(classification=lambda prompt: STOPPED if "Part b." in prompt.text else answers.all_ghosts(prompt))
    pull = rig.hub.open_pull(plans)
    event = pull.event()
    found = rig.run(event, {"mode": "discover", "shards": 2, "api-key": ""}, permissions=READ)
    one, two = json.loads(found.outputs["matrix"])["shard"]
    assert (found.code, found.calls, json.loads(found.outputs["documents"])) == (0, [], list(plans))
    assert "passed" not in found.outputs

    assert rig.run(event, {"mode": "shard", "shard": one}).code == 0
    assert pull.comments == []
    lacking = rig.run(event, {"mode": "merge"})
    assert (lacking.reasons, lacking.calls) == ({"not_evaluated"}, [])
    assert {blocker["document"] for blocker in lacking.report["blocking"]} == {"antemortem/b.md"}

    assert rig.run(event, {"mode": "shard", "shard": two}).code == 0
    merged = rig.run(event, {"mode": "merge"})
    assert (merged.code, merged.outputs["decision"], merged.calls) == (4, "DO_NOT_PROCEED", [])
    assert (len(merged.report["documents"]), len(pull.comments)) == (3, 1)


def test_shard_with_an_unverified_quote_fails_so_that_a_rerun_retries_it(rig):
    rig.script(classification=answers.INVENTS)
    event, shard = rig.hub.open_pull({PLAN: plan()}).event(), {"mode": "shard", "shard": "1/1"}
    assert (rig.run(event, shard).code, rig.run(event, {"mode": "merge"}).code) == (4, 4)
    rig.script(classification=answers.classification(answers.ghost("t1")))

    assert (rig.run(event, shard).code, rig.run(event, {"mode": "merge"}).code) == (0, 0)


def test_shard_that_cannot_store_its_answers_fails(rig):
    result = rig.run(rig.hub.open_pull({PLAN: plan()}).event(), {"mode": "shard", "shard": "1/1"}, permissions=READ)

    assert (result.code, result.reasons) == (2, {"not_evaluated"}) and "checks: write" in result.log


@pytest.mark.parametrize("name", ["push", "pull_request_target"])
def test_other_event_fails_and_names_the_known_ones(rig, name):
    event = rig.hub.event("push") if name == "push" else rig.hub.open_pull({"x": "x"}).event()
    event.name = name
    result = rig.run(event)

    assert (result.code, result.outputs["passed"], rig.hub.requests) == (2, "false", [])
    assert all(known in result.summary for known in ("pull_request_review", "merge_group", "workflow_dispatch"))


def test_rerun_after_the_merge_does_not_pass_as_an_empty_change(rig):
    rig.script(classification=STOPPED)
    pull = rig.hub.open_pull({PLAN: plan()})
    event = pull.event()
    rig.hub.git.git("update-ref", "refs/heads/main", pull.head)

    assert rig.run(event).outputs["decision"] == "DO_NOT_PROCEED"


@pytest.mark.parametrize("refusals", [1, 2])
def test_pull_request_that_github_will_not_compare_is_still_evaluated_under_todays_policy(rig, refusals):
    event = rig.hub.open_pull({PLAN: answers.plan(), "auth.py": "x = 1\n"}).event()
    rig.hub.commit({".antemortem.toml": 'require_document = ["auth.py"]'})
    rig.hub.fail("repos/compare-commits-with-basehead", 422, "This diff is taking too long", times=refusals)
    result = rig.run(event)
    assert (result.reasons, result.outputs["decision"]) == ({"document_required"}, "SAFE_TO_PROCEED")


def test_pull_request_that_github_neither_compares_nor_lists_in_full_is_not_evaluated(rig):
    event = rig.hub.open_pull({f"{number}.txt": "x" for number in range(3001)}).event()
    rig.hub.fail("repos/compare-commits-with-basehead", 422, "This diff is taking too long", times=2)
    assert rig.run(event).reasons == {"not_evaluated"}


def test_merge_group_asks_again_where_a_cited_line_changed_but_still_holds_the_quote(rig):
    rig.script(classification=answers.classification(answers.ghost("t1"), answers.ghost("t2")))
    pull = rig.hub.open_pull({PLAN: plan()})
    rig.run(pull.event())
    rig.hub.commit({"app.py": SOURCE.replace("with LOCK:", "if True:  # was: with LOCK:")})
    assert rig.run(pull.enqueue()).calls
