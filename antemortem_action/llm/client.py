"""A request's way to a whole answer: limit, login, exchange, retry, and a verdict on how the reply ended."""

import json
import re
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from antemortem_action.errors import ContentError, Exhausted, Failure, SetupError
from antemortem_action.llm import rejections, truncation
from antemortem_action.llm.choice import SET_EFFORT, SET_MAX_TOKENS, SET_PROVIDER, SET_URL
from antemortem_action.llm.endpoint import Endpoint
from antemortem_action.llm.http import RUN_AGAIN, SMALL_BODY_BYTES, Transport
from antemortem_action.llm.oidc import OidcLogin
from antemortem_action.llm.redact import Redactor
from antemortem_action.llm.rejections import Rejected
from antemortem_action.llm.retry import BrokenReply, Fatal, Unreachable, with_retries
from antemortem_action.llm.throttle import Throttle
from antemortem_action.llm.wire import SCHEMA, Reply, Wire, anthropic, chat, gemini, ollama, responses
from antemortem_action.ports import Allowance, Call, Request, Usage
from antemortem_action.timeouts import timed_out

WIRES: Mapping[str, Wire] = {
    "anthropic": anthropic,
    "responses": responses,
    "chat": chat,
    "gemini": gemini,
    "ollama": ollama,
}
HOSTED_SILENCE_SECONDS = 600.0
STREAM_BYTES_PER_TOKEN = 600
LEAST_OUTPUT = 2000
_FOLLOW_SCHEMA = "Write nothing but JSON that follows this schema:"
# A server with no parser for a model's reasoning leaves it in front of the answer.
_REASONING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)


class Client:
    """Asks one endpoint, from any number of threads. What one call learns of the server holds for later ones."""

    def __init__(self, endpoint: Endpoint, env: Mapping[str, str], notices: list[str]) -> None:
        self._endpoint = endpoint
        self._wire = WIRES[endpoint.protocol]
        self._secrets = Redactor(endpoint.secrets)
        self._transport = Transport(env, self._secrets)
        self._throttle = Throttle(endpoint.concurrency)
        self._login = (
            OidcLogin(endpoint, env, self._transport, self._secrets) if endpoint.credentials.federated else None
        )
        self._notices = notices
        self._base = endpoint.url
        self._unsupported: dict[str, str] = {}
        """The features that the server lacks, and what it said of each."""
        self._fatal: Failure | None = None
        self._broken: Failure | None = None
        self._stopped = threading.Event()

    def ask(self, request: Request, call: Call) -> str:
        try:
            return with_retries(lambda: self._attempt(request, call), call.deadline, self._stopped)
        except Unreachable as failure:
            self._stop(failure)
            raise
        except Exhausted as failure:
            # Replies that keep breaking off use up a cap, and are then the cause to name.
            if self._broken:
                raise Exhausted(f"{failure.cause} {self._broken.cause}", failure.fix) from None
            raise

    def _stop(self, failure: Failure) -> None:
        self._fatal = self._fatal or failure
        self._stopped.set()

    def _attempt(self, request: Request, call: Call) -> str:
        """One try. An answer that a cap's lower limit cut off is asked for again, with twice the room."""
        most = self._endpoint.output_limit
        least = min(LEAST_OUTPUT, most)
        while True:
            with self._throttle.slot(call.deadline), call.allow(least, most) as allowance, self._noting_failures():
                reply = self._negotiate(request, call, allowance)
                if allowance.output == most or self._wire.STOPS.get(reply.stop) != "truncated":
                    return self._answer(request, reply, call.deadline)
            least = min(2 * allowance.output, most)

    @contextmanager
    def _noting_failures(self) -> Iterator[None]:
        """Notes a failure before its slot and its allowance are free, so that no waiting call goes out after it."""
        if self._fatal:
            raise Fatal(self._fatal.cause, self._fatal.fix)
        try:
            yield
        except Fatal as failure:
            self._stop(failure)
            raise
        except BrokenReply as failure:
            self._broken = failure
            raise

    def _negotiate(self, request: Request, call: Call, allowance: Allowance) -> Reply:
        """Gets a reply. It asks again at once without a feature that the server lacks, or with a new path or login."""
        renewed = False
        while True:
            key = self._login.token(call.deadline) if self._login else self._endpoint.credentials.key
            base, without = self._base, frozenset(self._unsupported)
            try:
                return self._exchange(request, call, allowance, base, key, without)
            except Rejected as rejected:
                if refused := [name for name in rejected.refused_features(self._wire.OPTIONAL) if name not in without]:
                    self._unsupported[refused[0]] = rejected.said(self._secrets)
                elif self._endpoint.other_url not in ("", base) and rejected.is_wrong_path(self._endpoint.model):
                    self._base = self._endpoint.other_url
                elif rejected.status == 401 and self._login and not renewed:
                    self._login.forget(key)
                    renewed = True
                else:
                    raise rejections.explain(rejected, self._endpoint, self._secrets) from None

    def _exchange(
        self, request: Request, call: Call, allowance: Allowance, base: str, key: str, without: frozenset[str]
    ) -> Reply:
        endpoint, reply = self._endpoint, Reply()
        if SCHEMA in without:
            request = replace(request, system=f"{request.system}\n\n{_FOLLOW_SCHEMA}\n{json.dumps(request.schema)}")
        aws, on_cached = endpoint.credentials.aws, call.on_cached
        events = self._transport.events(
            self._url(base + self._wire.path(endpoint)),
            self._headers(key),
            self._wire.body(replace(endpoint, max_tokens=allowance.output), request, without),
            call.deadline,
            max_bytes=SMALL_BODY_BYTES + STREAM_BYTES_PER_TOKEN * endpoint.output_limit,
            silence=None if endpoint.local else HOSTED_SILENCE_SECONDS,
            sign=aws.sign if aws else None,
        )
        try:
            for event in events:
                self._read(event, reply)
                if reply.prompt_read and on_cached:
                    on_cached()
                    on_cached = None
                # Usage may follow the last of the answer. Once both are in, a lingering connection is not awaited.
                if reply.ended and reply.usage.output and not rejections.error_in(event):
                    break
            allowance.uncounted |= not (reply.ended and reply.usage.prompt and reply.usage.output)
        except (Rejected, Failure) as failure:
            turned_away = isinstance(failure, Rejected | Unreachable | Fatal) and not reply.prompt_read
            allowance.uncounted |= not turned_away
            raise
        finally:
            events.close()
            if reply.usage != Usage():
                call.on_usage(reply.usage)
        if SCHEMA in without:
            self._notices[:] = [
                f"The server does not enforce the answer's JSON schema {self._unsupported[SCHEMA]}, "
                "so the schema went into the prompt. Answers were validated as always."
            ]
        return reply

    def _read(self, event: Any, reply: Reply) -> None:
        known = len(reply.parts)
        try:
            self._wire.read(event, reply)
            sound = all(isinstance(text, str) for text in (reply.stop, reply.detail, *reply.parts[known:]))
        except (AttributeError, LookupError, TypeError):
            sound = False
        if not (sound or rejections.error_in(event)):
            raise BrokenReply(
                f"{self._endpoint.host} sent a reply that is not in the form of the {self._endpoint.protocol} API.",
                f"Check that {SET_PROVIDER} matches {SET_URL}.",
            )

    def _answer(self, request: Request, reply: Reply, deadline: float) -> str:
        endpoint = self._endpoint
        if not (reply.ended and reply.stop):
            if time.monotonic() >= deadline:
                raise timed_out()
            raise BrokenReply(f"The reply from {endpoint.host} ended before the answer did.", RUN_AGAIN)
        if self._prompt_was_cut(request, reply, deadline):
            raise truncation.failure(endpoint, reply.usage)
        said = f"({self._secrets.quote(reply.detail or reply.stop)})"
        match self._wire.STOPS.get(reply.stop):
            case "done" if (text := _REASONING.sub("", "".join(reply.parts))).strip():
                return self._secrets.scrub(text)
            case "done":
                raise BrokenReply(f"{endpoint.model} gave an empty answer.", rejections.USE_SCHEMA_MODEL)
            case "refused":
                raise rejections.refusal(endpoint, said)
            case "overflow":
                raise rejections.overflow(endpoint, said)
            case "truncated":
                raise _cut_off(endpoint, reply.usage)
            case "off-schema":
                raise BrokenReply(f"{endpoint.model} could not keep to the schema {said}.", rejections.USE_SCHEMA_MODEL)
        raise BrokenReply(f"{endpoint.model} stopped before its answer was complete {said}.", RUN_AGAIN)

    def _prompt_was_cut(self, request: Request, reply: Reply, deadline: float) -> bool:
        endpoint, usage = self._endpoint, reply.usage
        if endpoint.protocol in ("chat", "ollama"):
            return truncation.too_few_tokens(request, usage) or (
                reply.fingerprint == "fp_ollama" and truncation.cut_by_ollama(usage, self._ollama_window(deadline))
            )
        # Ollama also speaks Messages and Responses, where nothing marks a reply as its own. A low count alone proves
        # nothing there, since a gateway may leave out the cached tokens.
        if endpoint.vendor or not (truncation.fills_a_window(usage) or truncation.too_few_tokens(request, usage)):
            return False
        window = self._ollama_window(deadline)
        return window is not None and (
            truncation.too_few_tokens(request, usage) or truncation.cut_by_ollama(usage, window)
        )

    def _ollama_window(self, deadline: float) -> int | None:
        url = self._url(self._base.removesuffix("/v1") + "/api/ps")
        try:
            loaded = self._transport.fetch(url, self._headers(self._endpoint.credentials.key), None, deadline)
        except Exhausted:
            raise
        except (Rejected, SetupError):
            return None
        return truncation.ollama_window(loaded, self._endpoint.model)

    def _url(self, url: str) -> str:
        query = self._endpoint.query
        return f"{url}{'&' if '?' in url else '?'}{query}" if query else url

    def _headers(self, key: str) -> dict[str, str]:
        version = anthropic.version_header(self._endpoint) if self._wire is anthropic else {}
        return version | self._endpoint.credentials.headers(key)


def _cut_off(endpoint: Endpoint, usage: Usage) -> ContentError:
    if endpoint.local and 0 < usage.output < endpoint.output_limit:
        return rejections.overflow(endpoint, f"(the context was full after {usage.output} tokens of the answer)")
    return ContentError(
        f"The answer of {endpoint.model} was cut off at the limit of {endpoint.output_limit} output tokens.",
        f"Raise {SET_MAX_TOKENS}, lower {SET_EFFORT}, or split the plan.",
    )
