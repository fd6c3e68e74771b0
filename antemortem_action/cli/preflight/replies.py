"""The shape that every preflight reply shares."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from antemortem_action.cli.reply import Next, Reply
from antemortem_action.errors import Exit, SetupError
from antemortem_action.local.git import Git, top_level
from antemortem_action.render.text import one_line, printable

PREFLIGHT = "antemortem preflight"
STATUS = f"{PREFLIGHT} status"
RUN = f"{PREFLIGHT} run"
BEGIN = f'{RUN} --intent "<what the change is for>"'


def repository() -> Git:
    root = top_level(Path.cwd())
    if root is None:
        raise SetupError("This is not a git repository.", "Run the command inside one.")
    return Git(root, os.environ)


def step(command: str, instruction: str) -> Next:
    """The next command. Whoever asked for JSON gets it from that one too."""
    wants_json = "--json" in click.get_current_context().find_root().obj
    return Next(f"{command} --json" if wants_json and "--json" not in command.split() else command, instruction)


def listed(heading: str, lines: Sequence[str]) -> list[str]:
    return [f"{heading}:", *(f"  {one_line(line)}" for line in lines)] if lines else []


def reply(
    state: str,
    lines: Iterable[str],
    following: Next | None,
    data: Mapping[str, Any],
    blocking: Sequence[Mapping[str, Any]] = (),
) -> Reply:
    shown = list(lines)
    for blocker in blocking:
        where = f"{blocker['document']}: " if blocker.get("document") else ""
        shown += [f"Blocked: {where}{blocker['message']}", f"  fix: {blocker['fix']}"]
        shown += [f"  under {blocker['paste_under']}: {blocker['paste']}"] if blocker.get("paste") else []
    shown += ["", f"Next: {following.instruction}", f"  {following.command}"] if following else []
    code = Exit.BLOCKED if blocking else Exit.OK
    return Reply(state, lambda: printable("\n".join(shown)), lambda: data, code, blocking, following)
