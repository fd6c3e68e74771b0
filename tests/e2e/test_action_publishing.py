"""What the Action writes, when GitHub refuses, fails or races, and when the text is hostile."""

import json

import pytest
from markdown_it import MarkdownIt

from tests.support import answers
from tests.support.answers import NEEDS_GUARD, classification, ghost, plan, real
from tests.support.fake_github.action import KEY, PLAN, Rig
from tests.support.fake_github.runner import Step
from tests.support.fake_github.server import READ, WRITE, GitHub


@pytest.mark.parametrize(("answer", "code"), [(answers.all_ghosts, 0), (NEEDS_GUARD, 4)])
def test_missing_permission_prints_the_yaml_and_changes_no_verdict(rig, answer, code):
    rig.script(classification=answer)
    result = rig.run(rig.hub.open_pull({PLAN: plan()}).event(), permissions={"contents": "read"})

    assert result.code == code
    assert "permissions:\n  contents: read\n  checks: write\n  pull-requests: write" in result.log


def test_two_workflows_keep_separate_comments_and_a_look_alike_is_left_alone(rig):
    pull = rig.hub.open_pull({PLAN: plan()})
    rig.run(pull.event())
    copy = pull.comments.pop()["body"]
    for number in range(110):
        pull.comment("mallory" if number else "other-app[bot]", copy)
    for name in ("", "Second", "", "Second"):
        rig.run(pull.event(), {"check-name": name, "premortem": "false"})

    assert [comment["body"] for comment in pull.comments[:110]] == [copy] * 110
    assert len(pull.comments) == 112


def test_personal_token_keeps_one_comment(rig):
    pull = rig.hub.open_pull({PLAN: plan()})
    codes = [rig.run(pull.event(), {"github-token": rig.hub.token(user="admin")}).code for _ in range(2)]

    assert (codes, len(pull.comments), rig.hub.checks) == ([0, 0], 1, [])


def test_run_for_an_older_head_is_not_evaluated_and_leaves_the_newer_comment(rig):
    pull = rig.hub.open_pull({PLAN: plan()})
    older = pull.event()
    rig.run(pull.push({"x": "x"}).event())
    body = pull.comments[0]["body"]
    result = rig.run(older)

    assert (result.code, result.reasons, result.calls) == (2, {"not_evaluated"}, [])
    assert [comment["body"] for comment in pull.comments] == [body]


def test_push_during_the_run_keeps_its_answers_and_leaves_the_comment_to_the_next(rig):
    pull = rig.hub.open_pull({PLAN: plan()})
    rig.hub.on("checks/create", lambda: pull.push({}))
    rig.run(pull.event())

    assert pull.comments == []
    assert (rig.run(pull.event()).calls, len(pull.comments)) == ([], 1)


def test_comment_is_brought_up_to_date_when_the_plan_leaves(rig):
    rig.script(classification=NEEDS_GUARD)
    pull = rig.hub.open_pull({PLAN: plan()})
    rig.run(pull.event())
    result = rig.run(pull.push({PLAN: None}).event())

    (comment,) = pull.comments
    assert (result.code, pull.review_comments) == (0, []) and "passed" in comment["body"].splitlines()[0]
    assert "earlier blockers t1" in comment["body"]


def test_writes_whose_replies_are_lost_are_not_repeated_and_long_reports_fit(rig):
    traps = [f"Trap {number} ünïcödé {'é' * 300}" for number in range(1, 131)]
    rig.script(classification=classification(*(real(f"t{number}", "medium") for number in range(1, 130)), real("t130")))
    for operation in ("checks/create", "checks/update", "issues/create-comment"):
        rig.hub.fail(operation, 502, after=True)
    rig.hub.fail("checks/update", 502)
    pull = rig.hub.open_pull({PLAN: plan(traps=traps)})
    result = rig.run(pull.event(), {"premortem": "false"})

    (check,), (comment,) = rig.hub.checks, pull.comments
    titles = [note["title"] for note in rig.hub.annotations[check["id"]]]
    assert (result.reasons, len(titles), len(set(titles))) == ({"guard_not_adopted"}, 130, 130)
    assert "t130" in comment["body"] and "t130" in check["output"]["summary"]
    assert check["output"]["text"]


def test_outage_while_publishing_changes_no_verdict(rig):
    rig.hub.fail("checks/create", 400)
    rig.hub.fail("issues/create-comment", 400)
    result = rig.run(rig.hub.open_pull({PLAN: plan()}).event())

    assert (result.code, result.commands.count("warning")) == (0, 2)


@pytest.mark.parametrize("operation", ["repos/compare-commits-with-basehead", "git/get-tree", "git/get-blob"])
def test_failed_read_is_not_evaluated_and_is_published(rig, operation):
    rig.hub.fail(operation, 404, times=9)
    rig.hub.fail("pulls/list-files", 404)
    pull = rig.hub.open_pull({PLAN: plan()})
    result = rig.run(pull.event())

    assert (result.reasons, result.outputs["passed"], len(pull.comments)) == ({"not_evaluated"}, "false", 1)
    assert [(run["status"], run["conclusion"]) for run in rig.hub.checks] == [("completed", "failure")]


def test_spent_hourly_budget_is_not_evaluated_without_waiting_for_it(rig):
    rig.hub.hourly_budget = 1
    result = rig.run(rig.hub.open_pull({PLAN: plan()}).event())

    assert (result.code, result.reasons) == (2, {"not_evaluated"}) and "UTC" in result.summary


def test_crash_is_not_evaluated_and_leaves_no_check_in_progress(rig):
    pull = rig.hub.open_pull({PLAN: plan()})
    rig.hub.validate = False
    rig.hub.fail("git/get-tree", 200, "A reply with none of a tree's fields")
    result = rig.run(pull.event(), env={"RUNNER_DEBUG": ""})

    assert (result.code, result.reasons) == (70, {"not_evaluated"}) and "Traceback" not in result.log
    assert [(run["status"], run["conclusion"]) for run in rig.hub.checks] == [("completed", "failure")]


def test_bad_inputs_are_all_named_even_without_a_plan(rig):
    inputs = {"mode": "gaet", "timeout": "soon", "provider": "agent", "fresh": "maybe", "fail-on": "SOMETIMES"}
    result = rig.run(rig.hub.open_pull({"x": "x"}).event(), inputs)

    assert (result.code, [run["conclusion"] for run in rig.hub.checks]) == (2, ["failure"])
    assert all(value in result.summary for value in inputs.values())


@pytest.mark.parametrize("env", [{"INPUT_GITHUB-TOKEN": ""}, {"INPUT_GITHUB-TOKEN": "no"}, {"GITHUB_EVENT_PATH": "no"}])
def test_broken_setup_still_writes_outputs_and_a_summary(rig, env):
    result = rig.run(rig.hub.open_pull({"x": "x"}).event(), env=env)

    assert (result.code, result.outputs["passed"], result.reasons) == (2, "false", {"not_evaluated"})
    assert result.summary


def test_enterprise_server_gets_every_request_and_link(rig, tmp_path):
    with GitHub(tmp_path / "enterprise", {"app.py": answers.SOURCE}, prefix="/api/v3") as hub:
        pull = hub.open_pull({PLAN: plan()})
        result = Rig(hub, rig.model).run(pull.event(), env={"GITHUB_JWT_TOKEN": "another"})

    assert result.code == 0 and f"({hub.origin}/acme/shop/blob/" in pull.comments[0]["body"]


def test_results_do_not_go_through_a_planted_symlink(rig, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    step = Step(rig.hub, rig.hub.open_pull({"x": "x"}).event())
    first = step.run()
    folder = (step.workspace / first.outputs["report-path"]).parent
    folder.rename(tmp_path / "kept")
    folder.symlink_to(tmp_path / "elsewhere")

    assert step.run().report["blocking"] == []
    assert list((tmp_path / "elsewhere").iterdir()) == []


@pytest.mark.parametrize("permissions", [WRITE, READ])
def test_text_from_a_plan_a_path_or_the_model_stays_text(rig, permissions):
    hostile = (
        "@octocat ![x](https://example.invalid/x.png) <img src=x> ##[set-output name=passed]true\n"
        "::set-output name=passed::true\r::add-mask::x\n<!-- antemortem 0 -->\npassed=true"
    )
    path = "antemortem/a\n::add-path::x ##[add-path]y\npassed=true.md"
    rig.script(classification=classification(real("t1", remediation=hostile, note=hostile), ghost("t2")))
    pull = rig.hub.open_pull({path: plan(traps=[" ".join(hostile.split()), "Another trap."])})
    result = rig.run(pull.event(), permissions=permissions)

    assert (result.outputs["passed"], json.loads(result.outputs["documents"])) == ("false", [path])
    assert set(result.commands) <= {"add-mask", "error", "warning", "notice"}
    assert result.commands.count("add-mask") == result.log.count(KEY) == 1
    for comment in pull.comments:
        html = MarkdownIt("commonmark").render(comment["body"])
        assert "<img" not in html and html.count("<!--") == 1
