"""The merged plans that bind a change which does not touch them."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from antemortem_action import limits
from antemortem_action.plan.places import Places, PlanFile, is_main_part
from antemortem_action.ports import Snapshot

# Given a file, the paths that the base branch changed in the last commit to that file or since.
History = Callable[[str], Collection[str]]

_DRESSING = re.compile(r"^\d{4}-\d\d-\d\d[-_]|(?:_[0-9a-f]{8})?(?:\.plan|\.antemortem)?(?:\.md|\.markdown|\.mdx)$")
_DONE = re.compile(rb"^[^\w\n]*status\W*(?:done|complete|implemented|shipped)", re.IGNORECASE | re.MULTILINE)
_GUARDS = re.compile(rb"^[\W\d]{0,12}(?:adopted )?guards?\b", re.IGNORECASE | re.MULTILINE)
_FOLDER_OR_GLOB = re.compile(rb"/[\s`]|/\*|\*\.\w|^[ *-]{0,20}`[\w/-]+`", re.MULTILINE)
BRANCH_NAME = "the branch name"


def slug(plan: str) -> str:
    """A plan's name, less its date and its suffix."""
    return _DRESSING.sub("", posixpath.basename(plan).lower())


@dataclass
class MergedPlans:
    """The plans at the merge base. Those in `taken` are accounted for, and each that is found joins them."""

    base: Snapshot
    places: Places
    taken: set[str]
    history: History | None
    _since: dict[str, Collection[str]] = field(default_factory=dict)

    def mentioned(self, mentions: Mapping[str, str]) -> Iterator[PlanFile]:
        """Those that a text gives by path, or by name if they are not implemented yet."""
        for source, text in mentions.items():
            lower = text.lower()
            plans = [plan for plan in self.places.all if plan not in self.taken] if text else []
            by_path = [plan for plan in plans if plan in text and _gives_path(text, plan)]
            by_name = [plan for plan in plans if _gives_name(lower, slug(plan), branch=source == BRANCH_NAME)]
            wanted = [*by_path, *(plan for plan in by_name if not self.places.is_archived(plan))]
            for path, file in self.places.read(wanted[: limits.DOCUMENTS + 1]).items():
                if path in by_path or self._is_open(file):
                    self.taken.add(path)
                    yield replace(file, link=f"It is named in {source}.")

    def with_waiting_guards(self, changed: Sequence[str]) -> Iterator[PlanFile]:
        """Those with guards, which name a changed file, and none of whose files has changed with them or since."""
        if self.history is None:
            return
        open_plans = [plan for plan in self.places.all if plan not in self.taken and not self.places.is_archived(plan)]
        # Names mostly begin with a date or a number, so the last are the latest.
        latest = sorted(open_plans, key=posixpath.basename, reverse=True)
        files = [(plan, path) for plan in latest for path in self.places.all[plan] if is_main_part(path, plan)]
        read = self.places.read([path for _, path in files[: limits.MERGED_FILES]])
        guarded = [plan for plan, path in files if path in read and _GUARDS.search(read[path].data)]
        names = {posixpath.basename(path).encode(errors="replace") for path in changed}
        for file in self.places.read(list(dict.fromkeys(guarded))).values():
            text = b"".join(file.files.values())
            if (_FOLDER_OR_GLOB.search(text) or any(name in text for name in names)) and self._waits(file, changed):
                link = "Its guards were merged without code, and this is the next change to its files."
                yield replace(file, link=link, guards_only=True)

    def deleted_with_waiting_guards(self, deleted: Sequence[str]) -> Iterator[PlanFile]:
        """Those of these plans that have guards, and none of whose files has changed with them or since."""
        if self.history is None or not deleted:
            return
        from antemortem_action.plan.parse import parse_plan
        from antemortem_action.plan.paths import resolve

        open_plans = [plan for plan in deleted if not self.places.is_archived(plan)]
        for file in self.places.read(open_plans[: limits.MERGED_FILES]).values():
            plan = parse_plan(file)
            guard = next((guard for guard in plan.guards if not guard.waiver), None)
            names = set(resolve(plan, self.base.paths())) if guard else set()
            if guard and names and names.isdisjoint(self._changed_since(guard.path)):
                link = "The change deletes or archives it, and its guards were merged without code."
                yield replace(file, link=link, merged=file, guards_only=True, deleted=True)

    def _waits(self, file: PlanFile, changed: Sequence[str]) -> bool:
        from antemortem_action.plan.parse import parse_plan
        from antemortem_action.plan.paths import resolve

        plan = parse_plan(file)
        guard = next((guard for guard in plan.guards if not guard.waiver), None)
        if guard is None:
            return False
        names = set(resolve(plan, list(dict.fromkeys([*self.base.paths(), *changed]))))
        hit = min(names.intersection(changed), key=lambda path: (path not in self._since, path), default=None)
        # One question about a busy file settles all the old plans that name it.
        if not hit or (self.base.entry(hit).kind == "file" and guard.path not in self._changed_since(hit)):
            return False
        return names.isdisjoint(self._changed_since(guard.path))

    def _changed_since(self, path: str) -> Collection[str]:
        if self.history and path not in self._since:
            self._since[path] = self.history(path)
        return self._since.get(path, ())

    def _is_open(self, file: PlanFile) -> bool:
        """Tasks tell whether a plan is implemented. Without any, it is once a file that it names has changed."""
        from antemortem_action.plan.parse import parse_plan
        from antemortem_action.plan.paths import resolve

        plan = parse_plan(file)
        if not plan.valid or plan.finished or _DONE.search(file.files[plan.guards_path][:1000]):
            return False
        return bool(plan.tasks) or set(resolve(plan, self.base.paths())).isdisjoint(self._changed_since(plan.parts[0]))


def _gives_path(text: str, plan: str) -> bool:
    """On its own or at the end of a link, but not as a part of another package's path."""
    return bool(re.search(rf"(?:(?<![\w/.-])\.?/?|/(?:blob|tree)/\S{{1,200}}?/){re.escape(plan)}(?![\w-]|\.\w)", text))


def _gives_name(text: str, name: str, *, branch: bool) -> bool:
    """A name of one word could be any word, so it counts only as the end of a branch's name."""
    unnumbered = re.sub(r"^\d+[-_]", "", name)
    if unnumbered not in text:
        return False
    if branch and text.rpartition("/")[2] in (name, unnumbered):
        return True
    spellings = [re.escape(each) for each in (name, unnumbered) if re.search(r"\w[-_]\w", each)]
    return any(re.search(rf"(?:(?<![\w-])|(?<=\d-)){each}(?![\w-])", text) for each in spellings)
