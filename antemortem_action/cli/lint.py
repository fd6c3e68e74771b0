"""`antemortem lint`."""

from collections.abc import Sequence
from pathlib import Path

import click

from antemortem_action.cli.options import json_flag, repo_flag
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Next, Reply, same_command
from antemortem_action.core.document import Problem
from antemortem_action.core.errors import Exit
from antemortem_action.core.reading import read
from antemortem_action.render.text import printable


@click.command("lint")
@click.argument("documents", metavar="DOC...", nargs=-1, required=True, type=click.Path(path_type=Path))
@repo_flag
@json_flag
def command(documents: Sequence[Path], repo: Path | None) -> Reply:
    """Check plans offline, and each one's report (DOC's name with .json) if it has one."""
    project = Project(repo)
    readings = [read(project.tree.plan(file), project.tree, project.policy) for file in documents]
    problems = [problem for reading in readings for problem in reading.problems]
    errors = [problem for problem in problems if problem.level == "error"]
    lines = [problem_line(problem) for problem in problems]
    lines += [f"{printable(reading.document.path)}: ok" for reading in readings if reading.valid]
    return Reply(
        "INVALID" if errors else "VALID",
        text=lambda: "\n".join(lines),
        data=lambda: {"documents": [reading.outline() for reading in readings]},
        exit_code=Exit.CONTENT if errors else Exit.OK,
        blocking=[blocking(problem) for problem in errors],
        next=Next(same_command(), errors[0].fix) if errors else None,
    )


def problem_line(problem: Problem) -> str:
    level = click.style(f"{problem.level}:", fg="red" if problem.level == "error" else "yellow")
    return f"{printable(problem.place)}: {level} {printable(f'{problem.cause} {problem.fix}')}"


def blocking(problem: Problem) -> dict[str, object]:
    where = {"document": problem.path, "line": problem.line}
    return {"reason": "invalid_document", "message": problem.cause, "fix": problem.fix, **where}
