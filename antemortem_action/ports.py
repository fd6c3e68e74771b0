"""What the pipeline needs from the outside world."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from antemortem_action import limits

EntryKind = Literal["file", "folder", "missing", "ignored", "encrypted", "outside", "submodule", "unreadable"]


@dataclass(frozen=True)
class Entry:
    """What a path names. For a file or folder, `real` is its path in the repository once symlinks are followed.

    `link` is the target as it is written, if the path's last part is a symlink.
    """

    kind: EntryKind
    size: int = 0
    real: str = ""
    executable: bool = False
    link: str = ""


@dataclass(frozen=True)
class Matches:
    """The files that hold a text, and those that could not be searched for it."""

    paths: Sequence[str] = ()
    unsearched: Sequence[str] = ()


class Snapshot(Protocol):
    """The repository's files at one revision. Paths are relative and use `/`. Safe to call from several threads."""

    def paths(self) -> Sequence[str]:
        """Every file and symlink that git does not ignore, sorted."""

    def untracked(self) -> Collection[str]:
        """Those of the paths that were never added to git."""

    def entry(self, path: str) -> Entry: ...

    def search(self, needle: bytes, within: str = "") -> Matches:
        """Looks for these bytes in the tracked files, or in those in the folder `within`."""

    def read(self, paths: Sequence[str]) -> Mapping[str, bytes]:
        """The content of these `real` paths. Raises a `Failure` unless every one was read."""


@dataclass(frozen=True)
class Change:
    """One path that a pull request or a branch changes."""

    path: str
    status: Literal["added", "modified", "removed", "renamed"]
    previous_path: str | None = None


@dataclass(frozen=True)
class Usage:
    """Tokens. The four counts do not overlap, and `output` includes reasoning."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0

    @property
    def prompt(self) -> int:
        """All of the input, cached or not."""
        return self.input + self.cache_read + self.cache_write

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.input + other.input,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
            self.output + other.output,
        )


@dataclass(frozen=True)
class Request:
    """One single-turn call. The user's message is the blocks of `prefix`, then `task`.

    With `cache`, the last four blocks of `prefix` end in cache breakpoints. Without it, no cache write is paid for.
    `name` is short, readable and safe in a file name; `key` is a digest of all that the answer depends on.
    `kind` is the kind of answer that the task asks for.
    """

    name: str
    key: str
    system: str
    prefix: tuple[str, ...]
    task: str
    schema: Mapping[str, Any]
    cache: bool
    kind: str


@dataclass
class Allowance:
    """The output tokens that one attempt may take, reasoning included.

    The model sets `uncounted` if the attempt may be billed for more than was reported.
    """

    output: int
    uncounted: bool = False


@dataclass(frozen=True)
class Call:
    """How a request is to be made.

    `deadline` is a `time.monotonic()` value. `on_usage` gets the tokens of every attempt that the provider bills,
    failed ones too. `on_cached` is set on the first call for a prefix, while others wait: call it as soon as they
    can read the cache, or at once if waiting gains them nothing.

    Each attempt that spends anything runs inside `allow(least, most)`, and reports its tokens there. That waits until
    the caps have room for `least` to `most` output tokens, or raises a `Failure`.
    """

    deadline: float
    on_usage: Callable[[Usage], None]
    on_cached: Callable[[], None] | None
    allow: Callable[[int, int], AbstractContextManager[Allowance]]


class Model(Protocol):
    """A model behind a provider. Safe to call from many threads: it bounds its own concurrency."""

    provider: str
    name: str
    # Whatever else shapes an answer (effort, output limit, endpoint), without secrets.
    settings: str = ""
    # False without a key: then `ask` raises `NoKey`, and stored answers of any model are taken.
    available: bool = True
    # The input tokens that it takes. A safe guess where that is not known.
    window: int = limits.USUAL_WINDOW
    # What a report should say about how the answers so far were obtained.
    notices: Sequence[str] = ()

    def ask(self, request: Request, call: Call) -> str:
        """The whole answer, as text that nobody has validated. Raises a `Failure` for anything less."""

    def cost(self, usage: Usage) -> float | None:
        """USD for one call, or None where the price is not known."""
        return None

    def caches(self, tokens: int) -> bool:
        """Whether later calls should report cache reads for a prefix of this size."""
        return False


TaskState = Literal["asking", "answered", "stored", "awaited", "failed"]


class Progress(Protocol):
    def __call__(self, document: str, task: str, state: TaskState) -> None: ...


@dataclass(frozen=True)
class SandboxFile:
    """A file for a sandbox's working directory. With `link`, it is a symlink to that."""

    data: bytes = b""
    executable: bool = False
    link: str = ""


@dataclass(frozen=True)
class Outcome:
    """How a command ended, and the end of what it printed. `stopped` names the limit that ended it, if one did."""

    exit_code: int
    output: bytes
    stopped: str = ""


class Sandbox(Protocol):
    """Runs commands in an image, each in a new container. Raises a `Failure` if that cannot be done."""

    @property
    def image(self) -> str: ...

    def try_out(self) -> None:
        """Checks that a command can be run as a plain user, in a working directory that it can write."""

    def paths(self) -> Sequence[str]:
        """The files in the image's working directory. A `.git` counts as one file."""

    def run(self, command: str, files: Mapping[str, SandboxFile], removed: Collection[str], seconds: float) -> Outcome:
        """Lays `files` over the working directory, takes `removed` out of it, and gives the command to `sh`."""
