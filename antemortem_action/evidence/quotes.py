"""The one verifier: it finds a quote in the files that were sent, and computes its lines."""

import posixpath
import re
from collections.abc import Iterable
from itertools import takewhile

from antemortem_action.digest import squeeze
from antemortem_action.evidence.anchors import Anchors, lines_hash
from antemortem_action.evidence.citation import Citation, Revision, UnverifiedQuote
from antemortem_action.evidence.index import NOT_SENT, Index, Span, is_distinctive, letters
from antemortem_action.evidence.source import SourceFile
from antemortem_action.masking import without_numbers

_LINE_NUMBER = re.compile(r"^[ \t]*L?\d+(?:[ \t]*[|:│→]|[ \t]|$)", re.MULTILINE)
_DIFF_LINE = re.compile(r"[ \t]*([-+]?)\d+\||([-+])(?=\s|$)|(\+)")
_KEYWORD = re.compile(r"else|try|finally|except|pass|end|endif|return|break|continue|default|then|do|done|fi|esac")
_CONTEXT_LINES = 3
_WIDEST_LINE = 1000


class Locator:
    """Finds quotes in the files of one revision, which it stamps on each citation."""

    def __init__(self, files: Iterable[SourceFile], revision: Revision = "head") -> None:
        self._files = {file.path: file for file in files}
        self._revision = revision

    def relocate(self, citation: Citation, *, any_layout: bool = False) -> Citation | None:
        """Where an earlier citation's lines stand in the same file today. None if any of them has changed.

        Indentation can decide what lines mean, so it counts as a change unless `any_layout` is allowed.
        """
        file = self._files.get(citation.path)
        span = Anchors(citation, file).place() if file else None
        now = self.cite(file, span, citation.quote, citation.start) if file and span else None
        return now if now and (any_layout or _indented(now) == _indented(citation)) else None

    def locate(self, path: str, quote: str, line: int = 0) -> Citation | UnverifiedQuote:
        readings = _readings(without_numbers(quote), self._revision)
        if not readings:
            return UnverifiedQuote(path=path, quote=quote, reason="the quote is too slight to identify a place")
        named = self._named(path)
        if not named:
            return UnverifiedQuote(path=path, quote=quote, reason="no file of this name was sent")
        for files in (named, self._files.values()):
            found = [(file, *match) for file in files if (match := self._find(file, readings, line))]
            if len(found) == 1:
                file, reading, span = found[0]
                return self.cite(file, span, reading, line if files is named else 0)
        if not any(map(is_distinctive, readings)):
            reason = "the quote is too short to identify a place"
        elif len(named) == 1 and any(map(self._index(named[0]).holds, readings)):
            reason = "the quote cuts a word, or leaves out a negation or a comment mark: quote the whole line"
        else:
            reason = "the quote does not stand in this file"
        return UnverifiedQuote(path=path, quote=quote, reason=reason)

    def _index(self, file: SourceFile) -> Index:
        return file.prose_index if self._revision == "plan" else file.index

    def _find(self, file: SourceFile, readings: Iterable[str], near: int) -> tuple[str, Span] | None:
        return next(((reading, span) for reading in readings if (span := self._index(file).find(reading, near))), None)

    def _named(self, path: str) -> list[SourceFile]:
        """The file with this path, or else those whose path ends in it."""
        if path in self._files:
            return [self._files[path]]
        path = posixpath.normpath(re.sub(r":\d[\d-]*$", "", path.strip().replace("\\", "/")))
        if path in self._files:
            return [self._files[path]]
        return [file for known, file in self._files.items() if f"/{known}".endswith(f"/{path.lstrip('/')}")]

    def cite(self, file: SourceFile, span: Span, quote: str, claimed: int) -> Citation:
        """The citation of lines that are known to hold the quote. `claimed` is the line that was given for it."""
        start, end = span
        cited = [line or "" for line in file.lines[start - 1 : end]]
        before = _shown(reversed(file.lines[max(start - 1 - _CONTEXT_LINES, 0) : start - 1]))
        return Citation(
            path=file.path,
            start=start,
            end=end,
            quote=quote,
            snippet="\n".join(_shown(cited)),
            hash=lines_hash(cited),
            before=before[::-1],
            after=_shown(file.lines[end : end + _CONTEXT_LINES]),
            placed="exact" if start <= claimed <= end else "relocated",
            revision=self._revision,
        )


def distinct(citations: Iterable[Citation]) -> list[Citation]:
    """The first citation of each place."""
    places: dict[str, Citation] = {}
    for citation in citations:
        places.setdefault(str(citation), citation)
    return list(places.values())


def _readings(quote: str, revision: Revision) -> list[str]:
    """The quote as it is given, and less any line numbers or diff markers that were copied with it."""
    readings = dict.fromkeys((quote, _from_diff(quote, revision), _LINE_NUMBER.sub("", quote)))
    return [reading for reading in readings if not _is_slight(squeeze(reading))]


def _from_diff(quote: str, revision: Revision) -> str:
    """This revision's side of lines that were copied from a diff. Nothing if only the other side changes in them."""
    own, other = ("-", "+") if revision == "base" else ("+", "-")
    rows = []
    for line in quote.split("\n"):
        found = _DIFF_LINE.match(line)
        rows.append(("".join(found.groups("")), line[found.end() :]) if found else ("", line))
    markers = {marker for marker, _ in rows}
    if other in markers and own not in markers:
        return ""
    return "\n".join(text for marker, text in rows if marker != other)


def _is_slight(text: str) -> bool:
    return NOT_SENT in text or not letters(text) or len(text) <= 2 or bool(_KEYWORD.fullmatch(text.strip("{}():;,")))


def _indented(citation: Citation) -> list[str]:
    return [line.rstrip() for line in citation.snippet.split("\n") if line.strip()]


def _shown(lines: Iterable[str | None]) -> list[str]:
    """The lines up to the first that was not sent, with minified ones clipped."""
    sent = [line or "" for line in takewhile(lambda line: line is not None, lines)]
    return [line if len(line) <= _WIDEST_LINE else f"{line[:_WIDEST_LINE]}…" for line in sent]
