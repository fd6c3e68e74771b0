"""Token counts by the providers' documented cache rules."""

import hashlib
import json
import threading
from dataclasses import dataclass

from antemortem_action.ports import Usage

CHARACTERS_PER_TOKEN = 3
MINIMUM_TOKENS = {"anthropic": 512, "responses": 1024, "chat": 1024}


def tokens(text):
    return -(-len(text) // CHARACTERS_PER_TOKEN)


@dataclass(frozen=True)
class Block:
    text: str
    breakpoint: bool = False


class PromptCache:
    """An entry is an exact prefix that ends in a breakpoint; model, effort and schema are part of every prefix.

    Entries never expire here. Gemini's implicit cache is billed as absent, since its rules are not published.
    """

    def __init__(self):
        self._entries = set()
        self._lock = threading.Lock()

    def bill(self, protocol, settings, blocks):
        """The input tokens of a request that arrives now, and the entries that it writes once its response starts."""
        opening = json.dumps(settings)
        running, total, marks = hashlib.sha256(opening.encode()), tokens(opening), []
        for block in blocks:
            running.update(json.dumps(block.text).encode())
            total += tokens(block.text)
            if block.breakpoint and total >= MINIMUM_TOKENS[protocol]:
                marks.append((total, running.digest()))
        with self._lock:
            read = max((size for size, entry in marks if entry in self._entries), default=0)
        cached = max((size for size, _ in marks), default=0)
        return Usage(total - cached, read, cached - read), [entry for size, entry in marks if size > read]

    def publish(self, entries):
        with self._lock:
            self._entries.update(entries)
