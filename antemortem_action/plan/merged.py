"""The merged plans that bind a change which does not touch them."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from antemortem_action import limits
from antemortem_action.plan.model import Plan
from antemortem_action.plan.places import Places, PlanFile, is_main_part, slug
from antemortem_action.plan.problems import Problems, read_text
from antemortem_action.ports import Snapshot

# For each line of a file at the merge base, the paths of the change that brought that line.
History = Callable[[Sequence[tuple[str, int]]], Mapping[tuple[str, int], Collection[str]]]

_SECTION = re.compile(r"^##+ (?!status)", re.IGNORECASE | re.MULTILINE)
_DONE = re.compile(r"^(?! )[^\w\n]*status\W*(?:done|complete|implemented|shipped)", re.IGNORECASE | re.MULTILINE)
_GUARDS = re.compile(
    r"^[\W\d]{0,12}(?:(?:adopted|step|part|section|[ivx]+|[a-z])[\W\d]{1,8})?guards?\b", re.IGNORECASE | re.MULTILINE
)
BRANCH_NAME = "the branch name"


def parsed(file: PlanFile) -> Plan:
    """The parser is slow to import, and most changes have no plan."""
    from antemortem_action.plan.parse import parse_plan

    return parse_plan(file)


def is_done(file: PlanFile) -> bool:
    return has_done_status(file) or parsed(file).finished


def has_done_status(file: PlanFile) -> bool:
    """Whether the status above its first section says that it is done."""
    return any(_DONE.search(_SECTION.split(text, 1)[0]) for text in _main_texts(file))


def _main_texts(file: PlanFile) -> list[str]:
    return [read_text(data, Problems(path)) for path, data in file.files.items() if is_main_part(path, file.path)]


@dataclass
class MergedPlans:
    """The plans at the merge base. Those in `taken` are accounted for, and each that is found joins them."""

    base: Snapshot
    places: Places
    taken: set[str]
    history: History | None

    def mentioned(self, mentions: Mapping[str, str]) -> Iterator[PlanFile]:
        """Those that a text gives by path, or by name if they are not done yet."""
        for source, text in mentions.items():
            lower = text.lower()
            plans = [plan for plan in self.places.all if plan not in self.taken] if text else []
            by_path = [plan for plan in plans if plan in text and _gives_path(text, plan)]
            by_name = [plan for plan in plans if _gives_name(lower, plan, branch=source == BRANCH_NAME)]
            wanted = [*by_path, *(plan for plan in by_name if not self.places.is_archived(plan))]
            for path, file in self.places.read(wanted[: limits.DOCUMENTS + 1]).items():
                if path in by_path or (parsed(file).valid and not is_done(file)):
                    self.taken.add(path)
                    yield replace(file, link=f"It is named in {source}.")

    def guarding(self, changed: Sequence[str]) -> list[PlanFile]:
        """Those that name a changed file, and whose guards wait for their code."""
        plans = [plan for plan in self.places.all if plan not in self.taken and not self.places.is_archived(plan)]
        files = {path: plan for plan in plans for path in self.places.all[plan] if is_main_part(path, plan)}
        read = self.places.read(list(files)) if self.history else {}
        guarded = [files[path] for path, file in read.items() if any(map(_GUARDS.search, _main_texts(file)))]
        link = (
            "Its guards were merged without code, and the change touches its files. "
            "Once it is implemented, write `Status: done` below its title."
        )
        return [replace(file, link=link, guards_only=True) for file in self.waiting(guarded, changed)]

    def waiting(self, plans: Sequence[str], changed: Sequence[str] = ()) -> list[PlanFile]:
        """Those that are not done, and have a guard that was merged with none of the files that they name.

        With `changed`, only those that name one of these paths.
        """
        if not (plans and self.history):
            return []
        from antemortem_action.plan.paths import resolve

        paths = list(dict.fromkeys([*self.base.paths(), *changed]))
        candidates = []
        for file in self.places.read([plan for plan in plans if not self.places.is_archived(plan)]).values():
            if has_done_status(file):
                continue
            plan = parsed(file)
            lines = [(guard.path, guard.line) for guard in plan.guards if not guard.waiver]
            names = set(resolve(plan, paths)) if lines and not plan.finished else None
            if names is not None and (not changed or names.intersection(changed)):
                candidates.append((file, lines, {name for name in names if not self.places.is_plan(name)}))
        came_with = self.history([line for _, lines, _ in candidates for line in lines]) if candidates else {}
        return [file for file, lines, names in candidates if any(names.isdisjoint(came_with[each]) for each in lines)]


def _gives_path(text: str, plan: str) -> bool:
    """On its own or at the end of a link, but not as a part of another package's path."""
    return bool(re.search(rf"(?:(?<![\w/.-])\.?/?|/(?:blob|tree)/\S{{1,200}}?/){re.escape(plan)}(?![\w-]|\.\w)", text))


def _gives_name(text: str, plan: str, *, branch: bool) -> bool:
    """A name of one word could be any word, so it counts only as the end of a branch's name."""
    name, number = slug(plan), re.search(r"(?:^|/)specs/(\d{3}-)[^/]+$", plan)
    # spec-kit finds a branch's folder by its number alone.
    if branch and number and text.rpartition("/")[2].startswith(number[1]):
        return True
    unnumbered = re.sub(r"^\d+[-_]", "", name)
    if unnumbered not in text:
        return False
    if branch and text.rpartition("/")[2] in (name, unnumbered):
        return True
    spellings = [re.escape(each) for each in (name, unnumbered) if re.search(r"\w[-_]\w", each)]
    return any(re.search(rf"(?:(?<![\w-])|(?<=\d-)){each}(?![\w-])", text) for each in spellings)
