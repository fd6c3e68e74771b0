"""OpenAI's Responses API."""

from collections.abc import Mapping, Set

from antemortem_action.digest import digest
from antemortem_action.llm.endpoint import Endpoint
from antemortem_action.llm.wire import SCHEMA, Json, Outcome, Reply, blocks, messages, openai, texts
from antemortem_action.ports import Request

STOPS: Mapping[str, Outcome] = {
    "completed": "done",
    "max_output_tokens": "truncated",
    "reasoning_deadline_exceeded": "truncated",
    "content_filter": "refused",
    "refusal": "refused",
}
OPTIONAL: Mapping[str, str] = {"prompt_cache": "prompt_cache"}


def path(endpoint: Endpoint) -> str:
    return "/responses"


def body(endpoint: Endpoint, request: Request, without: Set[str]) -> Json:
    options = openai.cache_options(endpoint, without)
    content = blocks(request, "input_text", {"prompt_cache_breakpoint": {"mode": "explicit"}} if options else {})
    routed = request.cache and "prompt_cache" not in without
    return {
        "model": endpoint.model,
        "max_output_tokens": endpoint.output_limit,
        "stream": True,
        "store": False,
        "input": messages(request, content),
        **({} if SCHEMA in without else {"text": {"format": {"type": "json_schema", **openai.strict_schema(request)}}}),
        **options,
        **({"prompt_cache_key": digest(request.system, request.prefix[:1])[:32]} if routed else {}),
        **({"reasoning": {"effort": endpoint.effort}} if endpoint.effort else {}),
    }


def read(event: Json, reply: Reply) -> None:
    match event.get("type"):
        # `response.created` is too early: it comes before the model has read the prompt.
        case "response.output_item.added":
            reply.prompt_read = True
        case "response.output_text.delta":
            reply.parts.append(event["delta"])
        case "response.completed" | "response.incomplete" | "response.failed":
            _finish(event["response"], reply)
        case None:
            _finish({"status": "completed", **event} if "output" in event else event, reply)


def _finish(response: Json, reply: Reply) -> None:
    reply.usage = openai.usage(response.get("usage") or {}, "input_tokens", "output_tokens")
    reply.stop = (response.get("incomplete_details") or {}).get("reason") or response["status"]
    spoken = [item for item in response.get("output") or [] if item["type"] == "message"]
    parts = [part for item in spoken if item.get("phase") != "commentary" for part in item["content"]]
    reply.parts = texts(parts, "output_text") or reply.parts
    for part in parts:
        if part["type"] == "refusal":
            reply.stop, reply.detail = "refusal", part["refusal"]
    reply.ended = True
