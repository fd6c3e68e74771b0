import random
import re

import pytest

from antemortem_action.errors import ContentError
from antemortem_action.evidence.quotes import Locator
from antemortem_action.local.commit import CommitTree
from antemortem_action.policy.model import Policy
from tests.support.revisions import diff_of, diff_since_commit

OLD = "def share(total, count):\n    check_access(user)\n    return total / count\n"
NEW = "def share(total, count):\n    count = at_least_one(count)\n    return total / count\n"
LONG = "".join(f"value_{number} = compute({number})\n" for number in range(1, 2001))


def text(diff):
    return "".join(diff.parts(10**6))


def test_a_small_file_is_shown_whole_with_markers_and_numbers(repo):
    diff = diff_of(repo, {"a.py": OLD}, {"a.py": NEW})
    assert diff.parts(1000) == [
        '<diff path="a.py" change="modified">\n 1|def share(total, count):\n-2|    check_access(user)\n'
        "+2|    count = at_least_one(count)\n 3|    return total / count\n</diff>\n"
    ]


def test_a_large_file_is_shown_around_its_changes(repo):
    shown = text(diff_of(repo, {"a.py": LONG}, {"a.py": LONG.replace("(1000)", "(0)")}))
    assert re.findall(r"(?m)^ (\d+)\|", shown) == [str(number) for number in range(970, 1031) if number != 1000]
    assert shown.count("(lines not shown)") == 2


def test_source_comes_before_tests_and_docs(repo):
    diff = diff_of(repo, {}, dict.fromkeys(["README.md", "a/test_a.py", "z.py"], OLD))
    assert diff.paths == ["z.py", "a/test_a.py", "README.md"]


def test_what_may_not_be_sent_is_named_and_plans_are_not(repo):
    left_out = ["uv.lock", "gen/api.py", "blob", "logo.png", ".env", "vendor/x.py"]
    after = dict.fromkeys([*left_out, "plan.md"], "hunter2\n") | dict.fromkeys(["blob", "logo.png"], b"\0\1hunter2")
    before = {".gitattributes": "gen/** linguist-generated\n"}
    rules = {"policy": Policy(exclude=("vendor/",)), "hidden": ["plan.md"], "named": ["uv.lock"]}
    diff_of(repo, before, after, **rules)
    repo.write("local_settings.py", "hunter2\n")
    diff = diff_since_commit(repo, **rules)
    assert set(diff.left_out) == {*left_out, "local_settings.py"}
    assert (bool(diff), diff.parts(1000)) == (False, [])


def test_a_change_cannot_call_its_own_code_generated(repo):
    diff = diff_of(repo, {}, {".gitattributes": "*.py linguist-generated\n", "a.py": OLD})
    assert "a.py" in diff.paths


def test_renames_deletions_modes_and_symlinks_are_changes(repo):
    diff_of(repo, {"a.py": OLD, "gone.py": "x = 1\n", "run": "go\n", ".env": "hunter2\n"}, {"gone.py": None})
    repo.git("mv", "a.py", "b.py")
    (repo.root / "run").chmod(0o755)
    (repo.root / "link").symlink_to(".env")
    repo.git("add", "-A")
    assert text(diff_since_commit(repo)) == (
        '<diff path="b.py" change="renamed from a.py">\n</diff>\n'
        '<diff path="gone.py" change="deleted">\n-1|x = 1\n</diff>\n'
        '<diff path="link" change="added, a symlink">\n+1|.env\n</diff>\n'
        '<diff path="run" change="modified, was a plain file and is executable">\n</diff>\n'
    )


def test_secrets_are_masked_on_both_sides(repo):
    before, after = ({"a.py": f'URL = "postgres://app:hunter{n}hunter@db/x"\n'} for n in (2, 3))
    diff = diff_of(repo, before, after)
    assert '-1|URL = "postgres://app:[masked 1]@db/x"\n+1|URL = "postgres://app:[masked 2]@db/x"' in text(diff)


def test_a_mask_tells_only_which_secrets_are_the_same(repo):
    settings = "db_password: {}\nsmtp_password: {}\nreplica_password: {}\n".format
    diff = diff_of(repo, {"a.yml": settings("sun", "moon", "moon")}, {"a.yml": settings("sun", "moon", "mars")})
    assert text(diff).splitlines()[1:-1] == [
        " 1|db_password: [masked 1]",
        " 2|smtp_password: [masked 2]",
        "-3|replica_password: [masked 2]",
        "+3|replica_password: [masked 3]",
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('PASSWORD_HASHER = "pbkdf2_sha256"', 'PASSWORD_HASHER = "unsalted_md5"'),
        ("password_ttl=86400*1*days", "password_ttl=86400*365*days"),
        ('PASSWORD_REGEX = "^[a-z0-9]+$"', 'PASSWORD_REGEX = "^[a-z]+$"'),
    ],
)
def test_a_setting_about_passwords_is_shown(repo, old, new):
    assert f"-1|{old}\n+1|{new}\n" in text(diff_of(repo, {"settings.py": old + "\n"}, {"settings.py": new + "\n"}))


@pytest.mark.parametrize(
    "path", ["secrets/rotate.sh", "db/secrets/001.sql", "id_rsa_tool.py", "src/.env.ts", "chart/templates/secret.yaml"]
)
def test_code_whose_path_sounds_secret_is_shown_masked(repo, path):
    shown = text(diff_of(repo, {}, {path: 'DB_PASSWORD="Winter2027Rocks"\ndrop_all_tables\n'}))
    assert '+1|DB_PASSWORD="[masked 1]"\n+2|drop_all_tables\n' in shown


@pytest.mark.parametrize("room", [150, 1000, 30_000])
def test_parts_fit_their_room_and_hold_every_changed_line(repo, room):
    seeded = random.Random(room)
    files = {f"{n}.py": [f"é{seeded.random()}" * seeded.choice([1, 1, 40]) for _ in range(60)] for n in range(5)}
    parts = diff_of(repo, {}, {path: "\n".join(lines) for path, lines in files.items()}).parts(room)
    assert max(len(part.encode()) for part in parts) <= room
    added = re.findall(r"(?m)^\+\d+\|(.*)", "".join(parts))
    assert "".join(added) == "".join(line for lines in files.values() for line in lines)


def test_a_room_too_small_for_a_line_is_an_error(repo):
    with pytest.raises(ContentError, match="window"):
        diff_of(repo, {}, {"a.py": OLD}).parts(20)


def test_the_digest_follows_all_that_is_shown_but_the_line_numbers(repo):
    far = "".join(f"VALUE_{number} = {number}\n" for number in range(900))
    first = diff_of(repo, {"a.py": far + OLD}, {"a.py": far + NEW})
    shifted = diff_of(repo, {"a.py": f"import os\n{far}{OLD}"}, {"a.py": f"import os\n{far}{NEW}"})
    other_context = diff_of(repo, {"a.py": f"{far}import os\n{OLD}"}, {"a.py": f"{far}import os\n{NEW}"})
    more = diff_of(repo, {"a.py": far + OLD}, {"a.py": f"{far}{NEW}print(1)\n"})
    assert first.digest == shifted.digest and len({first.digest, other_context.digest, more.digest}) == 3
    assert first.marks() == shifted.marks() < more.marks()


@pytest.mark.parametrize(
    ("revision", "quote", "touched"),
    [
        ("head", "+2|    count = at_least_one(count)", True),
        ("head", "return total / count", False),
        ("base", "-2|    check_access(user)", True),
        ("base", "def share(total, count):", False),
    ],
)
def test_a_citation_touches_the_changed_lines_of_its_own_revision(repo, revision, quote, touched):
    rest = "".join(f"kept_{number} = 1\n" for number in range(20))
    diff = diff_of(repo, {"a.py": OLD + rest}, {"a.py": None, "b.py": NEW + rest})
    file = diff.files["b.py"].old if revision == "base" else diff.files["b.py"].new
    citation = Locator([file], revision).locate(file.path, quote)
    assert (diff.touches(citation), len(diff.marks(citation))) == (touched, touched)


@pytest.mark.parametrize(
    ("old", "searches"),
    [
        (OLD, ["share(", "at_least_one("]),
        ("func (s *Store) Share(n int) int {\n\tcheck_access(user)\n}\n", ["Share(", "at_least_one("]),
        ("class A {\n  public int share(int n) {\n    check_access(user)\n  }\n}\n", ["share(", "at_least_one("]),
        ("export const share = async (n) => {\n  check_access(user)\n}\n", ["share(", "at_least_one("]),
        ("MAX_RETRIES = check_access(user)\n", ["MAX_RETRIES", "at_least_one("]),
    ],
)
def test_related_searches_are_for_callers_and_new_callees(repo, old, searches):
    before = {"a.x": old, "b.py": "def at_least_one(n):\n    return of_a_library(n)\n"}
    diff = diff_of(repo, before, {"a.x": old.replace("check_access(user)", "of_a_library(at_least_one(n))")})
    assert [lookup.search for lookup in diff.related] == searches


def test_a_diff_past_the_limit_is_refused(repo):
    with pytest.raises(ContentError, match=r"2 MB.*big\.txt"):
        diff_of(repo, {}, {"big.txt": "a line of text\n" * 140_000, "a.py": OLD})


def test_a_diff_far_past_the_limit_is_refused_unread(repo, monkeypatch):
    repo.write("big.txt", "a line of text\n" * 1_400_000)
    repo.commit()
    (repo.root / "big.txt").unlink()
    monkeypatch.setattr(CommitTree, "read", None)
    with pytest.raises(ContentError, match=r"10 MB.*big\.txt"):
        diff_since_commit(repo)


@pytest.mark.parametrize("old", ["uv.lock", "logo.png", "secrets/job", "vendor/a.py"])
def test_code_that_moves_into_sight_is_all_new(repo, old):
    diff = diff_of(repo, {old: OLD}, {old: None, "a.py": OLD}, Policy(exclude=("vendor/",)))
    assert "+2|    check_access(user)" in text(diff) and not diff.left_out
