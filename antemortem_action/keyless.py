"""The model of a run that may ask none."""

from dataclasses import dataclass

from antemortem_action import limits
from antemortem_action.errors import NoKey
from antemortem_action.ports import Call, Request, Usage


@dataclass(frozen=True)
class Keyless:
    """A model that refuses every request, which leaves the pipeline with stored answers."""

    cause: str
    fix: str
    provider: str = ""
    name: str = ""
    settings: str = ""
    available: bool = False
    window: int = limits.USUAL_WINDOW
    notices: tuple[str, ...] = ()

    def ask(self, request: Request, call: Call) -> str:
        raise NoKey(self.cause, self.fix)

    def cost(self, usage: Usage) -> float | None:
        return None

    def caches(self, tokens: int) -> bool:
        return False
