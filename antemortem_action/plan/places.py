"""Where plans lie, and reading their files."""

from __future__ import annotations

import posixpath
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from antemortem_action import limits
from antemortem_action.errors import ContentError
from antemortem_action.policy.model import Policy
from antemortem_action.policy.patterns import MARKDOWN, SPEC_KIT, matcher, with_defaults
from antemortem_action.policy.secrets import why_private
from antemortem_action.ports import Snapshot

DESCRIPTION = "pull-request-description"
_ARCHIVE = re.compile(r"(.*)/[_.]?(?:archived?|archives|done|completed)(?:/\d[\d-]*)?/[^/]+", re.IGNORECASE)
# The files of a folder that say what is to be done, in the order in which they are shown.
_MAIN_PARTS = (
    "proposal.md",
    "plan.md",
    "design.md",
    "spec.md",
    "requirements.md",
    "bugfix.md",
    "tasks.md",
    "guards.md",
)
_DRESSING = re.compile(r"^\d{4}-\d\d-\d\d[-_]|(?:_[0-9a-f]{8})?(?:\.plan|\.antemortem)?(?:\.md|\.markdown|\.mdx)$")
_ROLE = re.compile(r"[-_](?:design|plan|implementation(?:[-_]plan)?)$")
_REPORT = re.compile(rb'"format": *"antemortem-|"classifications": *\[')
_TOO_LARGE = f"It is over the limit of {limits.DOCUMENT_BYTES / 1e6:g} MB a plan."


@dataclass(frozen=True)
class PlanFile:
    """A plan's bytes: `data` for a file, `parts` for several, or in `unreadable` why there are none.

    `link` says why the plan is part of this run, and `merged` is the same plan at the merge base. With `guards_only`,
    the change has only the plan's guards to keep. One that is `closed` is deleted, archived or marked as done by it.
    `path` lies outside the repository only locally.
    """

    path: str
    data: bytes = b""
    previous_path: str | None = None
    unreadable: str = ""
    parts: Mapping[str, bytes] = field(default_factory=dict)
    link: str = ""
    merged: PlanFile | None = None
    is_description: bool = False
    guards_only: bool = False
    closed: bool = False

    @property
    def files(self) -> Mapping[str, bytes]:
        return self.parts or {self.path: self.data}


def is_markdown(path: str) -> bool:
    return path.lower().endswith(MARKDOWN)


def slug(plan: str) -> str:
    """A plan's name, less its date and its suffix."""
    return _DRESSING.sub("", posixpath.basename(plan).lower())


def is_plan_path(policy: Policy) -> Callable[[str], bool]:
    """A test for the paths at which a plan, or a file of a plan's folder, may lie."""
    patterns = [pattern.lower() for pattern in with_defaults(policy.documents)]
    matches = matcher(patterns)

    def test(path: str) -> bool:
        path = path.lower()
        # A pattern for a folder stands for its Markdown. Any other kind of file has to be asked for.
        kind = posixpath.splitext(path)[1] or posixpath.basename(path)
        return (kind in MARKDOWN or any(pattern.endswith(kind) for pattern in patterns)) and matches(path)

    return test


def is_main_part(path: str, plan: str) -> bool:
    return not path.startswith(f"{plan}/") or path.removeprefix(f"{plan}/").lower() in _MAIN_PARTS


def in_order(parts: Iterable[str], plan: str) -> list[str]:
    """The files of a plan, the most important first."""

    def rank(path: str) -> tuple[bool, int, bool, str]:
        name = path.removeprefix(f"{plan}/").lower()
        place = _MAIN_PARTS.index(name) if name in _MAIN_PARTS else len(_MAIN_PARTS)
        return path != plan, place, name.startswith("checklists/"), name

    return sorted(parts, key=rank)


class Places:
    """The plans of one revision. It is listed only when a question needs that."""

    def __init__(self, snapshot: Snapshot, policy: Policy) -> None:
        self.is_plan = is_plan_path(policy)
        self._snapshot, self._policy = snapshot, policy
        folders = [pattern.lower() for pattern in with_defaults(policy.documents) if pattern.endswith("/*/")]
        self._is_folder = matcher([pattern for pattern in folders if pattern != SPEC_KIT])
        self._is_spec = matcher([pattern for pattern in folders if pattern == SPEC_KIT])

    def plan_of(self, path: str) -> str | None:
        """The plan that a file belongs to: itself, its folder, or the plan whose design it is."""
        plan = self._place_of(path)
        return self._designed.get(plan, plan) if plan else None

    def design_of(self, plan: str) -> str | None:
        return next((design for design, each in self._designed.items() if each == plan), None)

    @cached_property
    def _designed(self) -> Mapping[str, str]:
        """Each design, with its plan: the one other file of that name in its folder, or from `specs/` in `plans/`."""
        namesakes: dict[tuple[str, str], list[str]] = {}
        for path in filter(is_markdown, self._snapshot.paths()):
            if self._place_of(path) == path:
                folder = re.sub(r"/specs$", "/plans", posixpath.dirname(path))
                namesakes.setdefault((folder, _ROLE.sub("", slug(path))), []).append(path)
        pairs = [sorted(paths, key=_is_design) for paths in namesakes.values() if len(paths) == 2]
        return {design: plan for plan, design in pairs if _is_design(design) and not _is_design(plan)}

    def _place_of(self, path: str) -> str | None:
        """The file itself, or its folder. What the policy excludes is no plan."""
        if not self.is_plan(path) or matcher(self._policy.exclude)(path):
            return None
        folder, complete = self._folder_of(path)
        if complete:
            return folder
        # `specs/` is too common a name to count without a `plan.md`, but another pattern may ask for the file.
        return path if not folder or self.is_plan(re.sub(r"(?i)\bspecs/", "_/", path)) else None

    def in_folder(self, path: str) -> bool:
        """Whether a file of any kind lies in a plan's folder."""
        return self._folder_of(path)[1]

    def is_archived(self, plan: str) -> bool:
        found = _ARCHIVE.fullmatch(plan)
        return bool(
            found and any(self.is_plan(f"{found[1]}/{each}") for each in ("_.md", "_/plan.md", "tracks/_/_.md"))
        )

    @cached_property
    def all(self) -> Mapping[str, list[str]]:
        """Each plan that is written in Markdown, with its files."""
        plans: dict[str, list[str]] = {}
        for path in filter(is_markdown, self._snapshot.paths()):
            if plan := self.plan_of(path):
                plans.setdefault(plan, []).append(path)
        return plans

    def under(self, folder: str) -> list[str]:
        """The plans that a folder such as `docs/plans` holds, archived ones aside."""
        if self._snapshot.entry(folder).kind != "folder" or self.in_folder(f"{folder}/_"):
            return []
        inside = [plan for plan in self.all if folder == "." or plan.startswith(f"{folder}/")]
        return [plan for plan in inside if not self.is_archived(plan)]

    def exists(self, plan: str) -> bool:
        is_file = self._snapshot.entry(plan).kind not in ("missing", "folder")
        return plan not in self._designed if is_file else plan in self.all

    def is_report(self, path: str) -> bool:
        """Whether a file is a plan's committed report, or the marker of its failed run."""
        stem = path.removesuffix(".failed").removesuffix(".json")
        if stem == path:
            return False
        is_file = any(self.plan_of(plan) and self._snapshot.entry(plan).kind == "file" for plan in (f"{stem}.md", stem))
        if not (is_file or (self.in_folder(f"{stem}/_") and stem in self.all)):
            return False
        entry = self._snapshot.entry(path)
        if entry.real != path or entry.size > limits.REPORT_BYTES:
            return False
        return path.endswith(".json.failed") or bool(_REPORT.search(self._snapshot.read([path])[path]))

    def at(self, path: str) -> PlanFile:
        folder, complete = self._folder_of(f"{path}/_" if self._snapshot.entry(path).kind == "folder" else path)
        plan = folder if complete else self._designed.get(path, path.rstrip("/"))
        if inside := self.under(plan):
            raise ContentError(f"`{plan}` is a folder of plans, not one plan.", f"Name one, such as `{inside[0]}`.")
        return self.read([plan])[plan]

    def read(self, plans: Sequence[str]) -> dict[str, PlanFile]:
        """Files or folders, in one go."""
        parts = {plan: self._parts(plan) for plan in plans}
        faults = {plan: self._fault(plan, paths) for plan, paths in parts.items()}
        content = self._snapshot.read(sorted({path for plan in plans if not faults[plan] for path in parts[plan]}))

        def one(plan: str) -> PlanFile:
            if faults[plan]:
                return PlanFile(plan, unreadable=faults[plan])
            if parts[plan] == [plan]:
                return PlanFile(plan, content[plan])
            return PlanFile(plan, parts={path: content[path] for path in parts[plan]})

        return {plan: one(plan) for plan in plans}

    def _folder_of(self, path: str) -> tuple[str, bool]:
        """The outermost folder that a pattern ending in `/*/` matches, and whether it is a plan."""
        if not (self._is_folder(path.lower()) or self._is_spec(path.lower())):
            return "", False
        names, spec = path.split("/"), ""
        for depth in range(1, len(names)):
            folder, deeper = "/".join(names[:depth]), "/".join(names[: depth + 1])
            if depth + 1 < len(names) and _ARCHIVE.fullmatch(deeper) and not self._holds(folder, _MAIN_PARTS):
                continue
            if self._is_folder(f"{folder}/_".lower()):
                return folder, True
            if self._is_spec(f"{folder}/_".lower()):
                if self._holds(folder, ["plan.md"]):
                    return folder, True
                spec = folder
        return spec, False

    def _holds(self, folder: str, names: Iterable[str]) -> bool:
        return any(self._snapshot.entry(f"{folder}/{name}").kind == "file" for name in names)

    def _parts(self, plan: str) -> list[str]:
        if self._snapshot.entry(plan).kind != "folder":
            return [plan, *filter(None, [self.design_of(plan)])]
        paths = self._snapshot.paths()
        # "0" is the character after "/".
        inside = list(filter(is_markdown, paths[bisect_left(paths, f"{plan}/") : bisect_left(paths, f"{plan}0")]))
        return in_order(filter(self.plan_of, inside) if self.in_folder(f"{plan}/_") else inside, plan)

    def _fault(self, plan: str, parts: Sequence[str]) -> str:
        if not parts:
            return "The folder holds no Markdown file."
        if len(parts) > limits.PLAN_FILES:
            return f"The folder has {len(parts)} Markdown files; the limit is {limits.PLAN_FILES}."
        if any("\ud800" <= char <= "\udfff" for path in parts for char in path):
            return "The plan's file name is not UTF-8."
        entries = {path: self._snapshot.entry(path) for path in parts}
        for path, entry in entries.items():
            if why := why_private(path, self._policy):
                return f"`{path}` {why}, so it is not sent."
            # What a link leads to could be a secret, and can change without the link changing.
            if entry.kind != "file" or entry.real != path:
                kind = "a symlink" if entry.kind == "file" else entry.kind
                return f"{'It' if path == plan else f'`{path}`'} is not a file of its own ({kind})."
        return _TOO_LARGE if sum(entry.size for entry in entries.values()) > limits.DOCUMENT_BYTES else ""


def _is_design(path: str) -> bool:
    return slug(path).endswith(("-design", "_design")) or posixpath.dirname(path).endswith("/specs")


def plan_at(snapshot: Snapshot, path: str, policy: Policy) -> PlanFile:
    """The plan that a file or a folder is, wherever it lies. A file of a plan's folder gives the folder."""
    return Places(snapshot, policy).at(path)
