"""Anthropic's Messages API, on Bedrock, Vertex and Foundry too."""

import re
from collections.abc import Mapping, Set
from typing import Any
from urllib.parse import quote

from antemortem_action.llm.endpoint import Endpoint
from antemortem_action.llm.wire import CLAUDE_CACHE_MARK, SCHEMA, Json, Outcome, Reply, blocks, count, texts
from antemortem_action.ports import Request, Usage

VERSION = "2026-10-21"
# The one that Bedrock is known to take, for every model.
BEDROCK_VERSION = "2023-06-01"

STOPS: Mapping[str, Outcome] = {
    "end_turn": "done",
    "max_tokens": "truncated",
    "refusal": "refused",
    "model_context_window_exceeded": "overflow",
    "schema_enforcement_failed": "off-schema",
}
OPTIONAL: Mapping[str, str] = {}


def path(endpoint: Endpoint) -> str:
    if endpoint.provider == "vertex":
        return f"/models/{quote(endpoint.model, safe='@')}:streamRawPredict"
    return "/v1/messages"


def version_header(endpoint: Endpoint) -> dict[str, str]:
    return {"anthropic-version": BEDROCK_VERSION if endpoint.provider == "bedrock" else VERSION}


def body(endpoint: Endpoint, request: Request, without: Set[str]) -> Json:
    # Vertex has the model in the path, and the version in the body.
    fields: dict[str, Any] = (
        {"anthropic_version": VERSION} if endpoint.provider == "vertex" else {"model": endpoint.model}
    )
    fields |= {
        "max_tokens": endpoint.output_limit,
        "stream": True,
        "system": request.system,
        "messages": [{"role": "user", "content": blocks(request, "text", CLAUDE_CACHE_MARK)}],
    }
    if SCHEMA not in without:
        fields["output_config"] = {"format": {"type": "json_schema", "schema": request.schema}}
    if endpoint.effort:
        fields.setdefault("output_config", {})["effort"] = endpoint.effort
    # These models think only when asked. Later ones think by default, and earlier ones refuse the setting.
    if re.search(r"claude-(opus|sonnet)-4-[678]\b", endpoint.family):
        fields["thinking"] = {"type": "adaptive"}
    return fields


def read(event: Json, reply: Reply) -> None:
    match event.get("type"):
        case "message_start":
            _usage(event["message"], reply)
        case "content_block_start":
            reply.prompt_read = True
            reply.parts.append(event["content_block"].get("text", ""))
        case "content_block_delta" if event["delta"]["type"] == "text_delta":
            reply.parts.append(event["delta"]["text"])
        case "message_delta":
            _usage(event, reply)
            _stop(event["delta"], reply)
        case "message_stop":
            reply.ended = True
        case "message" | None:
            _usage(event, reply)
            _stop(event, reply)
            reply.parts += texts(event["content"], "text")
            reply.stop, reply.ended = reply.stop or "end_turn", True


def _stop(holder: Json, reply: Reply) -> None:
    reply.stop = holder.get("stop_reason") or reply.stop
    reply.detail = (holder.get("stop_details") or {}).get("category") or ""


def _usage(holder: Json, reply: Reply) -> None:
    """Counts are cumulative, and a later event may leave some out."""
    usage, known = holder.get("usage") or {}, reply.usage
    reply.usage = Usage(
        count(usage, "input_tokens", known.input),
        count(usage, "cache_read_input_tokens", known.cache_read),
        count(usage, "cache_creation_input_tokens", known.cache_write),
        count(usage, "output_tokens", known.output),
    )
