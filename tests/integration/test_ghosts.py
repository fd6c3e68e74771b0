"""A branch changes lines on which a merged plan's GHOST rests."""

import pytest

from antemortem_action.committed.ghosts import returned_ghosts
from antemortem_action.local.commit import CommitTree
from antemortem_action.local.git import Git
from antemortem_action.policy.model import Policy
from antemortem_action.ports import Change, Entry
from tests.support.answers import DIVISION, SOURCE, classification, for_each, ghost, real
from tests.support.artifacts import FORMATS, REPORT, analyse, edit, forge, older
from tests.support.project import PLAN

UNLOCKED = SOURCE.replace("with LOCK:", "if amount:")
TWIN = "\n\ndef reset(totals):\n    with LOCK:\n        totals.clear()\n"
NEAR_TWIN = "\n\ndef again(totals, key, amount):\n    with LOCK:\n        totals[key] = totals.get(key, 0) + amount\n"
HEAD, RECORD = SOURCE[: SOURCE.index("def record")], SOURCE[SOURCE.index("def record") :]


def merge(repo, source=SOURCE):
    repo.write("app.py", source)
    analyse(repo)
    branch(repo)


def branch(repo):
    repo.commit()
    repo.git("checkout", "-q", "-B", "work")


def ghosts(repo):
    outcome = repo.run("check", "--json", "--offline")
    assert outcome.prompts == []
    return [(each["finding"], each["path"], each["line"]) for each in outcome.json["data"]["returned_ghosts"]]


def test_a_changed_line_brings_its_ghost_back_without_blocking(repo):
    merge(repo)
    repo.write("app.py", "import os\n" + UNLOCKED)
    assert ghosts(repo) == [("t2", "app.py", 12)]
    outcome = repo.run("check")
    assert (outcome.code, PLAN in outcome.out) == (0, True)
    repo.write(".antemortem.toml", 'returned_ghosts = "block"')
    assert repo.run("check", "--json").reasons == repo.run("check", "--verify", "--json").reasons == {"ghost_returned"}


@pytest.mark.parametrize("twin", ["", TWIN, NEAR_TWIN], ids=["alone", "twin", "near twin"])
@pytest.mark.parametrize(
    "source",
    [
        "import os\n" * 40 + SOURCE,
        SOURCE.replace("    ", "  "),
        SOURCE.replace("\n", "\r\n"),
        RECORD + "\n\n" + HEAD,
        SOURCE.replace("total / count", "0"),
        SOURCE.replace("    with LOCK:", "    check(key)\n    with LOCK:"),
    ],
    ids=["shifted", "re-indented", "CRLF", "function moved", "a REAL's line", "line added beside"],
)
def test_lines_that_only_move_stay_silent(repo, source, twin):
    merge(repo, SOURCE + twin)
    repo.write("app.py", source + twin)
    assert ghosts(repo) == []


@pytest.mark.parametrize("twin", [TWIN, NEAR_TWIN], ids=["twin", "near twin"])
@pytest.mark.parametrize(
    "source", [UNLOCKED, SOURCE.replace("    with LOCK:\n", ""), HEAD], ids=["replaced", "removed", "function removed"]
)
def test_a_look_alike_elsewhere_does_not_hide_the_change(repo, source, twin):
    merge(repo, SOURCE + twin)
    repo.write("app.py", source + twin)
    assert [found[0] for found in ghosts(repo)] == ["t2"]


@pytest.mark.parametrize("source", [UNLOCKED, SOURCE.replace("    with LOCK:\n", "")], ids=["replaced", "removed"])
@pytest.mark.parametrize("twin", [TWIN, NEAR_TWIN], ids=["twin", "near twin"])
def test_a_look_alike_that_the_change_adds_does_not_hide_it(repo, source, twin):
    merge(repo)
    repo.write("app.py", source + twin)
    assert ghosts(repo) == [("t2", "app.py", 11)]


def test_one_line_that_leaves_all_its_neighbours_counts_as_changed(repo):
    constant = "LOCK = threading.Lock()"
    quote = {"path": "app.py", "quote": constant, "line": 3}
    analyse(repo, classification=classification(real("t1", "medium"), ghost("t2", [quote])))
    branch(repo)
    repo.write("app.py", SOURCE.replace(constant, "") + TWIN + constant)
    assert [found[0] for found in ghosts(repo)] == ["t2"]


def test_the_proof_of_a_refuted_risk_can_come_back(repo):
    labels = classification(real("t1"), ghost("t2", [DIVISION]))
    analyse(repo, "--critic", classification=labels, critique=for_each(ghost))
    branch(repo)
    repo.write("app.py", UNLOCKED)
    assert ghosts(repo) == [("t1", "app.py", 11)]


def test_a_report_of_format_version_1_counts(repo):
    repo.write(REPORT, (FORMATS / "document-1.json").read_bytes())
    branch(repo)
    repo.write("app.py", UNLOCKED)
    assert ghosts(repo) == [("t2", "app.py", 11)]


def test_a_plan_that_is_a_folder_counts(repo):
    repo.write("specs/001-summary/plan.md", (repo.root / PLAN).read_text())
    repo.answers(classification=classification(real("t1", "medium"), ghost("t2")))
    assert repo.run("run", "specs/001-summary").code == 0
    branch(repo)
    repo.write("app.py", UNLOCKED)
    assert ghosts(repo) == [("t2", "app.py", 11)]


def test_a_change_to_the_look_alike_is_silent(repo):
    merge(repo, SOURCE + NEAR_TWIN)
    repo.write("app.py", SOURCE + NEAR_TWIN.replace("with LOCK:", "if amount:"))
    assert ghosts(repo) == []


def test_a_rename_is_followed(repo):
    merge(repo)
    repo.git("mv", "app.py", "tötals.py")
    assert ghosts(repo) == []
    repo.write("tötals.py", UNLOCKED)
    assert ghosts(repo) == [("t2", "tötals.py", 11)]


def test_a_deleted_file_counts(repo):
    merge(repo)
    (repo.root / "app.py").unlink()
    assert ghosts(repo) == [("t2", "app.py", None)]


@pytest.mark.parametrize(("merged", "found"), [(UNLOCKED + TWIN, []), ("import os\n" + SOURCE, [("t2", "app.py", 1)])])
def test_only_lines_that_still_stood_in_the_base_count(repo, merged, found):
    analyse(repo)
    repo.write("app.py", merged)
    branch(repo)
    repo.write("app.py", "")
    assert ghosts(repo) == found


@pytest.mark.parametrize(
    "tamper",
    [
        lambda repo: (repo.root / REPORT).unlink(),
        lambda repo: forge(repo, lambda risks: risks[1].update(label="UNRESOLVED", evidence=[])),
        lambda repo: edit(repo, lambda report: None),
        lambda repo: older(repo, "0.4.0"),
    ],
    ids=["deleted", "ghost removed", "reformatted", "swapped for an older kind"],
)
def test_editing_the_report_silences_nothing(repo, tamper):
    merge(repo)
    repo.write("app.py", UNLOCKED)
    tamper(repo)
    assert ghosts(repo) == [("t2", "app.py", 11)]


def test_a_new_report_that_verifies_is_silent(repo):
    merge(repo)
    repo.write("app.py", UNLOCKED)
    quote = {"path": "app.py", "quote": "if amount:", "line": 11}
    analyse(repo, classification=classification(real("t1", "medium"), real("t2", "medium", evidence=[quote])))
    assert ghosts(repo) == []


def test_a_deleted_plan_assumes_nothing(repo):
    merge(repo)
    repo.write("app.py", UNLOCKED)
    (repo.root / PLAN).unlink()
    assert ghosts(repo) == []


def test_a_damaged_report_is_skipped_and_an_older_one_with_hashes_counts(repo):
    older(repo, "0.11.2")
    repo.write("antemortem/broken.md", "# Broken\n")
    repo.write("antemortem/broken.json", '{"label": "GHOST", "path": "app.py", ')
    branch(repo)
    repo.write("app.py", UNLOCKED)
    assert [found[0] for found in ghosts(repo)] == ["t2"]


def test_a_path_that_json_escapes_is_found(repo):
    repo.write("é x.py", SOURCE)
    repo.plan(files=["é x.py"], traps=["Two writers lose an update."])
    analyse(repo, classification=classification(ghost("t1", [{"path": "é x.py", "quote": "with LOCK:", "line": 11}])))
    edit(repo, lambda report: None)
    branch(repo)
    repo.write("é x.py", UNLOCKED)
    assert ghosts(repo) == [("t1", "é x.py", 11)]


class CountingGit(Git):
    def __init__(self, repo):
        super().__init__(repo.root, repo.env)
        self.verbs = []

    def raw(self, *arguments, stdin=b""):
        self.verbs.append(arguments[0])
        return super().raw(*arguments, stdin=stdin)


def test_without_reports_only_the_paths_are_listed(repo):
    repo.write("package.json", "{}")
    git = CountingGit(repo)
    tree = CommitTree(git, repo.commit())
    assert returned_ghosts(tree, tree, Policy(), [Change("app.py", "modified")]) == []
    assert git.verbs == ["ls-tree"]


def test_500_merged_reports_are_read_in_one_batch(repo):
    analyse(repo)
    report = (repo.root / REPORT).read_text()
    for number in range(499):
        repo.write(f"antemortem/{number}.md", "# Plan\n")
        repo.write(f"antemortem/{number}.json", report.replace("app.py", f"other{number}.py"))
    git = CountingGit(repo)
    base = CommitTree(git, repo.commit())
    repo.write("app.py", UNLOCKED)
    head = CommitTree(Git(repo.root, repo.env), repo.commit())
    assert [each.document for each in returned_ghosts(base, head, Policy(), [Change("app.py", "modified")])] == [PLAN]
    assert git.verbs.count("cat-file") == 2


def test_a_commit_resolves_paths_as_the_working_tree_does(repo):
    repo.write("src/a b.py", "x = 1\n")
    repo.write("src/empty", "")
    for link, target in {"lib": "src", "up": "../secret", "root": "/etc", "loop": "loop"}.items():
        (repo.root / link).symlink_to(target)
    tree = CommitTree(Git(repo.root, repo.env), repo.commit())
    assert tree.entry("lib/a b.py") == Entry("file", 6, "src/a b.py")
    kinds = [tree.entry(path).kind for path in ("src", "up", "root/hosts", "loop", "nothing", "app.py/x")]
    assert kinds == ["folder", "outside", "outside", "unreadable", "missing", "missing"]
    assert tree.read(["src/empty", "src/a b.py"]) == {"src/empty": b"", "src/a b.py": b"x = 1\n"}
    assert CommitTree(Git(repo.root / "src", repo.env), "HEAD").paths() == ["a b.py", "empty"]
