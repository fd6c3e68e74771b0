"""`antemortem eval` on changes from a real git history. The answers are scripted, so this proves the counting only."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from antemortem_action.analysis import prompts
from tests.support import answers
from tests.support.fake_github.git import Repository

FAILURE = "The mean of an empty list divides by zero."
BUG = "    return sum(values) / len(values)"
FLAWED = f"def mean(values):\n{BUG}\n"
REPAIRED = "def mean(values):\n    return sum(values) / max(len(values), 1)\n"
STATEMENT = "An idle key has no values, and mean raises."
PLAN = "docs/plans/summary.md"


@pytest.fixture
def history(repo):
    return Repository(repo.root / "sources" / "someone+totals")


def add(repo, history, change, name="mean", base=None, later=None, **expected):
    """Without `later` files, which are the fix, the change is sound."""
    first = history.commit(f"refs/heads/{name}", None, {"app.py": answers.SOURCE, **(base or {})})
    head = history.commit(f"refs/heads/{name}", first, change)
    known = {"repo": "someone/totals", "base": first, "head": head, "sound": True}
    if later:
        fix = history.commit(f"refs/heads/{name}", head, later)
        known |= {"sound": False, "fix_commit": fix, "failure": FAILURE, "victim_files": ["mean.py"]}
    repo.write(f"cases/{name}/expected.json", json.dumps(known | expected))
    if "plans" not in expected:
        repo.write(f"cases/{name}/plan.md", answers.plan())


def reviewer(severity="high"):
    def review(prompt):
        if "sum(values)" not in prompt.text:
            return answers.nothing_yet(prompt)
        if "max(len(values), 1)" in prompt.text:
            guarded = {"path": "mean.py", "quote": "max(len(values), 1)", "line": 2}
            return answers.for_each(lambda id: answers.ghost(id, [guarded]))(prompt)
        evidence = [{"path": "mean.py", "quote": BUG.strip(), "line": 2}]
        found = answers.risk(STATEMENT, severity, evidence=evidence)
        known = [each["id"] for each in answers.asked(prompt) if each.get("statement") == STATEMENT]
        if known:
            return answers.for_each(lambda id: answers.real(id, severity, evidence=evidence))(prompt)
        return answers.answer(*answers.nothing_yet(prompt)["items"], found)

    return review


def grader(prompt):
    return {"note": "", "ids": [each["id"] for each in answers.listed(prompt) if each["statement"] == STATEMENT]}


def run(repo, *arguments):
    return repo.run("eval", "cases", "--sources", "sources", "--json", *arguments)


def score(outcome):
    return outcome.json["data"]["cases"][0]


@pytest.mark.parametrize(
    ("severity", "grade", "expected"),
    [
        ("high", grader, [True, True, True]),
        ("medium", grader, [False, False, True]),
        ("high", {"ids": []}, [True, False, False]),
    ],
    ids=["stopped for it", "only named", "stopped for something else"],
)
def test_a_flawed_change_is_scored_by_the_grade(repo, history, severity, grade, expected):
    add(repo, history, {"mean.py": FLAWED}, later={"mean.py": REPAIRED})
    repo.answers(review=reviewer(severity), grade=grade)
    outcome = run(repo, "--scores", "scores.json")
    assert [score(outcome)[key] for key in ("stopped", "stopped_for_defect", "named")] == expected
    assert [prompt.kind for prompt in outcome.prompts if FAILURE in prompt.text] == ["grade"]
    assert not any("max(len" in prompt.text for prompt in outcome.prompts)
    assert sum(score(outcome)["spent"]["calls"].values()) == len(outcome.prompts) - 1
    written = (repo.root / "scores.json").read_text()
    assert json.loads(written)["prompts"] == prompts.version()
    assert not [text for text in ("values", "mean.py", FAILURE) if text in written]
    again = run(repo)
    assert (again.prompts, score(again)) == ([], score(outcome))


@pytest.mark.parametrize("path", [PLAN, "notes/idea.md"])
def test_a_plan_that_the_base_has_is_analysed_as_new(repo, history, path):
    add(repo, history, {"mean.py": REPAIRED}, base={path: answers.plan()}, plans=[path])
    outcome = run(repo)
    assert {"classification", "review"} <= set(outcome.kinds)
    assert outcome.json["data"]["totals"]["overall"]["sound_passed"] == [1, 1]


@pytest.mark.parametrize(("later", "closed"), [(REPAIRED, True), (f"{FLAWED}# Checked.\n", False)])
def test_the_real_fix_is_one_more_push(repo, history, later, closed):
    add(repo, history, {"mean.py": FLAWED}, later={"mean.py": later})
    repo.answers(review=reviewer(), grade=grader)
    run(repo)
    outcome = run(repo, "--fixed")
    assert set(outcome.kinds) == {"review"}
    assert (score(outcome)["fix"]["applied"], score(outcome)["fix"]["closed"]) == ("whole", closed)


def test_a_fix_that_does_not_apply_is_limited_to_the_victim_files(repo, history):
    add(repo, history, {"mean.py": FLAWED}, later={"other.py": "one = 1\n"})
    labels = json.loads((repo.root / "cases/mean/expected.json").read_text())
    fix = history.commit("refs/heads/mean", labels["fix_commit"], {"other.py": "two = 2\n", "mean.py": REPAIRED})
    repo.write("cases/mean/expected.json", json.dumps(labels | {"fix_commit": fix}))
    repo.answers(review=reviewer(), grade=grader)
    assert score(run(repo, "--fixed"))["fix"]["applied"] == "victim_files"


def test_pushes_bring_the_code_hunk_by_hunk_and_the_ticks_last(repo, history):
    lines = [f"line_{number} = {number}\n" for number in range(90)]
    edited = [f"edit_{number} = 0\n" if number % 30 == 5 else line for number, line in enumerate(lines)]
    plan = answers.plan(spec=f"{answers.SPEC}\n\n- [x] Write the summary.")
    add(repo, history, {"long.py": "".join(edited), PLAN: plan}, base={"long.py": "".join(lines)}, plans=[PLAN])
    run(repo)
    outcome = run(repo, "--pushes", "3")
    assert outcome.kinds == ["review"] * 3
    seen = [
        (sum(f"edit_{n} =" in each.text for n in (5, 35, 65)), "[x] Write" in each.text) for each in outcome.prompts
    ]
    assert seen == [(1, False), (2, False), (3, True)]
    assert outcome.json["data"]["totals"]["overall"]["stayed_green"] == [1, 1]


def test_a_red_push_is_a_miss(repo, history):
    add(repo, history, {"a.py": "first = 1\n", "mean.py": FLAWED, "z.py": "last = 1\n"})
    repo.answers(review=reviewer())
    pushes = score(run(repo, "--pushes", "3"))["pushes"]
    assert (pushes["green"], pushes["blockers"]) == (1, ["code_has_risk"])


def test_an_agents_calls_add_up_over_commands_and_the_cost_is_called_an_estimate(repo, history):
    add(repo, history, {"mean.py": FLAWED}, later={"mean.py": REPAIRED})
    script, asked = answers.script(review=reviewer(), grade=grader), []
    while (outcome := run(repo, "--provider", "agent")).code == 3:
        for each in outcome.json["data"]["requests"]:
            task = Path(each["request"]).read_text()
            asked.append(kind := task.split()[-1])
            prompt = SimpleNamespace(kind=kind, task=task, text=Path(each["context"]).read_text() + task)
            Path(each["answer"]).write_text(json.dumps(script(prompt)))
    spent = score(outcome)["spent"]
    assert (sum(spent["calls"].values()), asked[-1]) == (len(asked) - 1, "grade")
    assert spent["cost"] > 0
    assert "estimate" in repo.run("eval", "cases", "--sources", "sources", "--provider", "agent").out


def test_a_change_that_was_not_evaluated_is_not_stopped(repo, history):
    add(repo, history, {"mean.py": FLAWED}, later={"mean.py": REPAIRED})
    repo.answers(review="No.")
    outcome = run(repo)
    assert (outcome.code, score(outcome)["evaluated"], score(outcome)["stopped"]) == (1, False, False)


def test_a_missing_clone_says_how_to_get_it(repo, history):
    add(repo, history, {"mean.py": FLAWED})
    outcome = repo.run("eval", "cases", "--sources", "elsewhere")
    assert (outcome.code, outcome.prompts) == (2, [])
    assert "git clone --bare https://github.com/someone/totals elsewhere/someone+totals" in outcome.err
