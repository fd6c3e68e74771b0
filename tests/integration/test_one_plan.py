"""One plan, from an agent's plan mode to the check of its code, with one analysis."""

import pytest

from tests.support import answers, hook
from tests.support.project import PLAN

FIX = "Call `ratio` only for keys that have events."
AMENDED = hook.PLAN.replace(", which calls `ratio` for every key, also for keys without events.", f". {FIX}")


@pytest.fixture(autouse=True)
def on_main(repo):
    (repo.root / PLAN).unlink()
    repo.write("job.py", "import app\n")
    repo.commit()
    repo.answers(classification=hook.FINDS_RISK)


def submit(repo, plan=hook.PLAN):
    return repo.spawn("hook", "claude", "--provider=anthropic", stdin=hook.event(repo, plan))


def denial(outcome):
    return outcome.json.get("hookSpecificOutput", {}).get("permissionDecisionReason")


def carry_out(repo, plan):
    """What the agent does after the approval. Its code is in a file that the plan does not name."""
    repo.write(hook.place_in(hook.approve(repo, plan)), plan)
    repo.git("switch", "-qc", "work")
    repo.write("job.py", "import app\n\napp.ratio(1, 0)\n")
    repo.commit()


def test_code_that_breaks_a_guard_is_red_and_only_the_review_is_bought(repo):
    id = denial(submit(repo)).partition(" (high)")[0].split()[-1]
    plan = f"{hook.PLAN}\n## Guards\n\n- {id}: Leave out each key whose count is zero.\n"
    guarded = submit(repo, plan)
    assert (denial(guarded), guarded.kinds) == (None, ["guards"])
    carry_out(repo, plan)
    repo.answers(review=answers.for_each(answers.real))
    checked = repo.run("check", "--json")
    assert (checked.reasons, checked.kinds) == ({"guard_not_kept"}, ["review"])
    assert repo.run("check", "--json").kinds == []


def test_a_blocker_that_the_user_let_through_is_not_bought_again(repo):
    submit(repo)
    carry_out(repo, hook.PLAN)
    repo.answers()
    checked = repo.run("check", "--json")
    assert (checked.reasons, checked.kinds) == ({"guard_not_adopted"}, ["review"])
    assert repo.run("check", "--fresh").code == repo.run("check").code == 0


@pytest.fixture
def amended(repo):
    found = answers.new_trap(hook.RISK, evidence=[answers.DIVISION], remediation=FIX, fix_kind="amend")
    closed = answers.for_each(lambda id: answers.ghost(id, [answers.step(FIX)]))
    repo.answers(classification=answers.classification(new_traps=[found]), revision=closed)
    assert denial(submit(repo)) and not denial(submit(repo, AMENDED))
    repo.answers()


@pytest.mark.parametrize("worktree", ["in_place", "throwaway"])
def test_a_revised_plan_has_one_analysis_by_name_on_a_branch_and_in_preflight(repo, amended, worktree):
    repo.write(".antemortem.toml", f'[preflight]\nworktree = "{worktree}"\n')
    repo.commit()
    named = repo.run("check", repo.write("../elsewhere.md", AMENDED))
    assert (named.code, named.kinds) == (0, [])
    carry_out(repo, AMENDED)
    assert repo.run("preflight", "run", "--intent", "Add a summary").kinds == ["review"]


def test_a_plan_that_was_made_on_a_branch_with_other_work_keeps_its_analysis(repo):
    repo.git("switch", "-qc", "earlier")
    repo.write("other.py", "LIMIT = 1\n")
    repo.commit()
    submit(repo)
    carry_out(repo, hook.PLAN)
    repo.answers()
    checked = repo.run("check", "--json")
    assert (checked.reasons, checked.kinds) == ({"guard_not_adopted"}, ["review"])


@pytest.mark.parametrize("other", ["code", "model", "store"])
def test_other_code_another_model_and_a_damaged_store_take_an_analysis(repo, amended, other):
    if other == "code":
        repo.write("app.py", f"{answers.SOURCE}\nLIMIT = 1\n")
        repo.commit()
    for file in repo.root.glob(".antemortem/answers/analyses/*") if other == "store" else ():
        file.write_text("{")
    carry_out(repo, AMENDED)
    assert "classification" in repo.run("check", *(["--effort", "low"] if other == "model" else [])).kinds


@pytest.mark.parametrize(
    ("documents", "ignored", "path"),
    [
        (None, "", "antemortem/add-a-nightly-summary.md"),
        (None, "antemortem/", "add-a-nightly-summary.antemortem.md"),
        ("design/rfcs", "", "design/rfcs/add-a-nightly-summary.md"),
        ("/rfcs/**", "", "rfcs/add-a-nightly-summary.md"),
        ("docs/**/*.plan.md", "", "docs/add-a-nightly-summary.plan.md"),
        ("**/specs/*/", "", "specs/add-a-nightly-summary/plan.md"),
    ],
)
def test_the_plan_is_saved_where_the_gate_finds_it(repo, documents, ignored, path):
    repo.write(".antemortem.toml", f'documents = ["{documents}"]\n' if documents else "")
    repo.write(".gitignore", ignored)
    repo.commit()
    carry_out(repo, hook.PLAN)
    assert repo.run("check", "--json").document["path"] == path.removesuffix("/plan.md")


def test_no_plan_is_written_over_and_a_policy_with_no_place_is_told(repo):
    repo.write("antemortem/plan.md", hook.PLAN)
    assert hook.place_in(hook.approve(repo, "No title.")).name == "plan-2.md"
    repo.write(".gitignore", "*.md\n")
    assert "`documents`" in hook.approve(repo)
