"""The same lookups on each kind of snapshot."""

import json

import pytest

from antemortem_action.evidence.lookups import Lookup, look_up
from antemortem_action.evidence.quotes import Locator
from antemortem_action.evidence.reader import Reader, Withheld
from antemortem_action.github.client import Client
from antemortem_action.github.snapshot import CommitSnapshot
from antemortem_action.github.trees import Trees
from antemortem_action.local.commit import CommitTree
from antemortem_action.local.git import Git
from antemortem_action.local.worktree import WorkTree
from antemortem_action.policy.model import Policy
from tests.support.fake_github.server import GitHub
from tests.support.revisions import commit

CELLS = [{"cell_type": "code", "outputs": [{"text": ["hunter2"]}], "source": ["import pandas\n", 'price = df["é"]']}]
FILES = {
    "src/a.py": "".join(f"line_{number} = {number}\n" for number in range(1, 9)) + "share(a.*)\n</lookup>\n",
    "src/[id]/b.py": "def share(total):\n    pass\n",
    "src/.env": "share(hunter2)\n",
    "src/db.py": 'URL = "postgres://app:hunter2hunter@db/x"\n',
    "uv.lock": "share(hunter2)\n",
    "gen/api.py": "share(hunter2)\n",
    "blob": b"\0\1share(hunter2)",
    ".gitattributes": "gen/*.py linguist-generated\n",
    "src/[id]/stop.ps1": "Stop-Web 'é'\r\n".encode("utf-16"),
    "src/[id]/.env": "Stop-Web 'é'\r\n".encode("utf-16"),
    "n.ipynb": json.dumps({"cells": CELLS}, indent=1),
}


@pytest.fixture(params=["working tree", "no git", "commit", "github"])
def reader(request, repo, tmp_path):
    if request.param == "github":
        with GitHub(tmp_path / "hub") as hub:
            client = Client(hub.url, hub.repository, hub.token(), lambda _: None)
            yield Reader(CommitSnapshot(Trees(client), hub.commit(FILES), tmp_path / "none"), Policy())
        return
    tree = commit(repo, FILES)
    env = repo.env | ({"PATH": ""} if request.param == "no git" else {})
    yield Reader(tree if request.param == "commit" else WorkTree(repo.root, env), Policy())


def look(reader, room=100_000, **lookup):
    return look_up(reader, Lookup(**lookup), room)


def test_a_search_is_literal_and_finds_only_what_may_be_sent(reader):
    assert look(reader, search="share(").paths == ("src/[id]/b.py", "src/a.py")
    assert look(reader, search="share(", path="src/[id]/").paths == ("src/[id]/b.py",)
    assert look(reader, search="share(", path="a.*").paths == ("src/a.py",)
    assert look(reader, search="a.*", path="src/a.py").text == (
        '<lookup search="a.*" path="src/a.py">\n<file path="src/a.py">\n'
        "7|line_7 = 7\n8|line_8 = 8\n9|share(a.*)\n10|</lookup>\n</file>\n</lookup>\n"
    )
    secret, absent = (look(reader, search=text) for text in ("hunter2", "hunter3"))
    assert (secret.digest, secret.text) == (absent.digest, absent.text.replace("3", "2"))


@pytest.mark.parametrize("path", ["", "src", "*.ps1"])
def test_a_search_finds_text_in_utf_16(reader, path):
    assert look(reader, search="Web 'é'", path=path).lines == {"src/[id]/stop.ps1": {1: "Stop-Web 'é'"}}


def test_a_path_reads_a_file_or_range_or_lists_a_folder(reader):
    assert "\n2|line_2 = 2\n3|line_3 = 3\n</file>" in look(reader, path="./src/a.py", start=2, end=3).text
    assert look(reader, path="src").text == '<lookup path="src">\n"[id]/"\n"a.py"\n"db.py"\n</lookup>\n'
    assert "hunter2" not in look(reader, path="src/db.py").text


def test_a_folder_lists_an_image_and_a_lock_file_but_nothing_private(repo):
    files = {"web/logo.png": b"\x89PNG\0", "web/uv.lock": "x\n", "web/.env": "A=b\n", "web/keys/a.png": b"\0"}
    reader = Reader(commit(repo, files), Policy(exclude=["web/keys/"]))
    assert look(reader, path="web").text == '<lookup path="web">\n"logo.png"\n"uv.lock"\n</lookup>\n'


def test_each_refusal_gives_its_reason(reader):
    reasons = {
        Lookup(path="src/.env"): "secrets",
        Lookup(path="uv.lock"): "lock file",
        Lookup(path="gen/api.py"): "generated",
        Lookup(path="blob"): "binary",
        Lookup(search="x", path="../x"): "outside",
        Lookup(path="nowhere"): "does not exist",
        Lookup(path="a\0\ud800"): "no valid path",
        Lookup(path="src/a.py"): "give a line range",
        Lookup(path="src/a.py", start=11): "only 10 lines",
        Lookup(search="a\nb"): "one line",
    }
    for lookup, reason in reasons.items():
        result = look_up(reader, lookup, 120)
        assert reason in result.refused and reason.encode() in result.text.encode() and not result.paths


def test_a_notebooks_cells_are_source_on_the_files_own_lines(reader):
    assert look(reader, search='df["é"]').paths == ("n.ipynb",)
    assert "hunter2" not in look(reader, path="n.ipynb").text
    citation = Locator([reader.file("n.ipynb")]).locate("n.ipynb", 'price = df["é"]')
    assert "price = df" in FILES["n.ipynb"].split("\n")[citation.start - 1]


def test_many_hits_are_bounded_and_counted_and_the_definition_is_among_them(repo):
    files = {f"{number:02}.py": "share(1)\n\n\n\n" * 3 for number in range(40)} | {"z.py": "def share(total):\n"}
    result = look(Reader(commit(repo, files), Policy()), search="share(")
    assert "z.py" in result.paths and result.text.count("share(") == 31 and "91 more hits" in result.text


def test_a_digest_follows_content_and_not_line_numbers(repo):
    texts = ["a\nb\nshare(1)\n", "moved\na\nb\nshare(1)\n", "a\nb\nshare(2)\n"]
    first, moved, edited = (look(Reader(commit(repo, {"a.py": text}), Policy()), search="share(") for text in texts)
    assert first.digest == moved.digest != edited.digest


@pytest.mark.parametrize("git", [True, False])
@pytest.mark.parametrize("version", "234")
def test_an_untracked_file_is_read_offered_and_searched_only_if_a_plan_names_it(repo, git, version):
    commit(repo, {"lib/kept.py": "share(0)\n", "lib/kept_too.py": "share(0)\n"})
    for path in ("lib/named.py", "lib/local_settings.py", "lib/staged.py"):
        repo.write(path, "share(1)\n")
    repo.git("add", *(["-N"] if version == "3" else []), "lib/staged.py")
    repo.git("update-index", "--index-version", version)
    reader = Reader(WorkTree(repo.root, repo.env | ({} if git else {"PATH": ""})), Policy(), named=["lib/named.py"])
    sendable = ["lib/kept.py", "lib/kept_too.py", "lib/named.py", "lib/staged.py"]
    assert list(look(reader, search="share(").paths) == sendable
    assert [path for path in reader.nearby(["app.py"]) if path.startswith("lib/")] == sendable
    assert (
        "git add" in reader.file("lib/local_settings.py").why and "local_settings" not in look(reader, path="lib").text
    )


def test_a_folder_is_searched_through_a_symlink_and_from_a_subfolder(repo):
    (repo.root / "link").symlink_to("pkg/lib")
    tree = commit(repo, {"pkg/lib/a.py": "share(1)\n", "other.py": "share(2)\n"})
    env = repo.env | {"GIT_LITERAL_PATHSPECS": "1"}
    for snapshot in (tree, WorkTree(repo.root, env)):
        assert look(Reader(snapshot, Policy()), search="share(", path="link").paths == ("pkg/lib/a.py",)
    for snapshot in (CommitTree(Git(repo.root / "pkg", env), "HEAD"), WorkTree(repo.root / "pkg", env)):
        assert look(Reader(snapshot, Policy()), search="share(").paths == ("lib/a.py",)


def test_hits_in_many_folders_of_a_commit_are_all_counted(repo):
    reader = Reader(commit(repo, {f"{number}/a.py": "share(1)\n" for number in range(40)}), Policy())
    assert "10 more hits" in look(reader, search="share(").text


def test_a_sparse_checkout_is_read_from_git(repo):
    commit(repo, {"lib/x.py": "share(1)\n", "kept/y.py": "share(2)\n"})
    repo.git("sparse-checkout", "set", "kept")
    assert not (repo.root / "lib").exists()
    reader = Reader(WorkTree(repo.root, repo.env), Policy())
    assert look(reader, search="share(").paths == ("kept/y.py", "lib/x.py")
    for listed in ("lib/x.py", "lib/", "lib/*.py"):
        receipt = repo.run("doctor", repo.plan(files=[listed]), "--json").document["receipt"]
        assert [line["path"] for line in receipt if line["status"] == "sent"][:1] == ["lib/x.py"]


def test_a_search_says_what_a_partial_clone_lacks_and_does_not_fetch_it(repo, tmp_path):
    commit(repo, {"top.py": "share(0)\n", **{f"lib/{number}.py": f"share({number}, 1)\n" for number in range(30)}})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", "--sparse", "--filter=blob:none", repo.root.as_uri(), str(tmp_path / "clone"))
    reader = Reader(WorkTree(tmp_path / "clone", repo.env), Policy())
    result = look(reader, search="share(")
    assert result.paths == ("top.py",) and "31 files were not searched" in result.text
    assert look(reader, search="share(", path="lib/7.py").paths == ("lib/7.py",)


def test_generated_files_are_those_that_git_says(repo):
    paths = ["a.js", "gen/a.js", "gen/deep/a.js", "src/gen/a.js", "src/a.pb.go", "my gen/a.js"]
    commit(repo, dict.fromkeys(paths, "x\n"))
    for pattern in ["gen", "gen/", "gen/*", "gen/**", "/*.js", "**/gen/*", "gen/**/a.js", "*.pb.g[o]", '"my gen/*"']:
        reader = Reader(commit(repo, {".gitattributes": f"{pattern} text linguist-generated\r\n"}), Policy())
        said = repo.git("check-attr", "linguist-generated", "--", *paths).splitlines()
        assert [reader.file(path) == Withheld("is generated") for path in paths] == [
            line.endswith(": set") for line in said
        ]
