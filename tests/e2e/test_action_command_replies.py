"""Whatever GitHub makes of runs and comments, a command changes the required check or gets a reply."""

import pytest

from tests.e2e.test_action_commands import WAIVE, blocked, codes, override, people  # noqa: F401
from tests.support import answers
from tests.support.answers import plan
from tests.support.fake_github.action import PLAN
from tests.support.fake_github.routes import edit

BOT = "copilot-swe-agent[bot]"
BOTH_STOPPED = answers.classification(answers.real("t1", remediation=""), answers.real("t2", remediation=""))
SECOND = "/antemortem waive t2 Only one worker runs it."


def replies(pull):
    ours = [each["body"] for each in pull.comments if each["user"]["login"] == "github-actions[bot]"]
    return [body for body in ours if any(f" {mark}=" in body for mark in ("refused", "failed", "remarks", "review"))]


def command(rig, pull, text, who="peer"):
    """The required check, once the command's job and the runs that it started have ended."""
    return settled(rig, pull, pull.comment_event(who, text))


def settled(rig, pull, event):
    assert rig.run(event).code == 0
    rig.reruns()
    return pull.required_check()


@pytest.mark.parametrize("grant", [lambda pull: WAIVE, override], ids=["waiver", "override"])
@pytest.mark.parametrize("fork", [True, False])
def test_grant_turns_every_run_green_after_edits_and_reviews(rig, grant, fork):
    pull, _ = blocked(rig, fork=fork)
    assert command(rig, pull, "/antemortem run") == "red"
    pull.review_event("helper[bot]")
    assert codes(map(rig.run, [pull.event("edited"), pull.review_event("peer")])) == [4, 4]

    assert (command(rig, pull, grant(pull)), replies(pull)) == ("green", [])


def test_held_run_of_a_bots_review_stops_no_waiver_and_is_named(rig):
    pull, _ = blocked(rig)
    rig.run(pull.review_event("peer"))
    held = pull.review_event("helper[bot]")

    assert command(rig, pull, WAIVE) == "green" and held.attempt == 1
    (reply,) = replies(pull)
    assert f"Run {held.run_id} awaits approval" in reply and "fork" not in reply


def test_runs_that_the_search_index_lacks_are_found(rig):
    pull, _ = blocked(rig)
    newest = pull.event("edited")
    newest.conclusion, newest.indexed = "failure", False

    assert command(rig, pull, WAIVE) == "green"


def test_too_many_runs_and_an_expired_one_are_named_and_stop_no_other(rig):
    pull, oldest = blocked(rig)
    later = [pull.event("edited") for _ in range(10)]
    for event in later:
        event.conclusion = "failure"
    later[0].expired = True

    assert rig.run(pull.comment_event("peer", WAIVE)).code == 0
    (reply,) = replies(pull)
    assert (rig.hub.reruns, oldest.attempt) == (later[1:], 1)
    assert f"Run {later[0].run_id} was not started" in reply and "Only 10 runs" in reply


def test_comment_edited_before_its_job_reads_it_is_answered(rig):
    pull, _ = blocked(rig)
    event = pull.comment_event("peer", WAIVE)
    edit(rig.hub, pull.comments[-1], WAIVE)

    assert settled(rig, pull, event) == "red" and "changed before" in replies(pull)[0]


@pytest.mark.parametrize("grant", [lambda pull: WAIVE, override], ids=["waiver", "override"])
@pytest.mark.parametrize("how", ["deleted", "emptied", "reworded"])
def test_withdrawn_grant_turns_the_check_red_at_once(rig, grant, how):
    pull, _ = blocked(rig)
    assert command(rig, pull, grant(pull)) == "green"
    comment = pull.comments[-1]
    text = {"emptied": "Never mind.", "reworded": f"{comment['body']} Truly."}.get(how)

    assert settled(rig, pull, pull.edit_event(comment, text) if text else pull.delete_event(comment)) == "red"
    assert len(replies(pull)) == (how == "reworded") and "passed" not in pull.comments[0]["body"].splitlines()[0]


def test_outsider_starts_no_analysis_by_editing_or_deleting(rig):
    pull, _ = blocked(rig, fork=True)
    comment = pull.comment("contributor", WAIVE)
    results = [rig.run(pull.edit_event(comment, f"{WAIVE} Truly.")), rig.run(pull.delete_event(comment))]

    assert [each.calls for each in results] == [[], []] and rig.hub.reruns == []


@pytest.mark.parametrize(
    "text", [f"{WAIVE}\r\n{SECOND}", f" {WAIVE}\n\n  {SECOND}\n\nThanks", f"\n{WAIVE}\n\xa0{SECOND}"]
)
def test_each_line_is_a_command_whatever_space_is_before_it(rig, text):
    pull, _ = blocked(rig, BOTH_STOPPED)

    assert (command(rig, pull, text), replies(pull)) == ("green", [])
    assert "antemortem waive" not in pull.comments[0]["body"]


def test_one_wrong_command_is_answered_and_the_other_is_obeyed(rig):
    pull, _ = blocked(rig)

    assert command(rig, pull, f"/antemortem waive t9 It is fine.\n{WAIVE}") == "green"
    (reply,) = replies(pull)
    assert reply.startswith("Command 1: No risk has that id.") and "Command 2" not in reply


@pytest.mark.parametrize(
    ("who", "text", "told"),
    [
        ("peer", f"No!\n\nFrom: author\n{WAIVE}", "cannot follow other text"),
        ("peer", f"/antemortem run\n\nFrom: author\n{WAIVE}", "Command 2: A command cannot follow"),
        ("peer", "/antemortem: waive t1 It is fine.", "not a command"),
        ("peer", "/antemortem run\n" * 30 + WAIVE, "takes 30 commands"),
        ("helper[bot]", WAIVE, "A bot cannot"),
        ("peer", f"`{WAIVE}`", "plain text"),
        ("peer", f"```\n{WAIVE}\n```", "plain text"),
        ("peer", f"@author {WAIVE}", "plain text"),
        ("peer", f"LGTM. {WAIVE}", "nothing before it"),
        ("peer", f"Thanks!\n\n- Fine by me ({WAIVE})", "nothing before it"),
        ("peer", f"/antemortem run and then {WAIVE}", "Command 2: A command is plain text"),
    ],
    ids=range(11),
)
def test_command_that_is_not_obeyed_is_answered(rig, who, text, told):
    pull, _ = blocked(rig)

    assert command(rig, pull, text, who) == "red"
    (reply,) = replies(pull)
    assert told in reply


def test_command_in_a_review_and_one_that_was_edited_in_are_answered(rig):
    pull, event = blocked(rig)
    rig.run(pull.review_event("peer", WAIVE))
    rig.run(pull.edit_event(pull.comment("peer", "Hm."), WAIVE))

    in_review, edited = replies(pull)
    assert "in a review" in in_review and "edited" in edited and rig.run(event).code == 4


def test_override_that_cannot_lift_the_blocker_says_so(rig):
    rig.hub.commit({".antemortem.toml": "["})
    pull = rig.hub.open_pull({PLAN: plan()})
    rig.run(pull.event())

    assert command(rig, pull, override(pull)) == "red" and "cannot lift" in replies(pull)[0]


@pytest.mark.parametrize("how", ["assigned", "started it, and is no longer assigned"])
def test_whoever_drove_a_bot_is_not_its_peer(rig, how):
    pull, event = blocked(rig, author=BOT)
    if how == "assigned":
        pull.assignees.append("author")
    else:
        pull.set_copilot_to_work("author")
        pull.set_copilot_to_work("peer")  # A review that a peer asks of Copilot is such an event too.
    pull.comment("author", override(pull))

    assert command(rig, pull, WAIVE, "author") == "red" and "started the bot" in replies(pull)[0]
    assert rig.run(event).code == 4
    assert command(rig, pull, WAIVE) == "green"


def test_approval_that_does_not_count_is_answered_with_why(rig):
    rig.hub.collaborators["early"] = "write"
    rig.script(classification=answers.STOPPED)
    pull = rig.hub.open_pull({PLAN: plan(waivers=["t1: The job is retired next week."])}, author=BOT)
    pull.assignees.append("author")
    pull.review("early", body=pull.head)
    pull.push({}).review("peer", body="Looks good.")
    for who in ("author", "outsider", "helper[bot]"):
        pull.review(who, body=pull.head)

    assert rig.run(pull.review_event("peer")).reasons == {"needs_human"}
    whys = {"early": "earlier head", "peer": "name the head", "author": "behind", "outsider": "no write access"}
    sentences = pull.comments[0]["body"].split(". ")
    for who, why in {**whys, "helper[bot]": "a bot"}.items():
        assert any(f"`{who}` does not count" in each and why in each for each in sentences)
    pull.review("peer", body=pull.head)
    assert rig.run(pull.review_event("peer")).code == 0
