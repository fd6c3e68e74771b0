"""What a plan is about: the parts of the files that it names, or that its change edits, which are sent unasked."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from antemortem_action import limits
from antemortem_action.evidence.gather import Sources, sent
from antemortem_action.evidence.kinds import SOURCE, role
from antemortem_action.evidence.names import defined
from antemortem_action.evidence.reader import Reader
from antemortem_action.evidence.receipt import Origin, ReceiptLine
from antemortem_action.evidence.source import SourceFile

LEFT_TO_LOOKUPS = "is not sent unasked"

_WORD = re.compile(r"[A-Za-z_$][\w$]*")
# Code spans, fences, calls, and words in snake case or camel case.
_CODE = re.compile(r"(?ms)`[^`\n]+`|^```.*?^```|\b\w+(?=\()|\b\w+(?:_|[a-z][A-Z])\w+")
_LINES = re.compile(r"(?<![\w.-])([\w.-]++)`?(?::|#L| \(?lines? ~?)(\d{1,7})(?:[-\u2013]L?(\d{1,7}))?")
_AROUND_A_LINE = 10
_LONGEST_PIECE = 120
_SMALL_FILE = 3000

# A file, and the numbers of some of its lines.
_Piece = tuple[SourceFile, Sequence[int]]


def unasked(reader: Reader, changed: Sequence[str], asked: Sources) -> dict[str, Origin]:
    """The files that a plan names without asking for them, and then the source that its change edits."""
    origins: dict[str, Origin] = {path: "named" for path in reader.named if reader.entry(path).kind == "file"}
    origins |= {path: "changed" for path in reader.offered(changed) if role(path) == SOURCE and path not in origins}
    known = {line.path for line in asked.receipt}
    return {path: origins[path] for path in sorted(origins, key=role) if path not in known}


def subject(plan: str, reader: Reader, origins: Mapping[str, Origin], room: int, *, follow: bool) -> Sources:
    """Excerpts of these files. With lookups, tests and prose are among them only if the plan is about nothing else."""
    why = {path: reader.machine_made(path) or reader.refusal(path) for path in origins}
    paths = [path for path in origins if not why[path] and reader.entry(path).size <= limits.SEARCHED_FILE_BYTES]
    if follow:
        paths = [path for path in paths if role(path) == SOURCE] or paths
    whole = {}
    for path, file in reader.files(paths[: limits.UNASKED_FILES] if room > 0 else ()):
        if isinstance(file, SourceFile):
            whole[path] = file
        else:
            why[path] = file.why
    parts = {file.path: file for file in _excerpts(list(whole.values()), plan, room)}
    # The digest is the whole file's, so that it does not depend on what the plan names.
    receipt = tuple(
        replace(sent(parts[path], origin), digest=whole[path].digest)
        if path in parts
        else ReceiptLine(path, "skipped", origin, why[path] or LEFT_TO_LOOKUPS)
        for path, origin in origins.items()
    )
    return Sources(tuple(parts.values()), receipt)


def _excerpts(files: Sequence[SourceFile], plan: str, room: int) -> list[SourceFile]:
    """As much of the files as `room` bytes hold. One of which nothing fits is left out.

    First come the lines and definitions that the plan names, then small files, then the line that opens each other
    definition, by which a model can look it up, and then whole files.
    """
    names = Counter(word for code in _CODE.findall(plan) for word in _WORD.findall(code))
    places = _LINES.findall(plan)
    outlines = [(file, [n for n, line in enumerate(file.lines, 1) if defined(line or "")]) for file in files]
    named = [chain(_named_lines(file, places), _definitions(file, starts, names)) for file, starts in outlines]
    whole = [(file, range(1, len(file.lines) + 1)) for file in files]
    small = [piece for piece in whole if piece[0].size <= _SMALL_FILE]
    chosen: dict[str, set[int]] = {}
    for file, numbers in chain(filter(None, chain.from_iterable(zip_longest(*named))), small, outlines, whole):
        new = set(numbers) - chosen.get(file.path, set())
        size = sum(len((file.lines[number - 1] or "").encode()) + 1 for number in new)
        if size <= room and (new or not file.lines):
            room -= size
            chosen.setdefault(file.path, set()).update(new)
    return [file.excerpt([(n, n) for n in chosen[file.path]]) for file in files if file.path in chosen]


def _named_lines(file: SourceFile, places: Sequence[tuple[str, str, str]]) -> Iterator[_Piece]:
    for name, first, last in dict.fromkeys(places):
        if name == posixpath.basename(file.path):
            end = min(int(last or first) + _AROUND_A_LINE, int(first) + _LONGEST_PIECE, len(file.lines))
            yield file, range(max(int(first) - _AROUND_A_LINE, 1), end + 1)


def _definitions(file: SourceFile, starts: Sequence[int], names: Counter[str]) -> Iterator[_Piece]:
    """Those that the plan names, the most often named first. Each ends where the indentation is its own again."""
    times = {start: names[defined(file.lines[start - 1] or "").rstrip("(")] for start in starts}
    for start in sorted(filter(times.get, starts), key=lambda start: -times[start]):
        opening, *body = (line or "" for line in file.lines[start - 1 : start + _LONGEST_PIECE])
        ends = (
            number
            for number, line in enumerate(body, start + 1)
            if line.strip() and _depth(line) <= _depth(opening) and not line.lstrip().startswith((")", "{"))
        )
        yield file, range(start, next(ends, start + len(body)) + 1)


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
