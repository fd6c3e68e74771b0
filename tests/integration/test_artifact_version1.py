"""Reports and stored records of format version 1, through the command line."""

import json

import pytest

from antemortem_action.digest import digest
from antemortem_action.evidence.anchors import lines_hash
from tests.support import answers
from tests.support.answers import REMEDY, SOURCE, classification, real
from tests.support.artifacts import FORMATS, OWN_WORDS, REPORT, edit, first, lint, refused_by_both, states
from tests.support.project import PLAN

# The lines that version 1 offered for the three blockers of the samples.
PASTED = [f"t1: {REMEDY}", f"t_new_9188: {REMEDY}", "r5776: Skip idle keys in the summary."]
NO_EVIDENCE = {"evidence": [], "citation": None, "evidence_hash": None, "evidence_snippet": None}


@pytest.fixture
def saved(repo):
    repo.plan(guards=PASTED)
    repo.write(REPORT, (FORMATS / "document-1.json").read_bytes())
    return repo


def row(**fields):
    return lambda report: report["risk_register"][0].update(fields)


def blocked(outcome):
    return {each["item"]: each["reason"] for each in outcome.json["blocking"]}


def test_a_report_that_passed_still_does(saved):
    assert f"{PLAN}: ok (citations: 4 intact; decision: PROCEED_WITH_GUARDS)" in saved.run("lint", PLAN).out
    verified = saved.check("--verify")
    assert (verified.code, verified.prompts, verified.document["format_version"]) == (0, [], 2)
    assert saved.run("report", REPORT, "--json").json["data"]["passed"]


def test_its_own_words_were_never_judged_and_a_new_run_is_the_way_on(saved):
    saved.plan(guards=[OWN_WORDS, PASTED[2]], waivers=["t_new_9188: the job runs while nobody writes"])
    assert (lint(saved).code, blocked(saved.check("--verify"))) == (0, {"t1": "guard_not_adopted"})
    saved.answers(classification=answers.NEEDS_GUARD)
    assert saved.run("run", PLAN, "--premortem", "--follow").code == 0
    assert saved.check("--verify").code == 0


def test_a_high_row_blocks_whatever_its_likelihood_until_its_guard_is_pasted(saved):
    saved.plan(guards=PASTED[:2])
    edit(saved, row(likelihood="low"))
    [blocker] = saved.check("--verify").json["blocking"]
    saved.plan(guards=[*PASTED[:2], blocker["paste"].removeprefix("- ")])
    assert (blocker["item"], saved.check("--verify").code) == ("r5776", 0)


def test_a_row_that_repeats_a_finding_is_one_risk_with_it(saved):
    saved.plan(guards=PASTED[:2])
    edit(saved, row(trap="t1", evidence=[], citation=None))
    verified = saved.check("--verify")
    assert (verified.code, verified.item("t1")["also_ids"]) == (0, ["r5776"])


def test_its_decision_is_checked_by_the_rules_of_its_time(saved):
    edit(saved, row(trap="t1", mitigation=None, status="UNMITIGATED"))
    edit(saved, lambda report: [report.update(decision="DO_NOT_PROCEED"), report["premortem"].update(verdict="FAIL")])
    linted = lint(saved)
    assert (linted.code, linted.document["decision"]) == (0, "PROCEED_WITH_GUARDS")
    assert linted.document["report"]["recorded_decision"] == "DO_NOT_PROCEED"


def test_a_high_finding_that_its_critic_doubted_has_no_quote_and_still_needs_its_guard(saved):
    edit(saved, first(label="UNRESOLVED", doubted=True, **NO_EVIDENCE))
    edit(saved, lambda report: report["critic_results"][1].update(status="WEAKENED"))
    edit(saved, lambda report: report.update(decision="NEEDS_MORE_EVIDENCE"))
    assert (lint(saved).code, saved.check("--verify").code) == (0, 0)
    saved.plan(guards=PASTED[2:], waivers=["t_new_9188: the job runs while nobody writes"])
    assert blocked(saved.check("--verify")) == {"t1": "guard_not_adopted"}


EDITS = {
    "decision": lambda report: report.update(decision="SAFE_TO_PROCEED"),
    "verdict": lambda report: report["premortem"].update(verdict="PASS"),
    "remediation": first(remediation="None"),
    "status": row(status="ACCEPTED"),
    "citation": first(citation="app.py:3"),
    "hash": first(evidence_hash="sha256:" + "0" * 64),
    "snippet": first(evidence_snippet="pass"),
    "no evidence": first(**NO_EVIDENCE),
    "trap not labelled": lambda report: report["classifications"].pop(),
    "no id": lambda report: report["classifications"][0].pop("id"),
    "wrong type": lambda report: report.update(risk_register=[7]),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_by_hand_is_still_caught(saved, name):
    edit(saved, EDITS[name])
    assert len(refused_by_both(saved).json["blocking"]) == 1


def test_a_secret_that_it_quotes_is_masked_and_still_verifies(saved):
    line = '    return total / count  # "postgres://app:hunter2hunter2@db/totals"'
    saved.write("app.py", SOURCE.replace("    return total / count", line))

    def quote_it(report):
        for item in (report["classifications"][0], report["risk_register"][0]):
            item["evidence"][0].update(snippet=line, hash=lines_hash([line]))
        report["classifications"][0].update(evidence_snippet=line, evidence_hash=lines_hash([line]))

    edit(saved, quote_it)
    linted = lint(saved)
    assert (linted.code, states(linted)["t1"]) == (0, "intact")
    assert "hunter2" not in linted.out + saved.run("report", REPORT, "--format", "html").out


def test_a_whole_check_is_rendered_and_compared_unless_it_was_edited(saved):
    whole = json.loads((FORMATS / "report-1.json").read_text())
    saved.write("whole.json", json.dumps(whole))
    data = saved.run("report", "whole.json", "--json").json["data"]
    assert (data["passed"], data["decision"]) == (False, "PROCEED_WITH_GUARDS")
    assert all(blocker["item"] in data["content"].replace("\\", "") for blocker in whole["blocking"])
    assert saved.run("diff", "whole.json", REPORT, "--json").json["state"] == "SAME"
    whole["documents"][0]["decision"] = "SAFE_TO_PROCEED"
    saved.write("whole.json", json.dumps(whole))
    assert saved.run("report", "whole.json").code == 1


@pytest.fixture
def stored(repo):
    repo.write(".antemortem/.gitignore", "*\n")
    repo.write(f".antemortem/answers/{digest(PLAN)[:12]}-a0fb17cc-0.json", (FORMATS / "record-1.json").read_bytes())
    return repo


def test_a_record_hands_on_its_open_blockers_to_a_milder_analysis(stored):
    stored.answers(classification=classification(answers.unresolved("t1"), answers.ghost("t2")))
    for _ in range(2):
        assert {"t1", "t_new_9188", "r5776"} <= blocked(stored.check()).keys()
    stored.plan(guards=PASTED)
    assert stored.check().code == 0


def test_a_record_keeps_a_guard_with_the_trap_that_it_was_written_for(stored):
    stored.plan(traps=answers.TRAPS[::-1], guards=[OWN_WORDS])
    own_line = answers.for_each(lambda id: answers.ghost(id, [answers.step(OWN_WORDS)]))
    stored.answers(classification=classification(real("t1", evidence=[answers.LOCKING]), real("t2")), guards=own_line)
    checked = stored.check()
    assert (checked.item("t1")["guard"], checked.item("t2")["guard"]["written_id"]) == (None, "t1")
    assert blocked(checked)["t1"] == "guard_not_adopted"
