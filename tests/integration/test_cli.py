import json

import pytest

from tests.support import answers as a
from tests.support.fake_model.server import Fault
from tests.support.project import PLAN

REPORT = "antemortem/summary.json"


@pytest.mark.parametrize("flags", [[], ["--enhanced"]])
def test_init_writes_a_template_that_does_not_lint_until_it_is_filled_in(repo, flags):
    assert repo.run("init", "2027", *flags).code == 0
    linted = repo.run("lint", "antemortem/2027.md", "--json")
    assert (linted.code, linted.document["name"], linted.document["enhanced"]) == (1, "2027", bool(flags))


def test_init_replaces_nothing_without_force_and_stays_in_its_folder(repo):
    assert (repo.run("init", "summary").code, (repo.root / PLAN).read_text()) == (1, a.plan())
    assert repo.run("init", "summary", "--force").code == 0 and (repo.root / PLAN).read_text() != a.plan()
    assert [repo.run("init", name).code for name in ("../x", "a/b", "", "README")] == [2] * 4


def test_lint_shows_what_it_read(repo):
    document = repo.run("lint", PLAN, "--json").document
    assert (document["path"], document["spec"], document["files"]) == (PLAN, a.SPEC, ["app.py"])
    assert [(trap["id"], trap["hypothesis"]) for trap in document["traps"]] == list(
        zip(("t1", "t2"), a.TRAPS, strict=True)
    )


def test_run_writes_the_report_and_exits_0_whatever_the_decision(repo):
    repo.answers(classification=a.STOPPED)
    outcome = repo.spawn("run", PLAN, env={"ANTEMORTEM_JSON_SUMMARY": "1"})
    report, summary = json.loads((repo.root / REPORT).read_text()), json.loads(outcome.out.splitlines()[-1])
    assert (outcome.code, outcome.kinds) == (0, ["classification"])
    assert report["decision"] == summary["decision"] == "DO_NOT_PROCEED"
    assert summary["usage"]["input_tokens"] == outcome.prompts[0].usage.input
    first = report["classifications"][0]
    assert (first["citation"], first["evidence_snippet"]) == ("app.py:7", "    return total / count")
    assert (repo.root / PLAN).read_text() == a.plan()


def test_no_decision_leaves_it_out(repo):
    assert repo.run("run", PLAN, "--no-decision").code == 0
    assert json.loads((repo.root / REPORT).read_text())["decision"] is None


@pytest.mark.parametrize(("template", "expected"), [("enhanced", "REAL-structural"), ("basic", None)])
def test_only_the_enhanced_template_gets_sub_labels(repo, template, expected):
    repo.plan(frontmatter=f"template: {template}")
    labels = a.real("t1", sub_label="REAL-structural"), a.ghost("t2", sub_label="NEW-policy")
    repo.answers(classification=a.classification(*labels))
    outcome = repo.run("run", PLAN, "--json")
    assert [each["sub_label"] for each in outcome.document["classifications"]] == [expected, None]


@pytest.mark.parametrize(("fault", "code"), [(Fault.REFUSAL, 1), (Fault.BAD_KEY, 2)])
def test_a_failed_run_keeps_the_previous_report_and_does_not_let_it_pass(repo, fault, code):
    repo.run("run", PLAN)
    before = (repo.root / REPORT).read_bytes()
    repo.answers(classification=fault)
    assert repo.run("run", PLAN, "--fresh").code == code
    assert ((repo.root / REPORT).read_bytes(), repo.run("lint", PLAN).code) == (before, 1)
    assert (repo.run("run", PLAN).code, repo.run("lint", PLAN).code) == (0, 0)


def test_run_never_replaces_json_that_is_not_a_report(repo):
    repo.write(REPORT, '{"name": "settings"}')
    outcome = repo.run("run", PLAN)
    assert (outcome.code, outcome.prompts, (repo.root / REPORT).read_text()) == (1, [], '{"name": "settings"}')


@pytest.mark.parametrize(
    ("arguments", "code"),
    [(["run"], 2), (["rnu"], 2), (["check", "--bogus"], 2), (["run", PLAN, "--provider", "x"], 2),
     (["run", "gone.md"], 1), (["run", "antemortem"], 1), (["check", "--max-cost", "nan"], 2),
     (["check", "--repo", "no"], 2)],
)  # fmt: skip
def test_an_error_is_one_json_object_with_a_next_step(repo, arguments, code):
    outcome = repo.run(*arguments, "--json")
    assert (outcome.code, outcome.json["ok"]) == (code, False)
    assert outcome.json["error"]["message"] and outcome.json["next"]["instruction"]


def test_doctor_estimates_without_a_call_or_a_key(repo):
    outcome = repo.run("doctor", PLAN, "--json", env={"ANTHROPIC_API_KEY": ""})
    estimates = outcome.json["data"]["estimates"]
    assert (outcome.code, outcome.prompts, outcome.json["state"]) == (0, [], "NO_KEY")
    assert (estimates["run"]["calls"], estimates["check"]["calls"]) == (1, 6)
    assert 0 < estimates["run"]["cost"] < estimates["check"]["cost"]


def test_the_users_config_chooses_the_model_and_a_flag_overrides_it(repo):
    config = repo.write("../.config/antemortem/config.toml", 'model = "claude-sonnet-5-6"')
    assert repo.run("run", PLAN).prompts[0].body["model"] == "claude-sonnet-5-6"
    assert repo.run("run", PLAN, "-m", "claude-opus-5-6").prompts[0].body["model"] == "claude-opus-5-6"
    config.write_text("fail_on = []")
    assert repo.run("run", PLAN).code == 2


def test_model_text_reaches_a_terminal_or_a_runner_as_text(repo):
    hostile = "\x1b]0;x\x07\n::set-output name=a::b ##[error]x"
    repo.answers(
        classification=a.classification(a.real("t1", remediation=f"Check {hostile}", note=hostile), a.ghost("t2"))
    )
    for flags in ([], ["--json"]):
        out = repo.run("check", PLAN, *flags).out
        assert "\x1b" not in out and "##[" not in out
        assert not any(line.lstrip().startswith("::") for line in out.splitlines())


def test_a_first_check_without_a_key_names_the_agent_provider_and_claims_no_call(repo):
    outcome = repo.run("check", env={"ANTHROPIC_API_KEY": ""})
    assert (outcome.code, outcome.err) == (4, "")
    assert "--provider agent" in " ".join(outcome.out.split()) and "file sent" not in outcome.out


def test_a_run_without_a_key_leaves_the_report_as_good_as_it_was(repo):
    repo.run("run", PLAN)
    assert (
        repo.run("run", PLAN, "--critic", "--fresh", env={"ANTHROPIC_API_KEY": ""}).code,
        repo.run("lint", PLAN).code,
    ) == (2, 0)


@pytest.mark.parametrize(
    ("arguments", "meant"), [(["check", "summary"], PLAN), (["lint", REPORT], PLAN), (["report", PLAN], REPORT)]
)
def test_naming_the_wrong_file_names_the_right_one(repo, arguments, meant):
    repo.run("run", PLAN)
    outcome = repo.run(*arguments)
    assert outcome.code == 1 and meant in outcome.out + outcome.err


def test_init_says_when_the_gate_would_not_find_the_plan(repo):
    assert [
        repo.run("init", "x", "-o", folder, "--json").json["data"]["discovered"] for folder in ("antemortem", "notes")
    ] == [True, False]


@pytest.mark.parametrize(
    ("written", "level", "said"),
    [
        ("## Gaurds\n\n- t1: check the count", "error", "`## Guards`"),
        ("## Acepted risks\n\n- t1: fine by me", "error", "`## Accepted risks`"),
        ("## Guards\n\n<!--\n- t1: check the count\n-->", "warning", "`-->`"),
    ],
)
def test_a_guard_where_it_is_not_read_is_pointed_out(repo, written, level, said):
    repo.write(PLAN, f"{a.plan()}\n{written}\n")
    first = repo.run("lint", PLAN, "--json").document["problems"][0]
    assert first["level"] == level and said in first["fix"]


def test_a_reports_format_follows_the_name_of_its_file(repo):
    repo.run("run", PLAN)
    assert repo.run("report", REPORT, "-o", "out.html").code == 0
    assert (repo.root / "out.html").read_text().lower().startswith("<!doctype html>")


@pytest.mark.parametrize("folder", [".antemortem.toml", "antemortem/summary.json.failed"])
def test_a_file_that_cannot_be_used_is_named_and_is_no_bug(repo, folder):
    (repo.root / folder).mkdir()
    outcome = repo.run("run", PLAN)
    assert outcome.code == 2 and f"{folder} cannot be used" in outcome.err
