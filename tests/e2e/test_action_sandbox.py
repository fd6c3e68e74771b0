"""The Action's input `sandbox`. Each step is given an engine: the real one, or a socket that does not exist."""

import pytest

from tests.support import answers
from tests.support.container import needs_engine
from tests.support.fake_github.action import PLAN
from tests.support.sandbox import CALL, ENGINE, FIXED, PROBE, SKIP, SUMMARY, built, outputs, proven, running

CHANGE = {PLAN: answers.plan(), "summary.py": SUMMARY}
NO_SANDBOX = "code from a fork is never run"


@pytest.fixture(autouse=True)
def scripted(rig):
    rig.inputs = {"premortem": "false", "sandbox": "review-sandbox"}
    rig.hub.collaborators["peer"] = "write"


@pytest.fixture
def run(rig, tmp_path):
    """A step that fails if it turns to the engine."""
    return lambda event, **inputs: rig.run(event, inputs, env={"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"})


def test_a_sandbox_that_does_not_work_is_not_evaluated_and_says_what_to_do(rig, run):
    result = run(rig.hub.open_pull(CHANGE).event())
    assert (result.code, result.reasons) == (4, {"not_evaluated"})
    assert "engine cannot be reached" in result.summary and "Start Docker" in result.summary
    assert "review" not in [call.kind for call in result.calls]


@pytest.mark.parametrize("name", ["two words", "docker://review-sandbox", "--privileged"])
def test_what_is_no_images_name_is_refused(rig, run, name):
    result = run(rig.hub.open_pull(CHANGE).event(), sandbox=name)
    assert result.code and "the name of an image" in result.summary and not result.calls


@pytest.mark.parametrize("event", ["pull_request", "review", "comment", "dispatch", "queue"])
def test_a_fork_is_reviewed_as_without_a_sandbox_in_every_event(rig, run, event):
    turns = iter([answers.look_up(PROBE), answers.answer()])
    rig.script(review=lambda prompt: next(turns))
    pull, inputs = rig.hub.open_pull(CHANGE, fork=True), {"api-key": "made-up-key-0123456789"}
    if event == "comment":
        run(pull.event())
    if event == "dispatch":
        inputs["pull-request"] = pull.number
    events = {
        "pull_request": pull.event,
        "review": lambda: pull.review_event("peer"),
        "comment": lambda: pull.comment_event("peer", "/antemortem run"),
        "dispatch": rig.hub.dispatch,
        "queue": pull.enqueue,
    }
    result = run(events[event](), **inputs)
    reviews = [call for call in result.calls if call.kind == "review"]
    assert (result.code, len(reviews)) == (0, 2) and NO_SANDBOX in result.summary
    assert not any("You can run" in call.text or outputs(call) for call in reviews)


def test_an_entry_behind_a_fork_holds_its_code_and_so_has_no_sandbox(rig, run):
    ahead = rig.hub.open_pull({"other.py": "x = 1\n"}, fork=True).enqueue()
    own = rig.hub.open_pull(CHANGE)
    behind = run(own.enqueue(behind=ahead))
    assert behind.code == 0 and NO_SANDBOX in behind.summary
    assert run(own.enqueue()).reasons == {"not_evaluated"}


@pytest.mark.real
@needs_engine
def test_a_blocker_is_shown_with_its_run_until_its_fix_and_the_queue_asks_nothing_more(rig, tmp_path):
    (tmp_path / "empty").mkdir()
    with built(tmp_path / "empty") as image:
        rig.inputs["sandbox"] = image
        rig.script(review=running(PROBE, then=proven))
        pull = rig.hub.open_pull(CHANGE)
        [blocker] = rig.run(pull.event(), env=ENGINE).report["blocking"]
        shown = ("Shown by running", PROBE["run"], "summary([(0, 0)])", "ZeroDivisionError")
        assert all(text in pull.comments[0]["body"] for text in shown)

        rig.script(dispute=answers.for_each(lambda id: answers.real(id, evidence=[CALL])))
        disputed = rig.run(pull.comment_event("peer", f"/antemortem dispute {blocker['item']} Never idle."), env=ENGINE)
        assert outputs(disputed.calls[0])[0][1] == 1

        rig.script(review=answers.for_each(lambda id: answers.ghost(id, [SKIP])))
        fixed = rig.run(pull.push({"summary.py": FIXED}).event(), env=ENGINE)
        assert (fixed.code, [code for _, code, _ in outputs(fixed.calls[0])]) == (0, [0])
        assert "Shown by running" not in pull.comments[0]["body"]

    queued = rig.run(pull.enqueue(), env=ENGINE)
    assert (queued.code, queued.calls) == (0, [])
