"""The MCP server's tools. Each calls what the command of its name calls."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.types import CallToolResult, ToolAnnotations
from pydantic import Field

from antemortem_action import __version__
from antemortem_action.cli.gate import gate_reply, run_gate
from antemortem_action.cli.lint import lint as lint_plans
from antemortem_action.cli.mcp.calls import respond
from antemortem_action.cli.options import AskFlags
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Reply
from antemortem_action.cli.report import show
from antemortem_action.errors import SetupError
from antemortem_action.plan.discover import refuse_too_many
from antemortem_action.plan.places import PlanFile
from antemortem_action.policy.patterns import MARKDOWN
from antemortem_action.ports import Progress
from antemortem_action.threads import start
from antemortem_action.timeouts import GRACE, timed_out

_INSTRUCTIONS = (
    "antemortem finds what a plan would break, with verified quotes of the code. Call `check` with your plan before "
    "you write code. Afterwards, `git add` your new files, and call it with no arguments. If it is BLOCKED, do what "
    "each blocker's fix says, and call it again. Ask the user before you accept a risk."
)
_AGAIN = "Call this tool again, with the same arguments."
_OFFLINE = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_SPENDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=True)

Plans = Annotated[Sequence[str], Field(description="Markdown plans or their folders, from the repository's root.")]


def server(root: Path, flags: AskFlags) -> MCPServer:
    """Each call reads the repository anew."""
    made = MCPServer("antemortem", version=__version__, instructions=_INSTRUCTIONS, log_level="WARNING")
    # Two checks at once would pay for the same answers.
    one_check = Lock()
    # So that a draft does not inherit the blockers of another conversation's.
    conversation = os.urandom(3).hex()

    @made.tool(annotations=_SPENDS)
    async def check(
        context: Context,
        plans: Plans = (),
        text: Annotated[str, Field(description="A plan that is in no file yet, as Markdown.")] = "",
        name: Annotated[str, Field(description="Keep it for a revision of `text`. Change it for another plan.")] = "",
        base: Annotated[str, Field(description="The branch that this work left, to review the code since.")] = "",
    ) -> CallToolResult:
        """Check plans against the code. With no plan, check this branch's plans, and review its code against them.

        It asks a model, and takes minutes. An unchanged plan costs nothing, and a small edit one call.
        """

        def work(progress: Progress) -> Reply:
            with one_check:
                try:
                    return start(lambda: gate(progress)).result(flags["timeout"] + GRACE)
                except TimeoutError:
                    raise timed_out() from None

        def gate(progress: Progress) -> Reply:
            project = Project(root)
            files = [project.plan(path) for path in _inside(root, plans, MARKDOWN)]
            if text:
                words = re.findall(r"\w+", name[:60])
                files.append(PlanFile("-".join(["draft", conversation, *words]) + ".md", text.encode()))
            distinct = list({file.path: file for file in files}.values())
            return gate_reply(*run_gate(project, flags, distinct, base=base or None, progress=progress), _AGAIN)

        return await respond(context, work)

    @made.tool(annotations=_OFFLINE)
    async def lint(context: Context, plans: Annotated[Plans, Field(min_length=1)]) -> CallToolResult:
        """Check that plans can be read, and that their saved reports still hold. It asks no model."""
        return await respond(context, lambda _: lint_plans(Project(root), _inside(root, plans, MARKDOWN), _AGAIN))

    @made.tool(annotations=_OFFLINE)
    async def report(
        context: Context,
        file: Annotated[str, Field(description="A saved report, such as antemortem/NAME.json.")],
    ) -> CallToolResult:
        """Show a saved report as Markdown, after verifying its quotes again. It asks no model."""
        return await respond(context, lambda _: show(Project(root), _inside(root, [file], (".json",))[0], "markdown"))

    return made


def _inside(root: Path, names: Sequence[str], endings: tuple[str, ...]) -> list[Path]:
    """These paths, which must not let an agent read what its own permissions keep from it."""
    refuse_too_many(len(names))
    for name in names:
        real = Path(os.path.realpath(name)) if "\0" not in name else None
        if real is None or not real.is_relative_to(root):
            raise SetupError(f"{name} is outside {root}.", "Name a file in the repository, or pass a plan as `text`.")
        if not real.is_dir() and not real.name.lower().endswith(endings):
            raise SetupError(f"{name} is not a file that this tool reads.", f"Name one that ends in {endings[0]}.")
    return [Path(name) for name in names]
