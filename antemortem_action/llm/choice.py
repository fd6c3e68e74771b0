"""From what the user chose, and the environment, to one endpoint."""

import base64
import ipaddress
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from antemortem_action.errors import SetupError
from antemortem_action.llm import providers
from antemortem_action.llm.providers import DOMAINS, FEDERATION, KEY_PREFIXES, PROVIDERS, Protocol

SET_MODEL = "--model (the Action's `model` input)"
SET_PROVIDER = "--provider (the Action's `provider` input)"
SET_URL = "--base-url (the Action's `base-url` input)"
SET_MAX_TOKENS = "--max-tokens (the Action's `max-tokens` input)"
SET_EFFORT = "--effort (the Action's `effort` input)"

_METHOD_PATHS = r"/(chat/completions|responses|messages|api/chat)$"


@dataclass(frozen=True)
class ModelChoice:
    """None and "" mean the default."""

    provider: str | None = None
    model: str | None = None
    base_url: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)
    max_tokens: int | None = None
    effort: str | None = None


@dataclass(frozen=True)
class Endpoint:
    """`url` holds no secret: what the user's URL had of those is in `basic` and `query`.

    `family` is the vendor's name for the model, which differs from `model` for a deployment or an alias.
    It is `priced` where that name says what a call costs.
    `compatible` marks somebody else's server behind OpenAI's protocol. `max_tokens` is None unless the user set it.
    `other_url` is where the API may be if it is not at `url`, because the user's URL named no path.
    """

    provider: str
    protocol: Protocol
    model: str
    family: str
    url: str
    other_url: str
    compatible: bool
    local: bool
    priced: bool
    max_tokens: int | None
    effort: str
    context: int | None
    concurrency: int
    federated: bool
    bearer: bool
    key: str = field(repr=False)
    basic: str = field(repr=False)
    query: str = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def vendor(self) -> str:
        """Whose own address this is. Empty for a gateway or a private server."""
        return _host_vendor(self.url)

    @property
    def output_limit(self) -> int:
        small = self.protocol == "ollama" or (self.compatible and self.protocol == "chat")
        return self.max_tokens or (providers.OTHER_MAX_TOKENS if small else providers.HOSTED_MAX_TOKENS)


def resolve(choice: ModelChoice, env: Mapping[str, str]) -> Endpoint:
    name = _provider(choice, env)
    provider = PROVIDERS[name]
    url = _url(name, _clean(choice.base_url) or _first(env, provider.url_variables) or provider.base_url)
    host = url.hostname or ""
    origin = f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
    compatible = name == "openai" and _host_vendor(origin) != "openai"
    protocol = _protocol(name, compatible, env)
    model = _clean(choice.model) or ("" if compatible and protocol == "chat" else provider.model)
    if not model:
        what = "deployment" if name == "azure" else "model"
        raise SetupError(f"The server at {host} has no default {what}.", f"Name one with {SET_MODEL}.")
    key = _key(choice, env, name, _host_vendor(origin))
    family = _clean(env.get("ANTEMORTEM_BASE_MODEL"))
    local = name == "ollama" or (compatible and protocol == "chat" and _is_private(host))
    return Endpoint(
        provider=name,
        protocol=protocol,
        model=_plain(model, SET_MODEL),
        family=family or model,
        url=origin + _root(name, url.path, model),
        other_url=origin if compatible and not url.path else "",
        compatible=compatible,
        local=local,
        priced=bool(family) or not (name in ("azure", "ollama") or (compatible and protocol == "chat")),
        max_tokens=_number(SET_MAX_TOKENS, _clean(choice.max_tokens)),
        effort=_plain(_clean(choice.effort), SET_EFFORT).lower(),
        context=_number("ANTEMORTEM_CONTEXT_TOKENS", env.get("ANTEMORTEM_CONTEXT_TOKENS")),
        concurrency=_number("ANTEMORTEM_CONCURRENCY", env.get("ANTEMORTEM_CONCURRENCY"))
        or (providers.LOCAL_CONCURRENCY if local else providers.HOSTED_CONCURRENCY),
        federated=not key and _federated(name, env),
        bearer=name != "azure" or key == _clean(env.get("AZURE_OPENAI_AD_TOKEN")),
        key=key,
        basic=_basic(url),
        query=url.query,
        secrets=tuple(secrets(choice, env)),
    )


def secrets(choice: ModelChoice, env: Mapping[str, str]) -> list[str]:
    """Values that no log may show, longest first. None holds whitespace, and bad choices do not raise here."""
    values = [choice.api_key, *(env.get(name) for each in PROVIDERS.values() for name in each.key_variables)]
    urls = [choice.base_url, *(env.get(name) for each in PROVIDERS.values() for name in each.url_variables)]
    urls += [value for name, value in env.items() if name.lower() in ("http_proxy", "https_proxy", "all_proxy")]
    for url in filter(None, urls):
        if login := re.match(r"(?:\w+://)?([^/]*)@", url.strip()):
            user, _, password = login[1].partition(":")
            values += [password or user, unquote(password or user), _encode(unquote(user), unquote(password))]
        values += [value for _, value in parse_qsl(url.partition("?")[2]) if len(value) >= 20]
    # A placeholder such as "x" is no secret, and masking it would shred every message.
    words = {word for value in values if value for word in value.split() if len(word) >= 4}
    return sorted(words, key=lambda word: (-len(word), word))


def _clean(value: object) -> str:
    return "" if value is None else str(value).strip()


def _first(env: Mapping[str, str], names: Iterable[str]) -> str:
    return next(filter(None, (_clean(env.get(name)) for name in names)), "")


def _provider(choice: ModelChoice, env: Mapping[str, str]) -> str:
    if name := _clean(choice.provider).lower():
        if name not in PROVIDERS:
            raise SetupError(
                f"There is no provider named {name[:40]!r}.",
                f"Set {SET_PROVIDER} to one of {', '.join(PROVIDERS)} or agent.",
            )
        return name
    # One vendor's key must not travel to another just because nobody named the provider.
    key, url = _clean(choice.api_key), _clean(choice.base_url)
    if vendor := _host_vendor(url) or _key_vendor(key):
        return vendor if vendor in PROVIDERS else "openai"
    if key:
        return "anthropic"
    ready = [
        name
        for name, provider in PROVIDERS.items()
        if name != "ollama" and _first(env, provider.key_variables + FEDERATION.get(name, ())[:1])
    ]
    if url and len(ready) > 1:
        raise SetupError(
            f"Keys for {' and '.join(ready)} are set, and nothing says which of them the base URL may get.",
            f"Name its API with {SET_PROVIDER}.",
        )
    return ready[0] if len(ready) == 1 else "anthropic"


def _host_vendor(url: str) -> str:
    try:
        host = f".{urlsplit(url).hostname}"
    except ValueError:
        return ""
    return next((vendor for domain, vendor in DOMAINS.items() if host.endswith(f".{domain}")), "")


def _key_vendor(key: str) -> str:
    return next((vendor for prefix, vendor in KEY_PREFIXES.items() if key.startswith(prefix)), "")


def _key(choice: ModelChoice, env: Mapping[str, str], name: str, recipient: str) -> str:
    variables = PROVIDERS[name].key_variables
    key = _clean(choice.api_key) or _first(env, variables)
    if not re.fullmatch(r"[!-~]*", key):
        raise SetupError(
            "The API key holds a space, a line break or a character outside ASCII.",
            f"Copy the key alone into {variables[0]} (the Action's `api-key` input).",
        )
    if recipient and (owner := _key_vendor(key)) and owner != recipient:
        raise SetupError(
            f"The API key is one of {owner}'s, so it is not sent to {recipient}.",
            f"Set {variables[0]} (the Action's `api-key` input) to a key for {recipient}, "
            f"or correct {SET_PROVIDER} and {SET_URL}.",
        )
    return key


def _url(name: str, text: str) -> SplitResult:
    fix = f"Set {SET_URL} or {PROVIDERS[name].url_variables[0]} to a URL such as https://host/path."
    if not text:
        raise SetupError("Azure needs the address of your resource, https://RESOURCE.openai.azure.com.", fix)
    bare = name == "ollama" and "://" not in text
    # The message leaves the URL out: in a broken one, nobody can tell which part is a password.
    broken = SetupError("The model's base URL is not a valid http or https URL.", fix)
    try:
        url = urlsplit(f"http://{text}" if bare else text)
        if bare and url.port is None:
            url = url._replace(netloc=f"{url.netloc}:11434")
        if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
            raise broken
        url.hostname.encode("idna")
    except ValueError:
        raise broken from None
    if " " in text or not text.isprintable() or "@" in url.path + url.query + url.fragment:
        raise broken
    return url._replace(path=url.path.rstrip("/"))


def _root(name: str, given: str, model: str) -> str:
    """People write a base URL with and without its version, and with the method's own path."""
    path = re.sub(_METHOD_PATHS, "", given)
    if name == "azure":
        return re.sub(r"(/openai(/deployments/[^/]+)?)?(/v1)?$", "", path) + "/openai/v1"
    if name == "openai":
        return path if given else "/v1"
    if name == "gemini":
        version = "v1beta" if model.endswith("-latest") else "v1"
        return path if re.search(r"/v1\w*(/|$)", path) else f"{path}/{version}"
    return path.removesuffix("/v1")


def _protocol(name: str, compatible: bool, env: Mapping[str, str]) -> Protocol:
    if name not in ("openai", "azure"):
        return PROVIDERS[name].protocol
    api = _clean(env.get("ANTEMORTEM_OPENAI_API")).lower() or ("chat" if compatible else "responses")
    if api not in ("chat", "responses"):
        raise SetupError("ANTEMORTEM_OPENAI_API names no known API.", "Set it to chat or responses, or unset it.")
    return "chat" if api == "chat" else "responses"


def _federated(name: str, env: Mapping[str, str]) -> bool:
    if name not in FEDERATION or not _first(env, FEDERATION[name][:1]):
        return False
    switch, other = FEDERATION[name]
    if not _first(env, [other]):
        raise SetupError(f"{switch} asks for keyless login, but {other} is not set.", "Set both, or neither.")
    return True


def _number(setting: str, value: str | None) -> int | None:
    if not (text := _clean(value)):
        return None
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text):
        raise SetupError(f"{text[:40]!r} is not a whole number above zero.", f"Correct {setting}.")
    return int(text)


def _plain(value: str, setting: str) -> str:
    if len(value) > 300 or not value.isprintable():
        raise SetupError(f"{value[:40]!r} is too long or holds control characters.", f"Correct {setting}.")
    return value


def _basic(url: SplitResult) -> str:
    return _encode(unquote(url.username or ""), unquote(url.password or "")) if "@" in url.netloc else ""


def _encode(user: str, password: str) -> str:
    return base64.b64encode(f"{user}:{password}".encode(errors="replace")).decode()


def _is_private(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".local", ".localhost", ".internal"))
