"""Calls to the model server through the product's own client."""

import time
import traceback
from contextlib import nullcontext

import pytest

from antemortem_action.errors import SetupError
from antemortem_action.llm import PROVIDERS, ModelChoice, connect
from antemortem_action.ports import Allowance, Call, Request

KEY = "sk-test-0123456789abcdefghijklmnop"
ANSWER = {"result": {"kind": "verdict", "note": 'Naïve \u2028 \x85 "quotes" \U0001f600 and more text. ' * 3}}


def closed(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


SCHEMA = closed(
    result={"anyOf": [closed(kind={"type": "string", "enum": [kind]}) for kind in ("verdict", "risks")]},
)

AWS = {
    "AWS_ACCESS_KEY_ID": "ASIAMADEUP0123456789",
    "AWS_SECRET_ACCESS_KEY": "made/up+secret/0123456789abcdefghijklmno",
    "AWS_SESSION_TOKEN": KEY,
    "AWS_REGION": "eu-west-1",
}
SETUPS = {
    "anthropic": ("anthropic", "claude-opus-5-5", {}),
    "responses": ("openai", "gpt-6.2-sol", {"ANTEMORTEM_OPENAI_API": "responses"}),
    "chat": ("openai", "some-model", {}),
    "azure": ("azure", "my-deployment", {}),
    "gemini": ("gemini", "gemini-4-neon", {}),
    "ollama": ("ollama", "some-model", {}),
    "bedrock": ("bedrock", "global.anthropic.claude-opus-5-5", AWS),
    "vertex": ("vertex", "claude-opus-5-5", {"GOOGLE_CLOUD_PROJECT": "shop-123"}),
    "vertex-gemini": ("vertex", "gemini-4-neon", {"GOOGLE_CLOUD_PROJECT": "shop-123"}),
    "foundry": ("foundry", "claude-opus-5-5", {}),
}
"""Each way to reach a model: provider, model and environment."""


def model_at(url, setup="anthropic", env=None, **choices):
    provider, name, base = SETUPS[setup]
    key = None if setup == "bedrock" else KEY
    choice = {"provider": provider, "model": name, "base_url": url, "api_key": key} | choices
    return connect(ModelChoice(**choice), base | (env or {}))


def check_with(repo, setup, *flags, env=None):
    """`antemortem check` on the repository's own server, as that provider."""
    provider, model, base = SETUPS[setup]
    key = {} if setup == "bedrock" else {PROVIDERS[provider].secret_variables[0]: KEY}
    where = ["--provider", provider, "--model", model, "--base-url", repo.server.url]
    return repo.check(*where, *flags, env=base | key | (env or {}))


def request(task="Judge it.", *, files="1 def f(): pass\n" * 400, plan="The plan. " * 50, cache=True, schema=SCHEMA):
    return Request(
        "call", "key", "You review plans.", (files, plan), f"{task}\nAnswer kind: verdict", schema, cache, "verdict"
    )


def ask(model, what=None, *, seconds=30.0, billed=None, on_cached=None):
    on_usage = ([] if billed is None else billed).append
    call = Call(time.monotonic() + seconds, on_usage, on_cached, lambda least, most: nullcontext(Allowance(most)))
    return model.ask(what or request(), call)


def failure_of(model, kind=SetupError, **how):
    with pytest.raises(kind) as raised:
        ask(model, **how)
    assert raised.value.cause and raised.value.fix
    assert KEY not in "".join(traceback.format_exception(raised.value))
    return raised.value
