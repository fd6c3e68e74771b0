import pytest
from hypothesis import given
from hypothesis import strategies as st

from antemortem_action.errors import NoKey, SetupError
from antemortem_action.llm import ModelChoice, connect, secrets
from antemortem_action.llm.endpoint import resolve
from antemortem_action.llm.wire import chat
from tests.support.fake_model.calls import ask, request


@pytest.mark.parametrize(
    ("choice", "env", "expected"),
    [
        ({}, {}, ("anthropic", "claude-opus-5-5", False)),
        ({"provider": "", "model": "", "api_key": " "}, {"OPENAI_API_KEY": "k"}, ("openai", "gpt-6.2-sol", True)),
        ({}, {"GEMINI_API_KEY": "k", "ANTHROPIC_API_KEY": ""}, ("gemini", "gemini-4-neon", True)),
        ({}, {"GEMINI_API_KEY": "k", "OPENAI_API_KEY": "k"}, ("anthropic", "claude-opus-5-5", False)),
        ({"api_key": "sk-ant-1"}, {"OPENAI_API_KEY": "k"}, ("anthropic", "claude-opus-5-5", True)),
        ({"api_key": "k", "base_url": "https://gateway"}, {}, ("anthropic", "claude-opus-5-5", True)),
        ({"api_key": "AQ.1"}, {}, ("gemini", "gemini-4-neon", True)),
        ({"api_key": "ABSK1"}, {"AWS_REGION": "us-east-1"}, ("bedrock", "global.anthropic.claude-opus-5-5", True)),
        ({"api_key": "ya29.1"}, {"GOOGLE_CLOUD_PROJECT": "p"}, ("vertex", "claude-opus-5-5", True)),
        ({}, {"AWS_BEARER_TOKEN_BEDROCK": "k", "OPENAI_API_KEY": "k"}, ("openai", "gpt-6.2-sol", True)),
        ({"base_url": "https://r.services.ai.azure.com", "model": "m", "api_key": "k"}, {}, ("azure", "m", True)),
        ({"base_url": "https://r.cognitiveservices.azure.com", "model": "m", "api_key": "k"}, {}, ("azure", "m", True)),
        ({"base_url": "https://r.services.ai.azure.com/anthropic/", "model": "m"}, {}, ("foundry", "m", False)),
        ({"base_url": "https://bedrock-mantle.us-east-1.api.aws/openai/v1", "model": "m"}, {}, ("openai", "m", True)),
        ({"api_key": "sk-proj-1"}, {}, ("openai", "gpt-6.2-sol", True)),
        ({"base_url": "https://api.openai.com/v1"}, {"ANTHROPIC_API_KEY": "k"}, ("openai", "gpt-6.2-sol", False)),
        ({"base_url": "https://openrouter.ai/api/v1", "model": "m"}, {"ANTHROPIC_API_KEY": "k"}, ("openai", "m", True)),
        ({"base_url": "https://r.openai.azure.com", "model": "m", "api_key": "k"}, {}, ("azure", "m", True)),
        ({"base_url": "https://gateway", "model": "m", "api_key": "gsk_1"}, {}, ("openai", "m", True)),
        ({"provider": "OpenAI"}, {"ANTHROPIC_API_KEY": "k"}, ("openai", "gpt-6.2-sol", False)),
        ({"provider": "openai", "model": "m"}, {"OPENAI_BASE_URL": "http://box/v1"}, ("openai", "m", True)),
        ({"provider": "ollama", "model": "m"}, {}, ("ollama", "m", True)),
        ({"model": "m"}, {"AZURE_OPENAI_API_KEY": "k", "AZURE_OPENAI_ENDPOINT": "https://r"}, ("azure", "m", True)),
    ],
)
def test_provider_and_model_follow_from_what_is_set(choice, env, expected):
    model = connect(ModelChoice(**choice), env)
    assert (model.provider, model.name, model.available) == expected


@pytest.mark.parametrize(
    ("provider", "env", "url", "protocol"),
    [
        ("anthropic", {"ANTHROPIC_BASE_URL": "http://box/llm/v1/"}, "http://box/llm", "anthropic"),
        ("openai", {"OPENAI_BASE_URL": "https://eu.api.openai.com/v1"}, "https://eu.api.openai.com/v1", "responses"),
        ("openai", {"OPENAI_BASE_URL": "https://api.openai.com.test"}, "https://api.openai.com.test/v1", "chat"),
        ("azure", {"AZURE_OPENAI_ENDPOINT": "https://r/openai/v1/"}, "https://r/openai/v1", "responses"),
        ("gemini", {"GOOGLE_GEMINI_BASE_URL": "https://box/v1beta"}, "https://box/v1beta", "gemini"),
        ("anthropic", {"ANTHROPIC_BASE_URL": "http://box/v1/messages"}, "http://box", "anthropic"),
        ("openai", {"OPENAI_BASE_URL": "http://box/v1/chat/completions"}, "http://box/v1", "chat"),
        ("openai", {"OPENAI_BASE_URL": "http://box/chat/completions"}, "http://box", "chat"),
        ("azure", {"AZURE_OPENAI_ENDPOINT": "https://r/openai/deployments/d"}, "https://r/openai/v1", "responses"),
        ("ollama", {"OLLAMA_HOST": "box"}, "http://box:11434", "ollama"),
    ],
)
def test_a_base_url_in_the_environment_is_honoured_and_a_flag_wins(provider, env, url, protocol):
    endpoint = resolve(ModelChoice(provider, "m"), env)
    assert (endpoint.url, endpoint.protocol) == (url, protocol)
    assert resolve(ModelChoice(provider, "m", "http://flag"), env).host == "flag"


@pytest.mark.parametrize(
    ("choice", "env", "named"),
    [
        ({"provider": "claude"}, {}, "anthropic"),
        ({"provider": "ollama"}, {}, "--model"),
        ({"provider": "openai", "base_url": "http://box"}, {}, "--model"),
        ({"provider": "azure", "model": "m"}, {}, "AZURE_OPENAI_ENDPOINT"),
        ({"base_url": "box:8080"}, {}, "--base-url"),
        ({"base_url": "http://me:hunter22/x@box"}, {}, "--base-url"),
        ({"base_url": "http://me:123?hunter22@box"}, {}, "--base-url"),
        ({"base_url": "http://[::1"}, {}, "--base-url"),
        ({"api_key": "hunter22\nhunter22"}, {}, "api-key"),
        ({"base_url": "http://box/v1"}, {"ANTHROPIC_API_KEY": "a", "OPENAI_API_KEY": "o"}, "--provider"),
        ({"provider": "openai", "api_key": "sk-ant-hunter22"}, {}, "--provider"),
        ({"base_url": "https://api.openai.com/v1", "api_key": "sk-ant-hunter22"}, {}, "--provider"),
        ({"api_key": "sk-or-hunter22"}, {}, "--base-url"),
        ({"base_url": "https://api.groq.com/openai/v1", "model": "m"}, {"OPENAI_API_KEY": "sk-proj-hunter22"}, "groq"),
        ({"api_key": "sk-hunter22"}, {}, "--provider"),
        ({"provider": "anthropic", "api_key": "AQ.hunter22"}, {}, "gemini's"),
        ({"provider": "bedrock", "api_key": "sk-ant-hunter22"}, {"AWS_REGION": "us-east-1"}, "not sent to bedrock"),
        ({"provider": "bedrock"}, {}, "AWS_REGION"),
        ({"provider": "bedrock"}, {"AWS_REGION": "elsewhere.test/"}, "AWS_REGION"),
        ({"provider": "vertex"}, {}, "GOOGLE_CLOUD_PROJECT"),
        ({"provider": "foundry"}, {}, "ANTHROPIC_FOUNDRY_RESOURCE"),
        ({"headers": "X-Team: blue\nhunter22"}, {}, "Line 2"),
        ({"headers": "X-Key: hunter22\u00e9"}, {}, "ANTEMORTEM_HEADERS"),
        ({"headers": "Content-Length: 5"}, {}, "cannot be changed"),
        ({"max_tokens": 0}, {}, "--max-tokens"),
        ({"model": "a\nb"}, {}, "--model"),
        ({}, {"ANTEMORTEM_CONCURRENCY": "many"}, "ANTEMORTEM_CONCURRENCY"),
        ({"provider": "openai"}, {"ANTEMORTEM_OPENAI_API": "assistants"}, "responses"),
        ({}, {"ANTHROPIC_FEDERATION_RULE_ID": "rule"}, "ANTHROPIC_ORGANIZATION_ID"),
    ],
)
def test_a_bad_choice_names_what_to_set_and_no_secret(choice, env, named):
    with pytest.raises(SetupError, match=named) as raised:
        connect(ModelChoice(**choice), env)
    assert "hunter22" not in str(raised.value)


@given(st.text("htps:/@?#[]%. \n1aé\udc80", max_size=12), st.sampled_from(["", "http://"]))
def test_any_base_url_is_accepted_without_its_login_or_refused(rest, scheme):
    try:
        assert "@" not in resolve(ModelChoice(base_url=scheme + rest), {}).url
    except SetupError as failure:
        assert "--base-url" in failure.fix


@given(st.text("Xa1-: \t\r\n\x00\x85é\ufeff", max_size=16))
def test_any_extra_headers_can_be_sent_or_are_refused(text):
    try:
        headers = resolve(ModelChoice(headers=text), {}).credentials.extra
    except SetupError as failure:
        assert "ANTEMORTEM_HEADERS" in failure.fix
    else:
        assert all(part and part.isascii() and part.isprintable() for header in headers.items() for part in header)


def test_asking_without_a_key_names_the_variable():
    with pytest.raises(NoKey, match="GEMINI_API_KEY"):
        ask(connect(ModelChoice("gemini", base_url="http://127.0.0.1"), {}))


def test_effort_and_limit_are_settings_that_stored_answers_depend_on():
    assert connect(ModelChoice(max_tokens=5, effort="High"), {}).settings == "effort=high max-tokens=5"


def test_settings_tell_endpoints_apart_without_showing_them():
    one, other = (connect(ModelChoice(base_url=f"https://inner/token-{n}"), {}).settings for n in (1, 2))
    assert one != other
    assert "inner" not in one and "token" not in one


def test_a_gemini_alias_is_asked_for_where_it_is_served():
    assert resolve(ModelChoice("gemini", "gemini-flash-latest"), {}).url.endswith("/v1beta")


def test_every_secret_is_listed_for_masking_and_none_is_in_a_repr():
    choice = ModelChoice(api_key=" from-input\n", base_url="https://me:pass%20word@box")
    env = {"OPENAI_API_KEY": "unused-key", "https_proxy": "http://me:proxy-pass@proxy", "HOME": "/home/me"}
    assert {"from-input", "pass%20word", "unused-key", "proxy-pass"} <= set(secrets(choice, env))
    assert "/home/me" not in secrets(choice, env)
    assert not any(secret in repr((choice, resolve(choice, env))) for secret in secrets(choice, env))


def test_openrouter_is_told_to_keep_the_schema():
    endpoint = resolve(ModelChoice("openai", "m", "https://openrouter.ai/api/v1"), {})
    assert chat.body(endpoint, request(), set())["provider"] == {"require_parameters": True}
