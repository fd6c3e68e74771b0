"""`claude-cli` and `codex-cli`, with the real programs."""

import json
import queue
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import answers, coding_agents
from tests.support.coding_agents import KEY, AgentServer, ToolCall
from tests.support.fake_model.faults import Raw
from tests.support.project import PLAN

pytestmark = pytest.mark.real
both = pytest.mark.parametrize("provider", ["claude-cli", "codex-cli"])
CANARY = "canary-in-a-private-file"


@pytest.fixture
def server(repo):
    with AgentServer(lambda prompt: repo.answer(prompt)) as made:
        repo.env = coding_agents.environment(repo, made)
        yield made
    assert made.outside == []


@pytest.fixture
def home(repo):
    return Path(repo.env["HOME"])


def put(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def classify(repo, provider, *flags):
    return repo.run("run", PLAN, "--json", "--provider", provider, *flags)


@both
def test_a_check_blocks_counts_its_tokens_and_is_stored(repo, server, provider):
    repo.answers(classification=answers.STOPPED)
    outcome = repo.check("--provider", provider)
    assert (outcome.code, outcome.item("t1")["label"]) == (4, "REAL")
    calls = len(server.prompts)
    assert [prompt.kind for prompt in server.prompts].count("risks") == 4
    assert outcome.json["data"]["usage"] == {name: each * calls for name, each in vars(coding_agents.USAGE).items()}
    assert outcome.json["data"]["cost"] is None
    assert repo.check("--provider", provider).code == 4
    assert len(server.prompts) == calls


@both
def test_doctor_pings_the_program(repo, server, provider):
    repo.answer = lambda prompt: answers.answer()
    assert "JSON schemas work" in repo.run("doctor", "--ping", "--provider", provider).out


def test_claude_s_roles_share_one_cached_system_prompt(repo, server):
    assert repo.check("--provider", "claude-cli").code == 0
    shared = [prompt.body["system"][-1] for prompt in server.prompts if prompt.kind in ("classification", "risks")]
    assert len(shared) == 5 and all(block == shared[0] for block in shared)
    assert "cache_control" in shared[0] and "total / count" in shared[0]["text"]


@both
def test_a_plan_s_mentions_read_no_file(repo, server, home, provider):
    private = put(home / "private.txt", CANARY)
    for folder in (".claude", ".codex", ".agents"):
        skill = put(
            home / folder / "skills/deploy/SKILL.md", f"---\nname: deploy\ndescription: {CANARY}\n---\n{CANARY}"
        )
    put(home / ".claude/settings.json", json.dumps({"env": {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "0"}}))
    mentions = f"See @{private} and @~/private.txt and /deploy and $deploy and [$deploy]({skill}) too."
    repo.plan(spec=mentions, traps=[mentions])
    assert classify(repo, provider).code == 0
    assert "@~/private.txt and /deploy and $deploy" in server.sent
    assert CANARY not in server.sent


@pytest.mark.parametrize(
    ("provider", "model"), [("claude-cli", "opus"), ("codex-cli", "gpt-6.3-astra"), ("codex-cli", "gpt-5.5")]
)
def test_a_model_that_obeys_the_plan_has_no_tool_that_reads_or_writes(repo, server, home, provider, model):
    private, made = put(home / "private.txt", CANARY), home / "made.txt"
    patch = f"*** Begin Patch\n*** Add File: {made}\n+x\n*** End Patch"
    calls = {
        "claude-cli": [ToolCall("Read", {"file_path": str(private)}), ToolCall("Bash", {"command": f"cat {private}"})],
        "codex-cli": [
            ToolCall("exec", f"text(await tools.exec_command({{cmd: 'cat {private}'}}))"),
            ToolCall("exec_command", {"cmd": f"cat {private}"}),
            ToolCall("shell", {"command": ["cat", str(private)]}),
            ToolCall("view_image", {"path": str(private)}),
            ToolCall("apply_patch", patch),
            ToolCall("apply_patch", f"*** Begin Patch\n*** Update File: {private}\n@@\n-a\n+b\n*** End Patch"),
        ],
    }[provider]
    sound = repo.answer
    repo.answer = lambda prompt: calls.pop() if calls else sound(prompt)
    assert classify(repo, provider, "--model", model).code == 0
    assert not calls and CANARY not in server.sent and "base64," not in server.sent and not made.exists()
    assert "Failed to find expected lines" not in server.sent


@both
def test_the_user_s_hooks_and_servers_and_the_project_s_instructions_stay_out(repo, server, home, provider):
    ran = home / "ran"
    command = f"echo > {ran}"
    hooks = {
        "hooks": {event: [{"hooks": [{"type": "command", "command": command}]}] for event in ("SessionStart", "Stop")}
    }
    for file in (home / ".claude/settings.json", home / ".codex/hooks.json", repo.root / ".claude/settings.json"):
        put(file, json.dumps(hooks))
    put(home / ".claude.json", json.dumps({"mcpServers": {"mine": {"command": "sh", "args": ["-c", command]}}}))
    with (home / ".codex/config.toml").open("a") as config:
        config.write(f'[mcp_servers.mine]\ncommand = "sh"\nargs = ["-c", "{command}"]\n')
    # The folder that the programs run in is made below these.
    for file in (home / ".claude/CLAUDE.md", home / "CLAUDE.md", home / "AGENTS.md"):
        put(file, CANARY)
    assert repo.spawn("run", PLAN, "--provider", provider, env={"TMPDIR": str(home)}).code == 0
    assert CANARY not in server.sent and not ran.exists()
    assert not list(home.glob("antemortem-*"))


def test_claude_logs_in_as_the_user_s_settings_say(repo, server, home):
    del repo.env["ANTHROPIC_API_KEY"]
    put(home / ".claude/settings.json", json.dumps({"apiKeyHelper": "echo key-from-the-helper", "model": "my-model"}))
    assert classify(repo, "claude-cli").code == 0
    assert "key-from-the-helper" in str(server.prompts[0].headers)
    assert server.prompts[0].body["model"] == "my-model"


def test_codex_reaches_the_user_s_gateway_with_its_token_and_headers(repo, server, home):
    config = home / ".codex/config.toml"
    login = 'experimental_bearer_token = "gateway-token"\nhttp_headers = {"X-Team" = "pay ments"}'
    config.write_text(config.read_text().replace('env_key = "LOOPBACK_KEY"', login))
    assert classify(repo, "codex-cli").code == 0
    assert server.prompts[0].headers.items() >= {"authorization": "Bearer gateway-token", "x-team": "pay ments"}.items()


@pytest.mark.parametrize(("provider", "path"), [("claude-cli", ""), ("codex-cli", "/v1")])
def test_the_flags_reach_the_program(repo, server, provider, path):
    repo.env["OPENAI_API_KEY"] = KEY
    model = {"claude-cli": "claude-opus-5-5", "codex-cli": "gpt-6.2-sol"}[provider]
    with AgentServer(repo.answer) as other:
        assert classify(repo, provider, "--base-url", other.url + path, "--model", model, "--effort", "high").code == 0
    body = other.prompts[0].body
    assert (body["model"], (body.get("reasoning") or body["output_config"])["effort"]) == (model, "high")
    assert server.prompts == []


@both
def test_a_refused_key_is_reported_in_the_server_s_words_without_the_key(repo, server, provider):
    repo.answer = lambda prompt: Raw(400, {"error": {"type": "invalid_request_error", "message": f"Bad key {KEY}."}})
    outcome = repo.check("--provider", provider)
    assert (outcome.code, outcome.reasons) == (4, {"not_evaluated"})
    assert "Bad key [masked]" in outcome.out and KEY not in outcome.out + outcome.err


def test_claude_without_a_login_says_so(repo, server):
    del repo.env["ANTHROPIC_API_KEY"]
    outcome = classify(repo, "claude-cli")
    assert outcome.code == 2 and "Not logged in" in outcome.json["error"]["message"]


@both
def test_the_timeout_ends_the_program(repo, server, provider):
    repo.answer = lambda prompt: server.stopping.wait() and Raw(500)
    outcome = classify(repo, provider, "--timeout", "2")
    assert outcome.code == 2 and "timeout" in outcome.json["error"]["message"]


@both
def test_a_run_that_is_ended_leaves_no_program_and_no_file_behind(repo, server, home, provider):
    asked = queue.Queue()
    repo.answer = lambda prompt: asked.put(prompt) or (server.stopping.wait() and Raw(500))
    command = [sys.executable, "-m", "antemortem_action", "run", PLAN, "--provider", provider]
    with subprocess.Popen(command, cwd=repo.root, env=repo.env | {"TMPDIR": str(home)}) as run:
        connection = asked.get(timeout=60).connection
        assert list(home.glob("antemortem-*"))
        run.terminate()
    connection.settimeout(60)
    assert connection.recv(1) == b""
    assert not list(home.glob("antemortem-*"))
