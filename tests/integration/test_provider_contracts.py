"""Our requests against the vendors' own types, and our test server against the vendors' own clients."""

import copy
import functools
import json

import anthropic
import jsonschema
import openai
import pytest
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from google import genai
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import TypeAdapter

from antemortem_action.analysis import answers
from tests.support.fake_model.calls import ANSWER, KEY, SCHEMA, ask, model_at, request
from tests.support.fake_model.server import Fault, ModelServer

TYPES = {
    "anthropic": MessageCreateParamsStreaming,
    "responses": ResponseCreateParamsStreaming,
    "chat": CompletionCreateParamsStreaming,
}
USER = [{"role": "user", "content": "Hello"}]


@functools.cache
def validator(protocol):
    """The SDK's request type as a schema that also refuses unknown fields."""
    schema = TypeAdapter(TYPES[protocol]).json_schema()
    for definition in [schema, *schema["$defs"].values()]:
        if "properties" in definition:
            definition["additionalProperties"] = False
    return jsonschema.Draft202012Validator(schema)


def sent(setup, env=None, cache=True, **choices):
    with ModelServer(lambda prompt: ANSWER) as server:
        ask(model_at(server.url, setup, env, **choices), request(cache=cache))
    return server.prompts[0]


def claude(server):
    return anthropic.Anthropic(base_url=server.url, api_key=KEY, max_retries=0, _strict_response_validation=True)


def gpt(server):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key=KEY, max_retries=0, _strict_response_validation=True)


def gemini(server):
    return genai.Client(api_key=KEY, vertexai=False, http_options={"base_url": server.url})


@pytest.mark.parametrize("effort", [None, "high"])
@pytest.mark.parametrize("cache", [True, False])
@pytest.mark.parametrize(
    ("setup", "model", "env"),
    [
        ("anthropic", "claude-opus-5-5", {}),
        ("anthropic", "claude-opus-4-7", {}),
        ("responses", "gpt-6.2-sol", {}),
        ("responses", "gpt-5.2", {}),
        ("azure", "deployment", {}),
        ("azure", "deployment", {"ANTEMORTEM_OPENAI_API": "chat"}),
        ("chat", "some-model", {}),
    ],
)
def test_a_request_fits_the_sdks_type(setup, model, env, cache, effort):
    prompt = sent(setup, env, cache, model=model, effort=effort)
    validator(prompt.protocol).validate(prompt.body)
    assert json.dumps(SCHEMA) in json.dumps(prompt.body)
    assert ('"high"' in json.dumps(prompt.body)) == bool(effort)


@pytest.mark.parametrize(
    ("setup", "field"),
    [("anthropic", "cache_control"), ("responses", "prompt_cache_breakpoint"), ("chat", "include_usage")],
)
def test_a_misspelt_nested_field_would_not_fit(setup, field):
    body = json.loads(json.dumps(sent(setup).body).replace(field, f"{field}s"))
    assert not validator(setup).is_valid(body)


def parts_of(schema, depth=1):
    yield schema, depth
    for each in schema.get("anyOf", []):
        yield from parts_of(each, depth)
    for each in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        yield from parts_of(each, depth + 1)


def test_the_pipelines_schema_keeps_to_what_every_provider_accepts():
    parts, depths = zip(*parts_of(answers.schema()), strict=True)
    unions = [part for part in parts if "anyOf" in part]
    keywords = {"type", "enum", "items", "properties", "required", "additionalProperties"}
    assert parts[0]["type"] == "object"
    assert max(depths) <= 10  # OpenAI's limit
    assert len(unions) <= 16  # Anthropic's
    for part in parts:
        assert list(part) == ["anyOf"] or set(part) <= keywords
        if part.get("type") == "object":
            assert (part["required"], part["additionalProperties"]) == (list(part["properties"]), False)


def test_a_gemini_request_is_the_one_that_the_sdk_sends():
    ours, asked = sent("gemini", effort="high"), request()
    config = genai.types.GenerateContentConfig(
        system_instruction=asked.system,
        response_mime_type="application/json",
        response_json_schema=copy.deepcopy(SCHEMA),
        max_output_tokens=32_000,
        thinking_config={"thinking_level": "HIGH"},
    )
    with ModelServer(lambda prompt: ANSWER) as server, gemini(server) as client:
        contents = [*asked.prefix, asked.task]
        list(client.models.generate_content_stream(model="gemini-4-neon", contents=contents, config=config))
    theirs = server.prompts[0]
    assert (ours.path, ours.headers["x-goog-api-key"]) == (theirs.path, theirs.headers["x-goog-api-key"])
    assert ours.body["contents"] == theirs.body["contents"]
    assert ours.body["systemInstruction"]["parts"] == theirs.body["systemInstruction"]["parts"]
    parse = genai.types.GenerationConfig.model_validate
    assert parse(ours.body["generationConfig"]) == parse(theirs.body["generationConfig"])


def test_anthropics_sdk_reads_the_server_and_logs_in_as_we_do():
    with ModelServer(lambda prompt: ANSWER) as server, claude(server) as client:
        whole = client.messages.create(model="m", max_tokens=99, messages=USER)
        with client.messages.stream(model="m", max_tokens=99, messages=USER) as stream:
            streamed = stream.get_final_message()
    for message in (whole, streamed):
        assert (json.loads(message.content[-1].text), message.stop_reason) == (ANSWER, "end_turn")
        assert message.usage.output_tokens == server.prompts[0].usage.output
    assert_same_address(sent("anthropic"), server.prompts[0], "authorization", "anthropic-version")


def test_openais_sdk_reads_responses_and_logs_in_as_we_do():
    with ModelServer(lambda prompt: ANSWER) as server, gpt(server) as client:
        whole = client.responses.create(model="m", input=USER)
        with client.responses.stream(model="m", input=USER) as stream:
            streamed = stream.get_final_response()
    for response in (whole, streamed):
        assert json.loads(response.output_text) == ANSWER
        assert response.usage.output_tokens == server.prompts[0].usage.output
    ours = sent("responses")
    assert_same_address(ours, server.prompts[0], "authorization")
    assert ours.body["store"] is False


def test_openais_sdk_reads_chat_completions_and_logs_in_as_we_do():
    with ModelServer(lambda prompt: ANSWER) as server, gpt(server) as client:
        whole = client.chat.completions.create(model="m", messages=USER)
        with client.chat.completions.stream(model="m", messages=USER) as stream:
            streamed = stream.get_final_completion()
    for completion in (whole, streamed):
        assert json.loads(completion.choices[0].message.content) == ANSWER
        assert completion.usage.completion_tokens == server.prompts[0].usage.output
    assert_same_address(sent("chat"), server.prompts[0], "authorization")


def test_azure_is_reached_on_its_v1_path_with_a_key_or_a_token():
    keyed, entra = sent("azure"), sent("azure", {"AZURE_OPENAI_AD_TOKEN": "entra"}, api_key=None)
    assert (keyed.path, keyed.headers["api-key"]) == ("/openai/v1/responses", KEY)
    assert entra.headers["authorization"] == "Bearer entra"


def test_googles_sdk_reads_the_server():
    with ModelServer(lambda prompt: ANSWER) as server, gemini(server) as client:
        whole = client.models.generate_content(model="m", contents="Hello")
        chunks = list(client.models.generate_content_stream(model="m", contents="Hello"))
    assert json.loads(whole.text) == json.loads("".join(chunk.text or "" for chunk in chunks)) == ANSWER
    assert chunks[-1].candidates[0].finish_reason == genai.types.FinishReason.STOP
    assert chunks[-1].usage_metadata.prompt_token_count == server.prompts[1].usage.input


@pytest.mark.parametrize("fault", [Fault.THROTTLED, Fault.BAD_KEY, Fault.OVERFLOW, Fault.ERROR_MID_STREAM])
def test_the_sdks_take_the_servers_faults_for_errors(fault):
    with ModelServer(lambda prompt: fault) as server:
        with claude(server) as client, pytest.raises(anthropic.APIStatusError):
            list(client.messages.create(model="m", max_tokens=99, messages=USER, stream=True))
        with gpt(server) as client, pytest.raises(openai.APIError):
            list(client.chat.completions.create(model="m", messages=USER, stream=True))
        with gemini(server) as client, pytest.raises(genai.errors.APIError):
            list(client.models.generate_content_stream(model="m", contents="Hello"))


def assert_same_address(ours, theirs, *headers):
    assert ours.path == theirs.path
    assert [ours.headers[name] for name in headers] == [theirs.headers[name] for name in headers]
