"""`antemortem mcp`. The SDK is an extra and slow to import, so only the running command loads it."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Unpack

import click

from antemortem_action.cli.options import AskFlags, ask_flags, repo_flag
from antemortem_action.cli.project import Project
from antemortem_action.errors import SetupError
from antemortem_action.threads import start


@click.command("mcp")
@repo_flag
@ask_flags
def command(repo: Path | None, **flags: Unpack[AskFlags]) -> None:
    """Serve `check`, `lint` and `report` to a coding agent, over MCP on stdio. Needs the `mcp` extra."""
    if find_spec("mcp") is None or find_spec("mcp.server.mcpserver") is None:
        raise SetupError(
            "The MCP server needs version 2 of the package `mcp`.",
            "Install antemortem-action with its extra, as in `pip install '.[mcp]'`.",
        )
    if flags["fresh"]:
        raise SetupError("With --fresh, every call would forget the blockers of the last.", "Leave it out.")
    from antemortem_action.cli.mcp.server import server

    if store := flags["store"]:
        flags["store"] = store.absolute()
    # The tools' paths start at the repository, and so do those in their results.
    os.chdir(Project(repo).tree.root)
    # On the main thread, the SDK would answer a signal only after the next line of stdin.
    start(server(Path.cwd(), flags, chosen=repo is not None).run).result()
