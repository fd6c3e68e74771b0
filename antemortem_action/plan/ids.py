"""Ids of traps and findings, as people type them."""

import re
from collections.abc import Mapping

_RESERVED = re.compile(r"t_new_\d+|r\d{4}", re.IGNORECASE)
_NUMBER = re.compile(r"(?:(?:trap|risk) )?#? ?0*([0-9]{1,6}(?:\.[0-9]{1,3})?[a-z]?)", re.IGNORECASE)
_OWN = re.compile(r"[^\W\d_][\w.-]{0,39}")
_USUAL = re.compile(r"(?:[trwu]|trap|risk)-?\d{1,6}[a-z]?|t_new_\d{1,9}", re.IGNORECASE)
_LEADING = re.compile(
    r"(?P<open>[*_`\[(]{0,4})(?P<id>(?:(?:trap|risk) (?=#?\d))?#?[^\W_](?:(?:\\?_|[\w.-]){0,38}[^\W_])?)"
    r"(?P<close>[*_`\])]{0,4})",
    re.IGNORECASE,
)
_BETWEEN = re.compile(r" ?[,/&+] ?(?:and )?| and ")
_SEPARATOR = re.compile(r"(?: \([^()]{0,40}\))?(?: ?[:：]| ?[–—→]| --?>?(?= |$)|\.(?= |$))(?:(?:\*\*|__)(?= |$))? ?")
_MOST = 50


def clean_id(typed: str) -> str:
    """`**1**` and `#1` give `t1`, `R2` stays, and what is no id gives an empty string."""
    typed = typed.replace("\\", "").strip("*_`[]().: ")
    if number := _NUMBER.fullmatch(typed):
        return f"t{number[1]}"
    return typed if _OWN.fullmatch(typed) else ""


def is_reserved(name: str) -> bool:
    return bool(_RESERVED.fullmatch(name))


def leading_ids(text: str, known: Mapping[str, str], *, loose: bool = False) -> tuple[list[str], str]:
    """The ids that open one line of text, and the rest. `known` maps the plan's own ids from their folded case.

    A colon, a dash or markup has to set the ids off. With `loose` a space will do, after one such as `t1`.
    """
    ids: list[str] = []
    last, position = None, 0
    while len(ids) < _MOST and (found := _LEADING.match(text, position)) and (name := _recognise(found["id"], known)):
        ids.append(name)
        last = found
        if not (between := _BETWEEN.match(text, found.end())):
            break
        position = between.end()
    if last is None:
        return [], text
    rest, separator = text[last.end() :], _SEPARATOR.match(text, last.end())
    if last["id"][0].isdigit() and not (last["close"] or rest.startswith(":")):
        return [], text
    if separator:
        rest = text[separator.end() :]
        # In `**t1: text**` the emphasis closes at the end.
        return ids, rest.replace("**", "", 1) if text.startswith("**") and rest.count("**") % 2 else rest
    plainly_an_id = not rest or last["id"].startswith("#") or _USUAL.fullmatch(last["id"])
    if rest[:1] in ("", " ") and (last["close"] or (loose and plainly_an_id)):
        return ids, rest.strip()
    return [], text


def _recognise(typed: str, known: Mapping[str, str]) -> str:
    name = clean_id(typed)
    if name.casefold() in known:
        return known[name.casefold()]
    if is_reserved(name):
        return name.lower()
    return name if _USUAL.fullmatch(name) else ""
