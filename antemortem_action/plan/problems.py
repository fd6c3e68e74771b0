"""Collects what is wrong with one plan."""

from dataclasses import dataclass, field

from antemortem_action.plan.model import Problem

SHOWN = 50


def excerpt(text: str) -> str:
    """The start of the author's text, quoted and on one line, for a message."""
    words = "".join(char for char in " ".join(text[:200].split()) if char.isprintable())
    return f'"{words[:57]}..."' if len(words) > 60 else f'"{words}"'


@dataclass
class Problems:
    path: str
    found: list[Problem] = field(default_factory=list)

    def error(self, line: int | None, cause: str, fix: str) -> None:
        self.found.append(Problem("error", self.path, line, cause, fix))

    def warn(self, line: int | None, cause: str, fix: str) -> None:
        self.found.append(Problem("warning", self.path, line, cause, fix))

    def listed(self) -> tuple[Problem, ...]:
        """Errors first, each level in line order, and a count in place of a flood."""
        ordered = sorted(self.found, key=lambda problem: (problem.level, problem.line or 0))
        shown, rest = ordered[:SHOWN], ordered[SHOWN:]
        if rest:
            cause = f"{len(rest)} more problems are not listed."
            shown.append(Problem(rest[0].level, self.path, rest[0].line, cause, "Fix those above to see them."))
        return tuple(shown)
