"""A plan's evidence where the change has a base and a head."""

import pytest

from antemortem_action.evidence.prepared import read
from antemortem_action.local.git import Git
from antemortem_action.plan.places import PlanFile
from antemortem_action.policy.model import Policy
from tests.support import answers
from tests.support.project import PLAN
from tests.support.revisions import commit


@pytest.fixture
def prepared(repo):
    def make(before, after, path=PLAN, follow=True, **parts):
        text = answers.plan(**parts)
        base, head = commit(repo, before), commit(repo, {**after, path: text})
        changes = Git(repo.root, repo.env).changes("HEAD~", "HEAD")
        return read(PlanFile(path, text.encode()), base, Policy(), changes, head=head).with_subject(follow=follow)

    return make


def receipt(plan):
    return [(line.path, line.status, line.origin) for line in plan.sources.receipt]


def test_what_the_change_adds_counts_as_new(prepared):
    after = {"new.py": "x = 1\n", "pkg/a.py": "y = 1\n", "a.py": "old = 1\n" + "more = 2\n" * 20}
    plan = prepared({"a.py": "old = 1\n"}, after, files=["new.py", "pkg/", "a.py:10-12"], spec="See @pkg/a.py too.")
    assert plan.problems == ()
    assert [(file.path, file.lines) for file in plan.sources.files] == [("a.py", ["old = 1"])]


@pytest.mark.parametrize("listed", ["nowhere.py", "a.py:30-31"])
def test_what_neither_revision_has_is_an_error(prepared, listed):
    assert not prepared({"a.py": "old = 1\n"}, {"a.py": "new = 1\nmore = 2\n"}, files=[listed]).valid


def test_named_and_changed_source_is_sent_as_it_was_within_a_budget(prepared):
    before = dict.fromkeys(["lib/named.py", "changed.py", "tests/test_a.py", "uv.lock"], "was = 1\n")
    before["big.py"] = "was = 1\n" * 40_000
    after = dict.fromkeys(["changed.py", "tests/test_a.py", "uv.lock"], "now = 1\n")
    plan = prepared(before, after, spec="Edit `big.py`, `lib/named.py`, `uv.lock` and `nowhere.py`.")
    assert plan.valid and not any("now = 1" in file.lines for file in plan.sources.files)
    assert receipt(plan) == [
        ("app.py", "sent", "listed"),
        ("big.py", "skipped", "named"),
        ("lib/named.py", "sent", "named"),
        ("uv.lock", "skipped", "named"),
        ("changed.py", "sent", "changed"),
    ]


def test_of_a_large_file_the_named_lines_and_definitions_are_sent_and_where_the_others_start(prepared):
    body = "    total = add_one_more_part(total)\n" * 40
    large = "".join(f"def step_{number}(total):\n{body}    return 'end {number}'\n\n" for number in range(50))
    spec = "Call step_7() twice, as `large.py:1332` does."
    (file,) = prepared({"large.py": large}, {}, spec=spec).sources.files[1:]
    assert {"    return 'end 7'", "    return 'end 30'", "def step_49(total):"} <= set(file.lines)
    assert sum("return" in line for line in file.lines if line) == 2
    (file,) = prepared({"large.py": large}, {}, follow=False, spec=spec).sources.files[1:]
    assert None not in file.lines


@pytest.mark.parametrize("path", ["tests/test_a.py", "src/locales/de.json", "src/i18n/pt-BR.ts", "fixtures/a.json"])
def test_tests_and_translations_are_sent_unasked_only_if_the_plan_is_about_nothing_else(prepared, path):
    before = dict.fromkeys([path, "src/a.py"], "x = 1\n")
    assert (path, "skipped", "named") in receipt(prepared(before, {}, spec=f"Edit `src/a.py` and `{path}`."))
    assert (path, "sent", "named") in receipt(prepared(before, {}, spec=f"Edit `{path}`."))


def test_a_packages_plan_means_its_own_files(prepared):
    before, after = {"pay/app.py": "x = 1\n"}, {"pay/new.py": "y = 1\n"}
    plan = prepared(before, after, "pay/antemortem/x.md", files=["app.py", "new.py"])
    assert receipt(plan) == [("pay/app.py", "sent", "listed"), ("pay/new.py", "skipped", "listed")]


def test_lock_and_generated_files_are_sent_only_if_the_plan_lists_that_very_file(prepared):
    before = dict.fromkeys(["web/a.js", "web/api.js", "web/yarn.lock", "web/package-lock.json"], "x\n")
    before["web/.gitattributes"] = "*.js linguist-generated=true\n/a.js -linguist-generated\n"
    plan = prepared(before, {}, files=["web/", "web/yarn.lock"])
    notes = {line.path: line.note for line in plan.sources.receipt if line.status == "skipped"}
    assert plan.valid and notes == {"web/api.js": "is generated", "web/package-lock.json": "is a lock file"}
