"""The frontmatter's pre-mortem settings."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import fields as dataclass_fields
from difflib import get_close_matches

from antemortem_action import limits
from antemortem_action.plan.frontmatter import Value
from antemortem_action.plan.problems import Problems, excerpt
from antemortem_action.policy.model import Analyst, PremortemOverrides

_KEYS = [*(field.name for field in dataclass_fields(PremortemOverrides)), "template"]
_SHORT_FORMS = {"threshold": "verdict_threshold", "debate_rounds": "rounds", "personas": "judges"}
_JUDGE_FIX = "Write each judge as `- name: ...` with `perspective: ...` below it."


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
