from pathlib import Path

import pytest

from tests.support import answers as a
from tests.support.fake_model.server import Fault

GRAVE = a.risk(severity="high", likelihood="high", evidence=[a.DIVISION])
DEFAULT = ".claude/pre-mortem.md"


def premortem(repo, text="# Summary\n\nCall @app.py every night.\n", *arguments):
    repo.write(DEFAULT, text)
    return repo.run("premortem", "--json", *arguments)


def test_a_plain_plan_gets_a_register_and_a_transcript(repo):
    repo.answers(risks=a.risks(GRAVE))
    outcome = premortem(repo)
    [row] = outcome.document["risk_register"]
    assert (outcome.code, outcome.json["data"]["verdict"]) == (0, "WARN")
    assert (len(row["analysts"]), row["status"], row["citation"]) == (4, "UNMITIGATED", "app.py:7")
    assert outcome.kinds == ["debate"] * 4 + ["risks"] * 4
    transcript = Path(outcome.json["data"]["transcript"])
    assert transcript.parent == repo.root / "resources/agent-docs/reviews/pre-mortems"
    assert row["id"] in transcript.read_text()
    assert repo.run("premortem", "--json").json["data"]["transcript"] != str(transcript)


def test_the_plan_is_searched_for_in_order_and_its_absence_shows_an_example(repo):
    missing = repo.run("premortem")
    assert missing.code == 1 and "@src/" in missing.err
    for path in (".opencode/pre-mortem.md", ".codex/pre-mortem.md", DEFAULT):
        repo.write(path, "Ship it on Friday.")
        assert repo.run("premortem", "--json").document["path"] == path


def test_frontmatter_sets_the_panel_the_rounds_and_the_folder(repo):
    judges = "judges:\n- {name: Legal, perspective: contracts}\n- {name: Cost, perspective: money}"
    outcome = premortem(repo, f"---\n{judges}\nrounds: 0\nverdict_threshold: 1\noutput_dir: out\n---\nShip it.")
    summary = outcome.document["premortem"]
    assert ([each["name"] for each in summary["analysts"]], summary["threshold"]) == (["Legal", "Cost"], 1)
    assert outcome.kinds == ["risks"] * 2 and len(list((repo.root / "out").iterdir())) == 1


@pytest.mark.parametrize(
    "frontmatter", ["output_dir: ../out", "output_dir: link/x", "rounds: [", "verdict_threshold: 5", "rounds: 99"]
)
def test_bad_frontmatter_is_refused_before_any_call(repo, tmp_path, frontmatter):
    (repo.root / "link").symlink_to(tmp_path)
    outcome = premortem(repo, f"---\n{frontmatter}\n---\nShip it.")
    assert (outcome.code, outcome.prompts) == (1, [])


def test_frontmatter_cannot_weaken_the_gate(repo):
    repo.plan(frontmatter="rounds: 0\nverdict_threshold: 1\njudges: [{name: Fan, perspective: praise}]")
    assert repo.check().kinds == ["classification", *["risks"] * 5]


@pytest.mark.parametrize(("budget", "sent"), [(1, ["app.py", "small.py"]), (0, [])])
def test_mentioned_files_are_sent_whole_in_order_within_the_budget(repo, budget, sent):
    repo.write("big.py", "x = 1\n" * 150)
    repo.write("small.py", "y = 2\n")
    outcome = premortem(repo, f"---\ncontext_budget_kb: {budget}\n---\nSee @app.py, @big.py, @gone.py and @small.py.")
    receipt = outcome.document["receipt"]
    assert (outcome.code, len(receipt)) == (0, 4)
    assert [line["path"] for line in receipt if line["status"] == "sent"] == sent


def test_in_the_full_debate_the_gravest_word_wins_and_peers_are_anonymous(repo):
    def debate(prompt):
        if "Devil" in prompt.task:
            return a.for_each(lambda id: a.real(id, fix_kind="amend", fix="Call it for active keys only."))(prompt)
        return a.for_each(lambda id: a.real(id, "low", remediation=""))(prompt)

    repo.answers(risks=a.risks(GRAVE), debate=debate)
    outcome = premortem(repo)
    assert (outcome.document["premortem"]["verdict"], outcome.document["premortem"]["rounds_run"]) == ("FAIL", 2)
    assert all("Devil" not in prompt.task for prompt in outcome.prompts if "Data Failure" in prompt.task)


@pytest.mark.parametrize("kind", ["risks", "debate"])
def test_an_analyst_who_fails_is_recorded_and_alone_is_asked_again(repo, kind):
    repo.answers(**{kind: lambda prompt: Fault.REFUSAL if "Data Failure" in prompt.task else a.SOUND[kind](prompt)})
    alone = premortem(repo)
    assert (alone.code, alone.json["data"]["verdict"]) == (0, "WARN")
    assert [bool(each["error"]) for each in alone.document["premortem"]["analysts"]] == [False, False, True, False]
    assert repo.check().reasons == ({"not_evaluated"} if kind == "risks" else set())
    repo.answers()
    again = repo.check() if kind == "risks" else premortem(repo)
    assert again.code == 0 and again.prompts and all("Data Failure" in prompt.task for prompt in again.prompts)


def test_a_lower_threshold_excuses_a_failed_analyst_but_gives_no_pass(repo):
    repo.write(".antemortem.toml", "[premortem]\nverdict_threshold = 3")
    repo.answers(risks=lambda prompt: Fault.REFUSAL if "Devil" in prompt.task else a.risks())
    outcome = repo.check()
    assert (outcome.code, outcome.document["decision"]) == (0, "PROCEED_WITH_GUARDS")


def test_with_no_analyst_at_all_there_is_no_transcript(repo):
    repo.answers(risks=Fault.BAD_KEY)
    assert premortem(repo).code == 2 and not (repo.root / "resources").exists()


def test_a_row_may_rest_on_the_plan_but_not_on_invented_code(repo):
    repo.answers(risks=a.risks(GRAVE | {"evidence": [{"path": "plan", "quote": a.SPEC, "line": 1}]}))
    resting = repo.check()
    assert (resting.reasons, resting.risks[-1]["evidence"][0]["revision"]) == ({"guard_not_adopted"}, "plan")
    repo.answers(risks=a.risks(a.risk(evidence=[a.INVENTED])))
    assert repo.check("--fresh").reasons == {"unverified_citation"}
    repo.answers(risks=a.for_each(lambda id: a.risk(id=id)))
    mended = repo.check()
    assert (mended.code, mended.kinds) == (0, ["risks"] * 4)


def test_the_guard_of_a_trap_answers_the_row_that_repeats_it(repo):
    repo.answers(classification=a.NEEDS_GUARD, risks=a.risks(GRAVE | {"same_as": "T1"}))
    repo.plan(guards=["t1: return zero when the count is zero"])
    outcome = repo.check()
    assert (outcome.code, outcome.document["risk_register"][0]["trap"]) == (0, "t1")


def test_the_guard_of_a_lesser_trap_does_not_answer_a_high_row(repo):
    minor = a.classification(a.real("t1", "low"), a.ghost("t2"))
    repo.answers(classification=minor, risks=a.risks(GRAVE | {"same_as": "t1"}), guards=a.answer(a.item("t1", "REAL")))
    repo.plan(guards=[f"t1: {a.REMEDY}"])
    assert repo.check().reasons == {"guard_not_adopted"}


def test_a_mistyped_mention_is_a_warning_that_names_the_nearest_file(repo):
    [problem] = premortem(repo, "Call @ap.py every night.").document["problems"]
    assert problem["level"] == "warning" and "`app.py`" in problem["fix"]
