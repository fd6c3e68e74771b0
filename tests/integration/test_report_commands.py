"""`diff` and `report`."""

import json

import pytest

from tests.support import answers
from tests.support.answers import SOURCE, classification, ghost, new_trap, real, risk, risks
from tests.support.artifacts import FIXTURES, REPORT, analyse, edit, forge
from tests.support.project import PLAN


def keep(repo, name):
    repo.write(name, (repo.root / REPORT).read_bytes())


def whole(repo):
    repo.write("whole.json", json.dumps(repo.check().json["data"]))


def moved(items):
    return {
        item["id"]: (item["change"], {shift["field"]: (shift["before"], shift["after"]) for shift in item["shifts"]})
        for item in items
    }


def test_diff_shows_labels_severities_critic_rows_and_the_decision(repo):
    analyse(
        repo,
        classification=classification(real("t1", "low"), ghost("t2"), new_traps=[new_trap(severity="low")]),
        risks=risks(risk(severity="low")),
    )
    keep(repo, "a.json")
    labels = classification(real("t1", remediation=""), real("t2", "medium"))
    analyse(repo, "--premortem", "--critic", "--fresh", classification=labels, risks=risks(risk(severity="medium")))
    outcome = repo.run("diff", "a.json", REPORT, "--json")
    diff, findings = outcome.document, moved(outcome.document["findings"])
    assert (outcome.code, outcome.json["state"]) == (0, "DIFFERENT")
    assert (diff["decision_before"], diff["decision_after"]) == ("PROCEED_WITH_GUARDS", "DO_NOT_PROCEED")
    assert findings["t1"][1]["severity"] == ("low", "high")
    assert findings["t1"][1]["remediation"] == ("proposed", "missing")
    assert (findings["t2"][1]["label"], findings["t2"][1]["critic"]) == (("GHOST", "REAL"), (None, "CONFIRMED"))
    assert [change for change, _ in findings.values()] == ["changed", "changed", "removed"]
    assert [shifts["status"] for _, shifts in moved(diff["risk_register"]).values()] == [("ACCEPTED", "UNMITIGATED")]
    assert "GHOST -> REAL" in repo.run("diff", "a.json", REPORT).out


def test_diff_follows_a_trap_that_was_renumbered(repo):
    analyse(repo)
    keep(repo, "a.json")
    repo.plan(traps=answers.TRAPS[::-1])
    analyse(repo, classification=classification(ghost("t1"), real("t2", "medium")))
    assert repo.run("diff", "a.json", REPORT, "--json").json["state"] == "SAME"


def test_diff_reads_older_artifacts_and_whole_reports(repo):
    before, after = FIXTURES / "antemortem-0.4.0.json", FIXTURES / "antemortem-0.11.2-critic.json"
    findings = moved(repo.run("diff", before, after, "--json").document["findings"])
    assert (findings["t1"][1], findings["t_new_1"][0]) == ({"critic": (None, "CONFIRMED")}, "removed")
    analyse(repo)
    whole(repo)
    assert repo.run("diff", REPORT, "whole.json", "--json").json["state"] == "SAME"
    assert moved(repo.run("diff", before, "whole.json", "--json").document["findings"]).keys() == {"t1", "t_new_1"}


def test_diff_shows_a_risk_that_has_no_plan(repo):
    (repo.root / PLAN).unlink()
    repo.write(".antemortem.toml", 'review = "always"\n')
    repo.commit()
    repo.write("app.py", SOURCE.replace("total / count", "count / total"))
    repo.write("../a.json", json.dumps(repo.run("check", "--json").json["data"]))
    repo.answers(review=risks(risk(severity="high", evidence=[answers.DIVISION | {"quote": "return count / total"}])))
    repo.write("../b.json", json.dumps(repo.run("check", "--json", "--fresh").json["data"]))
    [(change, shifts)] = moved(repo.run("diff", "../a.json", "../b.json", "--json").document["findings"]).values()
    assert (change, shifts["severity"]) == ("added", (None, "high"))


def test_diff_pairs_the_plans_of_whole_reports_by_path(repo):
    whole(repo)
    repo.write("antemortem/second.md", answers.plan())
    repo.write("both.json", json.dumps(repo.run("check", "--json").json["data"]))
    documents = repo.run("diff", "whole.json", "both.json", "--json").json["data"]["documents"]
    assert {each["path"]: each["change"] for each in documents} == {"antemortem/second.md": "added", PLAN: "same"}
    assert repo.run("diff", FIXTURES / "antemortem-0.4.0.json", "both.json").code == 1


@pytest.mark.parametrize("form", ["markdown", "html", "sarif"])
def test_report_renders_the_lines_of_today(repo, form):
    analyse(repo)
    repo.write("app.py", "import os\n" + SOURCE)
    printed = repo.run("report", REPORT, "--format", form)
    assert (printed.code, repo.run("report", REPORT, "--format", form, "--output", "out/x").code) == (0, 0)
    for text in (printed.out, (repo.root / "out/x").read_text()):
        if form == "sarif":
            results = json.loads(text)["runs"][0]["results"]
            places = [each["physicalLocation"] for result in results for each in result["relatedLocations"]]
            assert 8 in [place["region"]["startLine"] for place in places]
        else:
            assert "app.py:8" in text


@pytest.mark.parametrize(
    "spoil",
    [
        lambda repo: repo.write("app.py", SOURCE.replace("with LOCK:", "if amount:")),
        lambda repo: repo.plan(spec="Something else entirely, in another module."),
        lambda repo: edit(repo, lambda report: report.update(decision="SAFE_TO_PROCEED")),
        lambda repo: repo.write(f"{REPORT}.failed", "The last run failed."),
    ],
    ids=["stale", "plan edited", "decision edited", "failed run"],
)
def test_report_claims_no_pass_that_lint_would_refuse(repo, spoil):
    analyse(repo)
    assert repo.run("report", REPORT, "--json").json["data"]["passed"]
    spoil(repo)
    data = repo.run("report", REPORT, "--json").json["data"]
    assert (data["passed"], data["decision"]) == (False, None)


def test_report_finds_the_plan_of_a_copy_and_refuses_without_one(repo):
    analyse(repo)
    keep(repo, "copy.json")
    assert repo.run("report", "copy.json", "--json").json["data"]["passed"]
    (repo.root / PLAN).unlink()
    assert repo.run("report", "copy.json").code == 1


def test_a_whole_report_is_rendered_as_recorded_unless_its_decision_was_edited(repo):
    repo.answers(classification=answers.STOPPED)
    whole(repo)
    (repo.root / PLAN).unlink()
    data = repo.run("report", "whole.json", "--json").json["data"]
    assert (data["passed"], data["decision"]) == (False, "DO_NOT_PROCEED")
    repo.write("whole.json", (repo.root / "whole.json").read_text().replace("DO_NOT_PROCEED", "SAFE_TO_PROCEED"))
    assert repo.run("report", "whole.json").code == 1


@pytest.mark.parametrize("target", [PLAN, REPORT])
def test_report_does_not_write_over_its_own_input(repo, target):
    analyse(repo)
    before = (repo.root / target).read_bytes()
    assert repo.run("report", REPORT, "--output", target).code == 2
    assert (repo.root / target).read_bytes() == before


@pytest.mark.parametrize("name", ["absent.json", "app.py", "package.json", "antemortem"])
def test_a_file_that_is_no_report_is_named(repo, name):
    repo.write("package.json", '{"name": "x"}')
    for outcome in (repo.run("report", name), repo.run("diff", name, name)):
        assert (outcome.code, name in outcome.err) == (1, True)


def test_text_from_a_report_issues_no_command_and_no_escape(repo):
    analyse(repo)
    keep(repo, "a.json")
    hostile = "x\n::error::boom ##[error] \x1b[31m"
    forge(repo, lambda risks: risks[0].update(id=hostile, statement=hostile, note=hostile, severity="low"))
    for arguments in (
        ("diff", "a.json", REPORT),
        ("lint", PLAN),
        ("report", REPORT),
        ("report", REPORT, "--format=html"),
    ):
        text = repo.run(*arguments).out
        assert "boom" in text
        assert not any(mark in text for mark in ("\n::", "##[", "\x1b"))
