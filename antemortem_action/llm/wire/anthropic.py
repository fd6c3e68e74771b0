"""Anthropic's Messages API."""

import json
import re
from collections.abc import Mapping, Set

from antemortem_action.llm.choice import Endpoint
from antemortem_action.llm.wire import Json, Outcome, Reply, bearer, blocks, count, texts
from antemortem_action.ports import Request, Usage

VERSION = "2026-10-21"
OAUTH_BETA = "oauth-2025-04-20"

STOPS: Mapping[str, Outcome] = {
    "end_turn": "done",
    "max_tokens": "truncated",
    "refusal": "refused",
    "model_context_window_exceeded": "overflow",
    "schema_enforcement_failed": "off-schema",
}
# The limit on a compiled schema is not published, so no schema is sure to be under it.
OPTIONAL: Mapping[str, str] = {"grammar": r"grammar is too large|too complex for compilation"}


def path(endpoint: Endpoint) -> str:
    return "/v1/messages"


def headers(endpoint: Endpoint, key: str) -> dict[str, str]:
    login = {"x-api-key": key} if key and endpoint.basic else bearer(key)
    return {"anthropic-version": VERSION, **login, **({"anthropic-beta": OAUTH_BETA} if endpoint.federated else {})}


def body(endpoint: Endpoint, request: Request, without: Set[str]) -> Json:
    # These models think only when asked. Later ones think by default, and earlier ones refuse the setting.
    thinks_on_request = re.search(r"claude-(opus|sonnet)-4-[678]\b", endpoint.family)
    content = blocks(request, "text", {"cache_control": {"type": "ephemeral"}})
    system, output = request.system, {"effort": endpoint.effort} if endpoint.effort else {}
    enforced = {"format": {"type": "json_schema", "schema": request.schema}}
    if "grammar" in without:
        system += f"\n\nWrite nothing but JSON that follows this schema:\n{json.dumps(request.schema)}"
        enforced = {}
    return {
        "model": endpoint.model,
        "max_tokens": endpoint.output_limit,
        "stream": True,
        "system": system,
        "messages": [{"role": "user", "content": content}],
        **({"output_config": {**enforced, **output}} if enforced or output else {}),
        **({"thinking": {"type": "adaptive"}} if thinks_on_request else {}),
    }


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
