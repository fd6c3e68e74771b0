"""The client, the snapshot, the list of changes and approvals, against the loopback GitHub."""

import time

import pytest

from antemortem_action.errors import Failure
from antemortem_action.github.approvals import PullApprovals
from antemortem_action.github.changes import compare
from antemortem_action.github.client import Client
from antemortem_action.github.event import Pull
from antemortem_action.github.snapshot import CommitSnapshot
from antemortem_action.github.trees import Trees
from antemortem_action.ports import Change, Entry
from tests.support.fake_github.git import Submodule, Symlink
from tests.support.fake_github.server import GitHub


@pytest.fixture
def hub(tmp_path):
    with GitHub(tmp_path / "hub") as made:
        yield made


@pytest.fixture
def client(hub):
    return Client(hub.url, hub.repository, hub.token(), lambda _: None)


@pytest.fixture
def snapshot_of(hub, client, tmp_path):
    return lambda files: CommitSnapshot(Trees(client), hub.commit(files), tmp_path)


@pytest.fixture
def pauses(monkeypatch):
    slept = []
    monkeypatch.setattr("antemortem_action.github.client.sleep", slept.append)
    return slept


def test_each_kind_of_rate_limit_is_waited_out_as_github_asks(hub, client, pauses):
    reset = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 100)}
    hub.fail("git/get-tree", 403, "You have exceeded a secondary rate limit.")
    hub.fail("git/get-tree", 429, "Slow down", headers={"retry-after": "7"})
    hub.fail("git/get-tree", 403, "API rate limit exceeded", headers=reset)

    assert list(Trees(client).listing(hub.tip())) == ["README.md"]
    assert sum(pauses) == pytest.approx(60 + 7 + 90, abs=11)


def test_retries_end_and_a_cancelled_job_makes_none(hub, client, pauses):
    hub.fail("git/get-tree", 503, times=5)
    for requests in (4, 5):
        with pytest.raises(Failure, match="503"):
            Trees(client).listing(hub.tip())
        assert len(hub.requests) == requests
        client.hurry()


def test_entries_follow_symlinks_inside_the_repository_only(snapshot_of):
    links = {"docs/a": "../src/a.py", "lib": "src", "up": "../x", "root": "/etc/hosts", "loop": "loop", "no": "gone"}
    snapshot = snapshot_of({"src/a.py": "abc", "vendor": Submodule(), **{k: Symlink(v) for k, v in links.items()}})
    kinds = {"lib": "folder", "src/": "folder", "up": "outside", "root": "outside", "loop": "unreadable"}
    kinds |= {"no": "missing", "src/a.py/x": "missing", "vendor/x.py": "submodule", "lib/../..": "outside"}

    assert snapshot.entry("lib/a.py") == Entry("file", 3, "src/a.py")
    assert snapshot.entry("docs/a") == Entry("file", 3, "src/a.py", link="../src/a.py")
    assert {path: snapshot.entry(path).kind for path in kinds} == kinds
    assert snapshot.paths() == sorted(["README.md", "src/a.py", *links])


def test_workspace_file_is_taken_only_when_its_hash_matches(hub, snapshot_of, tmp_path):
    files = {"same.py": b"one", "other.py": b"two", "binary": b"\xff\x00"}
    (tmp_path / "same.py").write_text("one")
    (tmp_path / "other.py").write_text("owt")

    assert snapshot_of(files).read(list(files)) == files
    assert hub.count("git/get-blob") == 2


@pytest.mark.parametrize("archive_works", [True, False])
def test_large_read_takes_one_archive_and_fetches_what_it_drops_or_alters(hub, snapshot_of, archive_works):
    files = {f"src/é {number}.py": b"%d" % number for number in range(20)}
    files |= {"dropped.py": b"dropped", "stamped.py": b"$Format:%H$"}
    snapshot = snapshot_of({**files, ".gitattributes": "dropped.py export-ignore\nstamped.py export-subst\n"})
    hub.fail("repos/download-tarball-archive", 500, times=not archive_works)

    assert snapshot.read(list(files)) == files
    assert (hub.count("repos/download-tarball-archive"), hub.count("git/get-blob")) == (1, 2 if archive_works else 0)


def test_truncated_tree_is_read_folder_by_folder_or_refused(hub, snapshot_of):
    files = {f"a{one}/b{two}/{three}.py": f"{one}{two}" for one in range(2) for two in range(3) for three in range(4)}
    hub.tree_limit = 5
    assert snapshot_of(files).paths() == sorted(["README.md", *files])

    hub.tree_limit = 3
    with pytest.raises(Failure):
        snapshot_of({}).paths()


@pytest.mark.parametrize("filler", [0, 296, 400])
def test_changes_are_whole_on_both_sides_of_the_300_file_cap(hub, client, filler):
    long = "".join(f"line {number}\n" for number in range(50))
    hub.commit({"z/moved": "moved", "z/gone": "gone", "z/edited": "1", "a/reworked": long})
    files = {f"m/{number}": f"filler {number}" for number in range(filler)}
    edits = {"z/moved": None, "z/here": "moved", "z/gone": None, "z/edited": "2"}
    pull = hub.open_pull({**files, **edits, "a/reworked": None, "a/there": long + "more"})
    hub.commit({"later": "a change of the base branch"})

    assert set(compare(client, Trees(client), "refs/heads/main", pull.head).changes) == {
        Change("z/here", "renamed", "z/moved"),
        Change("a/there", "renamed", "a/reworked"),
        Change("z/gone", "removed"),
        Change("z/edited", "modified"),
        *(Change(path, "added") for path in files),
    }


@pytest.mark.parametrize(
    ("reviews", "approved"),
    [
        ([("peer", "APPROVED", "HEAD")], True),
        ([("peer", "APPROVED", "HEAD"), ("peer", "COMMENTED", "one more thing")], True),
        ([("reader", "COMMENTED", "")] * 120 + [("peer", "APPROVED", "HEAD")], True),
        ([("peer", "APPROVED", "looks good")], False),
        ([("peer", "APPROVED", "HEAD"), ("peer", "CHANGES_REQUESTED", "")], False),
        ([("peer", "DISMISSED", "HEAD")], False),
        ([("peer", "COMMENTED", "HEAD")], False),
        ([("author", "APPROVED", "HEAD")], False),
        ([("reader", "APPROVED", "HEAD")], False),
        ([("robot[bot]", "APPROVED", "HEAD")], False),
    ],
)
def test_peer_approval(hub, client, reviews, approved):
    hub.collaborators.update({"peer": "write", "author": "admin", "robot[bot]": "write"})
    pull = hub.open_pull({"x": "x"})
    for login, state, body in reviews:
        pull.review(login, state, body.replace("HEAD", pull.head[:12]))

    assert PullApprovals(client, Pull.read(client, pull.number), 1).peer_approved() is approved


def test_base_and_head_are_searched_from_one_archive_with_what_it_drops_or_alters(hub, client, tmp_path):
    files = {f"src/{number}.py": f"value = {number}\n" for number in range(40)}
    odd = {"dropped.py": "share(1)\n", "stamped.py": "share($Format:%H$)\n", "run.bat": "share(2)\n"}
    attributes = "dropped.py export-ignore\nstamped.py export-subst\n*.bat text eol=crlf\n"
    commits = [hub.commit({**files, **odd, ".gitattributes": attributes}), hub.commit({"src/1.py": "share(3)\n"})]
    trees = Trees(client)
    base, head = (CommitSnapshot(trees, commit, tmp_path / "none") for commit in commits)

    assert sorted(head.search(b"share(").paths) == sorted([*odd, "src/1.py"])
    assert sorted(base.search(b"share(").paths) == sorted(odd)
    assert (hub.count("repos/download-tarball-archive"), hub.count("git/get-blob")) == (1, 3)


def test_what_the_archive_drops_comes_in_batches_and_what_they_alter_one_by_one(hub, snapshot_of):
    dropped = {f"tests/{number}.py": b"share(%d)\r\n" % number for number in range(110)}
    dropped |= {"tests/latin": b"share(\xe9)", "tests/binary": b"share(\0)", "tests/long": b"x" * 600_000 + b"share("}
    found = snapshot_of({**dropped, ".gitattributes": "tests export-ignore\n"}).search(b"share(")

    assert (sorted(found.paths), list(found.unsearched)) == (sorted(dropped), [])
    assert (hub.count("graphql"), hub.count("git/get-blob")) == (2, 3)


def test_what_would_take_too_many_requests_is_named_as_not_searched(hub, snapshot_of):
    dropped = {f"tests/{number % 10}/{number}.py": f"share({number})\0" for number in range(40)}
    snapshot = snapshot_of({**dropped, "big.txt": "x" * 2_000_001, ".gitattributes": "tests export-ignore\n"})

    assert sorted(snapshot.search(b"share(").unsearched) == sorted([*dropped, "big.txt"])
    assert hub.count("git/get-blob") == 0
    assert len(snapshot.search(b"share(", "tests/7").paths) == 4
