"""Which plans a change is linked to, between real commits."""

import os
import subprocess
import sys
import tomllib
from functools import partial

import pytest

from antemortem_action import limits
from antemortem_action.errors import ContentError
from antemortem_action.github import history
from antemortem_action.github.client import Client
from antemortem_action.local.commit import CommitTree
from antemortem_action.local.git import Git
from antemortem_action.plan.discover import discover
from antemortem_action.plan.parse import parse_plan
from antemortem_action.plan.places import PlanFile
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
DONE = GUARDED.replace("\n\n", "\n\nStatus: done\n\n", 1)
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
        return discover(*trees, changes, policy or Policy(), history=partial(self.git.came_with, self.base), **more)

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
def test_progress_links_a_plan(branch, text):
    assert branch.merge({PLAN: TEXT}).links({PLAN: text}) == {PLAN: "The change ticks it."}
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
    [{PLAN: TEXT.replace("[ ]", "[x]")}, {PLAN: TEXT.replace("draft", "done")}],
)
def test_an_implemented_plan_is_linked_by_its_path_alone(branch, merged):
    branch.merge(merged)
    assert branch.links(CODE, mentions={"the branch name": "cache-prices"}) == {}
    assert list(branch.links(CODE, mentions={"the description": PLAN})) == [PLAN]


def test_a_name_of_one_word_counts_only_as_a_branchs_name(branch):
    branch.merge({"antemortem/cache.md": TEXT})
    assert branch.links(CODE, mentions={"the description": "Warm the cache"}) == {}
    assert list(branch.links(CODE, mentions={"the branch name": "feat/cache"})) == ["antemortem/cache.md"]


def test_guards_merged_without_code_bind_every_change_to_their_files_until_the_plan_is_done(branch):
    branch.merge({PLAN: GUARDED, "antemortem/other.md": TEXT}).merge({"shop/tax.py": "RATE = 1\n"})
    assert branch.links({"shop/tax.py": "RATE = 2\n"}) == {}
    (plan,) = branch.change(CODE).plans
    assert (plan.path, plan.guards_only, plan.merged.data) == (PLAN, True, GUARDED.encode())
    later = {"shop/prices.py": "PRICES = []\n"}
    assert list(branch.merge(CODE | {PLAN: f"{GUARDED}\n## Notes\n\nBegun.\n"}).links(later)) == [PLAN]
    assert branch.merge({PLAN: DONE}).links(later) == {}


def test_guards_bind_however_many_plans_sort_after_them(branch):
    branch.merge({PLAN: GUARDED}).merge({f"docs/plans/2028-{number}.md": "Text." for number in range(150)})
    assert list(branch.links(CODE)) == [PLAN]


def test_guards_that_came_with_their_code_bind_nothing_but_a_later_one_does(branch):
    later = {"shop/prices.py": "PRICES = []\n"}
    assert branch.merge({PLAN: GUARDED} | CODE).merge({PLAN: GUARDED.replace("what", "all that")}).links(later) == {}
    assert branch.change({PLAN: None}).plans == []
    assert list(branch.merge({PLAN: f"{GUARDED}- r2345: expire it\n"}).links(later)) == [PLAN]


def test_marking_a_plan_as_done_closes_it_unless_its_last_tick_comes_with_code(branch):
    text = GUARDED.replace("## Guards", "- [ ] Cache\n\n## Guards")
    ticked, done = {PLAN: text.replace("[ ]", "[x]")}, {PLAN: f"Status: done\n\n{text}"}
    branch.merge({PLAN: text})
    closed = [
        [plan.closed for plan in branch.change(files).plans] for files in (done, done | CODE, ticked, ticked | CODE)
    ]
    assert closed == [[True], [True], [True], [False]]


@pytest.mark.parametrize(
    "text",
    [
        f"---\ntodos:\n  - id: a\n    status: completed\n  - id: b\n    status: pending\n---\n{GUARDED}",
        f"{GUARDED}\n## Stage 1\n\nStatus: complete\n",
    ],
)
def test_the_status_of_one_step_is_not_the_plans(branch, text):
    assert list(branch.merge({PLAN: text}).links(CODE)) == [PLAN]


def test_guards_wait_for_a_file_that_does_not_exist_yet(branch):
    branch.merge({PLAN: GUARDED.replace("prices.py", "cache.py")})
    assert list(branch.links({"shop/cache.py": "CACHE = {}\n"})) == [PLAN]


def test_github_tells_the_same_history_in_two_requests(tmp_path):
    with GitHub(tmp_path / "hub") as hub:
        hub.commit({"old.py": "1"})
        hub.commit({PLAN: GUARDED, "with.py": "1"})
        base = hub.commit({"later.py": "1", PLAN: f"{GUARDED}- r2345: expire it\n"})
        client = Client(hub.url, hub.repository, hub.token(), lambda _: None)
        told = history.came_with(client, base, [(PLAN, 7), (PLAN, 8)])
        assert (told, len(hub.requests)) == ({(PLAN, 7): {PLAN, "with.py"}, (PLAN, 8): {PLAN, "later.py"}}, 2)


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


def test_plans_that_are_left_alone_load_no_parser(branch):
    branch.merge({PLAN: TEXT, "antemortem/other.md": TEXT})
    branch.change(CODE)
    code = f"""
import os, sys
from antemortem_action.local.commit import CommitTree
from antemortem_action.local.git import Git
from antemortem_action.plan.discover import Policy, discover
git = Git({str(branch.git.folder)!r}, os.environ)
trees = CommitTree(git, "work"), CommitTree(git, "main")
found = discover(*trees, git.changes("main", "work"), Policy(), history=lambda lines: git.came_with("main", lines))
print(len(found.plans), "markdown_it" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "0 False\n"


def test_the_places_of_planning_tools_and_the_root_count(branch):
    files = [
        *(".planning/phases/01-guests/01-01-PLAN.md", "_bmad-output/implementation-artifacts/1-1-form.md"),
        *("PRPs/form.md", ".taskmaster/docs/prd.md", "docs/exec-plans/active/form.md", "PLAN.md", "plans/retry.md"),
        *(".github/prompts/plan-form.prompt.md", "implementation_plan.md", "implementation_plan.md.resolved"),
    ]
    others = [
        *(".planning/STATE.md", ".planning/phases/01-guests/01-01-SUMMARY.md", "_bmad-output/planning-artifacts/a.md"),
        *("PRPs/templates/base.md", "PRPs/ai_docs/redis.md", ".github/prompts/review.prompt.md"),
        *("conductor/product.md", "site/plans/premium.md", "site/plan.md", "docs/exec-plans/index.md"),
    ]
    track = ["conductor/tracks/guests/plan.md", "conductor/tracks/guests/spec.md"]
    found = branch.change(dict.fromkeys([*files, *track, *others], "Text.\n"))
    assert [plan.path for plan in found.plans] == sorted([*files, "conductor/tracks/guests"])
    assert (sorted(change.path for change in found.code), found.notices) == (sorted(others), [])


def test_a_track_has_its_tasks_in_its_plan_and_is_archived_beside_the_tracks(branch):
    track, archived = "conductor/tracks/cache/plan.md", "conductor/archive/cache/plan.md"
    (plan,) = branch.merge({track: TEXT}).change({track: TEXT.replace("[ ]", "[x]")} | CODE).plans
    assert parse_plan(plan).finished
    assert branch.links({track: None, archived: TEXT} | CODE) == {"conductor/archive/cache": "The change archives it."}


@pytest.mark.parametrize("note", ["1d5fb3c", "(1d5fb3c)", "[1d5fb3c]", "(commit `1d5fb3c`)", "- 1d5fb3c"])
def test_a_tick_that_gains_a_commits_id_is_a_tick(branch, note):
    text = TEXT.replace("[ ] Add the cache", f"[x] Add the cache {note}").replace("s\n", "s [checkpoint: f8da307]\n", 1)
    assert branch.merge({PLAN: TEXT}).links({PLAN: text} | CODE) == {PLAN: "The change ticks it."}
    before, after = (parse_plan(PlanFile(PLAN, each.encode())).tasks for each in (TEXT, text))
    assert [(task.text, task.under) for task in after] == [(task.text, task.under) for task in before]
    assert branch.links({PLAN: text.replace(note, "1000000")}) == {PLAN: "The change edits it."}


@pytest.mark.parametrize(
    ("design", "plan"),
    [
        ("docs/superpowers/specs/2027-01-01-cache-design.md", "docs/superpowers/plans/2027-01-02-cache.md"),
        ("docs/plans/2027-01-02-cache-design.md", "docs/plans/2027-01-02-cache-implementation.md"),
    ],
)
def test_a_design_and_its_plan_are_one_plan_whichever_comes_first(branch, design, plan):
    files = {design: "# Design\n\nCache.\n\n## Risks\n\n- It goes stale.\n\n## Rollout\n", plan: TEXT}
    (both,) = branch.change(files).plans
    assert (both.path, parse_plan(both).parts, len(parse_plan(both).traps)) == (plan, (plan, design), 1)
    start = branch.base
    for first, second in ((design, plan), (plan, design)):
        branch.base = start
        found = branch.merge({first: files[first]}).change({second: files[second]} | CODE)
        assert [(each.path, each.merged.path, len(each.files)) for each in found.plans] == [(plan, first, 2)]
        assert found.notices == []
    assert branch.merge(files).links({design: "Do not cache."}) == {plan: "The change edits it."}
    assert branch.links({design: None}) == {plan: "The change edits it."}


def test_old_plans_that_are_put_into_an_archive_leave_the_changes_own_plan_alone(branch):
    old = {f"docs/plans/archive/{name}.md": f"Add the {name}." for name in ("form", "list")}
    found = branch.change(old | {"plan.md": TEXT} | CODE)
    assert [plan.path for plan in found.plans] == ["plan.md"]
    assert all(path in found.notices[0] for path in old)


def test_a_branch_finds_a_spec_by_its_number(branch):
    branch.merge({"specs/004-bill-sharing/plan.md": "Share.", "specs/004-bill-sharing/tasks.md": "- [ ] Share"})
    assert list(branch.links(CODE, mentions={"the branch name": "004-guest-form"})) == ["specs/004-bill-sharing"]
    assert branch.links(CODE, mentions={"the branch name": "0040-guest-form", "the description": "004-a"}) == {}


@pytest.mark.parametrize(
    "path",
    [
        "docs/design/retry.md",
        "docs/retry-plan.md",
        "docs/adr/0007-retry.md",
        "keps/node/12345-[a]/README.md",
        "a-plan.md",
    ],
)
def test_a_plan_elsewhere_gets_the_line_that_finds_it_and_keeps_the_usual_places(branch, path):
    files = {path: TEXT, PLAN: TEXT, "docs/adr/README.md": "An index."}
    (notice,) = branch.change(files).notices
    documents = tomllib.loads(notice.split("`")[-2])["documents"]
    found = branch.change(files, Policy(documents=tuple(documents)))
    assert ({plan.path for plan in found.plans}, found.notices) == ({path, PLAN}, [])


def test_ordinary_documents_get_no_notice(branch):
    files = {
        "docs/pricing-plans.md": "# Plans\n\n## Free\n",
        "docs/release.md": "# Release\n\n- [ ] Tag it\n",
        "docs/design/colours.md": "# Colours\n\n## Step 1\n",
        "docs/routing.md": "# Routing\n\n## Guards\n\n- `canActivate` runs first\n",
        ".github/ISSUE_TEMPLATE/proposal.md": "- [ ] I have searched\n",
    }
    assert branch.change(files).notices == []


@pytest.mark.parametrize("ending", ["\r", "\r\n"])
def test_merged_guards_and_a_status_are_found_however_the_file_was_saved(branch, ending):
    text = GUARDED.replace("## Guards", "## Step 9: Guards")
    assert list(branch.merge({PLAN: f"\ufeff{text}".replace("\n", ending)}).links(CODE)) == [PLAN]
    assert branch.merge({PLAN: f"\ufeffStatus: done\n\n{text}".replace("\n", ending)}).links(CODE) == {}
