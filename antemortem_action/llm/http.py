"""One HTTP exchange as a series of JSON values, bounded in time and size."""

import contextlib
import itertools
import json
import socket
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from typing import Any

import httpx2
from pydantic_core import from_json

from antemortem_action import __version__
from antemortem_action.errors import SetupError
from antemortem_action.llm.choice import SET_URL
from antemortem_action.llm.redact import Redactor
from antemortem_action.llm.rejections import Rejected, error_in
from antemortem_action.llm.retry import BrokenReply, ConnectTimedOut, Disconnected, Fatal, Unreachable
from antemortem_action.network import Misconfigured, Network
from antemortem_action.timeouts import timed_out

CONNECT_SECONDS = 4.0
SMALL_BODY_BYTES = 1_000_000
_PIECE = 65_536
RUN_AGAIN = "Run again. If it keeps happening, check the provider's status and any proxy on the way."

Signer = Callable[[str, bytes], Mapping[str, str]]


class Transport:
    def __init__(self, env: Mapping[str, str], secrets: Redactor) -> None:
        self._secrets = secrets
        self._reached: set[str] = set()
        # A call takes seconds, so reuse would save little, and the deadline needs a connection of the call's own.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
        self._client = httpx2.Client(
            transport=Network(env, limits),
            trust_env=False,
            follow_redirects=False,  # A redirect could carry a key elsewhere.
            headers={"user-agent": f"antemortem-action/{__version__}", "accept-encoding": "identity"},
        )

    def events(
        self,
        url: str,
        headers: Mapping[str, str],
        body: object,
        deadline: float,
        *,
        max_bytes: int = SMALL_BODY_BYTES,
        silence: float | None = None,
        sign: Signer | None = None,
    ) -> Generator[Any]:
        """POSTs `body`, or GETs if it is None. Raises `Rejected` for the server's errors, and otherwise a `Failure`."""
        target = _parse(url)
        host = target.netloc.decode()
        if (remaining := deadline - time.monotonic()) <= 0:
            raise timed_out()
        about_body, content = ({}, None) if body is None else _content(str(target), body, sign)
        del body  # It may hold a copy of the sources.
        try:
            with (
                _Watchdog(remaining) as watchdog,
                self._client.stream(
                    "GET" if content is None else "POST",
                    target,
                    headers={"content-type": "application/json", **headers, **about_body},
                    content=content,
                    timeout=httpx2.Timeout(silence, connect=min(CONNECT_SECONDS, remaining)),
                    extensions={"trace": watchdog.trace},
                ) as response,
            ):
                self._reached.add(host)
                for event in _decode(response, host, max_bytes):
                    yield event
                    if error := error_in(event):
                        raise Rejected(200, error, response.headers)
        except Misconfigured as failure:
            raise Fatal(failure.cause, failure.fix) from None
        except (httpx2.HTTPError, OSError, ValueError) as error:
            raise (timed_out() if time.monotonic() >= deadline else self._explain(error, host)) from None

    def fetch(self, url: str, headers: Mapping[str, str], body: object, deadline: float) -> dict[str, Any]:
        """One small JSON object, or an empty one if the reply is something else."""
        values = list(self.events(url, headers, body, deadline, silence=30.0))
        return values[0] if values and isinstance(values[0], dict) else {}

    def _explain(self, error: Exception, host: str) -> SetupError:
        reason = self._secrets.quote(str(error) or type(error).__name__)
        if isinstance(error, httpx2.ProxyError):
            return Unreachable(
                f"The proxy did not connect to {host}: {reason}.", "Check HTTPS_PROXY, ALL_PROXY and NO_PROXY."
            )
        if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
            first_contact = ConnectTimedOut if isinstance(error, httpx2.ConnectTimeout) else Unreachable
            return (Disconnected if host in self._reached else first_contact)(
                f"{host} could not be reached: {reason}.",
                f"Check that the server is up, then {SET_URL} and any proxy variables.",
            )
        if isinstance(error, ValueError):
            return BrokenReply(
                f"{host} sent something that is not JSON.", f"Check that {SET_URL} names the model's API."
            )
        return BrokenReply(f"The connection to {host} broke: {reason}.", RUN_AGAIN)


def _content(url: str, body: object, sign: Signer | None) -> tuple[dict[str, str], Iterator[bytes]]:
    """Headers, and a body that is let go once it is sent: dozens of calls each hold a plan's sources, for minutes."""
    data = json.dumps(body).encode()
    headers = {"content-length": str(len(data)), **(sign(url, data) if sign else {})}
    return headers, (data[at : at + _PIECE] for at in range(0, len(data), _PIECE))


def _parse(url: str) -> httpx2.URL:
    try:
        return httpx2.URL(url)
    except (httpx2.InvalidURL, ValueError):
        raise Fatal("The address of the model or its login is not a valid URL.", f"Check {SET_URL}.") from None


def _decode(response: httpx2.Response, host: str, max_bytes: int) -> Iterator[Any]:
    chunks = _capped(response.iter_bytes(), host, max_bytes)
    media_type = response.headers.get("content-type", "").lower()
    if not response.is_success:
        raise Rejected.from_response(response.status_code, response.headers, b"".join(chunks))
    if "text/event-stream" in media_type:
        # The blank line delivers a last event that the server left open.
        content = itertools.chain(chunks, [b"\n\n"])
        stream = httpx2.Response(
            200, headers={"content-type": "text/event-stream"}, content=content, request=response.request
        )
        for event in httpx2.EventSource(stream, max_event_size=None):
            if event.data == "[DONE]":
                return
            if event.data.strip():
                yield from_json(event.data)
    elif "ndjson" in media_type:
        yield from (from_json(line) for line in b"".join(chunks).splitlines() if line.strip())
    else:
        yield from_json(b"".join(chunks))


def _capped(chunks: Iterable[bytes], host: str, max_bytes: int) -> Iterator[bytes]:
    size = 0
    for chunk in chunks:
        if (size := size + len(chunk)) > max_bytes:
            raise SetupError(
                f"{host} sent more than {max_bytes // 1_000_000} MB without ending its answer.",
                "Check that the server honours the output limit, or use another model.",
            )
        yield chunk


class _Watchdog:
    """Shuts the connection at the deadline. httpx's timeouts start anew with each byte, so they cannot."""

    def __init__(self, seconds: float) -> None:
        self._timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), self._shut)
        self._timer.daemon = True
        self._socket: socket.socket | None = None
        self._expired = False
        self._lock = threading.Lock()

    def __enter__(self) -> "_Watchdog":
        self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        with self._lock:
            if self._socket:
                self._socket.close()

    def trace(self, event: str, info: Mapping[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            # A duplicate, because TLS takes over the original.
            self._socket = info["return_value"].get_extra_info("socket").dup()
            if self._expired:
                self._shut()

    def _shut(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            self._expired = True
            if self._socket:
                self._socket.shutdown(socket.SHUT_RDWR)
