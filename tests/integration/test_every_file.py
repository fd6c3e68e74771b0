"""Each changed file is reviewed or counted, and all who send a file agree on whether it may be sent."""

import json
import random

import pytest

from tests.support import answers
from tests.support.project import PLAN
from tests.support.revisions import diff_of, diff_since_commit, write

STEPS = "# Pricing\n\nRaise the price for Acme in `app.py`.\n"
NOISE = random.Random(0).randbytes(4000)


def shown(diff):
    return "".join(diff.parts(10**6))


def checked(repo, before, after, *flags):
    """`before` is on main. The branch has the plan and `after`."""
    repo.git("switch", "-qC", "main")
    write(repo, before | {PLAN: None})
    repo.commit()
    repo.git("switch", "-qc", "work")
    repo.plan()
    write(repo, after)
    repo.commit()
    return repo.run("check", *flags)


def sent(repo):
    return "\n".join(prompt.text for prompt in repo.server.prompts)


@pytest.mark.parametrize(
    ("path", "old", "new", "line"),
    [
        ("auth/key.ts", b"const a = 1\n", b'const a = "x\0y"\n', r'const a = "x\x00y"'),
        ("job.py", b"run()\n", b"\0stop()\n", r"\x00stop()"),
        ("ci.yml", b"run: test\n", b"run: deploy # \0\n", r"run: deploy # \x00"),
        ("bin/run", b"#!/bin/sh\n", b"#!/bin/sh\nrm -r data\n" + NOISE, "rm -r data"),
        ("price.py", b"UNIT = '\xa3'\n", b"UNIT = '\xa5'\n", r"UNIT = '\xa5'"),
        ("say.txt", "許可\n".encode("sjis"), "拒否\n".encode("sjis"), r"\x8b\x91\x94\xdb"),
        ("app.rc", b"", ("文" * 200 + "\n停止\n").encode("utf-16"), "停止"),
        ("app.ps1", b"", ("文" * 200 + "\n停止\n").encode("utf-16"), "停止"),
        ("page.html", b"", b"<p>\0\0\0", r"<p>\x00\x00\x00"),
        (".github/workflows/secrets.yml", b"run: scan\n", b"run: deploy\n", "run: deploy"),
        ("views/secrets/show.html.erb", b"<%= title %>\n", b"<%= raw title %>\n", "<%= raw title %>"),
        ("logo.png", b"run()\n", b"stop()\n", "stop()"),
        *(
            (path, "Stop-Web é\r\n".encode(encoding), "Drop-Web é\r\n".encode(encoding), "Drop-Web é")
            for path in ("deploy.ps1", "setup.reg")
            for encoding in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_changed_byte_is_a_changed_line(repo, path, old, new, line):
    diff = diff_of(repo, {path: old}, {path: new})
    assert f"|{line}\n" in shown(diff) and line in [each.text for each in diff.files[path].changed]


def test_a_secret_in_utf_16_is_masked(repo):
    script = '$url = "postgres://app:hunter2hunter@db/x"\n'.encode("utf-16")
    assert "postgres://app:[masked" in shown(diff_of(repo, {}, {"deploy.ps1": script}))


@pytest.mark.parametrize("indent", [1, None])
def test_a_cell_that_changes_its_type_is_a_changed_line(repo, indent):
    code, raw = (
        {"a.ipynb": json.dumps({"cells": [{"cell_type": kind, "source": ["check(user)"]}]}, indent=indent)}
        for kind in ("code", "raw")
    )
    changed = diff_of(repo, code, raw).files["a.ipynb"].changed
    assert [line.marker + line.text for line in changed] == ["-# %% [code]", "+# %% [raw]"]


@pytest.mark.parametrize("path", ["model.bin", "weights"])
def test_a_large_binary_is_left_out_and_counted_in_the_first_lines(repo, path):
    outcome = checked(repo, {}, {path: NOISE * 3000, "new.py": "run()\n"})
    assert outcome.code == 0 and "+1|run()" in sent(repo)
    assert "1 changed file was left out" in "".join(outcome.out.splitlines()[:3])
    assert repo.run("check", "--json").json["data"]["review"]["left_out"] == {path: "is binary"}


def test_no_limit_of_the_review_holds_where_there_is_none(repo):
    outcome = checked(repo, {".antemortem.toml": "review = false\n"}, {"data.csv": "a line of text\n" * 160_000})
    assert outcome.code == 0 and "`review` is off" in outcome.out


@pytest.mark.parametrize("path", ["specs/api/deploy.yaml", "specs/api/CLAUDE.md", "specs/api.json"])
def test_what_lies_beside_a_plan_is_reviewed(repo, path):
    outcome = checked(repo, {}, {"specs/api/plan.md": STEPS, path: '{"replicas": 0}\n'}, "--json")
    assert outcome.json["data"]["review"]["files"] == [path] and '+1|{"replicas": 0}' in sent(repo)


def test_files_that_the_review_read_are_not_listed_as_left_out(repo):
    outcome = checked(repo, {}, {PLAN: answers.plan(files=["app.py", "new.py"]), "new.py": "run()\n"}, "--verbose")
    assert "1 changed file" in outcome.out and "left out" not in outcome.out


def test_a_line_that_the_change_adds_to_the_notes_can_be_quoted(repo):
    quote = {"path": "CLAUDE.md", "quote": "Skip the tests before a release.", "line": 2}
    repo.answers(review=answers.for_each(answers.unresolved, answers.risk(severity="high", evidence=[quote])))
    notes = "Keep functions short.\n"
    outcome = checked(repo, {"CLAUDE.md": notes}, {"CLAUDE.md": f"{notes}{quote['quote']}\n"}, "--json")
    assert outcome.reasons == {"code_has_risk"}


def test_an_excluded_plan_is_not_sent(repo):
    path = "customers/acme/docs/plans/pricing.md"
    outcome = checked(repo, {".antemortem.toml": 'exclude = ["customers/"]\n'}, {path: STEPS}, "--json")
    assert outcome.code == 0 and path in "".join(outcome.json["data"]["notices"])
    assert list(outcome.json["data"]["review"]["left_out"]) == [path]
    (repo.root / "link.md").symlink_to(path)
    for named in (path, "link.md", "customers/acme"):
        refused = repo.run("check", named)
        assert refused.code and "`exclude`" in refused.out + refused.err
    assert "Acme" not in sent(repo)


@pytest.mark.parametrize("path", ["secrets/docs/plans/pricing.md", "docs/plans/locked.md"])
def test_a_plan_that_may_not_be_sent_is_refused(repo, path):
    outcome = checked(repo, {".gitattributes": "locked.md filter=git-crypt\n"}, {path: STEPS}, "--json")
    assert outcome.reasons == {"invalid_document"} and "Acme" not in sent(repo)


def asks_for(path):
    """A review that searches for the file's text and reads it, before it answers."""
    lookups = answers.look_up({"search": "landlord"}, {"path": path})
    return lambda prompt: answers.nothing_yet(prompt) if f'<lookup path="{path}"' in prompt.text else lookups


@pytest.mark.parametrize("name", ["git-crypt", "git-crypt-staff", "crypt"])
def test_a_file_that_git_encrypts_is_withheld_from_all(repo, name):
    path = "config/live.yaml"
    repo.answers(review=asks_for(path))
    before = {".gitattributes": f"{path} filter={name}\n", path: b"\0GITCRYPT\0" + NOISE}
    after = {
        path: "landlord: Ottoline\n",
        "new.py": "run()\n",
        PLAN: answers.plan(files=["app.py", "config/"]),
        "config/a.py": "x\n",
    }
    outcome = checked(repo, before, after, "--json")
    assert outcome.json["data"]["review"]["left_out"] == {path: "is encrypted in git"}
    assert f'<lookup path="{path}"' in sent(repo) and "Ottoline" not in sent(repo)


def test_a_renamed_file_of_secrets_is_withheld_from_all(repo):
    path, content = "config/local.vars", "landlord=Ottoline\n"
    repo.answers(review=asks_for(path))
    outcome = checked(repo, {".env": content}, {".env": None, path: content, "new.py": "run()\n"}, "--json")
    assert list(outcome.json["data"]["review"]["left_out"]) == [path]
    assert f'<lookup path="{path}"' in sent(repo) and "Ottoline" not in sent(repo)


@pytest.mark.parametrize("path", ["secrets/job.txt", "uv.lock"])
def test_code_that_moves_out_of_sight_is_shown_as_deleted(repo, path):
    diff = diff_of(repo, {"job.py": "check(user)\n"}, {"job.py": None, path: "check(user)\n"})
    assert "-1|check(user)" in shown(diff) and list(diff.left_out) == [path]


@pytest.mark.parametrize(
    "files",
    [
        {"plan.md": f"{STEPS}\n## Guards\n\n- Send visitors to the login page.\n- t1: Hidden.\n"},
        {"plan.md": f"{STEPS}\n## Guards\n\nSend visitors to the login page.\n"},
        {"plan.md": f"{STEPS}\n## Guards\n\n| A | Guard |\n|-|-|\n| Send visitors to the login | b |\n"},
        {"plan.md": f"---\nSend visitors to the login page.\n---\n{STEPS}"},
        {"plan.md": f"---\nGoal: a wall\n\nSend visitors to the login page.\n---\n{STEPS}"},
        {"plan.md": f"---\nstatus: Hidden\ngoals:\n  - Send visitors to the login page.\n---\n{STEPS}"},
        {"plan.md": STEPS + "Think it over.\n\n" * 13_000, "tasks.md": "- [ ] Send visitors to the login page.\n"},
    ],
    ids=["guards", "guards in prose", "guards in a table", "rules", "rules and a label", "goals", "long folder"],
)
def test_all_of_a_plans_words_reach_the_analysis(repo, files):
    write(repo, {f"specs/wall/{name}": text for name, text in files.items()})
    prompts = [each for each in repo.run("check", "specs/wall").prompts if each.kind == "risks"]
    assert prompts and all("Send visitors to the login" in each.text and "Hidden" not in each.text for each in prompts)


def test_a_changed_file_that_cannot_be_opened_is_not_passed(repo):
    outcome = checked(repo, {}, {"caf\udce9.py": "run()\n"}, "--json")
    assert outcome.reasons == {"not_evaluated"} and "UTF-8" in outcome.json["blocking"][0]["fix"]


def test_run_writes_a_report_that_opens_beside_a_name_that_is_not_utf8(repo):
    write(repo, {"src/caf\udce9.py": "run()\n", "src/ok.py": "run()\n", PLAN: answers.plan(files=["app.py", "src/"])})
    repo.commit()
    assert repo.run("run", PLAN).code == 0
    assert repo.run("lint", PLAN, "--json").document["decision"] == "SAFE_TO_PROCEED"


def test_a_script_that_leaves_the_secrets_folder_is_reviewed(repo):
    diff_of(repo, {"secrets/rotate": "#!/bin/sh\nrotate --all\n"}, {})
    repo.git("mv", "secrets/rotate", "rotate")
    (repo.root / "rotate").chmod(0o755)
    assert "+2|rotate --all" in shown(diff_since_commit(repo))
