"""Detects a prompt that a server cut without saying so. An answer to half of the evidence must not count."""

from typing import Any

from antemortem_action.errors import ContentError
from antemortem_action.llm.choice import SET_PROVIDER
from antemortem_action.llm.endpoint import Endpoint
from antemortem_action.ports import Request, Usage

SLACK = 8
SMALLEST_WINDOW = 2000
_PIECE = 50_000
# Tables that turn each byte of a kind into `x`, and every other into a space.
_LETTERS = "".join("x" if byte > 127 or chr(byte).isalpha() else " " for byte in range(256)).encode()
_DIGITS = "".join("x" if chr(byte) in "0123456789" else " " for byte in range(256)).encode()


def fills_a_window(usage: Usage) -> bool:
    """Whether the count is one of the usual context sizes."""
    return any(abs(usage.prompt - 2**power) <= SLACK for power in range(8, 20))


def too_few_tokens(request: Request, usage: Usage) -> bool:
    """Whether the server counted fewer tokens than the prompt has words, each of which takes at least one.

    A small count proves nothing unless it is the size of a window: some servers give none, or leave out their cache.
    """
    read = usage.prompt
    if read < SMALLEST_WINDOW and not fills_a_window(usage):
        return False
    return read < 0.9 * sum(map(_words, (request.system, *request.prefix, request.task)))


def _words(text: str) -> int:
    """The runs of letters, and those of digits. Outside ASCII, every character counts as a letter."""
    starts = range(0, len(text), _PIECE)
    # Each piece takes the character before it, to see whether a word starts at its edge.
    pieces = (((text[at - 1] if at else " ") + text[at : at + _PIECE]).encode(errors="replace") for at in starts)
    return sum(piece.translate(table).count(b" x") for piece in pieces for table in (_LETTERS, _DIGITS))


def cut_by_ollama(usage: Usage, window: int | None) -> bool:
    """Ollama's /v1 cuts a long prompt to the window or, by version, to half of it, and also when the answer overflows.

    Where the window is not known, every usual size is suspect.
    """
    read = usage.prompt
    if window is None:
        return read > SMALLEST_WINDOW / 2 and fills_a_window(usage)
    return abs(read - window // 2) <= SLACK or read + usage.output > window


def ollama_window(loaded: dict[str, Any], model: str) -> int | None:
    """The model's context size in a reply from /api/ps."""
    models = loaded.get("models")
    for each in models if isinstance(models, list) else []:
        match each:
            case {"name": name, "context_length": int(size)} if name in (model, f"{model}:latest"):
                return size
    return None


def failure(endpoint: Endpoint, usage: Usage) -> ContentError:
    return ContentError(
        f"{endpoint.host} cut the prompt to fit its context ({usage.prompt} tokens were read), "
        "so the answer was discarded.",
        f"List fewer files, or give the server a larger context. For Ollama, set {SET_PROVIDER} to ollama, "
        "which sizes the context itself.",
    )
