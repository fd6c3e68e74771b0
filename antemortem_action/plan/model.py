"""A plan, as its author wrote it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from antemortem_action.digest import digest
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
    """A risk that the author raises. `path` is the file that it stands in."""

    id: str
    hypothesis: str
    line: int
    type: str = "trap"
    notes: str = ""
    path: str = field(default="", compare=False)


@dataclass(frozen=True)
class PlanTask:
    """A box in the file `path`, `under` a heading."""

    text: str
    ticked: bool
    path: str
    line: int
    under: str = ""


@dataclass(frozen=True)
class FileRef:
    """A file, folder or glob that a plan names, on `line` of its file `part`.

    `lines` is an inclusive range. `new` is the `(new)` mark.
    """

    path: str
    line: int
    lines: tuple[int, int] | None = None
    new: bool = False
    part: str = field(default="", compare=False)


@dataclass(frozen=True)
class GuardLine:
    """An item under Guards, or with `waiver` under Accepted risks. `id` is empty where the line names none.

    `path` is the file that it stands in. One that was given in a comment has its author in `by`,
    and the comment's time in `at`, as in 2027-01-31T12:00:00Z.
    """

    id: str
    text: str
    line: int
    waiver: bool = False
    path: str = field(default="", compare=False)
    by: str = ""
    at: str = ""


@dataclass(frozen=True)
class Plan:
    """A description of a change, in one Markdown file or in a folder of them. Secrets in it are masked."""

    path: str
    name: str = ""
    title: str = ""
    enhanced: bool = False
    premortem: PremortemOverrides = field(default_factory=PremortemOverrides)
    is_description: bool = False
    # Its files, the most important first, and the one in which guards belong.
    parts: tuple[str, ...] = ()
    guards_path: str = ""
    # Each file with its lines in place, but settings, comments, guards and waivers blanked.
    texts: Mapping[str, str] = field(default_factory=dict)
    # What prompts show: all of its files. `steps` lacks the traps' own words.
    text: str = ""
    steps: str = ""
    # The words of `text`, which ticks, a status line, formatting and moves leave as they are.
    words: tuple[str, ...] = ()
    # What reports of format version 1 know the plan by. Any edit of its body but whitespace changes it.
    digest: str = ""
    # The section that describes the change, or else the first paragraph.
    spec: str = ""
    tasks: tuple[PlanTask, ...] = ()
    traps: tuple[Trap, ...] = ()
    guards: tuple[GuardLine, ...] = ()
    # An explicit list in our own format, the `@file` mentions, and all that may be a path.
    files: tuple[FileRef, ...] = ()
    mentions: tuple[FileRef, ...] = ()
    named: tuple[FileRef, ...] = ()
    problems: tuple[Problem, ...] = ()
    # What looks like traps and was left as prose. That is no fault, so only `lint` and `doctor` tell.
    passed_over: tuple[Problem, ...] = ()

    @property
    def valid(self) -> bool:
        return not errors_in(self.problems)

    @property
    def words_digest(self) -> str:
        """What reports know the plan by. It changes with its `words`."""
        return digest(self.words, self.enhanced)

    def edit_since(self, merged: "Plan") -> Literal["words", "guards or settings"] | None:
        """What a change edits in a merged plan. A fault that was merged is not the change's."""
        if self.words != merged.words or (merged.valid and not self.valid):
            return "words"
        guards = [[(line.id, line.text, line.waiver) for line in plan.guards] for plan in (self, merged)]
        same = guards[0] == guards[1] and (self.premortem, self.enhanced) == (merged.premortem, merged.enhanced)
        return None if same else "guards or settings"

    @property
    def finished(self) -> bool:
        return bool(self.tasks) and all(task.ticked for task in self.tasks)
