import pytest

from tests.support import answers as a
from tests.support.model_server import Fault

CHECKED = {"path": "app.py", "quote": "assert LOCK is not None", "line": 13}


def implemented(repo, kept, policy=""):
    repo.write(".antemortem.toml", policy)
    repo.plan(guards=["t1: return zero when the count is zero"])
    repo.write("app.py", f"{a.SOURCE}assert LOCK is not None\n")
    repo.answers(classification=a.NEEDS_GUARD, guards_kept=kept)
    return repo.run("check", "--json", "--no-premortem")


def says(status, *evidence):
    return a.result("guards_kept", guards=[{"id": "t1", "status": status, "evidence": list(evidence)}])


def test_a_change_with_only_the_plan_makes_no_such_request(repo):
    repo.plan(guards=["t1: return zero when the count is zero"])
    repo.answers(classification=a.NEEDS_GUARD)
    outcome = repo.run("check", "--json", "--no-premortem")
    assert (outcome.kinds, outcome.item("t1")["guard"]["kept"]) == (["classification"], None)


@pytest.mark.parametrize(
    ("answer", "kept", "when_binding"),
    [
        (says("present", CHECKED), "present", set()),
        (says("missing"), "missing", {"guard_not_kept"}),
        (says("unknown"), "unknown", set()),
        (says("present"), "unknown", {"not_evaluated"}),
        (says("present", a.INVENTED), "unknown", {"not_evaluated"}),
        (Fault.REFUSAL, "unknown", {"not_evaluated"}),
    ],
)
def test_a_guard_informs_by_default_and_blocks_by_policy(repo, answer, kept, when_binding):
    outcome = implemented(repo, answer)
    assert (outcome.code, outcome.item("t1")["guard"]["kept"]) == (0, kept)
    assert implemented(repo, answer, 'missing_guards = "block"').reasons == when_binding
