import pytest

from tests.support import answers as a
from tests.support.fake_model.server import Fault


def criticised(repo, critique, classification=a.STOPPED):
    repo.answers(classification=classification, critique=critique)
    return repo.check("--critic", "--no-premortem")


@pytest.mark.parametrize(
    ("said", "status", "reasons"),
    [
        (a.real("t1", remediation=""), "CONFIRMED", {"decision"}),
        (a.unresolved("t1"), "WEAKENED", {"decision"}),
        (a.ghost("t1", [a.DIVISION]), "WEAKENED", {"decision"}),
        (a.ghost("t1", [a.INVENTED]), "WEAKENED", {"decision", "unverified_citation"}),
        (a.ghost("t1"), "CONTRADICTED", set()),
    ],
)
def test_the_critic_refutes_only_with_a_quote_beyond_the_lines_that_raised_it(repo, said, status, reasons):
    outcome = criticised(repo, a.answer(said))
    assert (outcome.document["critic_results"][0]["status"], outcome.reasons) == (status, reasons)
    assert outcome.document["classifications"][0]["label"] == ("REAL" if reasons else "GHOST")
    assert outcome.document["decision_before_critic"] == (None if reasons else "DO_NOT_PROCEED")


def test_the_critic_can_doubt_a_ghost_on_a_high_trap_and_is_not_called_for_a_lesser_one(repo):
    ghosts = a.classification(a.ghost("t1", severity="high"), a.ghost("t2"))
    outcome = criticised(repo, a.for_each(a.real), ghosts)
    assert [(each["item"], each["paste_under"]) for each in outcome.json["blocking"]] == [("t1", "Guards")]
    repo.answers()
    assert repo.check("--critic", "--no-premortem", "--fresh").kinds == ["classification"]


def test_the_critic_sees_what_analysts_raised(repo):
    repo.answers(risks=a.risks(a.risk(severity="high")), critique=a.for_each(a.ghost))
    outcome = repo.check("--critic")
    assert (outcome.code, outcome.risks[-1]["resolution"]) == (0, "refuted")


@pytest.mark.parametrize("critique", [Fault.REFUSAL, a.answer()])
def test_a_failed_critic_is_not_evaluated_and_alone_is_asked_again(repo, critique):
    mild = a.classification(a.real("t1", "low"), a.ghost("t2"))
    assert criticised(repo, critique, mild).reasons == {"not_evaluated"}
    retried = criticised(repo, a.upheld, mild)
    assert (retried.code, retried.kinds) == (0, ["critique"])
