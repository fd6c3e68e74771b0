"""What real services and gateways are reported to do, through the command and the Action."""

import base64
import json
import threading

import pytest

from antemortem_action.analysis.answers import schema
from antemortem_action.llm import providers, retry
from tests.support import answers as a
from tests.support.fake_github import action
from tests.support.fake_model.calls import KEY, SETUPS, check_with
from tests.support.fake_model.server import Fault, ModelServer, Raw

rig = action.rig
GATEWAY_KEY = "gw-0123456789abcdef"


@pytest.fixture
def waits(monkeypatch):
    """The seconds that each thread would have slept between its tries."""
    slept = {}

    class Skipped(threading.Event):
        def wait(self, seconds):
            slept.setdefault(threading.current_thread(), []).append(seconds)

    with_retries = retry.with_retries
    monkeypatch.setattr(
        "antemortem_action.llm.client.with_retries", lambda work, deadline, _: with_retries(work, deadline, Skipped())
    )
    return slept


def error(status, message, headers=None, **fields):
    return Raw(status, {"error": {"message": message, **fields}}, headers or {})


def opened(rig):
    return rig.hub.open_pull({action.PLAN: a.plan()}).event()


def test_a_current_gemini_key_goes_to_gemini_alone(rig):
    with ModelServer(a.script()) as gemini:
        result = rig.run(opened(rig), {"api-key": "AQ.made-up-0123456789"}, env={"GEMINI_BASE_URL": gemini.url})
    assert (result.code, result.calls) == (0, []) and gemini.prompts


@pytest.mark.parametrize(("key", "sent"), [("sk-0123456789abcdef", False), ("sk-ant-0123456789abcdef", True)])
def test_anthropic_gets_only_a_key_that_names_it(rig, key, sent):
    with_loopback_for_anthropic = f"""
import runpy, sys
from antemortem_action.llm import PROVIDERS
PROVIDERS["anthropic"] = PROVIDERS["anthropic"]._replace(base_url={rig.model.url!r})
runpy.run_path(sys.argv.pop(), run_name="__main__")
"""
    result = rig.step(opened(rig), {"api-key": key}, env={"ANTHROPIC_BASE_URL": ""}).run(
        "-c", with_loopback_for_anthropic
    )
    assert (result.code, bool(rig.model.prompts), "`provider`" in result.log) == (0 if sent else 2, sent, not sent)


def test_a_key_that_spans_workspaces_works_once_one_is_named(repo):
    script, needed = a.script(), error(400, "anthropic-workspace-id is required when authenticating with this key")
    repo.answer = lambda prompt: (
        script(prompt) if prompt.headers.get("anthropic-workspace-id") == "wrkspc_1" else needed
    )
    without = repo.check()
    assert len(without.prompts) == 1 and "ANTHROPIC_WORKSPACE_ID" in without.out
    assert repo.check(env={"ANTHROPIC_WORKSPACE_ID": "wrkspc_1"}).code == 0


def behind_gateway(prompt):
    if prompt.headers.get("x-gateway-key") == GATEWAY_KEY:
        return a.script()(prompt)
    return error(401, f"Missing or wrong header X-Gateway-Key {prompt.headers.get('x-gateway-key', '')}")


@pytest.mark.parametrize("text", ["X-Gateway-Key: {}", "\ufeffX-Team : blue\r\n\r\n  x-gateway-key:{}  \r\n"])
def test_a_gateway_gets_its_header_with_or_without_a_key(repo, text):
    repo.answer = behind_gateway
    assert repo.check(env={"ANTEMORTEM_HEADERS": text.format(GATEWAY_KEY), "ANTHROPIC_API_KEY": ""}).code == 0


def test_a_gateways_words_are_shown_and_the_header_is_not(repo):
    repo.answer = behind_gateway
    outcome = repo.check(env={"ANTEMORTEM_HEADERS": "X-Gateway-Key: an-old-one"})
    assert "wrong header X-Gateway-Key" in outcome.out and "ANTEMORTEM_HEADERS" in outcome.out
    assert "an-old-one" not in outcome.out + outcome.err


def test_the_actions_headers_are_masked_and_go_to_the_model_alone(rig):
    rig.model.answer = behind_gateway
    result = rig.run(opened(rig), {"headers": f"X-Gateway-Key: {GATEWAY_KEY}\nX-Team: blue"})
    assert result.code == 0 and result.log.count(GATEWAY_KEY) == result.log.count(f"::add-mask::{GATEWAY_KEY}") == 1
    assert GATEWAY_KEY not in str(rig.hub.requests)


@pytest.mark.parametrize(
    "echo", [KEY[:18], f"{KEY[:4]}******{KEY[-4:]}", KEY[-20:], base64.b64encode(KEY.encode()).decode()]
)
def test_a_key_that_comes_back_shortened_or_encoded_is_not_shown(repo, echo):
    repo.answer = lambda prompt: error(401, f"Incorrect key provided: {echo}")
    outcome = check_with(repo, "responses")
    assert "Incorrect key provided" in outcome.out and echo not in outcome.out


def test_the_words_of_a_web_page_are_shown(repo):
    repo.answer = lambda prompt: Raw(403, "<html><head><style>p{}</style></head><p>Join the VPN first</p></html>")
    assert '(HTTP 403: "Join the VPN first")' in repo.check().json["blocking"][0]["message"]


def rejecting_schemas(rejection):
    script, text = a.script(), json.dumps(schema())
    return lambda prompt: script(prompt) if text in prompt.text and text not in json.dumps(prompt.body) else rejection


@pytest.mark.parametrize(
    ("setup", "rejection"),
    [
        *[(setup, Fault.SCHEMA_REJECTED) for setup in SETUPS],
        ("anthropic", error(400, "The compiled grammar is too large. Simplify your tool schemas.")),
        ("anthropic", error(400, "Schema is too complex.")),
        ("bedrock", Raw(400, {"message": "output_config.format: Extra inputs are not permitted"})),
        ("gemini", error(400, "Request contains an invalid argument.")),
        ("chat", error(400, "This response_format type is unavailable now")),
        ("chat", error(404, "No endpoints found that can handle the requested parameters.")),
    ],
)
def test_a_rejected_schema_goes_into_the_prompt_and_the_report_says_so(repo, setup, rejection):
    repo.answer = rejecting_schemas(rejection)
    outcome = check_with(repo, setup, env={"ANTEMORTEM_CONCURRENCY": "1"})
    assert outcome.code == 0 and "the schema went into the prompt" in outcome.out
    assert sum(not prompt.usage.output for prompt in outcome.prompts) == 1


def test_a_server_that_rejects_the_request_either_way_is_not_said_to_have_answered(repo):
    repo.answer = lambda prompt: Fault.SCHEMA_REJECTED
    outcome = repo.check()
    assert (outcome.reasons, len(outcome.prompts)) == ({"not_evaluated"}, 2) and "into the prompt" not in outcome.out


def throttled_stream(message="Slow down", headers=None, **fields):
    event = {"type": "error", "error": {"type": "too_many_requests", "message": message, **fields}}
    return Raw(200, f"data: {json.dumps(event)}\n\n", {"content-type": "text/event-stream", **(headers or {})})


@pytest.mark.parametrize(
    ("reply", "seconds"),
    [
        (throttled_stream(headers={"Retry-After": "60"}), 60),
        (Raw(200, {"error": {"code": "429", "message": "Slow down", "headers": {"Retry-After": 45}}}), 45),
        (throttled_stream("Rate limit reached. Please try again in 1m6.5s."), 66.5),
        (throttled_stream("Please try again in 250ms."), 0.25),
        (throttled_stream("Please retry after 52 seconds."), 52),
    ],
)
def test_throttling_inside_a_200_is_waited_out_as_asked(repo, waits, reply, seconds):
    script, first = a.script(), [reply]
    repo.answer = lambda prompt: first.pop() if first else script(prompt)
    assert check_with(repo, "azure").code == 0
    assert list(waits.values()) == [[seconds]]


def test_throttling_without_a_hint_is_waited_out_for_over_a_minute(repo, waits):
    repo.answer = lambda prompt: throttled_stream()
    assert "limiting the rate" in check_with(repo, "azure").out
    assert waits and all(60 < sum(seconds) < 120 for seconds in waits.values())


@pytest.mark.parametrize(
    ("setup", "reply", "advice"),
    [
        ("gemini", error(429, "Your project has exceeded its monthly spending cap."), "Add credit"),
        ("gemini", error(429, "Your prepayment credits are depleted."), "Add credit"),
        ("responses", error(429, "Request too large for m on tokens per min (TPM): Limit 30000"), "tokens a minute"),
        ("chat", error(413, "Request too large for model m on tokens per minute (TPM)"), "tokens a minute"),
        (
            "responses",
            Raw(200, {"status": "incomplete", "incomplete_details": {"reason": "reasoning_deadline_exceeded"}}),
            "--effort",
        ),
        ("vertex-gemini", Raw(200, {"candidates": [{"finishReason": "MODEL_ARMOR"}]}), "refused to answer"),
        ("vertex", Raw(401, [{"error": {"code": 401, "message": "Token expired"}}]), "a fresh access token"),
        ("bedrock", Raw(400, {"message": "The provided model identifier is invalid."}), "does not serve"),
    ],
)
def test_a_lasting_failure_is_named_and_not_tried_again(repo, setup, reply, advice):
    repo.answer = lambda prompt: reply
    outcome = check_with(repo, setup)
    assert outcome.reasons == {"not_evaluated"} and advice in outcome.out
    assert len({prompt.task for prompt in outcome.prompts}) == len(outcome.prompts)


def test_claude_through_openrouter_is_cached_priced_and_given_room(repo, monkeypatch):
    monkeypatch.setitem(providers.DOMAINS, "openrouter", r"127\.0\.0\.1")
    repo.write("big.py", "value = compute_something()\n" * 1000)
    repo.plan(files=["app.py", "big.py"])
    outcome = check_with(repo, "chat", "--model", "anthropic/claude-opus-5.5")
    first, *later = outcome.prompts
    assert (outcome.code, first.body["max_tokens"]) == (0, 32_000) and outcome.json["data"]["cost"] > 0
    assert first.usage.cache_write and all(prompt.usage.cache_read and not prompt.usage.cache_write for prompt in later)


@pytest.mark.parametrize("rejected", [False, True])
def test_ping_tries_the_real_schema_and_says_if_it_went_into_the_prompt(repo, rejected):
    def answer(prompt):
        return Fault.SCHEMA_REJECTED if rejected and "output_config" in prompt.body else a.answer()

    repo.answer = answer
    outcome = repo.run("doctor", "--ping")
    assert outcome.prompts[0].body["output_config"]["format"]["schema"] == schema()
    assert (outcome.code, len(outcome.prompts), "into the prompt" in outcome.out) == (0, 1 + rejected, rejected)


@pytest.mark.parametrize("answer", [Fault.IGNORES_SCHEMA, {"status": "ok"}])
def test_ping_finds_a_server_that_ignores_the_schema(repo, answer):
    repo.answer = lambda prompt: answer
    outcome = repo.run("doctor", "--ping")
    assert outcome.code == 2 and "schema" in outcome.err
