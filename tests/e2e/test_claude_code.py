"""The hook and the MCP server inside the real Claude Code. A script plays its model, and this test its user."""

import json
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from antemortem_action import limits
from tests.support import answers, coding_agents
from tests.support.coding_agents import AgentServer, ToolCall
from tests.support.fake_model.faults import Raw
from tests.support.hook import FINDS_RISK, PLAN, RISK, place_in, with_offered_guard

pytestmark = pytest.mark.real


class Conversation:
    """`agent` is a generator that yields the model's tool calls, and is sent the newest message's text after each."""

    def __init__(self, repo):
        self.repo = repo
        self.server = AgentServer(self._answer)
        self.plans_shown = []
        self.events = []
        self._agent = None

    @property
    def notices(self):
        return json.dumps([event for event in self.events if event["type"] == "system" and event["subtype"] != "init"])

    @property
    def kinds(self):
        return [prompt.kind for prompt in self.server.prompts if "\nAnswer kind: " in prompt.task]

    def run(self, agent, *flags, mode="plan"):
        self._agent, self._started = agent, False
        streams = ["--input-format=stream-json", "--output-format=stream-json", "--verbose"]
        command = ["claude", "--print", f"--permission-mode={mode}", "--permission-prompt-tool=stdio", *streams, *flags]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, cwd=self.repo.root, env=self.repo.env, text=True, **pipes) as claude:
            stop = threading.Timer(120, claude.kill)
            stop.start()
            _send(claude, {"type": "user", "message": {"role": "user", "content": "Add a nightly summary."}})
            for event in map(json.loads, claude.stdout):
                self.events.append(event)
                if event["type"] == "control_request":
                    self._approve(claude, event)
                elif event["type"] == "result":
                    claude.stdin.close()
            stop.cancel()
        assert claude.returncode == 0 and self.server.outside == []

    def _approve(self, claude, event):
        request = event["request"]
        if request["tool_name"] == "ExitPlanMode":
            self.plans_shown.append(request["input"]["plan"])
        answer = {"behavior": "allow", "updatedInput": request["input"]}
        response = {"subtype": "success", "request_id": event["request_id"], "response": answer}
        _send(claude, {"type": "control_response", "response": response})

    def _answer(self, prompt):
        if "\nAnswer kind: " in prompt.task:
            return self.repo.answer(prompt)
        self.told = prompt.text
        results = [
            block["content"]
            for message in prompt.body["messages"]
            for block in message["content"]
            if isinstance(block, dict) and block["type"] == "tool_result"
        ]
        if not results:
            self.plan_file = "".join(re.findall(r"/\S+/plans/\S+\.md", prompt.text)[:1])
        try:
            return self._agent.send(results[-1] if results else None)
        except StopIteration:
            return "Done."

    def submit(self, plan):
        yield ToolCall("Write", {"file_path": self.plan_file, "content": plan})
        return (yield ToolCall("ExitPlanMode"))


def _send(process, message):
    process.stdin.write(json.dumps(message) + "\n")
    process.stdin.flush()


@pytest.fixture
def claude(repo):
    conversation = Conversation(repo)
    with conversation.server:
        repo.env = coding_agents.environment(repo, conversation.server)
        # Claude Code is logged in, and antemortem has no key.
        del repo.env["ANTHROPIC_API_KEY"]
        repo.write("../.claude/settings.json", json.dumps({"apiKeyHelper": f"echo {coding_agents.KEY}"}))
        yield conversation


def test_with_no_key_a_blocked_plan_goes_back_and_the_user_sees_only_its_revision(repo, claude):
    assert "claude-cli would check" in repo.run("hook", "install", "claude").out
    repo.answers(classification=FINDS_RISK)
    denials = []

    def agent():
        denials.append((yield from claude.submit(PLAN)))
        yield from claude.submit(with_offered_guard(denials[0]))

    claude.run(agent())
    assert RISK in denials[0] and "app.py:7" in denials[0]
    assert claude.plans_shown == [with_offered_guard(denials[0])]
    assert claude.kinds.count("classification") == 1 and claude.kinds.count("risks") == 4
    assert "sent the plan back" in claude.notices and "nothing blocks this plan" in claude.notices
    assert "antemortem" in claude.events[0]["skills"]
    assert not list(Path(repo.env["HOME"]).glob(".cache/antemortem/conversations/claude-*"))


def test_an_approved_plan_is_committed_with_the_code_and_a_broken_guard_is_red(repo, claude):
    (repo.root / "antemortem/summary.md").unlink()
    repo.commit()
    repo.run("hook", "install", "claude")
    repo.answers(classification=FINDS_RISK, review=answers.for_each(answers.real))

    def agent():
        plan = with_offered_guard((yield from claude.submit(PLAN)))
        assert repo.git("status", "--porcelain") == ""
        yield from claude.submit(plan)
        yield ToolCall("Write", {"file_path": str(place_in(claude.told)), "content": plan})
        yield ToolCall("Write", {"file_path": str(repo.root / "nightly.py"), "content": "app.ratio(1, 0)\n"})
        commit = "git switch -c summary && git add -A && git commit -m 'Add a nightly summary'"
        yield ToolCall("Bash", {"command": commit})

    claude.run(agent())
    assert repo.git("show", "--name-only", "--format=").split() == ["antemortem/add-a-nightly-summary.md", "nightly.py"]
    before = len(claude.kinds)
    checked = repo.spawn("check", "--provider", "claude-cli", "--json")
    assert (checked.code, checked.reasons) == (4, {"guard_not_kept"})
    assert claude.kinds[before:] == ["review"] and claude.kinds.count("classification") == 1


@pytest.mark.parametrize("where", ["shell", "user", "project"])
def test_a_plan_is_checked_through_claude_code_s_own_gateway(repo, claude, where):
    gateway = {"ANTHROPIC_BASE_URL": claude.server.url, "ANTHROPIC_AUTH_TOKEN": "made-up-token"}
    other = {"ANTHROPIC_BASE_URL": f"{claude.server.url}/other", "ANTHROPIC_AUTH_TOKEN": "another-token"}
    if where == "project":
        repo.write("../.claude/settings.json", json.dumps({"env": other}))
        repo.write(".claude/settings.local.json", json.dumps({"env": gateway}))
    else:
        gateway["CLAUDE_CODE_USE_GATEWAY"] = "1"
        repo.write("../.claude/settings.json", json.dumps({"env": gateway if where == "user" else {}}))
        repo.env |= {"ANTHROPIC_API_KEY": "stray-key", **(gateway if where == "shell" else other)}
    repo.run("hook", "install", "claude")
    claude.run(claude.submit(PLAN))
    assert "nothing blocks this plan" in claude.notices and "classification" in claude.kinds
    logins = {(each.headers.get("authorization"), each.headers.get("x-api-key")) for each in claude.server.prompts}
    assert logins == {("Bearer made-up-token", None)}


@pytest.mark.parametrize("where", ["shell", "user"])
def test_an_oauth_token_reaches_the_hook_only_from_the_user_s_settings(repo, claude, where):
    token = {"CLAUDE_CODE_OAUTH_TOKEN": "made-up-token"}
    repo.env |= token if where == "shell" else {}
    repo.write("../.claude/settings.json", json.dumps({"env": token if where == "user" else {}}))
    repo.run("hook", "install", "claude")
    claude.run(claude.submit(PLAN))
    assert ("NOT CHECKED" if where == "shell" else "nothing blocks this plan") in claude.notices


def test_an_agent_that_will_not_revise_reaches_the_user_with_a_warning(repo, claude):
    repo.run("hook", "install", "claude")
    repo.answers(classification=FINDS_RISK)

    def agent():
        for _ in range(limits.HOOK_DENIALS + 1):
            yield from claude.submit(PLAN)

    claude.run(agent())
    assert claude.plans_shown == [PLAN] and "STILL BLOCKED" in claude.notices


@pytest.mark.parametrize("failure", ["refusal", "timeout"])
def test_a_failure_is_shown_and_the_plan_goes_on(repo, claude, failure):
    repo.run("hook", "install", "claude", *(["--timeout", "2"] if failure == "timeout" else []))
    refusal = Raw(400, {"error": {"type": "invalid_request_error", "message": "refusal"}})
    repo.answer = lambda prompt: refusal if failure == "refusal" or claude.server.stopping.wait() else None
    claude.run(claude.submit(PLAN))
    assert claude.plans_shown == [PLAN] and "NOT CHECKED" in claude.notices and failure in claude.notices


def test_a_hook_whose_program_is_gone_is_no_trap(repo, claude):
    repo.run("hook", "install", "claude", "--scope", "project")
    claude.run(claude.submit(PLAN), "--include-hook-events")
    assert claude.plans_shown == [PLAN] and "not found" in claude.notices


def test_once_removed_the_hook_asks_nothing(repo, claude):
    repo.run("hook", "install", "claude")
    repo.run("hook", "uninstall", "claude")
    claude.run(claude.submit(PLAN))
    assert claude.plans_shown == [PLAN] and claude.kinds == []


def test_claude_code_checks_a_draft_through_the_mcp_server_with_the_project_s_login(repo, claude):
    repo.write("../.claude/settings.json", json.dumps({"env": {"ANTHROPIC_AUTH_TOKEN": "another-token"}}))
    repo.write(".claude/settings.local.json", json.dumps({"env": {"ANTHROPIC_AUTH_TOKEN": "made-up-token"}}))
    program = [sys.executable, "-m", "antemortem_action", "mcp", "--provider", "claude-cli"]
    subprocess.run(["claude", "mcp", "add", "antemortem", "--", *program], cwd=repo.root, env=repo.env, check=True)
    repo.answers(classification=FINDS_RISK)
    results = []

    def agent():
        results.append((yield ToolCall("mcp__antemortem__check", {"text": PLAN})))

    claude.run(agent(), mode="manual")
    assert all(part in str(results) for part in ("BLOCKED", RISK, answers.REMEDY))
    assert {each.headers["authorization"] for each in claude.server.prompts} == {"Bearer made-up-token"}
