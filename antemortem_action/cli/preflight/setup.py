"""`init`, `uninstall` and `skill`."""

import shutil
import sysconfig
from collections.abc import Sequence
from pathlib import Path

import click

from antemortem_action.cli.options import json_flag
from antemortem_action.cli.preflight.replies import BEGIN, PREFLIGHT, reply, repository, step
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Reply
from antemortem_action.policy.model import POLICY_FILE
from antemortem_action.preflight import install


@click.command()
@json_flag
def init() -> Reply:
    """Add [preflight] to .antemortem.toml, and install the pre-push hook."""
    git = repository()
    chosen = Project(git.folder).policy.preflight
    tool = "antemortem" if shutil.which("antemortem") else str(Path(sysconfig.get_path("scripts"), "antemortem"))
    place = install.add_hook(git, tool)
    done = [f"Installed the check in {place}.", install.add_table(git.folder / POLICY_FILE)]
    unset = "" if chosen.lint and chosen.test else f"Set `lint` and `test` in {POLICY_FILE}. "
    following = step(BEGIN, f"{unset}Commit your work, and start a run.")
    return reply("INSTALLED", done, following, {"hook": str(place), "notices": done})


@click.command()
@json_flag
def uninstall() -> Reply:
    """Take out what `init` put in. Other hooks, your own settings and the attestations stay."""
    git = repository()
    done = [install.remove_hook(git), install.remove_table(git.folder / POLICY_FILE)]
    return reply("UNINSTALLED", done, None, {"notices": done})


@click.command()
@click.argument("action", type=click.Choice(["install", "uninstall"]))
@click.argument("agents", metavar="AGENT...", nargs=-1, required=True, type=click.Choice(list(install.SKILL_FOLDERS)))
@click.option("--scope", type=click.Choice(["user", "project"]), default="user", show_default=True)
@json_flag
def skill(action: str, agents: Sequence[str], scope: str) -> Reply:
    """Install or remove the skill for claude, codex, cursor, opencode or amp. A copy that you edited is kept."""
    root = Path.home() if scope == "user" else repository().folder
    act = install.add_skill if action == "install" else install.remove_skill
    done = {str(file): act(file) for file in dict.fromkeys(install.skill_file(root, agent, scope) for agent in agents)}
    remarks = {"kept": " (it has your edits; delete it to get ours)"}
    lines = [f"{result}: {file}{remarks.get(result, '')}" for file, result in done.items()]
    following = step(f"{PREFLIGHT} init", "Set up each repository once.") if action == "install" else None
    return reply(f"{action.upper()}ED", lines, following, {"skills": done})
