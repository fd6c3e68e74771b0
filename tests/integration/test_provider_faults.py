"""Each fault, on each protocol, over a real socket."""

import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from antemortem_action.errors import ContentError, Failure, SetupError
from antemortem_action.llm import retry
from antemortem_action.ports import Usage
from tests.support.fake_model.calls import ANSWER, KEY, SETUPS, ask, failure_of, model_at
from tests.support.fake_model.faults import SLOW
from tests.support.fake_model.server import Fault, ModelServer, Raw

F = Fault
FATAL = {
    F.BAD_KEY: "login",
    F.FORBIDDEN: "--model",
    F.UNKNOWN_MODEL: "--model",
    F.QUOTA: "credit",
    F.REDIRECT: "--base-url",
}
CONTENT = {F.OVERFLOW: "fewer files", F.TOO_LARGE: "fewer files", F.REFUSAL: "Reword", F.TRUNCATED: "--max-tokens"}
PASSING = [
    each for each in Fault if each not in {*FATAL, *CONTENT, *SLOW, F.SCHEMA_REJECTED, F.ENDLESS, F.IGNORES_SCHEMA}
]

every_setup = pytest.mark.parametrize("setup", SETUPS)


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_DELAY", 0.001)


def in_turn(*answers):
    """The last answer repeats."""
    queue = list(answers)
    return lambda prompt: queue.pop(0) if len(queue) > 1 else queue[0]


@every_setup
@pytest.mark.parametrize("streaming", [True, False])
def test_an_answer_arrives_whole_with_its_usage(setup, streaming):
    text, billed = json.dumps(ANSWER, ensure_ascii=False), []
    with ModelServer(lambda prompt: text, streaming=streaming) as server:
        assert ask(model_at(server.url, setup), billed=billed) == text
    assert billed == [server.usage]
    assert server.prompts[0].kind == "verdict"


@every_setup
@pytest.mark.parametrize("fault", PASSING)
def test_a_passing_fault_is_retried_and_what_it_carried_is_discarded(setup, fault):
    with ModelServer(in_turn(fault.carrying({"wrong": "answer"}), ANSWER)) as server:
        assert json.loads(ask(model_at(server.url, setup))) == ANSWER
    assert len(server.prompts) == 2


@pytest.mark.parametrize("fault", PASSING)
def test_a_fault_that_stays_is_given_up_on(fault):
    with ModelServer(lambda prompt: fault.carrying(ANSWER)) as server:
        failure_of(model_at(server.url))
    assert 3 <= len(server.prompts) <= 8


@every_setup
@pytest.mark.parametrize("fault", FATAL)
def test_a_fatal_fault_is_met_once_and_fails_every_later_call(setup, fault):
    with ModelServer(in_turn(fault, ANSWER)) as server:
        model = model_at(server.url, setup)
        first, second = failure_of(model), failure_of(model)
    assert FATAL[fault] in str(first)
    assert str(first) == str(second)
    assert (len(server.prompts), server.others) == (1, [])


@pytest.mark.parametrize(
    ("setup", "fault"),
    [(setup, fault) for setup in SETUPS for fault in CONTENT if (setup, fault) != ("ollama", F.REFUSAL)],
)
def test_a_content_fault_fails_that_call_alone(setup, fault):
    with ModelServer(in_turn(fault.carrying(ANSWER), ANSWER), output_tokens=500) as server:
        model = model_at(server.url, setup, max_tokens=500)
        assert CONTENT[fault] in failure_of(model, ContentError).fix
        assert json.loads(ask(model)) == ANSWER


@pytest.mark.parametrize("setup", ["anthropic", "ollama"])
@pytest.mark.parametrize("fault", sorted(SLOW, key=str))
def test_a_stalled_reply_ends_at_the_deadline(setup, fault):
    with ModelServer(lambda prompt: fault.carrying(ANSWER)) as server:
        assert "timeout" in failure_of(model_at(server.url, setup), seconds=0.15).fix


@pytest.mark.parametrize("setup", ["chat", "ollama"])
def test_an_endless_reply_ends_at_the_size_cap(setup):
    with ModelServer(lambda prompt: F.ENDLESS) as server:
        assert " MB " in failure_of(model_at(server.url, setup)).cause
    assert len(server.prompts) == 1


def test_a_call_past_its_deadline_is_not_sent():
    with ModelServer(lambda prompt: ANSWER) as server:
        failure_of(model_at(server.url), seconds=-1)
    assert server.prompts == []


def test_an_unreachable_server_is_named_and_not_tried_again():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{bound.getsockname()[1]}"
        model = model_at(f"http://user:hunter22@{host}")
        first = failure_of(model)
        bound.listen()
        assert str(failure_of(model, seconds=1)) == str(first)
    assert host in first.cause
    assert "hunter22" not in str(first)


def test_a_server_that_goes_away_during_a_run_fails_the_call():
    with ModelServer(lambda prompt: ANSWER) as server:
        model = model_at(server.url)
        ask(model)
    assert "could not be reached" in failure_of(model, retry.Disconnected).cause


def test_an_unknown_model_with_thinking_in_its_name_is_not_blamed_on_effort():
    with ModelServer(lambda prompt: Raw(404, {"error": "model 'big-thinking' not found"})) as server:
        assert "ollama pull" in failure_of(model_at(server.url, "ollama", effort="high")).fix


def test_failed_attempts_report_what_they_were_billed():
    billed = []
    with ModelServer(in_turn(F.THROTTLED, F.DROPPED_MID_STREAM, F.TRUNCATED)) as server:
        failure_of(model_at(server.url), ContentError, billed=billed)
    _, dropped, truncated = (prompt.usage for prompt in server.prompts)
    assert billed == [Usage(dropped.input, 0, dropped.cache_write, 1), truncated]


RETRY_INFO = {"error": {"code": 429, "message": "Slow down", "details": [{"retryDelay": "3600s"}]}}


@pytest.mark.parametrize(
    "reply",
    [
        Raw(429, "", {"retry-after": "3600"}),
        Raw(429, "", {"retry-after": "0", "retry-after-ms": "3600000"}),
        Raw(503, "", {"retry-after": "Fri, 01 Jan 2100 00:00:00 GMT"}),
        Raw(429, RETRY_INFO),
        Raw(500, "", {"x-should-retry": "false"}),
    ],
)
def test_no_retry_comes_sooner_than_the_server_allows(reply):
    with ModelServer(in_turn(reply, ANSWER)) as server:
        failure_of(model_at(server.url, "gemini"))
    assert len(server.prompts) == 1


def test_a_retry_waits_for_the_delay_that_was_asked():
    with ModelServer(in_turn(F.THROTTLED, ANSWER), retry_after=0.1) as server:
        ask(model_at(server.url))
    assert server.prompts[1].started - server.prompts[0].started >= 0.1


@pytest.mark.parametrize("delay", ["soon", "nan", "-5", "inf"])
def test_a_senseless_delay_gives_way_to_backoff(delay):
    with ModelServer(in_turn(Raw(429, "", {"retry-after": delay}), ANSWER)) as server:
        assert json.loads(ask(model_at(server.url))) == ANSWER


def test_a_fatal_fault_wakes_calls_that_wait_to_retry():
    with ModelServer(in_turn(F.THROTTLED, F.QUOTA), retry_after=3000) as server, ThreadPoolExecutor() as pool:
        model = model_at(server.url)
        assert len(set(pool.map(lambda _: str(failure_of(model, seconds=4000)), range(2)))) == 1


@pytest.mark.parametrize("status", [200, 400, 403, 404, 429, 500])
def test_what_a_server_says_reaches_a_message_without_key_or_control_characters(status):
    message = f"{'x' * 270} {KEY}\n::error::\x1b[31m" + "y" * 5000
    with ModelServer(lambda prompt: Raw(status, {"error": {"message": message}})) as server:
        text = str(failure_of(model_at(server.url, api_key=f" {KEY}\n")))
    assert KEY[:10] not in text
    assert text.isprintable()
    assert len(text) < 700


def test_a_key_that_a_server_echoes_in_its_answer_is_removed():
    with ModelServer(lambda prompt: {"note": prompt.headers["authorization"]}) as server:
        assert KEY not in ask(model_at(server.url))


@every_setup
@pytest.mark.parametrize(
    "body",
    ["null", "[]", "{}", "[" * 5000, b"\xff\xfe", '{"choices": [{"message": {"content": 5}, "finish_reason": []}]}'],
    ids=lambda body: repr(body[:8]),
)
def test_a_body_of_another_shape_is_a_failure(setup, body):
    with ModelServer(lambda prompt: Raw(200, body)) as server:
        failure_of(model_at(server.url, setup), Failure)


@pytest.mark.parametrize(
    ("setup", "body", "kind"),
    [
        ("gemini", {"promptFeedback": {"blockReason": "OTHER"}}, ContentError),
        ("chat", {"choices": [{"message": {"refusal": "No."}, "finish_reason": "stop"}]}, ContentError),
        ("chat", {"error": {"code": 402, "message": "Payment required"}}, retry.Fatal),
        ("chat", {"error": {"message": "The model m does not exist"}}, retry.Fatal),
        ("chat", {"choices": [{"message": {"content": "{}"}, "finish_reason": "MAX_TOKENS"}]}, ContentError),
        ("gemini", {"candidates": [{"finishReason": "ESCALATION"}]}, ContentError),
        ("responses", {"status": "failed", "error": {"code": "bio_policy"}}, ContentError),
        ("azure", {"error": {"code": "content_filter", "message": "Filtered"}}, ContentError),
        ("responses", {"status": "failed", "error": {"code": "context_length_exceeded"}}, ContentError),
        ("anthropic", {"content": [], "stop_reason": "model_context_window_exceeded"}, ContentError),
        (
            "anthropic",
            {"content": [{"type": "text", "text": "{}"}], "stop_reason": "schema_enforcement_failed"},
            SetupError,
        ),
    ],
)
def test_a_failure_inside_a_200_keeps_its_meaning(setup, body, kind):
    with ModelServer(lambda prompt: Raw(200, body)) as server:
        failure_of(model_at(server.url, setup), kind)


@pytest.mark.parametrize(
    ("setup", "field", "complaint"),
    [
        ("chat", "stream_options", "Unknown field: stream_options"),
        ("chat", "stream", "response_format does not support streaming"),
        ("chat", "max_tokens", "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
        ("azure", "prompt_cache_options", "prompt_cache_breakpoint is not supported on this model"),
    ],
)
def test_a_feature_that_the_server_lacks_is_left_out_from_then_on(setup, field, complaint):
    with ModelServer(lambda p: Raw(400, {"error": {"message": complaint}}) if field in p.body else ANSWER) as server:
        model = model_at(server.url, setup)
        assert ask(model) == ask(model)
    assert [field in prompt.body for prompt in server.prompts] == [True, False, False]


@pytest.mark.parametrize("error", [{"type": "invalid_request_error"}, {"code": "data_residency_mismatch"}])
def test_a_lasting_error_inside_a_200_is_not_retried(error):
    with ModelServer(lambda prompt: Raw(200, {"error": error})) as server:
        failure_of(model_at(server.url, "responses"))
    assert len(server.prompts) == 1


class Capacity:
    """Throttles all but `room` concurrent calls."""

    def __init__(self, room):
        self.room, self.active, self.most, self.lock = room, 0, 0, threading.Lock()

    def __call__(self, prompt):
        with self.lock:
            if self.active >= self.room:
                return F.THROTTLED
            self.active += 1
            self.most = max(self.most, self.active)
        time.sleep(0.02)
        with self.lock:
            self.active -= 1
        return ANSWER


def ask_at_once(model, calls):
    with ThreadPoolExecutor(calls) as pool:
        return [json.loads(text) for text in pool.map(lambda _: ask(model), range(calls))]


@pytest.mark.parametrize(
    ("setup", "env", "most"), [("anthropic", {"ANTEMORTEM_CONCURRENCY": "3"}, 3), ("ollama", {}, 2)]
)
def test_concurrent_calls_stay_within_the_limit(setup, env, most):
    with ModelServer(capacity := Capacity(100)) as server:
        ask_at_once(model_at(server.url, setup, env), 10)
    assert capacity.most <= most


def test_throttling_lowers_concurrency_and_success_restores_it():
    with ModelServer(Capacity(3), retry_after=0.02) as server:
        model = model_at(server.url)
        assert ask_at_once(model, 30) == [ANSWER] * 30
        server.answer = lambda prompt: ANSWER
        ask_at_once(model, 50)
        together = threading.Barrier(50, timeout=20)
        server.answer = lambda prompt: {"place": together.wait()}
        assert len(ask_at_once(model, 50)) == 50
