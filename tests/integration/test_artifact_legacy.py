"""Artifacts that the `antemortem` package wrote."""

import hashlib
import json

import pytest

from tests.support.answers import SOURCE
from tests.support.artifacts import REPORT, edit, first, lint, older, place, states
from tests.support.project import PLAN


@pytest.mark.parametrize("version", ["0.11.2", "0.11.2-critic"])
def test_hashes_are_verified_and_anchored_again(repo, version):
    older(repo, version)
    linted = lint(repo)
    assert (linted.code, set(states(linted).values())) == (0, {"intact"})
    assert linted.document["report"]["edited_files"] == []
    repo.write("app.py", "import os\n" + SOURCE)
    linted = lint(repo)
    assert (linted.code, set(states(linted).values())) == (0, {"moved"})
    assert (place(linted, "t2"), linted.document["report"]["edited_files"]) == ("app.py:12-13", ["app.py"])
    repo.write("app.py", SOURCE.replace("with LOCK:", "if True:"))
    assert (lint(repo).code, states(lint(repo))["t2"]) == (1, "changed")


def test_a_snippet_alone_is_verified_and_anchored_again(repo):
    older(repo, "0.4.0")
    edit(repo, first(evidence_snippet="total / count"))
    assert states(lint(repo))["t1"] == "intact"
    repo.write("app.py", SOURCE.replace("def ratio", "# Why.\ndef ratio"))
    assert place(lint(repo), "t1") == "app.py:8"
    repo.write("app.py", SOURCE.replace("total / count", "0"))
    assert states(lint(repo))["t1"] == "changed"


def test_lines_counted_past_a_form_feed_still_verify(repo):
    older(repo, "0.4.0")
    repo.write("app.py", SOURCE.replace("import threading\n", "import threading\n\f"))
    digest = hashlib.sha256(b"    return total / count").hexdigest()
    edit(repo, first(citation="app.py:8", evidence_sha256=digest))
    assert place(lint(repo), "t1") == "app.py:7"


def test_without_quotes_only_bounds_are_checked_and_both_decisions_show(repo):
    older(repo, "0.4.0")
    linted, text = lint(repo), repo.run("lint", PLAN).out
    assert (linted.code, set(states(linted).values())) == (0, {"bounds_only"})
    assert "NEEDS_MORE_EVIDENCE" in text
    assert "PROCEED_WITH_GUARDS" in text
    assert ": ok" not in text
    assert "verified to exist" not in repo.run("report", REPORT).out


def test_a_remediation_of_none_is_decided_by_our_rules(repo):
    older(repo, "0.11.2")
    edit(repo, first(remediation="None"))
    linted = lint(repo)
    assert (linted.code, linted.document["decision"]) == (0, "DO_NOT_PROCEED")
    assert linted.document["report"]["recorded_decision"] == "PROCEED_WITH_GUARDS"


@pytest.mark.parametrize(
    "citation",
    ["app.py:2", "app.py:900", "app.py:0", "app.py:9-7", "other.py:1", f"{PLAN}:1", "a/" * 50_000],
    ids=range(7),
)
@pytest.mark.parametrize("version", ["0.4.0", "0.11.2"])
def test_a_citation_of_nothing_fails(repo, version, citation):
    repo.write("other.py", "LIMIT_OF_KEYS = 3\n")
    older(repo, version)
    edit(repo, first(citation=citation, evidence_hash=None, evidence_snippet=None))
    assert (lint(repo).code, states(lint(repo))["t1"]) == (1, "never_there")


@pytest.mark.parametrize(
    "change",
    [
        first(evidence_snippet="if count == 0: return 0"),
        first(citation=None),
        lambda report: report["classifications"].extend(report["classifications"][:1] * 2),
    ],
    ids=["snippet outside its lines", "no citation", "one id three times"],
)
def test_an_unsound_artifact_fails(repo, change):
    older(repo, "0.11.2")
    edit(repo, change)
    assert lint(repo).code == 1


def test_a_listed_file_that_was_not_loaded_fails(repo):
    older(repo, "0.11.2")
    repo.write("other.py", "LIMIT = 3\n")
    repo.plan(files=["app.py", "other.py"])
    assert lint(repo).code == 1


@pytest.mark.parametrize("version", ["0.4.0", "0.11.2"])
def test_it_never_passes_the_gate_and_lint_says_why(repo, version):
    older(repo, version)
    repo.plan(guards=["t1: return zero when the count is zero"])
    assert "not_evaluated" in repo.check("--verify", "--no-premortem").reasons
    assert lint(repo).document["report"]["verify_would_block"]
    assert json.loads(repo.run("report", REPORT, "--json").out)["data"]["passed"] is False
