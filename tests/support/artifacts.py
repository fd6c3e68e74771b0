"""Writing, editing and linting the report of the `repo` fixture's plan."""

import json
from pathlib import Path

from tests.support.answers import REMEDY, classification, ghost, real, risks
from tests.support.project import PLAN

REPORT = "antemortem/summary.json"
OFFERED = f"t1: {REMEDY}"
OWN_WORDS = "t1: return zero when the count is zero"
FIXTURES = Path(__file__).parents[1] / "fixtures" / "reports"
FORMATS = FIXTURES.with_name("formats")


def analyse(repo, *flags, **by_kind):
    repo.answers(**{"classification": classification(real("t1", "medium"), ghost("t2")), "risks": risks(), **by_kind})
    outcome = repo.run("run", PLAN, *(flags or ("--premortem", "--follow")))
    assert outcome.code == 0, outcome.err


def edit(repo, change):
    report = json.loads((repo.root / REPORT).read_text())
    change(report)
    repo.write(REPORT, json.dumps(report))


def forge(repo, change):
    """Edits the list of risks, and takes out the views that would give the edit away."""

    def without_views(report):
        change(report["risks"])
        del report["classifications"], report["new_traps"], report["risk_register"]

    edit(repo, without_views)


def place(outcome, id):
    return next(each["citation"] for each in outcome.document["classifications"] if each["id"] == id)


def lint(repo):
    return repo.run("lint", PLAN, "--json")


def states(outcome):
    return {each["item"]: each["state"] for each in outcome.document["report"]["citations"]}


def refused_by_both(repo):
    linted, verified = lint(repo), repo.check("--verify")
    assert (linted.code, verified.code) == (1, 4)
    assert verified.document["decision"] is None
    assert [each["fix"] for each in linted.json["blocking"]] == [
        each["fix"] for each in verified.json["blocking"] if each["reason"] == "invalid_document"
    ]
    return linted


def first(**fields):
    return lambda report: report["classifications"][0].update(fields)


def older(repo, version):
    return repo.write(REPORT, (FIXTURES / f"antemortem-{version}.json").read_bytes())
