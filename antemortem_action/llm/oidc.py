"""Keyless login: GitHub's identity token for the job, exchanged for a provider's short-lived access token."""

import re
import threading
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from antemortem_action.llm.auth import OAUTH_BETA
from antemortem_action.llm.endpoint import Endpoint
from antemortem_action.llm.http import Transport
from antemortem_action.llm.redact import Redactor
from antemortem_action.llm.rejections import Rejected, transient_failure
from antemortem_action.llm.retry import Fatal

AUDIENCES = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
OPENAI_TOKEN_URL = "https://auth.openai.com/oauth/token"
REFRESH_MARGIN = 120.0

_PERMIT = "Give the job the permission `id-token: write`."
_TRUST = "Check the federation variables, and that the provider's rule trusts this repository and audience."


class OidcLogin:
    def __init__(self, endpoint: Endpoint, env: Mapping[str, str], transport: Transport, secrets: Redactor) -> None:
        self._endpoint = endpoint
        self._env = {name: value.strip() for name, value in env.items() if value.strip()}
        self._transport = transport
        self._secrets = secrets
        self._token = ""
        self._refresh_at = 0.0
        self._lock = threading.Lock()

    def token(self, deadline: float) -> str:
        with self._lock:
            if not self._token or time.monotonic() >= self._refresh_at:
                self._refresh(deadline)
            return self._token

    def forget(self, token: str) -> None:
        """Drops a refused token. Of the calls that were refused with it, only the first causes a new login."""
        with self._lock:
            if self._token == token:
                self._token = ""

    def _refresh(self, deadline: float) -> None:
        began = time.monotonic()
        who = f"The login of {self._endpoint.provider}"
        granted = self._fetch(who, _TRUST, *self._exchange(self._identity(deadline)), deadline)
        self._token = self._secret(granted.get("access_token"), who, _TRUST)
        lifetime = granted.get("expires_in")
        lifetime = lifetime if isinstance(lifetime, int | float) else REFRESH_MARGIN
        self._refresh_at = began + max(lifetime - REFRESH_MARGIN, lifetime / 2)

    def _identity(self, deadline: float) -> str:
        """A new identity token from GitHub. They last five minutes, and a provider may accept each only once."""
        who = "GitHub's identity service"
        audience = self._env.get("ANTEMORTEM_OIDC_AUDIENCE", AUDIENCES[self._endpoint.provider])
        url = self._env["ACTIONS_ID_TOKEN_REQUEST_URL"]
        url += ("&" if "?" in url else "?") + urlencode({"audience": audience})
        job_token = self._secret(self._env["ACTIONS_ID_TOKEN_REQUEST_TOKEN"], who, _PERMIT)
        headers = {"authorization": f"Bearer {job_token}"}
        return self._secret(self._fetch(who, _PERMIT, url, headers, None, deadline).get("value"), who, _PERMIT)

    def _exchange(self, identity: str) -> tuple[str, dict[str, str], dict[str, str]]:
        if self._endpoint.provider == "anthropic":
            body = self._ids("ANTHROPIC", "federation_rule_id", "organization_id", "service_account_id", "workspace_id")
            body |= {"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": identity}
            headers = self._endpoint.credentials.headers("")
            headers["anthropic-beta"] = f"{OAUTH_BETA},oidc-federation-2026-04-01"
            return f"{self._endpoint.url}/v1/oauth/token", headers, body
        body = self._ids("OPENAI", "identity_provider_id", "service_account_id") | {
            "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
            "subject_token": identity,
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        }
        return self._env.get("ANTEMORTEM_OPENAI_TOKEN_URL", OPENAI_TOKEN_URL), {}, body

    def _ids(self, prefix: str, *fields: str) -> dict[str, str]:
        return {field: value for field in fields if (value := self._env.get(f"{prefix}_{field.upper()}"))}

    def _fetch(
        self, who: str, fix: str, url: str, headers: Mapping[str, str], body: object, deadline: float
    ) -> dict[str, Any]:
        try:
            return self._transport.fetch(url, headers, body, deadline)
        except Rejected as rejected:
            said = rejected.said(self._secrets)
            raise transient_failure(rejected, who, said) or Fatal(f"{who} refused the request {said}.", fix) from None

    def _secret(self, token: object, who: str, fix: str) -> str:
        if not isinstance(token, str) or not re.fullmatch(r"[!-~]+", token):
            raise Fatal(f"{who} gave no usable token.", fix)
        self._secrets.add(token)
        return token
