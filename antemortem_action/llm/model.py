"""The `Model` that the pipeline sees. Everything slow to load waits behind the first `ask`."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from antemortem_action import limits
from antemortem_action.digest import digest
from antemortem_action.errors import NoKey
from antemortem_action.llm import auth, prices
from antemortem_action.llm.choice import first_set
from antemortem_action.llm.endpoint import Endpoint
from antemortem_action.llm.providers import PROVIDERS
from antemortem_action.ports import Call, Model, Request, Usage

if TYPE_CHECKING:
    from antemortem_action.llm.client import Client

LOCAL_CONTEXT = 32_768


class HttpModel(Model):
    def __init__(self, endpoint: Endpoint, env: Mapping[str, str], no_key_hint: str = "") -> None:
        self.provider = endpoint.provider
        self.name = endpoint.model
        self.settings = _settings(endpoint)
        self.available = _can_log_in(endpoint, env)
        self.window = _window(endpoint)
        self.notices = self._notices = list[str]()
        self._endpoint = endpoint
        self._env = env
        self._no_key_hint = no_key_hint
        self._client: Client | None = None
        self._lock = threading.Lock()

    def ask(self, request: Request, call: Call) -> str:
        if call.on_cached and not (request.cache and self._endpoint.cache_minimum):
            call.on_cached()
            call = replace(call, on_cached=None)
        return self._connect().ask(request, call)

    def cost(self, usage: Usage) -> float | None:
        listed = prices.cost(self.provider, self._endpoint.family, usage) if self._endpoint.priced else None
        return None if listed is None else listed * self._endpoint.markup

    def caches(self, tokens: int) -> bool:
        minimum = self._endpoint.cache_minimum
        return minimum is not None and tokens >= minimum

    def _connect(self) -> Client:
        if not self.available:
            missing = auth.no_key(self.provider, self._endpoint.credentials)
            raise NoKey(missing.cause, f"{missing.fix} {self._no_key_hint}".strip())
        with self._lock:
            if self._client is None:
                from antemortem_action.llm.client import Client

                self._client = Client(self._endpoint, self._env, self._notices)
            return self._client


def _window(endpoint: Endpoint) -> int:
    guess = LOCAL_CONTEXT if endpoint.local else limits.USUAL_WINDOW
    context = endpoint.context or prices.context(endpoint.provider, endpoint.family) or guess
    return max(context - endpoint.output_limit, context // 2)


def _settings(endpoint: Endpoint) -> str:
    # Stored records can be public, and a gateway's address can be private or hold a token in its path.
    address = "" if endpoint.url == PROVIDERS[endpoint.provider].base_url else digest(endpoint.url)[:12]
    parts = {"effort": endpoint.effort, "max-tokens": endpoint.max_tokens, "endpoint": address}
    return " ".join(f"{name}={value}" for name, value in parts.items() if value)


def _can_log_in(endpoint: Endpoint, env: Mapping[str, str]) -> bool:
    given = endpoint.credentials
    if given.federated:
        return all(first_set(env, f"ACTIONS_ID_TOKEN_REQUEST_{name}") for name in ("URL", "TOKEN"))
    # A gateway may hold the vendor's key itself, and ask for a header of its own.
    gateway_login = given.extra and not endpoint.vendor
    needs_none = endpoint.compatible or endpoint.provider == "ollama"
    return bool(given.key or given.basic or given.aws or gateway_login or needs_none)
