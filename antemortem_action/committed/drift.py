"""What became of a saved report's citations, and of the files that its run read."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from antemortem_action.committed.import_antemortem import completed, file_digest
from antemortem_action.evidence.anchors import is_clipped, lines_hash
from antemortem_action.evidence.citation import Citation, UnverifiedQuote
from antemortem_action.evidence.prepared import PreparedPlan
from antemortem_action.evidence.quotes import Locator
from antemortem_action.evidence.source import SourceFile
from antemortem_action.gate.report import DocumentReport
from antemortem_action.policy.model import Policy
from antemortem_action.risks.match import bare
from antemortem_action.risks.model import Risk

State = Literal["intact", "moved", "changed", "never_there", "bounds_only"]


@dataclass(frozen=True)
class CheckedCitation:
    """One citation of the risk `item`. `now` is its place today, and `why` completes a sentence about its state."""

    item: str
    citation: str
    state: State
    now: str | None
    why: str


class _Lost(NamedTuple):
    state: State
    why: str


_CHANGED = _Lost("changed", "has changed since the run")
_NOT_THERE = _Lost("never_there", "does not hold this quote, though the file is as it was")


class Drift:
    """A report against today's files, which are read under today's rules on what may be sent.

    `risks` have their citations where they stand now, and an unverified quote for each that is lost. `edited` are the
    files that the run read and that differ today. `unseen` are those that the plan lists today, and it did not read.
    """

    def __init__(self, report: DocumentReport, prepared: PreparedPlan, policy: Policy, *, imported: bool) -> None:
        self._plan, self._reader, self._imported = prepared.plan, prepared.reader, imported
        self._steps = _letters(self._plan.text if report.register_only else self._plan.steps)
        listed = {file.path: file for file in prepared.sources.files}
        sent = {line.path: line.digest for line in report.receipt if line.status == "sent"}
        if imported and not sent:
            sent = dict.fromkeys(listed, "")
        self._shown = {*sent, *policy.context}
        further = self._reader.files(path for path in sent if path not in listed)
        today = listed | {path: file for path, file in further if isinstance(file, SourceFile)}
        self._unedited = {path: file for path, file in today.items() if sent.get(path) == self._digest(file)}
        self.edited = [path for path, digest in sent.items() if digest and path not in self._unedited]
        wanted = (line.path for line in prepared.sources.receipt if line.status == "sent" and line.origin != "named")
        self.unseen = [path for path in wanted if path not in sent]
        self.citations: list[CheckedCitation] = []
        self.risks = list(map(self._with_todays_citations, report.risks))

    def _digest(self, file: SourceFile) -> str:
        if not self._imported:
            return file.digest
        real = self._reader.entry(file.path).real
        return file_digest(self._reader.snapshot.read([real])[real])

    def _with_todays_citations(self, risk: Risk) -> Risk:
        now = risk.model_copy(deep=True)
        for holder in (now, now.closed) if now.closed else (now,):
            cited, holder.evidence = holder.evidence, []
            for citation in cited:
                found, place = self._find(citation, carried=risk.carried), str(citation)
                if isinstance(found, Citation):
                    holder.evidence.append(found)
                    state: State = "moved" if self._has_moved(citation, found) else "intact"
                    self.citations.append(CheckedCitation(risk.id, place, state, str(found), ""))
                else:
                    reason = f"`{place}` {found.why}"
                    now.unverified.append(UnverifiedQuote(path=place, quote=citation.quote, reason=reason))
                    self.citations.append(CheckedCitation(risk.id, place, found.state, None, found.why))
        return now

    def _has_moved(self, then: Citation, now: Citation) -> bool:
        """Whether cited code has moved. An imported citation is narrowed to its quote, which is no move."""
        if then.revision == "plan" or (self._imported and then.path in self._unedited):
            return False
        if self._imported:
            return not then.start <= now.start <= now.end <= then.end
        return (now.start, now.end, now.hash) != (then.start, then.end, then.hash)

    def _find(self, citation: Citation, *, carried: bool) -> Citation | _Lost:
        """The citation as it stands today. A `carried` risk may cite a file that only an earlier run read."""
        if citation.revision == "plan":
            return self._in_plan(citation)
        if not 1 <= citation.start <= citation.end:
            return _Lost("never_there", "is no range of lines")
        if citation.path in self._plan.parts:
            return _Lost("never_there", "is in the plan, which is not code")
        if citation.path not in self._shown and not carried:
            return _Lost("never_there", "is in a file that was not sent to the model")
        file = self._reader.file(citation.path)
        if not isinstance(file, SourceFile):
            return _Lost("changed", f"is in a file that {file}")
        same = self._unedited.get(citation.path)
        unedited = same is not None and None not in same.lines[citation.start - 1 : citation.end]
        if self._imported:
            now = completed(citation, file) if citation.hash or citation.quote else _bounds(citation, file)
        else:
            now = _relocated(citation, file)
        if isinstance(now, Citation):
            now.placed = citation.placed
            return _NOT_THERE if unedited and self._has_moved(citation, now) else now
        return now or (_NOT_THERE if unedited else _CHANGED)

    def _in_plan(self, citation: Citation) -> Citation | _Lost:
        """A quote of the plan, today. If only ticks or list markers changed in it, it keeps the place that it had."""
        quoted = _letters(citation.quote)
        if citation.path not in self._plan.texts or not quoted or quoted not in self._steps:
            return _Lost("changed", "is no step of the plan")
        file = SourceFile(citation.path, self._plan.texts[citation.path].split("\n"))
        found = Locator([file], "plan").locate(citation.path, citation.quote, citation.start)
        return found if isinstance(found, Citation) else citation


def _relocated(citation: Citation, file: SourceFile) -> Citation | _Lost | None:
    """The citation in today's file, if it is sound in itself. Only the file has the whole of a clipped line."""
    lines, clipped = citation.snippet.split("\n"), is_clipped(citation)
    if len(lines) != citation.end - citation.start + 1 or not (clipped or lines_hash(lines) == citation.hash):
        return _Lost("never_there", "has a snippet, a range and a hash that do not belong together")
    now = Locator([file]).relocate(citation, any_layout=True)
    if clipped and not now:
        return None
    cited = SourceFile(file.path, file.lines[now.start - 1 : now.end] if clipped and now else lines)
    found = Locator([cited]).locate(file.path, citation.quote, 1)
    return now if isinstance(found, Citation) else _Lost("never_there", f"is not verified: {found.reason}")


def _bounds(citation: Citation, file: SourceFile) -> _Lost:
    """All that can be said of a citation that is only a place."""
    if citation.end > len(file.lines):
        return _Lost("never_there", f"lies past the end of the file, which has {len(file.lines)} lines")
    if not any(file.index.lines[citation.start - 1 : citation.end]):
        return _Lost("never_there", "is blank")
    return _Lost("bounds_only", "comes with no quote, so only its bounds were checked")


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", bare(re.sub(r"(?m)^[ \t]*\d+[.)]", "", text)))
