"""The paths that stand anywhere in a plan, and the real files that they mean."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from urllib.parse import unquote

from antemortem_action.plan.files import is_known_kind, to_ref
from antemortem_action.plan.inline import mask_code
from antemortem_action.plan.markdown import Block
from antemortem_action.plan.model import FileRef, Plan
from antemortem_action.policy.patterns import covered_by, folders_of, own_files

_MENTION = re.compile(r"(?<![^\s(\[{<])@((?:[^\s`@()\[\]{}<>|,;\"]|\[[\w.]{1,60}\]|\(\w{1,60}\)(?=/)){1,1000}+)(?!@)")
_EXTENSION = re.compile(r"\.[^\W\d]\w*$")
# Brackets belong to a path only as in `app/(shop)/[id]/page.tsx`.
_CHARACTERS = r"[\w.@+$%~/\\-]++|(?<=/)(?:\[{1,2}[\w.]{1,60}\]{1,2}|\([\w.-]{1,60}\)(?=/))"
_PATH = re.compile(rf"(?:{_CHARACTERS})++")
_MAY_HOLD_ONE = re.compile(r"[./][\w\[(]|file\b")
_DOTTED = re.compile(rf"(?<![\w.@+$%~/\\-])(?=[\w@+$%~\\-]*+(?:[./]++[\w\[(]|(?<=file))){_PATH.pattern}")
_SPACED = re.compile(r"`([\w./-]+(?: [\w./-]+){1,4}\.\w{1,8})`")
_FILE_LINK = re.compile(r"file:///[^\s)#>]{1,1000}")
_ONE_WORD = re.compile(r"[A-Za-z][a-z]*(?:\.\w+)?")
_BRANCH = re.compile(r"([\s│|]*(?:[├└]─*|[|`+\\]--)? ?)(\S+)")
_PACKAGE = re.compile(
    r"(.*?)/(?:(?:docs?/)?antemortem|specs|openspec|docs/(?:plans|superpowers)|thoughts|\.\w+)/", re.IGNORECASE
)


def read_mentions(blocks: Sequence[Block]) -> Iterator[FileRef]:
    """`@path/to/file`, outside code."""
    for block in blocks:
        if block.kind == "code" or "@" not in block.text:
            continue
        for line, text in block.numbered() if block.kind == "table" else [(block.line, block.text)]:
            position = 0
            for mention in _MENTION.finditer(mask_code(text)):
                line += text.count("\n", position, mention.start())
                position = mention.start()
                ref = to_ref(mention[1].rstrip(".:!?'’”…*_").removesuffix("'s").removesuffix("’s"), line)
                if "/" in mention[1].replace("\\", "/") or _EXTENSION.search(ref.path):
                    yield ref if not ref.lines or 1 <= ref.lines[0] <= ref.lines[1] else FileRef(ref.path, line)


def read_named(blocks: Sequence[Block]) -> Iterator[FileRef]:
    """All that may be a file's path. Only `resolve` can tell which are."""
    for block in blocks:
        lines = block.numbered(block.line + bool(block.fence))
        if block.kind == "code" and _is_tree(block.text):
            yield from _tree(lines)
        elif _MAY_HOLD_ONE.search(block.text):
            for line, text in lines:
                yield from (FileRef(path, line) for path in _paths_in(text, is_code=block.kind == "code"))


def _paths_in(text: str, *, is_code: bool) -> Iterator[str]:
    if not (first := _MAY_HOLD_ONE.search(text)):
        return
    yield from _SPACED.findall(text) if "`" in text else ()
    yield from map(unquote, _FILE_LINK.findall(text))
    # Searching from the first word with a dot or a slash saves trying the pattern on all those before it.
    for found in _DOTTED.finditer(text, text.rfind(" ", 0, first.start()) + 1):
        if found[0].startswith("//"):
            continue
        path = unquote(found[0].rstrip(".").removeprefix("@")).replace("\\_", "_").replace("\\", "/")
        before, after = text[max(found.start() - 1, 0) : found.start()], text[found.end() : found.end() + 1]
        # The end of `{name}/a.py` or `*.test.ts` is no path, and `res.json` in a program is no file.
        if after == "(" or path.endswith("/") or (before in ("}", ">", "*") and path[0] in "/._-"):
            continue
        if "/" in path:
            # What a program imports is relative to a file that we do not know.
            if not (is_code and path.startswith(("./", "../")) and before in ("'", '"')):
                yield path
        elif is_code:
            if is_known_kind(path) and found.start() <= 20 and not text[: found.start()].strip(" \t#/-*"):
                yield path
        elif is_known_kind(path) or before == "`":
            yield path


def _is_tree(text: str) -> bool:
    return "├─" in text or "└─" in text or "|-- " in text or bool(re.search(r"^[\w./-]+/\s*\n  +[\w.]", text, re.M))


def _tree(lines: Iterator[tuple[int, str]]) -> Iterator[FileRef]:
    """The files of a drawn tree, each with the folders above it."""
    above: list[tuple[int, str]] = []
    for line, text in lines:
        found = _BRANCH.match(text[:500])
        if not found or not _PATH.match(found[2]):
            continue
        while above and above[-1][0] >= found.end(1):
            above.pop()
        path = posixpath.join(above[-1][1] if above else "", found[2])[:1000]
        above.append((found.end(1), path))
        if not path.endswith("/"):
            yield FileRef(path, line)


class _Index:
    """A repository's files for quick questions. The latest is kept, since many plans ask about one listing."""

    _latest: "_Index | None" = None

    def __init__(self, paths: Sequence[str]) -> None:
        self.paths = paths
        self.files = frozenset(paths)

    @cached_property
    def _backwards(self) -> list[str]:
        """Spelt backwards, the paths that end alike sort together."""
        return sorted(f"/{path}"[::-1] for path in self.paths)

    def ending(self, suffix: str) -> list[str]:
        """The files whose path ends in these names."""
        key = suffix[::-1]
        # "0" is the character after "/".
        found = self._backwards[bisect_left(self._backwards, f"{key}/") : bisect_left(self._backwards, f"{key}0")]
        return [path[-2::-1] for path in found]

    @cached_property
    def _folders(self) -> set[str]:
        return {"", *folders_of(self.paths)}

    def covered(self, listed: str) -> list[str]:
        """The files that an entry of a list stands for. Only a folder or a glob takes a search."""
        if listed in self.files:
            return [listed]
        is_set = listed.rstrip("/.") in self._folders or any(mark in listed for mark in "*?[")
        return list(filter(covered_by(listed), self.paths)) if is_set else []

    def has_folder_for(self, path: str) -> bool:
        return posixpath.dirname(path) in self._folders

    @classmethod
    def of(cls, paths: Sequence[str]) -> "_Index":
        index = cls._latest
        if index is None or index.paths is not paths or len(index.files) != len(paths):
            index = cls._latest = cls(paths)
        return index


def resolve(plan: Plan, paths: Sequence[str]) -> list[str]:
    """The files among `paths` that the plan names, its own aside: first its list, then the rest in order."""
    index, bases = _Index.of(paths), _bases(plan.path)
    found = [path for ref in rooted(plan, paths).files for path in index.covered(ref.path)]
    meant = [(ref.path, _meant(ref, bases, index)) for ref in plan.named]
    # Many a file could be called `config.py`. It is this one only if the plan names others beside it.
    sure = {path for typed, path in meant if typed == path or not _ONE_WORD.fullmatch(typed)}
    folders = {*bases, *map(posixpath.dirname, [*found, *sure])}
    found += [path for _, path in meant if posixpath.dirname(path) in folders]
    own = {*plan.parts, *own_files(plan.path)}
    return [path for path in dict.fromkeys(found) if path and path not in own]


def rooted(plan: Plan, paths: Sequence[str]) -> Plan:
    """The plan with its list and its `@` mentions counted from the repository's root, not from its package."""
    bases = _bases(plan.path)
    if bases == [""]:
        return plan
    index = _Index.of(paths)

    def from_root(ref: FileRef) -> FileRef:
        candidates = [posixpath.join(base, ref.path) for base in bases]
        path = next(filter(index.covered, candidates), None)
        if path is None and ref.new:
            path = next(filter(index.has_folder_for, candidates), None)
        return replace(ref, path=path or ref.path)

    return replace(plan, files=tuple(map(from_root, plan.files)), mentions=tuple(map(from_root, plan.mentions)))


def _bases(plan: str) -> list[str]:
    """The folders from which a plan's paths may count: its package and those above it, then the root."""
    package = _PACKAGE.match(f"/{plan}")
    names = (package[1] if package else posixpath.dirname(plan)).strip("/").split("/")
    folders = ["/".join(names[:depth]) for depth in range(len(names), 0, -1) if names[0] and plan[0] != "/"]
    return [*folders, ""] if package else ["", *folders]


def _meant(ref: FileRef, bases: Sequence[str], index: _Index) -> str:
    if ref.path.startswith("file:"):
        # The link begins with the place of the author's checkout.
        endings = (ref.path[slash.end() :] for slash in re.finditer("/", ref.path))
        return next((path for path in endings if path in index.files), "")
    beside = posixpath.dirname(ref.part)
    # `tasks.md` is the file beside the plan, but `README.md` is rather the package's.
    is_near = ref.path.startswith(("./", "../")) or (ref.path.endswith(".md") and ref.path != "README.md")
    for base in [beside, *bases] if is_near else [*bases, beside]:
        if (path := posixpath.normpath(posixpath.join(base, ref.path.lstrip("/")))) in index.files:
            return path
    if ref.path.startswith(("/", ".")):
        return ""
    ending = index.ending(ref.path)
    if len(ending) > 1 and bases[0]:
        ending = [path for path in ending if path.startswith(f"{bases[0]}/")]
    return ending[0] if len(ending) == 1 else ""
