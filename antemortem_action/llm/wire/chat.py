"""Chat Completions, as OpenAI and the servers compatible with it speak it."""

from collections.abc import Mapping, Set
from typing import Any

from antemortem_action.llm.endpoint import Endpoint
from antemortem_action.llm.wire import CLAUDE_CACHE_MARK, SCHEMA, Json, Outcome, Reply, blocks, messages, openai, texts
from antemortem_action.ports import Request

STOPS: Mapping[str, Outcome] = {
    "stop": "done",
    "eos": "done",
    "eos_token": "done",
    "end_turn": "done",
    "length": "truncated",
    "max_tokens": "truncated",
    "model_length": "overflow",
    "content_filter": "refused",
    "refusal": "refused",
}
OPTIONAL: Mapping[str, str] = {
    "prompt_cache": "prompt_cache",
    "max_tokens": r"max_tokens.*\buse\b.*max_completion_tokens",
    "stream_options": "stream_options",
    "stream": r"\bstream(ing)?\b",
}


def path(endpoint: Endpoint) -> str:
    return "/chat/completions"


def body(endpoint: Endpoint, request: Request, without: Set[str]) -> Json:
    # Compatible servers may ignore the newer name, and then never stop.
    limit = "max_tokens" if endpoint.compatible and "max_tokens" not in without else "max_completion_tokens"
    content = blocks(request, "text", CLAUDE_CACHE_MARK) if endpoint.cache_minimum else None
    fields: dict[str, Any] = {
        "model": endpoint.model,
        limit: endpoint.output_limit,
        "messages": messages(request, content),
    }
    if SCHEMA not in without:
        fields["response_format"] = {"type": "json_schema", "json_schema": openai.strict_schema(request)}
    if "stream" not in without:
        fields["stream"] = True
        if "stream_options" not in without:
            fields["stream_options"] = {"include_usage": True}
    if endpoint.effort:
        fields["reasoning_effort"] = endpoint.effort
    if not endpoint.compatible:
        fields |= openai.cache_options(endpoint, without)
    if endpoint.vendor == "openrouter" and SCHEMA not in without:
        # Otherwise it may route to a host that drops the schema.
        fields["provider"] = {"require_parameters": True}
    return fields


def read(event: Json, reply: Reply) -> None:
    if counts := event.get("usage"):
        reply.usage = openai.usage(counts, "prompt_tokens", "completion_tokens")
    reply.fingerprint = event.get("system_fingerprint") or reply.fingerprint
    for choice in (event.get("choices") or [])[:1]:
        said = choice.get("delta") or choice.get("message") or {}
        content = said.get("content") or ""
        reply.parts += texts(content, "text") if isinstance(content, list) else [content]
        reply.prompt_read |= bool(content or said.get("reasoning"))
        reply.detail += said.get("refusal") or ""
        whole = "message" in choice and "delta" not in choice
        if stop := choice.get("finish_reason") or (whole and "stop"):
            reply.stop = "refusal" if reply.detail else stop.lower()
            reply.ended = True
