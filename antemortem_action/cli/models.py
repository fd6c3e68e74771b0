"""From the flags and the user's config to a model."""

import os
from collections.abc import Mapping
from pathlib import Path

from antemortem_action.cli.options import ModelFlags
from antemortem_action.cli.project import preferences, user_config
from antemortem_action.errors import SetupError
from antemortem_action.local.agent import AgentModel
from antemortem_action.local.claude_cli import ClaudeCli
from antemortem_action.local.cli_model import CliChoice, CliModel
from antemortem_action.local.codex_cli import CodexCli
from antemortem_action.ports import Model

_CLIS: Mapping[str, type[CliModel]] = {cli.provider: cli for cli in (ClaudeCli, CodexCli)}


def choose_model(flags: ModelFlags, state: Path) -> Model:
    """The model that the flags name, or else the user's config, whose model goes with its own provider only."""
    usual = preferences()
    provider = (flags["provider"] or usual.provider or "").strip().lower()
    model = flags["model"] or (usual.model if (usual.provider or provider).lower() == provider else None)
    max_tokens, effort = flags["max_tokens"] or usual.max_tokens, flags["effort"] or usual.effort
    if provider == "agent":
        return AgentModel(state / "requests", model)
    if provider in _CLIS:
        if flags.get("max_cost") is not None or flags.get("max_run_cost") is not None:
            raise SetupError(
                f"A limit in USD cannot be applied to {provider}, whose price depends on its login.",
                "Leave out --max-cost and --max-run-cost: then a budget of tokens applies.",
            )
        return _CLIS[provider](CliChoice(model, flags["base_url"], max_tokens, effort), os.environ)
    from antemortem_action.llm import PROVIDERS, ModelChoice, connect

    if provider and provider not in PROVIDERS:
        where = "--provider" if flags["provider"] else user_config()
        raise SetupError(f"{where} names no known provider.", f"Use {', '.join([*PROVIDERS, *_CLIS])} or agent.")
    choice = ModelChoice(provider, model, flags["base_url"], None, max_tokens, effort)
    return connect(choice, os.environ, _no_key_hint())


def why_unavailable(model: Model) -> str:
    if isinstance(model, CliModel):
        return f"`{model.program}` is not on the PATH."
    return f"No key is set: set one, or use `--provider agent`. {_no_key_hint()}".strip()


def _no_key_hint() -> str:
    """A sentence that names the coding agents that are installed here, if there are any."""
    installed = " or ".join(f"`--provider {name}`" for name, cli in _CLIS.items() if cli.find(os.environ))
    return f"A coding agent is installed here: {installed} asks it, with its own login." if installed else ""
