"""Path patterns, and which paths are plans."""

from collections.abc import Callable, Sequence
from functools import cache

REGISTER_ONLY = (".claude/pre-mortem.md", ".codex/pre-mortem.md", ".opencode/pre-mortem.md")

DEFAULT_DOCUMENTS = (
    "antemortem/**/*.md",
    "docs/antemortem/**/*.md",
    "!antemortem/**/[Rr][Ee][Aa][Dd][Mm][Ee].md",
    "!docs/antemortem/**/[Rr][Ee][Aa][Dd][Mm][Ee].md",
    "**/*.antemortem.md",
    *REGISTER_ONLY,
)


def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """A test for paths, with the patterns read as a `.gitignore` file's are."""
    return _compiled(tuple(patterns))


@cache
def _compiled(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    if not patterns:
        return lambda _: False
    from pathspec import PathSpec

    return PathSpec.from_lines("gitignore", patterns).match_file


def report_path(document: str) -> str:
    """Where a plan's committed report lies: `plan.md` has `plan.json`."""
    return document.removesuffix(".md") + ".json"
