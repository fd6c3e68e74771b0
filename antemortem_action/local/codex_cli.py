"""The `codex-cli` provider: Codex as a bare model."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from antemortem_action.errors import SetupError
from antemortem_action.local.cli_model import CliChoice, CliModel, Event, Launch, write_text
from antemortem_action.ports import Call, Request, Usage

_BARE = ("--ephemeral", "--ignore-user-config", "--ignore-rules", "--skip-git-repo-check")
# The JavaScript tool cannot be taken off the model's list, but without `code_mode_host` it runs nothing.
_FEATURES_OFF = (
    "apps",
    "code_mode_host",
    "goals",
    "hooks",
    "image_generation",
    "plugins",
    "shell_snapshot",
    "shell_tool",
    "sleep_tool",
    "unbounded_connection_retries",
    "unified_exec",
    "view_image",
)
_CONFIG = {
    "agents.enabled": False,
    "approval_policy": "never",
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "project_doc_max_bytes": 0,
    # `apply_patch` stays. In the read-only sandbox, its errors would confirm a guess at a line of any file.
    "default_permissions": "antemortem",
    "permissions": {"antemortem": {"filesystem": {":root": "deny"}}},
    "skills.include_instructions": False,
    "web_search": "disabled",
    **{f"features.{name}": False for name in _FEATURES_OFF},
}
# What is taken from the user's config: where requests go, how to log in there, and what else may be sent.
_KEPT = (
    "model",
    "model_provider",
    "openai_base_url",
    "chatgpt_base_url",
    "cli_auth_credentials_store",
    "analytics",
    "check_for_update_on_startup",
)
# No setting keeps `$name` in a prompt from sending the skill of that name, so no untrusted text goes in the prompt.
_PROMPT = "Do the task at the end of your instructions."


class CodexCli(CliModel):
    provider = "codex-cli"
    program = "codex"
    tested_version = "0.177.4"

    def __init__(self, choice: CliChoice, env: Mapping[str, str]) -> None:
        if choice.max_tokens:
            raise SetupError("Codex has no setting for the longest answer.", "Leave out `max-tokens`.")
        super().__init__(choice, env)

    def _launch(self, request: Request, folder: Path) -> Launch:
        usual, env = self._usual_config(), dict(self._env)
        config = {name: usual[name] for name in _KEPT if name in usual} | _CONFIG
        if url := self._choice.base_url:
            config["model_provider"] = "antemortem"
            provider = {"name": "antemortem", "base_url": url, "env_key": "OPENAI_API_KEY"}
        else:
            provider = usual.get("model_providers", {}).get(usual.get("model_provider"))
        if provider:
            config["model_providers"] = {config["model_provider"]: _without_secrets(provider, env)}
        if self._choice.model:
            config["model"] = self._choice.model
        config["model_reasoning_effort"] = self._choice.effort or "medium"
        instructions = "\n".join([request.system, *request.prefix, request.task])
        config["model_instructions_file"] = str(write_text(folder / "instructions.md", instructions))
        schema = write_text(folder / "schema.json", json.dumps(request.schema))
        settings = [f"--config={name}={_toml(value)}" for name, value in config.items()]
        return Launch(["exec", *_BARE, "--json", f"--output-schema={schema}", *settings, "-"], env, _PROMPT)

    def _answer(self, events: Iterator[Event], call: Call) -> str:
        if call.on_cached:
            call.on_cached()
        text = ""
        while (event := next(events)).get("type") not in ("turn.completed", "turn.failed"):
            if event.get("type") == "item.completed" and event["item"]["type"] == "agent_message":
                text = event["item"]["text"]
        if event["type"] == "turn.failed":
            raise self._failure(event["error"]["message"])
        tokens = event["usage"]
        read, written = tokens.get("cached_input_tokens", 0), tokens.get("cache_write_input_tokens", 0)
        call.on_usage(Usage(tokens["input_tokens"] - read - written, read, written, tokens["output_tokens"]))
        return text

    def _usual_config(self) -> dict[str, Any]:
        import tomllib

        file = Path(self._env.get("CODEX_HOME") or Path.home() / ".codex", "config.toml")
        try:
            return tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except FileNotFoundError:
            return {}
        except (OSError, ValueError) as error:
            raise SetupError(f"{file} cannot be read: {error}.", "Correct it: it says where Codex sends.") from error


def _without_secrets(provider: Mapping[str, Any], env: dict[str, str]) -> dict[str, Any]:
    """A provider's settings, with its token and headers moved to `env`: other users can read a command line."""
    settings = dict(provider)
    if token := settings.pop("experimental_bearer_token", None):
        settings["env_key"] = "ANTEMORTEM_CODEX_TOKEN"
        env["ANTEMORTEM_CODEX_TOKEN"] = token
    for number, (name, value) in enumerate(settings.pop("http_headers", {}).items()):
        variable = f"ANTEMORTEM_CODEX_HEADER_{number}"
        settings["env_http_headers"] = {name: variable, **settings.get("env_http_headers", {})}
        env[variable] = value
    return settings


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(name)} = {_toml(each)}" for name, each in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
