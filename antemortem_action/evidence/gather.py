"""Reading the files that a plan asks for: its list, and its `@file` mentions."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from antemortem_action import limits
from antemortem_action.errors import ContentError, named
from antemortem_action.evidence.notebook import is_notebook
from antemortem_action.evidence.reader import HIDDEN, MISSING, TOO_LARGE, UNTRACKED, Reader, Withheld
from antemortem_action.evidence.receipt import Origin, ReceiptLine
from antemortem_action.evidence.source import SourceFile
from antemortem_action.masking import MASK
from antemortem_action.plan.model import FileRef, Plan, Problem
from antemortem_action.policy.model import Policy
from antemortem_action.policy.patterns import covered_by, matcher
from antemortem_action.ports import Change, Entry

_TOO_SHORT = "has only"
# Binaries and lines outside a range do not count toward the limits, and only reading tells how much that is.
_READ_AT_MOST = 10
_MOST_SUGGESTIONS = 20
_END_LINES = 200
_ADD_TO_GIT = "`git add` the files that are source, or list each by its name."


@dataclass(frozen=True)
class Sources:
    files: tuple[SourceFile, ...] = ()
    receipt: tuple[ReceiptLine, ...] = ()
    problems: tuple[Problem, ...] = ()

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    def __add__(self, other: Sources) -> Sources:
        return Sources(self.files + other.files, self.receipt + other.receipt, self.problems + other.problems)


@dataclass
class _Wanted:
    """No ranges means the whole file."""

    origin: Origin
    ref: FileRef
    ranges: list[tuple[int, int]] = field(default_factory=list)


class Gatherer:
    """Chooses the files for one plan. With `after`, the head, `reader` reads the code before the change."""

    def __init__(
        self,
        plan: Plan,
        reader: Reader,
        policy: Policy,
        changes: Sequence[Change] = (),
        after: Reader | None = None,
    ) -> None:
        self._plan = plan
        self._reader = reader
        self._after = after
        # Policy asks that these be listed, so listing one that cannot be sent must not be an error.
        self._required = matcher(policy.require_document)
        self._removed = [each.previous_path or each.path for each in changes if each.status in ("removed", "renamed")]
        self._added = [each.path for each in changes if after and each.status in ("added", "renamed")]

    def gather(self, context_budget_kb: int) -> Sources:
        """The plan's list. Then its `@file` mentions, as far as the budget goes."""
        try:
            listed = self._listed()
        except ContentError as error:
            return Sources(problems=(self._problem("error", self._plan.files[0], error.cause, error.fix),))
        return listed + self._mentioned(listed, context_budget_kb * 1024)

    def _mentioned(self, have: Sources, budget: int) -> Sources:
        """In order. One that does not fit the budget or the limits is skipped whole."""
        known = {line.path for line in have.receipt}
        room, places = min(budget, limits.EVIDENCE_BYTES - have.size), limits.EVIDENCE_FILES - len(have.files)
        paths = (posixpath.normpath(ref.path) for ref in self._plan.mentions)
        refusals = {path: self._reader.refusal(path) for path in paths if path not in known}
        for path in [path for path, why in refusals.items() if not why]:
            if (size := self._reader.entry(path).size) > room or places <= 0:
                refusals[path] = "does not fit context_budget_kb"
            else:
                room, places = room - size, places - 1
        read = dict(self._reader.files([path for path, why in refusals.items() if not why]))
        results = {path: read.get(path, Withheld(why)) for path, why in refusals.items()}
        receipt = tuple(
            ReceiptLine(path, "skipped", "mentioned", file.why)
            if isinstance(file, Withheld)
            else sent(file, "mentioned")
            for path, file in results.items()
        )
        typos = [
            ref for ref in self._plan.mentions if refusals.get(ref.path) == MISSING and ref.path not in self._added
        ]
        files = tuple(file for file in results.values() if isinstance(file, SourceFile))
        return Sources(files, receipt, tuple(map(self._mistyped, typos[:_MOST_SUGGESTIONS])))

    def _listed(self) -> Sources:
        wanted = self._expand()
        entries = {path: self._reader.entry(path) for path in wanted}
        refusals = {path: self._reader.refusal(path) for path in wanted}
        sizes = {path: entry.size for path, entry in entries.items() if refusals[path] in ("", TOO_LARGE)}
        _within_limits(sizes, slack=_READ_AT_MOST)
        if any(self._is_far_too_long(path, entries[path]) for path in sizes if not wanted[path].ranges):
            _within_limits(sizes)
        results: dict[str, SourceFile | Withheld] = {}
        total = 0
        for path, file in self._reader.files(sorted(wanted)):
            if wanted[path].ranges and isinstance(file, SourceFile):
                wanted[path].ranges = self._in_base(file, wanted[path].ranges)
            results[path] = result = _excerpt(file, wanted[path].ranges)
            if isinstance(result, SourceFile) and (total := total + result.size) > limits.EVIDENCE_BYTES:
                _within_limits(sizes)
        files = tuple(file for file in results.values() if isinstance(file, SourceFile))
        _within_limits({file.path: file.size for file in files})
        receipt = tuple(self._account(path, wanted[path], result) for path, result in results.items())
        problems = [self._unread(wanted[line.path].ref, line.note) for line in receipt if line.status == "unread"]
        if untracked := [path for path, result in results.items() if result == Withheld(UNTRACKED)]:
            cause = f"Not read, since git does not track them and the plan does not name them: {named(untracked)}."
            problems.append(self._problem("warning", wanted[untracked[0]].ref, cause, _ADD_TO_GIT))
        return Sources(files, receipt, tuple(problems)) + self._emptied(wanted, files)

    def _is_far_too_long(self, path: str, entry: Entry) -> bool:
        """Whether a file is past the limit by itself. Splitting it into lines would take many times its size."""
        if entry.size <= 2 * limits.EVIDENCE_BYTES or is_notebook(path):
            return False
        return self._reader.is_text(path)

    def _in_base(self, file: SourceFile, ranges: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
        """A range that only the head has stands for the end of the file as it was."""
        count = len(file.lines)
        later = self._after.file(file.path) if self._after and max(ranges)[0] > count else None
        if not isinstance(later, SourceFile) or max(ranges)[0] > len(later.lines):
            return list(ranges)
        kept = [(first, last) for first, last in ranges if first <= count]
        return [*kept, (max(count - _END_LINES, 1), count)] if count else []

    def _expand(self) -> dict[str, _Wanted]:
        wanted: dict[str, _Wanted] = {}
        for ref in self._plan.files:
            path = posixpath.normpath(ref.path)
            kind = self._reader.entry(path).kind
            is_set = kind == "folder" or (kind == "missing" and any(mark in path for mark in "*?["))
            matches = list(filter(covered_by(path), self._reader.snapshot.paths())) if is_set else []
            for match in matches:
                wanted.setdefault(match, _Wanted("matched", ref)).ranges.clear()
            if matches:
                _within_limits(dict.fromkeys(wanted, 0), slack=_READ_AT_MOST)
            else:
                earlier = wanted.get(path)
                whole = not ref.lines or (earlier and not earlier.ranges)
                ranges = [*(earlier.ranges if earlier else []), ref.lines] if ref.lines and not whole else []
                wanted[path] = _Wanted("listed", ref, ranges)
        return wanted

    def _emptied(self, wanted: dict[str, _Wanted], files: Sequence[SourceFile]) -> Sources:
        """A folder or glob of which nothing could be sent was not read."""
        why = "holds no file that may be sent"
        sets = dict.fromkeys(item.ref for item in wanted.values() if item.origin == "matched")
        enough = [*(file.path for file in files), *filter(self._required, wanted), *self._added]
        empty = [ref for ref in sets if not any(map(covered_by(posixpath.normpath(ref.path)), enough))]
        return Sources(
            receipt=tuple(ReceiptLine(ref.path, "unread", "listed", why) for ref in empty),
            problems=tuple(self._unread(ref, why) for ref in empty),
        )

    def _account(self, path: str, wanted: _Wanted, result: SourceFile | Withheld) -> ReceiptLine:
        if isinstance(result, SourceFile):
            return sent(result, wanted.origin, wanted.ranges)
        why = result.why
        if why == MISSING and any(map(covered_by(path), self._added)):
            return ReceiptLine(path, "skipped", wanted.origin, "is added by this change")
        if why == MISSING and wanted.ref.new:
            return ReceiptLine(path, "skipped", wanted.origin, "is new and not written yet")
        if why == MISSING and any(map(covered_by(path), self._removed)):
            return ReceiptLine(path, "skipped", wanted.origin, "is deleted by this change")
        unsendable = why != MISSING and not why.startswith(_TOO_SHORT)
        harmless = wanted.origin == "matched" or why == HIDDEN or (unsendable and self._required(path))
        return ReceiptLine(path, "skipped" if harmless else "unread", wanted.origin, why)

    def _unread(self, ref: FileRef, why: str) -> Problem:
        fix = "Take it off the list, or name a file that shows the same thing."
        if why == MISSING:
            nearest = self._nearest(ref.path)
            fix = (f"Did you mean `{nearest}`?" if nearest else "Correct the path, from the repository's root.") + (
                " If the change creates it, write (new) after it."
            )
        elif why.startswith(_TOO_SHORT):
            fix = "Correct the range."
        return self._problem("error", ref, f"`{ref.path}` {why}.", fix)

    def _mistyped(self, ref: FileRef) -> Problem:
        nearest = self._nearest(ref.path)
        fix = f"Did you mean `{nearest}`?" if nearest else "Correct it, or put it in backticks if it names no file."
        return self._problem("warning", ref, f"`@{ref.path}` {MISSING}, and is skipped.", fix)

    def _problem(self, level: Literal["error", "warning"], ref: FileRef, cause: str, fix: str) -> Problem:
        return Problem(level, ref.part or self._plan.path, ref.line, cause, fix)

    def _nearest(self, path: str) -> str | None:
        from difflib import get_close_matches

        folder, name = posixpath.split(path.casefold())
        nearby = [
            other
            for other in self._reader.snapshot.paths()
            if other.casefold().endswith(name) or other.casefold().rpartition("/")[0] == folder
        ]
        same_name = [other for other in nearby if other.casefold().rpartition("/")[2] == name]
        close = get_close_matches(path, (same_name or nearby)[:300], n=1, cutoff=0.0 if same_name else 0.7)
        return close[0] if close else None


def _excerpt(file: SourceFile | Withheld, ranges: Sequence[tuple[int, int]]) -> SourceFile | Withheld:
    """These ranges of the file, or why it is not sent."""
    if isinstance(file, Withheld):
        return file
    if any(first > len(file.lines) for first, _ in ranges):
        return Withheld(f"{_TOO_SHORT} {len(file.lines)} lines")
    return file.excerpt(ranges)


def sent(file: SourceFile, origin: Origin, ranges: Sequence[tuple[int, int]] = ()) -> ReceiptLine:
    notes = [f"lines {first}-{last}" for first, last in ranges]
    if not ranges and None in file.lines:
        notes.append(f"{len(file.lines) - file.lines.count(None)} of {len(file.lines)} lines")
    if masked := sum(MASK in line for line in file.lines if line):
        notes.append(f"secrets masked in {masked} of its lines")
    return ReceiptLine(file.path, "sent", origin, ", ".join(notes), file.size, file.digest)


def _within_limits(sizes: dict[str, int], slack: int = 1) -> None:
    fix = "List fewer or narrower paths, use line ranges such as `a.py:10-80`, or split the plan."
    if len(sizes) > limits.EVIDENCE_FILES * slack:
        raise ContentError(
            f"The list comes to {len(sizes):,} files; the limit is {limits.EVIDENCE_FILES} files of evidence.", fix
        )
    if (total := sum(sizes.values())) > limits.EVIDENCE_BYTES * slack:
        raise ContentError(
            f"The list comes to {total / 1e6:.1f} MB, and its largest file is `{max(sizes, key=sizes.__getitem__)}`; "
            f"the limit is {limits.EVIDENCE_BYTES / 1e6:g} MB of evidence.",
            fix,
        )
