"""`antemortem hook install` and `uninstall`."""

import math
import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Unpack

import click

from antemortem_action.cli.hook.claude import APPROVED, DEFAULTS, SUBMITTED, TOOL, with_provider
from antemortem_action.cli.hook.settings import set_hook
from antemortem_action.cli.models import choose_model, why_unavailable
from antemortem_action.cli.options import AskFlags, Command, ask_flags, given_flags, json_flag
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Next, Reply
from antemortem_action.errors import SetupError
from antemortem_action.masking import mask
from antemortem_action.preflight.install import add_skill, remove_skill
from antemortem_action.render.text import printable
from antemortem_action.timeouts import GRACE

_SKILL = "skills/antemortem/SKILL.md"


def _scope_flags(command: Command) -> Command:
    agent = click.argument("agent", type=click.Choice(["claude"]), expose_value=False)
    scope = click.option("--scope", type=click.Choice(["user", "project"]), default="user", show_default=True)
    return agent(scope(json_flag(command)))


@click.command(context_settings={"default_map": DEFAULTS})
@_scope_flags
@ask_flags
def install(scope: str, **flags: Unpack[AskFlags]) -> Reply:
    """Add the hook and the skill to Claude Code. The hook runs with the flags that are given here."""
    if flags["fresh"]:
        raise SetupError("With --fresh, the hook would forget each plan's blockers.", "Leave it out.")
    if scope == "project" and mask(url := flags["base_url"] or "") != url:
        raise SetupError("The base URL holds a secret, and a project's settings are shared.", "Use `--scope user`.")
    model = choose_model(with_provider(flags), Path())
    # The user's own settings name this very installation: Claude Code may have been started with another PATH.
    program = [sys.executable, "-P", "-m", "antemortem_action"] if scope == "user" else ["antemortem"]
    # Any other program's exit code 2 would be a denial too.
    line = shlex.join([*program, "hook", "claude", *given_flags(flags)]) + " || exit 1"
    hook = {"type": "command", "command": line}
    checking = hook | {"timeout": math.ceil(flags["timeout"]) + 3 * GRACE, "statusMessage": "Checking the plan"}
    folder = _folder(scope)
    groups = {SUBMITTED: {"matcher": TOOL, "hooks": [checking]}, APPROVED: {"matcher": TOOL, "hooks": [hook]}}
    set_hook(folder / "settings.json", groups)
    done = {folder / "settings.json": "installed", folder / _SKILL: add_skill(folder / _SKILL)}
    instruction = f"Start Claude Code again, and use plan mode. {model.provider} would check plans."
    if not model.available:
        instruction += f" It cannot yet. {why_unavailable(model)}"
    return _reply("INSTALLED", done, Next(None, instruction))


@click.command()
@_scope_flags
def uninstall(scope: str) -> Reply:
    """Take the hook and the skill out of Claude Code. Other settings stay, and so does a skill that you edited."""
    folder = _folder(scope)
    hook = "removed" if set_hook(folder / "settings.json", {}) else "absent"
    return _reply("UNINSTALLED", {folder / "settings.json": hook, folder / _SKILL: remove_skill(folder / _SKILL)}, None)


def _folder(scope: str) -> Path:
    if scope == "project":
        return Project(None).tree.root / ".claude"
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def _reply(state: str, done: Mapping[Path, str], following: Next | None) -> Reply:
    names = ("Hook", "Skill")
    lines = [f"{name} {result}: {file}" for name, (file, result) in zip(names, done.items(), strict=True)]
    lines += [following.instruction] if following else []
    files = {str(file): result for file, result in done.items()}
    return Reply(state, text=lambda: printable("\n".join(lines)), data=lambda: {"files": files}, next=following)
