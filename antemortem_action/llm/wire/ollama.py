"""Ollama's own API, which unlike its /v1 can size the context and refuse to cut a prompt."""

from collections.abc import Mapping, Set

from antemortem_action.llm.endpoint import Endpoint
from antemortem_action.llm.wire import SCHEMA, Json, Outcome, Reply, count, messages
from antemortem_action.ports import Request, Usage

STOPS: Mapping[str, Outcome] = {"stop": "done", "length": "truncated"}
OPTIONAL: Mapping[str, str] = {}


def path(endpoint: Endpoint) -> str:
    return "/api/chat"


def body(endpoint: Endpoint, request: Request, without: Set[str]) -> Json:
    return {
        "model": endpoint.model,
        "stream": True,
        "messages": messages(request),
        "format": "json" if SCHEMA in without else request.schema,
        "truncate": False,
        "shift": False,
        "options": {"num_ctx": endpoint.context or _context(endpoint, request), "num_predict": endpoint.output_limit},
        **({"think": endpoint.effort != "none" and endpoint.effort} if endpoint.effort else {}),
    }


def _context(endpoint: Endpoint, request: Request) -> int:
    """A power of two, since Ollama reloads the model whenever the size changes. It caps this at the model's own."""
    size = sum(len(text.encode(errors="replace")) for text in (request.system, *request.prefix, request.task))
    return max(1 << (size // 2 + endpoint.output_limit).bit_length(), 4096)


def read(event: Json, reply: Reply) -> None:
    reply.parts.append((event.get("message") or {}).get("content") or "")
    if event.get("done"):
        reply.usage = Usage(input=count(event, "prompt_eval_count"), output=count(event, "eval_count"))
        reply.stop, reply.ended = event.get("done_reason") or "stop", True
