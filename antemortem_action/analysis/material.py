"""What the calls about one plan, or one diff, are shown and may quote."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from antemortem_action import limits
from antemortem_action.analysis.answers import Quote
from antemortem_action.analysis.runs import Runs
from antemortem_action.digest import digest
from antemortem_action.evidence.citation import Citation, UnverifiedQuote, of_code
from antemortem_action.evidence.lookups import Lookup, LookupResult, look_up
from antemortem_action.evidence.quotes import Locator, distinct
from antemortem_action.evidence.reader import Reader
from antemortem_action.evidence.source import SourceFile
from antemortem_action.ledger.model import Read
from antemortem_action.risks.match import bare
from antemortem_action.risks.model import RecordedRun, Risk

Revision = Literal["head", "base"]

# Fewer letters than this could be gained or lost by chance.
_SHORTEST_STEP = 12


@dataclass(frozen=True)
class Checked:
    """The quotes of one item, sorted by where they stand."""

    evidence: Sequence[Citation] = ()
    lost: Sequence[str] = ()
    unverified: Sequence[UnverifiedQuote] = ()
    run: RecordedRun | None = None


@dataclass(frozen=True)
class Material:
    """`prefix` is what every call is shown, and `identity` that part of it on which stored answers depend.

    The first of `readers` is the revision that is examined, and `files` are those of its files that are shown, in
    whole or in part. `plans` are the texts of the plans' files, of which only the `steps` may be quoted, or steps
    that they had earlier. A review with a sandbox has `runs`.
    """

    readers: Mapping[Revision, Reader]
    prefix: tuple[str, ...] = ()
    identity: str = ""
    files: Sequence[SourceFile] = ()
    notes: Sequence[SourceFile] = ()
    plans: Mapping[str, str] = field(default_factory=dict)
    steps: str = ""
    earlier_steps: Sequence[str] = ()
    runs: Runs | None = None

    @property
    def revision(self) -> Revision:
        return next(iter(self.readers))

    def at(self, revision: Revision) -> "Material":
        """The same, reading this revision alone."""
        return replace(self, readers={revision: self.readers[revision]})

    def without_files(self) -> "Material":
        """The team's notes and the plan alone, for a call that seldom needs more and can look it up."""
        return replace(self, prefix=self.prefix[:1], files=())

    def look_up(self, lookup: Lookup, room: int, *, before: bool = False) -> LookupResult:
        return look_up(self.readers["base" if before and "base" in self.readers else self.revision], lookup, room)

    def as_reads(self, results: Iterable[LookupResult], *, before: bool = False) -> Iterator[Read]:
        """What the ledger keeps of lookups. That a file is missing is a result too, but not that room ran out."""
        for result in results:
            lookup = result.lookup
            lines = self._lines(lookup, before=before) if result.paths and (lookup.start or lookup.end) else []
            opening = _short(lines[max(lookup.start - 1, 0)]) if len(lines) >= max(lookup.start, 1) else ""
            read = Read(lookup=lookup, before=before, digest=result.digest[:16], opening=opening)
            if not result.refused or self._finds(read, lookup):
                yield read

    def finds(self, reads: Iterable[Read]) -> bool:
        """Whether each of these lookups still finds the same. A range of lines may have moved."""
        return all(any(self._finds(read, lookup) for lookup in self._places(read)) for read in reads)

    def _finds(self, read: Read, lookup: Lookup) -> bool:
        return self.look_up(lookup, limits.LOOKUP_BYTES, before=read.before).digest.startswith(read.digest)

    def _places(self, read: Read) -> Iterator[Lookup]:
        yield (lookup := read.lookup)
        for number, line in enumerate(self._lines(lookup, before=read.before) if read.opening else (), 1):
            if _short(line) == read.opening:
                yield replace(lookup, start=number, end=lookup.end and lookup.end + number - max(lookup.start, 1))

    def _lines(self, lookup: Lookup, *, before: bool) -> Sequence[str | None]:
        file = self.readers["base" if before else self.revision].file(lookup.path)
        return file.lines if isinstance(file, SourceFile) else ()

    def verify(self, quotes: Iterable[Quote], also_shown: Collection[str]) -> Checked:
        """`also_shown` are the paths that a call has seen beyond the prefix."""
        evidence, lost = [], []
        quotes, unverified, run = self.runs.verify(quotes) if self.runs else (quotes, [], None)
        for quote in quotes:
            found = self._in_code(quote, also_shown)
            if isinstance(found, UnverifiedQuote) and quote.path not in {*also_shown, *self._listed}:
                if self._was_a_step(quote.quote):
                    lost.append(quote.quote)
                    continue
                found = self._in_plan(quote)
            if isinstance(found, Citation):
                evidence.append(found)
            else:
                unverified.append(found)
        return Checked(distinct(evidence), lost, unverified, run)

    def relocate(self, citation: Citation) -> Citation | None:
        """Where an earlier citation stands today, in the revision that is examined if it can be."""
        if citation.revision == "plan":
            found = self._in_plan(Quote(path=citation.path, quote=citation.quote, line=citation.start))
            return found if isinstance(found, Citation) else None
        places = (locator.relocate(citation) for locator in self._locators([citation.path], listed=False))
        return next(filter(None, places), None)

    def _in_code(self, quote: Quote, also_shown: Collection[str]) -> Citation | UnverifiedQuote:
        """A line that both revisions have belongs to the one in which it has the number that the model gave."""
        results = []
        for locator in self._locators(also_shown):
            found = locator.locate(quote.path, quote.quote, quote.line)
            if isinstance(found, Citation) and found.placed == "exact":
                return found
            results.append(found)
        return next((found for found in results if isinstance(found, Citation)), results[0])

    def _locators(self, paths: Collection[str], *, listed: bool = True) -> Iterator[Locator]:
        """One for each revision, and one for the team's notes as they were sent: a change may edit those too."""
        for revision, reader in self.readers.items():
            files = {file.path: file for file in self.notes}
            files |= self._listed if listed and revision == self.revision else {}
            files |= {path: file for path, file in reader.files(paths) if isinstance(file, SourceFile)}
            yield Locator(files.values(), revision)
        yield Locator(self.notes, self.revision)

    def _in_plan(self, quote: Quote) -> Citation | UnverifiedQuote:
        path = quote.path if quote.path in self.plans else next(iter(self.plans), "")
        found = self._plan_locator.locate(path, quote.quote, quote.line)
        if isinstance(found, Citation) and bare(quote.quote) in self._bare_steps:
            return found
        reason = "the quote stands in no file that was shown, and in no step of the plan"
        if isinstance(found, Citation):
            reason = "a trap's own words are no evidence"
        return UnverifiedQuote(path=quote.path, quote=quote.quote, reason=reason)

    def _was_a_step(self, quote: str) -> bool:
        words = bare(quote)
        gone = len(words) >= _SHORTEST_STEP and words not in self._bare_steps
        return gone and any(words in bare(steps) for steps in self.earlier_steps)

    def gained(self, citation: Citation, earlier_steps: str) -> bool:
        """Whether it cites words that the plan did not have then."""
        words = bare(citation.quote)
        return citation.revision == "plan" and len(words) >= _SHORTEST_STEP and words not in bare(earlier_steps)

    @cached_property
    def _listed(self) -> dict[str, SourceFile]:
        return {file.path: file for file in self.files}

    @cached_property
    def _bare_steps(self) -> str:
        return bare(self.steps)

    @cached_property
    def _plan_locator(self) -> Locator:
        return Locator([SourceFile(path, text.split("\n")) for path, text in self.plans.items()], "plan")


def within(results: Iterable[LookupResult], room: int) -> list[LookupResult]:
    """Those results that found something, as far as they fit."""
    fitting = []
    for result in results:
        if not result.refused and len(result.text) <= room:
            room -= len(result.text)
            fitting.append(result)
    return fitting


def _short(line: str | None) -> str:
    return digest(line)[:8]


def cited_paths(risks: Iterable[Risk]) -> set[str]:
    return {citation.path for risk in risks for citation in of_code(risk.evidence)}
