"""Bedrock, Vertex and Foundry: our requests beside those of the vendors' SDKs, and the Action with a job's login."""

import datetime
import json

import anthropic
import pytest
from botocore import auth, awsrequest, credentials
from google import genai
from google.oauth2.credentials import Credentials

from antemortem_action.llm import ModelChoice, connect
from antemortem_action.llm.endpoint import resolve
from antemortem_action.ports import Usage
from tests.support.answers import plan
from tests.support.fake_github import action
from tests.support.fake_model.calls import ANSWER, AWS, KEY, ask, check_with, failure_of, model_at
from tests.support.fake_model.server import ModelServer, Raw

GOOGLE_TOKEN = "ya29.c.made-up-0123456789abcdef"
ENTRA_TOKEN = "eyJhbGciOiJub25lIn0.eyJtYWRlIjoidXAifQ.c2lnbmF0dXJl"
rig = action.rig


@pytest.fixture(autouse=True)
def no_ambient_login(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture
def server():
    with ModelServer(lambda prompt: ANSWER) as made:
        yield made


def send_again(client, ours, model):
    """Our request through a vendor's client, which has to understand the reply."""
    fields = {name: value for name, value in ours.body.items() if name not in ("model", "stream", "anthropic_version")}
    with client, client.messages.stream(model=model, **fields) as stream:
        assert json.loads(stream.get_final_text()) == ANSWER


def botocore_signature(prompt, token, monkeypatch):
    moment = datetime.datetime.strptime(prompt.headers["x-amz-date"], "%Y%m%dT%H%M%SZ")
    monkeypatch.setattr(auth, "get_current_datetime", lambda: moment)
    url = f"http://{prompt.headers['host']}{prompt.path}"
    request = awsrequest.AWSRequest("POST", url, data=json.dumps(prompt.body).encode())
    keys = credentials.Credentials(AWS["AWS_ACCESS_KEY_ID"], AWS["AWS_SECRET_ACCESS_KEY"], token or None)
    auth.SigV4Auth(keys, "bedrock", AWS["AWS_REGION"]).add_auth(request)
    return request.headers["authorization"]


@pytest.mark.parametrize("token", [KEY, ""])
@pytest.mark.parametrize("path", ["", "/team%20blue/anthropic/v1?b=2&a-b=%2F&a="])
def test_bedrocks_signature_is_botocores(server, monkeypatch, token, path):
    ask(model_at(server.url + path, "bedrock", {"AWS_SESSION_TOKEN": token}))
    [ours] = server.prompts
    assert ours.headers["authorization"] == botocore_signature(ours, token, monkeypatch)
    assert ours.headers.get("x-amz-security-token", "") == token


def test_a_bedrock_key_goes_in_one_header_with_the_body_of_the_sdk(server):
    ask(model_at(server.url, "bedrock", api_key=KEY))
    client = anthropic.AnthropicBedrockMantle(base_url=f"{server.url}/anthropic", api_key=KEY, aws_region="eu-west-1")
    send_again(client, server.prompts[0], "global.anthropic.claude-opus-5-5")
    ours, theirs = server.prompts
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    assert (ours.headers["x-api-key"], ours.headers["anthropic-version"]) == (KEY, "2023-06-01")
    assert "authorization" not in ours.headers


@pytest.mark.parametrize(("location", "model"), [("global", "claude-opus-5-5"), ("eu", "claude-opus-4-5@20251101")])
def test_claude_on_vertex_is_asked_as_the_sdk_asks(server, location, model):
    ask(model_at(server.url, "vertex", {"CLOUD_ML_REGION": location}, model=model))
    client = anthropic.AnthropicVertex(
        base_url=f"{server.url}/v1", region=location, project_id="shop-123", access_token=KEY
    )
    send_again(client, server.prompts[0], model)
    ours, theirs = server.prompts
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    assert ours.headers["authorization"] == theirs.headers["authorization"]


@pytest.mark.parametrize(
    ("key", "login", "header"),
    [
        (
            GOOGLE_TOKEN,
            {"credentials": Credentials(GOOGLE_TOKEN), "project": "shop-123", "location": "global"},
            "authorization",
        ),
        ("AQ.made-up", {"api_key": "AQ.made-up"}, "x-goog-api-key"),
    ],
)
def test_gemini_on_vertex_is_reached_as_the_sdk_reaches_it(server, key, login, header):
    ask(model_at(server.url, "vertex-gemini", api_key=key))
    with genai.Client(vertexai=True, http_options={"base_url": server.url}, **login) as client:
        list(client.models.generate_content_stream(model="gemini-4-neon", contents="Hello"))
    ours, theirs = server.prompts
    assert (ours.path, ours.headers[header]) == (theirs.path, theirs.headers[header])


@pytest.mark.parametrize(
    ("key", "login", "header"),
    [
        (KEY, {"api_key": KEY}, "x-api-key"),
        (ENTRA_TOKEN, {"azure_ad_token_provider": lambda: ENTRA_TOKEN}, "authorization"),
    ],
)
def test_foundry_is_asked_as_the_sdk_asks(server, key, login, header):
    ask(model_at(server.url, "foundry", api_key=key))
    send_again(
        anthropic.AnthropicFoundry(base_url=f"{server.url}/anthropic/", **login), server.prompts[0], "claude-opus-5-5"
    )
    ours, theirs = server.prompts
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    assert all(ours.headers[name] == theirs.headers[name] for name in (header, "anthropic-version"))


@pytest.mark.parametrize("location", ["global", "us", "eu", "europe-west1"])
def test_vertexs_hosts_are_the_sdks(location):
    ours = resolve(ModelChoice("vertex"), {"GOOGLE_CLOUD_PROJECT": "p", "GOOGLE_CLOUD_LOCATION": location})
    theirs = anthropic.AnthropicVertex(region=location, project_id="p", access_token=KEY).base_url
    assert (ours.url, ours.vendor) == (f"{theirs}projects/p/locations/{location}/publishers/anthropic", "vertex")


def test_the_other_hosts_follow_from_region_and_resource():
    env = AWS | {"ANTHROPIC_FOUNDRY_RESOURCE": "shop"}
    assert resolve(ModelChoice("bedrock"), env).url == "https://bedrock-runtime.eu-west-1.amazonaws.com/anthropic"
    theirs = anthropic.AnthropicFoundry(resource="shop", api_key=KEY).base_url
    assert f"{resolve(ModelChoice('foundry'), env).url}/" == str(theirs)
    mantle = resolve(ModelChoice(base_url="https://bedrock-mantle.us-east-1.api.aws"), env).credentials.aws
    assert (mantle.region, mantle.service) == ("us-east-1", "bedrock-mantle")


@pytest.mark.parametrize(
    ("provider", "model", "env", "markup"),
    [
        ("bedrock", None, {}, 1),
        ("bedrock", "eu.anthropic.claude-opus-5-5-v1:0", {}, 1.1),
        ("vertex", None, {}, 1),
        ("vertex", "claude-opus-5-5@20260922", {"CLOUD_ML_REGION": "eu"}, 1.1),
        ("foundry", None, {}, 1),
    ],
)
def test_a_cloud_has_the_makers_price_and_a_tenth_more_in_a_region(provider, model, env, markup):
    env = env | AWS | {"GOOGLE_CLOUD_PROJECT": "p", "ANTHROPIC_FOUNDRY_RESOURCE": "r"}
    usage, direct = Usage(1000, 1000, 1000, 1000), connect(ModelChoice(), {})
    assert connect(ModelChoice(provider, model), env).cost(usage) == pytest.approx(markup * direct.cost(usage))


@pytest.mark.parametrize(
    ("provider", "key", "env", "login"),
    [
        ("bedrock", "", AWS, "AWS4-HMAC-SHA256 Credential="),
        ("vertex", GOOGLE_TOKEN, {"GOOGLE_CLOUD_PROJECT": "shop-123"}, f"Bearer {GOOGLE_TOKEN}"),
        ("foundry", ENTRA_TOKEN, {}, f"Bearer {ENTRA_TOKEN}"),
    ],
)
def test_the_action_works_with_what_a_login_action_gives_the_job(rig, provider, key, env, login):
    event = rig.hub.open_pull({action.PLAN: plan()}).event()
    env = env | {f"ANTHROPIC_{provider.upper()}_BASE_URL": rig.model.url, "ANTHROPIC_API_KEY": "not-for-a-cloud"}
    result = rig.run(event, {"provider": provider, "api-key": key}, env=env)
    assert (result.code, float(result.outputs["cost"]) > 0) == (0, True), result.log
    assert all(call.headers["authorization"].startswith(login) for call in result.calls)
    assert "not-for-a-cloud" not in str([call.headers for call in result.calls])
    assert f"::add-mask::{key or AWS['AWS_SECRET_ACCESS_KEY']}" in result.log


def test_expired_aws_credentials_are_named_and_not_shown(repo):
    repo.answer = lambda prompt: Raw(403, {"message": f"The security token included in the request is expired: {KEY}"})
    outcome = check_with(repo, "bedrock")
    assert "Renew the AWS credentials" in outcome.out and KEY not in outcome.out


def test_without_aws_credentials_nothing_is_sent(repo):
    outcome = check_with(repo, "bedrock", env={"AWS_ACCESS_KEY_ID": ""})
    assert outcome.prompts == [] and "AWS_ACCESS_KEY_ID" in outcome.out


@pytest.mark.parametrize(
    ("provider", "status", "advice"),
    [
        ("vertex", 429, "ask for quota"),
        ("vertex", 404, "enable the model"),
        ("bedrock", 404, "use-case form"),
        ("foundry", 429, "little quota"),
    ],
)
def test_a_cloud_that_refuses_says_what_a_new_account_has_to_do(provider, status, advice):
    with ModelServer(lambda prompt: Raw(status, {"message": "No such model."}, {"retry-after": "0"})) as server:
        assert advice in str(failure_of(model_at(server.url, provider)))


def test_a_cloud_without_a_key_points_to_the_login_step():
    assert "login step" in failure_of(connect(ModelChoice("bedrock", base_url="http://127.0.0.1:9"), {})).fix
