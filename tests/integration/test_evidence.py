import shutil
import tracemalloc

import pytest

from tests.support import answers
from tests.support.project import PLAN

KEY = "-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEAhunter2hunter2hunter2\n-----END RSA PRIVATE KEY-----\n"


def receipt(repo):
    return {line["path"]: line["status"] for line in repo.run("doctor", PLAN, "--json").document["receipt"]}


def track(repo):
    if (repo.root / ".git").exists():
        repo.git("add", "-A")


def sent_text(repo):
    outcome = repo.run("run", PLAN, "--follow")
    assert outcome.prompts, outcome.err
    return "".join(prompt.text for prompt in outcome.prompts)


@pytest.fixture(params=["git", "no git"])
def tree(request, repo):
    if request.param == "no git":
        shutil.rmtree(repo.root / ".git")
    return repo


@pytest.mark.parametrize("listing", ["named", "folder"])
def test_secrets_ignored_files_binaries_and_outside_files_are_never_sent(tree, tmp_path, listing):
    withheld = [".env", "server.pem", "secrets/db.yml", "a/b/.env.local", "a/id_rsa", "a/secrets/.env.example"]
    withheld += ["build/out.py", "a/local.py", "vendor/lib.py"]
    for path in withheld:
        tree.write(path, "token = 'hunter2'\n")
    tree.write(".gitignore", "build/\n")
    tree.write("a/.gitignore", "*.py\n!kept.py\n")
    tree.write(".antemortem.toml", 'exclude = ["vendor/"]')
    tree.write("logo.png", b"\x89PNG\0hunter2")
    (tmp_path / "outside.py").write_text("token = 'hunter2'\n")
    (tree.root / "out.py").symlink_to(tmp_path / "outside.py")
    (tree.root / "harmless.py").symlink_to(".env")
    (tree.root / "loop.py").symlink_to("loop.py")
    tree.write("a/kept.py", f"before = 1\n{KEY}after = 2\n")
    tree.write(".env.example", "TOKEN=\n")
    withheld += ["logo.png", "out.py", "harmless.py", "loop.py", "../outside.py", str(tmp_path / "outside.py")]
    tree.plan(files=["app.py", "a/kept.py", ".env.example", *withheld] if listing == "named" else ["./"])
    track(tree)
    text = sent_text(tree)
    assert "hunter2" not in text
    assert "\n3|[masked]\n4|-----END RSA PRIVATE KEY-----\n5|after = 2" in text and "1|TOKEN=" in text
    assert not [path for path in withheld if receipt(tree).get(path) == "sent"]


def test_a_private_key_pasted_into_the_plan_is_not_sent(repo):
    repo.plan(spec=f"Rotate this key:\n\n```\n{KEY}```")
    assert "hunter2" not in sent_text(repo)


def test_folders_globs_ranges_and_odd_names_are_read(tree):
    for path in ("src/é.py", "src/my file.py", "src/deep/x.js", "lib/a.py", "lib/a.txt", "lib/sub/b.py", "[id].tsx"):
        tree.write(path, "content = 'something'\n")
    (tree.root / "link.py").symlink_to("lib/a.py")
    tree.plan(files=["src/", "lib/*.py", "app.py:6-7", "app.py:11-11", "[id].tsx", "link.py"])
    track(tree)
    expected = {"src/é.py", "src/my file.py", "src/deep/x.js", "lib/a.py", "app.py", "[id].tsx", "link.py"}
    assert receipt(tree) == dict.fromkeys(expected, "sent")
    text = sent_text(tree)
    assert "7|    return total / count" in text and "11|    with LOCK:" in text and "import threading" not in text


def test_a_listed_folder_does_not_make_the_plan_or_its_report_evidence(repo):
    repo.plan(files=["./"])
    repo.run("run", PLAN)
    assert receipt(repo) == {"app.py": "sent", PLAN: "skipped", "antemortem/summary.json": "skipped"}
    assert not repo.run("run", PLAN).prompts


@pytest.mark.parametrize(
    ("listed", "said"),
    [("ap.py", "`app.py`"), ("src/app.py", "`app.py`"), ("App.py", "`app.py`"), ("app.py:90-99", "12 lines"),
     ("*.go", "does not exist"), ("secrets/", "no file"), (".env", "secrets")],
)  # fmt: skip
def test_a_file_that_cannot_be_read_fails_the_check_before_any_call(repo, listed, said):
    for path in ("other.py", ".env", "secrets/a.txt"):
        repo.write(path, "value = 1\n")
    repo.plan(files=["other.py", listed])
    outcome = repo.check()
    [blocker] = outcome.json["blocking"]
    assert (outcome.code, blocker["reason"], outcome.prompts) == (4, "invalid_document", [])
    assert said in blocker["message"] + blocker["fix"]
    assert listed.split(":")[0] in (repo.root / PLAN).read_text().splitlines()[blocker["line"] - 1]


def test_run_goes_on_without_a_listed_file_but_needs_more_evidence(repo):
    repo.plan(files=["app.py", "gone.py"])
    outcome = repo.run("run", PLAN, "--json")
    assert (outcome.code, outcome.document["decision"]) == (0, "NEEDS_MORE_EVIDENCE")


def test_a_new_file_is_just_noted_and_one_that_the_change_deletes_is_sent_as_it_was(repo):
    repo.write("old.py", "value = 1\n")
    repo.commit()
    (repo.root / "old.py").unlink()
    plan = repo.plan(files=["app.py", "old.py", "next.py"])
    plan.write_text(plan.read_text().replace("`next.py`", "`next.py` (new)"))
    outcome = repo.run("check", "--json")
    assert outcome.code == 0
    assert [line["status"] for line in outcome.document["receipt"]] == ["sent", "skipped", "sent"]


@pytest.mark.parametrize(
    ("count", "size", "limit"), [(501, 10, "500 files"), (3, 700_000, "2 MB"), (1, 30_000_000, "2 MB")]
)
def test_evidence_past_a_limit_is_refused_by_name(repo, count, size, limit):
    for number in range(count):
        repo.write(f"big/{number}.txt", "x" * size)
    repo.plan(files=["big/"])
    track(repo)
    outcome = repo.run("run", PLAN)
    assert (outcome.code, outcome.prompts) == (1, []) and limit in outcome.err


def test_a_file_far_past_the_limit_is_refused_in_little_memory(repo):
    repo.write("big.py", "value = 1\n" * 500_000)
    repo.plan(files=["big.py"])
    tracemalloc.start()
    outcome = repo.run("lint", PLAN)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert outcome.code == 1 and "2 MB" in outcome.out and peak < 25_000_000


def test_binaries_in_a_folder_do_not_count_toward_the_limit(repo):
    repo.write("art/photo.png", b"\0" * 3_000_000)
    repo.write("art/model.weights", b"\0" * 5_000_000)
    track(repo)
    repo.plan(files=["./"])
    assert repo.run("lint", PLAN).code == 0


def test_without_git_the_enclosing_repositorys_ignore_rules_hold(repo):
    repo.write(".gitignore", "local_settings.py\n")
    for name in ("app.py", "local_settings.py"):
        repo.write(f"service/{name}", "value = 1\n")
    repo.plan(files=["*.py"])
    track(repo)
    outcome = repo.run("doctor", PLAN, "--repo", "service", "--json", env={"PATH": ""})
    assert [line["path"] for line in outcome.document["receipt"]] == ["app.py"]


def test_a_glob_with_many_wildcards_is_not_expanded(repo):
    repo.write("a" * 200, "value = 1\n")
    repo.plan(files=["*a" * 20 + "*b"])
    assert repo.run("lint", PLAN).code == 1


@pytest.mark.parametrize("command", [("check",), ("check", PLAN), ("run", PLAN, "--follow")])
def test_untracked_and_lock_files_in_a_listed_folder_are_neither_sent_nor_offered(repo, command):
    for path in ("lib/kept.py", "lib/uv.lock"):
        repo.write(path, "value = 'hunter2'\n" if "lock" in path else "value = 1\n")
    repo.commit()
    repo.write("lib/kept.py", "value = 2\n")
    repo.write("lib/local_settings.py", "value = 'hunter2'\n")
    repo.plan(files=["app.py", "lib/"])

    def curious(then):
        wishes = answers.look_up({"search": "value"}, {"path": "lib"}, {"path": "lib/uv.lock"})
        return lambda prompt: then(prompt) if "<lookup" in prompt.text and "uv.lock" in prompt.task else wishes

    repo.answers(classification=curious(answers.all_ghosts), review=curious(answers.nothing_yet))
    outcome = repo.run(*command, "--json")
    sent = "".join(prompt.text for prompt in outcome.prompts)
    assert '<lookup search="value">' in sent and "hunter2" not in sent and "local_settings" not in sent
    assert "local_settings.py" in outcome.out and "git add" in outcome.out
