"""`lint` and `check --verify` on reports that `run` wrote."""

import json
import random
import subprocess
import sys

import pytest

from antemortem_action.evidence.anchors import lines_hash
from tests.support import answers
from tests.support.answers import SOURCE, classification, ghost, real, step
from tests.support.artifacts import (
    FIXTURES,
    FORMATS,
    OFFERED,
    OWN_WORDS,
    REPORT,
    analyse,
    edit,
    first,
    forge,
    lint,
    place,
    refused_by_both,
    states,
)
from tests.support.project import PLAN


def test_a_fresh_report_lints_and_verifies_without_a_model(repo):
    analyse(repo)
    linted, verified = lint(repo), repo.check("--verify")
    assert states(linted) == {"t1": "intact", "t2": "intact"}
    assert linted.document["report"]["verify_would_block"] == []
    assert f"{PLAN}: ok" in repo.run("lint", PLAN).out
    assert (verified.code, verified.prompts, verified.document["decision"]) == (0, [], "PROCEED_WITH_GUARDS")
    assert verified.document["run_metadata"]["self_reported"]
    assert verified.json["data"]["cost"] == 0


@pytest.mark.parametrize(
    ("source", "citation"),
    [
        ("import os\n" + SOURCE, "app.py:8"),
        (SOURCE.replace("    ", "\t"), "app.py:7"),
        (SOURCE.replace("total / count", "total /\n        count"), "app.py:7-8"),
    ],
)
def test_moved_evidence_is_anchored_again_and_not_called_ok(repo, source, citation):
    analyse(repo)
    repo.write("app.py", source)
    linted = lint(repo)
    assert (linted.code, states(linted)["t1"], place(linted, "t1")) == (0, "moved", citation)
    assert linted.document["report"]["edited_files"] == ["app.py"]
    assert ": ok" not in repo.run("lint", PLAN).out
    assert place(repo.check("--verify"), "t1") == citation


def test_an_edit_beside_the_evidence_passes_and_is_reported(repo):
    analyse(repo)
    repo.write("app.py", SOURCE + "\nLIMIT = 3\n")
    linted = lint(repo)
    assert (linted.code, set(states(linted).values())) == (0, {"intact"})
    assert [problem["level"] for problem in linted.document["problems"]] == ["warning"]
    assert ": ok" not in repo.run("lint", PLAN).out


@pytest.mark.parametrize(
    "source",
    [
        SOURCE.replace("total / count", "total // count"),
        SOURCE.replace("total / count", "total / count if count else 0"),
        SOURCE.replace("return total / count", "# return total / count"),
        SOURCE.replace("total / count", "0") + "\n\ndef mean(total, count):\n    return total / count\n",
    ],
    ids=["rewritten", "quote still inside the line", "commented out", "look-alike elsewhere"],
)
def test_changed_evidence_is_stale(repo, source):
    analyse(repo)
    repo.write("app.py", source)
    linted = refused_by_both(repo)
    assert states(linted)["t1"] == "changed"
    assert linted.item("t1")["evidence"] == []


def test_a_deleted_evidence_file_is_stale(repo):
    analyse(repo)
    (repo.root / "app.py").unlink()
    assert states(refused_by_both(repo)) == {"t1": "changed", "t2": "changed"}


def cite(path, line, text, **more):
    citation = {"path": path, "start": line, "end": line, "quote": text, "snippet": text, "hash": lines_hash([text])}
    return lambda risks: risks[0].update(evidence=[citation | more])


@pytest.mark.parametrize(
    "change",
    [
        cite("app.py", 7, "    return total // max(count, 1)"),
        cite("app.py", 2, ""),
        cite("app.py", 2, "    return total / count"),
        cite("app.py", 900, "    return total / count"),
        cite("other.py", 1, "LIMIT_OF_KEYS = 3"),
        cite(PLAN, 5, answers.SPEC),
        cite("../outside.py", 1, "LIMIT_OF_KEYS = 3"),
        cite("app.py", 7, "    return total / count", quote="if count == 0: return 0"),
        cite("app.py", 7, "    return total / count", snippet="", hash="", quote=""),
    ],
    ids=["invented", "blank", "wrong line", "past the end", "not sent", "plan", "outside", "other quote", "no lines"],
)
def test_a_forged_citation_was_never_there(repo, change):
    repo.write("other.py", "LIMIT_OF_KEYS = 3\n")
    analyse(repo)
    forge(repo, change)
    assert states(refused_by_both(repo))["t1"] == "never_there"


def test_a_receipt_line_does_not_make_the_plan_evidence(repo):
    analyse(repo)
    forge(repo, cite(PLAN, 5, answers.SPEC))
    edit(repo, lambda report: report["receipt"].append({"path": PLAN, "status": "sent", "origin": "followed"}))
    assert states(refused_by_both(repo))["t1"] == "never_there"


EDITS = {
    "decision": lambda report: report.update(decision="SAFE_TO_PROCEED"),
    "pre-mortem verdict": lambda report: report["premortem"].update(verdict="WARN"),
    "gap": lambda report: report["gaps"].append(
        {"task": "critic", "cause": "Down.", "fix": "Wait.", "kind": "content"}
    ),
    "label in a view": first(label="GHOST"),
    "citation in a view": first(citation="app.py:3"),
    "hash in a view": first(evidence_hash="sha256:" + "0" * 64),
    "status in a view": lambda report: report["risk_register"][0].update(status="MITIGATED"),
    "shorter view": lambda report: report["classifications"].pop(),
    "resolution": lambda report: report["risks"][0].update(resolution="handled"),
    "another plan": lambda report: report.update(path="antemortem/other.md"),
    "newer format": lambda report: report.update(format_version=3),
    "older format": lambda report: report.update(format_version=1),
    "wrong type": lambda report: report["risks"][0].update(label="MAYBE"),
    "half a character": lambda report: report["risks"][0].update(note="\ud800"),
    "disguised as older": lambda report: [report.pop("format"), report.update(decision="SAFE_TO_PROCEED")],
}
FORGERIES = {
    "no fix": lambda risks: risks[0].update(fix_kind="none"),
    "trap not labelled": lambda risks: risks.pop(1),
    "one id three times": lambda risks: risks.extend([risks[1]] * 2),
    "unknown id": lambda risks: risks.append(risks[1] | {"id": "t9"}),
    "REAL without evidence": lambda risks: risks[0].update(evidence=[]),
    "carried GHOST without evidence": lambda risks: risks[1].update(evidence=[], carried=True),
    "refuted without proof": lambda risks: risks[2].update(closed={"how": "refuted"}, resolution="refuted"),
}


@pytest.mark.parametrize("name", EDITS | FORGERIES)
def test_a_report_edited_by_hand_fails(repo, name):
    analyse(repo, risks=answers.risks(answers.risk(severity="low")))
    if name in EDITS:
        edit(repo, EDITS[name])
    else:
        forge(repo, FORGERIES[name])
    assert len(refused_by_both(repo).json["blocking"]) == 1


def test_fields_of_a_later_release_are_ignored(repo):
    analyse(repo)
    edit(
        repo,
        lambda report: [each.update(colour="red") for each in (report, *report["risks"], *report["classifications"])],
    )
    assert lint(repo).code == 0


def test_a_newer_format_is_named(repo):
    repo.write(REPORT, '{"format": "antemortem-document", "format_version": 7, "shape": "unknown"}')
    assert "version 7" in refused_by_both(repo).json["blocking"][0]["message"]


def test_a_carried_risk_may_have_lost_its_lines(repo):
    analyse(repo)
    forge(repo, lambda risks: risks[0].update(evidence=[], carried=True))
    assert lint(repo).code == 0


def test_a_quote_that_the_run_could_not_verify_fails(repo):
    analyse(repo, classification=answers.INVENTS)
    refused_by_both(repo)


def test_a_plan_edited_since_the_run_fails_until_it_is_analysed_again(repo):
    analyse(repo)
    repo.plan(spec=answers.SPEC + " Drop the lock.")
    command = refused_by_both(repo).json["blocking"][0]["fix"].split("`")[1]
    assert repo.run(*command.split()[1:]).code == 0
    assert repo.check("--verify").code == 0


def test_whitespace_and_guards_are_no_edit_of_the_plan(repo):
    analyse(repo, classification=answers.NEEDS_GUARD)
    assert repo.check("--verify").reasons == {"guard_not_adopted"}
    assert lint(repo).document["report"]["verify_would_block"]
    repo.plan(spec=answers.SPEC.replace(", ", ",\n"), guards=[OFFERED])
    assert (lint(repo).code, repo.check("--verify").code) == (0, 0)


def test_a_waiver_after_the_run_changes_the_decision_and_is_no_hand_edit(repo):
    analyse(repo, classification=answers.STOPPED)
    assert "decision" in repo.check("--verify").reasons
    repo.plan(waivers=["t1: idle keys cannot occur in this job"])
    linted = lint(repo)
    assert (linted.code, linted.document["decision"]) == (0, "PROCEED_WITH_GUARDS")
    assert linted.document["report"]["recorded_decision"] == "DO_NOT_PROCEED"
    assert repo.check("--verify").code == 0


def test_a_guard_that_only_the_report_has_does_not_count(repo):
    repo.plan(guards=[OFFERED])
    analyse(repo, classification=answers.NEEDS_GUARD)
    repo.plan()
    assert lint(repo).code == 0
    assert repo.check("--verify").reasons == {"guard_not_adopted"}


def test_the_line_that_a_blocker_offers_holds_without_a_run(repo):
    analyse(repo, classification=answers.NEEDS_GUARD)
    [blocker] = repo.check("--verify").json["blocking"]
    repo.plan(guards=[blocker["paste"].removeprefix("- ")])
    verified = repo.check("--verify")
    assert (verified.code, verified.prompts, verified.item("t1")["resolution"]) == (0, [], "promised")


def test_own_words_hold_only_if_the_run_judged_that_very_line(repo):
    analyse(repo, classification=answers.NEEDS_GUARD)
    repo.plan(guards=[OWN_WORDS])
    [blocker] = repo.check("--verify").json["blocking"]
    assert (blocker["reason"], "antemortem run" in blocker["fix"]) == ("guard_not_adopted", True)
    analyse(repo, classification=answers.NEEDS_GUARD)
    assert repo.check("--verify").code == 0
    repo.plan(guards=["t1: won't fix"])
    assert repo.check("--verify").reasons == {"guard_not_adopted"}


def test_words_that_the_run_refused_keep_their_reason(repo):
    repo.plan(guards=["t1: won't fix"])
    refusal = answers.answer(answers.item("t1", "REAL", note="That prevents nothing."))
    analyse(repo, classification=answers.NEEDS_GUARD, guards=refusal)
    assert "That prevents nothing." in repo.check("--verify").json["blocking"][0]["message"]


def test_a_line_that_the_run_matched_keeps_its_risk(repo):
    repo.plan(guards=["t7: return zero when the count is zero"])
    matches = answers.for_each(lambda id: ghost(id, [step("t7: return zero when the count is zero")]))
    analyse(repo, classification=answers.NEEDS_GUARD, guards=matches)
    verified = repo.check("--verify")
    assert (verified.code, verified.item("t1")["guard"]["written_id"], verified.document["notices"]) == (0, "t7", [])


def test_a_waiver_does_not_pass_to_the_trap_that_takes_over_its_id(repo):
    waivers = ["t1: idle keys cannot occur in this job"]
    repo.plan(waivers=waivers)
    analyse(repo, classification=answers.NEEDS_GUARD)
    repo.plan(traps=answers.TRAPS[::-1], waivers=waivers)
    analyse(repo, "--premortem", "--follow", "--fresh", classification=classification(real("t1"), real("t2")))
    verified = repo.check("--verify")
    assert [each["item"] for each in verified.json["blocking"]] == ["t1"]
    assert verified.item("t2")["resolution"] == "waived"


def test_a_review_written_into_the_report_clears_nothing(repo):
    analyse(repo, "--premortem", "--no-decision", classification=answers.NEEDS_GUARD)
    forge(repo, lambda risks: risks[0].update(review={"label": "GHOST", "in_diff": True}, resolution="handled"))
    assert repo.check("--verify").reasons == {"guard_not_adopted"}


def test_a_quote_of_the_plan_stands_through_ticks_and_new_lines(repo):
    repo.plan(spec=f"- [ ] {answers.SPEC}")
    analyse(
        repo, classification=classification(real("t1", "medium", evidence=[step(f"- [ ] {answers.SPEC}")]), ghost("t2"))
    )
    assert place(lint(repo), "t1") == f"{PLAN}:5"
    repo.plan(spec=f"\n\n- [ ] {answers.SPEC}")
    assert (place(lint(repo), "t1"), f"{PLAN}: ok" in repo.run("lint", PLAN).out) == (f"{PLAN}:7", True)
    repo.plan(spec=f"- [x] {answers.SPEC}")
    assert (states(lint(repo))["t1"], repo.check("--verify").code) == ("intact", 0)


@pytest.mark.parametrize("words", [answers.TRAPS[0], "Skip every key that has no events."])
def test_a_quote_of_the_plan_has_to_be_one_of_its_steps(repo, words):
    analyse(repo)
    forge(repo, cite(PLAN, 11, words, revision="plan"))
    assert states(refused_by_both(repo))["t1"] == "changed"


def test_the_proof_of_a_refuted_risk_can_go_stale(repo):
    refutes = answers.for_each(ghost)
    labels = classification(real("t1"), ghost("t2", [answers.DIVISION]))
    analyse(repo, "--premortem", "--critic", classification=labels, critique=refutes)
    verified = repo.check("--verify")
    assert (verified.code, verified.item("t1")["resolution"]) == (0, "refuted")
    repo.write("app.py", SOURCE.replace("with LOCK:", "if amount:"))
    assert states(refused_by_both(repo)) == {"t1": "changed", "t2": "intact"}


def test_a_folder_has_its_report_beside_it(repo):
    repo.write("specs/001-summary/plan.md", "# Summary\n\nCall `ratio` in `app.py` for every key.\n")
    repo.write("specs/001-summary/tasks.md", "- [ ] Write the job.\n")
    repo.answers(classification=classification(new_traps=[answers.new_trap(severity="medium")]))
    assert repo.run("run", "specs/001-summary/plan.md", "--premortem", "--follow").code == 0
    assert "specs/001-summary: ok (citations: 2 intact" in repo.run("lint", "specs/001-summary/tasks.md").out
    assert repo.run("check", "specs/001-summary", "--verify").code == 0
    assert repo.run("report", "specs/001-summary.json", "--json").json["data"]["passed"]


def test_a_failed_run_leaves_no_current_report_until_its_marker_is_deleted(repo):
    analyse(repo)
    repo.answers(classification="not JSON")
    assert repo.run("run", PLAN, "--fresh").code != 0
    assert f"{REPORT}.failed" in refused_by_both(repo).json["blocking"][0]["fix"]
    (repo.root / f"{REPORT}.failed").unlink()
    assert lint(repo).code == 0


def test_a_listed_file_that_the_run_skipped_fails_even_once_it_exists(repo):
    repo.plan(files=["app.py", "later.py"])
    analyse(repo)
    repo.write("later.py", "LIMIT = 3\n")
    assert "later.py" in refused_by_both(repo).json["blocking"][0]["message"]


def test_a_new_file_written_since_the_run_is_reported(repo):
    repo.write(PLAN, answers.plan(files=["app.py", "later.py"]).replace("`later.py`", "`later.py` (new)"))
    analyse(repo)
    repo.write("later.py", "LIMIT = 3\n")
    linted = lint(repo)
    assert (linted.code, linted.document["report"]["unseen_files"]) == (0, ["later.py"])


def test_a_report_without_a_decision_gets_one(repo):
    analyse(repo, "--premortem", "--no-decision")
    assert lint(repo).document["report"]["recorded_decision"] is None
    verified = repo.check("--verify")
    assert (verified.code, verified.document["decision"]) == (0, "PROCEED_WITH_GUARDS")


def test_a_sole_unresolved_trap_needs_more_evidence(repo):
    repo.plan(traps=answers.TRAPS[:1])
    analyse(repo, classification=classification(answers.unresolved("t1")))
    assert lint(repo).document["decision"] == "NEEDS_MORE_EVIDENCE"


def test_a_blocker_that_the_critic_doubts_still_needs_its_guard(repo):
    critique = answers.for_each(answers.unresolved)
    analyse(repo, "--premortem", "--critic", classification=answers.NEEDS_GUARD, critique=critique)
    assert lint(repo).code == 0
    assert repo.check("--verify").reasons == {"guard_not_adopted"}


@pytest.mark.parametrize(
    ("path", "source", "quote"),
    [
        ("my app.py", SOURCE, "return total / count"),
        ("é.py", "\f\n" + SOURCE.replace("\n", "\r\n"), "return total / count"),
        ("long.py", "".join(f"step_{n} = {n}\n" for n in range(49)), None),
        ("min.js", "start();\n" + "a=1;" * 600 + "finish(total);\n", "finish(total);"),
    ],
    ids=["space", "form feed", "49 lines", "minified"],
)
def test_a_true_citation_never_blocks(repo, path, source, quote):
    repo.write(path, source)
    repo.plan(files=[path], traps=answers.TRAPS[:1])
    analyse(repo, classification=classification(ghost("t1", [{"path": path, "quote": quote or source, "line": 1}])))
    assert states(lint(repo)) == {"t1": "intact"}
    repo.write(path, "import os\n" + source)
    assert states(lint(repo)) == {"t1": "moved"}
    assert repo.check("--verify").code == 0


def test_a_quote_of_a_minified_line_has_to_stand_in_it(repo):
    repo.write("min.js", "a=1;" * 600 + "finish(total);\n")
    repo.plan(files=["min.js"], traps=answers.TRAPS[:1])
    quote = {"path": "min.js", "quote": "finish(total);", "line": 1}
    analyse(repo, classification=classification(ghost("t1", [quote])))
    forge(repo, lambda risks: risks[0]["evidence"][0].update(quote="check(total);"))
    assert states(refused_by_both(repo)) == {"t1": "never_there"}


def places_in(value):
    """Each container of a JSON value, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


SAMPLES = sorted([*FORMATS.glob("document-*"), *FORMATS.glob("report-*"), *FIXTURES.glob("*.json")])


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_a_damaged_report_never_crashes_a_command(repo, sample):
    chance = random.Random(sample.name)
    for _ in range(10):
        report = json.loads(sample.read_text())
        for holder, key in chance.sample(list(places_in(report)), 2):
            holder[key] = chance.choice([None, "", "x", "7", -1, 0, 10**30, True, [], [None], {}, "a\0:1-0"])
        repo.write(REPORT, json.dumps(report))
        for command in (("lint", PLAN), ("report", REPORT), ("diff", sample, REPORT)):
            outcome = repo.run(*command)
            assert outcome.code in (0, 1), outcome.err


@pytest.mark.parametrize("content", ['{"name": "pkg"}', "[1]", "", "{", b"\xff\xfe", "[" * 100_000], ids=range(6))
def test_a_sibling_that_is_no_report_is_named(repo, content):
    repo.write(REPORT, content)
    (blocker,) = refused_by_both(repo).json["blocking"]
    assert blocker["document"] == REPORT


def test_an_unreadable_plan_or_report_does_not_hide_the_others(repo):
    analyse(repo)
    repo.write("antemortem/second.md", answers.plan())
    (repo.root / "antemortem/second.json").mkdir()
    outcome = repo.run("lint", "absent.md", "antemortem/second.md", PLAN, "--json")
    assert [each["document"] for each in outcome.json["blocking"]] == ["absent.md", "antemortem/second.json"]
    assert outcome.json["data"]["documents"][2]["decision"] == "PROCEED_WITH_GUARDS"


def test_lint_with_a_report_loads_no_analysis(repo):
    analyse(repo)
    linted = repo.spawn("lint", PLAN, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert (linted.code, "committed.audit" in linted.err) == (0, True)
    assert not any(name in linted.err for name in ("analysis.ask", "httpx"))


def imported_by_lint(repo):
    code = f"import sys; from antemortem_action import cli; assert not cli.main(['lint', '{PLAN}'])"
    code += "; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], cwd=repo.root, env=repo.env, capture_output=True, check=True)
    return set(done.stdout.decode().splitlines()[-1].split())


def test_lint_imports_pydantic_only_for_a_report_and_never_the_analysis(repo):
    assert "pydantic" not in imported_by_lint(repo)
    assert repo.run("run", PLAN).code == 0
    modules = imported_by_lint(repo)
    assert "pydantic" in modules and not modules & {"antemortem_action.analysis", "antemortem_action.plan.discover"}
