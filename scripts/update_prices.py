"""Writes the price table from the installed genai-prices: python scripts/update_prices.py"""

import json
import re

from genai_prices import types
from genai_prices.data import providers

from antemortem_action.llm.prices import TABLE
from antemortem_action.local.files import write_atomic

VENDORS = {"anthropic": r"claude-", "openai": r"gpt-[4-9]|o\d", "google": r"gemini-"}
NOT_FOR_TEXT = r"audio|realtime|tts|transcribe|image|embedding|search|live|[:@/]"


def names(clause):
    if isinstance(clause, types.ClauseOr):
        return [name for each in clause.or_ for name in names(each)]
    return [clause.equals.lower()] if isinstance(clause, types.ClauseEquals) else []


def tiers(price):
    """Cached tokens without a price of their own cost as much as other input."""
    if price.input_mtok is None or price.output_mtok is None:
        return None
    cached = [price.input_mtok if rate is None else rate for rate in (price.cache_read_mtok, price.cache_write_mtok)]
    rates = [price.input_mtok, *cached, price.output_mtok]
    starts = sorted({0, *(tier.start for rate in rates for tier in getattr(rate, "tiers", []))})
    return [[start, *(float(types.calc_unit_price(rate, 1, start + 1, 1)) for rate in rates)] for start in starts]


def periods(model):
    """None for a price that depends on more than the day and the size of the prompt."""
    prices = model.prices if isinstance(model.prices, list) else [types.ConditionalPrice(prices=model.prices)]
    if not all(isinstance(each.constraint, types.StartDateConstraint | None) for each in prices):
        return None
    found = {str(each.constraint.start_date) if each.constraint else "": tiers(each.prices) for each in prices}
    return found if "" in found and all(found.values()) else None


def context(model):
    """OpenAI's models of 400,000 tokens keep 128,000 of them for output."""
    return 272_000 if model.context_window == 400_000 else model.context_window


def table():
    by_id = {provider.id: provider for provider in providers}
    rows = {}
    for vendor, pattern in VENDORS.items():
        for name in {name for model in by_id[vendor].models for name in (model.id, *names(model.match))}:
            model = by_id[vendor].find_model(name)
            if not (model and re.match(pattern, name) and periods(model)) or re.search(NOT_FOR_TEXT, name):
                continue
            rows[name] = {"context": context(model), "prices": periods(model)}
            on_azure = by_id["azure"].find_model(name)
            if on_azure and periods(on_azure) not in (None, periods(model)):
                rows[f"azure:{name}"] = rows[name] | {"prices": periods(on_azure)}
    return rows


def render():
    return "{\n" + ",\n".join(f'"{name}": {json.dumps(row)}' for name, row in sorted(table().items())) + "\n}\n"


if __name__ == "__main__":
    write_atomic(TABLE, render())
