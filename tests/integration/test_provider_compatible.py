"""Servers that imitate a vendor's API: a whole answer is taken in any usual form, and a cut prompt never is."""

import pytest

from antemortem_action.errors import ContentError
from tests.support.fake_model.calls import ANSWER, ask, failure_of, model_at, request
from tests.support.fake_model.server import ModelServer, Raw


@pytest.mark.parametrize(
    ("setup", "body"),
    [
        ("chat", {"choices": [{"message": {"content": "{}"}}]}),
        ("chat", {"choices": [{"message": {"content": "{}"}, "finish_reason": "eos_token"}]}),
        ("chat", {"choices": [{"message": {"content": [{"type": "thinking"}, {"type": "text", "text": "{}"}]}}]}),
        ("chat", {"choices": [{"message": {"content": "<think>\n{Hm}</think>{}"}, "finish_reason": "STOP"}]}),
        ("anthropic", {"content": [{"type": "text", "text": "{}"}]}),
        ("responses", {"output": [{"type": "message", "content": [{"type": "output_text", "text": "{}"}]}]}),
    ],
)
def test_a_plain_servers_whole_answer_is_taken(setup, body):
    with ModelServer(lambda prompt: Raw(200, body)) as server:
        assert ask(model_at(server.url, setup)) == "{}"


def test_a_server_without_v1_is_found_at_its_root():
    with ModelServer(lambda p: Raw(404, "Not found") if p.path.startswith("/v1") else ANSWER) as server:
        model = model_at(server.url, "chat")
        assert ask(model) == ask(model)
    assert [prompt.path for prompt in server.prompts] == ["/v1/chat/completions", *["/chat/completions"] * 2]


@pytest.mark.parametrize(("path", "calls"), [("", 2), ("/api", 1)])
def test_a_wrong_path_is_blamed_before_the_model(path, calls):
    with ModelServer(lambda prompt: Raw(404, "404 page not found")) as server:
        fix = failure_of(model_at(server.url + path, "chat")).fix
    assert fix.index("--base-url") < fix.index("--model")
    assert len(server.prompts) == calls


@pytest.mark.parametrize("setup", ["anthropic", "responses"])
@pytest.mark.parametrize(("window", "read"), [(4096, 4096), (5000, 5000), (None, 4096)])
def test_a_low_count_behind_another_api_is_a_cut_only_if_ollama_owns_up(setup, window, read):
    usage = {"input_tokens": read, "output_tokens": 9}
    reply = {"content": [{"type": "text", "text": "{}"}], "usage": usage}
    reply["output"] = [{"type": "message", "content": [{"type": "output_text", "text": "{}"}]}]
    routes = {"/api/ps": lambda _: Raw(200, {"models": [{"name": "m", "context_length": window}]})} if window else {}
    with ModelServer(lambda prompt: Raw(200, reply), routes=routes) as server:
        model, long = model_at(server.url, setup, model="m"), request(files="word " * 8000)
        assert "context" in failure_of(model, ContentError, what=long).fix if window else ask(model, long) == "{}"


def completion(prompt_tokens, **more):
    choices = [{"message": {"content": "{}"}, "finish_reason": "stop"}]
    return Raw(200, {"choices": choices, "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 50}, **more})


@pytest.mark.parametrize(("read", "cut"), [(0, False), (1024, True), (3000, True), (9000, False)])
@pytest.mark.parametrize("two_words", ["word word ", "größer слово\n", "sha256,"])
def test_a_server_that_read_fewer_tokens_than_there_are_words_has_cut_the_prompt(read, cut, two_words):
    with ModelServer(lambda prompt: completion(read)) as server:
        model, long = model_at(server.url, "chat"), request(files=two_words * 4000)
        assert "context" in failure_of(model, ContentError, what=long).fix if cut else ask(model, long) == "{}"


@pytest.mark.parametrize(
    ("window", "read", "cut"),
    [(4096, 2050, True), (4096, 4090, True), (4096, 3000, False), (8192, 2050, False), (None, 2050, True)],
)
def test_ollamas_window_shows_whether_it_cut_the_prompt(window, read, cut):
    loaded = Raw(200, {"models": [{"name": "some-model:latest", "context_length": window}]})
    reply = completion(read, system_fingerprint="fp_ollama")
    with ModelServer(lambda prompt: reply, routes={"/api/ps": lambda _: loaded}) as server:
        model = model_at(server.url, "chat")
        assert "context" in failure_of(model, ContentError).fix if cut else ask(model) == "{}"
