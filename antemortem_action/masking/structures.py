"""Finds the secrets that a whole structure holds: a table's column, a section of secrets, a Kubernetes manifest."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from antemortem_action.masking.layouts import LINE, REACH, STRING, secret_value
from antemortem_action.masking.shapes import Span
from antemortem_action.masking.syntax import Syntax
from antemortem_action.masking.values import Suspicion, is_placeholder, is_secret, is_setting, suspicion

_INSERT = r"insert into [^\s(]{1,100}+\s{0,80}+\(([^()]{1,2000}+)\)\s{0,80}+values"
_SQL_STRING = r"N?'(?!\")(?P<value>(?:[^'\n]|'')*+)'"
_CELL = r"(?=\S)(?:'[^'\n]{0,2000}+'|\([^()]{0,200}+\)|[^,()']){1,200}+"
_ROW = rf"[\s,]{{0,80}}+\(((?:[\s,]{{0,80}}+{_CELL}){{1,100}}+)\)"
_COLLECTION = (
    r"""(?m)^( *+)["\[]?(?:\w{1,40}[_.-])?(?i:secrets|passwords|tokens|api[_-]?keys)"""
    r"""(?:"?: ?\{?\r?\n(?=\1 )|\]\r?\n)"""
    r"""(?=(?P<indent> *+))(?P<entries>(?:(?P=indent) *+["\w#].*+\n?)++)"""
)
_ENTRY = r"""(?m)^( *+)"?([\w.-]{1,100}+)"?(?::| ?=) *+(?=[^\s{\[|>]|$)"""


def by_structure(text: str, lower: str, syntax: Syntax) -> Iterator[Span]:
    """Where a text holds such secrets. `lower` is the text in small ASCII letters, with the same offsets."""
    yield from _inserted(text, lower)
    if syntax is Syntax.SETTINGS:
        yield from _collections(text)
        yield from _kubernetes_data(text) if "Secret" in text else ()


def _collections(text: str) -> Iterator[Span]:
    """Each value directly under a name such as `secrets`, in YAML, JSON or a section of TOML or INI."""
    for block in re.finditer(_COLLECTION, text):
        for entry in re.compile(_ENTRY).finditer(text, *block.span("entries")):
            if entry[1] == block["indent"] and not is_setting(entry[2]):
                pattern = STRING if text.startswith(("'", '"'), entry.end()) else LINE
                yield from secret_value(text, entry.end(), pattern, "password", configuration=True)


def by_column(text: str) -> Iterator[Span]:
    """Each cell of a table in CSV or TSV that stands below a secret's name."""
    header = text.partition("\n")[0]
    separator = max(",;\t", key=header.count)
    cells = re.compile(rf"""(?<![^{separator}\n])("?)((?<=")(?:[^"]|"")*+|[^{separator}\r\n]*+)\1""").finditer
    names = [cell[2][:REACH] for cell in cells(header)]
    if any(map(suspicion, names)):
        for row in re.compile(r"(?<=\n).++").finditer(text):
            for name, cell in zip(names, cells(text, *row.span()), strict=False):
                if is_secret(name, cell[2][:REACH], configuration=suspicion(name) is Suspicion.SURE):
                    yield cell.span(2)


def _inserted(text: str, lower: str) -> Iterator[Span]:
    """Each string that SQL's `INSERT` puts in a column with a secret's name."""
    inserts = list(re.finditer(_INSERT, lower))
    for insert, following in zip_longest(inserts, inserts[1:]):
        names, at = [name.strip('"`[] \t\r\n') for name in insert[1].split(",")], insert.end()
        end = following.start() if following else len(text)
        while row := re.compile(_ROW).match(text, at, end):
            for name, cell in zip(names, re.compile(_CELL).finditer(text, *row.span(1)), strict=False):
                yield from secret_value(text, cell.start(), _SQL_STRING, name, configuration=False)
            at = row.end()


def _kubernetes_data(text: str) -> Iterator[Span]:
    """Each value under `data` or `stringData` in a manifest of the kind `Secret`, in YAML or JSON."""
    for document in re.finditer(r"(?m)(?:^(?!---).*+\n?)++", text):
        if not re.search(r"""(?m)\bkind"?: *+["']?Secret["']?,?[ \t]*+(#|\r?$)""", document[0]):
            continue
        data = r"""(?m)^( *+)"?(?:data|stringData)"?:[ {]*+(?:#.*+)?\r?\n((?:(?:\1 .*+|[ \t]*+(?:[#{].*+)?\r?)\n?)*+)"""
        for block in re.compile(data).finditer(text, *document.span()):
            entry = r"""(?m)^ ++(?:"?[\w.-]++"?: ++)?+(?![#|>]|[\w.-]++:\r?$)(["']?)([^\r\n]*+)"""
            for found in re.compile(entry).finditer(text, *block.span(2)):
                value = found[2].rpartition(found[1])[0] if found[1] and found[1] in found[2] else found[2]
                if not is_placeholder(value[:REACH]):
                    yield found.start(2), found.start(2) + len(value)
