"""Every provider's defaults, the variables that override them, and how a host or a key gives its vendor away."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

Protocol = Literal["anthropic", "responses", "chat", "gemini", "ollama"]


class Provider(NamedTuple):
    """One provider's defaults.

    A key travels in `key_header`. One from `token_variables`, or in the form of a token, is sent as Bearer.
    A provider that is not `implied` is never chosen just because its key is in the environment.
    `first_use` is what a cloud demands before it serves a model, as advice for a refusal.
    """

    protocol: Protocol
    model: str
    base_url: str
    url_variables: tuple[str, ...]
    key_variables: tuple[str, ...]
    token_variables: tuple[str, ...] = ()
    key_header: str = "authorization"
    implied: bool = True
    first_use: str = ""

    @property
    def secret_variables(self) -> tuple[str, ...]:
        return self.key_variables + self.token_variables


PROVIDERS: Mapping[str, Provider] = {
    "anthropic": Provider(
        "anthropic",
        "claude-opus-5-5",
        "https://api.anthropic.com",
        ("ANTHROPIC_BASE_URL",),
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    ),
    "openai": Provider(
        "responses",
        "gpt-6.2-sol",
        "https://api.openai.com/v1",
        ("OPENAI_BASE_URL",),
        ("OPENAI_API_KEY",),
    ),
    "azure": Provider(
        "responses",
        "",
        "",
        ("AZURE_OPENAI_ENDPOINT",),
        ("AZURE_OPENAI_API_KEY",),
        ("AZURE_OPENAI_AD_TOKEN",),
        key_header="api-key",
    ),
    "gemini": Provider(
        "gemini",
        "gemini-4-neon",
        "https://generativelanguage.googleapis.com",
        ("GOOGLE_GEMINI_BASE_URL", "GEMINI_BASE_URL"),
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        key_header="x-goog-api-key",
    ),
    "ollama": Provider(
        "ollama",
        "",
        "http://127.0.0.1:11434",
        ("OLLAMA_HOST",),
        ("OLLAMA_API_KEY",),
        implied=False,
    ),
    "bedrock": Provider(
        "anthropic",
        "global.anthropic.claude-opus-5-5",
        "",
        ("ANTHROPIC_BEDROCK_BASE_URL",),
        ("AWS_BEARER_TOKEN_BEDROCK",),
        key_header="x-api-key",
        implied=False,
        first_use="A new account first has to submit Anthropic's use-case form, in Bedrock's console.",
    ),
    "vertex": Provider(
        "anthropic",
        "claude-opus-5-5",
        "",
        ("ANTHROPIC_VERTEX_BASE_URL",),
        (),
        ("GOOGLE_OAUTH_ACCESS_TOKEN",),
        implied=False,
        first_use="A new project first has to enable the model in Model Garden, and to ask for quota.",
    ),
    "foundry": Provider(
        "anthropic",
        "claude-opus-5-5",
        "",
        ("ANTHROPIC_FOUNDRY_BASE_URL",),
        ("ANTHROPIC_FOUNDRY_API_KEY",),
        ("ANTHROPIC_FOUNDRY_AUTH_TOKEN",),
        key_header="x-api-key",
        implied=False,
        first_use="A new subscription has little quota, and one large plan can exceed it: ask for more.",
    ),
}

FEDERATION: Mapping[str, tuple[str, str]] = {
    "anthropic": ("ANTHROPIC_FEDERATION_RULE_ID", "ANTHROPIC_ORGANIZATION_ID"),
    "openai": ("OPENAI_IDENTITY_PROVIDER_ID", "OPENAI_SERVICE_ACCOUNT_ID"),
}
"""What keyless login needs. The first variable turns it on."""

# Vendors that are not in `PROVIDERS` are reached as `openai`.
DOMAINS = {
    "anthropic": r"api\.anthropic\.com",
    "openai": r"api\.openai\.com",
    "azure": r"(openai|services\.ai|cognitiveservices)\.azure\.com",
    "gemini": r"generativelanguage\.googleapis\.com",
    "bedrock": r"bedrock-(runtime|mantle)(-fips)?\.[\w-]+\.((vpce\.)?amazonaws\.com|api\.aws)",
    "vertex": r"([\w-]+-)?aiplatform(\.\w+\.rep)?\.googleapis\.com",
    "openrouter": r"openrouter\.ai",
    "groq": r"api\.groq\.com",
    "together": r"api\.together\.xyz",
}
KEY_PREFIXES = {
    "anthropic": ("sk-ant-",),
    "openai": ("sk-proj-", "sk-svcacct-"),
    "gemini": ("AIza", "AQ."),
    "bedrock": ("ABSK", "bedrock-api-key-"),
    "vertex": ("ya29.",),
    "openrouter": ("sk-or-",),
    "groq": ("gsk_",),
}


def host_vendor(host: str) -> str:
    """Whose own address this is. Empty for a gateway or a private server."""
    return next((vendor for vendor, domain in DOMAINS.items() if re.fullmatch(rf"(.*\.)?{domain}", host)), "")


def key_vendor(key: str) -> str:
    """Who issued this key. Empty if its form does not say."""
    return next((vendor for vendor, prefixes in KEY_PREFIXES.items() if key.startswith(prefixes)), "")
