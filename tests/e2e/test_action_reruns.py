"""Answers live in our check runs: re-runs are free, and blockers outlast whatever is pushed."""

import base64
import bz2
import os
import signal
import threading
from operator import attrgetter
from pathlib import Path

import pytest

from tests.support import answers
from tests.support.answers import NEEDS_GUARD, SOURCE, classification, for_each, ghost, plan
from tests.support.fake_github.action import PLAN
from tests.support.fake_github.server import READ
from tests.support.fake_model.server import Fault

UNLISTED = classification(ghost("t1"), ghost("t2"), new_traps=[answers.new_trap()])
EDITED = plan(spec=answers.SPEC + " Log each key.")


def notices(result):
    return " ".join(result.report["notices"])


def test_fresh_asks_again_and_its_answers_win(rig):
    rig.script(classification=NEEDS_GUARD)
    event = rig.hub.open_pull({PLAN: plan()}).event()
    rig.run(event)
    rig.script(revision=for_each(ghost))
    fresh, after = rig.run(event, {"fresh": "true"}), rig.run(event)

    assert fresh.calls and (fresh.code, after.code, after.calls) == (0, 0, [])


def test_rerun_asks_only_for_the_call_that_failed(rig):
    rig.script(classification=Fault.REFUSAL)
    event = rig.hub.open_pull({PLAN: plan()}).event()
    assert rig.run(event).reasons == {"not_evaluated"}
    rig.script()
    result = rig.run(event)

    assert (result.code, [call.kind for call in result.calls].count("classification")) == (0, 1)
    assert "risks" not in [call.kind for call in result.calls]


def invalid_plan(rig, pull):
    assert rig.run(pull.rebase({PLAN: "# Nothing here\n"}).event(), {"comment": "false"}).code == 4
    return {"comment": "false"}


def broken_policy(rig, pull):
    assert rig.run(pull.rebase({".antemortem.toml": "?"}).event(), {"comment": "false"}).code == 2
    del pull.files[".antemortem.toml"]
    return {"comment": "false"}


def run_without_write_permission(rig, pull):
    assert rig.run(pull.rebase({"other": "x"}).event(), permissions=READ).code == 4
    return {}


@pytest.mark.parametrize("between", [invalid_plan, broken_policy, run_without_write_permission])
def test_force_pushes_do_not_shake_off_a_blocker(rig, between):
    rig.script(classification=UNLISTED)
    pull = rig.hub.open_pull({PLAN: plan()})
    first = rig.run(pull.event(), {"comment": between is run_without_write_permission})
    inputs = between(rig, pull)
    rig.script()
    result = rig.run(pull.rebase({PLAN: EDITED}).event(), inputs)

    assert result.calls
    assert [each["item"] for each in result.report["blocking"]] == [each["item"] for each in first.report["blocking"]]
    assert [each["change"] for each in result.report["documents"][0]["movements"]] == ["still_open"]


def test_pushes_that_had_no_run_are_bridged_by_the_recent_commits(rig):
    pull = rig.hub.open_pull({PLAN: plan()})
    rig.run(pull.event(), {"comment": "false"})
    result = rig.run(pull.push({}).push({}).push({}).event(), {"comment": "false"})

    assert (result.code, result.calls) == (0, [])


def a_worker(process):
    """The system may give a signal to any thread. Linux prefers the one whose id it was sent to."""
    threads = {int(task.name) for task in Path(f"/proc/{process.pid}/task").glob("*")}
    return min(threads - {process.pid}, default=process.pid)


@pytest.mark.parametrize(("stop", "to"), [(signal.SIGINT, attrgetter("pid")), (signal.SIGTERM, a_worker)])
def test_cancelled_run_fails_keeps_its_answers_and_leaves_no_check_in_progress(rig, stop, to):
    reviewing = threading.Event()
    rig.script(review=lambda _: reviewing.set() or Fault.SILENT)
    event = rig.hub.open_pull({PLAN: plan(), "x.py": "x = 1\n"}).event()
    step = rig.step(event)
    process = step.start()
    assert reviewing.wait(60)
    os.kill(to(process), stop)
    result = step.finish(process)

    assert (result.code, result.reasons, result.outputs["passed"]) == (2, {"not_evaluated"}, "false")
    assert [(run["status"], run["conclusion"]) for run in rig.hub.checks] == [("completed", "failure")]
    rig.script()
    resumed = rig.run(event)
    assert resumed.code == 0 and "risks" not in [call.kind for call in resumed.calls]


def test_timeout_is_not_evaluated_and_keeps_the_answers(rig):
    rig.script(risks=Fault.SILENT)
    event = rig.hub.open_pull({PLAN: plan()}).event()
    assert rig.run(event, {"timeout": 6}).reasons == {"not_evaluated"}
    rig.script()
    result = rig.run(event)

    assert result.code == 0 and "classification" not in [call.kind for call in result.calls]


def flipped(run):
    text = run["output"]["text"]
    run["output"]["text"] = text[:200] + text[200:-100][::-1] + text[-100:]


def oversized(run):
    run["output"]["text"] = base64.b64encode(bz2.compress(b" " * 9_000_000)).decode()


def of_another_app(run):
    run["app"] = {**run["app"], "slug": "somebody-else"}


def of_a_fork(run):
    run["url"] = run["url"].replace("acme/shop", "contributor/shop")


@pytest.mark.parametrize(
    ("tamper", "said"),
    [(flipped, "damaged"), (oversized, "too large"), (of_another_app, "somebody-else"), (of_a_fork, "repository")],
)
def test_unusable_record_is_a_miss_with_a_notice(rig, tamper, said):
    event = rig.hub.open_pull({PLAN: plan()}).event()
    assert rig.run(event).code == 0
    tamper(rig.hub.checks[0])
    result = rig.run(event, {"api-key": ""})

    assert result.reasons == {"not_evaluated"}
    assert said in notices(result)


def test_another_pull_request_or_check_name_on_the_same_commit_shares_no_answers(rig):
    pull, other = rig.hub.open_pull({PLAN: plan()}), rig.hub.open_pull({"x": "x"})
    other.head = pull.head
    assert rig.run(pull.event()).code == 0
    borrowed = rig.run(other.event(), {"api-key": ""})

    assert borrowed.reasons == {"not_evaluated"}
    assert rig.run(pull.event(), {"api-key": "", "check-name": "Other"}).reasons == {"not_evaluated"}


def test_a_job_that_takes_our_checks_name_hides_no_answers(rig):
    pull = rig.hub.open_pull({PLAN: plan()})
    rig.run(pull.event())
    for _ in range(120):
        rig.hub.add_check("Antemortem report", pull.head)

    assert rig.run(pull.event(), {"api-key": ""}).code == 0


def test_an_apps_token_finds_its_own_answers_and_comment(rig):
    pull = rig.hub.open_pull({PLAN: plan()})
    inputs = {"github-token": rig.hub.token(app="gatekeeper"), "app-slug": "gatekeeper"}
    rig.run(pull.event(), inputs)

    assert (rig.run(pull.event(), inputs).calls, len(pull.comments)) == ([], 1)


def test_store_that_cannot_be_read_is_not_evaluated_and_costs_nothing(rig):
    pull = rig.hub.open_pull({PLAN: plan()})
    rig.run(pull.event())
    rig.hub.fail("checks/list-for-ref", 400, times=2)
    result = rig.run(pull.push({"app.py": SOURCE + "# more\n"}).event())

    assert (result.code, result.reasons, result.calls) == (2, {"not_evaluated"}, [])
