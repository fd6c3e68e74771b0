"""One tiny call that proves the key, the model and its support for schemas."""

import json
import time
from dataclasses import dataclass

from antemortem_action.errors import SetupError
from antemortem_action.llm.choice import SET_MODEL
from antemortem_action.ports import Call, Model, Request, Usage


@dataclass(frozen=True)
class Ping:
    seconds: float
    usage: Usage
    cost: float | None


def _closed(**properties: object) -> dict[str, object]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


# The prompt does not describe the schema, so only a server that applies it can answer in its shape.
_KINDS = ("pong", "ready")
_REQUEST = Request(
    name="ping",
    key="ping",
    system="This is a connection test. Answer in JSON, as briefly as you can.",
    prefix=(),
    task="Answer kind: ping",
    schema=_closed(result={"anyOf": [_closed(kind={"type": "string", "enum": [kind]}) for kind in _KINDS]}),
    cache=False,
    kind="ping",
)


def ping(model: Model, timeout: float = 120.0) -> Ping:
    """Raises a `Failure` that says what is wrong, unless the model answers in the shape of a schema like ours."""
    billed: list[Usage] = []
    began = time.monotonic()
    text = model.ask(_REQUEST, Call(began + timeout, billed.append))
    try:
        answer = json.loads(text.lower())
    except (ValueError, RecursionError):
        answer = None
    if answer not in [{"result": {"kind": kind}} for kind in _KINDS]:
        raise SetupError(
            f"{model.name} answered, but the server ignored the JSON schema.",
            f"Turn on structured output in the server, or set {SET_MODEL} to a model that supports it.",
        )
    usage = sum(billed, Usage())
    return Ping(time.monotonic() - began, usage, model.cost(usage))
