"""A pull request without a plan, and disputes in its comments."""

import pytest

from tests.integration.test_review import CALL, SUMMARY
from tests.integration.test_tasks import DIES, FILTERED, done
from tests.support import answers as a


@pytest.fixture
def always(rig):
    rig.hub.collaborators["peer"] = "write"
    feed = f"def rows_of(rows):\n    {FILTERED['quote']}\n"
    rig.hub.commit({".antemortem.toml": 'review = "always"\n', "feed.py": feed})
    rig.script(review=a.answer(DIES), dispute=a.for_each(done(FILTERED)))
    return rig


def blocked(rig):
    pull = rig.hub.open_pull({"summary.py": SUMMARY}, body="Adds the nightly summary.")
    result = rig.run(pull.event())
    assert [call.kind for call in result.calls] == ["review"] and "Adds the nightly summary." in result.calls[0].text
    assert DIES["statement"] in pull.comments[0]["body"]
    return pull, result.report["blocking"][0]["item"]


def say(rig, pull, who, text):
    result = rig.run(pull.comment_event(who, text))
    assert all(rerun.calls == [] for rerun in rig.reruns())
    return [call.kind for call in result.calls], pull.required_check()


def test_a_peer_waives_a_blocker_that_has_no_plan(always):
    pull, key = blocked(always)
    assert say(always, pull, "peer", f"/antemortem waive {key} The job is retired next week.") == ([], "green")
    assert always.run(pull.enqueue()).code == 0


def test_the_author_disputes_without_write_access_and_is_told_on_which_lines(always):
    pull, key = blocked(always)
    assert say(always, pull, "stranger", f"/antemortem dispute {key} The feed drops idle keys.") == ([], "red")
    assert say(always, pull, "author", f"/antemortem dispute {key} The feed drops idle keys.") == (["dispute"], "green")
    assert "is ruled out" in pull.comments[-1]["body"] and "feed.py#L2" in pull.comments[-1]["body"]


def test_a_dispute_that_fails_is_answered_and_so_is_a_second(always):
    pull, key = blocked(always)
    always.script(dispute=a.for_each(lambda id: a.real(id, evidence=[CALL])))
    assert say(always, pull, "author", f"/antemortem dispute {key} It cannot happen.") == (["dispute"], "red")
    assert "still stands" in pull.comments[-1]["body"] and "summary.py#L5" in pull.comments[-1]["body"]
    assert say(always, pull, "peer", f"/antemortem dispute {key} It really cannot.") == ([], "red")
    assert "has had its dispute" in pull.comments[-1]["body"]


def test_a_dispute_buys_an_outsider_no_review_of_a_new_head(always):
    pull, key = blocked(always)
    pull.push({"other.py": "OTHER = 1\n"})
    result = always.run(pull.comment_event("author", f"/antemortem dispute {key} The feed drops idle keys."))
    assert result.calls == [] and "/antemortem run" in pull.comments[-1]["body"]


@pytest.mark.parametrize("origin", [{"fork": True}, {"author": "dependabot[bot]"}])
def test_a_run_without_secrets_is_red_until_a_maintainer_has_it_reviewed(always, origin):
    always.script(review=a.answer())
    pull = always.hub.open_pull({"summary.py": SUMMARY}, **origin)
    assert always.run(pull.event()).reasons == {"not_evaluated"}
    assert say(always, pull, "peer", "/antemortem run") == (["review"], "green")


def test_a_lock_file_alone_needs_no_key(always):
    result = always.run(always.hub.open_pull({"uv.lock": "version = 1\n"}, author="dependabot[bot]").event())
    assert (result.code, result.calls) == (0, [])


def test_a_dispute_in_verify_mode_is_told_that_no_model_is_asked(always):
    pull, key = blocked(always)
    always.inputs = {"mode": "verify"}

    assert say(always, pull, "peer", f"/antemortem dispute {key} It cannot happen.") == ([], "red")
    assert "`mode: verify`" in pull.comments[-1]["body"]
