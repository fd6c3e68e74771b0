import pytest

from tests.support import answers as a
from tests.support.fake_model.server import Fault


def critique(*reviews):
    return a.result("critique", reviews=[{"id": id, "status": status, **more} for id, status, more in reviews])


def criticised(repo, answer, classification=a.STOPPED):
    repo.answers(classification=classification, critique=answer)
    return repo.check("--critic", "--no-premortem")


@pytest.mark.parametrize(
    ("status", "evidence", "label", "decision", "reasons"),
    [
        ("CONFIRMED", [], "REAL", "DO_NOT_PROCEED", {"decision", "guard_not_adopted"}),
        ("WEAKENED", [], "UNRESOLVED", "NEEDS_MORE_EVIDENCE", {"guard_not_adopted"}),
        ("CONTRADICTED", [], "UNRESOLVED", "NEEDS_MORE_EVIDENCE", {"guard_not_adopted"}),
        ("CONTRADICTED", [a.LOCKING | {"path": "no.py"}], "UNRESOLVED", "NEEDS_MORE_EVIDENCE", {"guard_not_adopted"}),
        ("CONTRADICTED", [a.LOCKING], "GHOST", "SAFE_TO_PROCEED", set()),
        ("DUPLICATE", [], "REAL", "DO_NOT_PROCEED", {"decision", "guard_not_adopted"}),
    ],
)
def test_the_critic_lowers_only_as_far_as_its_evidence_goes(repo, status, evidence, label, decision, reasons):
    outcome = criticised(repo, critique(("t1", status, {"evidence": evidence, "duplicate_of": "t2"})))
    assert (outcome.item("t1")["label"], outcome.document["decision"], outcome.reasons) == (label, decision, reasons)
    assert outcome.document["decision_before_critic"] == (None if label == "REAL" else "DO_NOT_PROCEED")
    assert not repo.check("--critic", "--no-premortem").prompts


def test_the_critic_cannot_raise_a_ghost_and_is_not_called_without_a_risk(repo):
    assert criticised(repo, critique(("t1", "CONFIRMED", {}), ("t2", "WEAKENED", {}))).item("t2")["label"] == "GHOST"
    repo.answers()
    assert repo.check("--critic", "--no-premortem", "--fresh").kinds == ["classification"]


@pytest.mark.parametrize("author_is_copy", [True, False])
def test_a_duplicate_merges_with_the_higher_severity_and_the_authors_trap_stays(repo, author_is_copy):
    def answer(prompt):
        copy, twin = [item["id"] for item in a.listed(prompt)][:: 1 if author_is_copy else -1]
        return critique((copy, "DUPLICATE", {"duplicate_of": twin}), (twin, "CONFIRMED", {}))

    found = a.classification(a.real("t1", "low"), a.ghost("t2"), new_traps=[a.new_trap()])
    outcome = criticised(repo, answer, found)
    assert (outcome.document["new_traps"], outcome.item("t1")["severity"]) == ([], "high")


def test_two_traps_that_are_duplicates_of_each_other_both_stay_and_need_one_guard(repo):
    mutual = critique(("t1", "DUPLICATE", {"duplicate_of": "t2"}), ("t2", "DUPLICATE", {"duplicate_of": "t1"}))
    outcome = criticised(repo, mutual, a.classification(a.real("t1"), a.real("t2", "low")))
    assert (outcome.item("t1")["duplicate_of"], [each["item"] for each in outcome.json["blocking"]]) == ("t2", ["t2"])
    repo.plan(guards=["t2: check the count first"])
    assert repo.check("--critic", "--no-premortem").code == 0


@pytest.mark.parametrize("answer", [Fault.REFUSAL, critique()])
def test_a_failed_critic_is_not_evaluated_and_alone_is_asked_again(repo, answer):
    mild = a.classification(a.real("t1", "low"), a.ghost("t2"))
    assert criticised(repo, answer, mild).reasons == {"not_evaluated"}
    retried = criticised(repo, a.SOUND["critique"], mild)
    assert (retried.code, retried.kinds) == (0, ["critique"])
