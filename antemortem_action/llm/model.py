"""The `Model` that the pipeline sees. Everything slow to load waits behind the first `ask`."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING

from antemortem_action.core.errors import NoKey
from antemortem_action.core.ports import Call, Request, Usage
from antemortem_action.llm.choice import SET_PROVIDER, Endpoint
from antemortem_action.llm.providers import PROVIDERS

if TYPE_CHECKING:
    from antemortem_action.llm.session import Session


class HttpModel:
    def __init__(self, endpoint: Endpoint, env: Mapping[str, str]) -> None:
        self.provider = endpoint.provider
        self.name = endpoint.model
        self.available = not endpoint.needs_key
        self.settings = _settings(endpoint)
        self._endpoint = endpoint
        self._env = env
        self._session: Session | None = None
        self._lock = threading.Lock()

    def ask(self, request: Request, call: Call) -> str:
        if not self.available:
            raise NoKey(
                f"No API key is set for {self.provider}.",
                f"Set {PROVIDERS[self.provider].key_variables[0]} (the Action's `api-key` input), "
                f"or choose another provider with {SET_PROVIDER}.",
            )
        with self._lock:
            if self._session is None:
                from antemortem_action.llm.session import Session

                self._session = Session(self._endpoint, self._env)
        return self._session.ask(request, call)

    def cost(self, usage: Usage) -> float | None:
        return None

    def caches(self, tokens: int) -> bool:
        return False


def _settings(endpoint: Endpoint) -> str:
    custom = endpoint.url != PROVIDERS[endpoint.provider].base_url
    parts = {"effort": endpoint.effort, "max-tokens": endpoint.max_tokens, "endpoint": endpoint.url if custom else ""}
    return " ".join(f"{name}={value}" for name, value in parts.items() if value)
