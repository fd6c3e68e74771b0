"""Untrusted text made safe to print. Every command imports this, so it imports nothing heavy."""

import re

# Controls, bidi overrides, invisible characters and lone surrogates. The two joiners that some scripts and emoji
# need are let through, except beside ASCII, where all they can do is hide something.
_HIDDEN = re.compile(
    r"[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\ud800-\udfff"
    r"\ufeff\ufff9-\ufffb\ufffe\uffff\U000e0000-\U000e007f]"
    r"|(?<![^\x00-\x7f])[\u200c\u200d]|[\u200c\u200d](?![^\x00-\x7f\u200c\u200d])"
)
_BREAK = re.compile(r"\r\n?|[\x0b\x0c\x85\u2028\u2029]")
_COMMAND = re.compile(r"^((?:[^\S\n]|[\u200c\u200d])*:)(?=:)|(##)(?=\[)", re.MULTILINE)


def visible(text: str) -> str:
    """The text with U+FFFD for whatever a reader could not see. Tabs stay, and every line ends in LF."""
    return _HIDDEN.sub("\ufffd", _BREAK.sub("\n", text))


def one_line(text: str) -> str:
    return " ".join(visible(text).split())


def printable(text: str) -> str:
    """Safe for a terminal and for a runner's log: no control character but LF, and no workflow command."""
    return without_commands(visible(text).expandtabs(4))


def without_commands(text: str) -> str:
    """A runner obeys `::` at the start of a line and `##[` anywhere. A space inside either disarms it."""
    return _COMMAND.sub(r"\g<0> ", text)


def clip(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1].rstrip() + "…"


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"
