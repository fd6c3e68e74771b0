"""Ticked tasks, disputes, and the review of a change without a plan. Scripted answers: plumbing, not judgement."""

import pytest

from tests.integration.test_review import CALL, GUARDED, SUMMARY, ZERO, on_main, push
from tests.support import answers as a
from tests.support.project import PLAN

WRITE, SKIP, TELL = "Write the summary", "Skip keys without events", "Tell the operators"
DIES = a.risk("The summary dies on an idle key.", "high", evidence=[CALL])
FILTERED = {"path": "feed.py", "quote": "return [row for row in rows if row.count]", "line": 2}


def with_tasks(*ticked, tasks=(WRITE, SKIP, TELL)):
    boxes = "\n".join(f"- [{'x' if task in ticked else ' '}] {task}" for task in tasks)
    return {PLAN: a.plan(spec=f"{a.SPEC}\n\n{boxes}")}


def judging(**by_first_word):
    """A review that answers each task by its first word, and leaves any other unchecked."""

    def review(prompt):
        tasks = a.listed(prompt, "task")
        return a.answer(*(by_first_word.get(each["task"].split()[0], a.unresolved)(each["id"]) for each in tasks))

    return review


def done(quote):
    return lambda id: a.ghost(id, [quote])


def absent(id):
    return a.real(id, evidence=[a.step(SKIP)])


def states(outcome):
    return {task["text"]: task["state"] for task in outcome.json["data"]["tasks"]}


@pytest.fixture
def branch(repo):
    repo.write("feed.py", "def rows_of(rows):\n    return [row for row in rows if row.count]\n")
    repo.git("add", "feed.py")
    repo.git("commit", "-qm", "Add the feed")
    repo.git("switch", "-qc", "work")
    return repo


def reviewed(repo, files, review, *arguments, **more):
    return push(repo, files, *arguments, classification=a.all_ghosts, review=review, **more)


def test_a_ticked_task_that_the_code_does_not_do_blocks_until_it_does(branch):
    files = {"summary.py": SUMMARY, **with_tasks(WRITE, SKIP, TELL)}
    red = reviewed(branch, files, judging(Write=done(CALL), Skip=absent))
    assert (red.reasons, red.kinds.count("review")) == ({"task_not_done"}, 1)
    assert states(red) == {WRITE: "done", SKIP: "missing", TELL: "unchecked"}
    assert push(branch).kinds == []

    asked_again = reviewed(branch, {"other.py": "OTHER = 1\n"}, judging(Write=done(CALL), Skip=done(CALL)))
    assert asked_again.reasons == {"task_not_done"}
    green = reviewed(branch, {"app.py": GUARDED}, judging(Write=done(CALL), Skip=done(ZERO)))
    assert (green.code, states(green)[SKIP], [risk for risk in green.risks if risk["origin"] == "task"]) == (
        0,
        "done",
        [],
    )


def test_an_untick_closes_it_for_nothing_and_a_new_tick_brings_it_back(branch):
    reviewed(branch, {"summary.py": SUMMARY, **with_tasks(SKIP)}, judging(Skip=absent))
    unticked = push(branch, with_tasks())
    assert (unticked.code, unticked.kinds, states(unticked)) == (0, [], {})
    assert push(branch, with_tasks(SKIP)).reasons == {"task_not_done"}


def test_a_push_that_only_ticks_asks_about_that_task_alone(branch):
    assert reviewed(branch, {"summary.py": SUMMARY, **with_tasks(WRITE)}, judging(Write=done(CALL))).code == 0
    ticked = reviewed(branch, with_tasks(WRITE, SKIP), judging(Skip=absent))
    assert [len(a.listed(prompt, "task")) for prompt in ticked.prompts] == [1]
    assert ticked.reasons == {"task_not_done"}


def test_ticks_without_any_code_are_checked_too(branch):
    assert reviewed(branch, with_tasks(SKIP), judging(Skip=absent)).reasons == {"task_not_done"}


def test_what_the_base_has_ticked_is_not_asked_and_any_file_may_show_a_task_done(branch):
    (branch.root / PLAN).unlink()
    on_main(branch, with_tasks(WRITE))
    outcome = reviewed(branch, with_tasks(WRITE, SKIP), judging(Skip=done(FILTERED)))
    assert (outcome.code, outcome.kinds, states(outcome)) == (0, ["review"], {SKIP: "done"})


def test_a_task_is_asked_though_the_base_has_ticked_its_words_under_another_heading(branch):
    plan = a.plan(spec=f"{a.SPEC}\n\n### Daily\n\n- [x] {SKIP}\n\n### Weekly\n\n- [ ] {SKIP}")
    (branch.root / PLAN).unlink()
    on_main(branch, {PLAN: plan})
    files = {"summary.py": SUMMARY, PLAN: plan.replace("[ ]", "[x]")}
    outcome = reviewed(branch, files, judging(Skip=absent))
    assert outcome.reasons == {"task_not_done"} and len(outcome.json["data"]["tasks"]) == 1


def test_a_missing_test_is_a_note(branch):
    lesser = judging(Skip=lambda id: a.real(id, "low", evidence=[CALL]))
    outcome = reviewed(branch, {"summary.py": SUMMARY, **with_tasks(SKIP)}, lesser)
    assert (outcome.code, states(outcome), push(branch).kinds) == (0, {SKIP: "note"}, [])


def test_200_ticks_are_each_asked_once_though_the_diff_is_split(branch):
    tasks = [f"Write part {number}" for number in range(200)]
    big = {f"big{n}.py": "".join(f"value_{n}_{line} = {line}\n" for line in range(4000)) for n in range(3)}
    outcome = reviewed(
        branch, {**big, "summary.py": SUMMARY, **with_tasks(*tasks, tasks=tasks)}, judging(Write=done(CALL))
    )
    asked = [each["id"] for prompt in outcome.prompts for each in a.listed(prompt, "task")]
    assert (outcome.code, len(asked), len(set(asked)), set(states(outcome).values())) == (0, 200, 200, {"done"})


def test_a_lesser_risk_is_seen_fixed(branch):
    slow = a.risk("An idle key is reported late.", "medium", evidence=[CALL])
    [found] = [
        each for each in reviewed(branch, {"summary.py": SUMMARY}, a.answer(slow)).risks if each["origin"] == "review"
    ]
    fixed = reviewed(branch, {"app.py": GUARDED}, a.for_each(done(ZERO)))
    assert (found["resolution"], fixed.item(found["id"])["resolution"]) == (None, "handled")


@pytest.fixture
def always(branch):
    (branch.root / PLAN).unlink()
    branch.write(".antemortem.toml", 'review = "always"\n')
    branch.commit()
    branch.git("branch", "-f", "main")
    branch.found = reviewed(branch, {"summary.py": SUMMARY}, a.answer(DIES), message="Add the nightly summary")
    [branch.id] = [each["item"] for each in branch.found.json["blocking"]]
    return branch


def test_a_change_without_a_plan_is_reviewed_in_one_call_against_its_intent(always):
    assert (always.found.reasons, always.found.kinds) == ({"code_has_risk"}, ["review"])
    assert "Add the nightly summary" in always.found.prompts[0].text
    assert always.run("check", "--json").kinds == []
    assert reviewed(always, {"app.py": GUARDED}, a.for_each(done(ZERO))).code == 0


def dispute(repo, text, answer):
    repo.answers(dispute=a.for_each(answer))
    return repo.run("check", "--json", "--dispute", repo.id, text)


def test_a_dispute_closes_a_false_alarm_and_later_reviews_see_why(always):
    closed = dispute(always, "The feed drops idle keys.", done(FILTERED))
    assert (closed.code, closed.kinds) == (0, ["dispute"]) and "The feed drops idle keys." in closed.prompts[0].task
    assert closed.item(always.id)["dispute"]["evidence"][0]["path"] == "feed.py"
    assert (always.run("check").code, always.run("check").prompts) == (0, [])

    later = reviewed(always, {"other.py": "OTHER = 1\n"}, a.for_each(done(FILTERED)))
    assert (later.code, len(a.listed(later.prompts[0], "closed_by"))) == (0, 1)


@pytest.mark.parametrize(
    "answer",
    [a.unresolved, done(CALL), done(a.INVENTED), lambda id: a.real(id, "low", evidence=[CALL])],
    ids=["doubt", "the same lines", "an invented quote", "a lower rating"],
)
def test_a_risk_has_one_dispute_until_its_lines_change(always, answer):
    assert dispute(always, "It cannot happen here.", answer).reasons == {"code_has_risk"}
    again = dispute(always, "Look at the feed.", done(FILTERED))
    assert (again.reasons, again.kinds) == ({"code_has_risk"}, [])
    assert "has had one" in " ".join(again.json["data"]["notices"])

    reworded = CALL | {"quote": CALL["quote"].replace("totals]", "totals[:]]")}
    files = {"summary.py": SUMMARY.replace(CALL["quote"], reworded["quote"])}
    assert reviewed(always, files, a.for_each(lambda id: a.real(id, evidence=[reworded]))).code == 4
    assert dispute(always, "Look at the feed.", done(FILTERED)).code == 0


def test_a_plans_risk_is_disputed_before_there_is_code(branch):
    assert push(branch, classification=a.NEEDS_GUARD).code == 4
    branch.id = "t1"
    closed = dispute(branch, "The feed drops idle keys.", done(FILTERED))
    assert (closed.code, closed.kinds, closed.item("t1")["resolution"]) == (0, ["dispute"], "refuted")
    assert (push(branch).code, push(branch).kinds) == (0, [])
