import json
import re
from datetime import datetime
from pathlib import Path

import click
import jsonschema
import pytest

from antemortem_action.gate.report import AnalystResult, Blocker, DocumentReport, Gap, Report, ReviewReport, Turn
from antemortem_action.plan.model import Trap
from antemortem_action.plan.places import DESCRIPTION
from antemortem_action.render.annotations import annotations
from antemortem_action.render.html import html
from antemortem_action.render.markdown import comment
from antemortem_action.render.sarif import sarif
from antemortem_action.render.schema import schema
from antemortem_action.render.terminal import terminal
from antemortem_action.render.transcript import transcript
from tests.support import reports

ROOT = Path(__file__).parents[2]
NOW = datetime(2027, 1, 2)
every_report = pytest.mark.parametrize(
    "build", [*reports.TYPICAL.values(), lambda: reports.saying("a [b](1) {0} é")], ids=[*reports.TYPICAL, "odd"]
)


def places(report):
    return [(each.level, each.path, each.start_line, each.end_line) for each in annotations(report)]


def test_without_changed_code_risks_are_annotated_on_their_lines_with_blockers_first():
    assert places(reports.needs_guards()) == [
        ("failure", "shop/session.py", 41, 42),
        ("failure", "shop/cart.py", 18, 18),
        ("warning", "shop/session.py", 41, 42),
        ("warning", reports.PLAN, 8, 8),
    ]


def test_with_changed_code_a_line_of_the_base_is_never_annotated():
    assert places(reports.reviewed()) == [
        ("failure", "shop/cart.py", 18, 18),
        ("failure", "shop/audit.py", 9, 9),
        ("warning", reports.PLAN, 16, 16),
        ("warning", reports.PLAN, 8, 8),
    ]


@pytest.mark.parametrize("report", [reports.reviewed(advisory=True), reports.overridden()])
def test_a_check_that_does_not_fail_has_no_failure_annotation(report):
    assert {level for level, *_ in places(report)} == {"warning"}


def test_sarif_puts_a_risk_of_the_plan_on_the_plan_and_one_of_the_review_on_the_code():
    def lines(locations):
        found = [each["physicalLocation"] for each in locations]
        return [(each["artifactLocation"]["uri"], each["region"]["startLine"]) for each in found]

    planned, coded = (
        json.loads(sarif(each))["runs"][0]["results"][0] for each in (reports.needs_guards(), reports.reviewed())
    )
    assert lines(planned["locations"]) == [(reports.PLAN, 14)]
    assert lines(planned["relatedLocations"]) == [("shop/session.py", 41)]
    assert lines(coded["locations"]) == [("shop/cart.py", 18)]


def test_a_plan_that_is_a_folder_is_annotated_in_its_files():
    gap = Gap(task="review", cause="It timed out.", fix="Run again.", kind="environment")
    traps = [Trap("t1", "A trap", 4, path="specs/a/spec.md")]
    plan = reports.document(
        path="specs/a", guards_path="specs/a/plan.md", traps=traps, risks=reports.risks()[:4], gaps=[gap]
    )
    report = reports.gated(plan, review=ReviewReport(skipped="No review."))
    assert {(path, line) for _, path, line, _ in places(report)} == {("specs/a/spec.md", 4), ("specs/a/plan.md", 1)}
    assert "in `specs/a/plan.md`:" in comment(report, None)


def test_a_plan_that_is_gone_says_so_and_is_not_annotated():
    report = reports.gated(reports.document(state="gone"), review=ReviewReport())
    assert report.blocking and places(report) == []
    assert f"{reports.PLAN} (gone from this change)" in terminal(report, color=False, width=100)


def test_a_description_is_neither_annotated_nor_linked():
    risk = reports.risks()[0]
    risk.evidence = [reports.citation(DESCRIPTION, 2, "Rotate the ids.", revision="plan")]
    report = reports.gated(reports.document(path=DESCRIPTION, risks=[risk]))
    assert places(report) == []
    assert DESCRIPTION not in "".join(re.findall(r"https\S+", comment(report, reports.LINKS)))
    assert "in the pull request's description:" in comment(report, None)


def test_unverified_finding_and_problem_are_annotated_on_the_plan():
    assert ("failure", reports.PLAN, 15, 15) in places(reports.stopped())
    assert [each for each in places(reports.not_evaluated()) if "c.md" in each[1]] == [
        ("failure", "antemortem/c.md", 22, 22)
    ]


def test_passing_report_has_no_failure_annotation():
    assert {level for level, *_ in places(reports.guarded())} == {"notice", "warning"}


def test_returned_ghost_is_annotated_on_its_line_or_else_on_its_plan():
    report = reports.returned_ghost()
    assert places(report) == [("warning", "shop/csrf.py", 12, 12)]
    assert reports.PLAN in annotations(report)[0].message
    report.returned_ghosts[0].line = None
    assert places(report) == [("warning", reports.PLAN, 1, 1)]


def test_repeated_quote_and_huge_text_give_one_annotation_within_the_limits():
    risk = reports.risks()[0]
    risk.evidence *= 3
    risk.statement = risk.note = "会" * 100_000
    (only,) = annotations(reports.gated(reports.document(risks=[risk])))
    assert len(only.title) <= 255
    assert len(only.message) <= 4096


@every_report
def test_sarif_follows_its_schema(build):
    log = json.loads(sarif(build()))
    jsonschema.validate(log, json.loads((ROOT / "tests/fixtures/sarif/sarif-2.1.0-rtm.5.json").read_bytes()))
    (run,) = log["runs"]
    assert len(run["results"]) == len(annotations(build()))
    assert {result["ruleId"] for result in run["results"]} <= {rule["id"] for rule in run["tool"]["driver"]["rules"]}


def test_sarif_of_a_run_that_evaluated_nothing_is_not_a_clean_run():
    report = Report(blocking=[Blocker(reason="not_evaluated", message="No list of files.", fix="Run again.")])
    (invocation,) = json.loads(sarif(report))["runs"][0]["invocations"]
    assert not invocation["executionSuccessful"]
    assert invocation["toolExecutionNotifications"]


def test_sarif_fingerprint_survives_a_move_of_the_lines():
    moved = reports.needs_guards()
    moved.documents[0].traps[0] = Trap("t1", "Moved down", 90)
    before, after = (json.loads(sarif(each))["runs"][0]["results"][0] for each in (reports.needs_guards(), moved))
    assert before["locations"] != after["locations"]
    assert before["partialFingerprints"] == after["partialFingerprints"]


def test_published_schema_has_not_drifted():
    published = json.loads((ROOT / "docs/report.schema.json").read_bytes())
    assert published == json.loads(schema()), "python -m antemortem_action.render.schema > docs/report.schema.json"


@every_report
def test_report_and_its_documents_follow_the_published_schema(build):
    validator = jsonschema.Draft202012Validator(json.loads(schema()))
    for root in (build(), *build().documents):
        validator.validate(root.model_dump(mode="json"))
    assert not validator.is_valid({"format": "antemortem-document", "path": "a.md", "decision": "FINE"})


def test_html_numbers_the_quoted_lines_in_their_context():
    page = html(reports.needs_guards())
    assert "<div><span>39</span><code>def refresh(" in page
    assert '<div class="cited"><span>42</span>' in page
    assert "<div><span>43</span>" in page


def test_html_links_all_lead_somewhere_on_the_page():
    page = html(reports.needs_guards())
    targets = [link.split('"')[0] for link in page.split('href="#')[1:]]
    assert len(targets) == 5
    assert all(page.count(f'id="{target}"') == 1 for target in targets)


def test_narrow_terminal_wraps_prose_but_no_paste_line():
    report = reports.needs_guards()
    lines = terminal(report, color=False, width=40).split("\n")
    assert [line for line in lines if len(line) > 40][:2] == [each.paste for each in report.blocking]
    assert all(line.startswith("- ") for line in lines if len(line) > 40)


def test_verbose_terminal_holds_what_the_short_one_leaves_out():
    report = reports.reviewed()
    short, long = (terminal(report, color=False, width=110, verbose=verbose) for verbose in (False, True))
    assert short.startswith("Antemortem failed") and "--verbose" in short
    assert "Rotation invalidates" not in short
    assert all(risk.statement in long and risk.deciding[0][:60] in long for risk in report.documents[0].risks)


def test_lesser_risks_do_not_lengthen_the_terminal_without_end():
    lesser = [reports.risks()[2].model_copy(update={"id": f"r{n}", "statement": "word " * 60}) for n in range(30)]
    report = reports.gated(reports.document(risks=reports.risks() + lesser))
    text = terminal(report, color=False, width=100)
    assert len(text.split()) <= 350
    assert "…" not in text


def test_terminal_without_the_gate_shows_findings_and_no_verdict():
    text = terminal(reports.needs_guards(), color=False, width=100, gate=False)
    assert "t_new_4821" in text
    assert not any(word in text for word in ("failed", "passed", "To pass", "Paste"))


def test_terminal_without_the_gate_still_shows_what_was_not_done():
    assert "no API key" in terminal(reports.not_evaluated(), color=False, width=100, gate=False)


def test_colour_changes_no_text():
    plain, coloured = (terminal(reports.stopped(), color=color, width=80) for color in (False, True))
    assert coloured != plain
    assert click.unstyle(coloured) == plain


def test_transcript_records_an_analyst_that_failed():
    plan = reports.document()
    plan.premortem.analysts[1] = AnalystResult(name=reports.OPERATIONS, perspective="rollout", error="It timed out.")
    plan.premortem.turns[1] = Turn(round=0, analyst=reports.OPERATIONS, error="It timed out.")
    text = transcript(plan, now=NOW)
    assert f"## Failed Analysts\n\n- {reports.OPERATIONS}: It timed out." in text
    assert "| 0 | 3 | 0 | 4 of 4 | WARN |" in text


def test_transcript_without_a_premortem_gives_no_verdict():
    assert "PASS" not in transcript(DocumentReport(path="plan.md"), now=NOW)
