"""Counting one run's calls and their cost, over as many commands as the run takes."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from threading import Lock

from pydantic import Field

from antemortem_action.analysis.answers import InvalidAnswer, parse
from antemortem_action.analysis.budget import estimate_tokens
from antemortem_action.data import Data
from antemortem_action.digest import digest
from antemortem_action.llm import ModelChoice, connect
from antemortem_action.local.agent import AgentModel
from antemortem_action.local.files import write_atomic
from antemortem_action.ports import Call, Model, Request, Usage

ESTIMATE = (
    "The cost is an estimate from the bytes of requests and answers, at the default model's prices and cache rules. "
    "It leaves out reasoning tokens."
)


class Spent(Data):
    calls: dict[str, int] = Field(default={}, description="By the kind of answer, less the lookup turns.")
    lookup_turns: int = 0
    cost: float | None = Field(default=0.0, description="USD. Null where the price is not known.")
    estimated: bool = False


class _Tally(Data):
    spent: Spent = Field(default_factory=Spent)
    counted: list[str] = []
    cached: list[str] = []


class Meter:
    """A model that notes in a file what is asked of it. `paid` is the USD billed since this meter was made."""

    def __init__(self, model: Model, file: Path) -> None:
        self.model = model
        self.provider, self.name, self.settings = model.provider, model.name, model.settings
        self.available, self.window, self.notices = model.available, model.window, model.notices
        self.cost, self.caches = model.cost, model.caches
        self.paid = 0.0
        self._file = file
        self._tally = _Tally.model_validate_json(file.read_bytes()) if file.is_file() else _Tally()
        self._lock = Lock()

    @property
    def spent(self) -> Spent:
        return self._tally.spent

    def ask(self, request: Request, call: Call) -> str:
        billed: list[Usage] = []

        def on_usage(usage: Usage) -> None:
            call.on_usage(usage)
            billed.append(usage)
            with self._lock:
                self.paid += self.cost(usage) or 0.0
                self._charge(self.cost(usage))

        text = self.model.ask(request, replace(call, on_usage=on_usage))
        # An agent's answer can be read again by the next command.
        by_agent, key = self.provider == AgentModel.provider, digest(request.name, request.key)[:12]
        with self._lock:
            if by_agent and key in self._tally.counted:
                return text
            self._tally.counted.append(key)
            if _looks_up(text):
                self.spent.lookup_turns += 1
            else:
                self.spent.calls[request.kind] = self.spent.calls.get(request.kind, 0) + 1
            self.spent.estimated = by_agent
            self._charge(default_model().cost(self._estimate(request, text)) if by_agent else 0.0 if billed else None)
        return text

    def _charge(self, cost: float | None) -> None:
        self.spent.cost = None if cost is None or self.spent.cost is None else self.spent.cost + cost
        write_atomic(self._file, self._tally.model_dump_json())

    def _estimate(self, request: Request, answer: str) -> Usage:
        """The tokens of an agent's call. It reads the longest cached prefix, and writes the rest of its own."""
        blocks = [json.dumps(request.schema) + request.system, *request.prefix]
        read = cached = 0
        for end in range(2, len(blocks) + 1) if request.cache else ():
            if default_model().caches(tokens := estimate_tokens(*blocks[:end])):
                cached, key = tokens, digest(blocks[:end])[:12]
                if key in self._tally.cached:
                    read = tokens
                else:
                    self._tally.cached.append(key)
        return Usage(estimate_tokens(*blocks, request.task) - cached, read, cached - read, estimate_tokens(answer))


@cache
def default_model() -> Model:
    """The model whose prices estimates use. It has no key, and is never asked."""
    return connect(ModelChoice("anthropic"), {})


def _looks_up(text: str) -> bool:
    try:
        return bool(parse(text).lookups)
    except InvalidAnswer:
        return False
