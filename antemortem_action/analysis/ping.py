"""One small call that proves the key, the model, and that the server takes the schema of our answers."""

import time

from antemortem_action.analysis.answers import InvalidAnswer, parse, schema
from antemortem_action.analysis.budget import Budget, RunBudget
from antemortem_action.errors import SetupError
from antemortem_action.ports import Model, Request

# A server may take three minutes to give up on compiling a schema.
_SECONDS = 300.0


def ping(model: Model) -> str:
    """Says what works, or raises a `Failure` that says what does not."""
    # The prompt does not describe the schema, so only a server that applies it can answer in its shape.
    system = "This is a connection test. Answer in JSON, as briefly as you can, and leave every list empty."
    request = Request("ping", "ping", system, (), "Answer kind: ping", schema(), cache=False, kind="ping")
    text = Budget(RunBudget(model, None, time.monotonic() + _SECONDS), None).ask(request)
    try:
        parse(text)
    except InvalidAnswer:
        raise SetupError(
            f"{model.name} answered, but not in the form of the JSON schema.",
            "Turn on structured output in the server, or set --model to a model that supports it.",
        ) from None
    if model.notices:
        return " ".join(["Ping: the key and the model work.", *model.notices])
    return "Ping: the key, the model and JSON schemas work."
