"""A case's own lines, laid over a source that other cases share."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from antemortem_action.errors import ContentError
from antemortem_action.evaluation.cases import Case
from antemortem_action.evidence.tree import in_folder
from antemortem_action.ports import Entry, Matches, Snapshot


class Injected:
    """The snapshot with the case's insertions, made in order. Nothing on disk changes."""

    def __init__(self, source: Snapshot, case: Case) -> None:
        self._source = source
        self._changed: dict[str, bytes] = {}
        for injection in case.expected.inject:
            entry = source.entry(injection.path)
            lines = self.read([entry.real])[entry.real].split(b"\n") if entry.kind == "file" else []
            if injection.line > len(lines):
                raise ContentError(
                    f"The case {case.name} injects at {injection.path}:{injection.line}, which its source lacks.",
                    "Correct `inject` in its expected.json.",
                )
            lines.insert(injection.line - 1, injection.text.encode())
            self._changed[entry.real] = b"\n".join(lines)

    def paths(self) -> Sequence[str]:
        return self._source.paths()

    def untracked(self) -> Collection[str]:
        """None: a case's source is meant to be read, whether or not it is committed yet."""
        return ()

    def search(self, text: str, within: str = "") -> Matches:
        found = self._source.search(text, within)
        others = self.read(in_folder({*self._changed, *self._source.untracked()}, within))
        return replace(found, paths=[*found.paths, *(path for path, data in others.items() if text.encode() in data)])

    def entry(self, path: str) -> Entry:
        entry = self._source.entry(path)
        return replace(entry, size=len(self._changed[entry.real])) if entry.real in self._changed else entry

    def read(self, paths: Sequence[str]) -> Mapping[str, bytes]:
        return {path: self._changed.get(path, data) for path, data in self._source.read(paths).items()}
