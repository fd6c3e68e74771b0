"""Each provider's wire format, as the model server reads and writes it.

`events` yields (event, characters of the answer that it carries). The last two events at most end the answer.
"""

import json
from dataclasses import dataclass

from antemortem_action.ports import Usage
from tests.support.fake_model.billing import Block
from tests.support.fake_model.faults import Fault as F


@dataclass(frozen=True)
class Answer:
    text: str
    usage: Usage
    model: str
    stop: F | None = None

    def pieces(self):
        size = max(24, len(self.text) // 8)
        return [self.text[start : start + size] for start in range(0, len(self.text), size)]

    @property
    def prompt_tokens(self):
        return self.usage.input + self.usage.cache_read + self.usage.cache_write


def _blocks(content, marker):
    if isinstance(content, str):
        return [Block(content)]
    return [Block(part["text"], marker in part) for part in content]


def _messages(messages, marker):
    return [block for message in messages for block in _blocks(message["content"], marker)]


class Wire:
    media_type = "text/event-stream"
    closing = b""

    def streams(self, path, body):
        return body.get("stream", False)

    def frame(self, event):
        name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
        return f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n".encode(errors="backslashreplace")

    def failure(self):
        """The event that reports an overload after status 200."""
        return self.error(F.OVERLOADED)[1]


class Anthropic(Wire):
    name = "anthropic"

    def read(self, body):
        blocks = _blocks(body.get("system", []), "cache_control") + _messages(body["messages"], "cache_control")
        return blocks, body.get("output_config")

    def error(self, fault, key=""):
        status, kind, message = {
            F.BAD_KEY: (401, "authentication_error", f"invalid x-api-key: {key}"),
            F.FORBIDDEN: (403, "permission_error", "This key may not use the resource."),
            F.UNKNOWN_MODEL: (404, "not_found_error", "model: not found"),
            F.QUOTA: (429, "rate_limit_error", "You have reached your usage limits."),
            F.THROTTLED: (429, "rate_limit_error", "This request would exceed your rate limit."),
            F.OVERLOADED: (529, "overloaded_error", "Overloaded"),
            F.SERVER_ERROR: (500, "api_error", "Internal server error"),
            F.OVERFLOW: (400, "invalid_request_error", "prompt is too long: 1200000 tokens > 1000000 maximum"),
            F.TOO_LARGE: (413, "request_too_large", "Request exceeds the maximum allowed number of bytes."),
            F.SCHEMA_REJECTED: (400, "invalid_request_error", "output_config.format: not supported by this model"),
        }[fault]
        details = {"details": {"error_code": "enforced_spend_limit_reached"}} if fault is F.QUOTA else {}
        return status, {"type": "error", "error": {"type": kind, "message": message, **details}}

    def whole(self, answer):
        stops = {None: "end_turn", F.REFUSAL: "refusal", F.TRUNCATED: "max_tokens", F.UNKNOWN_STOP: "pause_turn"}
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": answer.model,
            "content": [
                {"type": "thinking", "thinking": "Hm.", "signature": "s"},
                {"type": "text", "text": answer.text},
            ],
            "stop_reason": stops[answer.stop],
            "stop_sequence": None,
            "usage": {
                "input_tokens": answer.usage.input,
                "cache_read_input_tokens": answer.usage.cache_read,
                "cache_creation_input_tokens": answer.usage.cache_write,
                "output_tokens": answer.usage.output,
            },
        }

    def events(self, answer):
        whole = self.whole(answer)
        opening = {**whole, "content": [], "stop_reason": None, "usage": {**whole["usage"], "output_tokens": 1}}
        thinking, text = whole["content"]
        yield {"type": "message_start", "message": opening}, 0
        yield {"type": "ping"}, 0
        yield {"type": "content_block_start", "index": 0, "content_block": {**thinking, "thinking": ""}}, 0
        yield {"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "Hm."}}, 0
        yield {"type": "content_block_stop", "index": 0}, 0
        yield {"type": "content_block_start", "index": 1, "content_block": {**text, "text": ""}}, 0
        for piece in answer.pieces():
            yield (
                {"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": piece}},
                len(piece),
            )
        yield {"type": "content_block_stop", "index": 1}, 0
        delta = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
        yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": answer.usage.output}}, 0
        yield {"type": "message_stop"}, 0


class OpenAI(Wire):
    def blocks(self, messages, body):
        blocks = _messages(messages, "prompt_cache_breakpoint" if self.name == "responses" else "cache_control")
        if self.name == "responses" and body.get("prompt_cache_options", {}).get("mode") != "explicit":
            blocks[-1] = Block(blocks[-1].text, breakpoint=True)
        return blocks

    def error(self, fault, key=""):
        status, code, message = {
            F.BAD_KEY: (401, "invalid_api_key", f"Incorrect API key provided: {key}"),
            F.FORBIDDEN: (403, "unsupported_country_region_territory", "Country or region not supported"),
            F.UNKNOWN_MODEL: (404, "model_not_found", "The model does not exist or you do not have access to it."),
            F.QUOTA: (429, "insufficient_quota", "You exceeded your current quota."),
            F.THROTTLED: (429, "rate_limit_exceeded", "Rate limit reached."),
            F.OVERLOADED: (503, "server_error", "The engine is overloaded."),
            F.SERVER_ERROR: (500, "server_error", "The server had an error."),
            F.OVERFLOW: (400, "context_length_exceeded", "Your input exceeds the context window of this model."),
            F.TOO_LARGE: (413, None, "Request too large."),
            F.SCHEMA_REJECTED: (400, None, "'json_schema' is not supported with this model."),
        }[fault]
        kind = "server_error" if status >= 500 else "invalid_request_error"
        return status, {"error": {"message": message, "type": kind, "param": None, "code": code}}


class Chat(OpenAI):
    name = "chat"
    closing = b"data: [DONE]\n\n"

    def read(self, body):
        return self.blocks(body["messages"], body), [body.get("response_format"), body.get("reasoning_effort")]

    def whole(self, answer):
        stops = {None: "stop", F.REFUSAL: "content_filter", F.TRUNCATED: "length", F.UNKNOWN_STOP: "tool_calls"}
        message = {"role": "assistant", "content": answer.text}
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1,
            "model": answer.model,
            "choices": [{"index": 0, "message": message, "finish_reason": stops[answer.stop]}],
            "usage": {
                "prompt_tokens": answer.prompt_tokens,
                "prompt_tokens_details": {
                    "cached_tokens": answer.usage.cache_read,
                    "cache_write_tokens": answer.usage.cache_write,
                },
                "completion_tokens": answer.usage.output,
                "total_tokens": answer.prompt_tokens + answer.usage.output,
            },
        }

    def events(self, answer):
        whole = {**self.whole(answer), "object": "chat.completion.chunk"}

        def chunk(delta, finish=None):
            return {**whole, "usage": None, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

        yield chunk({"role": "assistant", "content": ""}), 0
        for piece in answer.pieces():
            yield chunk({"content": piece}), len(piece)
        yield chunk({}, whole["choices"][0]["finish_reason"]), 0
        yield {**whole, "choices": []}, 0


class Responses(OpenAI):
    name = "responses"

    def read(self, body):
        return self.blocks(body["input"], body), [body.get("text"), body.get("reasoning"), body.get("prompt_cache_key")]

    def failure(self):
        return {"type": "error", "code": "server_error", "message": "Overloaded", "param": None, "sequence_number": 9}

    def whole(self, answer):
        reason = {F.TRUNCATED: "max_output_tokens", F.UNKNOWN_STOP: "max_messages"}.get(answer.stop)
        part = {"type": "output_text", "text": answer.text, "annotations": []}
        if answer.stop is F.REFUSAL:
            part = {"type": "refusal", "refusal": "I cannot help with that."}
        return {
            "id": "resp_1",
            "object": "response",
            "created_at": 1,
            "model": answer.model,
            "status": "incomplete" if reason else "completed",
            "error": None,
            "incomplete_details": {"reason": reason} if reason else None,
            "output": [{"id": "m", "type": "message", "role": "assistant", "status": "completed", "content": [part]}],
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": answer.prompt_tokens,
                "input_tokens_details": {
                    "cached_tokens": answer.usage.cache_read,
                    "cache_write_tokens": answer.usage.cache_write,
                },
                "output_tokens": answer.usage.output,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": answer.prompt_tokens + answer.usage.output,
            },
        }

    def events(self, answer):
        for number, (event, size) in enumerate(self._unnumbered(answer)):
            yield {**event, "sequence_number": number}, size

    def _unnumbered(self, answer):
        whole = self.whole(answer)
        item = {**whole["output"][0], "status": "in_progress", "content": []}
        place = {"item_id": "m", "output_index": 0, "content_index": 0}
        opening = {**whole, "status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
        part = {"type": "output_text", "text": "", "annotations": []}
        yield {"type": "response.created", "response": opening}, 0
        yield {"type": "response.output_item.added", "output_index": 0, "item": item}, 0
        yield {"type": "response.content_part.added", **place, "part": part}, 0
        for piece in answer.pieces():
            yield {"type": "response.output_text.delta", **place, "delta": piece, "logprobs": []}, len(piece)
        yield {"type": "response.output_item.done", "output_index": 0, "item": whole["output"][0]}, 0
        yield {"type": f"response.{whole['status']}", "response": whole}, 0


class Gemini(Wire):
    name = "gemini"

    def streams(self, path, body):
        return ":streamGenerateContent" in path

    def read(self, body):
        contents = [body.get("systemInstruction", {"parts": []}), *body["contents"]]
        return [Block(part["text"]) for content in contents for part in content["parts"]], body.get("generationConfig")

    def error(self, fault, key=""):
        code, status, message = {
            F.BAD_KEY: (400, "INVALID_ARGUMENT", f"API key not valid: {key}"),
            F.FORBIDDEN: (403, "PERMISSION_DENIED", "The caller does not have permission"),
            F.UNKNOWN_MODEL: (404, "NOT_FOUND", "The model is not found for API version v1."),
            F.QUOTA: (429, "RESOURCE_EXHAUSTED", "You exceeded your current quota, please check your billing details."),
            F.THROTTLED: (429, "RESOURCE_EXHAUSTED", "You exceeded your current quota, please check your plan."),
            F.OVERLOADED: (503, "UNAVAILABLE", "The model is overloaded."),
            F.SERVER_ERROR: (500, "INTERNAL", "An internal error has occurred."),
            F.OVERFLOW: (400, "INVALID_ARGUMENT", "The input token count exceeds the maximum number of tokens."),
            F.TOO_LARGE: (413, "INVALID_ARGUMENT", "Request payload size exceeds the limit."),
            F.SCHEMA_REJECTED: (400, "INVALID_ARGUMENT", "JSON schema is not enabled for this model."),
        }[fault]
        period = {F.QUOTA: "PerDay", F.THROTTLED: "PerMinute"}.get(fault)
        quota = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": f"Calls{period}"}]}
        return code, {
            "error": {"code": code, "status": status, "message": message, "details": [quota] if period else []}
        }

    def _chunk(self, *parts, **more):
        return {"candidates": [{"content": {"role": "model", "parts": list(parts)}, "index": 0, **more}]}

    def whole(self, answer, text=None):
        stops = {None: "STOP", F.REFUSAL: "SAFETY", F.TRUNCATED: "MAX_TOKENS", F.UNKNOWN_STOP: "OTHER"}
        thoughts = answer.usage.output // 3
        return {
            **self._chunk({"text": answer.text if text is None else text}, finishReason=stops[answer.stop]),
            "usageMetadata": {
                "promptTokenCount": answer.prompt_tokens,
                "candidatesTokenCount": answer.usage.output - thoughts,
                "thoughtsTokenCount": thoughts,
            },
        }

    def events(self, answer):
        yield self._chunk({"text": "Hm.", "thought": True}), 0
        for piece in answer.pieces():
            yield self._chunk({"text": piece}), len(piece)
        yield self._chunk({"text": ""}), 0
        yield self.whole(answer, text=""), 0


class Ollama(Wire):
    name = "ollama"
    media_type = "application/x-ndjson"

    def frame(self, event):
        return json.dumps(event, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"

    def read(self, body):
        return _messages(body["messages"], None), None

    def error(self, fault, key=""):
        status, body = Chat().error(fault, key)
        message = "the input length exceeds the context length" if fault is F.OVERFLOW else body["error"]["message"]
        return status, {"error": "you have reached your weekly usage limit" if fault is F.QUOTA else message}

    def _chunk(self, answer, text):
        return {"model": answer.model, "message": {"role": "assistant", "content": text}, "done": False}

    def whole(self, answer, text=None):
        return {
            **self._chunk(answer, answer.text if text is None else text),
            "done": True,
            "done_reason": {None: "stop", F.TRUNCATED: "length"}.get(answer.stop, "unload"),
            "prompt_eval_count": answer.prompt_tokens,
            "eval_count": answer.usage.output,
        }

    def events(self, answer):
        for piece in answer.pieces():
            yield self._chunk(answer, piece), len(piece)
        yield self._chunk(answer, ""), 0
        yield self.whole(answer, text=""), 0


def wire_for(path):
    routes = {
        "/v1/messages": Anthropic,
        ":streamRawPredict": Anthropic,
        ":rawPredict": Anthropic,
        "/chat/completions": Chat,
        "/responses": Responses,
        ":generateContent": Gemini,
        ":streamGenerateContent": Gemini,
        "/api/chat": Ollama,
    }
    return next((wire() for ending, wire in routes.items() if path.partition("?")[0].endswith(ending)), None)


def output_limit(body):
    fields = body | body.get("generationConfig", {}) | body.get("options", {})
    names = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "num_predict")
    return next((fields[name] for name in names if name in fields), 10**6)
