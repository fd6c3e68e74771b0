"""The `Model` that the pipeline sees. Everything slow to load waits behind the first `ask`."""

from __future__ import annotations

import functools
import re
import sys
import threading
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from antemortem_action import limits
from antemortem_action.digest import digest
from antemortem_action.errors import NoKey
from antemortem_action.llm import prices
from antemortem_action.llm.choice import Endpoint
from antemortem_action.llm.providers import LOCAL_CONTEXT, PROVIDERS
from antemortem_action.ports import Call, Request, Usage

if TYPE_CHECKING:
    from antemortem_action.llm.session import Session


class HttpModel:
    def __init__(self, endpoint: Endpoint, env: Mapping[str, str]) -> None:
        self.provider = endpoint.provider
        self.name = endpoint.model
        self.settings = _settings(endpoint)
        self.available = _can_log_in(endpoint, env)
        self._endpoint = endpoint
        self._env = env
        self._session: Session | None = None
        self._lock = threading.Lock()

    @property
    def window(self) -> int:
        endpoint = self._endpoint
        guess = LOCAL_CONTEXT if endpoint.local else limits.USUAL_WINDOW
        context = endpoint.context or prices.context(self.provider, endpoint.family) or guess
        return max(context - endpoint.output_limit, context // 2)

    @property
    def notices(self) -> list[str]:
        return []

    def ask(self, request: Request, call: Call) -> str:
        release = functools.cache(call.on_cached or (lambda: None))
        if not (request.cache and _cache_minimum(self._endpoint)):
            release()
        return self._connect().ask(request, replace(call, on_cached=release))

    def cost(self, usage: Usage) -> float | None:
        return prices.cost(self.provider, self._endpoint.family, usage) if self._endpoint.priced else None

    def caches(self, tokens: int) -> bool:
        minimum = _cache_minimum(self._endpoint)
        return minimum is not None and tokens >= minimum

    def _connect(self) -> Session:
        if not self.available:
            raise _no_key(self._endpoint)
        with self._lock:
            if self._session is None:
                # httpx loads its own command line, with rich and pygments, unless that import fails.
                sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
                from antemortem_action.llm.session import Session

                self._session = Session(self._endpoint, self._env)
            return self._session


def _settings(endpoint: Endpoint) -> str:
    # Stored records can be public, and a gateway's address can be private or hold a token in its path.
    address = "" if endpoint.url == PROVIDERS[endpoint.provider].base_url else digest(endpoint.url)[:12]
    parts = {"effort": endpoint.effort, "max-tokens": endpoint.max_tokens, "endpoint": address}
    return " ".join(f"{name}={value}" for name, value in parts.items() if value)


def _can_log_in(endpoint: Endpoint, env: Mapping[str, str]) -> bool:
    if endpoint.federated:
        return all(env.get(f"ACTIONS_ID_TOKEN_REQUEST_{name}", "").strip() for name in ("URL", "TOKEN"))
    return bool(endpoint.key or endpoint.basic or endpoint.compatible or endpoint.provider == "ollama")


def _no_key(endpoint: Endpoint) -> NoKey:
    set_key = f"{PROVIDERS[endpoint.provider].key_variables[0]} (the Action's `api-key` input)"
    if endpoint.federated:
        return NoKey(
            "Keyless login is set up, but this job has no identity token from GitHub.",
            f"Give the job the permission `id-token: write`, which a fork's pull request never gets, or set {set_key}.",
        )
    return NoKey(
        f"No API key is set for {endpoint.provider}.",
        f"Set {set_key}, or choose another provider. On the command line, `--provider agent` needs no key.",
    )


def _cache_minimum(endpoint: Endpoint) -> int | None:
    """The shortest prefix that is sure to be cached, in tokens. None where no cache can be counted on."""
    if endpoint.protocol == "anthropic":
        return 512 if re.search(r"claude-(opus-5$|(opus|sonnet|haiku)-5-5)", endpoint.family) else 4096
    return 1024 if endpoint.protocol == "responses" else None
