"""Two plans in one change, with the same ids or the same words: what answers one does not answer the other."""

import time

from tests.e2e.test_histories import WIPES, quote, says
from tests.support import answers as a
from tests.support.project import PLAN

EXPORT = "antemortem/export.md"


def export(**more):
    spec = "Export the averages of every customer as CSV, by calling `ratio`."
    return {EXPORT: a.plan(spec=spec, **more).replace("# Nightly summary", "# Export")}


BOTH = {PLAN: a.plan()} | export(traps=[WIPES, a.TRAPS[1]])


def test_code_that_prevents_one_plans_trap_leaves_the_same_words_open_in_the_other(change):
    assert len(change.push({PLAN: a.plan()} | export(), classification=a.NEEDS_GUARD).blocking) == 2
    line = "return total / count if count else 0"
    review = a.for_each(lambda id: a.ghost(id, [quote(line)]) if id == "summary:t1" else a.item(id, "NOT_YET"))

    seen = change.push({"job.py": f"def summary(total, count):\n    {line}\n"}, review=review)

    assert [(each["reason"], each["document"]) for each in seen.blocking] == [("guard_not_adopted", EXPORT)]


def test_a_waiver_that_could_mean_either_does_not_come_to_mean_the_one_that_is_left(pull):
    pull.push(export(traps=[WIPES, a.TRAPS[1]]), classification=a.STOPPED)
    pull.push(BOTH)
    pull.pull.comment("peer", "/antemortem waive t1 Idle keys do not occur.")
    assert "Several plans" in pull.check().notices
    assert pull.push({PLAN: None}).blockers == {WIPES}


def test_a_waiver_that_names_its_plan_outlives_that_name(pull):
    pull.push(BOTH, classification=a.STOPPED)
    pull.pull.comment("peer", "/antemortem waive summary:t1 No key is idle.\n/antemortem waive export:t1 It is a copy.")
    assert pull.check().code == 0
    assert pull.push({PLAN: None, "antemortem/nightly.md": a.plan()}).code == 0


def test_a_dispute_that_could_mean_either_uses_up_neither(branch):
    branch.push(BOTH, classification=a.STOPPED)
    branch.script(dispute=says("GHOST", a.LOCKING))

    unheard = branch.start("--dispute", "t1", "Idle keys are filtered.")[1]()

    assert unheard.kinds == [] and "`PLAN:t1`" in unheard.notices
    assert branch.start("--dispute", "export:t1", "The lock prevents it.")[1]().kinds == ["dispute"]


def test_a_plan_beside_nothing_but_a_lock_file_can_be_disputed(branch):
    branch.push({PLAN: a.plan(), "uv.lock": "version = 2\n"}, classification=a.STOPPED)
    branch.script(dispute=says("GHOST", a.LOCKING))
    assert branch.start("--dispute", "t1", "The lock prevents it.")[1]().code == 0


def test_a_dropped_plan_leaves_its_blocker_to_none_that_came_with_it_and_was_analysed_later(change):
    def classify(prompt):
        if f'path="{PLAN}"' in prompt.text:
            return a.STOPPED
        time.sleep(0.5)
        return a.all_ghosts(prompt)

    assert change.push(BOTH, classification=classify).code == 4
    assert change.push({PLAN: None}).code == 0
