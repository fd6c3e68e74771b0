"""The patterns of a `.gitignore` file, as regular expressions that cannot hang.

A pattern may be anybody's text. So each wildcard keeps the first place where what follows it fits, which is always the
best one, and is never tried again: the work is at most the pattern's length times the path's.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

_TOKEN = re.compile(r"\\.|\[[!^]?+\]?+[^\]]{0,200}+\]|.", re.DOTALL)


class Rule:
    """One line. It `includes` what it matches, unless it begins with `!`.

    Compiling is slow, so it waits for a path that has the pattern's longest word. A range, which may be bad, does not.
    """

    def __init__(self, line: str, contents: bool) -> None:
        self.includes = not line.startswith("!")
        self._pattern, self._contents = line.removeprefix("!"), contents
        self.word: str = "" if "[" in line and self.expression else max(re.findall(r"\w*", line), key=len)

    @cached_property
    def expression(self) -> re.Pattern[str]:
        return re.compile(_expression(self._pattern, self._contents), re.DOTALL)


def parse_rules(lines: Iterable[str], *, contents: bool) -> list[Rule]:
    """With `contents`, a pattern that matches a folder matches all that is in it. Raises `re.error` for a bad range."""
    patterns = (line if line.endswith("\\ ") else line.rstrip() for line in lines if not line.startswith("#"))
    return [Rule(pattern, contents) for pattern in patterns if pattern.strip("!/")]


def verdict(rules: Sequence[Rule], path: str) -> bool | None:
    """What the last rule that matches says of a path, if one does. A folder's path ends in a slash."""
    return next((rule.includes for rule in reversed(rules) if rule.word in path and rule.expression.match(path)), None)


def _expression(pattern: str, contents: bool) -> str:
    names = pattern.strip("/").split("/")
    if "/" not in pattern.rstrip("/"):
        names.insert(0, "**")
    if names[-1] == "**":
        names.append("*")
    runs = [""]
    for name in names[:-1]:
        if name == "**":
            runs.append("")
        else:
            runs[-1] += f"{_name(name)}/"
    runs[-1] += _name(names[-1]) + ("/" if pattern.endswith("/") else "/?")
    # As in a shell, `src/*` is only what lies directly in `src`.
    if not contents or pattern.endswith("/*"):
        runs[-1] += r"\Z"
    return runs[0] + "".join(f"(?>(?:[^/]*+/)*?{run})" for run in runs[1:])


def _name(glob: str) -> str:
    """The expression for one whole name of a file or folder."""
    runs = [""]
    for token in _TOKEN.findall(glob):
        if token == "*":
            runs.append("")
        else:
            runs[-1] += _character(token)
    runs[-1] += "(?![^/])"
    return "(?=[^/])" + runs[0] + "".join(f"(?>[^/]*?{run})" for run in runs[1:])


def _character(token: str) -> str:
    if token == "?":
        return "[^/]"
    if not (token.startswith("[") and token.endswith("]")):
        return re.escape(token[-1])
    negated = token[1] in "!^"
    members = re.sub(r"(?<!-)\\-", "-", re.escape(token[1 + negated : -1]))
    return f"(?!/)[{'^' if negated else ''}{members}]"
