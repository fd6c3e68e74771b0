"""What OpenAI's two APIs share, on Azure too."""

import re
from collections.abc import Set

from antemortem_action.llm.endpoint import Endpoint
from antemortem_action.llm.wire import Json, count
from antemortem_action.ports import Request, Usage


def strict_schema(request: Request) -> Json:
    return {"name": "answer", "strict": True, "schema": request.schema}


def cache_options(endpoint: Endpoint, without: Set[str]) -> Json:
    """From GPT-5.6 on, the default mode charges every call for a cache write at its very end, which nothing reads."""
    older = re.match(r"gpt-(oss|[34]|5(\.[0-5])?(-|$))|o\d", endpoint.family)
    return {} if older or "prompt_cache" in without else {"prompt_cache_options": {"mode": "explicit"}}


def usage(counts: Json, prompt: str, output: str) -> Usage:
    """The prompt's count includes cache reads and writes."""
    details = counts.get(f"{prompt}_details") or {}
    read, written = count(details, "cached_tokens"), count(details, "cache_write_tokens")
    return Usage(max(count(counts, prompt) - read - written, 0), read, written, count(counts, output))
