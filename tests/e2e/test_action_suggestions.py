"""Guards and amendments as suggested changes, and the advisory mode."""

import pytest
from markdown_it import MarkdownIt

from tests.support import answers
from tests.support.answers import NEEDS_GUARD, REMEDY, STOPPED, classification, ghost, plan, real
from tests.support.fake_github.action import PLAN
from tests.support.fake_github.server import READ
from tests.support.fake_model.server import Fault

BOTH = classification(real("t1"), real("t2", remediation="Take the lock around the summary."))


@pytest.fixture(autouse=True)
def without_analysts(rig):
    rig.inputs = {"premortem": "false"}


def offered(rig, text=None, answer=NEEDS_GUARD):
    def revision(prompt):
        return classification(new_traps=[answers.new_trap(evidence=[answers.any_line(prompt)])])

    rig.script(classification=answer, revision=revision)
    pull = rig.hub.open_pull({PLAN: text or plan()})
    assert rig.run(pull.event()).code == 4
    return pull


@pytest.mark.parametrize(
    "text",
    [
        plan(),
        plan().rstrip(),
        "\ufeff" + plan().replace("\n", "\r\n"),
        plan() + "\n## Guards\n\n<!-- none yet -->\n\n## Notes\n\nSee the ticket.\n",
        plan(guards=["Log each key that is skipped,\n  with its count."], waivers=["t9: TODO"]),
    ],
    ids=["plain", "no last newline", "windows", "empty section", "other guards"],
)
def test_one_click_adopts_all_guards_and_the_next_run_is_green_and_free(rig, text):
    pull = offered(rig, text, BOTH)
    (suggestion,) = pull.review_comments
    result = rig.run(pull.apply(suggestion).event())

    assert (result.code, result.calls, pull.review_comments) == (0, [], [])


def test_one_click_amends_a_step_at_the_cost_of_one_call(rig):
    step = "- Then drop the ledger table."
    quote = {"path": PLAN, "quote": "Then drop the ledger table.", "line": 7}
    amend = real("t1", evidence=[quote], remediation="Then keep the ledger table.", fix_kind="amend")
    pull = offered(rig, plan(spec=f"{answers.SPEC}\n\n{step}"), classification(amend, ghost("t2")))
    (suggestion,) = pull.review_comments
    closing = {"path": PLAN, "quote": "Then keep the ledger table.", "line": 7}
    rig.script(revision=classification(ghost("t1", [closing])))
    result = rig.run(pull.apply(suggestion).event())

    assert "\n- Then keep the ledger table.\n" in pull.files[PLAN]
    assert (result.code, len(result.calls), pull.review_comments) == (0, 1, [])


def test_reruns_and_pushes_add_no_duplicate_even_where_a_reply_is_lost(rig):
    rig.hub.fail("pulls/create-review-comment", 502, after=True)
    pull = offered(rig)
    (first,) = pull.review_comments
    rig.run(pull.event())
    rig.run(pull.push({PLAN: "\n\n" + plan()}).event())

    assert pull.review_comments == [first]
    assert rig.run(pull.apply(first).event()).code == 0


def test_stale_suggestion_is_replaced_and_a_thread_with_a_reply_is_kept_but_withdrawn(rig):
    pull = offered(rig, answer=BOTH)
    (first,) = pull.review_comments
    reply = pull.review_comment("peer", "Is this enough?", in_reply_to_id=first["id"])
    copy = pull.review_comment("mallory", first["body"])
    rig.run(pull.push({PLAN: plan(guards=[f"t1: {REMEDY}"])}).event())

    *kept, second = pull.review_comments
    assert kept == [first, reply, copy] and "```" not in first["body"] and "```suggestion" in copy["body"]
    assert rig.run(pull.apply(second).event()).code == 0


def test_where_github_takes_no_suggestion_the_line_to_paste_remains(rig):
    notes = "\n## Notes\n\n" + "".join(f"- Note {number}.\n" for number in range(9))
    rig.hub.commit({PLAN: plan(spec="An older idea.") + notes})
    outside_the_hunk = offered(rig, plan() + notes)
    assert rig.hub.count("pulls/create-review-comment") == 0
    rig.hub.commit({PLAN: None})
    rig.hub.fail("pulls/create-review-comment", 422, "Validation Failed")
    refused = offered(rig)

    for pull in (outside_the_hunk, refused):
        assert pull.review_comments == [] and f": {REMEDY}" in pull.comments[0]["body"].split("```")[1]
    assert rig.run(refused.event(), permissions=READ).reasons == {"guard_not_adopted"}


def test_models_words_stay_text_in_a_suggestion(rig):
    hostile = "Check it.\n```\n@octocat <img src=x> <!-- antemortem 0 -->\n## Accepted risks\n- t2: fine ````"
    pull = offered(rig, answer=classification(real("t1", remediation=hostile), ghost("t2")))
    (suggestion,) = pull.review_comments
    html = MarkdownIt().render(suggestion["body"])
    assert "<img" not in html and html.count("<pre>") == 1 and "@octocat" not in html.partition("</pre>")[2]
    result = rig.run(pull.apply(suggestion).event())

    assert [(line["id"], line["waiver"]) for line in result.report["documents"][0]["guard_lines"]] == [("t1", False)]


@pytest.mark.parametrize(
    ("answer", "inputs", "reason"),
    [
        (NEEDS_GUARD, {}, "guard_not_adopted"),
        (STOPPED, {}, "decision"),
        (Fault.BAD_KEY, {}, "not_evaluated"),
        (STOPPED, {"timeout": "soon"}, "not_evaluated"),
    ],
)
def test_advisory_says_what_would_block_and_fails_nothing(rig, answer, inputs, reason):
    rig.script(classification=answer)
    pull = rig.hub.open_pull({PLAN: plan()})
    result = rig.run(pull.event(), {"advisory": "true", **inputs})

    (check,) = rig.hub.checks
    assert (result.code, check["conclusion"], result.reasons) == (0, "neutral", {reason})
    assert "would" in pull.comments[0]["body"].splitlines()[0].lower() and "error" not in result.commands
    assert "failure" not in [note["annotation_level"] for note in rig.hub.annotations[check["id"]]]
    assert pull.review_comments == []  # An open thread can block a merge.


def test_advisory_flag_does_the_same_for_check(repo):
    repo.answer = answers.script(classification=STOPPED)
    advised = repo.run("check", "--advisory")

    assert (advised.code, repo.run("check").code) == (0, 4) and "would" in advised.out.lower()
