import json
import random

import pytest

from antemortem_action.masking import MASK, mask
from tests.support.secrets import BEGIN, END, SHAPES, made_up

BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"
PLACES = ["{}", 'x = "{}"', "é `{}`.", "a\n{}\r\nb", "f({}, 1)", "| 1 | {} |", "X={}"]
ORDINARY = [
    "password = config.password",
    "password = form.field2",
    "password: Uint8Array",
    'PASSWORD = os.environ["DB_PASSWORD_2"]',
    'login(password="password123", secret="keyboard cat")',
    "token = base64UrlEncode2x3y4(payload)",
    "private_key: Ed25519PrivateKeyWithSerialization",
    'token_url = "https://example.com/oauth2/v4/token"',
    'cache_key = "d41d8cd98f00b204e9800998ecf8427e"',
    'id = "550e8400-e29b-41d4-a716-446655440000"',
    "uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683",
    '"integrity": "sha512-z4PhNX7vuL3xVChQ1m2AB9Yg5AULVxXcg/SpIdNs6c5H0NE8XYXysP+DGNKHfuwvY7kxvUdBeoGlODJ6+SfaPg=="',
    "npm_config_registry_url_override, hf_hub_download_with_retries, task-runner-configuration-file-name",
    'if key.startswith("sk-ant-"): ...',
    "postgres://user:pass@host postgres://app:${DB_PASSWORD}@db f'amqp://{user}:{word}@{host}' ftp://%s:%s@%s",
    "http://localhost:8080/@me ssh://git@example.com:22/a.git http://[::1]:80/a@b",
    "Basic authentication/authorization",
    f"Look for `{BEGIN}` in the upload.\nThen drop the table.\nStop at `{END}`.",
    f'HEADER = "{BEGIN}"\ndef parse(text):\nFOOTER = "{END}"',
    f"# {BEGIN}\nuser.is_admin = True\n# {END}",
]


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape[0])
def test_a_secret_is_masked_wherever_it_stands(shape):
    chance = random.Random(shape[0])
    for place in PLACES * 5:
        text, secret = made_up(chance, shape)
        for masked in (mask(place.format(text)), json.loads(mask(json.dumps(place.format(text))))):
            assert MASK in masked and secret[:7] not in masked and secret[-7:] not in masked, text


def test_only_the_secret_is_masked():
    assert mask('URL = "postgres://app:hunter2@db/app"  # é') == 'URL = "postgres://app:[masked]@db/app"  # é'
    assert mask(f"Use ghp_{'a' * 36}. Then stop.") == "Use [masked]. Then stop."


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_code_stays_readable(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    "block",
    [
        f"{BEGIN}\n{BODY}\nWxYz\n{END}",
        f"{BEGIN}\r\n{BODY}\r\nWxY=\r\n{END}",
        f"{BEGIN} {BODY} WxYz {END}",
        f"{BEGIN}\n{BODY}\n{BODY}\nWxY=",
        f'KEY = """{BEGIN}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A\n\n{BODY}\n{END}"""',
        f'b"{BEGIN}\\n"\nb"{BODY}\\n"\nb"WxYz\\n"\nb"{END}"',
        f'out.append("{BEGIN}");\nout.append("{BODY}");\nout.append("{BODY}");\nout.append("{END}");',
        f"# {BEGIN} our key\n# {BODY}\n# WxY={END}",
        f"-----BEGIN PGP PRIVATE KEY BLOCK-----\nVersion: One two three four five six\n\n{BODY}\n",
    ],
)
def test_a_private_key_is_masked_however_it_is_quoted(block):
    expected = block.replace(BODY, MASK).replace("WxYz", MASK).replace("WxY=", MASK)
    assert mask(f"before = 1\n{block}\nafter = 2") == f"before = 1\n{expected}\nafter = 2"


def test_masking_keeps_the_lines_and_a_second_pass_changes_nothing():
    chance = random.Random(1)
    for _ in range(500):
        pieces = [made_up(chance)[0] for _ in range(3)] + chance.sample(ORDINARY, 3) + [BEGIN, BODY, END, MASK]
        text = "".join(piece + chance.choice(" \n\"'") for piece in chance.sample(pieces, 7))
        masked = mask(text)
        assert (mask(masked), masked.count("\n")) == (masked, text.count("\n")), text
