"""The prompts. Every call for a plan shares the system text and the prefix, so that providers cache them."""

import json
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from string import Template

from antemortem_action.digest import digest
from antemortem_action.evidence.source import SourceFile
from antemortem_action.plan.model import Plan


@cache
def _template(name: str) -> Template:
    return Template(Path(__file__).with_name(f"{name}.md").read_text(encoding="utf-8"))


def fill(name: str, /, **values: object) -> str:
    return _template(name).substitute(values)


def system() -> str:
    return fill("system")


def listing(items: Iterable[Mapping[str, object]]) -> str:
    """One JSON object a line, so that nothing in an item can pass for a part of the task."""
    lines = (
        json.dumps({key: value for key, value in item.items() if value}, ensure_ascii=False, separators=(",", ":"))
        for item in items
    )
    return "\n".join(lines) or "(none)"


def files_block(files: Iterable[SourceFile]) -> str:
    """Each source line starts with its number, so none can pass for a tag."""
    return "".join(
        "\n".join([f"<file path={json.dumps(file.path, ensure_ascii=False)}>", *file.numbered(), "</file>\n"])
        for file in files
    )


def plan_block(document: Plan) -> str:
    """The tag holds a digest of the plan, which the plan cannot contain."""
    shown = SourceFile.of(document.path, document.text.encode()).lines
    tag = f"plan-{digest(document.digest)[:8]}"
    return "\n".join([f"<{tag}>", *(line for line in shown if line is not None), f"</{tag}>\n"])
