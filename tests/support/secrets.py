"""Made-up secrets in real shapes. They are built at run time, so that no scanner finds one in this repository."""

import string

ALNUM = string.ascii_letters + string.digits
HEX = "0123456789abcdef"
BASE64 = ALNUM + "+/"
BEGIN, END = "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----"

# The text around the secret part, its alphabet and its length.
SHAPES = [
    ("ghp_{}", ALNUM, 36),
    ("github_pat_11{}", ALNUM, 80),
    ("sk_live_{}", ALNUM, 24),
    ("sk-ant-api03-{}AA", ALNUM + "_-", 93),
    ("sk-proj-{}", ALNUM + "_-", 120),
    ("AKIA{}", string.ascii_uppercase + "234567", 16),
    ("AIza{}", ALNUM + "_-", 35),
    ("glpat-{}", ALNUM + "_-", 20),
    ("xoxb-1234567890-1234567890-{}", ALNUM, 24),
    ("https://hooks.slack.com/services/T0000000A/B0000000A/{}", ALNUM, 24),
    ("npm_{}", ALNUM, 36),
    ("hf_{}", string.ascii_letters, 34),
    ("dop_v1_{}", HEX, 64),
    ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.{}", ALNUM + "_-", 43),
    ("postgres://app:{}@db.internal:5432/app", ALNUM + "!%@", 14),
    ("redis://:{}@cache", string.ascii_lowercase, 9),
    ("curl -s -u admin:{} localhost", ALNUM, 12),
    ("aws_secret_access_key = {}", BASE64, 40),
    ("'apiKey': '{}'", HEX, 32),
    ("Server=db;Password=7{}q4;", ALNUM, 10),
    ("Authorization: Bearer {}", ALNUM, 40),
    (BEGIN + "\\n{}\\n" + END, BASE64, 64),
]


def made_up(chance, shape=None):
    """A text that holds a secret, and the part of it that must not be seen."""
    around, alphabet, length = shape or chance.choice(SHAPES)
    secret = "".join(chance.choices(alphabet, k=length))
    return around.format(secret), secret
