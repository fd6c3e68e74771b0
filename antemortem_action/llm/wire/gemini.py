"""Gemini's generateContent API, on Vertex too."""

from collections.abc import Mapping, Set
from urllib.parse import quote

from antemortem_action.llm.endpoint import Endpoint
from antemortem_action.llm.wire import SCHEMA, Json, Outcome, Reply, count
from antemortem_action.ports import Request, Usage

STOPS: Mapping[str, Outcome] = {
    "STOP": "done",
    "MAX_TOKENS": "truncated",
    "CONTINUATION": "truncated",
    "MALFORMED_RESPONSE": "off-schema",
    "SAFETY": "refused",
    "RECITATION": "refused",
    "BLOCKLIST": "refused",
    "PROHIBITED_CONTENT": "refused",
    "SPII": "refused",
    "LANGUAGE": "refused",
    "ESCALATION": "refused",
    "PUP_LIMITED_DISABLED": "refused",
    "MODEL_ARMOR": "refused",
    "BLOCKED": "refused",
}
OPTIONAL: Mapping[str, str] = {}


def path(endpoint: Endpoint) -> str:
    return f"/models/{quote(endpoint.model.removeprefix('models/'), safe='')}:streamGenerateContent?alt=sse"


def body(endpoint: Endpoint, request: Request, without: Set[str]) -> Json:
    parts = [{"text": text} for text in (*request.prefix, request.task) if text.strip()]
    enforced = {"responseMimeType": "application/json", "responseJsonSchema": request.schema}
    return {
        "systemInstruction": {"parts": [{"text": request.system}]},
        "contents": [{"role": "user", "parts": parts}],
        "generationConfig": {
            **({} if SCHEMA in without else enforced),
            "maxOutputTokens": endpoint.output_limit,
            **({"thinkingConfig": {"thinkingLevel": endpoint.effort.upper()}} if endpoint.effort else {}),
        },
    }


def read(event: Json, reply: Reply) -> None:
    if counts := event.get("usageMetadata"):
        cached = count(counts, "cachedContentTokenCount")
        output = count(counts, "candidatesTokenCount") + count(counts, "thoughtsTokenCount")
        reply.usage = Usage(max(count(counts, "promptTokenCount") - cached, 0), cached, 0, output)
    if reason := (event.get("promptFeedback") or {}).get("blockReason"):
        reply.stop, reply.detail, reply.ended = "BLOCKED", reason, True
    for candidate in (event.get("candidates") or [])[:1]:
        reply.prompt_read = True
        parts = (candidate.get("content") or {}).get("parts") or []
        reply.parts += [part.get("text", "") for part in parts if not part.get("thought")]
        if stop := candidate.get("finishReason"):
            reply.stop, reply.ended = stop, True
