"""One module for each wire protocol. Each builds a request and folds events into a `Reply`; none does I/O."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from antemortem_action.llm.endpoint import Endpoint
from antemortem_action.ports import Request, Usage

Json = Mapping[str, Any]
Outcome = Literal["done", "truncated", "refused", "overflow", "off-schema"]

SCHEMA = "schema"
"""The optional feature that every protocol has: the server enforces the answer's schema."""
CLAUDE_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}


@dataclass
class Reply:
    """What has arrived so far. `stop` is the provider's own word, and counts only once the reply has `ended`."""

    parts: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    stop: str = ""
    detail: str = ""
    ended: bool = False
    prompt_read: bool = False
    fingerprint: str = ""


class Wire(Protocol):
    STOPS: Mapping[str, Outcome]
    OPTIONAL: Mapping[str, str]
    """Other features that we can do without, and the pattern by which a server's complaint names each."""

    def path(self, endpoint: Endpoint) -> str: ...

    def body(self, endpoint: Endpoint, request: Request, without: Set[str]) -> Json: ...

    def read(self, event: Json, reply: Reply) -> None:
        """Takes a stream's event, or a whole reply from a server that does not stream, which may name no stop."""


def messages(request: Request, content: list[Json] | None = None) -> list[Json]:
    """The system's message and the user's, which is one string unless `content` gives its blocks."""
    user = content or "\n\n".join(filter(None, [*request.prefix, request.task]))
    return [{"role": "system", "content": request.system}, {"role": "user", "content": user}]


def blocks(request: Request, kind: str, cache_mark: Json) -> list[Json]:
    """The user's message in blocks. Providers refuse an empty one, and more than four cache marks."""
    prefix = [{"type": kind, "text": text} for text in request.prefix if text.strip()]
    for block in prefix[-4:] if request.cache else ():
        block.update(cache_mark)
    return [*prefix, {"type": kind, "text": request.task}]


def texts(parts: Iterable[Json], kind: str) -> list[str]:
    return [part["text"] for part in parts if part["type"] == kind]


def count(usage: Json, name: str, default: int = 0) -> int:
    value = usage.get(name)
    return value if isinstance(value, int) and 0 <= value < 10**9 else default
