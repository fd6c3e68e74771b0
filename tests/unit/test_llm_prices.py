import json

import genai_prices
import pytest

from antemortem_action.llm import PROVIDERS, ModelChoice, connect, prices
from antemortem_action.ports import Usage
from scripts import update_prices

VENDORS = {"claude": "anthropic", "gemini": "google"}


def test_the_table_is_what_the_script_writes():
    assert prices.TABLE.read_text() == update_prices.render(), "Run python scripts/update_prices.py"


@pytest.mark.parametrize("usage", [Usage(900, 30_000, 5_000, 3_000), Usage(272_000), Usage(1, 400_000, 7, 9)])
def test_every_price_equals_that_of_genai_prices(usage):
    theirs = genai_prices.Usage(
        input_tokens=usage.input + usage.cache_read + usage.cache_write,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        output_tokens=usage.output,
    )
    for key in [*json.loads(prices.TABLE.read_text()), "claude-opus-5-5-20260901", "gpt-6.2-sol-2026-11-01"]:
        host, _, name = key.rpartition(":")
        vendor = host or VENDORS.get(name.partition("-")[0], "openai")
        expected = genai_prices.calc_price(theirs, name, provider_id=vendor).total_price
        assert prices.cost(vendor, name, usage) == pytest.approx(float(expected)), key


@pytest.mark.parametrize("provider", [name for name, provider in PROVIDERS.items() if provider.model])
def test_every_default_model_has_a_price(provider):
    env = {"AWS_REGION": "r", "GOOGLE_CLOUD_PROJECT": "p", "ANTHROPIC_FOUNDRY_RESOURCE": "r"}
    assert connect(ModelChoice(provider), env).cost(Usage(1000)) > 0


@pytest.mark.parametrize(
    ("choice", "env", "known"),
    [
        (("anthropic", "claude-opus-5-5", "http://proxy"), {}, True),
        (("anthropic", "claude-opus-5-9"), {}, False),
        (("openai", "gpt-6.2-sol", "http://box"), {}, False),
        (("openai", "gpt-6.2-sol", "http://proxy"), {"ANTEMORTEM_OPENAI_API": "responses"}, True),
        (("ollama", "gpt-6.2-sol"), {}, False),
        (("azure", "gpt-6.2-sol", "https://resource"), {}, False),
        (("azure", "reviews", "https://resource"), {"ANTEMORTEM_BASE_MODEL": "gpt-6.2-sol"}, True),
    ],
)
def test_a_price_is_never_guessed(choice, env, known):
    assert (connect(ModelChoice(*choice), env).cost(Usage(1000)) is not None) == known
