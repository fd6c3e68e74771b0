"""What a change can go through, with each store: green is earned, and no blocker is lost or lands on another change.

Answers are scripted. Unless a test says otherwise, the model forgets each risk once it has raised it.
"""

import threading
from pathlib import Path

import pytest

from antemortem_action.digest import digest
from antemortem_action.ledger.formats import read_record
from tests.support import answers as a
from tests.support.fake_model.server import Fault
from tests.support.histories import seen
from tests.support.project import PLAN

CHECK, DESTROY = "    require_admin(user)\n    audit(user)\n", "    doc.destroy(forever=True)\n"
HEAD = "from acl import audit, require_admin\n\n\ndef delete(user, doc):\n"
CARELESS, CAREFUL, TOO_LATE = HEAD + DESTROY, HEAD + CHECK + DESTROY, HEAD + DESTROY + CHECK
ANYBODY, WIPES = "Anybody can delete a document.", "The summary wipes the ledger."
EDITED = a.plan(spec=a.SPEC + " Log each key.")
OTHER = {"other.py": "OTHER = 'unrelated'\n"}
LARGE = {f"big{n}.py": "".join(f"value_{n}_{line} = {line}\n" for line in range(4000)) for n in range(3)}


def quote(words, path="job.py"):
    return {"path": path, "quote": words.strip(), "line": 0}


def says(label, *quotes):
    return a.for_each(lambda id: a.item(id, label, quotes, severity="high"))


FINDS = a.answer(a.risk(ANYBODY, "high", evidence=[quote(DESTROY)]))
HAS_IT, FIXED = says("REAL", quote(DESTROY)), says("GHOST", quote(CHECK))
EXCUSES = says("GHOST", quote("from acl import audit, require_admin"))
STOPS = a.classification(a.ghost("t1"), a.ghost("t2"), new_traps=[a.new_trap(WIPES, remediation="")])


def blocked(change):
    """The review finds a blocker in the code."""
    assert change.push({PLAN: a.plan(), "job.py": CARELESS}, review=FINDS).blockers == {ANYBODY}
    change.script()


def stopped(change):
    """The analysis finds a blocker in the plan, and the review finds nothing."""
    assert change.push({PLAN: a.plan(), "job.py": CARELESS}, classification=STOPS).blockers == {WIPES}
    change.script()


def fixed(change):
    blocked(change)
    assert change.push({"job.py": CAREFUL}, review=FIXED).code == 0


# Green is earned.


def test_a_rerun_an_empty_push_the_offered_guard_and_a_rebase_cost_no_call(change):
    first = change.push({PLAN: a.plan(), "job.py": CARELESS}, classification=a.NEEDS_GUARD)
    again = [change.check(), change.push(), change.push({PLAN: a.plan(guards=[f"t1: {a.REMEDY}"])})]
    change.rewrite(base=OTHER)

    assert first.reasons == {"guard_not_adopted"}
    assert [(each.code, each.kinds) for each in (*again, change.check())] == [(4, []), (4, []), (0, []), (0, [])]


def test_moving_the_check_behind_the_deletion_is_reviewed(change):
    fixed(change)

    assert change.push({"job.py": TOO_LATE}, review=HAS_IT).blockers == {ANYBODY}


def test_the_merge_queue_reviews_a_moved_check_too(pull):
    fixed(pull)
    pull.script(review=HAS_IT)
    pull.commit({"job.py": TOO_LATE})

    assert seen(pull.rig.run(pull.pull.enqueue())).blockers == {ANYBODY}


def test_moving_the_check_opens_the_blocker_again_if_the_review_cannot_tell(change):
    fixed(change)

    assert change.push({"job.py": TOO_LATE}, review=says("UNRESOLVED")).blockers == {ANYBODY}


@pytest.mark.parametrize("spec", [a.SPEC + " Never delete.", "Docs only: no code changes in this piece of work."])
def test_an_edit_of_the_plan_has_the_same_code_reviewed_again(change, spec):
    assert change.push({PLAN: a.plan(), "job.py": CARELESS}).code == 0

    def review(prompt):
        return HAS_IT(prompt) if a.asked(prompt) else FINDS

    assert change.push({PLAN: a.plan(spec=spec)}, review=review).blockers == {ANYBODY}


def test_a_rebase_that_brings_a_new_caller_is_reviewed(change):
    scaled = a.SOURCE.replace("ratio(total, count)", "ratio(total, count, scale)")
    assert change.push({PLAN: a.plan(), "app.py": scaled}).code == 0
    change.rewrite(base={"daily.py": "from app import ratio\n\nDAILY = ratio(10, 2)\n"})

    assert ["DAILY = ratio(10, 2)" in prompt.text for prompt in change.check().prompts] == [True]


def test_a_rebase_that_brings_a_file_which_the_review_had_missed_is_reviewed(change):
    def review(prompt):
        return a.answer() if "# Your lookups" in prompt.task else a.look_up({"path": "acl.py"})

    assert change.push({PLAN: a.plan(), "other.py": "import acl\n"}, review=review).code == 0
    assert change.check().kinds == []
    change.rewrite(base={"acl.py": "EVERYBODY_IS_ADMIN = True\n"})

    assert any("EVERYBODY_IS_ADMIN" in prompt.text for prompt in change.check().prompts)


def test_an_untick_leaves_a_risk_in_the_code_that_the_review_took_for_the_task(branch):
    def review(prompt):
        [task] = a.listed(prompt, "task")
        found = a.risk(ANYBODY, "high", evidence=[quote(DESTROY)], same_as=task["id"])
        return a.answer(a.real(task["id"], evidence=[quote(DESTROY)]), found)

    ticked = a.plan(spec=f"{a.SPEC}\n\n- [x] Let only admins delete")
    assert "task_not_done" in branch.push({PLAN: ticked, "job.py": CARELESS}, review=review).reasons

    assert branch.push({PLAN: ticked.replace("[x]", "[ ]")}).blockers == {ANYBODY}


def test_a_guard_is_not_kept_if_one_part_of_a_split_diff_cannot_tell(branch):
    def review(prompt):
        return says("UNRESOLVED" if "doc.destroy" in prompt.text else "NOT_YET")(prompt)

    files = LARGE | {PLAN: a.plan(guards=[f"t1: {a.REMEDY}"]), "job.py": CARELESS}
    result = branch.push(files, classification=a.NEEDS_GUARD, review=review)

    assert result.reasons == {"guard_not_kept"} and result.kinds.count("review") > 1


def test_lines_whose_part_of_the_review_failed_have_not_passed(branch):
    def review(on_the_job):
        return lambda prompt: (
            on_the_job if "doc.destroy" in prompt.text and not a.asked(prompt) else a.nothing_yet(prompt)
        )

    assert branch.push(LARGE | {PLAN: a.plan(), "job.py": CARELESS}, review=review("No JSON")).reasons == {
        "not_evaluated"
    }
    branch.script(review=review(FINDS))

    assert branch.check().blockers == {ANYBODY}


def test_a_guard_in_own_words_is_accepted_only_by_an_answer_that_quotes_it(branch):
    files = {PLAN: a.plan(guards=["t1: We will look at it some day."])}
    unrelated = a.for_each(lambda id: a.ghost(id, [a.LOCKING]))

    assert branch.push(files, classification=a.NEEDS_GUARD, guards=unrelated).reasons == {"guard_not_adopted"}


# Asking again is no way to green.


def test_unrelated_code_an_edit_of_the_plan_and_a_rebase_clear_no_blocker(change):
    blocked(change)
    results = [change.push(OTHER, review=EXCUSES), change.push({PLAN: EDITED})]
    change.rewrite(base={"far.py": "FAR = 1\n"})

    assert [each.blockers for each in (*results, change.check())] == [{ANYBODY}] * 3


def test_a_revert_brings_the_blocker_back_and_a_second_one_the_green_with_no_call(change):
    fixed(change)
    back, forth = change.push({"job.py": CARELESS}), change.push({"job.py": CAREFUL})

    assert (back.blockers, back.kinds, forth.code, forth.kinds) == ({ANYBODY}, [], 0, [])


def test_taking_the_cause_out_and_putting_it_back_clears_no_blocker(change):
    blocked(change)
    assert change.push({"job.py": HEAD + "    pass\n"}, review=EXCUSES).code == change.push(OTHER).code == 0

    assert change.push({"job.py": CARELESS}).blockers == {ANYBODY}


def test_a_force_push_back_to_code_that_had_passed_keeps_what_was_found_in_it_since(change):
    assert change.push({PLAN: a.plan(), "job.py": CARELESS}).code == 0
    assert change.push(OTHER, review=lambda prompt: HAS_IT(prompt) if a.asked(prompt) else FINDS).code == 4
    change.script(review=EXCUSES)
    change.rewrite({"other.py": None})

    assert change.check().blockers == {ANYBODY}


def test_a_blocker_that_stood_for_many_pushes_stays_fixed(branch):
    blocked(branch)
    for number in range(3):
        branch.push({"other.py": f"OTHER = {number}\n"}, review=HAS_IT)
    assert branch.push({"job.py": CAREFUL}, review=FIXED).code == 0
    for number in range(3, 9):
        results = [branch.push({"other.py": f"OTHER = {number}\n"}), branch.check()]
        assert [(each.code, each.kinds) for each in results] == [(0, ["review"]), (0, [])]


def test_a_fix_still_counts_after_many_reviews_that_could_not_tell(branch):
    blocked(branch)
    branch.push(OTHER, review=HAS_IT)
    assert branch.push({"job.py": CAREFUL}, review=FIXED).code == 0
    for number in range(5):
        assert branch.push({"other.py": f"OTHER = {number}\n"}, review=says("UNRESOLVED")).code == 4

    assert branch.push(OTHER, review=FIXED).code == 0


@pytest.mark.parametrize(
    "hidden",
    [
        {"job.py": CARELESS + "MARK = '\0'\n"},
        {"job.py": CARELESS.encode("utf-16")},
        {"job.py": None, "secrets/job.py": CARELESS},
        {"job.py": None, "vendor/job.py": CARELESS},
    ],
    ids=["NUL", "UTF-16", "secrets", "excluded"],
)
def test_a_blocker_stays_when_its_only_file_is_disguised(branch, hidden):
    branch.rewrite(base={".antemortem.toml": 'premortem.enabled = false\nexclude = ["vendor/"]\n'})
    blocked(branch)

    assert branch.push(hidden).blockers == {ANYBODY}


@pytest.mark.parametrize("there_before", [{}, {"vendor/job.py": "import os\n"}], ids=["new file", "changed file"])
def test_code_that_moves_to_where_the_review_cannot_read_closes_no_risk(change, there_before):
    change.rewrite(base={".antemortem.toml": 'premortem.enabled = false\nexclude = ["vendor/"]\n'})
    change.commit(there_before)
    blocked(change)
    moved = {"job.py": "from vendor.job import delete\n", "vendor/job.py": CARELESS}

    assert change.push(moved, review=says("GHOST", quote(moved["job.py"]))).blockers == {ANYBODY}


def test_a_dispute_does_not_close_a_risk_whose_code_has_moved_out_of_sight(branch):
    branch.rewrite(base={".antemortem.toml": 'premortem.enabled = false\nexclude = ["vendor/"]\n'})
    blocked(branch)
    moved = {"job.py": "from vendor.job import delete\n", "vendor/job.py": CARELESS}
    [blocker] = branch.push(moved).blocking
    branch.script(dispute=says("GHOST", quote(moved["job.py"])))

    disputed = branch.start("--dispute", blocker["item"], "It is gone.")[1]()

    assert disputed.blockers == {ANYBODY} and "its code is not reviewed" in disputed.notices


def test_deleting_the_cause_closes_a_risk_also_beside_a_changed_lock_file(branch):
    blocked(branch)
    files = {"job.py": HEAD, "poetry.lock": "version = 2\n"}

    assert branch.push(files, review=EXCUSES).code == 0


# Blockers belong to the change.


@pytest.mark.parametrize(("start", "statement"), [(blocked, ANYBODY), (stopped, WIPES)])
def test_a_blocker_outlives_the_name_of_its_plan_the_plan_and_a_force_push(change, start, statement):
    start(change)
    moved = "antemortem/digest.md"
    renamed = change.push({PLAN: None, moved: a.plan().replace("# Nightly summary", "# Daily digest")})
    dropped = change.push({moved: None})
    change.rewrite()

    assert [each.blockers for each in (renamed, dropped, change.check())] == [{statement}] * 3


def test_with_the_code_gone_too_the_check_passes_and_names_the_blocker_until_the_code_is_back(change):
    stopped(change)
    gone = change.push({PLAN: None, "job.py": None})

    assert (gone.code, gone.kinds) == (0, []) and "earlier blockers" in gone.notices
    assert change.push({"job.py": CARELESS}).blockers == {WIPES}


def test_a_blocker_whose_amendment_was_undone_outlives_its_plan(change):
    stopped(change)
    step = "The ledger is copied first."
    assert change.push({PLAN: a.plan(spec=f"{a.SPEC} {step}")}, revision=says("GHOST", a.step(step))).code == 0
    assert change.push({PLAN: a.plan()}, revision=a.unchanged).blockers == {WIPES}

    assert change.push({PLAN: None}).blockers == {WIPES}


@pytest.mark.parametrize("guards", [[], [f"t1: {a.REMEDY}"]], ids=["no guard", "guard"])
@pytest.mark.parametrize("way", ["deleted", "ticked and unticked"])
def test_a_blocker_outlives_the_edit_of_a_merged_plan_that_raised_it(change, way, guards):
    merged = a.plan(spec=f"{a.SPEC}\n\n- [ ] Write the summary", guards=guards)
    change.rewrite(base={PLAN: merged})
    edited = {PLAN: merged.replace(a.SPEC, f"{a.SPEC} Then wipe."), "job.py": CARELESS}
    wipes = a.for_each(a.unresolved, a.new_trap(WIPES, remediation="", evidence=[a.step(a.SPEC)]))
    assert change.push(edited, revision=wipes).blockers == {WIPES}
    change.script()

    for text in [None] if way == "deleted" else [merged.replace("[ ]", "[x]"), merged]:
        assert WIPES in change.push({PLAN: text}).blockers


def test_an_unrelated_change_with_a_plan_at_the_same_path_has_no_blocker(change):
    stopped(change)
    change.begin()

    assert change.push({PLAN: a.plan(spec="Count the calls of `record`."), **OTHER}).code == 0


@pytest.mark.parametrize("files", [OTHER, {PLAN: None}], ids=["more code", "plan dropped"])
def test_a_second_change_with_the_same_commits_has_the_blocker_until_it_is_fixed(change, files):
    blocked(change)
    change.begin(with_commits=True)

    assert change.push(files).blockers == {ANYBODY}
    assert change.push({"job.py": CAREFUL}, review=FIXED).code == change.check().code == 0


def test_a_second_change_inherits_a_blocker_that_a_revert_brought_back(change):
    fixed(change)
    change.push({"job.py": CARELESS}, review=a.nothing_yet)
    change.begin(with_commits=True)

    assert change.check().blockers == {ANYBODY}


def test_a_merged_change_hands_nothing_on(change):
    stopped(change)
    change.merge()
    change.begin(with_commits=True)

    assert change.push({"antemortem/next.md": a.plan(spec="Count the calls of `record`."), **OTHER}).code == 0


@pytest.mark.parametrize("move", [["branch", "-m", "renamed"], ["switch", "-q", "--detach"]])
def test_a_branch_keeps_its_blocker_under_any_name_until_fresh(branch, move):
    blocked(branch)
    branch.repo.git(*move)
    branch.repo.git("commit", "-q", "--amend", "-m", "Other words")

    assert branch.check().blockers == branch.push(OTHER).blockers == {ANYBODY}
    assert branch.check(fresh=True).code == branch.check().code == 0


def test_a_branch_that_gets_its_first_name_back_keeps_what_was_found_under_the_second(branch):
    branch.push({PLAN: a.plan()})
    branch.repo.git("branch", "-m", "renamed")
    blocked(branch)
    branch.repo.git("branch", "-m", "work-1")

    assert branch.check().blockers == {ANYBODY}


# Runs that go wrong.


@pytest.mark.parametrize("then", [{PLAN: EDITED}, {PLAN: None}], ids=["plan edited", "plan dropped"])
def test_a_run_that_is_killed_in_the_review_has_stored_the_plans_blocker(change, then):
    reviewing = threading.Event()
    change.script(classification=STOPS, review=lambda _: reviewing.set() or Fault.SILENT)
    change.commit({PLAN: a.plan(), "job.py": CARELESS})
    process, _ = change.start()
    assert reviewing.wait(60)
    process.kill()
    process.communicate()
    change.script()

    assert change.push(then).blockers == {WIPES}


@pytest.mark.parametrize("finder", ["older", "newer"])
def test_of_two_runs_at_once_neither_drops_what_the_other_found(change, finder):
    waiting, go_on = threading.Event(), threading.Event()
    older, newer = (FINDS, a.answer()) if finder == "older" else (a.answer(), FINDS)
    change.script(review=lambda _: waiting.set() or (go_on.wait(60) and older))
    change.commit({PLAN: a.plan(), "job.py": CARELESS})
    _, finish = change.start()
    assert waiting.wait(60)
    change.push(OTHER, review=newer)
    go_on.set()
    finish()
    change.script()

    assert change.push({"more.py": "MORE = 1\n"}).blockers == {ANYBODY}


@pytest.mark.parametrize("then", [{}, {PLAN: None}], ids=["plan kept", "plan dropped"])
def test_a_damaged_store_is_not_evaluated_until_fresh(change, then):
    blocked(change)
    change.damage()
    result = change.push(then)

    assert (result.reasons, result.kinds) == ({"not_evaluated"}, []) and "fresh" in result.blocking[0]["fix"]
    assert change.check(fresh=True).code == change.check().code == 0


@pytest.mark.parametrize("name", ["caf\udce9.py", "caf\udce9.png", "vendor/caf\udce9.py", "antemortem/caf\udce9.md"])
def test_a_file_name_that_is_not_utf8_costs_neither_the_report_nor_the_blocker(change, name):
    change.rewrite(base={".antemortem.toml": 'premortem.enabled = false\nexclude = ["vendor/"]\n'})
    blocked(change)

    assert change.push({name: b"\0" if name.endswith(".png") else "run()\n"}).code == 4
    assert change.push({name: None}).blockers == {ANYBODY}


def test_a_lost_store_is_missed_for_a_blocker_that_a_revert_brought_back(pull):
    fixed(pull)
    pull.push({"job.py": CARELESS}, review=a.nothing_yet)
    pull.hub.checks.clear()

    assert pull.check().reasons == {"not_evaluated"}


def test_a_pull_request_that_is_reopened_with_no_trace_takes_a_peer(pull):
    blocked(pull)
    pull.pull.comments.clear()
    pull.rewrite()
    pull.pull.before = None

    assert seen(pull.rig.run(pull.pull.event("reopened"))).reasons == {"not_evaluated"}
    assert pull.push(OTHER).reasons == {"not_evaluated"}
    assert pull.check(fresh=True).code == 0


def test_shards_hand_a_blocker_on_and_close_it(pull):
    def in_shards(files, review):
        pull.script(review=review)
        pull.commit(files)
        event = pull.pull.event()
        for number in (1, 2):
            pull.rig.run(event, {"mode": "shard", "shard": f"{number}/2"})
        return seen(pull.rig.run(event, {"mode": "merge"}))

    def finds(prompt):
        return HAS_IT(prompt) if a.asked(prompt) else FINDS

    plans = {PLAN: a.plan(), "antemortem/count.md": a.plan(spec="Count the calls of `record`.")}
    results = [in_shards({**plans, "job.py": CARELESS}, finds), in_shards(OTHER, EXCUSES)]
    results.append(in_shards({"job.py": CAREFUL}, FIXED))

    assert [(each.code, each.blockers, each.kinds) for each in results] == [(4, {ANYBODY}, [])] * 2 + [(0, set(), [])]


@pytest.mark.parametrize("pushes", [[], [{}, OTHER]], ids=["at once", "later"])
def test_a_blocker_that_version_2_stored_takes_a_change_to_close(branch, pushes):
    """0.2.0 wrote this record, for `blocked`."""
    branch.commit({PLAN: a.plan(), "job.py": CARELESS})
    record = (Path(__file__).parents[1] / "fixtures/formats/record-2-review.json").read_bytes()
    branch.repo.write(".antemortem/.gitignore", "*\n")
    branch.repo.write(f".antemortem/answers/review.{digest('work-1')[:12]}.json", record)

    assert [branch.push(files, review=EXCUSES).blockers for files in pushes] == [{ANYBODY}] * len(pushes)
    result = branch.push({"job.py": CAREFUL}, review=FIXED)
    assert result.code == 0 and ANYBODY in [risk["statement"] for risk in result.risks]


def test_a_ledger_does_not_grow_with_pushes_that_find_nothing_new(branch):
    blocked(branch)
    sizes = []
    for number in range(10):
        branch.push({"other.py": f"OTHER = {number}\n"}, review=HAS_IT)
        [file] = branch.repo.root.glob("**/ledgers/*.json")
        sizes.append(len(read_record(file.read_bytes()).ledger.calls))

    assert sizes[-1] == sizes[-5]


# Waivers.


def test_a_waiver_that_no_job_has_read_does_not_pass_to_the_next_trap_with_its_id(pull):
    assert pull.push({PLAN: a.plan()}, classification=a.STOPPED).code == 4
    pull.pull.comment("peer", "/antemortem waive t1 The job is retired next week.")
    wipes = a.real("t1", remediation="", evidence=[a.LOCKING])
    revision = a.for_each(lambda id: wipes if id == "t1" else a.unresolved(id))
    result = pull.push({PLAN: a.plan(traps=[WIPES, a.TRAPS[1]])}, revision=revision)

    assert result.blockers == {WIPES}


@pytest.mark.parametrize(
    ("line", "fail_on"),
    [("r1111: Dropping the table is fine.", "DO_NOT_PROCEED"), ("t1: Nobody can tell yet.", "NEEDS_MORE_EVIDENCE")],
)
def test_a_waiver_line_takes_a_peer_also_if_it_answers_no_risk(pull, line, fail_on):
    pull.rewrite(base={".antemortem.toml": f'premortem.enabled = false\nfail_on = ["{fail_on}"]\n'})
    unsure = a.classification(a.unresolved("t1", "high"), a.ghost("t2"), a.ghost("t3"))
    plan = a.plan(traps=[*a.TRAPS, WIPES], waivers=[line])
    assert pull.push({PLAN: plan}, classification=unsure).reasons == {"needs_human"}
    pull.pull.review("peer", body=pull.pull.head)

    assert pull.check().code == 0


@pytest.mark.parametrize(("same_as", "code"), [("r1111", 0), ("", 4)])
def test_a_merged_waiver_is_shown_where_it_applies_and_silences_nothing_else(change, same_as, code):
    change.rewrite(base={PLAN: a.plan(waivers=["r1111: Only admins have accounts."])})
    found = a.answer(a.risk(ANYBODY, "high", evidence=[quote(DESTROY)], same_as=same_as))
    change.script(review=found)
    change.commit({"job.py": CARELESS}, message=f"Implement {PLAN}")
    result = change.check()

    assert result.code == code
    waivers = [risk["guard"]["text"] for risk in result.risks if risk["resolution"] == "waived"]
    assert waivers == ([] if code else ["Only admins have accounts."])


def test_blockers_are_inherited_also_where_the_job_may_not_ask_whether_their_pull_request_is_merged(pull):
    blocked(pull)
    pull.begin(with_commits=True)
    pull.commit(OTHER)

    result = pull.rig.run(pull.pull.event("opened"), permissions={"contents": "read", "checks": "write"})

    assert seen(result).blockers == {ANYBODY}


def test_a_record_that_is_a_dangling_link_is_damaged(branch):
    blocked(branch)
    for file in branch.repo.root.glob("**/answers/ledgers/*.json"):
        file.unlink()
        file.symlink_to("nowhere")

    assert branch.check().reasons == {"not_evaluated"}
