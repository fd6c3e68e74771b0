"""Real Ollama and llama.cpp with a small real model, as .ci/models starts them. They prove the wire, not judgement."""

import json
import os

import httpx2
import pytest

from antemortem_action.analysis.answers import schema
from antemortem_action.analysis.ping import ping
from antemortem_action.errors import ContentError, SetupError
from tests.support import answers
from tests.support.fake_model.calls import ask, model_at, request
from tests.support.fake_model.server import Raw
from tests.support.project import Repo

pytestmark = pytest.mark.real

SERVERS = {
    "ollama": ("ollama", "ANTEMORTEM_TEST_OLLAMA_URL", ""),
    "ollama-v1": ("chat", "ANTEMORTEM_TEST_OLLAMA_URL", "/v1"),
    "llama.cpp": ("chat", "ANTEMORTEM_TEST_LLAMA_CPP_URL", "/v1"),
}
every_server = pytest.mark.parametrize("server", SERVERS)


def setting(name):
    return os.environ.get(name) or pytest.skip(f"{name} is not set; .ci/models starts the servers")


def live(server, env=None, **choices):
    setup, variable, path = SERVERS[server]
    choices = {"model": setting("ANTEMORTEM_TEST_MODEL"), "api_key": None, "max_tokens": 100} | choices
    return model_at(setting(variable) + path, setup, env, **choices)


def source(lines):
    return "".join(f"{number}|def f{number}(): pass\n" for number in range(lines))


@every_server
def test_the_server_applies_the_schema_and_reports_usage(server):
    billed = []
    text = ask(live(server), request(files="", plan=""), seconds=300, billed=billed)
    assert json.loads(text)["result"]["kind"] in ("verdict", "risks")
    [usage] = billed
    assert usage.input + usage.cache_read > 10
    assert usage.output > 5


@every_server
def test_the_pipelines_schema_is_accepted_and_a_cut_off_answer_is_refused(server):
    with pytest.raises(ContentError, match="limit of 5 output tokens"):
        ask(live(server, max_tokens=5), request(files="", plan="", schema=schema()), seconds=300)


@every_server
def test_a_prompt_longer_than_the_context_is_refused(server):
    with pytest.raises(ContentError, match="fewer files"):
        ask(live(server), request(files=source(2000)), seconds=300)


@pytest.mark.parametrize("setup", ["anthropic", "responses"])
def test_a_prompt_that_ollama_cuts_behind_another_vendors_api_is_refused(setup):
    model = model_at(setting("ANTEMORTEM_TEST_OLLAMA_URL"), setup, model=setting("ANTEMORTEM_TEST_MODEL"), max_tokens=9)
    with pytest.raises(ContentError, match="cut the prompt"):
        ask(model, request(files=source(2000)), seconds=300)


def test_a_prompt_slightly_over_ollamas_window_is_refused_on_v1_and_read_whole_natively():
    barely, billed = request(files=source(190), plan=""), []
    with pytest.raises(ContentError, match="cut the prompt"):
        ask(live("ollama-v1"), barely, seconds=300)
    assert "kind" in json.loads(ask(live("ollama"), barely, seconds=300, billed=billed))["result"]
    assert 2048 < billed[0].input < 3000


@pytest.mark.parametrize("server", ["ollama", "ollama-v1"])
def test_an_unknown_model_says_what_to_set(server):
    with pytest.raises(SetupError, match=r"unknown or retired.*--model"):
        ping(live(server, model="no-such-model"))


def bounded(part, name=""):
    """The schema with one REAL item on t1, one quote and short strings. Unbounded, this model never stops."""
    if name in ("id", "label"):
        return {"type": "string", "enum": ["t1" if name == "id" else "REAL"]}
    if "properties" in part:
        return part | {"properties": {key: bounded(each, key) for key, each in part["properties"].items()}}
    if "items" in part:
        count = int(name in ("items", "evidence"))
        return part | {"items": bounded(part["items"]), "minItems": count, "maxItems": count}
    if part == {"type": "string"}:
        return part | {"minLength": 30 if name == "quote" else 0, "maxLength": 40}
    return part


def test_the_small_models_invented_quotes_fail_the_check(tmp_path):
    url, model = setting("ANTEMORTEM_TEST_OLLAMA_URL"), setting("ANTEMORTEM_TEST_MODEL")

    def relay(prompt):
        body = prompt.body | {"format": bounded(prompt.body["format"])}
        reply = httpx2.post(url + prompt.path, json=body, timeout=600, trust_env=False)
        return Raw(reply.status_code, reply.content, {"content-type": reply.headers["content-type"]})

    with Repo(tmp_path / "repo") as repo:
        repo.write("app.py", "def ratio(a, b):\n    return a / b\n")
        repo.plan(traps=answers.TRAPS[:1])
        repo.commit()
        repo.answer = relay
        where = ["--provider", "ollama", "--base-url", repo.server.url, "--model", model]
        outcome = repo.check(*where, "--no-premortem", "--max-tokens", 1000)
    assert outcome.code == 4
    assert "unverified_citation" in outcome.reasons, outcome.out
