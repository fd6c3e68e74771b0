"""What never goes to a model."""

import re
from collections.abc import Sequence

_SECRET_PATH = re.compile(
    r"""(^|/)(
        (\.?secrets|\.ssh|\.aws|\.gnupg|\.git)/.*
      | \.env([._-][^/]*)? | [^/]*\.env | \.envrc
      | [^/]*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate(\.backup)?)
      | id_(rsa|dsa|ecdsa|ed25519)[^/]*
      | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.htpasswd | \.git-credentials | \.dockercfg
      | \.?(secrets?|credentials)\.(json|ya?ml|toml|ini|txt|properties)
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
_SAMPLE = re.compile(r"(^|/)\.env([._-][^/]*)?[._-](example|sample|template|dist)$", re.IGNORECASE)

_BEGIN = re.compile(r"-{4,5} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY")
_END = re.compile(r"-{4,5} ?END [A-Z0-9 ]{0,30}PRIVATE KEY")
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/=]{16}|^\W*$|Proc-Type:|DEK-Info:|Version:|Comment:")


def is_secret_path(path: str) -> bool:
    """A sample such as `.env.example` is no secret, unless it lies in a folder of secrets."""
    return bool(_SECRET_PATH.search(_SAMPLE.sub(r"\1sample", path)))


def private_key_lines(lines: Sequence[str]) -> set[int]:
    """The indexes of the lines of every private-key block. A block with no end runs as far as it looks like a key."""
    last_end = max((index for index, line in enumerate(lines) if "PRIVATE" in line and _END.search(line)), default=-1)
    hidden: set[int] = set()
    inside = False
    for index, line in enumerate(lines):
        if "PRIVATE" in line and _BEGIN.search(line):
            inside = True
        elif inside and index > last_end and not _KEY_MATERIAL.search(line):
            inside = False
        if inside:
            hidden.add(index)
            inside = not _END.search(_BEGIN.split(line)[-1])
    return hidden
