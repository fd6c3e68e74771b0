"""`antemortem mcp` as a process, through the SDK's client."""

import asyncio
import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tests.support import answers, hook
from tests.support.fake_model.server import Fault
from tests.support.project import PLAN


def talk(repo, conversation, *flags, **options):
    async def connected():
        arguments = ["-m", "antemortem_action", "mcp", "--repo", str(repo.root), *flags]
        program = StdioServerParameters(command=sys.executable, args=arguments, env=repo.env, cwd=repo.root.parent)
        async with Client(program, read_timeout_seconds=60, **options) as client:
            return await conversation(client)

    return asyncio.run(connected())


async def fields(client, tool, **arguments):
    return (await client.call_tool(tool, arguments)).structured_content


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}], ids=["discovery", "handshake"])
def test_a_check_reports_progress_and_blocks_as_the_command_does(repo, options):
    repo.answers(classification=answers.NEEDS_GUARD)
    steps = []

    async def on_progress(progress, total, message):
        steps.append((progress, message))

    async def conversation(client):
        assert [tool.name for tool in (await client.list_tools()).tools] == ["check", "lint", "report"]
        return await client.call_tool("check", {"plans": [PLAN]}, progress_callback=on_progress)

    result = talk(repo, conversation, **options)
    command = repo.check()
    assert not result.is_error and not command.prompts
    assert (result.structured_content["state"], result.structured_content["blocking"]) == (
        "BLOCKED",
        command.json["blocking"],
    )
    assert answers.REMEDY in result.content[0].text
    assert [number for number, _ in steps] == list(range(1, len(steps) + 1))
    assert sum(message.endswith(": answered") for _, message in steps) == len(repo.server.prompts)


def test_each_call_sees_the_branch_as_it_is_now(repo):
    repo.git("switch", "-qc", "work")

    async def conversation(client):
        assert (await fields(client, "check"))["state"] == "PASSED"
        repo.write("new.py", "def summary(totals):\n    return 1 / len(totals)\n")
        repo.git("add", "new.py")
        quote = {"path": "new.py", "quote": "return 1 / len(totals)", "line": 2}
        repo.answers(review=answers.for_each(answers.unresolved, answers.risk(severity="high", evidence=[quote])))
        return await fields(client, "check")

    assert [blocker["reason"] for blocker in talk(repo, conversation)["blocking"]] == ["code_has_risk"]


def test_a_draft_keeps_its_blockers_under_its_name_and_in_its_conversation_only(repo):
    async def conversation(client):
        repo.answers(classification=hook.FINDS_RISK)
        blocked = await fields(client, "check", text=hook.PLAN)
        assert "in your draft's `text`" in " ".join(blocked["text"].split()) and "`text`" in blocked["next"]["command"]
        blocker = blocked["blocking"][0]
        repo.answers()
        assert (await fields(client, "check", text=f"{hook.PLAN}\nLog it.\n", name="../another one"))["ok"]
        calls = len(repo.server.prompts)
        passed = await fields(client, "check", text=f"{hook.PLAN}\n## Guards\n\n{blocker['paste']}\n")
        assert passed["ok"] and hook.place_in(passed["text"]) == repo.root / "antemortem/add-a-nightly-summary.md"
        assert len(repo.server.prompts) <= calls + 1
        assert not (await fields(client, "check", text=hook.PLAN))["ok"]

    talk(repo, conversation)
    assert talk(repo, lambda client: fields(client, "check", text=f"{hook.PLAN}\nMail it.\n"))["ok"]


def test_lint_and_report_say_what_the_commands_say(repo):
    assert repo.run("run", PLAN).code == 0
    report = PLAN.replace(".md", ".json")
    repo.write("antemortem/bad.md", answers.plan(files=["missing.py"]))

    async def conversation(client):
        linted = await fields(client, "lint", plans=[PLAN, "antemortem/bad.md"])
        return linted, await fields(client, "report", file=report)

    linted, shown = talk(repo, conversation)
    where = f"Checkout: {repo.root}\n\n"
    assert (linted["state"], linted["text"]) == (
        "INVALID",
        where + repo.run("lint", PLAN, "antemortem/bad.md").out.rstrip(),
    )
    assert shown["text"].rstrip() == where + repo.run("report", report).out.rstrip()


def test_bad_calls_get_errors_send_nothing_and_leave_the_server_working(repo):
    outside = repo.write("../private.md", hook.PLAN)
    (repo.root / "link.md").symlink_to(outside)
    repo.write(".env", "A=1")
    calls = [
        *(("check", {"plans": [name]}) for name in (str(outside), "../private.md", "link.md", ".env", "no.md", "\0")),
        ("check", {"base": "no-such-branch"}),
        ("check", {"plans": 7}),
        ("lint", {"plans": []}),
        ("lint", {"plans": [".env"]}),
        ("report", {"file": PLAN}),
        ("report", {"file": "no.json"}),
    ]

    async def conversation(client):
        for tool, arguments in calls:
            result = await client.call_tool(tool, arguments)
            assert result.is_error and "has a bug" not in result.content[0].text, arguments
        assert not repo.server.prompts
        repo.answer = lambda prompt: Fault.BAD_KEY
        return await fields(client, "check", plans=[PLAN])

    assert talk(repo, conversation)["blocking"][0]["reason"] == "not_evaluated"


def test_a_cancelled_check_asks_nothing_more(repo):
    repo.write(".antemortem.toml", "critic = true\n")
    asked, go_on, sound = threading.Event(), threading.Event(), answers.script(classification=answers.NEEDS_GUARD)

    def slow(prompt):
        asked.set()
        go_on.wait(60)
        return sound(prompt)

    repo.answer = slow

    async def conversation(client):
        call = asyncio.ensure_future(fields(client, "check", plans=[PLAN]))
        await asyncio.to_thread(asked.wait, 60)
        call.cancel()
        await asyncio.wait([call])
        assert (await fields(client, "lint", plans=[PLAN]))["ok"]
        go_on.set()
        # Checks take turns, so this one ends after the cancelled one.
        await fields(client, "check", plans=["no.md"])

    talk(repo, conversation)
    assert {prompt.kind for prompt in repo.server.prompts} <= {"classification", "risks"}
    assert "critique" in repo.check().kinds


def test_no_other_command_imports_the_sdk_and_its_absence_is_explained(repo):
    script = "import sys; from antemortem_action.cli import main; {}; sys.exit({})"

    def run(first, then):
        command = [sys.executable, "-c", script.format(first, then)]
        return subprocess.run(command, cwd=repo.root, env=repo.env, capture_output=True, text=True)

    assert run("main(['--help']); main(['mcp', '--help']); main(['check'])", "'mcp' in sys.modules").returncode == 0
    absent = run("sys.modules['mcp'] = None", "main(['mcp'])")
    assert absent.returncode == 2 and "[mcp]" in absent.stderr and not absent.stdout
    assert "\nmcp==" not in (Path(__file__).parents[2] / "requirements/runtime.txt").read_text()


@pytest.mark.parametrize("how", ["closed", "terminated"])
def test_the_server_ends_with_its_client_in_the_middle_of_a_check(repo, how):
    asked = threading.Event()
    repo.answer = lambda prompt: asked.set() or Fault.SILENT
    greeting = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": greeting},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "check", "arguments": {"plans": [PLAN]}}},
    ]
    command = [sys.executable, "-m", "antemortem_action", "mcp"]
    with subprocess.Popen(command, cwd=repo.root, env=repo.env, stdin=subprocess.PIPE, text=True) as server:
        try:
            print(
                *(json.dumps({"jsonrpc": "2.0", **each}) for each in messages), sep="\n", file=server.stdin, flush=True
            )
            assert asked.wait(60)
            if how == "closed":
                server.stdin.close()
            else:
                server.terminate()
            assert server.wait(30) == {"closed": 0, "terminated": 130}[how]
        finally:
            server.kill()


@pytest.mark.parametrize("path", ["notes/diary.md", "customers/acme.md", "secrets/keys.md", "link.md"])
def test_a_named_plan_is_held_to_the_rules_of_any_file(repo, path):
    repo.write(".gitignore", "notes/\n")
    repo.write(".antemortem.toml", 'exclude = ["customers/"]\n')
    repo.write(path.replace("link", "notes/diary"), hook.PLAN)
    (repo.root / "link.md").symlink_to("notes/diary.md")
    result = talk(repo, lambda client: fields(client, "check", plans=[path]))
    assert "so it is not sent" in result["text"] and not repo.server.prompts


@pytest.mark.parametrize("dotfiles", [False, True])
def test_a_server_that_starts_in_the_home_folder_refuses(repo, dotfiles):
    if dotfiles:
        repo.git("init", "-q", repo.env["HOME"])

    async def connected():
        arguments = ["-m", "antemortem_action", "mcp"]
        program = StdioServerParameters(command=sys.executable, args=arguments, env=repo.env, cwd=repo.env["HOME"])
        async with Client(program, read_timeout_seconds=60) as client:
            return await client.call_tool("check", {"text": hook.PLAN})

    result = asyncio.run(connected())
    assert result.is_error and "--repo" in result.content[0].text and not repo.server.prompts


def test_a_reply_names_its_checkout_and_an_argument_chooses_a_worktree(repo):
    repo.answers(classification=answers.NEEDS_GUARD)
    other = repo.root.parent / "other"

    async def conversation(client):
        repo.git("worktree", "add", "-q", "-b", "work", str(other))
        (repo.root / "antemortem").rename(other / "antemortem")
        calls = [{}, {"checkout": str(other)}, {"checkout": str(other), "plans": [PLAN]}, {"checkout": ".."}]
        return [await fields(client, "check", **arguments) for arguments in calls]

    first, chosen, named, foreign = talk(repo, conversation)
    assert first["state"] == "PASSED" and first["text"].startswith(f"Checkout: {repo.root}\n")
    assert {(each["state"], each["checkout"]) for each in (chosen, named)} == {("BLOCKED", str(other))}
    assert "is no checkout of this repository" in foreign["text"]


def test_a_server_for_one_folder_stays_in_that_folder_of_every_checkout(repo):
    repo.write("service/plan.md", answers.plan(files=["app.py"]))
    repo.write("service/app.py", answers.SOURCE)
    repo.commit()
    other = repo.root.parent / "other"
    repo.git("worktree", "add", "-q", "-b", "work", str(other))

    async def conversation(client):
        calls = [(repo.root, PLAN), (other, PLAN), (other / "service", "plan.md")]
        return [await fields(client, "lint", plans=[plan], checkout=str(folder)) for folder, plan in calls]

    results = talk(repo, conversation, "--repo", str(repo.root / "service"))
    assert [each["state"] for each in results] == ["ERROR", "ERROR", "VALID"]


def test_a_check_ends_at_the_timeout_though_git_hangs(repo):
    # This git lasts as long as the server that started it.
    repo.write("../bin/git", "#!/bin/sh\nwhile kill -0 $PPID; do sleep 1; done\n").chmod(0o755)
    repo.env["PATH"] = f"{repo.root.parent}/bin:{repo.env['PATH']}"
    result = talk(repo, lambda client: fields(client, "check"), "--timeout", "0.1")
    assert result["state"] == "ERROR" and "`timeout`" in result["text"]


def test_a_draft_that_the_hook_has_analysed_costs_nothing(repo):
    repo.answers(classification=hook.FINDS_RISK)
    assert repo.spawn("hook", "claude", "--provider=anthropic", stdin=hook.event(repo)).kinds
    calls = len(repo.server.prompts)
    result = talk(repo, lambda client: fields(client, "check", text=hook.PLAN))
    assert hook.RISK in result["text"] and not result["ok"] and len(repo.server.prompts) == calls
