"""Running a command for an MCP client: its progress, its cancellation and its result."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from threading import Event

import click
from mcp.server.mcpserver import Context
from mcp.types import CallToolResult, TextContent

from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Reply, as_failure, failed
from antemortem_action.errors import Exhausted
from antemortem_action.ports import Progress, TaskState
from antemortem_action.render.text import one_line, printable
from antemortem_action.threads import start

# Clients give up on a call that stays silent.
_HEARTBEAT_SECONDS = 15
# Claude Code takes 25,000 tokens of a result.
_LONGEST_TEXT = 30_000
_MOST_BLOCKERS = 20


Work = Callable[[Project, Progress], Reply]


async def respond(context: Context, checkout: Callable[[], Project], work: Work) -> CallToolResult:
    """Does the work in a thread. Once the client cancels, it ends with the calls that are under way."""
    loop = asyncio.get_running_loop()
    news: asyncio.Queue[str | None] = asyncio.Queue()
    over = Event()

    def tell(message: str | None) -> None:
        # The loop closes when the client leaves.
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(news.put_nowait, message)

    def progress(document: str, task: str, state: TaskState) -> None:
        if over.is_set() and state == "asking":
            raise Exhausted("The call was cancelled.", "Call it again: the answers so far are kept.")
        tell(one_line(f"{document}: {task}: {state}"))

    running = start(lambda: _result_of(checkout, work, progress))
    running.add_done_callback(lambda _: tell(None))
    steps = count(1)
    try:
        while message := await _next(news):
            await context.report_progress(next(steps), message=message)
    finally:
        over.set()
    return running.result()


async def _next(news: asyncio.Queue[str | None]) -> str | None:
    try:
        return await asyncio.wait_for(news.get(), _HEARTBEAT_SECONDS)
    except TimeoutError:
        return "Waiting for the model."


def _result_of(checkout: Callable[[], Project], work: Work, progress: Progress) -> CallToolResult:
    """What the command prints, and the fields of its JSON with that text in place of the whole report."""
    root = ""
    try:
        project = checkout()
        root = str(project.tree.root)
        reply = work(project, progress)
        text = click.unstyle(reply.text())
    except Exception as error:
        reply = failed(as_failure(error))
        text = printable(str(reply.error))
    if root:
        text = f"Checkout: {printable(root)}\n\n{text}"
    if len(text) > _LONGEST_TEXT:
        text = text[:_LONGEST_TEXT] + "\n\nThe rest did not fit. The command of this tool's name prints all of it."
    fields = reply.summary() | {"blocking": reply.blocking[:_MOST_BLOCKERS], "blockers": len(reply.blocking)}
    return CallToolResult(
        content=[TextContent(type="text", text=text)],
        structured_content=fields | {"checkout": root, "text": text},
        is_error=reply.error is not None,
    )
