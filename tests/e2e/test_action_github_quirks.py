"""What the real GitHub can do and a tidy server would not: odd names, thin replies, refusals and redirects."""

import pytest

from antemortem_action import __version__
from tests.support.answers import NEEDS_GUARD, plan
from tests.support.fake_github.action import PLAN
from tests.support.fake_github.routes import ROUTES, Reply
from tests.support.fake_github.server import GitHub


def test_odd_branch_and_check_names_keep_the_policy_the_answers_and_the_one_comment(rig):
    base, inputs = "release/1.0+é#2%2F{ref}&x", {"check-name": "a&b=c #1 --> (.*) é"}
    rig.hub.commit({".antemortem.toml": 'require_document = ["auth.py"]'}, base)
    pull = rig.hub.open_pull({PLAN: plan(), "auth.py": "x = 1\n"}, base=base)
    ahead = rig.hub.open_pull({"x": "x"}, base=base).enqueue()
    results = [rig.run(event, inputs) for event in (pull.event(), pull.event(), pull.enqueue(behind=ahead))]

    assert [result.reasons for result in results] == [{"document_required"}] * 3
    assert ([bool(result.calls) for result in results], len(pull.comments)) == ([True, False, False], 1)


def test_replies_without_fields_that_decide_nothing_change_no_verdict(rig, monkeypatch):
    rig.hub.validate = False
    rig.hub.commit({".antemortem.toml": '[risk]\nhigh_risk_paths = ["x"]\n[approval]\nmode = "peer_review"'})
    rig.hub.collaborators.update(peer="write", other="write")
    pull = rig.hub.open_pull({PLAN: plan(), "x": "x"})
    del pull.comment("gone", "Hello")["user"], pull.review("gone")["user"], pull.review("reader")["commit_id"]
    del rig.hub.add_check("Antemortem report", pull.head)["external_id"]
    pull.review("other", body=None)
    pull.review("peer", body=pull.head)
    create, needs = ROUTES["checks/create"]
    thin = (lambda *request: Reply(201, {"id": create(*request).body["id"]}), needs)
    monkeypatch.setitem(ROUTES, "checks/create", thin)

    assert rig.run(pull.event()).code == 0


def test_check_run_whose_annotations_are_refused_still_stores_the_answers(rig):
    rig.script(classification=NEEDS_GUARD)
    event = rig.hub.open_pull({PLAN: plan()}).event()
    rig.hub.fail("checks/create", 422, "Validation Failed")
    first = rig.run(event)

    assert first.reasons == {"guard_not_adopted"} and "::error file=app.py" in first.log
    assert rig.run(event).calls == []


def test_refusal_that_no_permission_would_lift_is_quoted_and_asks_for_none(rig):
    rig.hub.fail("issues/create-comment", 403, "Unable to create comment because issue is locked.")
    result = rig.run(rig.hub.open_pull({PLAN: plan()}).event())

    assert result.code == 0 and "issue is locked" in result.summary
    assert "pull-requests: write" not in result.log


@pytest.mark.parametrize("status", [500, 504])
def test_comparison_that_always_overloads_github_gives_way_to_the_pull_requests_list(rig, status):
    rig.hub.fail("repos/compare-commits-with-basehead", status, times=100)
    result = rig.run(rig.hub.open_pull({PLAN: plan()}).event())

    assert (result.code, result.outputs["decision"]) == (0, "SAFE_TO_PROCEED")


def test_redirect_to_another_origin_does_not_get_the_token(rig, tmp_path):
    with GitHub(tmp_path / "other") as other:
        seen = []
        other.answer = lambda method, target, headers, data: seen.append(headers["Authorization"]) or Reply(404, {})
        rig.hub.fail("git/get-tree", 307, headers={"Location": f"{other.origin}/elsewhere"})
        result = rig.run(rig.hub.open_pull({PLAN: plan()}).event())

    assert (seen, result.reasons) == ([None], {"not_evaluated"})


def test_requests_name_the_api_version_and_a_refusal_keeps_its_reason(rig):
    errors = [{"field": "body", "code": "custom", "message": "is not allowed here"}, "and a plain one"]
    rig.hub.fail("issues/create-comment", 422, "Validation Failed", errors=errors)
    result = rig.run(rig.hub.open_pull({PLAN: plan()}).event())

    assert "body is not allowed here; and a plain one" in result.log
    sent = {(each.headers["X-GitHub-Api-Version"], each.headers["User-Agent"]) for each in rig.hub.requests}
    assert sent == {("2022-11-28", f"antemortem/{__version__}")}


def test_write_that_holds_paid_answers_outlasts_a_run_of_server_errors(rig):
    event = rig.hub.open_pull({PLAN: plan()}).event()
    rig.hub.fail("checks/create", 502, times=4)

    assert rig.run(event).calls and rig.run(event).calls == []


def test_two_runs_that_post_at_once_leave_one_comment_with_the_later_result(rig):
    pull = rig.hub.open_pull({PLAN: plan()})
    rig.run(pull.event(), {"api-key": ""})
    red = pull.comments.pop()
    rig.hub.on("issues/create-comment", lambda: pull.comments.append(red))

    assert rig.run(pull.event()).code == 0
    assert pull.comments == [red] and "passed" in red["body"].splitlines()[0]
