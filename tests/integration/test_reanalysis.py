"""Blockers belong to the branch: what an edit of the plan costs, and what it takes to close one."""

import pytest

from tests.support import answers as a
from tests.support.project import PLAN

FIX = "Idle keys are skipped first."
DROP = "Then drop the ledger table."
REWRITE = "Something else altogether, in so many new words that the panel has to sit again. " * 3
OTHER_CODE = {"path": "app.py", "quote": "import threading", "line": 1}
WITH_NEW = a.classification(a.ghost("t1"), a.ghost("t2"), new_traps=[a.new_trap()])


def closing(*quotes):
    """A revision that calls every risk closed, on these quotes or else on its own."""

    def answer(prompt):
        own = {each["id"]: each.get("evidence") for each in reversed(a.listed(prompt))}
        return a.answer(*(a.ghost(each["id"], quotes or own[each["id"]]) for each in a.asked(prompt)))

    return answer


def blocked(outcome):
    return sorted({blocker["item"] for blocker in outcome.json["blocking"]})


def moves(outcome):
    return sorted(movement["change"] for movement in outcome.document["movements"])


@pytest.fixture
def blockers(repo):
    repo.answers(classification=WITH_NEW, risks=a.risks(a.risk(severity="high")))
    return blocked(repo.check())


@pytest.mark.parametrize(
    "revision",
    [a.unchanged, closing(), closing(a.step(a.SPEC)), closing(a.step(FIX)), closing(a.INVENTED), a.for_each(a.real)],
)
@pytest.mark.parametrize("edit", ["Soon.", REWRITE], ids=["small", "large"])
def test_an_edit_that_changes_nothing_shakes_no_blocker_off(repo, blockers, revision, edit):
    repo.answers(revision=revision)
    for spec in (f"{a.SPEC} {edit}", f"{a.SPEC} {edit} Yes.", a.SPEC):
        repo.plan(spec=spec)
        assert (len(blockers), blocked(repo.check())) == (2, blockers)


def test_a_small_edit_costs_one_call_until_a_third_of_the_words_differ(repo):
    repo.check()
    for words, kinds in [(1, ["revision"]), (8, ["revision"]), (30, ["classification", *["risks"] * 4])]:
        repo.plan(spec=f"{a.SPEC} {' '.join(f'word{n}' for n in range(words))}")
        assert (repo.check().kinds, repo.check().kinds) == (kinds, [])


@pytest.mark.parametrize(
    ("quote", "how"),
    [(a.step(FIX), "amended"), (a.step(FIX.replace("keys", "`keys`")), "amended"), (OTHER_CODE, "refuted")],
)
@pytest.mark.parametrize("more", ["", REWRITE], ids=["small", "large"])
def test_a_gained_step_or_other_code_closes_a_blocker(repo, blockers, quote, how, more):
    repo.plan(spec=f"{a.SPEC} {FIX} {more}")
    repo.answers(revision=closing(quote))
    outcome = repo.check()
    assert (outcome.code, moves(outcome), outcome.item(blockers[0])["resolution"]) == (0, ["closed"] * 2, how)


def test_a_lost_step_closes_a_blocker_until_it_is_back(repo):
    repo.plan(spec=f"{a.SPEC} {DROP}")
    repo.answers(classification=a.STOPPED, revision=closing(a.step(DROP)))
    assert repo.check().code == 4
    repo.plan()
    outcome = repo.check()
    assert (outcome.code, outcome.kinds) == (0, ["revision"])
    assert DROP in a.listed(outcome.prompts[0], "lost")[0]["lost"]
    repo.plan(spec=f"{a.SPEC} {DROP}")
    repo.answers()
    assert repo.check().reasons == {"decision"}


def test_undoing_an_amendment_opens_the_blocker_again(repo, blockers):
    repo.plan(spec=f"{a.SPEC} {FIX}")
    repo.answers(revision=closing(a.step(FIX)))
    assert repo.check().code == 0
    repo.plan()
    repo.answers()
    assert blocked(repo.check()) == blockers


def test_a_fix_that_one_revision_overlooked_can_still_be_quoted_by_the_next(repo, blockers):
    repo.plan(spec=f"{a.SPEC} {FIX}")
    assert repo.check().code == 4
    repo.plan(spec=f"{a.SPEC} {FIX} Really.")
    repo.answers(revision=closing(a.step(FIX)))
    assert repo.check().code == 0


def test_a_failed_repair_of_a_closure_is_tried_again(repo, blockers):
    repo.plan(spec=f"{a.SPEC} {FIX}")
    repo.answers(revision=closing(a.step("Idle keys are left out.")))
    assert repo.check().code == 4
    repo.answers(revision=closing(a.step(FIX)))
    outcome = repo.check()
    assert (outcome.code, outcome.kinds) == (0, ["revision"])


def test_a_carried_blocker_follows_its_lines_and_keeps_its_guard(repo, blockers):
    repo.plan(guards=[each["paste"].removeprefix("- ") for each in repo.check().json["blocking"]])
    repo.write("app.py", f"import os\n{a.SOURCE}")
    reworded = a.new_trap("The summary blocks the writers as long as it runs.", remediation="Copy first.")

    def revision(prompt):
        [twin] = [each["same_as"] for each in a.listed(prompt, "same_as") if "as long as" in each["statement"]]
        ties = {each["id"]: twin if "writers" in each["statement"] else "" for each in a.asked(prompt)}
        return a.answer(*(a.unresolved(id) | {"same_as": same} for id, same in ties.items()))

    repo.answers(classification=a.classification(a.ghost("t1"), a.ghost("t2"), new_traps=[reworded]), revision=revision)
    outcome = repo.check()
    assert outcome.code == 0
    assert sorted(each["evidence"][0]["start"] for each in outcome.risks if each["guard"]) == [8, 12]


def test_taking_the_cited_file_off_the_list_shakes_no_blocker_off(repo, blockers):
    repo.write("other.py", "value = compute_something()\n")
    repo.plan(files=["other.py"])
    repo.answers()
    outcome = repo.check()
    assert (blocked(outcome), outcome.reasons) == (blockers, {"guard_not_adopted"})


@pytest.mark.parametrize("lighter", [["--no-premortem"], ["--model", "claude-sonnet-5-6"]])
def test_a_lighter_run_or_another_model_drops_no_blocker(repo, blockers, lighter):
    repo.answers()
    assert blocked(repo.check(*lighter)) == blocked(repo.check()) == blockers


def test_fresh_starts_over_and_names_the_blockers_that_it_drops(repo, blockers):
    repo.answers()
    outcome = repo.check("--fresh")
    assert all(each in outcome.json["data"]["notices"][0] for each in blockers)
    assert (outcome.code, repo.check().code) == (0, 0)


@pytest.mark.parametrize("now", [a.real("t1", "low"), a.unresolved("t1"), a.ghost("t1", [a.DIVISION])])
def test_a_stop_does_not_soften_in_a_new_sitting_without_proof(repo, now):
    repo.answers(classification=a.STOPPED)
    repo.check()
    repo.plan(spec=REWRITE)
    repo.answers(classification=a.classification(now, a.ghost("t2")))
    assert repo.check().document["decision"] == "DO_NOT_PROCEED"


def test_adding_a_trap_and_deleting_it_again_does_not_close_it(repo):
    repo.check()
    repo.plan(traps=[*a.TRAPS, "Totals overflow."])
    repo.answers(
        revision=lambda prompt: a.answer(*(a.unresolved(each["id"]) for each in a.listed(prompt, "was")), a.real("t3"))
    )
    assert blocked(repo.check()) == ["t3"]
    repo.plan()
    repo.answers(revision=closing(a.step("Totals overflow.")))
    outcome = repo.check()
    assert "guard_not_adopted" in outcome.reasons
    assert outcome.document["new_traps"][0]["hypothesis"] == "Totals overflow."


@pytest.mark.parametrize("section", ["guards", "waivers"])
def test_a_line_stays_with_its_trap_when_traps_of_like_words_change_places(repo, section):
    traps = ["New workers cannot read old records", "Old workers cannot read new records"]
    lines = {section: ["t1: the workers all restart together"]}
    repo.plan(traps=traps, **lines)
    repo.answers(classification=a.classification(a.real("t1"), a.real("t2")))
    assert blocked(repo.check()) == ["t2"]
    repo.plan(traps=traps[::-1], **lines)
    repo.answers(guards=lambda prompt: a.answer(*(a.ghost(each["id"], each["lines"]) for each in a.asked(prompt))))
    outcome = repo.check()
    assert (blocked(outcome), outcome.item("t2")["guard"]["written_id"]) == (["t1"], "t1")


def test_rewording_a_trap_until_it_is_a_ghost_does_not_close_it(repo):
    repo.answers(classification=a.STOPPED)
    repo.check()
    repo.plan(traps=[a.TRAPS[0].replace("without", "with"), a.TRAPS[1]])
    document = repo.check().document
    assert (document["decision"], document["new_traps"][0]["hypothesis"]) == ("DO_NOT_PROCEED", a.TRAPS[0])


@pytest.fixture
def stopped(repo):
    """A branch with a plan that must not proceed, and some of its code."""
    repo.git("switch", "-qc", "work")
    repo.write("summary.py", "from app import ratio\n")
    repo.commit()
    repo.answers(classification=a.STOPPED)
    assert repo.run("check", "--json").reasons == {"decision"}
    repo.answers()
    return repo


def test_dropping_a_plan_and_keeping_its_code_is_blocked_until_the_review_closes_it(stopped):
    (stopped.root / PLAN).unlink()
    outcome = stopped.run("check", "--json")
    assert (outcome.code, outcome.json["data"]["documents"], blocked(outcome)) == (4, [], ["t1"])
    stopped.write("summary.py", "from app import record\n")
    stopped.answers(
        review=a.for_each(lambda id: a.ghost(id, [{"path": "summary.py", "quote": "from app import record"}]))
    )
    assert stopped.run("check").code == 0


def test_another_branch_does_not_have_its_blockers(stopped):
    stopped.git("switch", "-qc", "other", "main")
    stopped.write("other.py", "OTHER = 1\n")
    stopped.commit()
    assert stopped.run("check").code == 0
    stopped.git("switch", "-q", "work")
    assert stopped.run("check", "--offline", "--json").reasons == {"decision"}


@pytest.mark.parametrize(("policy", "sent"), [("", False), ("follow = false", True)])
def test_a_spelling_fix_goes_without_the_sources_where_they_can_be_looked_up(repo, policy, sent):
    repo.write(".antemortem.toml", policy)
    repo.check()
    repo.plan(spec=a.SPEC.replace("nightly", "nighttime"))
    [revision] = repo.check().prompts
    assert ("import threading" in revision.text) == sent


def test_fresh_names_the_blockers_of_a_plan_that_is_gone(stopped):
    (stopped.root / PLAN).unlink()
    outcome = stopped.run("check", "--json", "--fresh")
    assert (outcome.code, outcome.json["data"]["notices"][0]) == (
        0,
        "Analysed afresh, without the earlier blockers t1.",
    )
