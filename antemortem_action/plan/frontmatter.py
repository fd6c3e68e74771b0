"""The YAML block at the top of a plan."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from antemortem_action.plan.problems import Problems, excerpt

if TYPE_CHECKING:
    from yaml import Node

FRONTMATTER_CHARACTERS = 32_000
_DEPTH = 3  # The deepest values that mean anything are a judge's fields.
_ITEMS = 50
_KEY = re.compile(r"\s*[\w-]+:(?:\s|$)")
_FIX = "Write `key: value` lines between two `---` lines, and put quotes around a value that has `: ` in it."


@dataclass(frozen=True)
class Value:
    """Scalars stay as typed, so `name: 007` is not a number. None stands for content that is too deep to matter."""

    line: int
    data: "str | list[Value] | dict[str, Value] | None"


def read_frontmatter(lines: Sequence[str], problems: Problems) -> tuple[dict[str, Value], int]:
    """The fields that have a value, and how many lines precede the body."""
    start = next((index for index, line in enumerate(lines) if line.strip()), 0)
    opening = lines[start].rstrip()
    if opening.strip() != "---":
        return {}, 0
    closings = {"---", opening, opening.replace("-", ".")}
    end = next((index for index in range(start + 1, len(lines)) if lines[index].rstrip() in closings), None)
    if end is None:
        if any(_KEY.match(line) for line in lines[start + 1 : start + 2]):
            problems.error(start + 1, "The frontmatter is never closed.", "Add a `---` line after its last key.")
        return {}, 0
    text = "\n".join(lines[start + 1 : end]).replace("\xa0", " ")
    if len(text) > FRONTMATTER_CHARACTERS:
        cause = f"The frontmatter is longer than the limit of {FRONTMATTER_CHARACTERS:,} characters."
        problems.error(start + 1, cause, "Close it with a `---` line, and keep prose in the body.")
        return {}, end + 1
    return _fields(text, start + 2, problems), end + 1


def _fields(text: str, first: int, problems: Problems) -> dict[str, Value]:
    import yaml

    try:
        # Composing builds no objects and expands no aliases.
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        unfinished = (error.context or "").startswith(("while scanning", "while parsing a flow"))
        mark = (error.context_mark if unfinished else None) or error.problem_mark
        line = first + text.count("\n", 0, mark.index if mark else 0)
        problems.error(line, f"The frontmatter is not valid YAML: {error.problem}.", _FIX)
        return {}
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        line = first + text.count("\n", 0, getattr(error, "position", 0))
        problems.error(line, "The frontmatter holds a character that YAML does not allow.", "Delete it.")
        return {}
    except RecursionError:
        problems.error(first, "The frontmatter is nested too deeply.", _FIX)
        return {}
    if root is None:
        return {}
    if not isinstance(root, yaml.MappingNode):
        problems.error(first + root.start_mark.line, "The frontmatter is not a set of keys and values.", _FIX)
        return {}
    return _by_key(root, first, problems)


def _by_key(root: "Node", first: int, problems: Problems) -> dict[str, Value]:
    fields: dict[str, Value] = {}
    for key, node in root.value:
        name, line = _scalar(key), first + key.start_mark.line
        if name in fields:
            problems.error(line, f"The frontmatter sets {excerpt(name)} twice.", "Keep one.")
        elif name:
            # Only `judges` has structure, and leaving the rest unopened keeps aliases from multiplying.
            fields[name] = Value(line, _value(node, first, 1 if name == "judges" else _DEPTH).data)
    return {name: value for name, value in fields.items() if value.data != ""}


def _value(node: "Node", first: int, depth: int) -> Value:
    line = first + node.start_mark.line
    if isinstance(node.value, str):
        return Value(line, _scalar(node))
    if depth >= _DEPTH:
        return Value(line, None)
    items = node.value[:_ITEMS]
    if items and isinstance(items[0], tuple):
        return Value(line, {_scalar(key): _value(item, first, depth + 1) for key, item in items})
    return Value(line, [_value(item, first, depth + 1) for item in items])


def _scalar(node: "Node") -> str:
    if not isinstance(node.value, str) or (node.value in ("~", "null") and not getattr(node, "style", None)):
        return ""
    # YAML leaves the two halves of a JSON-style escape such as "\ud83d\ude80" apart.
    return node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()
