"""Keyless login, against a loopback stand-in for GitHub's identity service and the providers' token endpoints."""

from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

import anthropic
import pytest
from openai.auth._workload import WorkloadIdentityAuth

from antemortem_action.errors import NoKey, SetupError
from tests.support.fake_model.calls import ANSWER, KEY, ask, model_at
from tests.support.fake_model.server import Fault, ModelServer, Raw

IDS = {
    "ANTHROPIC_FEDERATION_RULE_ID": "rule",
    "ANTHROPIC_ORGANIZATION_ID": "org",
    "ANTHROPIC_SERVICE_ACCOUNT_ID": "account",
    "OPENAI_IDENTITY_PROVIDER_ID": "idp",
    "OPENAI_SERVICE_ACCOUNT_ID": "account",
}
both = pytest.mark.parametrize("setup", ["anthropic", "responses"])


class Federation(ModelServer):
    def __init__(self, answer=lambda prompt: ANSWER, lifetime=3600):
        routes = {"/identity": self.identify, "/v1/oauth/token": self.exchange}
        super().__init__(answer, routes=routes)
        self.lifetime, self.identities, self.exchanges = lifetime, [], []

    def identify(self, asked):
        self.identities.append(asked)
        return Raw(200, {"value": f"identity-{len(self.identities)}"})

    def exchange(self, asked):
        self.exchanges.append(asked)
        token = f"access-{len(self.exchanges)}"
        return Raw(200, {"access_token": token, "token_type": "Bearer", "expires_in": self.lifetime})

    def model(self, setup, **more):
        env = IDS | {
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{self.url}/identity?api-version=2.0",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "job-token",
            "ANTEMORTEM_OPENAI_TOKEN_URL": f"{self.url}/v1/oauth/token",
        }
        return model_at(self.url, setup, env | more, api_key=None)

    def logins(self):
        return [prompt.headers["authorization"].removeprefix("Bearer ") for prompt in self.prompts]


@both
def test_concurrent_calls_share_one_login(setup):
    with Federation() as server, ThreadPoolExecutor(5) as pool:
        list(pool.map(ask, [server.model(setup, ANTEMORTEM_OIDC_AUDIENCE="https://audience.test")] * 5))
    [asked] = server.identities
    assert parse_qs(urlsplit(asked.path).query) == {"api-version": ["2.0"], "audience": ["https://audience.test"]}
    assert asked.headers["authorization"] == "Bearer job-token"
    assert server.logins() == ["access-1"] * 5


@both
def test_a_token_about_to_expire_is_replaced_with_a_new_identity(setup):
    with Federation(lifetime=0) as server:
        model = server.model(setup)
        ask(model), ask(model)
    assert server.logins() == ["access-1", "access-2"]
    assert "identity-2" in server.exchanges[1].body.values()


@both
def test_a_refused_token_is_replaced_once(setup):
    with Federation(lambda prompt: Fault.BAD_KEY) as server, pytest.raises(SetupError, match="login"):
        ask(server.model(setup))
    assert server.logins() == ["access-1", "access-2"]


def test_a_refused_exchange_says_what_to_check_and_shows_no_token():
    with Federation() as server:
        refusal = {"error": "invalid_grant", "error_description": "No rule matches identity-1"}
        server.routes["/v1/oauth/token"] = lambda asked: Raw(400, refusal)
        with pytest.raises(SetupError, match="trusts this repository") as raised:
            ask(server.model("anthropic"))
    assert "identity-1" not in str(raised.value)
    assert (len(server.identities), server.prompts) == (1, [])


def test_an_exchange_that_fails_in_passing_is_retried():
    with Federation() as server:
        replies = [lambda asked: Raw(503, "", {"retry-after": "0"}), server.exchange]
        server.routes["/v1/oauth/token"] = lambda asked: replies.pop(0)(asked)
        ask(server.model("anthropic"))
    assert server.logins() == ["access-1"]


def test_a_job_without_the_permission_has_no_key():
    with Federation() as server:
        model = server.model("anthropic", ACTIONS_ID_TOKEN_REQUEST_TOKEN="")
        with pytest.raises(NoKey, match="id-token: write"):
            ask(model)
    assert not model.available


def test_a_key_takes_precedence():
    with Federation() as server:
        ask(server.model("anthropic", ANTHROPIC_API_KEY=KEY))
    assert (server.logins(), server.others) == ([KEY], [])


def test_the_exchange_is_the_one_that_anthropics_sdk_makes():
    with Federation() as server:
        ask(server.model("anthropic"))
        credentials = anthropic.WorkloadIdentityCredentials(
            identity_token_provider=lambda: "identity-1",
            federation_rule_id="rule",
            organization_id="org",
            service_account_id="account",
        )
        with anthropic.Anthropic(base_url=server.url, credentials=credentials) as client:
            client.messages.create(model="m", max_tokens=9, messages=[{"role": "user", "content": "Hello"}])
    ours, theirs = server.exchanges
    assert (ours.body, ours.headers["anthropic-beta"]) == (theirs.body, theirs.headers["anthropic-beta"])
    assert len({prompt.headers["anthropic-beta"] for prompt in server.prompts}) == 1


def test_the_exchange_is_the_one_that_openais_sdk_makes():
    provider = {"token_type": "jwt", "get_token": lambda: "identity-1"}
    identity = {"identity_provider_id": "idp", "service_account_id": "account", "provider": provider}
    with Federation() as server:
        ask(server.model("responses"))
        WorkloadIdentityAuth(workload_identity=identity, token_exchange_url=f"{server.url}/v1/oauth/token").get_token()
    ours, theirs = server.exchanges
    assert ours.body == theirs.body
