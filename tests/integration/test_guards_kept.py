import pytest

from tests.support import answers as a
from tests.support.fake_model.server import Fault
from tests.support.project import PLAN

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


@pytest.mark.parametrize("listed", ["checks/zero.py", "checks/"])
def test_deleting_the_file_that_held_a_guard_does_not_skip_the_check(repo, listed):
    repo.write(".antemortem.toml", 'missing_guards = "block"')
    repo.write("checks/zero.py", "assert count != 0\n")
    repo.write("checks/other.py", "assert total >= 0\n")
    repo.commit()
    (repo.root / "checks/zero.py").unlink()
    repo.plan(files=["app.py", listed], guards=["t1: refuse a count of zero"])
    repo.answers(classification=a.NEEDS_GUARD, guards_kept=says("missing"))
    assert repo.run("check", "--json", "--no-premortem").reasons == {"guard_not_kept"}


def test_a_plan_in_a_folder_that_it_lists_is_not_its_own_implementation(repo):
    repo.write(".antemortem.toml", 'missing_guards = "block"')
    repo.commit()
    repo.plan(files=["./"], guards=["t1: refuse a count of zero"])
    repo.answers(classification=a.NEEDS_GUARD)
    repo.run("run", PLAN)
    assert [repo.run("check", "--no-premortem", *flags).code for flags in ([], ["--verify"])] == [0, 0]
