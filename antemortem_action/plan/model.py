"""A plan, as its author wrote it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from antemortem_action.digest import digest, squeeze
from antemortem_action.policy.model import PremortemOverrides


@dataclass(frozen=True)
class Problem:
    """Something wrong in a file. An error makes the file invalid; a warning names something that was ignored."""

    level: Literal["error", "warning"]
    path: str
    line: int | None
    cause: str
    fix: str

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path

    def __str__(self) -> str:
        return f"{self.place}: {self.cause} {self.fix}"


def errors_in(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.level == "error"]


@dataclass(frozen=True)
class Trap:
    id: str
    hypothesis: str
    line: int
    type: str = "trap"
    notes: str = ""


@dataclass(frozen=True)
class FileRef:
    """A file, folder or glob, with `/` between its parts. `lines` is an inclusive range. `new` is the `(new)` mark."""

    path: str
    line: int
    lines: tuple[int, int] | None = None
    new: bool = False


@dataclass(frozen=True)
class GuardLine:
    """An item under Guards, or with `waiver` under Accepted risks. `id` is empty where the line names none."""

    id: str
    text: str
    line: int
    waiver: bool = False


@dataclass(frozen=True)
class Plan:
    """`text` is what analysis prompts show: the body less its HTML comments, Guards and Accepted risks.

    `files` is the recon list, and `mentions` the `@file` references in order of first mention.
    A `register_only` plan needs no traps and gets the pre-mortem alone.
    """

    path: str
    name: str = ""
    title: str = ""
    enhanced: bool = False
    register_only: bool = False
    premortem: PremortemOverrides = field(default_factory=PremortemOverrides)
    text: str = ""
    spec: str = ""
    traps: tuple[Trap, ...] = ()
    files: tuple[FileRef, ...] = ()
    mentions: tuple[FileRef, ...] = ()
    guards: tuple[GuardLine, ...] = ()
    problems: tuple[Problem, ...] = ()

    @property
    def valid(self) -> bool:
        return not errors_in(self.problems)

    @property
    def digest(self) -> str:
        """Changes when anything that an analysis reads changes, whitespace aside."""
        return digest(squeeze(self.text), self.enhanced, self.register_only)
