"""Masks secrets by their shape: vendors' tokens, passwords in URLs, named credentials and private keys.

The token formats are those that gitleaks (https://github.com/gitleaks/gitleaks, MIT) catalogues, and a few newer ones.
The patterns are looser about length than a scanner's, since a false mask costs little and tokens grow.
They stay strings until a text needs them, so importing this module compiles nothing.
"""

import re
from collections.abc import Iterator

MASK = "[masked]"

_Span = tuple[int, int]

# Each entry is a token's start, and the least that must follow. The rest of the word is masked with it.
_TOKENS = (
    r"(?:gh[pousr]_|github_pat_|[sr]k_(?:live|test|prod)_|whsec_|shp(?:at|ca|pa|ss)_|do[opr]_v1_|lin_api_|glsa_"
    r"|sntryu_|sm_[aps]at_|shippo_(?:live|test)_|rubygems_|xkeysib-|PMAK-|pplx-|CLOJARS_|AGE-SECRET-KEY-)[^\W_]{12}",
    r"(?:npm_|hf_|api_org_|ntn_|pnu_|rdme_|gsk_|r8_|sbp_|sgp_(?:\w{5,16}_)?|sk-|xai-|pul-|ico-|p8e-|tvly-|dp\.[a-z]{2}\."
    r"|AKCp|cmVmd|EZ[AT]K|EAA[MC])[^\W_]{30}",
    r"(?:sk-(?:ant|proj|svcacct|admin|or)-|gl(?:pat|dt|ft|rt|ptt|cbt|imt|oas|soat|ffct|agent)-|GR1348941|pypi-AgE"
    r"|xox[abeoprs]-|xapp-\d-|sq0(?:atp|csp)-|pscale_(?:tkn|pw|oauth)_|duffel_(?:live|test)_|FLWSECK[_-]|GOCSPX-"
    r"|HRKU-|fio-u-|tk-us-|s-s4t2|dckr_pat_|sb_secret_|ya29\.|AQ\.Ab)[\w-]{16}",
    r"(?:AIza|fo1_|hv[sb]\.|sha256~)(?=[\w-]{0,60}\d|[\w-]{35}(?![\w-]))[\w-]{35}",
    r"(?:ABSK|bedrock-api-key-|glc_|sntrys_|ops_eyJ|eyJrIjoi|fm[12][ar]?_)[A-Za-z0-9+/]{32}[\w+/]*",
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![^\W_])|LTAI[^\W_]{20}|(?:SK|dapi)[0-9a-f]{32}|API-[A-Z0-9]{26}",
    r"SG\.[\w-]{16,32}\.[\w-]{16}|dt0c01\.\w{24}\.\w{64}|pat\w{14}\.[0-9a-f]{64}|\w{14}\.atlasv1\.[\w-]{60}",
    r"[\w~.]{3}\dQ~[\w~.-]{31,34}|A3-[A-Z0-9]{6}-[A-Z0-9-]{29}|v1\.0-[0-9a-f]{24}-[0-9a-f]{100}",
    r"[ps]at\.[\w-]{22}\.\w{24}\.\w{20}|\w{6}_\w{29}_mmk|(?<=/IncomingWebhook/)\w{32}/",
    # A signed JSON Web Token, a private key in base64 once more, and the secret part of a chat webhook.
    r"eyJ[\w-]{10,1000}+\.eyJ[\w-]{10,}+\.[\w-]{10}",
    r"LS0tLS1CRUdJTi[^\W_]{0,20}(?:UFJJVkFURSBLRV|BSSVZBVEUgS0VZ|QUklWQVRFIEtFW)[\w+/]*",
    r"(?<=hooks\.slack\.com/)(?:services|workflows|triggers)/[\w/]{30,}|(?<=/api/webhooks/)\d{15,20}/[\w-]{40}",
)
# A token starts a word, or follows an escape such as \n or %3D.
_TOKEN = rf"(?:(?<![^\W_])|(?<=\\[nrt])|(?<=%[0-9A-F]{{2}}))(?:{'|'.join(_TOKENS)})[\w-]*(?:\.[\w-]{{9,}})*=*"
_WORD_BYTES = bytes(120 if chr(code).isalnum() or chr(code) in "_-+/.~" else 32 for code in range(256))
_LONG_WORD = b"x" * 20 + b"x*"

_URL_PASSWORD = r"""://[^\s:/?#\["'`\\]{0,200}+:(?!\d+[/?#,])([^\s"'`\\<>]{1,200}?)@(?![^\s/"'`\\,]{0,200}@)[\w\[$%{]"""
_CURL_PASSWORD = r"""curl [^\n]{0,200}?(?:-u|--user) (?:\\?["'])?[^\s:]{1,100}+:([^\s"'`\\]++)"""
_PLACEHOLDER = r"(?i)\$\w+|[$#]?[{(\[].*[})\]]|%(\(\w+\))?[sv]|[*x.]+|(my|your)?[_-]?(pass(word|wd)?|pwd?|secret|token)"

# What follows a credential's name, up to its value: `": "`, ` = b'`, `: str = "`, ` => `, `=`.
_ASSIGNED = (
    r"""\w{0,20}+(?:\\?["'])?\]?(?:: ?\w{1,10}(?= =))?[ \t]{0,40}(?::=|=>|[:=])[ \t]{0,40}(?:[bru]?\\?(["'`]))?"""
    r"""((?(1)[^\s"'`\\]|[\w+/=.~!@#%^*-]){8,500}+)(?![(\[])"""
)
_SECRET_KEY = r"(?:api|access|account|app|auth|client|encryption|license|master|private|secret|signing)[_.-]?$"
_SAMPLE = r"(?i)pass|secret|test|example|sample|dummy|fake|change|[{}<>]|^[$%/]|://"
_HEADER = r" ([\w+/.~-]{16,}+=*)"

_KEY_BEGINS = r"---- ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?"
_KEY_PIECE = r"\\u[0-9a-fA-F]{4}|\\.|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,100}|\[masked\]|([A-Za-z0-9+/=]+)"
_WORDS_BETWEEN_KEY_LINES = 4


def mask(text: str) -> str:
    """The text with `MASK` in place of each secret. Lines keep their numbers, and JSON stays JSON.

    Pass a whole file: the middle of a private key cannot be told from any other base64.
    """
    # One byte for each character, so that offsets hold.
    plain = text.encode("ascii", "replace").decode()
    pieces, done = [], 0
    for start, end in sorted([*_tokens(plain), *_url_passwords(plain), *_named(plain), *_private_keys(plain)]):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _tokens(text: str) -> Iterator[_Span]:
    """Only long words are searched, and those are found at the speed of a substring search."""
    for word in re.finditer(_LONG_WORD, text.encode().translate(_WORD_BYTES)):
        for token in re.compile(_TOKEN).finditer(text, word.start(), word.end() + 2):
            yield token.span()


def _url_passwords(text: str) -> Iterator[_Span]:
    for keyword, pattern in (("://", _URL_PASSWORD), ("curl ", _CURL_PASSWORD)):
        for found in re.finditer(pattern, text) if keyword in text else ():
            if MASK not in found[1] and not re.fullmatch(_PLACEHOLDER, found[1]):
                yield found.span(1)


def _named(text: str) -> Iterator[_Span]:
    """Literals that have no shape of their own, but are given a credential's name and look like one."""
    lower = text.lower()
    for name in ("key", "secret", "token", "passw", "pwd"):
        for found in re.finditer(name + _ASSIGNED, lower) if name in lower else ():
            if name == "key" and not re.search(_SECRET_KEY, lower[max(found.start() - 12, 0) : found.start()]):
                continue
            value = text[found.start(2) : found.end(2)]
            weak = name in ("passw", "pwd") and _could_be_password(value, quoted=bool(found[1]))
            if MASK not in value and (weak or (len(value) >= 16 and _looks_random(value))):
                yield found.span(2)
    for scheme in ("Bearer", "Basic"):
        for found in re.finditer(scheme + _HEADER, text) if scheme in text else ():
            if _looks_random(found[1]):
                yield found.span(1)


def _could_be_password(value: str, *, quoted: bool) -> bool:
    """Letters with digits, but no obvious sample, and no name such as `Uint8Array` or `form.field2`."""
    if re.search(_SAMPLE, value) or (not quoted and re.fullmatch(r"[A-Za-z]+\d+[A-Za-z]+|\w*[._][\w.]*", value)):
        return False
    return bool(re.search(r"\d", value) and re.search(r"[A-Za-z]", value))


def _looks_random(value: str) -> bool:
    """Whether a long run of it changes between digits, capitals and small letters more often than words do."""
    return any(
        len(re.findall(r"\d+", run)) >= 3 or len(re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", run)) * 3 > len(run)
        for run in re.findall(r"[^\W_]{8,}", value)
    )


def _private_keys(text: str) -> Iterator[_Span]:
    if "PRIVATE KEY" in text:
        for marker in re.finditer(_KEY_BEGINS, text):
            yield from _key_material(text, marker.end())


def _key_material(text: str, start: int) -> Iterator[_Span]:
    """The base64 after a key's first marker, however it is quoted. Nothing else is masked: markers cannot hide code."""
    short: list[re.Match[str]] = []
    begun = False
    for piece in re.compile(_KEY_PIECE).finditer(text, start):
        word = piece[1] or ""
        if word == "END" and begun:
            # A key's last line is often short.
            yield from (last.span() for last in short if len(last[0]) % 4 == 0 and _ends_line(text, last.end()))
        if word in ("BEGIN", "END") or piece[0] == MASK or len(short) > _WORDS_BETWEEN_KEY_LINES:
            return
        if len(word) >= 20 or (len(word) % 4 == 0 and word[-1:] == "="):
            yield piece.span()
            short, begun = [], True
        elif word.strip("+/="):
            short.append(piece)


def _ends_line(text: str, offset: int) -> bool:
    return text[offset] in "\r\n\\\"'-" or text.startswith(" --", offset)
