"""Other tools' plans, monorepos and living plans, through the gate. Scripted answers prove plumbing, not judgement."""

import pytest

from tests.support import answers
from tests.support.answers import REMEDY, SOURCE, SPEC, classification, for_each, ghost, new_trap, real, step
from tests.support.project import PLAN

FOLDER = "openspec/changes/nightly-summary"
PARTS = {
    f"{FOLDER}/proposal.md": f"## Why\n\nNobody sees the totals.\n\n## What Changes\n\n{SPEC} It lives in `app.py`.\n",
    f"{FOLDER}/design.md": "## Risks / Trade-offs\n\n- A key without events divides by zero → Watch the log\n",
    f"{FOLDER}/tasks.md": "- [ ] 1.1 Write the summary\n- [ ] 1.2 Schedule it\n",
}
NOTE = "docs/plans/2027-01-02-nightly-summary.md"
TEXT = f"# Nightly summary\n\n{SPEC} It lives in `app.py`, beside the totals.\n\n- [ ] Write it\n- [ ] Run it\n"
CODE = {"app.py": SOURCE + "\n\ndef summary(totals):\n    return [ratio(*pair) for pair in totals]\n"}
CALL = {"path": "app.py", "quote": "return [ratio(*pair) for pair in totals]", "line": 16}


@pytest.fixture
def repo(repo):
    (repo.root / PLAN).unlink()
    return repo


def commit(repo, files, message="Change"):
    for path, content in files.items():
        if content is None:
            (repo.root / path).unlink()
        else:
            repo.write(path, content)
    repo.commit(message)


def push(repo, files, message="Change"):
    if repo.git("branch", "--show-current") == "main":
        repo.git("switch", "-qc", "work")
    commit(repo, files, message)
    return repo.run("check", "--json")


def paths(outcome):
    return [document["path"] for document in outcome.json["data"]["documents"]]


def sent(outcome):
    return [line["path"] for line in outcome.document["receipt"] if line["status"] == "sent"]


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("services/pay/antemortem/x.md", "services/pay/app.py"),
        ("antemortem/x.markdown", "app.py"),
        ("Antemortem/x.md", "app.py"),
    ],
)
def test_a_plan_is_analysed_against_its_own_package(repo, path, source):
    commit(repo, {"services/pay/app.py": "PRICE = 'in the package'\n"})
    outcome = push(repo, {path: answers.plan()})
    assert (outcome.code, paths(outcome), sent(outcome)) == (0, [path], [source])


def test_a_near_miss_is_named(repo):
    outcome = push(repo, {"antemortems/x.md": "Text.", "notes/y.md": answers.plan()})
    assert (outcome.code, outcome.prompts) == (0, [])
    assert "`antemortems/x.md`, `notes/y.md`" in outcome.out


def test_a_plan_without_traps_or_a_list_blocks_on_a_risk_that_the_classifier_finds(repo):
    repo.answers(classification=classification(new_traps=[new_trap()]))
    outcome = push(repo, {NOTE: TEXT})
    assert (outcome.code, sent(outcome)) == (4, ["app.py"])
    guard = f"\n## Guards\n\n- {outcome.json['blocking'][0]['item']}: {REMEDY}\n"
    guarded = push(repo, {NOTE: TEXT + guard})
    assert (guarded.code, guarded.prompts) == (0, [])


@pytest.mark.parametrize("cited", [f"{FOLDER}/tasks.md", "tasks.md", FOLDER])
def test_a_risk_in_code_that_does_not_exist_yet_rests_on_a_step_of_the_right_file(repo, cited):
    repo.answers(classification=classification(real("t1", evidence=[step("1.2 Schedule it", cited)])))
    outcome = push(repo, PARTS)
    (citation,) = outcome.item("t1")["evidence"]
    assert (outcome.code, citation["path"], citation["start"]) == (4, f"{FOLDER}/tasks.md", 2)


@pytest.mark.parametrize("part", PARTS)
def test_a_folder_is_analysed_once_and_takes_guards_in_any_file(repo, part):
    repo.answers(classification=classification(real("t1")))
    outcome = push(repo, PARTS)
    assert (paths(outcome), outcome.kinds.count("classification")) == ([FOLDER], 1)
    assert outcome.item("t1")["statement"] == "A key without events divides by zero"
    assert f"{FOLDER}/proposal.md" in repo.run("check").out
    guarded = push(repo, {part: f"{PARTS[part]}\n## Guards\n\n- t1: {REMEDY}\n"})
    assert (guarded.code, guarded.prompts) == (0, [])


@pytest.mark.parametrize(
    "listing", ["## Files\n\n```\nlib/other.py\n```", "## Files\n\n- app.py\n\n## Also read\n\n- `lib/other.py`"]
)
def test_files_in_a_fence_or_under_another_heading_are_read(repo, listing):
    commit(repo, {"lib/other.py": SOURCE})
    outcome = push(repo, {PLAN: f"## The change\n\n{SPEC}\n\n## Traps\n\n- It is slow.\n\n{listing}\n"})
    assert (outcome.code, "lib/other.py" in sent(outcome), outcome.document["problems"]) == (0, True, [])


def test_premortem_sends_what_a_decision_record_names(repo):
    commit(
        repo, {"a/b.py": SOURCE, "c.py": SOURCE, "docs/adr/1.md": "# Decision\n\nMerge `a/b.py`, `c.py` and `app.py`."}
    )
    assert sorted(sent(repo.run("premortem", "docs/adr/1.md", "--json"))) == ["a/b.py", "app.py", "c.py"]


def test_a_note_in_a_plans_folder_passes(repo):
    note = "---\ntitle: audit: spring\n---\n# Audit\n\n## Risks\n\nNone seen.\n\n## Files\n\n- `gone.py`\n\n```\nopen\n"
    outcome = push(repo, {".claude/plans/audit.md": note})
    assert (outcome.code, paths(outcome)) == (0, [".claude/plans/audit.md"])


def test_reformatting_is_free_and_a_tick_or_a_progress_note_costs_one_call(repo):
    assert push(repo, {NOTE: TEXT}).prompts
    rewrapped = push(repo, {NOTE: "Status: started\n\n" + TEXT.replace("- [ ]", "* [ ]").replace(", ", ",\n")})
    assert (rewrapped.code, rewrapped.kinds) == (0, [])
    ticked = push(repo, {NOTE: TEXT.replace("- [ ]", "- [x]", 1)})
    assert (ticked.code, ticked.kinds) == (0, ["review"])
    noted = push(repo, {NOTE: TEXT + "\nHalf done.\n"})
    assert (noted.code, noted.kinds) == (0, ["revision"])


def test_tidying_forty_merged_plans_is_free_and_green(repo):
    plans = {
        f"antemortem/{number}.md": answers.plan(spec=f"Change {number}.", files=["gone.py"]) for number in range(40)
    }
    commit(repo, plans | PARTS)
    tidied = {path: text + "\n" for path, text in plans.items()} | {
        f"{FOLDER}/tasks.md": PARTS[f"{FOLDER}/tasks.md"].replace("- [ ]", "* [ ]")
    }
    outcome = push(repo, tidied | {"antemortem/0.md": None, "antemortem/archive/0.md": plans["antemortem/0.md"]})
    assert (outcome.code, outcome.prompts, paths(outcome)) == (0, [], [])


def test_archiving_a_plan_whose_files_are_gone_beside_code_costs_only_the_review(repo):
    text = answers.plan(files=["gone.py"])
    commit(repo, {PLAN: text})
    outcome = push(repo, {PLAN: None, "antemortem/archive/summary.md": text} | CODE)
    assert (outcome.code, outcome.kinds) == (0, ["review"])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({NOTE: TEXT.replace("[ ]", "[x]", 1)}, "Change"),
        ({}, f"Implement {NOTE}"),
        ({}, "Start on nightly-summary"),
    ],
)
def test_a_linked_merged_plan_binds_the_review_and_is_not_analysed_again(repo, files, message):
    commit(repo, {NOTE: TEXT, ".antemortem.toml": 'require_document = ["app.py"]\n'})
    outcome = push(repo, files | CODE, message)
    assert (outcome.code, outcome.kinds, paths(outcome)) == (0, ["review"], [NOTE])
    assert SPEC in outcome.prompts[0].text


def test_overlap_alone_links_nothing(repo):
    commit(repo, {NOTE: TEXT})
    outcome = push(repo, CODE)
    assert (outcome.code, outcome.prompts) == (0, [])


def test_a_guard_merged_without_its_code_stops_the_next_change_that_lacks_it(repo):
    commit(repo, {NOTE: f"{TEXT}\n## Guards\n\n- r1234: {REMEDY} (risk: An idle key divides by zero.)\n"})
    repo.answers(review=for_each(lambda id: real(id, evidence=[CALL])))
    outcome = push(repo, CODE)
    assert (outcome.reasons, outcome.kinds) == ({"guard_not_kept"}, ["review"])
    zero = {"path": "app.py", "quote": "return total / count if count else 0", "line": 7}
    repo.answers(review=for_each(lambda id: ghost(id, [zero])))
    assert push(repo, {"app.py": CODE["app.py"].replace("/ count", "/ count if count else 0")}).code == 0


def test_a_plan_that_git_ignores_gets_a_notice(repo):
    commit(repo, {".gitignore": ".claude/\nPLAN.md\n"})
    outcome = push(repo, CODE | dict.fromkeys([".claude/plans/a.md", ".claude/notes.md", "PLAN.md"], TEXT))
    (notice,) = [each for each in outcome.json["data"]["notices"] if "git ignores" in each]
    assert (".claude/plans/a.md" in notice, "PLAN.md" in notice, "notes.md" in notice) == (True, True, False)


def test_a_design_and_its_plan_have_one_analysis(repo):
    design, plan = "docs/superpowers/specs/2027-01-01-sum-design.md", "docs/superpowers/plans/2027-01-02-sum.md"
    commit(repo, {"notes.txt": ""})
    outcome = push(repo, {design: "# Design\n\nKeep the totals in one row.\n", plan: TEXT})
    assert (outcome.code, paths(outcome)) == (0, [plan])
    assert "in one row" in outcome.prompts[0].text and SPEC in outcome.prompts[0].text
    named = repo.run("check", design, "--json")
    assert (paths(named), named.prompts) == ([plan], [])
