"""Which plans a change holds."""

from collections.abc import Sequence
from dataclasses import dataclass

from antemortem_action import limits
from antemortem_action.errors import ContentError
from antemortem_action.policy.patterns import matcher
from antemortem_action.ports import Change, Snapshot


@dataclass(frozen=True)
class PlanFile:
    """A document's bytes, or in `unreadable` why there are none. `path` lies outside the repository only locally."""

    path: str
    data: bytes = b""
    previous_path: str | None = None
    unreadable: str = ""


def touched(changes: Sequence[Change]) -> list[str]:
    """Every path that the change has a hand in: a rename touches two."""
    return [path for change in changes for path in (change.path, change.previous_path) if path]


def discover(changes: Sequence[Change], patterns: Sequence[str]) -> tuple[list[Change], list[str]]:
    """The changed plans, and a notice for each that left. A plan that moves out of scope is checked all the same."""
    is_plan = matcher(patterns)
    plans, notices = [], []
    for change in sorted(changes, key=lambda change: change.path):
        if not any(map(is_plan, touched([change]))):
            continue
        if change.status == "removed":
            notices.append(f"The plan `{change.path}` is deleted by this change.")
            continue
        plans.append(change)
        if not is_plan(change.path):
            notices.append(
                f"The plan `{change.previous_path}` moves to `{change.path}`, where later edits go unchecked."
            )
    return plans, notices


def refuse_too_many(count: int) -> None:
    if count > limits.DOCUMENTS:
        raise ContentError(
            f"There are {count} plans; the limit is {limits.DOCUMENTS} documents a run.",
            "Split the change, or narrow `documents`.",
        )


def read_plans(snapshot: Snapshot, wanted: Sequence[Change]) -> list[PlanFile]:
    refuse_too_many(len(wanted))
    entries = {change.path: snapshot.entry(change.path) for change in wanted}
    own = {path: entry.size for path, entry in entries.items() if entry.kind == "file" and entry.real == path}
    content = snapshot.read(sorted(path for path, size in own.items() if size <= limits.DOCUMENT_BYTES))

    def plan(change: Change) -> PlanFile:
        path, kind = change.path, entries[change.path].kind
        if path in content:
            return PlanFile(path, content[path], change.previous_path)
        if path in own:
            return PlanFile(path, unreadable=f"It is over the limit of {limits.DOCUMENT_BYTES / 1e6:g} MB a document.")
        # What a link leads to could be a secret, and can change without the link changing.
        return PlanFile(path, unreadable=f"It is not a file of its own ({'a symlink' if kind == 'file' else kind}).")

    return [plan(change) for change in wanted]
