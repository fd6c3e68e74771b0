"""The YAML block at the top of a plan, and the settings in it."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from dataclasses import fields as dataclass_fields
from difflib import get_close_matches
from typing import TYPE_CHECKING

from antemortem_action import limits
from antemortem_action.plan.problems import Problems, excerpt
from antemortem_action.policy.model import Analyst, PremortemOverrides

if TYPE_CHECKING:
    from yaml import Node

FRONTMATTER_CHARACTERS = 32_000
_DEPTH = 3  # The deepest values that mean anything are the fields of a judge or a todo.
_ITEMS = 200
_KEY = re.compile(r"\s*[\w-]+:(?:\s|$)")
# A line that YAML can read in one way only.
_PLAIN = re.compile(r"([a-z][a-z_-]{0,40}): ([A-Za-z0-9][A-Za-z0-9 ._/,()-]*)")
_KEYS = [*(field.name for field in dataclass_fields(PremortemOverrides)), "template"]
# The lines that say nothing about the change: our settings, and what templates note about the file.
_NO_PROSE = re.compile(
    rf"({'|'.join(_KEYS)}|name|status|date|(last_)?updated|created|owner|author):.*|(scope|reversibility): *[\w-]+ *"
)
_SHORT_FORMS = {"threshold": "verdict_threshold", "debate_rounds": "rounds", "personas": "judges"}
_JUDGE_FIX = "Write each judge as `- name: ...` with `perspective: ...` below it."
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
            problems.slip(start + 1, "The frontmatter is never closed.", "Add a `---` line after its last key.")
        return {}, 0
    if not any(map(_KEY.match, lines[start + 1 : end])):
        return {}, 0
    text = "\n".join(lines[start + 1 : end]).replace("\xa0", " ")
    if len(text) > FRONTMATTER_CHARACTERS:
        cause = f"The frontmatter is longer than the limit of {FRONTMATTER_CHARACTERS:,} characters."
        problems.slip(start + 1, cause, "Close it with a `---` line, and keep prose in the body.")
        return {}, end + 1
    return _plain_fields(text, start + 2) or _fields(text, start + 2, problems), end + 1


def without_settings(frontmatter: Sequence[str]) -> Iterator[str]:
    """Its lines, with the rules around it, our settings and the file's bookkeeping blanked."""
    blank = False
    for line in frontmatter:
        if line[:1].strip() and not line.startswith("- "):
            blank = bool(_NO_PROSE.fullmatch(line))
        yield "" if blank or line.strip() in ("---", "...") else line


def _plain_fields(text: str, first: int) -> dict[str, Value]:
    """The fields if every line is plain, and otherwise none. That spares most plans the import of PyYAML."""
    found = [_PLAIN.fullmatch(line) for line in text.split("\n")]
    fields = {pair[1]: Value(line, pair[2].strip()) for line, pair in enumerate(found, first) if pair}
    return fields if len(fields) == len(found) and "null" not in text else {}


def _fields(text: str, first: int, problems: Problems) -> dict[str, Value]:
    import yaml

    try:
        # Composing builds no objects and expands no aliases.
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        unfinished = (error.context or "").startswith(("while scanning", "while parsing a flow"))
        mark = (error.context_mark if unfinished else None) or error.problem_mark
        line = first + text.count("\n", 0, mark.index if mark else 0)
        problems.slip(line, f"The frontmatter is not valid YAML: {error.problem}.", _FIX)
        return {}
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        line = first + text.count("\n", 0, getattr(error, "position", 0))
        problems.slip(line, "The frontmatter holds a character that YAML does not allow.", "Delete it.")
        return {}
    except RecursionError:
        problems.slip(first, "The frontmatter is nested too deeply.", _FIX)
        return {}
    if root is None:
        return {}
    if not isinstance(root, yaml.MappingNode):
        problems.slip(first + root.start_mark.line, "The frontmatter is not a set of keys and values.", _FIX)
        return {}
    return _by_key(root, first, problems)


def _by_key(root: "Node", first: int, problems: Problems) -> dict[str, Value]:
    fields: dict[str, Value] = {}
    for key, node in root.value:
        name, line = _scalar(key), first + key.start_mark.line
        if name in fields:
            problems.slip(line, f"The frontmatter sets {excerpt(name)} twice.", "Keep one.")
        elif name:
            # Only these two have structure, and leaving the rest unopened keeps aliases from multiplying.
            fields[name] = Value(line, _value(node, first, 1 if name in ("judges", "todos") else _DEPTH).data)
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


def read_overrides(fields: Mapping[str, Value], problems: Problems) -> PremortemOverrides:
    _warn_of_near_misses(fields, problems)
    judges = _judges(fields.get("judges"), problems)
    return PremortemOverrides(
        judges=judges,
        rounds=_number(fields, "rounds", 0, limits.DEBATE_ROUNDS, problems),
        verdict_threshold=_number(fields, "verdict_threshold", 1, len(judges) if judges else limits.JUDGES, problems),
        output_dir=_folder(fields.get("output_dir"), problems),
        context_budget_kb=_number(fields, "context_budget_kb", 0, limits.EVIDENCE_BYTES // 1000, problems),
    )


def is_enhanced(fields: Mapping[str, Value], problems: Problems) -> bool:
    value = fields.get("template")
    template = str(value.data).lower() if value else "basic"
    if value and template not in ("basic", "enhanced"):
        problems.warn(value.line, "`template` is unknown, so the plan is read as basic.", "Use `basic` or `enhanced`.")
    return template == "enhanced"


def _warn_of_near_misses(fields: Mapping[str, Value], problems: Problems) -> None:
    for key, value in fields.items():
        if key in _KEYS:
            continue
        meant = _SHORT_FORMS.get(key) or next(iter(get_close_matches(key[:40].lower(), _KEYS, 1, 0.8)), None)
        if meant:
            problems.warn(value.line, f"The frontmatter key {excerpt(key)} has no effect.", f"Did you mean `{meant}`?")


def _number(fields: Mapping[str, Value], key: str, least: int, most: int, problems: Problems) -> int | None:
    value = fields.get(key)
    if value is None:
        return None
    if isinstance(value.data, str) and re.fullmatch(r"[0-9]{1,9}", value.data) and least <= int(value.data) <= most:
        return int(value.data)
    problems.error(value.line, f"`{key}` is not a whole number from {least} to {most}.", "Change it or delete it.")
    return None


def _folder(value: Value | None, problems: Problems) -> str | None:
    if value is None:
        return None
    if isinstance(value.data, str) and value.data.isprintable():
        typed = value.data.replace("\\", "/")
        folder = posixpath.normpath(typed)
        # Windows and macOS open `.GIT`, `.git.` and `git~1` as `.git`.
        enters_git = any(part.lower().rstrip(". ") in (".git", "git~1") for part in typed.split("/"))
        if not (enters_git or ":" in folder or folder.startswith(("/", "~")) or folder.split("/")[0] == ".."):
            return folder
    problems.error(
        value.line,
        "`output_dir` is not a folder inside the repository and outside `.git`.",
        "Give a path from the repository's root, such as `docs/pre-mortems`.",
    )
    return None


def _judges(value: Value | None, problems: Problems) -> tuple[Analyst, ...] | None:
    if value is None:
        return None
    if not isinstance(value.data, list) or not 1 <= len(value.data) <= limits.JUDGES:
        problems.error(value.line, f"`judges` is not a list of 1 to {limits.JUDGES} judges.", _JUDGE_FIX)
        return None
    judges: dict[str, Analyst] = {}
    for item in value.data:
        entry = item.data if isinstance(item.data, dict) else {}
        name, perspective = (entry[key].data if key in entry else None for key in ("name", "perspective"))
        if not (name and perspective and isinstance(name, str) and isinstance(perspective, str)):
            problems.error(item.line, "This judge lacks a `name` or a `perspective`.", _JUDGE_FIX)
        elif name.casefold() in judges:
            problems.error(item.line, f"Two judges are named {excerpt(name)}.", "Rename one.")
        else:
            judges[name.casefold()] = Analyst(name, perspective)
    return tuple(judges.values()) if len(judges) == len(value.data) else None
