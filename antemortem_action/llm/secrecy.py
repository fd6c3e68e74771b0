"""Keeps keys out of everything that a server said."""

import json
from collections.abc import Iterable
from urllib.parse import quote

QUOTED_CHARACTERS = 300
REAL_KEY_LENGTH = 20


class Secrets:
    def __init__(self, values: Iterable[str]) -> None:
        self._values: list[str] = []
        for value in values:
            self.add(value)

    def add(self, value: str) -> None:
        self._values += {value, quote(value, safe="", errors="replace"), json.dumps(value)[1:-1]}

    def quote(self, text: str) -> str:
        """A server's words, for a message: without secrets, printable, short and on one line."""
        words = "".join(each if each.isprintable() else " " for each in self._hide(text, 1)[:2000]).split()
        line = " ".join(words).rstrip(".")
        return f'"{line[:QUOTED_CHARACTERS]}{"..." if len(line) > QUOTED_CHARACTERS else ""}"'

    def scrub(self, answer: str) -> str:
        """Placeholder keys such as "ollama" stay, since source code that the answer quotes may hold them."""
        return self._hide(answer, REAL_KEY_LENGTH)

    def _hide(self, text: str, shortest: int) -> str:
        for value in sorted(self._values, key=len, reverse=True):
            if len(value) >= shortest:
                text = text.replace(value, "***")
        return text
