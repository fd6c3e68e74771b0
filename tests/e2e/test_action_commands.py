"""Commands in comments: one action by one person turns the required check green, and nobody else's does."""

import pytest
from markdown_it import MarkdownIt

from tests.support import answers
from tests.support.answers import NEEDS_GUARD, STOPPED, plan
from tests.support.fake_github.action import PLAN
from tests.support.fake_github.server import WRITE
from tests.support.fake_model.server import Fault

WAIVE = "/antemortem waive t1 The job is retired next week."
QUICK = {"premortem": "false"}


@pytest.fixture(autouse=True)
def people(rig):
    rig.hub.collaborators.update({"peer": "write", "author": "write", "helper[bot]": "write"})
    rig.inputs = QUICK


def blocked(rig, answer=STOPPED, **options):
    """A pull request, and the run of its check, which has failed."""
    rig.script(classification=answer)
    pull = rig.hub.open_pull({PLAN: plan()}, **options)
    event = pull.event()
    assert rig.run(event).code == 4
    return pull, event


def override(pull):
    return f"/antemortem override {pull.head[:12]} The provider is down and this is a hotfix."


def codes(results):
    return [result.code for result in results]


def test_peers_waiver_turns_the_check_green_and_holds_across_pushes_and_in_the_queue(rig):
    pull, event = blocked(rig)
    command = rig.run(pull.comment_event("peer", f"{WAIVE}\n\nOn Monday you wrote:\n> something"))

    assert (command.code, command.calls, rig.hub.reruns) == (0, [], [event])
    assert codes(rig.reruns()) == [0]
    summary, written = pull.comments
    assert "peer" in summary["body"] and "retired next week" in summary["body"] and "Monday" not in summary["body"]
    assert rig.hub.reactions[written["id"]] == {"eyes"}
    assert rig.run(pull.rebase({PLAN: plan(spec=answers.SPEC + " Log each key.")}).event()).code == 0
    assert rig.run(pull.enqueue()).code == 0


def test_waiver_does_not_pass_to_another_trap_that_takes_its_id(rig):
    pull, _ = blocked(rig)
    rig.run(pull.comment_event("peer", WAIVE))
    rewritten = plan(traps=["The summary wipes the ledger.", answers.TRAPS[1]])
    wipes = answers.real("t1", remediation="Keep the ledger.", evidence=[answers.LOCKING])
    rig.script(revision=answers.for_each(lambda id: wipes if id == "t1" else answers.unresolved(id)))

    assert [blocker["item"] for blocker in rig.run(pull.push({PLAN: rewritten}).event()).report["blocking"]] == ["t1"]


def test_waiver_does_not_pass_to_a_later_plan_whose_trap_has_its_id(rig):
    pull, _ = blocked(rig)
    rig.run(pull.comment_event("peer", WAIVE))
    other, text = "antemortem/wipe.md", plan(traps=["The summary wipes the ledger.", answers.TRAPS[1]])

    def blockers(files):
        return [(each["document"], each["item"]) for each in rig.run(pull.push(files).event()).report["blocking"]]

    both = blockers({other: text})
    rig.script(revision=answers.for_each(answers.ghost))
    blockers({PLAN: plan(spec=answers.SPEC + " Log each key.")})
    assert blockers({PLAN: None}) == both == [(other, "t1")]

    rig.run(pull.comment_event("peer", WAIVE.replace("t1", f"{other}:t1")))
    assert rig.reruns()[-1].code == 0


def test_merged_waiver_of_no_trap_does_not_approve_one_that_is_added_under_its_id(rig):
    waivers = ["t3: The job is retired next week."]
    assert rig.run(rig.hub.open_pull({PLAN: plan(waivers=waivers)}).event()).reasons == {"needs_human"}
    rig.hub.commit({PLAN: plan(waivers=waivers)})
    rig.script(revision=answers.classification(answers.real("t3", remediation="")))
    pull = rig.hub.open_pull({PLAN: plan(traps=[*answers.TRAPS, "The summary wipes the ledger."], waivers=waivers)})

    assert rig.run(pull.event()).reasons == {"needs_human"}


def test_waiver_of_one_pull_request_does_not_serve_another_in_the_queue(rig):
    pull, _ = blocked(rig)
    rig.run(pull.comment_event("peer", WAIVE))
    other = rig.hub.open_pull({"antemortem/other.md": plan(spec="Divide the totals by the day's count.")})
    result = rig.run(other.enqueue(behind=pull.enqueue()))

    assert {blocker["document"] for blocker in result.report["blocking"]} == {"antemortem/other.md"}


def test_maintainers_run_turns_a_forks_check_green(rig):
    pull, _ = blocked(rig, answers.all_ghosts, fork=True)
    assert rig.run(pull.comment_event("contributor", "/antemortem run")).calls == rig.hub.reruns == []
    assert rig.run(pull.comment_event("peer", "/antemortem run")).calls
    (again,) = rig.reruns()

    assert (again.code, again.calls) == (0, [])
    assert "passed" in pull.comments[-1]["body"].splitlines()[0]


def test_override_turns_the_check_green_in_an_outage_for_that_head_only(rig):
    pull, _ = blocked(rig, Fault.BAD_KEY)
    assert f"/antemortem override {pull.head[:12]}" in pull.comments[0]["body"]
    command = rig.run(pull.comment_event("peer", override(pull)))
    (again,) = rig.reruns()

    assert (command.calls, again.calls, again.code, again.outputs["passed"]) == ([], [], 0, "true")
    assert "peer" in pull.comments[0]["body"] and "this is a hotfix" in pull.comments[0]["body"]
    assert rig.hub.checks[-1]["conclusion"] == "success"
    queued = pull.enqueue()
    assert rig.run(queued).code == rig.run(rig.hub.open_pull({"x": "x"}).enqueue(behind=queued)).code == 0
    assert rig.run(rig.hub.open_pull({"antemortem/b.md": plan()}).enqueue(behind=queued)).code == 4
    assert rig.run(pull.enqueue(behind=rig.hub.open_pull({"antemortem/c.md": plan()}).enqueue())).code == 4
    assert rig.run(pull.push({"x": "x"}).event()).code == 4


def test_override_does_not_stand_in_for_an_environments_reviewers(rig):
    rig.hub.commit({".antemortem.toml": '[approval]\nmode = "environment"'})
    pull, event = blocked(rig)
    pull.comment("peer", override(pull))
    assert rig.run(event).outputs["needs-human"] == "true"
    rig.hub.review_environment(event, "antemortem-approval")

    assert rig.run(event).code == 0


@pytest.mark.parametrize("failure", ["broken policy", "bad input", "unreadable approvals"])
def test_override_of_a_failed_run_does_not_stand_in_for_them_either(rig, failure):
    rig.hub.commit({".antemortem.toml": '[approval]\nmode = "environment"\n[risk]\nhuman_review_paths = ["pay.py"]'})
    pull = rig.hub.open_pull({"pay.py": "x = 1\n", **({".antemortem.toml": "["} if failure == "broken policy" else {})})
    pull.comment("peer", override(pull))
    if failure == "unreadable approvals":
        rig.hub.fail("actions/get-reviews-for-run", 400, times=9)
    result = rig.run(pull.event(), {"timeout": "never"} if failure == "bad input" else {})

    assert result.code != 0 and result.outputs["passed"] == "false"


@pytest.mark.parametrize(("who", "told"), [("outsider", "write access"), ("author", "self_waiver")])
def test_outsider_and_author_can_neither_waive_nor_override(rig, who, told):
    pull, event = blocked(rig)
    for text in (WAIVE, override(pull)):
        assert rig.run(pull.comment_event(who, text)).code == 0
        assert told in pull.comments.pop()["body"]  # Without the reply, the gate has to refuse by itself.

    assert (rig.hub.reruns, rig.run(event).code) == ([], 4)


def test_sole_maintainer_waives_with_self_waiver(rig):
    rig.hub.commit({".antemortem.toml": "[approval]\nself_waiver = true"})
    pull, _ = blocked(rig)
    rig.run(pull.comment_event("author", WAIVE))

    assert codes(rig.reruns()) == [0]


def test_quoted_command_and_one_on_an_issue_do_nothing(rig):
    pull, event = blocked(rig)
    on_an_issue = pull.comment_event("peer", "/antemortem run")
    del on_an_issue.payload["issue"]["pull_request"]
    shown = [f"> {WAIVE}", f"Write:\n```\n{WAIVE}\n```", f"Try `{WAIVE}`", "/antemortem/summary.md is long."]
    shown += [f"> LGTM. {WAIVE}", f"Try `LGTM. {WAIVE}`", "The plans in /antemortem are long."]
    requests = len(rig.hub.requests)

    assert codes(map(rig.run, [on_an_issue, *(pull.comment_event("peer", text) for text in shown)])) == [0] * 8
    assert (len(rig.hub.requests), rig.run(event).code) == (requests, 4)


def test_mistyped_command_gets_one_short_reply_that_stays_text(rig):
    pull, event = blocked(rig)
    for text, told in [
        ("/antemortem wave t1 It is fine.", "waive ID REASON"),
        ("/antemortem waive t1", "reason is missing"),
        (f"/antemortem override {pull.head[:7]} It is urgent.", pull.head[:12]),
        ("/antemortem waive `x`<img/src=x>@octocat It is fine.", "`t1`"),
    ]:
        command, before = pull.comment_event("peer", text), len(pull.comments)
        assert codes([rig.run(command), rig.run(command)]) == [0, 0]
        (reply,) = (comment["body"] for comment in pull.comments[before:])
        assert told in reply and len(reply) < 300 and "<img" not in MarkdownIt().render(reply)

    assert (rig.hub.reruns, rig.run(event).code) == ([], 4)


def test_waiver_that_found_no_risk_does_not_come_to_life_later(rig):
    pull = rig.hub.open_pull({"x": "x"})
    rig.run(pull.comment_event("peer", WAIVE))
    rig.script(classification=STOPPED)

    assert rig.run(pull.push({PLAN: plan()}).event()).code == 4


def test_waiver_in_an_outage_says_that_the_risks_are_not_known(rig):
    pull, _ = blocked(rig, Fault.BAD_KEY)
    rig.run(pull.comment_event("peer", WAIVE))

    assert "not evaluated" in pull.comments[-1]["body"] and rig.hub.reruns == []


def test_fresh_asks_again_and_can_turn_a_green_check_red(rig):
    pull = rig.hub.open_pull({PLAN: plan()})
    assert rig.run(pull.event()).code == 0
    assert rig.run(pull.comment_event("author", "/antemortem run")).calls == rig.hub.reruns == []
    rig.script(classification=NEEDS_GUARD)

    assert rig.run(pull.comment_event("author", "/Antemortem fresh")).calls
    assert [(each.code, each.calls) for each in rig.reruns()] == [(4, [])]


def test_command_waits_for_a_running_check_and_starts_only_this_workflows_runs(rig):
    pull, older = blocked(rig)
    newer, review, unrelated = pull.event("edited"), pull.review_event(), pull.event()
    unrelated.workflow, unrelated.conclusion, review.conclusion = ".github/workflows/ci.yml", "failure", "cancelled"
    newer.status, newer.conclusion = "in_progress", None
    listing = "actions/list-workflow-runs-for-repo"
    for hook in (lambda: None, lambda: vars(newer).update(status="completed", conclusion="failure")):
        rig.hub.on(listing, hook, after=True)

    assert rig.run(pull.comment_event("peer", WAIVE)).code == 0
    assert rig.hub.reruns == [older, newer, review]


@pytest.mark.parametrize(
    ("state", "permissions", "told"),
    [
        ({"expired": True}, None, "close and reopen"),
        ({"conclusion": "action_required"}, None, "awaits approval"),
        ({}, WRITE, "actions: write"),
    ],
)
def test_check_that_cannot_be_started_again_is_explained(rig, state, permissions, told):
    pull, event = blocked(rig)
    vars(event).update(state)
    result = rig.run(pull.comment_event("peer", WAIVE), permissions=permissions)

    assert (result.code, rig.hub.reruns) == (2, []) and told in pull.comments[-1]["body"]
    assert rig.run(pull.event("reopened")).code == 0
