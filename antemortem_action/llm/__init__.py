"""Models behind HTTP APIs.

`choice`, `address` and `auth` make an `endpoint`. The `client` sends a request to it in one of the protocols of `wire`,
over `http`, under one `retry` policy. `rejections` says what an error means.
"""

from collections.abc import Mapping

from antemortem_action.llm.auth import secrets
from antemortem_action.llm.choice import ModelChoice
from antemortem_action.llm.endpoint import resolve
from antemortem_action.llm.model import HttpModel
from antemortem_action.llm.providers import PROVIDERS
from antemortem_action.ports import Model

__all__ = ["PROVIDERS", "ModelChoice", "connect", "secrets"]


def connect(choice: ModelChoice, env: Mapping[str, str], no_key_hint: str = "") -> Model:
    """The chosen model. Nothing is sent, and no HTTP library is loaded, before its first `ask`."""
    return HttpModel(resolve(choice, env), env, no_key_hint)
