"""How a request proves who sends it, whatever its protocol: a key, a token, AWS's signature or a gateway's headers."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import SplitResult, parse_qsl, unquote

from antemortem_action.errors import NoKey, SetupError
from antemortem_action.llm.address import aws_region
from antemortem_action.llm.choice import SET_HEADERS, SET_PROVIDER, SET_URL, ModelChoice, clean, first_set, key_setting
from antemortem_action.llm.providers import FEDERATION, PROVIDERS, host_vendor, key_vendor
from antemortem_action.llm.sigv4 import AwsKeys

OAUTH_BETA = "oauth-2025-04-20"
_AWS_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_OUR_HEADERS = ("host", "content-length", "content-type", "transfer-encoding", "accept-encoding", "connection")
_PRINTABLE = r"[!-~]*"


@dataclass(frozen=True, repr=False)
class Credentials:
    """What a request logs in with. `basic` is from the base URL, `extra` are headers, and `federated` is OIDC."""

    key: str
    key_header: str
    basic: str
    extra: Mapping[str, str]
    federated: bool
    aws: AwsKeys | None

    def headers(self, key: str) -> dict[str, str]:
        headers = {"authorization": f"Basic {self.basic}"} if self.basic else {}
        if key:
            headers[self.key_header] = f"Bearer {key}" if self.key_header == "authorization" else key
        return {**headers, **self.extra}


def credentials(provider: str, choice: ModelChoice, url: SplitResult, env: Mapping[str, str]) -> Credentials:
    host = url.hostname or ""
    key = _key(provider, choice, env, host_vendor(host))
    basic = _encode(url.username or "", url.password or "") if "@" in url.netloc else ""
    extra = _parse_headers(_header_text(choice, env))
    federated = not key and _federated(provider, env)
    key_header = _key_header(provider, key, env)
    if provider == "anthropic":
        if key and (basic or "authorization" in extra):
            key_header = "x-api-key"
        # With federation, the workspace belongs in the login.
        if federated:
            extra.setdefault("anthropic-beta", OAUTH_BETA)
        elif key and (workspace := _printable(env, "ANTHROPIC_WORKSPACE_ID")):
            extra.setdefault("anthropic-workspace-id", workspace)
    aws = _aws_keys(env, host) if provider == "bedrock" and not key else None
    return Credentials(key, key_header, basic, extra, federated, aws)


def no_key(provider: str, given: Credentials) -> NoKey:
    if given.federated:
        return NoKey(
            "Keyless login is set up, but this job has no identity token from GitHub.",
            "Give the job the permission `id-token: write`, which a fork's pull request never gets, "
            f"or set {key_setting(provider)}.",
        )
    others = {
        "bedrock": " or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (`aws configure export-credentials` prints them)",
        "vertex": " to an access token (`gcloud auth print-access-token` prints one)",
    }
    login = "In a workflow, see whether the login step failed. " if PROVIDERS[provider].first_use else ""
    return NoKey(
        f"No API key is set for {provider}.",
        f"Set {key_setting(provider)}{others.get(provider, '')}, or choose another provider. "
        f"{login}On the command line, `--provider agent` needs no key.",
    )


def secrets(choice: ModelChoice, env: Mapping[str, str]) -> list[str]:
    """Values that no log may show, longest first. None holds whitespace, and bad choices do not raise here."""
    variables = [name for each in PROVIDERS.values() for name in each.secret_variables]
    values = [choice.api_key, *(env.get(name) for name in (*variables, *_AWS_VARIABLES))]
    values += [re.sub(r"^[^:]*:\s*((Bearer|Basic) )?", "", line) for line in _header_text(choice, env).splitlines()]
    urls = [choice.base_url, *(env.get(name) for each in PROVIDERS.values() for name in each.url_variables)]
    urls += [value for name, value in env.items() if name.lower() in ("http_proxy", "https_proxy", "all_proxy")]
    for url in filter(None, urls):
        if login := re.match(r"(?:\w+://)?([^/]*)@", url.strip()):
            user, _, password = login[1].partition(":")
            values += [password or user, unquote(password or user), _encode(user, password)]
        values += [value for _, value in parse_qsl(url.partition("?")[2]) if len(value) >= 20]
    # A placeholder such as "x" is no secret, and masking it would shred every message.
    words = {word for value in values if value for word in value.split() if len(word) >= 4}
    return sorted(words, key=lambda word: (-len(word), word))


def _key(provider: str, choice: ModelChoice, env: Mapping[str, str], recipient: str) -> str:
    key = clean(choice.api_key) or first_set(env, *PROVIDERS[provider].secret_variables)
    if not re.fullmatch(_PRINTABLE, key):
        raise SetupError(
            "The API key holds a space, a line break or a character outside ASCII.",
            f"Copy the key alone into {key_setting(provider)}.",
        )
    owner = key_vendor(key)
    if owner and recipient and owner != recipient and {owner, recipient} != {"gemini", "vertex"}:
        raise SetupError(
            f"The API key is one of {owner}'s, so it is not sent to {recipient}.",
            f"Set {key_setting(provider)} to a key for {recipient}, or correct {SET_PROVIDER} and {SET_URL}.",
        )
    return key


def _key_header(provider: str, key: str, env: Mapping[str, str]) -> str:
    if provider == "vertex" and key_vendor(key) == "gemini":
        return PROVIDERS["gemini"].key_header
    variables = PROVIDERS[provider].token_variables
    # The Action has one input for keys and tokens. Microsoft's tokens are JWTs, and its keys are not.
    is_token = variables and (key == first_set(env, *variables) or re.fullmatch(r"eyJ[\w-]+\.[\w-]+\.[\w-]+", key))
    return "authorization" if is_token else PROVIDERS[provider].key_header


def _header_text(choice: ModelChoice, env: Mapping[str, str]) -> str:
    return (clean(choice.headers) or first_set(env, "ANTEMORTEM_HEADERS")).removeprefix("\ufeff")


def _parse_headers(text: str) -> dict[str, str]:
    """Headers from `Name: value` lines. An error gives a line's number and never its text, which may be a secret."""
    headers = {}
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip():
            continue
        header = re.fullmatch(r"([A-Za-z0-9_.-]+)\s*:\s*([!-~][ -~]*)", line.strip())
        if not header or header[1].lower() in _OUR_HEADERS:
            fault = f"sets {header[1]}, which cannot be changed" if header else "is not `Name: value` in plain ASCII"
            raise SetupError(f"Line {number} of the extra headers {fault}.", f"Correct {SET_HEADERS}.")
        headers[header[1].lower()] = header[2]
    return headers


def _federated(provider: str, env: Mapping[str, str]) -> bool:
    if provider not in FEDERATION or not first_set(env, FEDERATION[provider][0]):
        return False
    switch, other = FEDERATION[provider]
    if not first_set(env, other):
        raise SetupError(f"{switch} asks for keyless login, but {other} is not set.", "Set both, or neither.")
    return True


def _aws_keys(env: Mapping[str, str], host: str) -> AwsKeys | None:
    key_id, secret, session = (_printable(env, name) for name in _AWS_VARIABLES)
    if not (key_id and secret):
        return None
    service = "bedrock-mantle" if "bedrock-mantle." in host else "bedrock"
    return AwsKeys(key_id, secret, session, aws_region(env, host), service)


def _printable(env: Mapping[str, str], variable: str) -> str:
    if not re.fullmatch(_PRINTABLE, value := first_set(env, variable)):
        raise SetupError(f"{variable} holds a space, a line break or a character outside ASCII.", "Correct it.")
    return value


def _encode(user: str, password: str) -> str:
    return base64.b64encode(f"{unquote(user)}:{unquote(password)}".encode(errors="replace")).decode()
