"""How source stands in a prompt. Each of its lines starts with a number, so none can pass for a tag."""

import json
import re

NOT_SHOWN = "(lines not shown)"

_LOOKS_LIKE_A_BREAK = re.compile("[\r\v\f\x1c-\x1e\x85\u2028\u2029]")


def quoted(text: str) -> str:
    """A name or other untrusted text as one JSON string, without a tag or a line break."""
    plain = _LOOKS_LIKE_A_BREAK.sub(" ", text.encode(errors="replace").decode())
    return json.dumps(plain, ensure_ascii=False).replace("<", "\\u003c")


def opening(tag: str, **attributes: str) -> str:
    return "<" + " ".join([tag, *(f"{name}={quoted(value)}" for name, value in attributes.items() if value)]) + ">"


def row(number: int, line: str, marker: str = "") -> str:
    return f"{marker}{number}|{line if line.isprintable() else _LOOKS_LIKE_A_BREAK.sub(' ', line)}"


def size(text: str) -> int:
    return len(text.encode())
