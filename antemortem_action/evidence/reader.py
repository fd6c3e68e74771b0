"""The one place for the rules on what may be sent to a model."""

import json
import posixpath
import re
from codecs import BOM_UTF16_LE
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from antemortem_action import limits
from antemortem_action.evidence.kinds import Attributes, has_binary_name, is_lock
from antemortem_action.evidence.notebook import as_source, is_notebook
from antemortem_action.evidence.source import SourceFile, is_binary
from antemortem_action.evidence.tree import in_folder
from antemortem_action.policy.model import Policy
from antemortem_action.policy.secrets import EXCLUDED, SECRETS, is_code, is_secret_path, why_private
from antemortem_action.ports import Change, Entry, Matches, Snapshot

# Each reason completes a sentence that starts with a path.
MISSING = "does not exist"
HIDDEN = "is the plan or its report, which are not evidence"
UNTRACKED = "is not tracked by git, and no plan names it (`git add` it to have it read)"
BINARY = "is binary"
_ENCRYPTED = "is encrypted in git"
TOO_LARGE = f"is over the limit of {limits.FILE_BYTES // 1_000_000} MB a file"
# For these reasons, a model is not told a file's name either.
PRIVATE = frozenset({UNTRACKED, SECRETS, EXCLUDED, _ENCRYPTED})
_NOT_A_FILE = {
    "missing": MISSING,
    "folder": "is a folder with no file to send",
    "ignored": "is ignored by git",
    "encrypted": _ENCRYPTED,
    "outside": "lies outside the repository",
    "submodule": "belongs to a submodule",
    "unreadable": "cannot be opened",
}

# A changed file up to this size is opened to see whether it is the binary that its name says.
_OPENED_BYTES = 100_000
_BATCH = 50
_NEARBY_PATHS = 100
_NEARBY_BYTES = 3000


@dataclass(frozen=True)
class Withheld:
    """A file that is not sent. `why` completes a sentence that starts with its path."""

    why: str

    def __str__(self) -> str:
        return self.why


class Reader:
    """Reads one revision's files, masked, or says why not. Safe to call from several threads.

    `attributes` is the revision whose `.gitattributes` say what is generated. `hidden` are the plans' own files.
    `named` are the paths that plans name, which are read even if they are untracked, generated or lock files.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        policy: Policy,
        *,
        attributes: Snapshot | None = None,
        hidden: Collection[str] = (),
        named: Collection[str] = (),
    ) -> None:
        self.snapshot = snapshot
        self.hidden = frozenset(hidden)
        self.named = dict.fromkeys(map(posixpath.normpath, named)).keys()
        self._policy = policy
        self._attributes = Attributes(attributes or snapshot)
        self._changed: set[str] = set()
        self._renamed_secrets: set[str] = set()
        self._files: dict[str, SourceFile | Withheld] = {}
        self._searches: dict[tuple[str, str], Matches] = {}
        self._wide: dict[str, dict[str, str]] = {}

    def learn(self, changes: Sequence[Change]) -> None:
        """Takes in which files change. One of credentials stays that when it is renamed, unless it becomes code."""
        for change in changes:
            self._changed.update(filter(None, (change.path, change.previous_path)))
            if is_secret_path(change.previous_path or "") and not (
                is_code(change.path) or self.entry(change.path).executable
            ):
                self._renamed_secrets.add(change.path)
        self._files = {path: file for path, file in self._files.items() if path not in self._changed}

    def file(self, path: str) -> SourceFile | Withheld:
        """The whole file, or why it is not sent."""
        return next(self.files([path]))[1]

    def files(self, paths: Iterable[str]) -> Iterator[tuple[str, SourceFile | Withheld]]:
        """Each path with its file, or with why it is not sent. They are fetched together, and masked one by one."""
        names = {path: posixpath.normpath(path) for path in paths}
        real = {}
        for name in names.values():
            if name not in self._files:
                if refusal := self.refusal(name):
                    self._files[name] = Withheld(refusal)
                else:
                    real[name] = self.entry(name).real
        content = self.snapshot.read(sorted(set(real.values()))) if real else {}
        for path, name in names.items():
            if name not in self._files:
                data = content[real[name]]
                self._files.setdefault(name, Withheld(BINARY) if is_binary(name, data) else as_source(name, data))
            yield path, self._files[name]

    def entry(self, path: str) -> Entry:
        """What a normalised path names."""
        if path.startswith(("/", "../", "~/")) or path == ".." or re.match(r"[A-Za-z]:/", path):
            return Entry("outside")
        return Entry("folder") if path == "." else self.snapshot.entry(path)

    def is_text(self, path: str) -> bool:
        """Reads a file that is not refused, without the work of masking it or the memory to keep it."""
        real = self.entry(path).real
        return not is_binary(path, self.snapshot.read([real])[real])

    def is_reviewable(self, path: str) -> bool:
        """Whether a diff would show the file. One that is too large counts, since it fails the review."""
        entry = self.entry(path)
        if self.withheld(path) or not (entry.link or entry.kind == "file"):
            return False
        return bool(entry.link) or entry.size > limits.FILE_BYTES or self.is_text(path)

    def refusal(self, path: str) -> str:
        """Why a file is not sent, as far as that is known without reading it."""
        entry = self.entry(path)
        if entry.kind != "file":
            return _NOT_A_FILE[entry.kind]
        return self.withheld(path) or self.withheld(entry.real) or (TOO_LARGE if entry.size > limits.FILE_BYTES else "")

    def withheld(self, path: str) -> str:
        """Why a file of this name is not sent, offered or searched."""
        if path in self.hidden:
            return HIDDEN
        if why := SECRETS if path in self._renamed_secrets else why_private(path, self._policy):
            return why
        if path not in self.named:
            if path in self.snapshot.untracked():
                return UNTRACKED
            if why := self.machine_made(path):
                return why
        if has_binary_name(path) and (path not in self._changed or self.entry(path).size > _OPENED_BYTES):
            return BINARY
        return ""

    def machine_made(self, path: str) -> str:
        """Why a file is sent only if a plan asks for that very file."""
        if is_lock(path):
            return "is a lock file"
        return "is generated" if self._attributes.is_generated(path) else ""

    def offered(self, paths: Iterable[str]) -> Iterator[str]:
        """Those of the paths that are suggested to a model, and searched for it."""
        return (path for path in paths if path.isprintable() and not self.withheld(path))

    def is_visible(self, path: str) -> bool:
        """Whether a folder's list and the sandbox have the file. An image is not sent, but must not seem missing."""
        return self.withheld(path) not in {*PRIVATE, HIDDEN}

    def search(self, text: str, within: str = "") -> Matches:
        """The files that may hold this text. No rule is applied yet, and the text may stand only in a secret."""
        if (text, within) not in self._searches:
            self._searches[text, within] = self._search(text, within)
        return self._searches[text, within]

    def _search(self, text: str, within: str) -> Matches:
        found = self.snapshot.search(text.encode(), within)
        paths = {*found.paths, *in_folder(self.named & set(self.snapshot.untracked()), within)}
        escaped = {json.dumps(text, ensure_ascii=ascii_only)[1:-1] for ascii_only in (True, False)} - {text}
        if escaped and any(map(is_notebook, self.snapshot.paths())):
            for spelling in escaped:
                paths.update(filter(is_notebook, self.snapshot.search(spelling.encode(), within).paths))
        if within not in self._wide:
            self._wide[within] = dict(self._utf_16(within))
        paths.update(path for path, content in self._wide[within].items() if text in content)
        return replace(found, paths=sorted(paths))

    def _utf_16(self, within: str) -> Iterator[tuple[str, str]]:
        """The files that a search for bytes misses, with their text. Windows begins them with a byte order mark."""
        entries = map(self.entry, self.offered(self.snapshot.search(BOM_UTF16_LE, within).paths))
        paths = [entry.real for entry in entries if 0 < entry.size <= limits.SEARCHED_FILE_BYTES]
        for at in range(0, len(paths), _BATCH):
            for path, data in self.snapshot.read(paths[at : at + _BATCH]).items():
                if data.startswith(BOM_UTF16_LE):
                    yield path, data.decode("utf-16", errors="replace")

    def nearby(self, paths: Iterable[str]) -> list[str]:
        """A bounded, sorted list of other paths: the nearest to these, and their own language before others."""
        known = set(paths)
        suffixes = {_suffix(path) for path in known}
        homes = {tuple(path.split("/")[:depth]) for path in known for depth in range(path.count("/") + 1)}

        def distance(path: str) -> tuple[int, int, str]:
            folders = tuple(path.split("/")[:-1])
            shared = next((depth for depth in range(len(folders), 0, -1) if folders[:depth] in homes), 0)
            foreign = 0 if _suffix(path) in suffixes else 2
            return foreign + len(folders) - 2 * shared, len(folders), path

        ranked = sorted((path for path in self.snapshot.paths() if path not in known), key=distance)
        shown, size = [], 0
        for path in islice(self.offered(ranked), _NEARBY_PATHS):
            size += len(path) + 1
            if size <= _NEARBY_BYTES:
                shown.append(path)
        return sorted(shown)


def _suffix(path: str) -> str:
    name = path.rpartition("/")[2]
    return name.rpartition(".")[2] if "." in name else ""
