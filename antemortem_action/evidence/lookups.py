"""What a model may ask of the repository: a search, a file, a range of lines or the list of a folder."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from antemortem_action import limits
from antemortem_action.digest import digest
from antemortem_action.evidence import markup
from antemortem_action.evidence.kinds import role
from antemortem_action.evidence.names import defined
from antemortem_action.evidence.reader import Reader, Withheld
from antemortem_action.evidence.source import SourceFile
from antemortem_action.evidence.tree import in_folder
from antemortem_action.policy.patterns import covered_by
from antemortem_action.ports import Matches

_LONGEST_SEARCH = 500
_HITS = 30
_HIT_BYTES = 10_000
_CONTEXT_LINES = 2
_WIDEST_LINE = 300
# A common word stands in more files than are worth opening.
_FILES_OPENED = 200
_BYTES_OPENED = 3_000_000
_FOLDER_ENTRIES = 300
_NAMES_IN_A_NOTE = 10


@dataclass(frozen=True)
class Lookup:
    """One question to the repository.

    `search` is literal text, within the file, folder or glob `path` if there is one. `path` alone reads a file, or its
    lines from `start` to `end`, or lists a folder.
    """

    search: str = ""
    path: str = ""
    start: int = 0
    end: int = 0


@dataclass(frozen=True)
class LookupResult:
    """`text` is for a prompt. `digest` covers what was found, line numbers aside. `paths` are the files of which lines
    are shown, and `lines` those lines. `refused` says why nothing is, and `text` then says it too."""

    lookup: Lookup
    text: str
    digest: str
    paths: tuple[str, ...] = ()
    refused: str = ""
    lines: Mapping[str, Mapping[int, str]] = field(default_factory=dict, repr=False)


@dataclass
class _Finds:
    """Numbered lines by path, the names in a folder, and notes on what is left out."""

    lines: dict[str, dict[int, str]] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def look_up(reader: Reader, lookup: Lookup, room: int) -> LookupResult:
    """Runs one lookup under the reader's rules. One whose text would take more than `room` bytes is refused."""
    finds = _run(reader, lookup, room)
    if isinstance(finds, _Finds):
        text = _tagged(lookup, _rows(finds))
        if markup.size(text) <= room:
            content = [(path, list(lines.values())) for path, lines in finds.lines.items()]
            return LookupResult(lookup, text, digest(content, finds.names), tuple(finds.lines), lines=finds.lines)
        finds = _too_large(lookup)
    return LookupResult(lookup, _tagged(lookup, [f"Refused: it {finds}."]), digest(finds), refused=finds)


def combined(results: Iterable[LookupResult]) -> str:
    """The text of several results. Reads of one file become one, so that no line of them stands twice."""
    groups: dict[Lookup | str, list[LookupResult]] = {}
    for result in results:
        is_read = result.paths and not result.lookup.search
        groups.setdefault(result.paths[0] if is_read else result.lookup, []).append(result)
    return "\n".join(group[0].text if len(group) == 1 else _one_read(group) for group in groups.values())


def _one_read(reads: Sequence[LookupResult]) -> str:
    path = reads[0].paths[0]
    lines = dict(sorted(line for read in reads for line in read.lines[path].items()))
    ranges = ", ".join(f"{read.lookup.start or 1}-{read.lookup.end or ''}" for read in reads)
    return "\n".join([markup.opening("lookup", path=path, lines=ranges), *_rows(_Finds({path: lines})), "</lookup>\n"])


def _run(reader: Reader, lookup: Lookup, room: int) -> _Finds | str:
    path = posixpath.normpath(lookup.path.strip().replace("\\", "/").rstrip("/") or ".")
    if not path.isprintable() or len(path) > 4096:
        return "names no valid path"
    entry = reader.entry(path)
    text = lookup.search.strip("\r\n")
    if lookup.search:
        if not text.strip() or not text.replace("\t", " ").isprintable() or len(text) > _LONGEST_SEARCH:
            return f"is no search: give literal text from one line, of at most {_LONGEST_SEARCH} characters"
        if entry.kind == "folder":
            return _search(reader, text, reader.search(text, entry.real))
        if entry.kind == "missing" and "*" in path:
            found, covered = reader.search(text), covered_by(path if "/" in path else f"**/{path}")
            return _search(reader, text, Matches([*filter(covered, found.paths)], [*filter(covered, found.unsearched)]))
    elif entry.kind == "folder":
        return _listing(reader, entry.real)
    file = reader.file(path)
    if isinstance(file, Withheld):
        return file.why
    return _hits([file], text) if lookup.search else _lines(file, lookup, room)


def _too_large(lookup: Lookup) -> str:
    if lookup.search:
        return "is too large for the room that is left: search for rarer text, or within a path"
    if lookup.start or lookup.end:
        return "is too large: give a shorter line range"
    return "is too large: give a line range, or search within it"


def _lines(file: SourceFile, lookup: Lookup, room: int) -> _Finds | str:
    count = len(file.lines)
    first, last = max(lookup.start, 1), lookup.end if lookup.end > 0 else count
    if first > max(count, 1):
        return f"has only {count} lines"
    if count and last < first:
        return "has a range that ends before it starts"
    lines = {number: line for number, line in enumerate(file.lines[first - 1 : last], first) if line is not None}
    if sum(map(len, lines.values())) > room:
        return _too_large(lookup)
    return _Finds({file.path: lines}, notes=[f"The file has {count} lines."] if len(lines) != count else [])


def _listing(reader: Reader, folder: str) -> _Finds:
    skip = len(folder) + 1 if folder else 0
    children: dict[str, list[str]] = {}
    for path in in_folder(reader.snapshot.paths(), folder):
        name, slash, _ = path[skip:].partition("/")
        children.setdefault(name + slash, []).append(path)
    listed = (name for name, paths in children.items() if any(map(reader.is_visible, filter(str.isprintable, paths))))
    names = list(islice(listed, _FOLDER_ENTRIES + 1))
    if len(names) > _FOLDER_ENTRIES:
        return _Finds(names=names[:-1], notes=[f"Only the first {_FOLDER_ENTRIES} entries are shown."])
    return _Finds(names=names, notes=[] if names else ["It holds no file that may be read."])


def _search(reader: Reader, text: str, matches: Matches) -> _Finds:
    waiting = sorted(reader.offered(matches.paths), key=role)
    unsearched = list(reader.offered(matches.unsearched))
    opened: list[str] = []
    seen = size = 0
    for path in waiting:
        if len(opened) >= _FILES_OPENED or size >= _BYTES_OPENED:
            break
        seen += 1
        if (entry := reader.entry(path)).real == path:
            if entry.size > limits.SEARCHED_FILE_BYTES:
                unsearched.append(path)
            else:
                opened.append(path)
                size += entry.size
    finds = _hits([file for _, file in reader.files(opened) if isinstance(file, SourceFile)], text)
    if seen < len(waiting):
        finds.notes.append(f"Up to {len(waiting) - seen} further files have hits. Search within a path to see them.")
    if unsearched:
        some = ", ".join(map(markup.quoted, unsearched[:_NAMES_IN_A_NOTE]))
        finds.notes.append(f"{len(unsearched)} files were not searched, such as {some}. Give one as the path.")
    return finds


def _hits(files: Sequence[SourceFile], text: str) -> _Finds:
    """Where not all fit, definitions come first, then whole words, and each file's first hit before any second."""
    whole_word = re.compile((r"(?<!\w)" if re.match(r"\w", text) else "") + re.escape(text))
    ranked: list[tuple[bool, bool, int, int, int]] = []
    total = 0
    for order, file in enumerate(files):
        hits = [(number, line) for number, line in enumerate(file.lines, 1) if line and text in line]
        total += len(hits)
        for nth, (number, line) in enumerate(hits[: _HITS * 10]):
            is_definition = defined(line).rstrip("(") == text.rstrip("(")
            ranked.append((not is_definition, not whole_word.search(line), nth, order, number))
    chosen: dict[int, dict[int, str]] = {}
    size = 0
    for *_, order, number in sorted(ranked)[:_HITS]:
        around = _around(files[order], number, text)
        size += sum(markup.size(line) for at, line in around.items() if at not in chosen.get(order, ()))
        if chosen and size > _HIT_BYTES:
            break
        chosen.setdefault(order, {}).update(around)
    lines = {files[order].path: dict(sorted(chosen[order].items())) for order in sorted(chosen)}
    left_out = total - sum(text in line for each in lines.values() for line in each.values())
    if left_out:
        return _Finds(lines, notes=[f"{left_out} more hits are left out. Search for rarer text, or within a path."])
    return _Finds(
        lines, notes=[] if total else ["No hits. A search is for exact text: it is no pattern, and case counts."]
    )


def _around(file: SourceFile, number: int, text: str) -> dict[int, str]:
    first = max(number - _CONTEXT_LINES, 1)
    lines = enumerate(file.lines[first - 1 : number + _CONTEXT_LINES], first)
    return {at: _clipped(line, text) for at, line in lines if line is not None}


def _clipped(line: str, text: str) -> str:
    """A minified line, cut down to the part around the text."""
    if len(line) <= _WIDEST_LINE + len(text):
        return line
    start = max(line.find(text) - _WIDEST_LINE // 2, 0)
    end = start + _WIDEST_LINE + len(text)
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")


def _rows(finds: _Finds) -> Iterator[str]:
    for path, lines in finds.lines.items():
        yield markup.opening("file", path=path)
        for nth, (number, line) in enumerate(lines.items()):
            if nth and number - 1 not in lines:
                yield markup.NOT_SHOWN
            yield markup.row(number, line)
        yield "</file>"
    yield from map(markup.quoted, finds.names)
    yield from finds.notes


def _tagged(lookup: Lookup, rows: Iterable[str]) -> str:
    lines = f"{lookup.start or 1}-{lookup.end or ''}" if not lookup.search and (lookup.start or lookup.end) else ""
    tag = markup.opening("lookup", search=lookup.search[:_LONGEST_SEARCH], path=lookup.path[:300], lines=lines)
    return "\n".join([tag, *rows, "</lookup>\n"])
