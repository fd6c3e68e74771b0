"""The review of the code, and the plans that bind it, on each kind of pull request."""

import json

import pytest

from tests.support import answers
from tests.support.answers import NEEDS_GUARD, REMEDY, SOURCE, for_each, ghost, plan, real, risk
from tests.support.fake_github.action import PLAN

GUARDED = plan(guards=[f"t1: {REMEDY}"])
CALL = {"path": "app.py", "quote": "SUMMARY = ratio(1, 0)", "line": 1}
CHECK = {"path": "app.py", "quote": "if not count: return 0", "line": 8}
CARELESS = "SUMMARY = ratio(1, 0)\n" + SOURCE
CAREFUL = CARELESS.replace("    return total / count", "    if not count: return 0\n    return total / count")


def reviewer(prompt):
    """Finds the guard if the diff has it, and otherwise the call that needs it."""
    kept = CHECK["quote"] in prompt.text
    return for_each(lambda id: ghost(id, [CHECK]) if kept else real(id, evidence=[CALL]))(prompt)


@pytest.fixture(autouse=True)
def scripted(rig):
    rig.inputs = {"premortem": "false"}
    rig.script(classification=NEEDS_GUARD, review=reviewer)


def kinds(result):
    return [call.kind for call in result.calls]


def places(rig):
    return {(note["path"], note["start_line"]) for note in rig.hub.annotations[rig.hub.checks[-1]["id"]]}


def test_code_that_lacks_its_guard_is_red_at_its_line_and_the_fix_is_green_in_the_queue_too(rig):
    pull = rig.hub.open_pull({PLAN: GUARDED, "app.py": CARELESS})
    assert rig.run(pull.event()).reasons == {"guard_not_kept"}
    assert ("app.py", 1) in places(rig) and f"/blob/{pull.head}/app.py#L1" in pull.comments[0]["body"]

    fixed = rig.run(pull.push({"app.py": CAREFUL}).event())
    assert (fixed.code, kinds(fixed)) == (0, ["review"])
    rig.hub.commit({"elsewhere.py": "x = 1\n"})
    queued = rig.run(pull.enqueue())
    assert (queued.code, queued.calls) == (0, [])


def test_fork_that_pushes_the_fix_is_told_that_nobody_has_looked_and_who_can_start_it(rig):
    rig.hub.collaborators["peer"] = "write"
    rig.script(review=lambda prompt: reviewer_of_the_lock(prompt, CALL))
    pull = rig.hub.open_pull({PLAN: plan(), "app.py": CARELESS}, fork=True)
    rig.run(pull.event())
    rig.run(pull.comment_event("peer", "/antemortem run"))
    assert "Fix the code" in rig.reruns()[0].summary
    pushed = rig.run(pull.push({"app.py": CAREFUL}).event())

    assert (pushed.reasons, pushed.calls) == ({"code_has_risk", "not_evaluated"}, [])
    assert "Fix the code" not in pushed.summary and "has not been looked at" in pushed.summary
    assert all("a maintainer comments `/antemortem run`" in each["fix"] for each in pushed.report["blocking"])


def test_deleted_line_links_to_the_merge_base_and_is_not_annotated_at_its_old_number(rig):
    lock = {"path": "app.py", "quote": "with LOCK:", "line": 11}
    rig.script(review=lambda prompt: reviewer_of_the_lock(prompt, lock))
    merge_base = rig.hub.tip()
    pull = rig.hub.open_pull({PLAN: plan(), "app.py": SOURCE.replace("    with LOCK:\n    ", "")})
    rig.hub.commit({"elsewhere.py": "x = 1\n"})

    assert rig.run(pull.event()).reasons == {"code_has_risk"}
    assert f"/blob/{merge_base}/app.py#L11" in pull.comments[0]["body"] and ("app.py", 11) not in places(rig)


def reviewer_of_the_lock(prompt, lock):
    found = risk("Writers no longer take the lock.", severity="high", evidence=[lock])
    return for_each(answers.unresolved, found)(prompt)


def test_sarif_puts_a_plans_risk_on_a_line_that_the_pull_request_adds(rig):
    result = rig.run(rig.hub.open_pull({PLAN: plan()}).event())
    (found,) = json.loads((result.workspace / result.outputs["sarif-path"]).read_text())["runs"][0]["results"]
    files = [found[key][0]["physicalLocation"]["artifactLocation"]["uri"] for key in ("locations", "relatedLocations")]

    assert files == [PLAN, "app.py"]


def merge_plan_then_other_code(rig):
    guarded = plan(f"{answers.SPEC}\n\n- [ ] Call it.", guards=[f"t1: {REMEDY}"])
    code = SOURCE + "# It came with the plan, so the guard is not waiting for code.\n"
    rig.hub.commit({"antemortem/idle-keys.md": guarded, "app.py": code})
    return {"app.py": CARELESS}


@pytest.mark.parametrize("source", ["the description", "a commit message", "the branch name"])
def test_merged_plan_binds_the_change_that_names_it_on_the_pull_request_and_in_the_queue(rig, source):
    pull = rig.hub.open_pull(merge_plan_then_other_code(rig))
    assert rig.run(pull.event()).outputs["documents"] == "[]"
    if source == "the description":
        pull.body = "Implements antemortem/idle-keys.md."
    elif source == "a commit message":
        pull.push({"x": "x"}, message="Implement antemortem/idle-keys.md")
    else:
        pull.branch = "feature/idle-keys"
    result = rig.run(pull.event("edited"))

    assert (result.reasons, kinds(result)) == ({"guard_not_kept"}, ["review"])
    assert source in pull.comments[0]["body"]
    assert rig.run(pull.enqueue(behind=rig.hub.open_pull({"y": "y"}).enqueue())).reasons == {"guard_not_kept"}


def test_merged_guard_binds_where_the_token_cannot_see_what_was_merged_with_it(rig):
    rig.hub.commit({PLAN: GUARDED})
    event = rig.hub.open_pull({"app.py": CAREFUL}).event()
    result = rig.run(event, permissions={"contents": "read", "checks": "write"})

    assert (result.code, kinds(result)) == (0, ["review"])


def test_lower_layers_plan_binds_the_upper_layers_code(rig):
    bottom = rig.hub.open_pull({PLAN: GUARDED}, trunk="main")
    rig.hub.git.git("update-ref", f"refs/heads/{bottom.branch}", bottom.head)
    top = rig.hub.open_pull({"app.py": CARELESS}, base=bottom.branch, trunk="main")
    assert rig.run(top.event()).reasons == {"guard_not_kept"}

    assert rig.run(top.push({"app.py": CAREFUL}).event()).code == 0
    assert rig.run(top.enqueue(behind=bottom.enqueue())).code == 0


def test_forks_code_is_reviewed_by_a_maintainers_run_and_new_code_needs_another(rig):
    rig.hub.collaborators["peer"] = "write"
    pull = rig.hub.open_pull({PLAN: GUARDED, "app.py": CAREFUL}, fork=True)
    rig.run(pull.event())
    assert "review" in kinds(rig.run(pull.comment_event("peer", "/antemortem run")))

    assert [result.code for result in rig.reruns()] == [0]
    assert rig.run(pull.push({"app.py": CARELESS}).event()).reasons == {"not_evaluated"}


def test_matrix_reviews_in_its_shards_and_merges_without_a_call(rig):
    other = plan(spec="Divide the totals by the day's count.", guards=[f"t1: {REMEDY}"])
    pull = rig.hub.open_pull({PLAN: GUARDED, "antemortem/other.md": other, "app.py": CARELESS})

    def merged(event):
        assert all("review" in kinds(rig.run(event, {"mode": "shard", "shard": f"{n}/2"})) for n in (1, 2))
        return rig.run(event, {"mode": "merge"})

    assert merged(pull.event()).reasons == {"guard_not_kept"}
    assert merged(pull.push({"app.py": CAREFUL}).event()).code == 0


def test_description_is_the_plan_and_an_edit_of_it_is_seen_even_by_a_rerun(rig):
    rig.hub.commit({".antemortem.toml": "description = true"})
    rig.script(classification=NEEDS_GUARD)
    pull = rig.hub.open_pull({"app.py": CARELESS}, body=plan())
    opened = pull.event()
    assert rig.run(opened).reasons == {"guard_not_adopted"}
    assert pull.review_comments == [] and {path for path, _ in places(rig)} <= {"app.py"}
    assert "/pull-request-description" not in pull.comments[0]["body"]

    pull.body = plan(waivers=["t1: nobody will notice"])
    assert rig.run(pull.event("edited")).reasons == {"guard_not_adopted"}
    pull.body, opened.attempt = GUARDED, 2
    assert rig.run(pull.event("edited")).code == rig.run(opened).code == rig.run(pull.enqueue()).code == 0


def test_each_entry_of_a_merge_group_keeps_its_own_description_and_answers(rig):
    rig.hub.commit({".antemortem.toml": "description = true"})
    rig.script(classification=NEEDS_GUARD)
    other = plan(spec="Divide the totals by the day's count.", guards=[f"t1: {REMEDY}"])
    event = None
    for files, body in [({"a.py": "a = 1\n"}, GUARDED), ({"b.py": "b = 1\n"}, other), ({"c.py": "c = 1\n"}, None)]:
        pull = rig.hub.open_pull(files, body=body)
        assert rig.run(pull.event()).code == 0
        event = pull.enqueue(behind=event)
    result = rig.run(event)

    assert (result.code, result.calls, len(result.report["documents"])) == (0, [], 2)


def test_matrix_in_a_merge_group_hands_on_the_answers_about_the_entry_ahead(rig):
    ahead = rig.hub.open_pull({PLAN: GUARDED, "app.py": CAREFUL}).enqueue()
    event = rig.hub.open_pull({"x": "x"}).enqueue(behind=ahead)

    assert rig.run(event, {"mode": "discover"}).outputs["documents"] == f'["{PLAN}"]'
    assert float(rig.run(event, {"mode": "shard", "shard": "1/1"}).outputs["cost"]) > 0
    assert rig.run(event, {"mode": "merge"}).code == 0
