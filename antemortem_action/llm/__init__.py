"""Models behind providers: one module for each wire protocol, on one transport and one retry policy."""

from collections.abc import Mapping

from antemortem_action.llm.choice import ModelChoice, resolve, secrets
from antemortem_action.llm.model import HttpModel
from antemortem_action.llm.probe import Ping, ping
from antemortem_action.llm.providers import PROVIDERS
from antemortem_action.ports import Model

__all__ = ["PROVIDERS", "ModelChoice", "Ping", "connect", "ping", "secrets"]


def connect(choice: ModelChoice, env: Mapping[str, str]) -> Model:
    """The chosen model. Nothing is sent, and no HTTP library is loaded, before its first `ask`."""
    return HttpModel(resolve(choice, env), env)
