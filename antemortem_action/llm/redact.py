"""Keeps keys out of everything that a server said."""

import json
import re
from collections.abc import Iterable
from urllib.parse import quote

from antemortem_action.masking import mask

QUOTED_CHARACTERS = 300
REAL_KEY_LENGTH = 20
_PIECE = 8


class Redactor:
    def __init__(self, values: Iterable[str]) -> None:
        self._values: list[str] = []
        for value in values:
            self.add(value)

    def add(self, value: str) -> None:
        self._values += {value, quote(value, safe="", errors="replace"), json.dumps(value)[1:-1]}

    def quote(self, text: str) -> str:
        """A server's words, for a message: without secrets, printable, short and on one line."""
        hidden = re.sub(r"[\w+/=*.%~-]{8,}", self._hide_likeness, mask(self._hide(text, 1)[:2000]))
        words = "".join(each if each.isprintable() else " " for each in hidden).split()
        line = " ".join(words).rstrip(".")
        return f'"{line[:QUOTED_CHARACTERS]}{"..." if len(line) > QUOTED_CHARACTERS else ""}"'

    def scrub(self, answer: str) -> str:
        """The answer without keys. Placeholders such as "ollama" stay, since quoted source may hold them."""
        return self._hide(answer, REAL_KEY_LENGTH)

    def _hide_likeness(self, found: re.Match[str]) -> str:
        """Hides a word that may be a key, which complaints tend to repeat shortened, starred or encoded."""
        word = found[0]
        pieces = [word[at : at + _PIECE] for at in range(len(word) - _PIECE + 1)]
        # Plain words stay: a key such as "gateway-password-1" shares them with honest messages.
        shared = any(piece in value for piece in pieces if not piece.isalpha() for value in self._values)
        encoded = any(re.search(r"\d", run) for run in re.findall(r"[A-Za-z0-9+=]{32,}", word))
        return "***" if shared or encoded or "**" in word else word

    def _hide(self, text: str, shortest: int) -> str:
        for value in sorted(self._values, key=len, reverse=True):
            if len(value) >= shortest:
                text = text.replace(value, "***")
        return text
