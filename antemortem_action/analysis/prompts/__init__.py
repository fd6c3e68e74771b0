"""The prompts. All calls share one system text, and those about one plan share a prefix, so that providers cache it."""

import json
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from string import Template

from antemortem_action.digest import digest
from antemortem_action.evidence.citation import Citation
from antemortem_action.evidence.source import SourceFile
from antemortem_action.masking import mask
from antemortem_action.risks.model import Risk


@cache
def _templates() -> dict[str, str]:
    return {file.stem: file.read_text(encoding="utf-8") for file in Path(__file__).parent.glob("*.md")}


@cache
def version() -> str:
    """A digest of every prompt. Answers to other prompts are not reused."""
    return digest(_templates())[:16]


def fill(name: str, /, **values: object) -> str:
    return Template(_templates()[name]).substitute(values)


def system() -> str:
    return fill("system")


def listing(items: Iterable[Mapping[str, object]]) -> str:
    """One JSON object a line, so that nothing in an item can pass for a part of the task."""
    lines = (
        json.dumps({key: value for key, value in item.items() if value}, ensure_ascii=False, separators=(",", ":"))
        for item in items
    )
    return "\n".join(lines) or "(none)"


def described(risk: Risk) -> dict[str, object]:
    """A risk for a listing. It has no line numbers, so that an answer about it outlives a shift of lines."""
    return {
        "id": risk.id,
        "statement": risk.statement,
        "severity": risk.severity,
        "note": risk.note,
        "evidence": quotes(risk.evidence[:3]),
        "fix_kind": risk.fix_kind if risk.in_plan else "",
        "fix": risk.fix,
    }


def mentioned(risks: Iterable[Risk]) -> str:
    """Risks that a task does not ask about, but that an answer may name in `same_as`."""
    return listing({"same_as": risk.id, "statement": risk.statement} for risk in risks)


def quotes(citations: Iterable[Citation]) -> list[dict[str, str]]:
    return [{"path": citation.path, "quote": citation.quote} for citation in citations]


def files_block(files: Iterable[SourceFile], tag: str = "file") -> str:
    """Each line starts with its number, so none can pass for a tag."""
    return "".join(
        "\n".join([f"<{tag} path={json.dumps(file.path, ensure_ascii=False)}>", *file.numbered(), f"</{tag}>\n"])
        for file in files
    )


def intent_block(intent: str) -> str:
    """What stands in the place of the plans, for a change that has none."""
    if not intent:
        return "The change has no plan.\n"
    return "The change has no plan. Its author describes it as follows.\n" + plan_block("", mask(intent))


def plan_block(path: str, text: str) -> str:
    """The tag holds a digest of the plan, which the plan cannot contain."""
    tag = f"plan-{digest(text)[:8]}"
    return f"<{tag} path={json.dumps(path, ensure_ascii=False)}>\n{text}\n</{tag}>\n"
