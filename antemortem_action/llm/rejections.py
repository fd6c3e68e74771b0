"""What a provider's error means: whether to try again, who has to act, and how."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from pydantic_core import from_json

from antemortem_action.errors import ContentError, Failure, SetupError
from antemortem_action.llm.choice import (
    SET_EFFORT,
    SET_HEADERS,
    SET_MAX_TOKENS,
    SET_MODEL,
    SET_PROVIDER,
    SET_URL,
    key_setting,
)
from antemortem_action.llm.endpoint import Endpoint
from antemortem_action.llm.providers import PROVIDERS
from antemortem_action.llm.redact import Redactor
from antemortem_action.llm.retry import Fatal, Overloaded, Throttled, Transient, asked_delay
from antemortem_action.llm.wire import SCHEMA

USE_SCHEMA_MODEL = f"Use a server and a model that enforce JSON schemas: set {SET_MODEL}."

_QUOTA = (
    r"insufficient_quota|billing_hard_limit|credit.balance|spend.limit|usage.limit|insufficient.credits"
    r"|spending.cap|credits are depleted"
    r'|"quotaid": "[^"]*perday'
)
_OVERFLOW = (
    r"prompt is too long|context.(length|size|window|limit)|maximum.model.length|input token count|request.too.large"
    r"|reduce the length|prompt.{0,40}(too long|longer than)|input is too long"
)
_FILTERED = r"content.filter|content.policy|invalid_prompt|(cyber|bio|misalignment)_policy|moderation|flagged"
_BAD_KEY = (
    r"api.key.(not.valid|invalid|expired)|invalid.api.key|authentication_error"
    r"|security token.{0,40}(invalid|expired)|signature we calculated|signature expired"
)
_THROTTLED = r"rate.?limit|too.many.requests"
_NO_SCHEMA = (
    r"schema|response_format|output_config(?!\.effort)|structured.output|grammar|requested parameters|text\.format"
)
# Gemini says no more than this of a schema that is too large for it.
_MAYBE_NO_SCHEMA = r"request contains an invalid argument|too complex|\bformat\b|json mode"
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_NO_MODEL = (
    r"model_not_found|deploymentnotfound|decommissioned|not a valid model|(invalid|unknown) model|model identifier"
    r"|on-demand throughput"
    r"|model.{0,100}(not found|does not exist|retired|deprecated|no longer)"
)
_LASTING = r"invalid_request|invalid_argument|not_found_error|permission_(error|denied)|data_residency"


class Rejected(Exception):
    """An error in the provider's own words. `status` is 200 for one that came inside a reply."""

    def __init__(self, status: int, error: Any, headers: Mapping[str, str] | None = None) -> None:
        fields = error if isinstance(error, dict) else {}
        inner = str(fields.get("code"))
        self.status = int(inner) if status == 200 and re.fullmatch(r"[45][0-9][0-9]", inner) else status
        words = (fields.get(name) for name in ("message", "Message", "error_description", "detail"))
        self.message = str(next(filter(None, words), error or ""))
        self.headers = dict(headers or {})
        if isinstance(inner_headers := fields.get("headers"), dict):
            self.headers |= {name.lower(): str(value) for name, value in inner_headers.items()}
        self._everything = json.dumps(error)[:20_000].lower()

    @classmethod
    def from_response(cls, status: int, headers: Mapping[str, str], body: bytes) -> Rejected:
        try:
            value = from_json(body)
        except ValueError:
            value = _without_markup(body[:20_000].decode(errors="replace"))
        return cls(status, error_in(value) or value, headers)

    def find(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, self._everything)

    def is_wrong_path(self, model: str) -> bool:
        """Whether this is about the address: a "not found" that speaks of no model."""
        return self.status in (404, 405) and not self.find(rf"model|deployment|\b{re.escape(model.lower())}\b")

    def refused_features(self, optional: Mapping[str, str]) -> list[str]:
        """The optional features that this may be a complaint about, the schema last."""
        # OpenRouter answers 404 where none of a model's hosts takes a schema.
        refused = self.status in (400, 422, 501) or (self.status == 404 and self.find("requested parameters"))
        if not refused or self.find(f"{_OVERFLOW}|{_FILTERED}|{_BAD_KEY}|{_QUOTA}"):
            return []
        features = {**optional, SCHEMA: f"{_NO_SCHEMA}|{_MAYBE_NO_SCHEMA}"}
        return [name for name, pattern in features.items() if self.find(pattern)]

    def delay(self) -> float | None:
        """The seconds that the server asks us to wait: in a header, a field or its message."""
        if (seconds := asked_delay(self.headers)) is not None:
            return seconds
        amount = r"(\d{1,9}(?:\.\d+)?) ?(ms|s|m|h)"
        if asked := self.find(rf'(?:"retrydelay": "|(?:try again|retry) (?:in|after) )((?:{amount})+)'):
            return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(amount, asked[1]))
        return None

    def said(self, secrets: Redactor) -> str:
        words = f": {secrets.quote(self.message)}" if self.message.strip() else ""
        return f"(HTTP {self.status}{words})"


def _without_markup(text: str) -> str:
    """The words of a web page, with which a gateway may answer. Other text stays as it is."""
    if not text.lstrip().startswith("<"):
        return text
    return re.sub(r"(?is)<(head|style|script)\b.*?(</\1>|\Z)|<[^<>]*>", " ", text)


def error_in(value: Any) -> Any:
    """The error that a body or an event holds, in any provider's form."""
    match value:
        case {"error": error} if error:
            return error
        case [{"error": error}] if error:
            return error
        case {"response": {"error": error}} | {"choices": [{"error": error}]} if error:
            return error
        case {"type": "error"} | {"object": "error"}:
            return value
    return None


def explain(rejected: Rejected, endpoint: Endpoint, secrets: Redactor) -> Failure:
    said = rejected.said(secrets)
    failure = (
        _account(rejected, endpoint, said)
        or _content(rejected, endpoint, said)
        or transient_failure(rejected, endpoint.host, said)
        or _request(rejected, endpoint, said)
    )
    if rejected.status in (403, 404, 429) and (advice := PROVIDERS[endpoint.provider].first_use):
        failure.fix = f"{advice} Otherwise: {failure.fix}"
    return failure


def overflow(endpoint: Endpoint, said: str) -> ContentError:
    larger = f"use a model with a larger context: set {SET_MODEL}"
    if endpoint.provider == "ollama":
        larger = f"set ANTEMORTEM_CONTEXT_TOKENS, up to the model's own limit, or {larger}"
    elif endpoint.compatible:
        larger = f"give the server a larger context, or lower {SET_MAX_TOKENS}"
    return ContentError(
        f"The plan and its files do not fit in what {endpoint.model} accepts {said}.",
        f"List fewer files or split the plan, or {larger}.",
    )


def refusal(endpoint: Endpoint, said: str) -> ContentError:
    return ContentError(
        f"{endpoint.model} refused to answer {said}.",
        f"Reword the plan or leave out the file that set it off, or use another model: set {SET_MODEL}.",
    )


def transient_failure(rejected: Rejected, host: str, said: str) -> Transient | None:
    """The failure, if it may pass by itself."""
    status, advice = rejected.status, rejected.headers.get("x-should-retry")
    interrupted = status == 200 and not rejected.find(f"{_LASTING}|{_NO_MODEL}")
    if advice == "false" or not (advice == "true" or interrupted or status in (408, 409, 429, 498) or status >= 500):
        return None
    delay = rejected.delay()
    later = f"Run again in {delay:.0f} s, as it asks" if delay and delay >= 1 else "Run again later"
    failure: Transient
    if status == 429 or rejected.find(_THROTTLED):
        failure = Throttled(
            f"{host} is limiting the rate of calls {said}.",
            f"{later}, or lower ANTEMORTEM_CONCURRENCY or {SET_MAX_TOKENS}, which may count in advance.",
        )
    else:
        kind = Overloaded if status in (498, 503, 529) or rejected.find("overloaded") else Transient
        failure = kind(f"{host} failed to answer {said}.", f"{later}, and check the provider's status.")
    failure.delay = delay
    return failure


def _account(rejected: Rejected, endpoint: Endpoint, said: str) -> Failure | None:
    if rejected.find("anthropic-workspace-id"):
        return Fatal(
            f"{endpoint.host} needs to know the key's workspace {said}.",
            "Set ANTHROPIC_WORKSPACE_ID to the id of a workspace that the key may use, or use a key for one workspace.",
        )
    if rejected.status == 401 or rejected.find(_BAD_KEY):
        return Fatal(f"{endpoint.host} did not accept the login {said}.", _other_login(endpoint))
    if rejected.find(r"request too large.{0,300}(per min|\btpm\b)"):
        return SetupError(
            f"One call is larger than the account's limit of tokens a minute at {endpoint.host} {said}.",
            f"Have the provider raise that limit, lower {SET_MAX_TOKENS}, or list fewer files.",
        )
    if rejected.status == 402 or (rejected.status < 500 and rejected.find(_QUOTA)):
        return Fatal(
            f"The account's credit or quota at {endpoint.host} is used up {said}.",
            "Add credit or raise the limit with the provider, then run again.",
        )
    return None


def _other_login(endpoint: Endpoint) -> str:
    if endpoint.credentials.federated:
        return "Check the service account's access to the API."
    if endpoint.credentials.aws:
        return "Renew the AWS credentials, which last an hour by default, and check AWS_REGION."
    key = "a fresh access token" if endpoint.provider == "vertex" else "a valid key"
    return f"Set {key_setting(endpoint.provider)} to {key} for it, or correct {SET_PROVIDER}.{_gateway_hint(endpoint)}"


def _gateway_hint(endpoint: Endpoint) -> str:
    return "" if endpoint.vendor else f" If a gateway wants a header of its own, set {SET_HEADERS}."


def _content(rejected: Rejected, endpoint: Endpoint, said: str) -> Failure | None:
    if rejected.status == 413 or (rejected.status != 429 and rejected.find(_OVERFLOW)):
        return overflow(endpoint, said)
    if rejected.status in (200, 400, 403) and rejected.find(_FILTERED):
        return refusal(endpoint, said)
    return None


def _request(rejected: Rejected, endpoint: Endpoint, said: str) -> Failure:
    host, model = endpoint.host, endpoint.model
    if 300 <= rejected.status < 400:
        return Fatal(
            f"{host} redirects the request (HTTP {rejected.status}), and a key is never sent on.",
            f"Set {SET_URL} to the final address.",
        )
    if rejected.is_wrong_path(model):
        return Fatal(
            f"{host} has no {endpoint.protocol} API at this path, or does not serve {model} {said}.",
            f"Check the path of {SET_URL} and that {SET_PROVIDER} matches it, then {SET_MODEL}.",
        )
    if rejected.status == 407:
        return Fatal(f"The proxy wants a login {said}.", "Put user and password in the proxy variable's URL.")
    if rejected.status == 403:
        return Fatal(
            f"{host} denies access {said}.",
            f"Allow this login to use {model}, or set {SET_MODEL} to another.{_gateway_hint(endpoint)}",
        )
    if endpoint.effort and rejected.status != 404 and rejected.find(r"effort|think"):
        return Fatal(f"{model} does not take this effort {said}.", f"Change or unset {SET_EFFORT}.")
    if rejected.find(r"max_?(output_?|completion_)?tokens"):
        return Fatal(f"{model} does not take this output limit {said}.", f"Change {SET_MAX_TOKENS}.")
    if rejected.find(_NO_SCHEMA):
        return Fatal(f"{model} does not take the answer's JSON schema {said}.", USE_SCHEMA_MODEL)
    if rejected.status in (404, 405, 410) or rejected.find(_NO_MODEL):
        return Fatal(f"{host} does not serve {model}: it is unknown or retired there {said}.", _other_model(endpoint))
    return SetupError(
        f"{host} rejected the request {said}.",
        f"Check {SET_MODEL}, {SET_PROVIDER} and {SET_URL}.{_gateway_hint(endpoint)}",
    )


def _other_model(endpoint: Endpoint) -> str:
    default = PROVIDERS[endpoint.provider].model
    if endpoint.provider == "ollama":
        return f"Fetch it with `ollama pull`, or set {SET_MODEL} to a name from `ollama list`."
    example = f", such as {default}" if default not in ("", endpoint.model) and not endpoint.compatible else ""
    what = "a deployment of the resource" if endpoint.provider in ("azure", "foundry") else "a current model"
    return f"Set {SET_MODEL} to {what}{example}. If the name is right, check {SET_URL}."
