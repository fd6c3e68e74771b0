"""From what the user chose, and the environment, to one endpoint."""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from antemortem_action.errors import SetupError
from antemortem_action.llm import address, auth
from antemortem_action.llm.choice import (
    SET_EFFORT,
    SET_MAX_TOKENS,
    SET_MODEL,
    ModelChoice,
    clean,
    first_set,
    provider_of,
)
from antemortem_action.llm.providers import PROVIDERS, Protocol, host_vendor, key_vendor

HOSTED_CONCURRENCY = 64
LOCAL_CONCURRENCY = 2
HOSTED_MAX_TOKENS = 32_000
OTHER_MAX_TOKENS = 8_192


@dataclass(frozen=True)
class Endpoint:
    """One model at one address. `url` holds no secret: those of the user's URL are in `credentials` and `query`.

    `family` is the maker's name for the model, which differs from `model` for a deployment, a profile or an alias.
    It is `priced` where that name says what a call costs. `vendor` owns the address, and is empty for a gateway.
    `compatible` marks somebody else's server behind OpenAI's protocol. `max_tokens` is None unless the user set it.
    `other_url` is where the API may be if it is not at `url`, because the user's URL named no path.
    """

    provider: str
    protocol: Protocol
    model: str
    family: str
    url: str
    other_url: str
    vendor: str
    compatible: bool
    local: bool
    priced: bool
    max_tokens: int | None
    effort: str
    context: int | None
    concurrency: int
    credentials: auth.Credentials = field(repr=False)
    query: str = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def output_limit(self) -> int:
        small = self.protocol == "ollama" or (self.compatible and self.protocol == "chat")
        return self.max_tokens or (OTHER_MAX_TOKENS if small and self.vendor != "openrouter" else HOSTED_MAX_TOKENS)

    @property
    def markup(self) -> float:
        """The factor on list prices: the clouds charge a tenth more for keeping calls in a region."""
        regional = {
            "bedrock": not self.model.startswith("global."),
            "vertex": "/locations/" in self.url and "/locations/global/" not in self.url,
        }
        return 1.1 if regional.get(self.provider) else 1.0

    @property
    def cache_minimum(self) -> int | None:
        """The shortest prefix that is sure to be cached, in tokens. None where no cache can be counted on."""
        if self.protocol == "anthropic" or (self.vendor == "openrouter" and self.family.startswith("claude-")):
            return 512 if re.search(r"claude-(opus-5$|(opus|sonnet|haiku)-5-5)", self.family) else 4096
        return 1024 if self.protocol == "responses" else None


def resolve(choice: ModelChoice, env: Mapping[str, str]) -> Endpoint:
    provider = provider_of(choice, env)
    url = address.base_url(provider, clean(choice.base_url), env)
    host = url.hostname or ""
    vendor = host_vendor(host)
    compatible = provider == "openai" and vendor != "openai"
    protocol = _protocol(provider, clean(choice.model), compatible, env)
    unknown_server = compatible and protocol == "chat"
    model = clean(choice.model) or ("" if unknown_server else PROVIDERS[provider].model)
    if not model:
        what = "deployment" if provider == "azure" else "model"
        raise SetupError(f"The server at {host} has no default {what}.", f"Name one with {SET_MODEL}.")
    credentials = auth.credentials(provider, choice, url, env)
    if provider == "vertex":
        path = address.vertex_path(url, protocol, env, express=key_vendor(credentials.key) == "gemini")
    else:
        path = address.root_path(provider, url.path, model)
    origin = f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
    family = first_set(env, "ANTEMORTEM_BASE_MODEL")
    local = provider == "ollama" or (unknown_server and not vendor and _is_private(host))
    return Endpoint(
        provider=provider,
        protocol=protocol,
        model=_plain(model, SET_MODEL),
        family=family or _family(model, provider, vendor),
        url=origin + path,
        other_url=origin if compatible and not url.path else "",
        vendor=vendor,
        compatible=compatible,
        local=local,
        priced=bool(family) or vendor == "openrouter" or not (provider in ("azure", "ollama") or unknown_server),
        max_tokens=_number(SET_MAX_TOKENS, choice.max_tokens),
        effort=_plain(clean(choice.effort), SET_EFFORT).lower(),
        context=_number("ANTEMORTEM_CONTEXT_TOKENS", env.get("ANTEMORTEM_CONTEXT_TOKENS")),
        concurrency=_number("ANTEMORTEM_CONCURRENCY", env.get("ANTEMORTEM_CONCURRENCY"))
        or (LOCAL_CONCURRENCY if local else HOSTED_CONCURRENCY),
        credentials=credentials,
        query=url.query,
        secrets=tuple(auth.secrets(choice, env)),
    )


def _protocol(provider: str, model: str, compatible: bool, env: Mapping[str, str]) -> Protocol:
    if provider == "vertex" and model.startswith("gemini"):
        return "gemini"
    if provider not in ("openai", "azure"):
        return PROVIDERS[provider].protocol
    api = first_set(env, "ANTEMORTEM_OPENAI_API").lower() or ("chat" if compatible else "responses")
    if api not in ("chat", "responses"):
        raise SetupError("ANTEMORTEM_OPENAI_API names no known API.", "Set it to chat or responses, or unset it.")
    return "chat" if api == "chat" else "responses"


def _family(model: str, provider: str, vendor: str) -> str:
    """The maker's name for a reseller's `eu.anthropic.claude-x-v1:0`, `claude-x@20251101` or `anthropic/claude-x`."""
    if provider == "bedrock":
        return re.sub(r"^.*anthropic\.|-v\d+(:\d+)?$", "", model)
    if provider == "vertex":
        return model.partition("@")[0]
    if vendor == "openrouter":
        name = re.sub(r"^(anthropic|openai|google)/", "", model)
        return name.replace(".", "-") if name.startswith("claude-") else name
    return model


def _number(setting: str, value: object) -> int | None:
    if not (text := clean(value)):
        return None
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text):
        raise SetupError(f"{text[:40]!r} is not a whole number above zero.", f"Correct {setting}.")
    return int(text)


def _plain(value: str, setting: str) -> str:
    if len(value) > 300 or not value.isprintable():
        raise SetupError(f"{value[:40]!r} is too long or holds control characters.", f"Correct {setting}.")
    return value


def _is_private(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".local", ".localhost", ".internal"))
