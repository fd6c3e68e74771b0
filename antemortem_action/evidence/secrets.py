"""What never goes to a model."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile

_SECRET_PATH = re.compile(
    r"""(^|/)(
        (\.?secrets|\.ssh|\.aws|\.gnupg|\.git)/.*
      | \.env([._-][^/]*)? | [^/]*\.env | \.envrc
      | [^/]*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars(\.json)?|tfstate)
      | id_(rsa|dsa|ecdsa|ed25519)[^/]*
      | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.htpasswd | \.git-credentials | \.dockercfg
      | \.?(secrets?|credentials)(\.\w+)?\.(json|ya?ml|toml|ini|txt|properties)
    )(~|\.(bak|backup|old|orig|save|swp))?$""",
    re.VERBOSE | re.IGNORECASE,
)
_SAMPLE = re.compile(r"(^|/)\.env([._-][^/]*)?[._-](example|sample|template|dist)$", re.IGNORECASE)

_MARKER = re.compile(r"-{4,5} ?(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?")
_MATERIAL = re.compile(r"[A-Za-z0-9+/=]{16}")
_ARMOUR = re.compile(r"^\W*$|Proc-Type:|DEK-Info:|Version:|Comment:")
_WORD = re.compile(r"(?<![\\\w])\w{2}")


def is_secret_path(path: str) -> bool:
    """A sample such as `.env.example` is no secret, unless it lies in a folder of secrets."""
    return bool(_SECRET_PATH.search(_SAMPLE.sub(r"\1sample", path)))


def private_key_lines(lines: Sequence[str]) -> set[int]:
    """The indexes of the lines of every private-key block. Code or prose that only names a marker is no block."""
    marked = [index for index, line in enumerate(lines) if "PRIVATE" in line and _MARKER.search(line)]
    hidden: set[int] = set()
    for start, following in pairwise([*marked, len(lines)]):
        _, *parts = _MARKER.split(lines[start])
        bodies = [text for kind, text in zip(parts[::2], parts[1::2], strict=True) if kind == "BEGIN"]
        if any(map(_MATERIAL.search, bodies)) or any(
            body.lstrip("-").startswith("\\n") for body in bodies[: len(parts) // 4]
        ):
            hidden.add(start)
        if parts[-2] == "BEGIN":
            hidden.update(_block(lines, start, following, alone=not _WORD.search(parts[-1])))
    return hidden


def _block(lines: Sequence[str], start: int, following: int, *, alone: bool) -> range:
    """All between two markers that stand `alone` on their lines, or else as many lines as look like a key."""
    before_end, kind, *_ = _MARKER.split(lines[following]) if following < len(lines) else ("", "")
    ends = kind == "END"
    if ends and alone and not _WORD.search(before_end):
        return range(start, following + 1)
    body = list(takewhile(lambda line: _MATERIAL.search(line) or _ARMOUR.search(line), lines[start + 1 : following]))
    if not any(map(_MATERIAL.search, [*body, before_end * ends])):
        return range(0)
    # The last line of a key is often short.
    stop = start + len(body) + 1
    return range(start, following + 1 if ends and following - stop <= 1 else min(stop + 1, len(lines)))
