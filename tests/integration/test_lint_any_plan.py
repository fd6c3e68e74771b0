"""`lint` and `doctor` on plans of any form, and the pre-commit hook's choice of files."""

import re
from pathlib import Path

import pytest
import yaml

from antemortem_action import limits
from tests.support.project import PLAN

FOLDER = "specs/001-summary"


@pytest.fixture
def repo(repo):
    repo.write(f"{FOLDER}/plan.md", "# Summary\n\nCall `app.py`.\n\n## Risks\n\n- It divides by zero.\n")
    repo.write(f"{FOLDER}/research.md", "# Options\n\n## Risks\n\n- Pandas is large.\n")
    return repo


@pytest.mark.parametrize("verb", ["lint", "doctor"])
@pytest.mark.parametrize("named", [FOLDER, f"{FOLDER}/", f"{FOLDER}/research.md"])
def test_what_was_understood_is_shown(repo, verb, named):
    document = repo.run(verb, named, "--json").document
    assert (document["path"], document["paths"]) == (FOLDER, ["app.py"])
    assert document["parts"] == [document["guards_path"], document["passed_over"][0]["path"]]
    outcome = repo.run(verb, named)
    assert outcome.code == 0
    assert all(
        each in outcome.out for each in ("plan.md, research.md", "It divides by zero.", "app.py", "research.md:3")
    )


def test_a_folder_of_plans_is_linted_plan_by_plan_and_each_once(repo):
    repo.write("antemortem/archive/old.md", "")
    documents = repo.run("lint", ".", f"{FOLDER}/plan.md", "specs", "--json").json["data"]["documents"]
    assert [document["path"] for document in documents] == [PLAN, FOLDER]
    assert FOLDER in repo.run("doctor", "specs").err


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "no text"), (b"\x89PNG\r\n\x1a\n\0", "not UTF-8"), (b"a" * (limits.DOCUMENT_BYTES + 1), "limit")],
    ids=["empty", "binary", "oversized"],
)
@pytest.mark.parametrize("path", ["docs/plans/a.md", ".kiro/specs/a/design.md"])
def test_a_file_that_is_no_plan_gets_its_cause(repo, path, content, cause):
    repo.write(path, content)
    outcome = repo.run("lint", path)
    assert (outcome.code, cause in outcome.out, outcome.out.count("error:")) == (1, True, 1)


def test_an_empty_or_foreign_folder_is_an_error(repo):
    (repo.root / "empty").mkdir()
    assert "no Markdown" in repo.run("lint", "empty").out
    assert "outside" in repo.run("lint", repo.root.parent).out


def test_the_hook_takes_the_default_plans_but_no_archive():
    (hook,) = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    plans = ["pay/Antemortem/a.mdx", "a.antemortem.md", "docs/plans/a.md", "specs/1/plan.md", ".kiro/specs/a/tasks.md"]
    plans += ["openspec/changes/a/specs/b/spec.md", "thoughts/shared/plans/a.md", "antemortem/email-template.md"]
    others = ["antemortem/README.md", "antemortem/a.json", "docs/a.md", "openspec/changes/archive/a/tasks.md"]
    plans += ["PLAN.md", "plans/a.md", "PRPs/a.md", ".planning/phases/01-a/01-01-PLAN.md", "conductor/tracks/a/plan.md"]
    others += ["plans/archive/a.md", "PRPs/templates/a.md", "docs/exec-plans/completed/a.md", ".planning/STATE.md"]
    others += ["openspec/specs/a/spec.md", "docs/plans/TEMPLATE.md"]
    taken = [path for path in plans + others if re.search(hook["files"], path) and not re.search(hook["exclude"], path)]
    assert taken == plans
