"""Finds secrets by their own shape: vendors' tokens, private keys, and passwords in URLs, headers and commands.

The token formats are those that gitleaks (https://github.com/gitleaks/gitleaks, MIT) catalogues, and a few newer ones.
The patterns are looser about length than a scanner's, since a false mask costs little and tokens grow.
They stay strings until a text needs them, so importing this module compiles nothing.
"""

import re
from collections.abc import Iterator

from antemortem_action.masking.values import is_placeholder, is_setting, looks_random

Span = tuple[int, int]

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
# A name or a path that is made of ordinary words. Most long words are, and no token is.
_WORDS = r"(?:[_./-]*+(?:[A-Z]?[a-z]{2,11}+(?![a-z])|[A-Z]{2,11}+(?![A-Za-z])))++[_./-]*"

_ARGUMENT = r"""(?:\\?["'])?([^\s"'`\\]++)"""
_PARAMETER = r"""\s{0,80}+(?:"[^"\n]{0,200}+"|'[^'\n]{0,200}+'|[^,()"'\n]{1,100}+),"""
# Calls that take a password without naming it, by what stands before it.
_CALLS = {
    rf"""(?=\s{{0,80}}+["']){_PARAMETER}(?!{_PARAMETER})""": r"uth= BasicAuth Credential Credentials \.login db\.auth",
    _PARAMETER: "PasswordAuthentication NetworkCredential serManager.CreateAsync",
    _PARAMETER * 2: "getConnection mysqli mysqli_connect PDO Sequelize create_superuser SecretCredential",
    r"Encoding\.\w{1,9}\.GetBytes\(": "SymmetricSecurityKey",
}
_AFTER_A_CALL = "|".join(
    "(?:" + "|".join(rf"(?<={name}\()" for name in names.split()) + f"){before}" for before, names in _CALLS.items()
)
# Commands that take one behind an option that says nothing of it.
_OPTIONS = {
    " login": "-p", "sqlcmd": "-P", r"mongo\w{0,7}": "-p", "redis-cli": "-a", "twine upload": "-p",
    "nuget push": "-k", r"signtool(?:\.exe)?": "/p", "rabbitmqctl": r"(?:add_user|change_password) \S{1,100}+",
}  # fmt: skip
# Between a command's words, which may be a list's items or go on in the next line.
_GAP = r"""(?:", ?| )"""
_SAME_COMMAND = r"(?:[^\n|;&]|(?<=\\)\n|(?<=\\\r)\n){0,200}?"
# Neither a variable nor a port, as in `docker run --name mongo -p 27017:27017`.
_LITERAL = rf"""(?!"?\$|["']?(?:[\d.:]{{1,30}}:\d|27017\b)){_ARGUMENT}"""
# Each pattern starts with plain text, which is found at the speed of a substring search.
_PASSWORDS = (
    r"""://[^\s:/?#\["'`\\]{0,200}+:(?!\d+[/?#,])([^\s"'`\\<>]{1,200}?)@(?![^\s/"'`\\,]{0,200}@)[\w\[$%{]""",
    r"""curl [^\n]{0,200}?(?:-u|--user) (?:\\?["'])?[^\s:]{1,100}+:([^\s"'`\\]++)""",
    r"""jdbc:oracle:\w{1,10}+:\w{1,100}+/([^\s"'`]{1,100})@""",
    r"""jwt\.(?:sign|verify|encode|decode)\([^()\n]{1,100}?, ?["']([^"'\n]{1,200}+)["']""",
    r"""ConvertTo-SecureString (?:-String )?["']([^"'\n]{1,200}+)""",
    # A password's hash, as crypt writes it.
    r"\$(?:apr1|2[aby]|[156y]|argon2id?)\$([\w$./=,+]{20,}+)",
    rf"""\((?:{_AFTER_A_CALL})\s{{0,80}}+["']([^"'\n]{{1,100}}+)["'](?:\.toC|\s{{0,80}}+[,)])""",
    r"""user: [^\n,]{1,100}+,\s{0,80}+pass: ["']([a-z]{4}(?: ?[a-z]{4}){3})["']""",  # An app password of Google's.
)
_PASSWORDS_IN_CONFIGURATION = (
    r""":(?<=\w:)([^\s"'`:]{1,100}+)["']? ?\| ?(?:sudo )?chpasswd""",
    r"""htpasswd -\w{0,5}b\w{0,5} (?:\S{1,100}+ ){1,2}["']?([^\s"'`>|&;]++)""",
    rf"""(?:mysql|mariadb)[^\n|;&]{{0,200}}?(?<=[ "'])-p(?! ){_ARGUMENT}""",
    r"""echo (?:-n )?["']?([^\s"'`|]{1,200}+)["']? ?\|[^\n|]{0,200}--password-stdin""",
    rf" pass:{_ARGUMENT}",
    rf"stats auth \w{{1,100}}+:{_ARGUMENT}",
    rf"sentinel auth-pass \S{{1,100}}+ {_ARGUMENT}",
    rf"sshpass -p ?{_ARGUMENT}",
    *(rf"""{name}{_GAP}{_SAME_COMMAND}(?<=[ "]){flag}{_GAP}{_LITERAL}""" for name, flag in _OPTIONS.items()),
    rf"""lftp {_SAME_COMMAND}(?<= )-u ["']?[^\s,]{{1,100}}+,{_ARGUMENT}""",
    r"user \S{1,100}+ on [^\n>]{0,200}+(?<= )>(\S++)",
    r"""BUNDLE_\w{1,100}+: ["']?[\w.-]{1,100}+:(?!//)([^\s"']++)""",
    r"""jwt:\r?\n(?: ++(?!name)\w{1,40}+: [^\n]{1,200}+\n){0,5}? ++key: ["']?"""
    r"""(?![./~!*%]|null|\w{1,9}:|\S{1,99}\.(?:pem|key))([^\s"']++)""",
    r"""_secret" "[\w-]{1,100}+" \{(?:[^{}]|\$\{[^{}]{0,99}+\}){0,400}?\s(?:plaintext_)?value ++= "([^"\n]++)""",
    r'''"J(?:wt|WT)\w{0,20}+": ?\{[^{}]{0,400}?"Key": ?"([^"\n]++)"''',
    # Within a longer directive, as routers and installers have them. Prose has no digit there.
    *(
        rf"{word}(?:\d |--\w{{1,20}}+ )?(?=\S{{0,40}}\d)([^\W_][\w!@#$%^&*+-]{{7,99}}+)(?![^ \r\n])"
        for word in ("password ", "secret ", "rootpw ", "community ", "-server key ", "  root:")
    ),
)
_RANDOM_WORDS = (
    *(rf"{scheme} ([\w+/.~-]{{16,}}+=*)" for scheme in ("Bearer", "Basic", "Token", ": token", "ApiKey")),
    r"://(\w{20,100}+)@",
    r"""setValue\("([\w-]{16,200}+)", forHTTPHeaderField: "[\w-]{0,40}(?i:key|token)""",
    r"sig(?:nature)?=([\w%+/-]{16,}+=*)",
)
# The form in which Go's drivers take a database's address.
_GO_PASSWORD = r"""\w:([^\s:"'`]{1,100})@tcp\("""
_MIXED_VALUE = (
    r"""(?m)[ ="'](?=[A-Za-z0-9+/]{30,90}+={0,2}["']?,?\r?$)(?=\S{0,90}[A-Z])(?=\S{0,90}[a-z])([A-Za-z0-9+/]++=*)"""
)
_LAST_NAME = r"""(\w[\w.-]*)["']?[ :=]+["']?\Z"""

_KEY_BEGINS = r"---- ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?"
_KEY_PIECE = r"\\u[0-9a-fA-F]{4}|\\.|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,100}|\[masked|([A-Za-z0-9+/=]+)"
_WORDS_BETWEEN_KEY_LINES = 4


def by_shape(text: str, *, configuration: bool) -> Iterator[Span]:
    """Where an ASCII text holds such secrets."""
    yield from _tokens(text)
    yield from _private_keys(text)
    passwords = [*_PASSWORDS, *(_PASSWORDS_IN_CONFIGURATION if configuration else ())]
    for pattern in [*passwords, _GO_PASSWORD] if "@tcp(" in text else passwords:
        yield from (found.span(1) for found in re.finditer(pattern, text) if not is_placeholder(found[1]))
    for pattern in _RANDOM_WORDS:
        yield from (found.span(1) for found in re.finditer(pattern, text) if looks_random(found[1]))


def random_words(text: str) -> Iterator[Span]:
    words = re.finditer(r"(?<![\w+/.-])[A-Za-z0-9+/_-]{16,}+=*", text)
    return (word.span() for word in words if re.search(r"\d", word[0]) and looks_random(word[0]))


def random_values(text: str) -> Iterator[Span]:
    """Values that can only be keys, under any name but a setting's. A hash in hexadecimal is not one."""
    for found in re.finditer(_MIXED_VALUE, text):
        name = re.search(_LAST_NAME, text[max(found.start() - 60, 0) : found.start(1)])
        if name and not is_setting(name[1]) and looks_random(found[1]) and not _is_made_of_words(found[1]):
            yield found.span(1)


def _is_made_of_words(value: str) -> bool:
    return len("".join(re.findall("[a-z]{4,}", value))) * 2 > len(value)


def _tokens(text: str) -> Iterator[Span]:
    """Only long words are searched, and those are found at the speed of a substring search."""
    is_words = re.compile(_WORDS).fullmatch
    for word in re.finditer(_LONG_WORD, text.encode().translate(_WORD_BYTES)):
        if not is_words(text, *word.span()):
            yield from (token.span() for token in re.compile(_TOKEN).finditer(text, word.start(), word.end() + 2))


def _private_keys(text: str) -> Iterator[Span]:
    if "PRIVATE KEY" in text:
        for marker in re.finditer(_KEY_BEGINS, text):
            yield from _key_material(text, marker.end())


def _key_material(text: str, start: int) -> Iterator[Span]:
    """The base64 after a key's first marker, however it is quoted. Nothing else is masked: markers cannot hide code."""
    short: list[re.Match[str]] = []
    begun = False
    for piece in re.compile(_KEY_PIECE).finditer(text, start):
        word = piece[1] or ""
        if word == "END" and begun:
            # A key's last line is often short.
            yield from (last.span() for last in short if len(last[0]) % 4 == 0 and _ends_line(text, last.end()))
        if word in ("BEGIN", "END") or piece[0] == "[masked" or len(short) > _WORDS_BETWEEN_KEY_LINES:
            return
        if len(word) >= 20 or (len(word) % 4 == 0 and word[-1:] == "="):
            yield piece.span()
            short, begun = [], True
        elif word.strip("+/="):
            short.append(piece)


def _ends_line(text: str, offset: int) -> bool:
    return text[offset] in "\r\n\\\"'-" or text.startswith(" --", offset)
