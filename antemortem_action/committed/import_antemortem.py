"""Artifacts of the `antemortem` package, 0.4 to 0.11."""

import hashlib
import posixpath
import re
from dataclasses import dataclass

from antemortem_action.committed.anchors import Anchors, Standing, nearest_hash
from antemortem_action.data import Data
from antemortem_action.gate.report import Decision, DocumentReport, RunMetadata
from antemortem_action.risks.model import CriticResult, Finding, Label, Level

_CITATION = re.compile(r"(.+):(\d{1,9})(?:-(\d{1,9}))?")


@dataclass(frozen=True)
class Span:
    path: str
    start: int
    end: int


class LegacyFinding(Data):
    id: str
    label: Label = "NEW"
    hypothesis: str = ""
    citation: str | None = None
    note: str = ""
    confidence: float | None = None
    remediation: str | None = None
    severity: Level | None = None
    evidence_snippet: str | None = None
    evidence_hash: str | None = None
    evidence_sha256: str | None = None

    @property
    def span(self) -> Span | None:
        match = _CITATION.fullmatch((self.citation or "").strip().replace("\\", "/"))
        return match and Span(posixpath.normpath(match[1]), int(match[2]), int(match[3] or match[2]))

    def standing(self, span: Span, anchors: Anchors, *, unedited: bool) -> Standing:
        """`unedited` says that the file is known to be as it was in the run."""
        digest = self.evidence_hash or (self.evidence_sha256 and f"sha256:{self.evidence_sha256}")
        if not 1 <= span.start <= span.end:
            return Standing("never_there", "is no range of lines")
        if not digest and not self.evidence_snippet:
            return _bounds(span, anchors)
        lines = anchors.file.lines
        start, end = (_hashed(digest, span, anchors) or (0, -1)) if digest else (1, len(lines))
        if digest and not start:
            return _lost(unedited)
        quote = self.evidence_snippet or _text(anchors, start, end)
        in_place = None if digest else anchors.quoted(quote, span.start, span.end)
        now = in_place or anchors.quoted(quote, start, end)
        if now is None:
            return Standing("never_there", "does not hold its snippet, or holds no code") if digest else _lost(unedited)
        return Standing("intact" if in_place or (digest and (start == span.start or unedited)) else "moved", now=now)


class _LoadedFile(Data):
    path: str
    sha256: str


class _Metadata(Data):
    provider: str = ""
    model: str = ""
    created_at: str = ""
    files_loaded: list[_LoadedFile] | None = None


class LegacyReport(Data):
    classifications: list[LegacyFinding]
    new_traps: list[LegacyFinding] = []
    spec_mutations: list[str] = []
    critic_results: list[CriticResult] = []
    decision: Decision | None = None
    decision_rationale: str | None = None
    run_metadata: _Metadata | None = None

    @property
    def findings(self) -> list[LegacyFinding]:
        return [*self.classifications, *self.new_traps]

    @property
    def loaded(self) -> dict[str, str] | None:
        """The SHA-256 of each file that was sent. None where the artifact does not say."""
        files = self.run_metadata.files_loaded if self.run_metadata else None
        return None if files is None else {posixpath.normpath(file.path): file.sha256 for file in files}

    def converted(self, path: str) -> DocumentReport:
        """The same findings in our shape, with no evidence until somebody has checked it."""
        doubted = {each.finding_id for each in self.critic_results if each.status in ("WEAKENED", "CONTRADICTED")}

        def finding(old: LegacyFinding) -> Finding:
            same = old.model_dump(include={"id", "label", "hypothesis", "note", "confidence", "remediation"})
            doubt = old.id in doubted and old.label == "UNRESOLVED"
            return Finding(**same, severity=old.severity or "medium", doubted=doubt)

        meta = self.run_metadata or _Metadata()
        return DocumentReport(
            path=path,
            decision=self.decision,
            decision_rationale=self.decision_rationale,
            classifications=list(map(finding, self.classifications)),
            new_traps=list(map(finding, self.new_traps)),
            spec_mutations=self.spec_mutations,
            critic_results=[each.model_copy(update={"counterevidence": []}) for each in self.critic_results],
            run_metadata=RunMetadata(
                created=meta.created_at, provider=meta.provider, model=meta.model, critic=bool(self.critic_results)
            ),
        )


def loaded_digest(data: bytes) -> str:
    """A file's digest as that package computes it: of the text, with LF for every line ending."""
    return hashlib.sha256(re.sub(r"\r\n?", "\n", data.decode(errors="replace")).encode()).hexdigest()


def _lost(unedited: bool) -> Standing:
    if unedited:
        return Standing("never_there", "does not hold what the report says, though the file is as it was")
    return Standing("changed", "has changed since the run")


def _bounds(span: Span, anchors: Anchors) -> Standing:
    if span.end > len(anchors.file.lines):
        return Standing("never_there", f"lies past the end of the file, which has {len(anchors.file.lines)} lines")
    if not _text(anchors, span.start, span.end).strip():
        return Standing("never_there", "is blank")
    return Standing("bounds_only", "comes with no quote, so only its bounds were checked")


def _text(anchors: Anchors, start: int, end: int) -> str:
    return "\n".join(line or "" for line in anchors.file.lines[start - 1 : end])


def _hashed(digest: str, span: Span, anchors: Anchors) -> tuple[int, int] | None:
    """That package also ends a line at a form feed and the like, so its numbers are not always git's."""
    pieces = [
        (number, piece) for number, line in enumerate(anchors.file.lines, 1) for piece in f"{line or ''}\n".splitlines()
    ]
    found = nearest_hash([piece for _, piece in pieces], digest, span.start, span.end)
    return found and (pieces[found[0] - 1][0], pieces[found[1] - 1][0])
