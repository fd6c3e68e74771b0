"""The `claude-cli` provider: Claude Code as a bare model."""

import json
from collections.abc import Iterator
from pathlib import Path

from antemortem_action.local.cli_model import CliModel, Event, Launch, write_text
from antemortem_action.ports import Call, Request, Usage

# The user's settings are read for their login and model. Safe mode leaves out their instructions, hooks and plugins.
_BARE = (
    "--print",
    "--safe-mode",
    "--setting-sources=user",
    "--tools=",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
    "--permission-mode=dontAsk",
)
# Claude Code retries even a key that is refused, and doubles the wait each time.
_RETRIES = "5"
# How the variables begin that say where a request goes, and with whose login.
_ROUTE = ("ANTHROPIC_", "CLAUDE_CODE_USE_", "AWS_", "CLOUD_ML_")
_EVENTS = ("--output-format=stream-json", "--verbose", "--include-partial-messages")


class ClaudeCli(CliModel):
    provider = "claude-cli"
    program = "claude"
    tested_version = "2.1.358"

    def _launch(self, request: Request, folder: Path) -> Launch:
        choice = self._choice
        # Without the first, `@path` in a prompt sends that file, even with no tools.
        variables = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}
        if self._env.get("CLAUDECODE"):
            # The Claude Code that started us has put its project's gateway before the user's, and so must this one.
            variables |= {name: value for name, value in self._env.items() if name.startswith(_ROUTE)}
        if choice.base_url:
            variables["ANTHROPIC_BASE_URL"] = choice.base_url
        if choice.max_tokens:
            variables["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(choice.max_tokens)
        # The user's settings come before the environment, and these settings come before the user's.
        settings = write_text(folder / "settings.json", json.dumps({"env": variables, "disableAllHooks": True}))
        # The system prompt is the only part whose cache the processes can share.
        system = write_text(folder / "system.md", "\n".join([request.system, *request.prefix]))
        values = {
            "settings": settings,
            "system-prompt-file": system,
            "json-schema": json.dumps(request.schema),
            "model": choice.model,
            "effort": choice.effort,
        }
        flags = [f"--{name}={value}" for name, value in values.items() if value]
        env = {"CLAUDE_CODE_MAX_RETRIES": _RETRIES, **self._env, **variables}
        return Launch([*_BARE, *_EVENTS, *flags], env, request.task)

    def _answer(self, events: Iterator[Event], call: Call) -> str:
        event = _next_of(events, "stream_event", "result")
        if event["type"] == "stream_event":
            if call.on_cached:
                call.on_cached()
            event = _next_of(events, "result")
        tokens = event.get("usage", {})
        names = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
        call.on_usage(Usage(*(tokens.get(name, 0) for name in names)))
        if event.get("is_error"):
            raise self._failure(event.get("result") or " ".join(event.get("errors", [])) or event["subtype"])
        if answer := event.get("structured_output"):
            return json.dumps(answer)
        return str(event.get("result", ""))


def _next_of(events: Iterator[Event], *types: str) -> Event:
    return next(event for event in events if event.get("type") in types)
