"""Calls to the model server through the product's own client."""

import time
import traceback

import pytest

from antemortem_action.errors import SetupError
from antemortem_action.llm import ModelChoice, connect
from antemortem_action.ports import Call, Request

KEY = "sk-test-0123456789abcdefghijklmnop"
ANSWER = {"result": {"kind": "verdict", "note": 'Naïve \u2028 \x85 "quotes" \U0001f600 and more text. ' * 3}}


def closed(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


SCHEMA = closed(
    result={"anyOf": [closed(kind={"type": "string", "enum": [kind]}) for kind in ("verdict", "risks")]},
)

SETUPS = {
    "anthropic": ("anthropic", "claude-opus-5-5", {}),
    "responses": ("openai", "gpt-6.2-sol", {"ANTEMORTEM_OPENAI_API": "responses"}),
    "chat": ("openai", "some-model", {}),
    "azure": ("azure", "my-deployment", {}),
    "gemini": ("gemini", "gemini-4-neon", {}),
    "ollama": ("ollama", "some-model", {}),
}
"""Each way to reach a model: provider, model and environment."""


def model_at(url, setup="anthropic", env=None, **choices):
    provider, name, base = SETUPS[setup]
    choice = {"provider": provider, "model": name, "base_url": url, "api_key": KEY} | choices
    return connect(ModelChoice(**choice), base | (env or {}))


def request(task="Judge it.", *, files="1 def f(): pass\n" * 400, plan="The plan. " * 50, cache=True, schema=SCHEMA):
    return Request(
        "call", "key", "You review plans.", (files, plan), f"{task}\nAnswer kind: verdict", schema, cache, "verdict"
    )


def ask(model, what=None, *, seconds=30.0, billed=None, on_cached=None):
    on_usage = ([] if billed is None else billed).append
    return model.ask(what or request(), Call(time.monotonic() + seconds, on_usage, on_cached))


def failure_of(model, kind=SetupError, **how):
    with pytest.raises(kind) as raised:
        ask(model, **how)
    assert raised.value.cause and raised.value.fix
    assert KEY not in "".join(traceback.format_exception(raised.value))
    return raised.value
