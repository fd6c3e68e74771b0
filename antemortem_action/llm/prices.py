"""List prices, from a table that scripts/update_prices.py takes from genai-prices, which is slow to import."""

import functools
import json
import re
import time
from pathlib import Path
from typing import Any

from antemortem_action.ports import Usage

TABLE = Path(__file__).with_name("prices.json")


@functools.cache
def _table() -> Any:
    """{model: {"context": tokens, "prices": {first day: [tier, ...]}}}

    A tier is [prompt tokens above, input, cache read, cache write, output], in USD per million.
    """
    return json.loads(TABLE.read_bytes())


def _row(provider: str, model: str) -> Any:
    """The table's row for a model's exact name, or for a dated snapshot of it. Nothing is guessed."""
    name = model.lower().removeprefix("models/")
    names = (name, re.sub(r"-(\d{8}|\d{4}-\d\d-\d\d)$", "", name))
    return next((_table()[key] for each in names for key in (f"{provider}:{each}", each) if key in _table()), {})


def context(provider: str, model: str) -> int | None:
    """The tokens that the model holds, prompt and answer together."""
    tokens: int | None = _row(provider, model).get("context")
    return tokens


def cost(provider: str, model: str, usage: Usage) -> float | None:
    """USD for one call today."""
    if not (periods := _row(provider, model).get("prices")):
        return None
    today = time.strftime("%Y-%m-%d", time.gmtime())
    tiers = periods[max(day for day in periods if day <= today)]
    _, *rates = max(tier for tier in tiers if tier[0] < max(usage.prompt, 1))
    counts = (usage.input, usage.cache_read, usage.cache_write, usage.output)
    return float(sum(rate * tokens for rate, tokens in zip(rates, counts, strict=True))) / 1_000_000
