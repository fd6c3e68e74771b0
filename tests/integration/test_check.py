import json

import pytest

from tests.support import answers as a
from tests.support.fake_model.server import Fault, Raw
from tests.support.project import PLAN

GUARD = "t1: return zero when the count is zero"


def is_repair(prompt):
    return bool(a.listed(prompt, "fault"))


def first_then(first, second):
    def answer(prompt):
        given = second if is_repair(prompt) else first
        return given(prompt) if callable(given) else given

    return answer


def test_a_sound_plan_passes_and_a_second_run_is_free(repo):
    first, second = repo.check(), repo.check()
    assert (first.code, first.document["decision"]) == (0, "SAFE_TO_PROCEED")
    assert set(first.json) == {"ok", "state", "data", "blocking", "next", "error"}
    assert first.kinds == ["classification", *["risks"] * 4]
    assert (second.prompts, second.document["run_metadata"]["reused"]) == ([], 5)
    assert second.document["classifications"] == first.document["classifications"]
    assert repo.git("status", "--porcelain") == "?? antemortem/"


def test_all_calls_share_one_prefix_that_is_written_once(repo):
    prompts = repo.check().prompts
    assert len({prompt.text.removesuffix(prompt.task) for prompt in prompts}) == 1
    assert len({json.dumps(prompt.body["output_config"]) for prompt in prompts}) == 1
    assert [bool(prompt.usage.cache_write) for prompt in prompts] == [True] + [False] * 4
    assert all(prompt.usage.cache_read for prompt in prompts[1:])


def test_a_single_call_pays_for_no_cache_write(repo):
    [prompt] = repo.check("--no-premortem").prompts
    assert not prompt.usage.cache_write


def test_the_offered_guard_turns_the_check_green_without_a_call(repo):
    repo.answers(classification=a.NEEDS_GUARD)
    blocked = repo.check()
    assert (blocked.code, blocked.reasons) == (4, {"guard_not_adopted"})
    plan = repo.root / PLAN
    plan.write_bytes(
        f"{plan.read_text()}\n## Guards\n{blocked.json['blocking'][0]['paste']}".replace("\n", "\r\n").encode()
    )
    passed = repo.check()
    assert (passed.code, passed.prompts, passed.item("t1")["resolution"]) == (0, [], "promised")
    assert passed.item("t1")["guard"]["text"] == f"{a.REMEDY} (see `{passed.item('t1')['evidence'][0]['path']}`)"


def test_guards_and_waivers_are_kept_from_the_model_and_a_placeholder_is_none(repo):
    repo.answers(classification=a.NEEDS_GUARD)
    repo.plan(guards=["t1: TODO"], waivers=["t2: we like living dangerously"])
    outcome = repo.check()
    assert outcome.reasons == {"guard_not_adopted"}
    assert not any("dangerously" in prompt.text for prompt in outcome.prompts)


def test_a_guard_does_not_clear_do_not_proceed_but_a_waiver_does(repo):
    repo.answers(classification=a.STOPPED)
    repo.plan(guards=[GUARD])
    assert repo.check().reasons == {"decision"}
    repo.plan(waivers=["t1: idle keys are purged an hour earlier"])
    assert repo.check().code == 0


def test_a_guard_with_an_unknown_id_is_matched_once_in_a_small_request(repo):
    def match(prompt):
        trap, new = a.listed(prompt, "lines")
        return a.answer(a.item(trap["id"], "REAL"), a.ghost(new["id"], new["lines"]))

    copy = a.new_trap(remediation="Sum a copy.")
    repo.answers(classification=a.classification(a.real("t1"), a.ghost("t2"), new_traps=[copy]), guards=match)
    repo.check()
    repo.plan(guards=["t_new_1: copy the totals before summing"])
    matched = repo.check()
    assert matched.kinds == ["guards"] and "import threading" not in matched.prompts[0].text
    assert [blocker["item"] for blocker in matched.json["blocking"]] == ["t1"]
    assert repo.check().prompts == []


@pytest.mark.parametrize("words", ["won't fix", "false positive", "abc"])
def test_words_that_prevent_nothing_are_no_guard(repo, words):
    repo.answers(classification=a.NEEDS_GUARD, guards=a.answer(a.item("t1", "REAL", note="It promises nothing.")))
    repo.plan(guards=[f"t1: {words}"])
    [blocker] = repo.check().json["blocking"]
    assert blocker["reason"] == "guard_not_adopted"
    assert "It promises nothing." in blocker["message"] and "Accepted risks" in blocker["fix"]


@pytest.mark.parametrize("verdict", [a.unresolved("t1"), a.ghost("t1", []), a.ghost("t1", [a.step("t1: add a lock")])])
def test_a_guard_in_the_authors_words_needs_a_verified_yes(repo, verdict):
    repo.answers(classification=a.NEEDS_GUARD, guards=a.answer(verdict))
    repo.plan(guards=[GUARD])
    assert repo.check().reasons == {"guard_not_adopted"}


@pytest.mark.parametrize(
    ("fix_kind", "fix", "reason"),
    [
        ("none", "Cannot be fixed within this plan.", "decision"),
        ("none", "Keine", "decision"),
        ("guard", "", "decision"),
        ("amend", "Call it only for keys with events.", "decision"),
        ("guard", "None-check `count` in ratio.", "guard_not_adopted"),
        ("guard", "Make a fourth edit, in the summary.", "guard_not_adopted"),
    ],
)
def test_the_kind_of_fix_decides_whether_a_guard_is_offered(repo, fix_kind, fix, reason):
    repo.answers(classification=a.classification(a.real("t1", fix_kind=fix_kind, fix=fix), a.ghost("t2")))
    assert repo.check().reasons == {reason}


def test_an_amendment_replaces_the_quoted_words_of_the_step(repo):
    quotes = [a.DIVISION, a.step("also for keys without events")]
    amend = a.real("t1", evidence=quotes, fix_kind="amend", fix="except for keys without events.")
    repo.answers(classification=a.classification(amend, a.ghost("t2")))
    [blocker] = repo.check().json["blocking"]
    assert blocker["amend"] == {"path": PLAN, "start": 5, "end": 5, "text": a.SPEC.replace("also", "except")}


def test_a_wrong_line_number_is_corrected_without_a_repair(repo):
    repo.answers(classification=a.classification(a.ghost("t1", [a.DIVISION | {"line": 99}]), a.ghost("t2")))
    outcome = repo.check("--no-premortem")
    assert (outcome.code, len(outcome.prompts), outcome.document["classifications"][0]["citation"]) == (
        0,
        1,
        "app.py:7",
    )


FAULTY = {
    "invented quote": a.INVENTS,
    "no quote": a.classification(a.ghost("t1", []), a.ghost("t2")),
    "blank line": a.classification(a.ghost("t1", [{"path": "app.py", "quote": "", "line": 2}]), a.ghost("t2")),
    "file never sent": a.classification(a.ghost("t1", [a.DIVISION | {"path": "other.py"}]), a.ghost("t2")),
    "the trap itself": a.classification(a.ghost("t1", [a.step(a.TRAPS[0])]), a.ghost("t2")),
    "the plan as code": a.classification(a.ghost("t1", [a.step(a.SPEC, "app.py")]), a.ghost("t2")),
    "missing id": a.classification(a.ghost("t2")),
    "one id three times": a.classification(*[a.ghost("t1")] * 3, a.ghost("t2")),
    "unknown id": a.classification(a.real("t9"), a.ghost("t2")),
}


@pytest.mark.parametrize("fault", FAULTY)
def test_a_faulty_item_gets_one_repair_and_fails_the_check_until_that_works(repo, fault):
    repo.write("other.py", a.SOURCE)
    repo.answers(classification=FAULTY[fault])
    failed = repo.check("--no-premortem")
    assert (failed.code, len(failed.prompts)) == (4, 2)
    assert failed.reasons == {"not_evaluated" if " id" in fault else "unverified_citation"}
    assert "t2" not in [item["id"] for item in a.asked(failed.prompts[1])]
    repo.answers(classification=a.classification(a.ghost("t1", [a.DIVISION])))
    mended = repo.check("--no-premortem")
    assert (mended.code, [is_repair(prompt) for prompt in mended.prompts]) == (0, [True])
    assert mended.item("t1")["evidence"][0]["placed"] == "repaired"
    assert not repo.check("--no-premortem").prompts


def test_a_repair_cannot_touch_a_sound_item_nor_drop_a_new_trap_by_silence(repo):
    first = a.classification(a.real("t1"), a.ghost("t2"), new_traps=[a.new_trap(evidence=[a.INVENTED])])
    repo.answers(classification=first_then(first, a.classification(a.ghost("t1"))))
    outcome = repo.check("--no-premortem")
    assert outcome.item("t1")["label"] == "REAL" and "unverified_citation" in outcome.reasons


def test_a_repaired_new_trap_keeps_its_place(repo):
    first = a.classification(a.ghost("t1"), a.ghost("t2"), new_traps=[a.new_trap(evidence=[a.INVENTED])])
    repo.answers(classification=first_then(first, a.for_each(lambda id: a.new_trap(id=id))))
    [found] = repo.check("--no-premortem").document["new_traps"]
    assert (found["citation"], found["unverified"]) == ("app.py:11", [])


def test_invalid_output_is_asked_for_once_more(repo):
    replies = iter(["Sure! Here is my analysis.", a.NEEDS_GUARD])
    repo.answers(classification=lambda prompt: next(replies))
    assert repo.check("--no-premortem").reasons == {"guard_not_adopted"}
    repo.answers(classification={"result": "fine"})
    outcome = repo.check("--no-premortem", "--fresh")
    assert (outcome.reasons, len(outcome.prompts), outcome.document["decision"]) == ({"not_evaluated"}, 2, None)


@pytest.mark.parametrize(
    "wrapping",
    [
        "I read it.\n</think>\n%s",
        "Here it is:\n```json\n%s\n```\nAsk if {more} is needed.",
        '<think>{"items": []}</think>%s',
    ],
)
def test_an_answer_is_read_from_among_reasoning_and_prose(repo, wrapping):
    repo.answers(classification=wrapping % json.dumps(a.NEEDS_GUARD))
    outcome = repo.check("--no-premortem")
    assert (outcome.reasons, len(outcome.prompts)) == ({"guard_not_adopted"}, 1)


@pytest.mark.parametrize(
    "text", ['<think>{"items": []}</think>I am not sure.', '{"items": []} No: {"items": [{"lab', "{}"]
)
def test_a_draft_or_an_empty_object_is_no_answer(repo, text):
    repo.answers(risks=text)
    assert repo.check().reasons == {"not_evaluated"}


def test_without_a_key_only_stored_answers_count_and_from_any_model(repo):
    keyless = {"ANTHROPIC_API_KEY": ""}
    assert repo.check(env=keyless).reasons == {"not_evaluated"}
    repo.check("--model", "claude-sonnet-5-6")
    assert repo.check(env=keyless).code == repo.check("--offline").code == 0
    assert len(repo.check().prompts) == 5


@pytest.mark.parametrize("edit", ["plan", "source"])
def test_an_edit_invalidates_the_stored_answers(repo, edit):
    repo.check()
    repo.plan(spec="Something else.") if edit == "plan" else repo.write("app.py", f"{a.SOURCE}# note\n")
    assert repo.check("--offline").reasons == {"not_evaluated"}


def test_a_damaged_ledger_is_not_green_until_fresh(repo):
    repo.check()
    [record] = (repo.root / ".antemortem/answers/ledgers").glob("*.json")
    record.write_text(record.read_text()[:200])
    outcome = repo.check()
    assert outcome.reasons == {"not_evaluated"} and record.name in outcome.json["blocking"][0]["message"]
    assert "No plan has changed" not in outcome.out
    assert (repo.check("--fresh").code, repo.check("--offline").code) == (0, 0)


@pytest.mark.parametrize("verb", ["run", "premortem"])
def test_a_damaged_ledger_is_named_outside_the_gate_too(repo, verb):
    repo.run(verb, PLAN)
    [record] = (repo.root / ".antemortem/answers/ledgers").glob("*.json")
    record.write_text(record.read_text()[:200])
    outcome = repo.run(verb, PLAN)
    assert outcome.code == 2 and record.name in outcome.err
    assert repo.run(verb, PLAN, "--fresh").code == 0


def test_answers_that_come_with_the_repository_are_refused(repo):
    repo.check()
    repo.git("add", "-f", ".antemortem")
    assert repo.check().code == 2


def test_a_fresh_run_that_fails_does_not_hide_the_stored_answers(repo):
    repo.check()
    repo.answer = lambda prompt: Fault.BAD_KEY
    assert repo.check("--fresh").reasons == {"not_evaluated"}
    assert repo.check().code == 0


def test_max_cost_stops_the_run_and_keeps_what_was_paid_for(repo):
    assert (repo.check("--max-cost", "0.001").reasons, repo.server.prompts) == ({"not_evaluated"}, [])
    repo.server.output_tokens = 2000
    stopped = repo.check("--max-cost", "0.2")
    assert stopped.reasons == {"not_evaluated"} and 0 < stopped.json["data"]["cost"] <= 0.2
    resumed = repo.check()
    assert (resumed.code, len(stopped.prompts) + len(resumed.prompts)) == (0, 5)


def test_the_timeout_stops_the_run_whatever_the_threshold(repo):
    repo.write(".antemortem.toml", "[premortem]\nverdict_threshold = 1")
    repo.answers(risks=lambda prompt: Fault.STALLS if "Devil" in prompt.task else a.risks())
    outcome = repo.check("--timeout", "2")
    assert outcome.reasons == {"not_evaluated"} and "`timeout`" in outcome.json["blocking"][0]["message"]


def test_the_changed_plans_are_found_since_the_base(repo):
    repo.commit()
    repo.git("switch", "-qc", "work")
    nothing = repo.run("check", "--json", env={"ANTHROPIC_API_KEY": ""})
    assert (nothing.code, nothing.json["data"]["documents"]) == (0, [])
    repo.write("docs/antemortem/é.md", a.plan(spec="Another change altogether. " * 40))
    repo.write("antemortem/README.md", "Our plans.")
    repo.git("mv", PLAN, "elsewhere.md")
    repo.commit()
    repo.write("x.antemortem.md", a.plan())
    repo.write(".claude/pre-mortem.md", "Move @app.py to a queue.")
    documents = repo.run("check", "--json").json["data"]["documents"]
    paths = [".claude/pre-mortem.md", "docs/antemortem/é.md", "x.antemortem.md"]
    assert [(each["path"], each["decision"]) for each in documents] == [(path, "SAFE_TO_PROCEED") for path in paths]
    assert repo.run("check", "--base", "nowhere").code == 2


def test_more_than_a_hundred_plans_are_refused(repo):
    for number in range(100):
        repo.write(f"antemortem/{number}.md", "x")
    outcome = repo.run("check")
    assert (outcome.code, outcome.prompts) == (1, []) and "100 plans" in outcome.err


def test_a_plan_outside_the_repository_is_checked_against_it(repo, tmp_path):
    (tmp_path / "plan.md").write_text(a.plan())
    assert repo.spawn("check", tmp_path / "plan.md", "--repo", repo.root).code == 0


def test_a_repair_cannot_talk_down_a_blocker_that_had_a_verified_quote(repo):
    first = a.classification(a.real("t1", remediation="", evidence=[a.DIVISION, a.INVENTED]), a.ghost("t2"))
    repo.answers(classification=first_then(first, a.classification(a.unresolved("t1", "low"))))
    outcome = repo.check("--no-premortem")
    assert (outcome.document["decision"], outcome.item("t1")["unverified"]) == ("DO_NOT_PROCEED", [])


def test_a_plan_that_is_a_symlink_is_not_read(repo):
    (repo.root / PLAN).unlink()
    repo.write(".env", "TOKEN=hunter2\n")
    (repo.root / ".claude").mkdir()
    (repo.root / ".claude/pre-mortem.md").symlink_to("../.env")
    assert (repo.run("check", "--json").reasons, repo.run("premortem").code) == ({"invalid_document"}, 1)
    assert not repo.server.prompts


@pytest.mark.parametrize("listed", ["certs/", "certs/ca.pem"])
def test_a_required_path_that_may_not_be_sent_can_be_listed(repo, listed):
    repo.write(".antemortem.toml", 'require_document = ["certs/"]')
    repo.write("certs/ca.pem", "hunter2\n")
    repo.git("add", "certs")
    assert repo.run("check", "--json").reasons == {"document_required"}
    repo.plan(files=["app.py", listed])
    assert (repo.run("check").code, repo.run("lint", PLAN).code) == (0, 0)
    assert not any("hunter2" in prompt.text for prompt in repo.server.prompts)


def test_a_file_name_that_is_not_utf8_is_refused(repo):
    assert repo.run("check", repo.write("bad\udcff.md", a.plan())).code == 1


@pytest.mark.parametrize(
    "proposal", ["Check\0 the count", "Check it <!-- first -->", "Check it\n## Traps\n- more", "```\nif count:"]
)
def test_any_offered_line_can_be_pasted_without_changing_the_plan(repo, proposal):
    repo.answers(classification=a.classification(a.real("t1", remediation=proposal), a.ghost("t2")))
    repo.plan(guards=[repo.check().json["blocking"][0]["paste"].removeprefix("- ")])
    outcome = repo.check()
    assert (outcome.code, outcome.prompts) == (0, [])


def test_a_server_that_reports_no_tokens_has_no_cost_but_still_meets_max_cost(repo):
    def without_usage(prompt):
        content = [{"type": "text", "text": json.dumps(a.script()(prompt))}]
        return Raw(200, {"type": "message", "content": content, "stop_reason": "end_turn", "usage": {}})

    repo.answer = without_usage
    assert repo.check("--max-cost", "0.2").reasons == {"not_evaluated"}
    outcome = repo.check()
    assert (outcome.code, outcome.json["data"]["cost"]) == (0, None)


def test_max_cost_refuses_a_cache_write_that_it_cannot_afford_to_every_call(repo):
    repo.write("big.py", "value = compute_something()\n" * 30_000)
    repo.plan(files=["big.py"])
    assert (repo.check("--max-cost", "1").reasons, repo.server.prompts) == ({"not_evaluated"}, [])


def test_when_the_first_call_fails_one_other_writes_the_cache(repo):
    repo.server.latency = 0.05
    script = a.script()
    repo.answer = lambda prompt: Fault.OVERFLOW if len(repo.server.prompts) == 1 else script(prompt)
    assert sum(bool(prompt.usage.cache_write) for prompt in repo.check().prompts) == 1


def test_a_repository_of_another_owner_gets_git_s_own_advice(repo):
    outcome = repo.run("check", env={"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"})
    assert outcome.code == 2 and "dubious ownership" in outcome.err and "safe.directory" in outcome.err
