"""What ticked tasks and guards can go through, with each store. Answers are scripted."""

import pytest

from tests.e2e.test_histories import CAREFUL, CARELESS, CHECK, DESTROY, FIXED, HAS_IT, OTHER, quote, says
from tests.support import answers as a
from tests.support.project import PLAN

TASK, EXPORT = "Let only admins delete", "docs/plans/export.md"
GUARDS = [f"t1: {a.REMEDY}"]
GUARDED = {PLAN: a.plan(guards=GUARDS)}
MORE = {"more.py": "MORE = 'unrelated'\n"}
ABSENT, CANNOT_TELL = says("REAL", a.step(TASK)), says("UNRESOLVED")
MEDIUM = a.classification(a.real("t1", "medium"), a.ghost("t2"))
NOT_DONE, NOT_KEPT = {"task_not_done"}, {"guard_not_kept"}


def tasked(box="x", heading="Phase 1", more="", **plan):
    return {PLAN: a.plan(spec=f"{a.SPEC}\n\n### {heading}\n\n- [{box}] {TASK}{more}", **plan)}


def export(box):
    """Another plan, with the same task under the same heading."""
    return {EXPORT: f"# Export purge\n\nPurge old exports in a new admin page.\n\n### Phase 1\n\n- [{box}] {TASK}\n"}


def test_code_that_follows_its_tick_does_the_task(change):
    assert change.push(tasked(), review=ABSENT).reasons == NOT_DONE
    assert change.push({"job.py": CAREFUL}, review=FIXED).code == 0


@pytest.mark.parametrize("is_new", [True, False])
def test_a_fix_that_arrives_by_a_rebase_counts_and_lines_that_were_there_do_not(change, is_new):
    change.rewrite(base={"acl.py": "ROLES = ['admin']\n" if is_new else CAREFUL})
    assert change.push(tasked() | OTHER, review=ABSENT).reasons == NOT_DONE

    change.rewrite(base={"acl.py": f"{CAREFUL}\n\nGUESTS = False\n"})

    assert change.push(MORE, review=says("GHOST", quote(CHECK, "acl.py"))).reasons == (set() if is_new else NOT_DONE)


@pytest.mark.parametrize("own", [True, False], ids=["the change's own file", "a renamed file"])
def test_lines_that_only_move_into_the_base_are_no_fix(change, own):
    change.rewrite(base={} if own else {"acl.py": CAREFUL})
    assert change.push(tasked() | ({"auth.py": CAREFUL} if own else OTHER), review=ABSENT).reasons == NOT_DONE

    change.rewrite(MORE, base={"auth.py": CAREFUL} | ({} if own else {"acl.py": None}))

    assert change.push(review=says("GHOST", quote(CHECK, "auth.py"))).reasons == NOT_DONE


def test_a_task_stays_open_under_a_reworded_heading_until_it_is_done(change):
    assert change.push(tasked() | OTHER, review=CANNOT_TELL).code == 0
    reworded = tasked(heading="Phase 1 (complete)")
    assert change.push(reworded | {"job.py": CARELESS}, review=HAS_IT).reasons == NOT_DONE
    assert change.push(tasked(), review=CANNOT_TELL).reasons == NOT_DONE
    assert change.push({"job.py": CAREFUL}, review=FIXED).code == 0
    assert change.check().kinds == []


def test_a_task_stays_open_when_its_plan_is_renamed(change):
    assert change.push(tasked() | {"job.py": CARELESS}, review=HAS_IT).reasons == NOT_DONE
    renamed = {PLAN: None, "antemortem/delete.md": tasked()[PLAN]}
    assert change.push(renamed, review=CANNOT_TELL).reasons == NOT_DONE


def test_a_task_stays_open_when_it_moves_to_another_plan(change):
    assert change.push(tasked() | {"job.py": CARELESS}, review=HAS_IT).reasons == NOT_DONE
    assert change.push({PLAN: a.plan()} | export("x"), review=CANNOT_TELL).reasons == NOT_DONE


def test_a_task_stays_open_when_its_merged_plan_comes_back_from_the_archive(change):
    def spec(folder, box="x"):
        texts = {"proposal.md": "## Why\n\nDocuments need deleting from `app.py`.\n", "tasks.md": f"- [{box}] {TASK}\n"}
        return {f"openspec/changes/{folder}/{name}": text for name, text in texts.items()}

    live, archived = spec("delete"), spec("archive/2027-01-04-delete")
    change.rewrite(base=spec("delete", " "))
    assert change.push(dict.fromkeys(live) | archived | {"job.py": CARELESS}, review=HAS_IT).reasons == NOT_DONE
    assert change.push(dict.fromkeys(archived) | live | OTHER, review=CANNOT_TELL).reasons == NOT_DONE


def test_a_dropped_task_leaves_no_blocker_on_its_twin_under_another_heading(change):
    def review(prompt):
        tasks = a.listed(prompt, "task")
        return a.answer(
            *(
                a.real(each["id"], evidence=[a.step(a.SPEC)])
                if "Phase 2" in each["task"]
                else a.ghost(each["id"], [quote(CHECK)])
                for each in tasks
            )
        )

    both = tasked(more=f"\n\n### Phase 2\n\n- [x] {TASK}")
    assert change.push(both | {"job.py": CAREFUL}, review=review).reasons == NOT_DONE
    assert change.push(tasked()).code == 0


def test_a_task_is_asked_though_another_plan_has_done_one_of_the_same_words(change):
    assert change.push(tasked() | export(" ") | {"job.py": CAREFUL}, review=FIXED).code == 0

    ticked = change.push(export("x"), review=says("REAL", a.step(TASK, EXPORT)))

    assert [(each["reason"], each["document"]) for each in ticked.blocking] == [("task_not_done", EXPORT)]
    assert change.push(export(" ")).code == 0


def test_a_change_with_the_same_commits_has_the_open_task(change):
    assert change.push(tasked() | {"job.py": CARELESS}, review=HAS_IT).reasons == NOT_DONE
    change.begin(with_commits=True)
    assert change.push(OTHER, review=CANNOT_TELL).reasons == NOT_DONE
    assert change.push({"job.py": CAREFUL}, review=FIXED).code == 0


def test_an_untick_lets_a_guard_wait_again(change):
    def review(prompt):
        tasks = {each["id"] for each in a.listed(prompt, "task")}
        return a.for_each(lambda id: a.real(id, evidence=[a.step(TASK)]) if id in tasks else a.unresolved(id))(prompt)

    assert change.push(tasked(" ", guards=GUARDS) | OTHER, classification=a.NEEDS_GUARD).code == 0
    assert change.push(tasked(guards=GUARDS), review=review).reasons == NOT_DONE | NOT_KEPT

    unticked = change.push(tasked(" ", guards=GUARDS))

    assert (unticked.code, unticked.kinds) == (0, [])


def missed(change, plan=GUARDED):
    """The review cannot tell whether the code keeps the guard."""
    seen = change.push(plan | {"job.py": CARELESS}, classification=a.NEEDS_GUARD, review=CANNOT_TELL)
    assert seen.reasons == NOT_KEPT
    change.script(classification=a.NEEDS_GUARD, review=says("NOT_YET"))


def test_a_guard_that_was_due_cannot_wait_again(change):
    missed(change, GUARDED | OTHER)
    for number in range(6):  # More pushes than the ledger keeps reviews of.
        assert change.push({"other.py": f"OTHER = {number}\n"}).reasons == NOT_KEPT
    assert change.push({"job.py": None, "jobs.py": CARELESS}).reasons == NOT_KEPT
    assert change.push({"jobs.py": CAREFUL}, review=says("GHOST", quote(CHECK, "jobs.py"))).code == 0


def test_a_new_open_task_does_not_let_a_due_guard_wait(change):
    missed(change, tasked(guards=GUARDS))
    change.script()
    assert change.push(tasked(guards=GUARDS, more="\n- [ ] Tell support")).reasons == NOT_KEPT


def test_the_guard_of_a_plan_that_comes_as_done_cannot_wait(change):
    done = GUARDED[PLAN].replace("# Nightly summary", "# Nightly summary\n\nStatus: done")
    assert change.push({PLAN: done} | OTHER, classification=a.NEEDS_GUARD).reasons == NOT_KEPT
    assert change.push(GUARDED).code == 0


def test_the_last_tick_beside_a_lock_file_waives_the_merged_guards(pull):
    pull.rewrite(base=tasked(" ", guards=GUARDS))
    assert pull.push(tasked(guards=GUARDS) | {"uv.lock": "version = 2\n"}).reasons == {"needs_human"}


def test_a_lesser_risks_guard_waits_again_once_its_step_is_taken_out(change):
    lacks = a.for_each(lambda id: a.real(id, "medium"))
    files = GUARDED | OTHER | {"job.py": CARELESS}
    assert change.push(files, classification=MEDIUM, review=lacks).reasons == NOT_KEPT
    assert change.push({"job.py": None}, review=says("NOT_YET")).code == 0


def test_a_proposed_guard_that_was_due_cannot_wait_again(change):
    change.rewrite(base={".antemortem.toml": 'guards = "proposed"\npremortem.enabled = false\n'})
    missed(change, {PLAN: a.plan()})
    assert change.push(OTHER).reasons == NOT_KEPT


def test_a_change_with_the_same_commits_has_the_due_guard(change):
    missed(change)
    change.begin(with_commits=True)
    assert change.push(OTHER).reasons == NOT_KEPT


def test_a_guard_waits_again_once_its_step_is_taken_out(change):
    missed(change, GUARDED | OTHER)
    assert change.push({"job.py": None}).code == 0


@pytest.mark.parametrize("tries", [1, 6])
def test_a_guard_waits_again_after_a_revert(change, tries):
    assert change.push(GUARDED | OTHER, classification=a.NEEDS_GUARD).code == 0
    for number in range(tries):
        assert change.push({"job.py": f"{CARELESS}# Try {number}\n"}, review=CANNOT_TELL).reasons == NOT_KEPT

    reverted = change.push({"job.py": None}, review=says("NOT_YET"))

    assert reverted.code == 0 and (tries > 1 or reverted.kinds == [])
    assert change.push(MORE).code == 0


@pytest.mark.parametrize("again", [says("NOT_YET"), says("GHOST", quote(DESTROY))], ids=["not yet", "the same line"])
def test_asking_again_does_not_keep_the_guard_of_a_lesser_risk(change, again):
    lacks = a.for_each(lambda id: a.real(id, "medium", evidence=[quote(DESTROY)]))
    assert change.push(GUARDED | {"job.py": CARELESS}, classification=MEDIUM, review=lacks).reasons == NOT_KEPT
    assert change.push(OTHER, review=again).reasons == NOT_KEPT
    assert change.push({"job.py": CAREFUL}, review=FIXED).code == 0


def test_a_binary_of_any_name_is_no_code_that_could_keep_a_guard(pull):
    pull.rewrite(base=tasked(" ", guards=GUARDS))
    assert pull.push(tasked(guards=GUARDS) | {"table.dat": bytes(range(32)) * 9}).reasons == {"needs_human"}


def test_lines_are_not_new_where_the_old_base_cannot_be_searched_whole(pull):
    pull.rewrite(base={"acl.py": CAREFUL + "# Padding.\n" * 200_000})
    assert pull.push(tasked() | OTHER, review=ABSENT).reasons == NOT_DONE
    pull.rewrite(MORE, base={"auth.py": CAREFUL})
    assert pull.push(review=says("GHOST", quote(CHECK, "auth.py"))).reasons == NOT_DONE
