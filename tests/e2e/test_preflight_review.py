import pytest

from tests.support import answers
from tests.support.preflight import Clone
from tests.support.project import PLAN

HIGH = {"severity": "high", "path": "feature.py", "quote": "return 'the first feature'", "message": "It is wrong."}
GUARD = "t1: return zero when the count is zero"
GUARDED = answers.SOURCE.replace("    return total /", "    if count == 0:\n        return 0\n    return total /")


@pytest.fixture
def clone(tmp_path):
    return Clone.first(tmp_path)


def attested(clone):
    clone.walk("CONFIRM")
    return clone.do("verify").json["data"]


def resolved(status):
    return [{"id": "f1", "status": status, "reason": "the value is right now"}]


@pytest.mark.parametrize(
    "parts",
    [
        {"manifest": "0" * 16},
        {"examined": "some"},
        {"finding": []},
        {"findings": [HIGH | {"quote": "return 'an invented line'"}]},
        {"findings": [HIGH | {"path": "absent.py"}]},
        {"findings": [{"severity": "low", "unit": "u1", "message": "No quote."}]},
        {"resolutions": resolved("fixed")},
    ],
)
def test_an_unsound_submission_is_refused_and_records_nothing(clone, parts):
    clone.start()
    refused = clone.submit(**parts)
    assert refused.code == 1 and refused.json["next"]["command"]
    status = clone.do("status").json
    assert (status["state"], status["data"]["open_findings"]) == ("REVIEW", [])


def test_a_high_finding_outlives_silence_and_restarts_until_a_commit_fixes_it(clone):
    clone.start()
    assert clone.submit(findings=[HIGH]).reasons == {"high_finding"}
    assert clone.submit(resolutions=resolved("fixed")).code == 1
    clone.change("feature.py", "def feature():\n    return 2\n")
    clone.start()
    assert clone.submit(resolutions=[]).reasons == {"high_finding"}
    assert clone.submit(resolutions=resolved("fixed")).json["state"] == "DOCS"


def test_a_reset_to_before_the_fix_opens_the_finding_again(clone):
    clone.start()
    clone.submit(findings=[HIGH])
    clone.change("feature.py", "def feature():\n    return 2\n")
    assert clone.submit(resolutions=resolved("fixed")).json["state"] == "DOCS"
    clone.git("reset", "-q", "--hard", "HEAD~1")
    assert clone.submit(resolutions=[]).reasons == {"high_finding"}


def test_the_docs_stage_cannot_call_an_accepted_finding_fixed(clone):
    clone.start()
    clone.submit(findings=[HIGH])
    clone.submit(resolutions=resolved("accepted"))
    assert clone.submit(resolutions=resolved("fixed")).code == 1


def test_an_accepted_finding_is_a_gap(clone):
    clone.start()
    clone.submit(findings=[HIGH])
    clone.submit(findings=[HIGH], resolutions=resolved("accepted"))
    assert any("feature.py:2" in gap for gap in attested(clone)["gaps"])


def test_a_finding_on_deleted_lines_is_placed_in_the_base_and_counted(clone):
    clone.change("app.py", answers.SOURCE.replace("    with LOCK:\n    ", ""))
    clone.start()
    clone.submit(findings=[{"severity": "low", "path": "app.py", "quote": "-    with LOCK:", "message": "A race."}])
    review = attested(clone)["attestation"]["stages"]["review"]
    assert (review["findings"][0]["place"], review["units"]) == ("app.py:11 (deleted)", {"cited": 1, "clean": 1})


def test_an_adopted_guard_has_to_be_shown_in_the_code(clone):
    clone.answers(classification=answers.NEEDS_GUARD)
    clone.plan(guards=[GUARD])
    clone.write("antemortem/summary.json", f'{{"guard": "{GUARD}"}}')
    clone.change("app.py", answers.SOURCE + "# touched\n")
    clone.walk("REVIEW")

    def answer(status, **more):
        return clone.submit(guards=[{"id": "g1", "status": status, **more}])

    assert clone.submit(guards=[]).code == 1
    for path in (PLAN, "./antemortem/../antemortem/summary.md", "antemortem/summary.json"):
        assert answer("present", path=path, quote=GUARD).code == 1
    assert answer("deferred", reason="in the next change").code == 1
    assert answer("missing").reasons == {"guard_not_kept"}
    clone.change("app.py", GUARDED)
    clone.walk("REVIEW")
    assert answer("present", path="app.py", quote="if count == 0:").json["state"] == "DOCS"


@pytest.mark.parametrize("line", [0, 2])
def test_a_guards_quote_that_stands_nine_times_means_the_one_in_the_diff_or_is_refused(clone, line):
    others = "".join(f"def other{n}(count):\n    if count == 0:\n        return {n}\n" for n in range(8))
    clone.change("app.py", others + answers.SOURCE)
    clone.git("push", "-q", "origin", "work:main")
    clone.answers(classification=answers.NEEDS_GUARD)
    clone.plan(guards=[GUARD])
    present = [{"id": "g1", "status": "present", "path": "app.py", "quote": "if count == 0:", "line": line}]
    clone.change("app.py", others + answers.SOURCE + "# touched\n")
    clone.walk("REVIEW")
    assert "several places" in clone.submit(guards=present).json["error"]["message"]
    clone.change("app.py", others + GUARDED)
    clone.walk("REVIEW")
    clone.submit(guards=present)
    [guard] = attested(clone)["attestation"]["stages"]["review"]["guards"]
    assert guard["place"] == f"app.py:{24 + GUARDED.splitlines().index('    if count == 0:') + 1}"


def test_a_file_that_is_not_shown_is_reviewed_again_when_it_changes(clone):
    clone.change("logo.png", b"\0\1")
    clone.walk("GATE")
    clone.change("logo.png", b"\0\2")
    assert clone.start().json["state"] == "REVIEW"


def test_a_submodule_is_a_unit_whatever_git_is_told_to_ignore(clone):
    clone.git("config", "diff.ignoreSubmodules", "all")
    (clone.root / "lib").mkdir()
    clone.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    clone.git("commit", "-q", "--allow-empty", "-m", "Add lib")
    clone.start()
    assert [unit["path"] for unit in clone.do("context").json["data"]["units"]] == ["feature.py", "lib"]


def test_a_plan_without_its_code_defers_its_guard_visibly(clone):
    clone.answers(classification=answers.NEEDS_GUARD)
    clone.plan(guards=[GUARD])
    clone.commit()
    clone.walk("REVIEW")
    clone.submit(guards=[{"id": "g1", "status": "deferred", "reason": "in the next change"}])
    assert any("in the next change" in gap for gap in attested(clone)["gaps"])


def test_secrets_and_keys_stay_out_of_the_context(clone):
    body = [f"HIDDENmaterial{number:04}AAAA" for number in range(20)]
    key = "\n".join(["KEY = '''", "-----BEGIN PRIVATE KEY-----", *body, "-----END PRIVATE KEY-----", "'''\n"])
    clone.git("switch", "-q", "main")
    clone.write("secrets/old.txt", "HIDDEN\n" * 9)
    clone.change("keys.py", key)
    clone.git_push("main")
    clone.git("switch", "-qc", "keys")
    clone.git("mv", "secrets/old.txt", "moved.txt")
    clone.write("moved.txt", "HIDDEN\n" * 10)
    clone.write("deep/.env", "TOKEN=HIDDEN\n")
    clone.change("keys.py", key.replace("0010", "9999"))
    clone.start()
    context = clone.do("context")
    assert "HIDDEN" not in context.out + (clone.root / ".antemortem/preflight/context.txt").read_text()
    assert [unit["path"] for unit in context.json["data"]["units"]] == ["deep/.env", "keys.py", "moved.txt"]
    finding = {"severity": "high", "unit": "u1", "message": "A secret is committed."}
    assert clone.submit(findings=[finding]).reasons == {"high_finding"}


def test_every_kind_of_change_is_a_unit(clone):
    clone.write("logo.png", b"\0\1")
    clone.write("empty file", "")
    clone.write("patch.txt", "diff --git a b\nindex 1..2\n@@ -1 +1 @@\nno end")
    (clone.root / ".antemortem.toml").chmod(0o755)
    (clone.root / "app.py").unlink()
    (clone.root / "app.py").symlink_to("feature.py")
    clone.commit()
    clone.start()
    units = [(unit["path"], bool(unit["diff"])) for unit in clone.do("context").json["data"]["units"]]
    texts = [("app.py", True), ("feature.py", True), ("patch.txt", True)]
    assert units == sorted([*texts, (".antemortem.toml", False), ("empty file", False), ("logo.png", False)])
    assert any("logo.png" in gap for gap in attested(clone)["gaps"])


def test_a_diff_over_the_limit_is_refused_until_policy_excludes_the_file(clone):
    clone.change("big.data", "a generated line\n" * 20_000)
    assert clone.walk().code == 1
    clone.change(".antemortem.toml", 'exclude = ["*.data"]\n' + (clone.root / ".antemortem.toml").read_text())
    assert any("big.data" in gap for gap in attested(clone)["gaps"])
