"""The real Claude Code and Codex, and a loopback server that plays their model.

The programs come from the folder that `.ci/agents` prints, named in ANTEMORTEM_TEST_AGENTS, and never from the PATH:
a developer's own copy has their login.
"""

import json
import os
import shutil
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import pytest

from antemortem_action.ports import Usage
from tests.support.fake_model.faults import Raw
from tests.support.fake_model.server import Handler, Loopback, Prompt
from tests.support.fake_model.wire import Answer, Anthropic, Responses

KEY = "made-up-key-0123456789"
USAGE = Usage(input=100, cache_read=20, cache_write=3, output=7)
_CALL_NUMBERS = count()


@dataclass
class ToolCall:
    """A model's answer that calls a tool. `given` is text for a tool of Codex that takes no JSON."""

    name: str
    given: dict | str = field(default_factory=dict)


class AgentServer(Loopback):
    """`answer(prompt)` returns a dict (the structured answer), a str, a `ToolCall` or a `Raw`.

    It is also the programs' proxy, which lets nothing through and lists in `outside` where they tried to go.
    """

    def __init__(self, answer):
        super().__init__(_Handler)
        self.answer = answer
        self.prompts = []
        self.outside = []

    @property
    def sent(self):
        return json.dumps([prompt.body for prompt in self.prompts])


def environment(repo, server):
    """The whole environment of the product and the programs: an empty home, a made-up key, and only this server."""
    if not (programs := os.environ.get("ANTEMORTEM_TEST_AGENTS")):
        pytest.skip("Set ANTEMORTEM_TEST_AGENTS to the folder that .ci/agents prints.")
    home = Path(repo.env["HOME"])
    (home / ".codex").mkdir(exist_ok=True)
    (home / ".codex/config.toml").write_text(_CODEX_CONFIG.format(url=server.url))
    return repo.env | {
        "PATH": f"{programs}:{only_git(home)}",
        "ANTHROPIC_API_KEY": KEY,
        "ANTHROPIC_BASE_URL": server.url,
        "LOOPBACK_KEY": KEY,
        "HTTPS_PROXY": server.url,
        "NO_PROXY": "127.0.0.1",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
    }


def only_git(home):
    """A folder for the PATH that holds git and a shell, and so no agent."""
    folder = home / "bin"
    if not folder.exists():
        folder.mkdir()
        for name in ("git", "sh", "bash"):
            (folder / name).symlink_to(shutil.which(name))
    return folder


_CODEX_CONFIG = """\
model_provider = "loopback"
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.loopback]
name = "loopback"
base_url = "{url}/v1"
env_key = "LOOPBACK_KEY"
request_max_retries = 0
stream_max_retries = 0
"""


class _Handler(Handler):
    def do_CONNECT(self):
        self.server.outside.append(self.path)
        self.send(Raw(403))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        wire = {"/v1/messages": Anthropic(), "/v1/responses": Responses()}.get(self.path.partition("?")[0])
        if wire is None:
            self.send(Raw(404))
            return
        texts = list(_texts([body.get(part) for part in ("system", "instructions", "messages", "input")]))
        task = next((text for text in reversed(texts) if "\nAnswer kind: " in text), texts[-1])
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.prompts.append(prompt := Prompt(wire.name, self.path, headers, body, "\n".join(texts), task))
        prompt.connection = self.connection
        answer = self.server.answer(prompt)
        if isinstance(answer, dict) and wire.name == "anthropic":
            answer = ToolCall("StructuredOutput", _completed(answer, body["tools"][0]["input_schema"]))
        if not isinstance(answer, Raw):
            events = _claude_events(answer) if wire.name == "anthropic" else _codex_events(answer)
            answer = Raw(200, b"".join(map(wire.frame, events)), {"content-type": wire.media_type})
        self.send(answer)

    do_GET = do_POST


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each)
    elif isinstance(value, dict):
        yield from _texts([value.get(name) for name in ("text", "content", "output")])


def _completed(value, schema):
    """A scripted answer with a blank for each field that it leaves out, since Claude Code validates it."""
    if "properties" in schema:
        return {name: _completed((value or {}).get(name), each) for name, each in schema["properties"].items()}
    if "items" in schema:
        return [_completed(each, schema["items"]) for each in value or ()]
    if value is not None:
        return value
    return schema["enum"][0] if "enum" in schema else {"string": "", "boolean": False}.get(schema["type"], 0)


def _claude_events(answer):
    if isinstance(answer, str):
        return [event for event, _ in Anthropic().events(Answer(answer, USAGE, "claude-opus-5-6"))]
    number = next(_CALL_NUMBERS)
    opening, *_, closing, end = _claude_events("")
    opening["message"]["id"] = f"msg_call_{number}"
    closing["delta"]["stop_reason"] = "tool_use"
    block = {"type": "tool_use", "id": f"toolu_{number}", "name": answer.name, "input": {}}
    delta = {"type": "input_json_delta", "partial_json": json.dumps(answer.given)}
    return [
        opening,
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        closing,
        end,
    ]


def _codex_events(answer):
    if not isinstance(answer, ToolCall):
        text = answer if isinstance(answer, str) else json.dumps(answer)
        return [event for event, _ in Responses().events(Answer(text, USAGE, "gpt"))]
    item = {"call_id": f"call_{next(_CALL_NUMBERS)}", "name": answer.name}
    if isinstance(answer.given, str):
        item |= {"type": "custom_tool_call", "input": answer.given}
    else:
        item |= {"type": "function_call", "arguments": json.dumps(answer.given)}
    opening, *_, end = _codex_events("")
    return [opening, {"type": "response.output_item.done", "output_index": 0, "item": item}, end]
