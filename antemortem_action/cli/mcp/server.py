"""The MCP server's tools. Each calls what the command of its name calls."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.types import CallToolResult, ToolAnnotations
from pydantic import Field

from antemortem_action import __version__
from antemortem_action.cli.drafts import how_to_save
from antemortem_action.cli.gate import gate_reply, run_gate
from antemortem_action.cli.lint import lint as lint_plans
from antemortem_action.cli.mcp.calls import respond
from antemortem_action.cli.options import AskFlags
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Next, Reply
from antemortem_action.cli.report import show
from antemortem_action.errors import SetupError, named
from antemortem_action.evidence.reader import Reader
from antemortem_action.plan.discover import DRAFT, refuse_too_many
from antemortem_action.plan.places import PlanFile
from antemortem_action.policy.patterns import MARKDOWN
from antemortem_action.ports import Progress
from antemortem_action.threads import start
from antemortem_action.timeouts import GRACE, timed_out

_INSTRUCTIONS = (
    "antemortem finds what a plan would break, with verified quotes of the code. Call `check` with your plan before "
    "you write code. Afterwards, `git add` your new files, and call it with no arguments. If it is BLOCKED, do what "
    "each blocker's fix says, and call it again. Ask the user before you accept a risk. "
    "If you work in a git worktree, give its folder as `checkout`."
)
_AGAIN = "Call this tool again, with the same arguments."
_REVISED = "Call this tool again, with the changed `text` and the same `name`."
_OFFLINE = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_SPENDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=True)

Plans = Annotated[Sequence[str], Field(description="Markdown plans or their folders, from the repository's root.")]
Checkout = Annotated[str, Field(description="The git worktree that you work in, if the server started in another.")]


def server(root: Path, flags: AskFlags, *, chosen: bool) -> MCPServer:
    """Each call reads the repository anew. `chosen` says that the user named `root`."""
    made = MCPServer("antemortem", version=__version__, instructions=_INSTRUCTIONS, log_level="WARNING")
    # Two checks at once would pay for the same answers.
    one_check = Lock()
    # So that a draft does not inherit the blockers of another conversation's.
    conversation = os.urandom(3).hex()

    def opened(checkout: str) -> Project:
        project = Project(root)
        if not chosen and (project.holds_home or not project.tree.in_git):
            raise SetupError(f"The server was started in {root}, which is no project.", "Start it with --repo FOLDER.")
        return _worktree(project, checkout) if checkout else project

    @made.tool(annotations=_SPENDS)
    async def check(
        context: Context,
        plans: Plans = (),
        text: Annotated[str, Field(description="A plan that is in no file yet, as Markdown.")] = "",
        name: Annotated[str, Field(description="Keep it for a revision of `text`. Change it for another plan.")] = "",
        base: Annotated[str, Field(description="The branch that this work left, to review the code since.")] = "",
        checkout: Checkout = "",
    ) -> CallToolResult:
        """Check plans against the code. With no plan, check this branch's plans, and review its code against them.

        It asks a model, and takes minutes. An unchanged plan costs nothing, and a small edit one call.
        """

        def work(project: Project, progress: Progress) -> Reply:
            with one_check:
                try:
                    return start(lambda: gate(project, progress)).result(flags["timeout"] + GRACE)
                except TimeoutError:
                    raise timed_out() from None

        def gate(project: Project, progress: Progress) -> Reply:
            files = [_sendable(project, path) for path in _inside(project, plans, MARKDOWN)]
            if text:
                words = re.findall(r"\w+", name[:60])
                files.append(PlanFile(DRAFT + "-".join([conversation, *words]) + ".md", text.encode()))
            distinct = list({file.path: file for file in files}.values())
            report, requests = run_gate(project, flags, distinct, base=base or None, progress=progress)
            reply = gate_reply(report, requests, _REVISED if text and not requests else _AGAIN)
            if text and reply.state == "PASSED":
                saving, result = how_to_save(project, text), reply.text()
                return replace(reply, text=lambda: f"{result}\n\n{saving}", next=Next(None, saving))
            return reply

        return await respond(context, partial(opened, checkout), work)

    @made.tool(annotations=_OFFLINE)
    async def lint(
        context: Context, plans: Annotated[Plans, Field(min_length=1)], checkout: Checkout = ""
    ) -> CallToolResult:
        """Check that plans can be read, and that their saved reports still hold. It asks no model."""
        return await respond(
            context,
            partial(opened, checkout),
            lambda project, _: lint_plans(project, _inside(project, plans, MARKDOWN), _AGAIN),
        )

    @made.tool(annotations=_OFFLINE)
    async def report(
        context: Context,
        file: Annotated[str, Field(description="A saved report, such as antemortem/NAME.json.")],
        checkout: Checkout = "",
    ) -> CallToolResult:
        """Show a saved report as Markdown, after verifying its quotes again. It asks no model."""
        return await respond(
            context,
            partial(opened, checkout),
            lambda project, _: show(project, _inside(project, [file], (".json",))[0], "markdown"),
        )

    return made


def _worktree(project: Project, folder: str) -> Project:
    """The project in another checkout of its repository. A server for one folder of that stays in that folder."""
    git = project.tree.git
    tops = re.findall(r"(?m)^worktree (.*)", git.maybe("worktree", "list", "--porcelain") or "")
    below = git.maybe("rev-parse", "--show-prefix") or ""
    known = [project.tree.root, *(Path(top).resolve() / below for top in tops)]
    wanted = Path(os.path.realpath(folder.replace("\0", "")))
    if wanted not in known:
        raise SetupError(f"{folder} is no checkout of this repository.", f"Name one of {named(map(str, known))}.")
    return Project(wanted)


def _sendable(project: Project, path: Path) -> PlanFile:
    """A plan that an agent names is held to the rules of any file."""
    plan = project.plan(path)
    reader = Reader(project.tree, project.policy, named=plan.files)
    for part in () if plan.unreadable else plan.files:
        if why := reader.refusal(part):
            raise SetupError(f"{part} {why}, so it is not sent.", "Name another file, or pass your plan as `text`.")
    return plan


def _inside(project: Project, names: Sequence[str], endings: tuple[str, ...]) -> list[Path]:
    """These paths, which must not let an agent read what its own permissions keep from it."""
    refuse_too_many(len(names))
    root = project.tree.root
    for name in names:
        real = Path(os.path.realpath(root / name)) if "\0" not in name else None
        if real is None or not real.is_relative_to(root):
            raise SetupError(f"{name} is outside {root}.", "Name a file in the repository, or pass a plan as `text`.")
        if not real.is_dir() and not real.name.lower().endswith(endings):
            raise SetupError(f"{name} is not a file that this tool reads.", f"Name one that ends in {endings[0]}.")
    return [Path(name) if root == Path.cwd() else root / name for name in names]
