"""The searches that a reviewer of a diff would start with."""

import re
import sys
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

from antemortem_action.evidence.file_diff import ADDED, DELETED, KEPT, FileDiff
from antemortem_action.evidence.kinds import SOURCE, role
from antemortem_action.evidence.lookups import Lookup, look_up
from antemortem_action.evidence.names import called, defined
from antemortem_action.evidence.reader import Reader
from antemortem_action.evidence.source import SourceFile

_CALLERS = 5
_DEFINITIONS = 3
_CALLS_TRIED = 8
# Too common for their hits to be about this change.
_COMMON = re.compile(
    r"""(.{,3}|__\w+__|main|init|test\w*|self|this|super|constructor|function|func|async|await|return|while|switch|catch
       |print\w*|format|range|list|dict|tuple|float|bool|string|sorted|enumerate|isinstance|[gsh][ea][ts]attr|open|close
       |read|write|append|extend|push|join|split|strip|trim|items|keys|values|filter|find|includes|replace|slice|then
       |make|require|import|error|errorf|sprintf|info|warn\w*|debug|some|clone|unwrap|to_?string|\w*(Error|Exception)
       |startswith|endswith|lower|upper|update|next|type|round|foreach|stringify|parse|render|setup)\(?""",
    re.VERBOSE | re.IGNORECASE,
)


def related(files: Sequence[FileDiff], head: Reader) -> list[str]:
    """Texts to search for: what the source alters, for its callers, and what it newly calls, for its definition."""
    source = [file for file in files if role(file.path) == SOURCE and file.changed]
    definitions = {file.path: [defined(line.text) for line in file.lines] for file in source}
    visible = set(chain.from_iterable(definitions.values()))
    altered = _in_turns([_altered(file, definitions[file.path]) for file in source], _CALLERS)
    calls = _in_turns([_newly_called(file, visible) for file in source], _CALLS_TRIED)
    return altered + list(islice((call for call in calls if _is_defined(call, head)), _DEFINITIONS))


def _is_defined(call: str, head: Reader) -> bool:
    """Whether the repository defines it. Of a library's function, a search would show only other calls."""
    files = map(head.file, look_up(head, Lookup(search=call), sys.maxsize).paths)
    lines = (
        line for file in files if isinstance(file, SourceFile) for line in file.lines if line and call[:-1] in line
    )
    return any(defined(line) in (call, call[:-1]) for line in lines)


def _in_turns(by_file: Sequence[Iterator[str]], most: int) -> list[str]:
    """One from each file before a second from any."""
    rare = [islice((text for text in texts if not _COMMON.fullmatch(text)), 100) for texts in by_file]
    return list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*rare)))))[:most]


def _altered(file: FileDiff, definitions: Sequence[str]) -> Iterator[str]:
    """Definitions whose own line changes, and then those whose body does. A new one has no callers to break."""
    lines = list(zip(file.lines, definitions, strict=True))
    existed = {name for line, name in lines if line.marker != ADDED}
    yield from dict.fromkeys(name for line, name in lines if line.marker == DELETED)
    around: list[tuple[int, str]] = []
    bodies: dict[str, None] = {}
    for line, name in lines:
        code = line.text.lstrip()
        if code and not code.startswith((")", "{")):
            depth = len(line.text) - len(code)
            while around and around[-1][0] >= depth:
                around.pop()
            if name:
                around.append((depth, name))
            if line.marker != KEPT and around and around[-1][1] in existed:
                bodies[around[-1][1]] = None
    yield from bodies


def _newly_called(file: FileDiff, visible: set[str]) -> Iterator[str]:
    before = {call for line in file.changed if line.marker == DELETED for call in called(line.text)}
    calls = dict.fromkeys(call for line in file.changed if line.marker == ADDED for call in called(line.text))
    return (call for call in calls if call not in before and not {call, call.rstrip("(")} & visible)
