"""Path patterns, and which paths are plans."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from antemortem_action.errors import ContentError
from antemortem_action.policy.globs import parse_rules, verdict

MARKDOWN = (".md", ".markdown", ".mdx", ".md.resolved")
PREMORTEM_FILES = (".claude/pre-mortem.md", ".codex/pre-mortem.md", ".opencode/pre-mortem.md")

# A pattern that ends in `/*/` makes each such folder one plan. This one counts only where it holds a `plan.md`.
SPEC_KIT = "**/specs/*/"
OUR_PLACES = ("**/antemortem/", "*.antemortem.md")
OTHER_TOOLS = (
    "**/docs/plans/",
    "**/docs/superpowers/plans/",
    "**/docs/superpowers/specs/",
    "**/.claude/plans/",
    "**/.cursor/plans/",
    "**/.agent/plans/",
    "**/thoughts/**/plans/",
    "**/docs/exec-plans/",
    "**/.planning/**/*plan.md",
    "**/_bmad-output/implementation-artifacts/[0-9]*.md",
    "**/_bmad-output/implementation-artifacts/*spec-*.md",
    "**/PRPs/",
    "**/.taskmaster/docs/",
    ".github/prompts/plan-*.prompt.md",
    "/plans/",
    "/PLAN.md",
    "/IMPLEMENTATION_PLAN.md",
    "/implementation_plan.md.resolved",
)
DEFAULT_DOCUMENTS = (
    *OUR_PLACES,
    *PREMORTEM_FILES,
    *OTHER_TOOLS,
    SPEC_KIT,
    *(f"!**/{folder}/templates/" for folder in ("antemortem", "plans", "specs", "PRPs")),
    "!**/PRPs/ai_docs/",
    "!**/exec-plans/index.md",
    "!**/exec-plans/tech-debt-tracker.md",
    "**/conductor/tracks/*/",
    "**/conductor/archive/*/",
    "**/.kiro/specs/*/",
    "**/openspec/changes/*/",
    "!README.*",
    "!AGENTS.md",
    "!CLAUDE.md",
    "!template.*",
    "!_template*",
    "!*.template.*",
    "!0*0-template.*",
    "!plan[-_]template.*",
)
# Among a team's `documents`, this stands for the default ones.
DEFAULTS = "..."


def with_defaults(documents: Sequence[str]) -> list[str]:
    return [pattern for each in documents for pattern in (DEFAULT_DOCUMENTS if each == DEFAULTS else [each])]


def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """A test for paths, with the patterns read as a `.gitignore` file's are. `./` stands for the root."""
    return _compiled(tuple(patterns))


@cache
def _compiled(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    # Git lets both of these slips match nothing, which here would send an excluded file or pass an unchecked change.
    if windows := next((pattern for pattern in patterns if re.search(r"\\([\w*]|$)", pattern)), None):
        raise ContentError(f"The path pattern `{windows}` has a backslash.", "Write `/` between folders.")
    rooted = [re.sub(r"^(!?)\.?/(.*)", lambda found: f"{found[1]}/{found[2] or '**'}", each) for each in patterns]
    try:
        rules = parse_rules(rooted, contents=True)
    except re.error as error:
        raise ContentError(f"A path pattern is not valid: {error}.", "Write it as in a .gitignore file.") from error
    return lambda path: bool(verdict(rules, path))


def folders_of(paths: Iterable[str]) -> set[str]:
    """Every folder above one of these paths, but for the root."""
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders


def report_path(document: str) -> str:
    """Where a plan's committed report lies: `plan.md` has `plan.json`."""
    return document.removesuffix(".md") + ".json"


def failure_marker(document: str) -> str:
    """The file that says that a plan's last run failed, and so that its report is from an earlier one."""
    return f"{report_path(document)}.failed"


def own_files(document: str) -> tuple[str, ...]:
    """A plan and what is written beside it. They are neither its evidence nor its implementation."""
    return document, report_path(document), failure_marker(document)


def covered_by(listed: str) -> Callable[[str], bool]:
    """A test for the paths that one entry of a plan's list stands for: a file, a folder or a glob."""
    name = listed.rstrip("/")
    if name in ("", "."):
        return lambda _: True
    try:
        globbed = matcher([f"/{listed}"] if any(mark in listed for mark in "*?[") else [])
    except ContentError:
        globbed = matcher([])
    return lambda path: path == name or path.startswith(f"{name}/") or globbed(path)
