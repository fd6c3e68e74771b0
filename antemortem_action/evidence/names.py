"""The names that a line of code defines or calls, guessed from the shapes that most languages share."""

import re

_NAME = r"[A-Za-z_$][\w$]{0,80}+"
_FUNCTION = re.compile(
    rf"""\b(?:def|defp|fn|func|fun|function|sub|proc)\*?\s+(?:\([^()]*+\)\s*+|self\.)?({_NAME})
       | \b(?:const|let|var)\s+({_NAME})\s*+=\s*+(?:async\s*+)?(?:function\b|\([^()]*+\)[^=]{{0,80}}=>|\w++\s*+=>)
       | ^\s*+(?!(?:return|else|new|await|throw|if|while|for|switch|catch|with|elif|case|yield|assert|go|defer)\b)
         (?:[\w<>\[\],.:*&?]++\s++){{0,6}}[*&]?({_NAME})\([^;()]*+\)[^;(){{=]*+\{{\s*+$""",
    re.VERBOSE,
)
_TYPE_OR_CONSTANT = re.compile(
    rf"""^\s*+(?:[a-z]++\s++){{0,3}}?(?:class|struct|interface|enum|trait|type|module)\s+({_NAME})
       | ^(?:[a-z]++\s++){{0,3}}([A-Z][A-Z0-9_]{{3,80}}+)\s*+(?::[^=]*+)?=(?!=)""",
    re.VERBOSE,
)
_CALL = re.compile(rf"(?<![\w$])({_NAME})\(")
_COMMENT = re.compile(r"\s*(#|//|/?\*|--)")
_WIDEST_LINE = 300


def defined(line: str) -> str:
    """The text by which to search for uses of what this line defines, such as `share(` or `Seat`. Or nothing."""
    if len(line) > _WIDEST_LINE or _COMMENT.match(line):
        return ""
    if found := _FUNCTION.search(line):
        return f"{found[found.lastindex or 0]}("
    found = _TYPE_OR_CONSTANT.match(line)
    return found[found.lastindex or 0] if found else ""


def called(line: str) -> list[str]:
    """Each call as the text by which to search for it."""
    return [] if len(line) > _WIDEST_LINE or _COMMENT.match(line) else [f"{name}(" for name in _CALL.findall(line)]
