"""The hook and the MCP server. The model answers at once, so all of the time is added to the model's."""

import asyncio
import os
import statistics
import time
from collections.abc import Iterator
from itertools import count

from mcp import Client, StdioServerParameters

from benchmarks.timing import Row, Sample, medians, timed
from benchmarks.workbench import ROOT, Workbench, forget, sources
from tests.support import answers, coding_agents, hook
from tests.support.project import Repo

_MOST_ADDED = 0.5
_SESSIONS = count()


def measure(bench: Workbench) -> Iterator[Row]:
    for size, kilobytes, steps in (("64 KB, 10 steps", 64, 10), ("640 KB, 100 steps", 640, 100)):
        files = sources(kilobytes)
        plan = _plan(list(files), steps)
        with bench.repo(files) as repo:
            repo.answers(classification=_blocks)
            yield from _hook(bench, repo, plan, size)
            yield asyncio.run(_mcp(bench, repo, plan, size))
            if os.environ.get("ANTEMORTEM_TEST_AGENTS"):
                yield _through_agents(bench, repo, plan, size)


def _plan(files: list[str], steps: int) -> str:
    lines = [f"{n + 1}. In `{files[n % len(files)]}`, log the duration of entry point {n}." for n in range(steps)]
    return "# Log durations\n\nOperators want to know which calls are slow.\n\n" + "\n".join(lines) + "\n"


def _blocks(prompt: object) -> object:
    return answers.classification(new_traps=[answers.new_trap(evidence=[answers.any_line(prompt)])])


def _submit(bench: Workbench, repo: Repo, plan: str, session: int, *flags: str) -> Sample:
    event = repo.write("../event.json", hook.event(repo, plan, str(session)))
    command = [bench.ours / "antemortem", "hook", "claude", *(flags or ["--provider=anthropic"])]
    sample = timed(["sh", "-c", 'exec "$@" <"$0"', event, *command], repo.root, repo.env)
    assert '"deny"' in sample.output and "Not wholly checked" not in sample.output, sample.output
    return sample


def _hook(bench: Workbench, repo: Repo, plan: str, size: str) -> Iterator[Row]:
    session = 0

    def first() -> Sample:
        nonlocal session
        session = next(_SESSIONS)
        forget(repo)
        return _submit(bench, repo, plan, session)

    def revised() -> Sample:
        before = len(repo.server.prompts)
        sample = _submit(bench, repo, plan + "\nThen update the manual.\n", session)
        assert [prompt.kind for prompt in repo.server.prompts[before:]] == ["revision"]
        return sample

    for name, took in zip(("a new plan", "a revision"), medians(first, revised), strict=True):
        yield Row(f"The hook, {name}: {size}", str(took), f"under {_MOST_ADDED} s", took.seconds < _MOST_ADDED)


def _through_agents(bench: Workbench, repo: Repo, plan: str, size: str) -> Row:
    """The real programs start once for each call."""

    def through(provider: str) -> Sample:
        forget(repo)
        return _submit(bench, repo, plan, next(_SESSIONS), f"--provider={provider}")

    with coding_agents.AgentServer(repo.answer) as server:
        repo.env = coding_agents.environment(repo, server)
        claude, codex = medians(lambda: through("claude-cli"), lambda: through("codex-cli"), repeats=3)
    figure = f"`claude-cli` {claude.seconds:.2f} s; `codex-cli` {codex.seconds:.2f} s"
    return Row(f"The hook through an agent's CLI: {size}", figure)


async def _mcp(bench: Workbench, repo: Repo, plan: str, size: str) -> Row:
    repo.write("plan.md", plan)
    program = str(bench.install(f"{ROOT}[mcp]") / "antemortem")
    seconds: dict[str, list[float]] = {"check": [], "lint": [], "the `check` command": []}
    began = time.perf_counter()
    async with Client(StdioServerParameters(command=program, args=["mcp"], env=repo.env, cwd=repo.root)) as client:
        await client.list_tools()
        start = time.perf_counter() - began
        for turn in range(6):
            for tool, arguments in (("check", {"text": plan, "name": str(turn)}), ("lint", {"plans": ["plan.md"]})):
                began = time.perf_counter()
                result = await client.call_tool(tool, arguments)
                seconds[tool].append(time.perf_counter() - began)
                assert result.structured_content["state"] == {"check": "BLOCKED", "lint": "VALID"}[tool], result
            command = timed([program, "check", "plan.md", "--fresh"], repo.root, repo.env, expect=4)
            seconds["the `check` command"].append(command.seconds)
    figures = [f"{name} {statistics.median(each[1:]):.2f} s" for name, each in seconds.items()]
    return Row(f"MCP: {size}", "; ".join([f"start {start:.2f} s", *figures]))
