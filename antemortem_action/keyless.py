"""The model of a run that may ask none."""

from antemortem_action.errors import NoKey
from antemortem_action.ports import Call, Model, Request


class Keyless(Model):
    """A model that refuses every request, which leaves the pipeline with stored answers."""

    provider = name = ""
    available = False

    def __init__(self, cause: str, fix: str) -> None:
        self._cause, self._fix = cause, fix

    def ask(self, request: Request, call: Call) -> str:
        raise NoKey(self._cause, self._fix)
