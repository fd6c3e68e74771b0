"""A loopback server that speaks every provider's protocol and answers from a script.

    with ModelServer(lambda prompt: {"result": ...}) as server:
        run(env={"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": "key"})

It proves plumbing, never judgement.
"""

import contextlib
import json
import re
import socket
import threading
import time
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from antemortem_action.ports import Usage
from tests.support.fake_model.billing import CHARACTERS_PER_TOKEN, PromptCache, tokens
from tests.support.fake_model.faults import Fault, Faulty, Raw
from tests.support.fake_model.wire import Answer, output_limit, wire_for

__all__ = ["Fault", "ModelServer", "Prompt", "Raw"]

STOPS = {Fault.REFUSAL, Fault.TRUNCATED, Fault.UNKNOWN_STOP}
STATUSES = {Fault.BAD_KEY, Fault.FORBIDDEN, Fault.UNKNOWN_MODEL, Fault.QUOTA, Fault.THROTTLED, Fault.OVERLOADED}
STATUSES |= {Fault.SERVER_ERROR, Fault.OVERFLOW, Fault.TOO_LARGE, Fault.SCHEMA_REJECTED}
BROKEN_STREAMS = {Fault.ERROR_MID_STREAM, Fault.ENDS_EARLY, Fault.DROPPED_MID_STREAM}
BROKEN_STREAMS |= {Fault.STALLS, Fault.DRIPS, Fault.ENDLESS}


@dataclass
class Prompt:
    """One request. The times are `time.monotonic()` values; `usage` is what was billed."""

    protocol: str
    path: str
    headers: dict
    body: dict
    text: str
    task: str
    started: float = field(default_factory=time.monotonic)
    first_token: float | None = None
    ended: float | None = None
    usage: Usage = field(default_factory=Usage)
    fault: Fault | None = None

    @property
    def kind(self):
        return self.task.rstrip().rpartition("\n")[2].removeprefix("Answer kind: ")


class Loopback(ThreadingTCPServer):
    """Serves on a free loopback port inside a `with` block, and stops at once. `tls` is a server's SSL context."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, handler, tls=None):
        super().__init__(("127.0.0.1", 0), handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_address[1]}"
        self.stopping = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def verify_request(self, request, address):
        """The connection that wakes a stopping server is no request."""
        return not self.stopping.is_set()

    def _serve(self):
        while not self.stopping.is_set():
            self.handle_request()

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        with contextlib.suppress(OSError):
            socket.create_connection(self.server_address).close()
        self._thread.join()
        self.server_close()


class ModelServer(Loopback):
    """`answer(prompt)` returns a dict (sent as JSON text), a str, a `Fault`, `Fault.X.carrying(answer)` or a `Raw`.

    `latency` is the seconds to the first token, and `token_delay` the seconds for each output token. `output_tokens`
    pads every answer to that many tokens, in time and on the bill, as reasoning does. `retry_after` is the delay that
    error statuses ask for. Without `streaming`, every answer is one JSON body. `routes` maps other paths to functions
    from a `Prompt` to a `Raw`; those requests are listed in `others`. Setting `released` ends stalled streams.
    """

    def __init__(
        self,
        answer,
        *,
        latency=0.0,
        token_delay=0.0,
        output_tokens=0,
        retry_after=0.001,
        streaming=True,
        routes=None,
        tls=None,
    ):
        super().__init__(Handler, tls)
        self.answer = answer
        self.latency = latency
        self.token_delay = token_delay
        self.output_tokens = output_tokens
        self.retry_after = retry_after
        self.streaming = streaming
        self.routes = routes or {}
        self.cache = PromptCache()
        self.prompts = []
        self.others = []
        self.crashes = []
        self.released = threading.Event()

    @property
    def usage(self):
        return sum((prompt.usage for prompt in self.prompts), Usage())

    def __exit__(self, *raised):
        self.released.set()
        super().__exit__()
        if self.crashes and raised[0] is None:
            raise self.crashes[0]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.wire = wire_for(self.path)
        if self.wire is None:
            self.server.others.append(other := Prompt("", self.path, headers, body, "", ""))
            route = self.server.routes.get(self.path.partition("?")[0])
            self.send(route(other) if route else Raw(404, "404 page not found"))
            return
        blocks, settings = self.wire.read(body)
        text = "\n".join(block.text for block in blocks)
        self.prompt = Prompt(self.wire.name, self.path, headers, body, text, blocks[-1].text)
        self.server.prompts.append(self.prompt)
        self.billed, self.writes = self.server.cache.bill(self.wire.name, [body.get("model"), settings], blocks)
        try:
            self.respond(self.scripted())
        finally:
            self.prompt.ended = self.prompt.ended or time.monotonic()

    do_GET = do_POST

    def scripted(self):
        try:
            return self.server.answer(self.prompt)
        except Exception as crash:
            self.server.crashes.append(crash)
            return Raw(400, {"error": {"message": f"The test's script crashed: {crash!r}"}})

    def respond(self, answer):
        if isinstance(answer, Fault):
            answer = answer.carrying('{"result": {"kind": "')
        if isinstance(answer, Faulty):
            self.prompt.fault, answer = answer.fault, answer.answer
        fault = self.prompt.fault
        if raw := answer if isinstance(answer, Raw) else self.instead(fault):
            self.send(raw)
        elif fault in (Fault.DROPPED, Fault.SILENT):
            self.server.stopping.wait(None if fault is Fault.SILENT else 0)
            self.close_connection = True
        else:
            text = answer if isinstance(answer, str) else json.dumps(answer)
            self.generate({Fault.EMPTY: "", Fault.IGNORES_SCHEMA: "Looks good to me!"}.get(fault, text), fault)

    def instead(self, fault):
        """The response for a fault that comes in place of an answer."""
        delay = {} if self.server.retry_after is None else {"retry-after": str(self.server.retry_after)}
        page = {"content-type": "text/html"}
        if fault in STATUSES:
            key = " ".join(value for name, value in self.prompt.headers.items() if re.search("auth|key|token", name))
            return Raw(*self.wire.error(fault, key.strip()), delay)
        return {
            Fault.BAD_GATEWAY: Raw(502, "<html><h1>502 Bad Gateway</h1></html>", page | delay),
            Fault.REDIRECT: Raw(307, "", {"location": f"{self.server.url}/elsewhere"}),
            Fault.ERROR_IN_200: Raw(200, self.wire.error(Fault.OVERLOADED)[1]),
            Fault.WEB_PAGE: Raw(200, "<html>Sign in to this network</html>", page),
        }.get(fault)

    def send(self, raw):
        body = json.dumps(raw.body) if isinstance(raw.body, dict | list) else raw.body
        body = body.encode() if isinstance(body, str) else body
        self.start(raw.status, {"content-type": "application/json", "content-length": len(body), **raw.headers})
        self.wfile.write(body)

    def start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def generate(self, text, fault):
        server, prompt = self.server, self.prompt
        limit = output_limit(prompt.body)
        if server.output_tokens > limit:
            fault = fault or Fault.TRUNCATED
        prompt.usage = replace(self.billed, output=max(tokens(text), min(server.output_tokens, limit)))
        answer = Answer(text, prompt.usage, prompt.body.get("model", ""), fault if fault in STOPS else None)
        self.wait_until(prompt.started + server.latency)
        prompt.first_token = time.monotonic()
        duration = prompt.usage.output * server.token_delay
        if server.streaming and self.wire.streams(prompt.path, prompt.body):
            server.cache.publish(self.writes)
            self.stream(answer, fault, duration / max(len(text), CHARACTERS_PER_TOKEN))
        else:
            self.wait_until(prompt.first_token + duration)
            server.cache.publish(self.writes)
            prompt.ended = time.monotonic()
            self.send(Raw(200, self.wire.whole(answer)))

    def stream(self, answer, fault, seconds_per_character):
        self.start(200, {"content-type": self.wire.media_type, "transfer-encoding": "chunked"})
        events, due = list(self.wire.events(answer)), self.prompt.first_token
        for event, characters in events[:-2]:
            due += characters * seconds_per_character
            self.wait_until(due)
            self.chunk(self.wire.frame(event))
        if fault is Fault.GARBLED:
            self.chunk(self.wire.frame({"cut": "here"}).replace(b'"}', b""))
        if fault is Fault.WRONG_SHAPE:
            self.chunk(self.wire.frame([None, 7]))
        if fault in BROKEN_STREAMS:
            self.break_stream(fault)
            return
        self.prompt.ended = time.monotonic()
        self.chunk(b"".join(self.wire.frame(event) for event, _ in events[-2:]) + self.wire.closing)
        self.chunk(b"")

    def break_stream(self, fault):
        self.close_connection = True
        if fault is Fault.ERROR_MID_STREAM:
            self.chunk(self.wire.frame(self.wire.failure()) + self.wire.closing)
        if fault is Fault.STALLS:
            self.server.released.wait()
        while fault is Fault.DRIPS and not self.server.stopping.wait(0.02):
            self.chunk(b"\n")
        while fault is Fault.ENDLESS and not self.server.stopping.is_set():
            self.chunk(b" " * 1_000_000)
        if fault is not Fault.DROPPED_MID_STREAM:
            self.chunk(b"")

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def wait_until(self, moment):
        if (seconds := moment - time.monotonic()) > 0:
            self.server.stopping.wait(seconds)
