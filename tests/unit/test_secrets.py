import pytest

from antemortem_action.evidence.secrets import is_secret_path, private_key_lines

BEGIN, END = "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----"
BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"


@pytest.mark.parametrize(
    "path",
    [".env", "a/.ENV.production", ".env~", "prod.env.bak", "server.pem.bak", "secrets.production.yml",
     "terraform.tfvars.json", "x/id_ed25519", "secrets/.env.example", ".git/config"],
)  # fmt: skip
def test_a_secret_shaped_path_is_withheld(path):
    assert is_secret_path(path)


@pytest.mark.parametrize("path", [".env.example", "a/.env.local.sample", "secrets.py", "environment.py", "monkey.js"])
def test_a_path_that_only_sounds_secret_is_sent(path):
    assert not is_secret_path(path)


@pytest.mark.parametrize(
    "block",
    [
        [BEGIN, BODY, "ab==", END],
        [BEGIN, "not much of a key", END],
        [f'KEY = """{BEGIN}', "Proc-Type: 4,ENCRYPTED", "", BODY, f'{END}"""'],
        [f'    b"{BEGIN}\\n"', f'    b"{BODY}\\n"', f'    b"{END}"'],
        [f'"key": "{BEGIN}\\n{BODY}\\n{END}\\n",'],
        [f'"key": "{BEGIN}\\nshort\\n{END}\\n",'],
        [f"{BEGIN} our key", BODY, f"ab=={END}"],
        [BEGIN, BODY, BODY, "ab=="],
        ["-----BEGIN PGP PRIVATE KEY BLOCK-----", "", BODY, "-----END PGP PRIVATE KEY BLOCK-----"],
    ],
)
def test_a_private_key_is_withheld_and_nothing_around_it(block):
    assert private_key_lines(["before = 1", *block, "after = 2"]) == set(range(1, len(block) + 1))


@pytest.mark.parametrize(
    "lines",
    [
        [f"Look for `{BEGIN}` in the upload.", "Then drop the table.", f"Stop at `{END}`."],
        [f'HEADER = "{BEGIN}"', "def parse(text):", f'FOOTER = "{END}"'],
    ],
)
def test_text_that_only_names_the_markers_is_sent(lines):
    assert not private_key_lines(lines)
