import pytest

from tests.support import answers as a
from tests.support.project import PLAN

FIX = "Keys without events are skipped before the division."
GRAVE_ROW = a.risk(severity="high", likelihood="high", evidence=[a.DIVISION])
OTHER_CODE = {"path": "app.py", "quote": "import threading", "line": 1}
NOTHING = a.classification(a.ghost("t1"), a.ghost("t2"))
WITH_NEW = a.classification(a.ghost("t1"), a.ghost("t2"), new_traps=[a.new_trap()])


def closing(own_quote=False, **proof):
    def answer(prompt):
        earlier = [
            {"id": each["id"], "status": "closed", "evidence": each.get("evidence") if own_quote else [], **proof}
            for each in a.listed(prompt, "failure")
        ]
        return a.classification(a.ghost("t1"), a.ghost("t2"), earlier=earlier)

    return answer


def blocked_items(outcome):
    return sorted({blocker["item"] for blocker in outcome.json["blocking"]})


def moves(outcome):
    return sorted(movement["change"] for movement in outcome.document["movements"])


@pytest.fixture
def blockers(repo):
    repo.answers(classification=WITH_NEW, risks=a.risks(GRAVE_ROW))
    return blocked_items(repo.check())


@pytest.mark.parametrize(
    "answer",
    [
        NOTHING,
        closing(),
        closing(plan_quote=a.SPEC),
        closing(plan_quote=FIX),
        closing(evidence=[a.INVENTED]),
        closing(own_quote=True),
    ],
)
def test_a_trivial_edit_shakes_no_blocker_off(repo, blockers, answer):
    repo.answers(classification=answer)
    for edit in ("Soon.", "Very soon."):
        repo.plan(spec=f"{a.SPEC} {edit}")
        outcome = repo.check()
        assert (len(blockers), blocked_items(outcome), moves(outcome)) == (2, blockers, ["still_open"] * 2)
    again = repo.check()
    assert (again.prompts, blocked_items(again)) == ([], blockers)


@pytest.mark.parametrize(
    "proof", [{"plan_quote": FIX}, {"plan_quote": FIX.replace("events", "`events`")}, {"evidence": [OTHER_CODE]}]
)
def test_a_quoted_change_of_the_plan_or_verified_code_closes_a_blocker(repo, blockers, proof):
    repo.plan(spec=f"{a.SPEC} {FIX}")
    repo.answers(classification=closing(**proof))
    outcome = repo.check()
    assert (outcome.code, moves(outcome)) == (0, ["closed"] * 2)


def test_a_fix_that_one_analysis_overlooked_can_still_be_quoted_by_the_next(repo, blockers):
    repo.plan(spec=f"{a.SPEC} {FIX}")
    repo.answers(classification=NOTHING)
    assert repo.check().code == 4
    repo.plan(spec=f"{a.SPEC} {FIX} Really.")
    repo.answers(classification=closing(plan_quote=FIX))
    assert repo.check().code == 0


def test_a_carried_blocker_follows_its_lines_and_keeps_its_guard(repo, blockers):
    repo.plan(guards=[f"{each}: skip the idle keys" for each in blockers])
    repo.write("app.py", f"import os\n{a.SOURCE}")
    reworded = a.new_trap("The summary blocks the writers as long as it runs.", evidence=[a.LOCKING])
    repo.answers(classification=a.classification(a.ghost("t1"), a.ghost("t2"), new_traps=[reworded]))
    outcome = repo.check()
    assert outcome.code == 0 and "guard_matches" not in outcome.kinds
    assert [outcome.item(each)["citation"] for each in blockers] == ["app.py:8", "app.py:12"]
    assert len(outcome.document["new_traps"]) == 1


def test_taking_the_cited_file_off_the_list_shakes_no_blocker_off(repo, blockers):
    repo.write("other.py", "value = compute_something()\n")
    repo.plan(files=["other.py"])
    repo.answers()
    outcome = repo.check()
    assert (blocked_items(outcome), outcome.reasons) == (blockers, {"guard_not_adopted"})


def test_a_run_without_the_premortem_does_not_drop_the_registers_blockers(repo, blockers):
    repo.answers()
    repo.plan(spec="First edit.")
    repo.run("run", PLAN)
    repo.plan(spec="Second edit.")
    assert blocked_items(repo.check()) == blockers


def test_fresh_starts_over_and_its_record_wins(repo, blockers):
    repo.answers()
    assert (repo.check("--fresh").code, repo.check().code) == (0, 0)


@pytest.mark.parametrize("now", [a.real("t1", "low"), a.real("t1"), a.unresolved("t1")])
def test_a_stop_does_not_soften_without_proof(repo, now):
    repo.answers(classification=a.STOPPED)
    repo.check()
    repo.plan(spec=f"{a.SPEC} Soon.")
    repo.answers(classification=a.classification(now, a.ghost("t2")))
    assert repo.check().document["decision"] == "DO_NOT_PROCEED"


def test_deleting_a_trap_does_not_close_it(repo):
    repo.answers(classification=a.STOPPED)
    repo.check()
    repo.plan(traps=a.TRAPS[1:])

    def answer(prompt):
        earlier = [{"id": a.listed(prompt, "failure")[0]["id"], "status": "closed", "plan_quote": a.TRAPS[0]}]
        return a.classification(a.ghost("t1"), earlier=earlier)

    repo.answers(classification=answer)
    document = repo.check().document
    assert (document["decision"], document["new_traps"][0]["hypothesis"]) == ("DO_NOT_PROCEED", a.TRAPS[0])


def test_a_guard_stays_with_its_trap_when_the_traps_are_renumbered(repo):
    guards = ["t1: return zero when the count is zero"]
    repo.plan(guards=guards)
    repo.answers(classification=a.NEEDS_GUARD)
    assert repo.check().code == 0
    repo.answers(classification=a.classification(a.real("t1", evidence=[a.LOCKING]), a.real("t2")))
    for spec in (a.SPEC, "Edited once more."):
        repo.plan(spec=spec, traps=a.TRAPS[::-1], guards=guards)
        outcome = repo.check()
        assert (blocked_items(outcome), outcome.item("t2")["guard"]["written_id"]) == (["t1"], "t1")
        assert "answers t2" in outcome.document["notices"][0]


def test_rewording_a_trap_until_it_is_a_ghost_does_not_close_it(repo):
    repo.answers(classification=a.STOPPED)
    repo.check()
    repo.plan(traps=[a.TRAPS[0].replace("without", "with"), a.TRAPS[1]])
    repo.answers(classification=NOTHING)
    outcome = repo.check()
    assert (outcome.document["decision"], outcome.item("t1")["hypothesis"]) == ("DO_NOT_PROCEED", a.TRAPS[0])


def test_the_same_trap_as_a_verified_ghost_closes(repo):
    repo.answers(classification=a.STOPPED)
    repo.check()
    repo.plan(spec=f"{a.SPEC} {FIX}")
    repo.answers(classification=NOTHING)
    assert (repo.check().code, moves(repo.check())) == (0, ["closed"])


def test_a_closure_with_a_bad_quote_gets_one_repair(repo, blockers):
    repo.plan(spec=f"{a.SPEC} {FIX}")
    repo.answers(
        classification=lambda p: closing(plan_quote=FIX if "could not be" in p.task else "Idle keys are left out.")(p)
    )
    assert repo.check().code == 0


def test_going_back_to_a_green_draft_and_forward_again_shakes_no_blocker_off(repo):
    for spec, answer, code in [
        ("Green.", NOTHING, 0),
        ("Red.", WITH_NEW, 4),
        ("Green.", NOTHING, 0),
        ("Red!", NOTHING, 4),
    ]:
        repo.plan(spec=spec)
        repo.answers(classification=answer)
        assert repo.check().code == code


def test_a_run_that_does_not_follow_keeps_the_blocker_that_following_found(repo):
    repo.write("jobs.py", "ratio(total, count)\n")
    first = a.classification(a.unresolved("t1"), a.ghost("t2"), needed_files=["jobs.py"])
    repo.answers(classification=lambda prompt: a.STOPPED if "further files" in prompt.task else first)
    assert repo.check().code == 4
    repo.run("run", PLAN)
    repo.plan(spec="Edited.")
    repo.answers(classification=a.classification(a.unresolved("t1"), a.ghost("t2")))
    assert repo.check().document["decision"] == "DO_NOT_PROCEED"


def test_fresh_names_the_blockers_that_it_drops(repo, blockers):
    repo.answers()
    assert all(each in repo.check("--fresh").document["notices"][-1] for each in blockers[:1])
