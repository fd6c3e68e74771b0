"""Every provider's defaults, and the variables that override them."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

Protocol = Literal["anthropic", "responses", "chat", "gemini", "ollama"]


class Provider(NamedTuple):
    protocol: Protocol
    model: str
    base_url: str
    key_variables: tuple[str, ...]
    url_variables: tuple[str, ...]


PROVIDERS: Mapping[str, Provider] = {
    "anthropic": Provider(
        "anthropic",
        "claude-opus-5-5",
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        ("ANTHROPIC_BASE_URL",),
    ),
    "openai": Provider(
        "responses",
        "gpt-6.2-sol",
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY",),
        ("OPENAI_BASE_URL",),
    ),
    "azure": Provider(
        "responses",
        "",
        "",
        ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
        ("AZURE_OPENAI_ENDPOINT",),
    ),
    "gemini": Provider(
        "gemini",
        "gemini-4-neon",
        "https://generativelanguage.googleapis.com",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        ("GOOGLE_GEMINI_BASE_URL", "GEMINI_BASE_URL"),
    ),
    "ollama": Provider(
        "ollama",
        "",
        "http://127.0.0.1:11434",
        ("OLLAMA_API_KEY",),
        ("OLLAMA_HOST",),
    ),
}

FEDERATION: Mapping[str, tuple[str, str]] = {
    "anthropic": ("ANTHROPIC_FEDERATION_RULE_ID", "ANTHROPIC_ORGANIZATION_ID"),
    "openai": ("OPENAI_IDENTITY_PROVIDER_ID", "OPENAI_SERVICE_ACCOUNT_ID"),
}
"""What keyless login needs. The first variable turns it on."""

DOMAINS: Mapping[str, str] = {
    "api.anthropic.com": "anthropic",
    "api.openai.com": "openai",
    "openai.azure.com": "azure",
    "generativelanguage.googleapis.com": "gemini",
    "openrouter.ai": "openrouter",
    "api.groq.com": "groq",
    "api.together.xyz": "together",
}
KEY_PREFIXES: Mapping[str, str] = {
    "sk-ant-": "anthropic",
    "sk-proj-": "openai",
    "sk-svcacct-": "openai",
    "AIza": "gemini",
    "sk-or-": "openrouter",
    "gsk_": "groq",
}
"""The vendors that a host or a key gives away. Those that are not in `PROVIDERS` are reached as `openai`."""

HOSTED_CONCURRENCY = 64
LOCAL_CONCURRENCY = 2
LOCAL_CONTEXT = 32_768
HOSTED_MAX_TOKENS = 32_000
OTHER_MAX_TOKENS = 8_192
