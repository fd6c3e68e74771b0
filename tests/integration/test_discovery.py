"""Which plans a change is linked to, between real commits."""

import os
import subprocess
import sys

import pytest

from antemortem_action import limits
from antemortem_action.errors import ContentError
from antemortem_action.github import history
from antemortem_action.github.client import Client
from antemortem_action.github.trees import Trees
from antemortem_action.local.commit import CommitTree
from antemortem_action.local.git import Git
from antemortem_action.plan.discover import discover
from antemortem_action.policy.model import Policy
from tests.support import answers
from tests.support.fake_github.git import Repository, Symlink
from tests.support.fake_github.server import GitHub

PLAN = "docs/plans/2027-01-02-cache-prices.md"
TEXT = (
    "# Cache prices\n\nStatus: draft\n\nKeep *every* price of `shop/prices.py` in memory for a minute.\n\n"
    "| step | owner |\n|---|---|\n| cache | shop |\n\n- [ ] Add the cache\n- [ ] Clear it at checkout\n"
)
GUARDED = "# Cache prices\n\nCache what `shop/prices.py` reads.\n\n## Guards\n\n- r1234: read the price again\n"
CODE = {"shop/prices.py": "PRICES = {}\n"}
FOLDER = "openspec/changes/cache-prices"
PARTS = {"proposal.md": "## Why\n\nBaskets are slow.\n", "tasks.md": "- [ ] 1.1 Cache\n", ".openspec.yaml": "a: 1\n"}


def under(folder, content=PARTS.get):
    return {f"{folder}/{name}": content(name) for name in PARTS}


def gone(folder):
    return under(folder, lambda _: None)


class Branch:
    def __init__(self, folder):
        self.repository, self.git = Repository(folder), Git(folder, {"PATH": os.environ["PATH"]})
        self.base = self.repository.commit("refs/heads/main", None, {"shop/prices.py": "", "shop/tax.py": ""})

    def merge(self, files):
        self.base = self.repository.commit("refs/heads/main", self.base, files)
        return self

    def change(self, files, policy=None, **more):
        head = self.repository.commit("refs/heads/work", self.base, files)
        trees = (CommitTree(self.git, commit) for commit in (head, self.base))
        changes = self.git.changes(self.base, head)
        return discover(*trees, changes, policy or Policy(), history=self.git.history(self.base), **more)

    def links(self, files, **more):
        return {plan.path: plan.link for plan in self.change(files, **more).plans}


@pytest.fixture
def branch(tmp_path):
    return Branch(tmp_path / "git")


def test_plans_are_found_where_people_keep_them_at_any_depth(branch):
    files = [
        *("antemortem/a.md", "Antemortem/b.MD", "antemortem/c.markdown", "pay/antemortem/d.mdx", "e.antemortem.md"),
        *("antemortem/email-template.md", "services/archive/antemortem/f.md", ".claude/pre-mortem.md"),
        *("docs/plans/g.md", "docs/superpowers/plans/h.md", "web/.claude/plans/i.md", ".cursor/plans/j.plan.md"),
        *(".agent/plans/k.md", "thoughts/shared/plans/l.md", ".claude/thoughts/plans/m.md", "specs/n/docs/plans/n.md"),
    ]
    folders = ["specs/001-a", "pay/specs/002-b", ".kiro/specs/c", "openspec/changes/d", ".kiro/specs/archive"]
    others = [
        *("antemortem/README.md", "antemortem/data.csv", "docs/plans/TEMPLATE.md", "docs/plans/templates/a.md"),
        *("specs/login/cases.md", "openspec/specs/cart/spec.md", "docs/adr/0001-a.md", "thoughts/shared/research/a.md"),
        *(".agent/PLANS.md", "specs/001-a/steps.py"),
        *(f"{folder}/contracts/a.yaml" for folder in folders),
    ]
    parts = [f"{folder}/{name}" for folder in folders for name in ("plan.md", "specs/cart/spec.md", ".gitkeep")]
    found = branch.change(dict.fromkeys([*files, *parts, *others], "Text.\n"))
    assert [plan.path for plan in found.plans] == sorted([*files, *folders])
    assert sorted(change.path for change in found.code) == sorted(others)
    assert {len(plan.files) for plan in found.plans if plan.path in folders} == {2}


def test_a_team_names_its_own_files_and_folders(branch):
    files = ["rfcs/1/README.md", "rfcs/1/notes.md", "plans/a.txt", "plans/b.md", "plans/b.json", PLAN]
    found = branch.change(dict.fromkeys(files, "Text.\n"), Policy(documents=("RFCs/*/", "/plans/", "plans/*.txt")))
    assert [plan.path for plan in found.plans] == ["plans/a.txt", "plans/b.md", "rfcs/1"]
    assert [change.path for change in found.code] == [PLAN, "plans/b.json"]


@pytest.mark.parametrize(
    "text",
    [
        TEXT + "\n",
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("price of ", "price\nof  "),
        TEXT.replace("- [", "* [").replace("*every*", "_every_"),
        TEXT.replace("- [", "1. ["),
        TEXT.replace("|---|---|\n| cache |", "| :---- | ----- |\n|cache|"),
        f"---\nowner: shop\n---\n{TEXT}<!-- ask about tax -->\n",
    ],
)
def test_reformatting_links_nothing_even_beside_code(branch, text):
    assert branch.merge({PLAN: TEXT}).links({PLAN: text} | CODE) == {}


@pytest.mark.parametrize("text", [TEXT.replace("[ ]", "[x]", 1), TEXT.replace("draft", "in progress")])
def test_progress_links_a_plan_only_beside_code(branch, text):
    assert branch.merge({PLAN: TEXT}).links({PLAN: text}) == {}
    assert branch.links({PLAN: text} | CODE) == {PLAN: "The change ticks it."}


@pytest.mark.parametrize(
    "text",
    [TEXT.replace("minute", "day"), TEXT + "\n## Guards\n- r1234: a\n", f"---\nrounds: 3\n---\n{TEXT}", Symlink("x")],
)
def test_an_edit_of_words_guards_or_settings_links_a_plan_with_its_merged_text(branch, text):
    (plan,) = branch.merge({PLAN: TEXT}).change({PLAN: text}).plans
    assert (plan.link, plan.merged.data) == ("The change edits it.", TEXT.encode())


def test_an_archived_folder_is_followed_and_counts_only_beside_code(branch):
    archive = "openspec/changes/archive/2027-01-05-cache-prices"
    moved = gone(FOLDER) | under(archive)
    found = branch.merge(under(FOLDER)).change(moved)
    assert (found.plans, found.notices, found.code) == ([], [], [])
    (plan,) = branch.change(moved | CODE).plans
    assert (plan.path, plan.merged.path, plan.link) == (archive, FOLDER, "The change archives it.")
    (plan,) = branch.change(gone(FOLDER) | under(archive, lambda name: f"Rewritten {name}") | CODE).plans
    assert plan.merged.path == FOLDER
    assert branch.merge(moved).links({f"{archive}/tasks.md": "Other words."} | CODE) == {}


def test_a_plan_that_is_new_in_an_archive_counts_beside_its_code(branch):
    archive = "openspec/changes/archive/2027-01-05-cache-prices"
    assert branch.links(under(archive)) == {}
    assert branch.links(under(archive) | CODE) == {archive: "The change adds it."}


def test_deleting_a_part_edits_a_folder_and_deleting_a_plan_is_a_notice(branch):
    branch.merge(under(FOLDER) | {PLAN: TEXT})
    assert branch.links({f"{FOLDER}/tasks.md": None}) == {FOLDER: "The change edits it."}
    found = branch.change(gone(FOLDER) | {PLAN: None} | CODE, mentions={"a commit message": f"Drop {PLAN}"})
    assert (found.plans, len(found.code)) == ([], 1)
    assert [f"`{path}` is deleted" in notice for path, notice in zip((PLAN, FOLDER), found.notices, strict=True)] == [
        True
    ] * 2


def test_a_moved_plan_is_the_same_plan(branch):
    branch.merge({PLAN: TEXT})
    assert branch.links({PLAN: None, "antemortem/cache.md": TEXT} | CODE) == {}
    found = branch.change({PLAN: None, "notes/cache.md": TEXT.replace("minute", "day")})
    assert [(plan.path, plan.previous_path) for plan in found.plans] == [("notes/cache.md", PLAN)]
    assert "later edits go unchecked" in found.notices[0]


def test_source_that_is_moved_into_a_plans_place_is_still_a_change_of_code(branch):
    found = branch.merge({"auth.py": TEXT}).change({"auth.py": None, PLAN: TEXT})
    assert [change.previous_path for change in found.code] == ["auth.py"]


@pytest.mark.parametrize(
    ("source", "text", "linked"),
    [
        ("the description", f"Implements {PLAN}.", True),
        ("the description", f"See https://example.com/o/r/blob/main/{PLAN}#steps", True),
        ("a commit message", "feat: finish cache-prices", True),
        ("the branch name", "feature/42-cache-prices", True),
        ("the branch name", "cache-prices-v2", False),
        ("the description", f"Like pay/{PLAN.replace('cache-prices', 'tax')}", False),
        ("the description", "We cache prices now.", False),
    ],
)
def test_a_merged_plan_is_linked_by_its_path_or_its_name(branch, source, text, linked):
    branch.merge({PLAN: TEXT})
    assert branch.links(CODE, mentions={source: text}) == ({PLAN: f"It is named in {source}."} if linked else {})
    assert branch.links({}, mentions={source: text}) == {}


@pytest.mark.parametrize(
    "merged",
    [{PLAN: TEXT.replace("[ ]", "[x]")}, {PLAN: TEXT.replace("draft", "done")}, {PLAN: GUARDED, "shop/prices.py": "1"}],
)
def test_an_implemented_plan_is_linked_by_its_path_alone(branch, merged):
    branch.merge(merged)
    assert branch.links(CODE, mentions={"the branch name": "cache-prices"}) == {}
    assert list(branch.links(CODE, mentions={"the description": PLAN})) == [PLAN]


def test_a_name_of_one_word_counts_only_as_a_branchs_name(branch):
    branch.merge({"antemortem/cache.md": TEXT})
    assert branch.links(CODE, mentions={"the description": "Warm the cache"}) == {}
    assert list(branch.links(CODE, mentions={"the branch name": "feat/cache"})) == ["antemortem/cache.md"]


def test_guards_merged_without_code_bind_the_next_change_to_their_files_and_no_later_one(branch):
    branch.merge({PLAN: GUARDED, "antemortem/other.md": TEXT}).merge({"shop/tax.py": "RATE = 1\n"})
    assert branch.links({"shop/tax.py": "RATE = 2\n"}) == {}
    (plan,) = branch.change(CODE).plans
    assert (plan.path, plan.guards_only, plan.merged.data) == (PLAN, True, GUARDED.encode())
    assert branch.merge(CODE).links({"shop/prices.py": "PRICES = []\n"}) == {}


def test_guards_wait_for_a_file_that_does_not_exist_yet(branch):
    branch.merge({PLAN: GUARDED.replace("prices.py", "cache.py")})
    assert list(branch.links({"shop/cache.py": "CACHE = {}\n"})) == [PLAN]


def test_github_tells_the_same_history_in_two_requests(tmp_path):
    with GitHub(tmp_path / "hub") as hub:
        hub.commit({"old.py": "1"})
        hub.commit({PLAN: GUARDED, "with.py": "1"})
        base = hub.commit({"later.py": "1"})
        client = Client(hub.url, hub.repository, hub.token(), lambda _: None)
        since = history.of(client, Trees(client), base)
        assert (since(PLAN), len(hub.requests)) == ({PLAN, "with.py", "later.py"}, 2)
        assert (since("never.py"), "old.py" in since("README.md")) == (set(), True)


def test_the_description_is_the_plan_only_on_request_and_for_code_without_one(branch):
    asked = {"policy": Policy(description=True), "description": "Cache prices."}
    (plan,) = branch.change(CODE, **asked).plans
    assert (plan.is_description, plan.data) == (True, b"Cache prices.")
    assert list(branch.links(CODE | {PLAN: TEXT}, **asked)) == [PLAN]
    assert branch.links(CODE, description="Cache prices.") == {}
    found = branch.change(CODE, Policy(description=True), description="<!-- Say what changes. -->\r\n")
    assert (found.plans, len(found.notices)) == ([], 1)


def test_near_misses_are_named_and_an_example_in_a_fence_is_none(branch):
    files = {"antemortems/a.md": "Text.", "notes/b.md": answers.plan(), "docs/c.md": f"```\n{answers.plan()}```\n"}
    (notice,) = branch.change(files).notices
    assert [path in notice for path in files] == [True, True, False]


def test_reports_and_failure_markers_are_no_code(branch):
    beside = [PLAN.replace(".md", ".json"), PLAN.replace(".md", ".json.failed"), f"{FOLDER}.json"]
    files = dict.fromkeys([*beside, "docs/plans/data.json"], '{"format": "antemortem-document"}')
    found = branch.merge({PLAN: TEXT} | under(FOLDER)).change(files)
    assert [change.path for change in found.code] == ["docs/plans/data.json"]


def test_only_linked_plans_count_toward_the_limit(branch):
    many = {f"docs/plans/{number}.md": f"Plan {number}" for number in range(limits.DOCUMENTS + 1)}
    with pytest.raises(ContentError, match="limit"):
        branch.change(many)
    assert branch.merge(many).links({path: text + "\n" for path, text in many.items()}) == {}


def test_plans_that_are_only_ticked_or_left_alone_load_no_parser(branch):
    branch.merge({PLAN: TEXT, "antemortem/other.md": TEXT})
    branch.change({PLAN: TEXT.replace("[ ]", "[x]") + "\n"} | CODE)
    code = f"""
import os, sys
from antemortem_action.local.commit import CommitTree
from antemortem_action.local.git import Git
from antemortem_action.plan.discover import Policy, discover
git = Git({str(branch.git.folder)!r}, os.environ)
trees = CommitTree(git, "work"), CommitTree(git, "main")
found = discover(*trees, git.changes("main", "work"), Policy(), history=git.history("main"))
print(len(found.plans), "markdown_it" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "1 False\n"
