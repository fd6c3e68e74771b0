"""What the user chose, and which provider that means."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from antemortem_action.errors import SetupError
from antemortem_action.llm.providers import FEDERATION, PROVIDERS, host_vendor, key_vendor

SET_MODEL = "--model (the Action's `model` input)"
SET_PROVIDER = "--provider (the Action's `provider` input)"
SET_URL = "--base-url (the Action's `base-url` input)"
SET_MAX_TOKENS = "--max-tokens (the Action's `max-tokens` input)"
SET_EFFORT = "--effort (the Action's `effort` input)"
SET_HEADERS = "ANTEMORTEM_HEADERS (the Action's `headers` input)"


@dataclass(frozen=True)
class ModelChoice:
    """Flags or inputs. None and "" mean the default."""

    provider: str | None = None
    model: str | None = None
    base_url: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)
    max_tokens: int | None = None
    effort: str | None = None
    headers: str | None = field(default=None, repr=False)


def clean(value: object) -> str:
    return "" if value is None else str(value).strip()


def first_set(env: Mapping[str, str], *names: str) -> str:
    """The value of the first of these variables that has one."""
    return next(filter(None, (clean(env.get(name)) for name in names)), "")


def key_setting(provider: str) -> str:
    return f"{PROVIDERS[provider].secret_variables[0]} (the Action's `api-key` input)"


def provider_of(choice: ModelChoice, env: Mapping[str, str]) -> str:
    """The provider that was named, or that the URL or a key implies. One vendor's key never goes to another."""
    if name := clean(choice.provider).lower():
        if name not in PROVIDERS:
            raise SetupError(
                f"There is no provider named {name[:40]!r}.",
                f"Set {SET_PROVIDER} to one of {', '.join(PROVIDERS)} or agent.",
            )
        return name
    key, url = clean(choice.api_key), clean(choice.base_url)
    if vendor := _url_vendor(url) or key_vendor(key):
        return vendor if vendor in PROVIDERS else "openai"
    if not key:
        return _provider_with_key(env, url)
    # A key of no known form may go to the user's own gateway, whose protocol is Anthropic's unless they say otherwise.
    if not (url or first_set(env, *PROVIDERS["anthropic"].url_variables)):
        raise SetupError(
            "The form of `api-key` does not say whose key it is, so it was sent nowhere.",
            f"Set {SET_PROVIDER} to one of {', '.join(PROVIDERS)}.",
        )
    return "anthropic"


def _url_vendor(url: str) -> str:
    """The vendor of a URL. A cloud serves several protocols from one host, and the path tells them apart."""
    try:
        parts = urlsplit(url)
        vendor = host_vendor(parts.hostname or "")
    except ValueError:
        return ""
    if vendor == "azure" and "/anthropic" in parts.path:
        return "foundry"
    return "openai" if vendor in ("bedrock", "vertex") and "/opena" in parts.path else vendor


def _provider_with_key(env: Mapping[str, str], url: str) -> str:
    ready = [
        name
        for name, provider in PROVIDERS.items()
        if provider.implied and first_set(env, *provider.secret_variables, *FEDERATION.get(name, ())[:1])
    ]
    if url and len(ready) > 1:
        raise SetupError(
            f"Keys for {' and '.join(ready)} are set, and nothing says which of them the base URL may get.",
            f"Name its API with {SET_PROVIDER}.",
        )
    return ready[0] if len(ready) == 1 else "anthropic"
