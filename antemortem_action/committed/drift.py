"""A saved report's evidence against today's files."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from antemortem_action.committed.anchors import Anchors, Standing, State, is_clipped
from antemortem_action.committed.import_antemortem import LegacyFinding, LegacyReport, loaded_digest
from antemortem_action.evidence.citation import Citation, UnverifiedQuote
from antemortem_action.evidence.gather import Sources
from antemortem_action.evidence.prepared import PreparedPlan
from antemortem_action.evidence.quotes import lines_hash
from antemortem_action.evidence.source import SourceFile
from antemortem_action.gate.report import DocumentReport
from antemortem_action.ports import Snapshot
from antemortem_action.risks.model import Item


@dataclass(frozen=True)
class Checked:
    """One citation of one item, as the report has it. `now` is where it stands today."""

    item: str
    citation: str
    state: State
    now: str | None
    why: str


@dataclass
class Recheck:
    """`edited` are files that were sent and differ today. `unseen` would be sent today, and were not then."""

    citations: list[Checked] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    unseen: list[str] = field(default_factory=list)

    def note(self, item: Item, cited: str, quote: str, standing: Standing) -> None:
        """Give the item today's citation, or else the reason why it has none."""
        now = standing.now
        self.citations.append(Checked(item.id, cited, standing.state, str(now) if now else None, standing.why))
        if now:
            item.evidence.append(now)
        else:
            item.unverified.append(UnverifiedQuote(path=cited, quote=quote, reason=f"`{cited}` {standing.why}"))


def recheck(report: DocumentReport, reading: PreparedPlan) -> Recheck:
    """Re-anchors the report's evidence in place. A citation that no longer stands becomes an unverified quote."""
    sent = {line.path: line.digest for line in report.receipt if line.status == "sent"}
    today = _Today(reading, sent)
    result = today.compared(sent, {path: file.digest for path, file in today.files.items()})
    for item in report.items:
        cited, item.evidence = item.evidence, []
        for citation in cited:
            edited = citation.path in result.edited
            anchors = today.anchors(citation.path, whole=edited)
            standing = anchors if isinstance(anchors, Standing) else _standing(citation, anchors, unedited=not edited)
            result.note(item, str(citation), citation.quote, standing)
    return result


def recheck_legacy(old: LegacyReport, report: DocumentReport, reading: PreparedPlan, snapshot: Snapshot) -> Recheck:
    """Gives evidence to `report`, which is `old` converted. Without a list of what was sent, the plan's counts."""
    loaded = old.loaded
    today = _Today(reading, [file.path for file in reading.evidence.files] if loaded is None else loaded)
    result = Recheck()
    if loaded is not None:
        real = {path: snapshot.entry(path).real for path in today.files}
        content = snapshot.read(sorted(set(real.values())))
        result = today.compared(loaded, {path: loaded_digest(content[real[path]]) for path in real})

    def standing(claim: LegacyFinding) -> Standing:
        if not (span := claim.span):
            return Standing("never_there", "is not of the form path:line or path:first-last")
        if isinstance(anchors := today.anchors(span.path), Standing):
            return anchors
        return claim.standing(span, anchors, unedited=loaded is not None and span.path not in result.edited)

    for claim, finding in zip(old.findings, report.findings, strict=True):
        if claim.citation and claim.label != "UNRESOLVED":
            result.note(finding, claim.citation, claim.evidence_snippet or "", standing(claim))
    return result


class _Today:
    """The files that were sent, read again under today's rules on what may be sent."""

    def __init__(self, reading: PreparedPlan, sent: Iterable[str]) -> None:
        self._plan, self._gatherer = reading.document.path, reading.gatherer
        self._sent = dict.fromkeys(sent)
        further = reading.gatherer.add(reading.evidence, self._sent, "followed")
        self.files: dict[str, SourceFile] = {file.path: file for file in (reading.evidence + further).files}
        self._anchors: dict[str, Anchors] = {}

    def compared(self, then: Mapping[str, str], now: Mapping[str, str]) -> Recheck:
        edited = [path for path, digest in then.items() if now.get(path) != digest]
        return Recheck(edited=edited, unseen=[path for path in now if path not in then])

    def anchors(self, path: str, *, whole: bool = False) -> Anchors | Standing:
        """`whole` looks past the listed ranges, since an edit above them can push cited lines out."""
        if path == self._plan:
            return Standing("never_there", "is in the plan, which is not evidence")
        if path not in self._sent:
            return Standing("never_there", "is in a file that was not sent to the model")
        if path not in self.files:
            return Standing("changed", "is in a file that is gone, or may no longer be read")
        if path not in self._anchors:
            file = self.files[path]
            unranged = self._gatherer.add(Sources(), [path], "followed").files if whole and None in file.lines else ()
            self._anchors[path] = Anchors(unranged[0] if unranged else file)
        return self._anchors[path]


def _standing(citation: Citation, anchors: Anchors, *, unedited: bool) -> Standing:
    if not _is_coherent(citation):
        return Standing("never_there", "has a quote, snippet, range and hash that do not belong together")
    now = anchors.quoted(citation.quote, citation.start, citation.end) if unedited else anchors.follow(citation)
    if now:
        now.placed = citation.placed
    if now and (now.start, now.end, now.hash) == (citation.start, citation.end, citation.hash):
        return Standing("intact", now=now)
    if unedited:
        return Standing("never_there", "does not hold this quote, though the file is as it was")
    return Standing("moved", now=now) if now else Standing("changed", "has changed since the run")


def _is_coherent(citation: Citation) -> bool:
    lines = citation.snippet.split("\n")
    if citation.start < 1 or len(lines) != citation.end - citation.start + 1:
        return False
    if is_clipped(citation):
        return True
    own = Anchors(SourceFile(citation.path, lines))
    return lines_hash(lines) == citation.hash and own.quoted(citation.quote, 1, len(lines)) is not None
