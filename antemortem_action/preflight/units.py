"""The change as an agent reviews it: the gate's diff, cut into units, and the places of quotes in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from antemortem_action.digest import digest
from antemortem_action.errors import ContentError
from antemortem_action.evidence.citation import Citation, Revision, UnverifiedQuote
from antemortem_action.evidence.diff import Diff
from antemortem_action.evidence.file_diff import ADDED, DELETED, KEPT, FileDiff
from antemortem_action.evidence.quotes import Locator
from antemortem_action.evidence.reader import Reader
from antemortem_action.evidence.source import SourceFile
from antemortem_action.preflight.session import Session

# An agent reads the whole change in one reply.
_MOST_BYTES = 200_000
_CONTEXT_LINES = 3


@dataclass(frozen=True)
class Unit:
    """A hunk, or a changed file that has none. `digest` leaves out line numbers, so a rebase does not change it."""

    path: str
    change: str
    digest: str
    text: str = ""
    withheld: str = ""
    old_path: str = ""
    old: range = range(0)
    new: range = range(0)

    def holds(self, citation: Citation) -> bool:
        path, lines = (self.old_path, self.old) if citation.revision == "base" else (self.path, self.new)
        return path == citation.path and citation.start < lines.stop and lines.start <= citation.end


class Units:
    """The units of the session's branch, by their ids."""

    def __init__(self, session: Session) -> None:
        base, head = session.snapshots()
        self.reader = Reader(head, session.policy, attributes=base)
        changes = session.changes()
        self.diff = Diff(Reader(base, session.policy), self.reader, changes)
        fields = session.git.fields("diff-tree", "-r", "-z", "--no-renames", session.since(), session.head)
        blobs = dict(zip(fields[1::2], fields[::2], strict=True))
        self.by_id: dict[str, Unit] = {}
        size = 0
        for change in sorted(changes, key=lambda change: change.path):
            path, file = change.path, self.diff.files.get(change.path)
            what = file.change if file else change.status.replace("removed", "deleted")
            withheld = "" if file else f"it {self.diff.left_out.get(path, 'cannot be read')}"
            whole = Unit(path, what, digest(path, what, blobs.get(path)), withheld=withheld)
            for unit in (file and list(_hunks(file))) or [whole]:
                self.by_id[f"u{len(self.by_id) + 1}"] = unit
                size += len(unit.text.encode())
            if size > _MOST_BYTES:
                raise ContentError(
                    f"The diff is over the limit of {_MOST_BYTES:,} bytes a review, at `{path}`.",
                    "Split the change, or put generated files under `exclude` in .antemortem.toml.",
                )

    def locate(self, path: str, quote: str, line: int) -> Citation | UnverifiedQuote:
        """Where a finding's quote stands: in the head, or else in the base. Of several places, one in the diff wins."""
        found: Citation | UnverifiedQuote | None = None
        for file, revision in self._versions(path):
            locator = Locator([file], revision)
            cited = locator.locate(file.path, quote, line)
            if isinstance(cited, Citation):
                return cited if cited.placed == "exact" else self._in_diff(locator, cited) or cited
            found = found or cited
        return found or UnverifiedQuote(reason=f"the file {self.reader.file(path)}")

    def locate_guard(self, path: str, quote: str, line: int) -> Citation | UnverifiedQuote:
        """Where the head has a guard: the quote's only place, or the one that the change adds or alters."""
        file = self.reader.file(path)
        if not isinstance(file, SourceFile):
            return UnverifiedQuote(reason=f"the file {file}")
        locator = Locator([file])
        cited, first, last = (locator.locate(file.path, quote, near) for near in (line, 1, len(file.lines)))
        if isinstance(cited, UnverifiedQuote) or str(first) == str(last):
            return cited
        ambiguous = UnverifiedQuote(reason="it stands in several places, none of them in the diff: quote more lines")
        return self._in_diff(locator, cited) or ambiguous

    def _versions(self, path: str) -> Iterator[tuple[SourceFile, Revision]]:
        if isinstance(head := self.reader.file(path), SourceFile):
            yield head, "head"
        for file in self.diff.files.values():
            if file.old and path in (file.path, file.old_path):
                yield file.old, "base"

    def _in_diff(self, locator: Locator, cited: Citation) -> Citation | None:
        """This place of a quote if the change touches it, or else another one that it does touch."""
        in_base = cited.revision == "base"
        numbers = [cited.start]
        for file in self.diff.files.values():
            if cited.path == (file.old_path if in_base else file.path):
                numbers += [line.number for line in file.changed if line.marker == (DELETED if in_base else ADDED)]
        places = (locator.locate(cited.path, cited.quote, number) for number in numbers)
        return next((place for place in places if isinstance(place, Citation) and self.diff.touches(place)), None)


def _hunks(file: FileDiff) -> Iterator[Unit]:
    """The changed lines of a file with their context, in the form of `git diff`."""
    lines = file.lines
    spans: list[list[int]] = []
    for at in (at for at, line in enumerate(lines) if line.marker != KEPT):
        start, stop = max(at - _CONTEXT_LINES, 0), min(at + _CONTEXT_LINES + 1, len(lines))
        if spans and start <= spans[-1][1]:
            spans[-1][1] = stop
        else:
            spans.append([start, stop])
    old_numbers = list(accumulate((line.marker != ADDED for line in lines), initial=1))
    new_numbers = list(accumulate((line.marker != DELETED for line in lines), initial=1))
    for start, stop in spans:
        old, new = range(old_numbers[start], old_numbers[stop]), range(new_numbers[start], new_numbers[stop])
        body = "".join(f"{line.marker}{line.text}\n" for line in lines[start:stop])
        text = f"@@ -{old.start},{len(old)} +{new.start},{len(new)} @@\n{body[:-1]}"
        yield Unit(file.path, file.change, digest(file.path, file.change, body), text, "", file.old_path, old, new)
