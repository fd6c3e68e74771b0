"""Decides whether a value is a secret, from its name and its looks."""

import re
from enum import IntEnum
from functools import lru_cache


class Suspicion(IntEnum):
    """How surely a name is a secret's."""

    NONE = 0  # `password_hasher`, `cache_key`
    SLIGHT = 1  # `maps_key`: a value must look random.
    FAIR = 2  # `password_replica`: a value must look like a password.
    IN_CONFIGURATION = 3  # `token`, `auth_pass`: in code these words have other meanings.
    SURE = 4  # `db_password`, `api_key`


# Every name that the patterns below suspect holds one of these.
KEYWORDS = ("pass", "pw", "secret", "token", "key", "auth", "cred", "salt", "pepper", "psk", "cookie", "sonar")

# They are matched against a name's words, in small letters and joined by `_`.
_SURE = (
    r"pass_?(word|wd|phrase|code)|(^|_)pwd|secret(_?key(_base)?)?|(api|auth|access|refresh|bot|bearer)_?token"
    r"|(api|access|account|app|auth|client|encryption|hmac|jwt|licen[cs]e|master|private|shared|signing)_?key"
    r"|(db|pg|ldap|admin|root|user|smtp|mail|ftp|ssh|sql|redis|require|store|key|bind)_?(pass|pwd?)|masterauth"
)
_AMBIGUOUS = (
    r"token|(^|_)(pass|pw|psk|credentials?|creds|salt|pepper)|(api_?key|password|(api|auth|access)_token)s"
    r"|session_?key|erlang_cookie|sonar_login|(basic|neo_4_j)_auth|auth_ident"
)
_QUALIFIERS = (
    r"(_(\d+|v|prod|production|live|staging|dev|test|old|new|value|base|b|plain|hash|hex|data|string"
    r"|admin|root|replica|readonly|primary|secondary|backup))*$"
)
# These name a script, a page or a reference more often than a secret.
_ABOUT_A_SECRET = r"^(change|confirm|existing|forgot|generate|get|hide|reset|rotate|show)_|request_token$"
_SETTING = (
    r"(^|_)(id|name|file|path|dir|url|uri|endpoint|host|type|kind|mode|method|algo|algorithm|hasher|encoder|encoding"
    r"|regexp?|pattern|format|policy|ttl|timeout|expiry|lifetime|length|size|header|field|label|prefix|ref|arn|env"
    r"|description|version|class|provider|backend|command|cmd|scheme|cipher|chars|alphabet|fingerprint|digest|sha|checksum|integrity|etag)s?(_\d+)?$"
    r"|(^|_)(public|pub|cache|primary|foreign|sort|partition|idempotency|unique|gpg|host)_?key(_|$)"
    r"|(^|_)(next|page|input|output|continuation|pagination|bos|eos|pad|unk|sep|cls|mask)_token$|^(proxy|\w+gi)_pass$"
)

_PLACEHOLDER = r"""(?x)
      \$([A-Z_][A-Z0-9_]*|[a-z_]+|\d) | \$env:\w+ | %\w+% | @\w+@ | __\w+__ | %(\(\w+\))?[sv] | [*xX.\W]+ | (\\[nrt])+
    | [$\#%]?\{.*\} | <.*> | \[masked.* | \(\(.*\)\) | \([a-z ]+\) | `.*` | \$[{(][A-Za-z_{(<].*
    | \[[a-z]\w+\(.*\)\] | .*(\$\{\w.*\} | \{\{.*\}\} | \$\([a-z./-]{2,}(\ .*)?\)).*
    | (?i:(my|your)?[_-]?(pass(word|wd)?|pwd?|secret|token)) | (TEXT|VALUE|STRING|NAME|TOKEN|PASSWORD|KEY)\]?
"""
# What tells how a secret is used or where it is kept: switches, small numbers, versions, files and YAML's tags.
_NO_SECRET = r"""(?x)
      (?i:true|false|yes|no|on|off|null|none|nil|read|write|required|optional|string|str|include|omit|same-origin|inherit)
    | -?\d{1,3} | [~^>=]*\d+\.\d+\.[\dx]+ | (~|\.{1,2})?(/[a-z_.-]+\d?){2,}/? | !(Ref|Sub|GetAtt|secret|vault|ENV)\b.*
"""
_VARIABLE = r"([A-Z]+_)+(PASSWORD|SECRET|TOKEN|KEY)"
_WORDS = r"(?:[A-Z]?[a-z]++|[A-Z]++|[\s_./:'-]++)++"


@lru_cache(maxsize=4096)
def suspicion(name: str) -> Suspicion:
    words = _words(name)
    if is_setting(name):
        return Suspicion.SLIGHT if words.endswith("secret_id") else Suspicion.NONE
    if re.search(_ABOUT_A_SECRET, words) and re.search(f"{_SURE}|{_AMBIGUOUS}", words):
        return Suspicion.FAIR
    if re.search(f"({_SURE}){_QUALIFIERS}", words):
        return Suspicion.SURE
    if re.search(f"({_AMBIGUOUS}){_QUALIFIERS}", words) or name.endswith("_KEY"):
        return Suspicion.IN_CONFIGURATION
    if re.search(rf"({_SURE})_|(^|_)(pass_|auth$|authorization$)", words):
        return Suspicion.FAIR
    return Suspicion.SLIGHT if re.search(r"(key|token|secret)s?(_|$)", words) else Suspicion.NONE


def is_setting(name: str) -> bool:
    """Whether the name is of something about a secret, such as its file or its algorithm."""
    return bool(re.search(_SETTING, _words(name))) and name != "PROXY_PASS"


def _words(name: str) -> str:
    return "_".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)).lower()


def is_secret(name: str, value: str, *, configuration: bool) -> bool:
    """Whether this literal is a secret under this name."""
    level = suspicion(name)
    if not level or is_placeholder(value) or re.fullmatch(_NO_SECRET, value):
        return False
    if configuration and level >= Suspicion.IN_CONFIGURATION:
        return not re.fullmatch(_VARIABLE, value)
    if level is Suspicion.SURE:
        return not _is_label(value)
    if " " in value or "://" in value:
        return False
    return (len(value) >= 16 and looks_random(value)) or (level >= Suspicion.FAIR and _looks_like_a_password(value))


def is_placeholder(value: str) -> bool:
    """Whether it stands in for a secret, as `${DB_PASSWORD}` does. It may then be code, which must be seen."""
    return not value or bool(re.fullmatch(_PLACEHOLDER, value))


def looks_random(value: str) -> bool:
    """Whether a long run of it changes between digits, capitals and small letters more often than words do."""
    return any(
        len(re.findall(r"\d+", run)) >= 3 or len(re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", run)) * 3 > len(run)
        for run in re.findall(r"[A-Za-z0-9]{8,}", value)
    )


def _looks_like_a_password(value: str) -> bool:
    """Letters and digits with a capital or a sign, unlike `pbkdf2_sha256`, `HS256` and a regular expression."""
    needed = (r"\d", "[a-z]", "[A-Z!@#$%&*]")
    return len(value) >= 8 and all(re.search(kind, value) for kind in needed) and not re.search(r"[\\\[{]", value)


def _is_label(value: str) -> bool:
    """Whether a string in code speaks of a secret: a field's name, a message, a template or an obvious sample."""
    if len(value) < 4 or re.search(r"\{[\w.]*\}|://|^\^|\[\w-\w", value):
        return True
    if not re.search(r"[0-9]", value) and re.match(r"[A-Z][a-z]*,? |.*[^\0-\x7f]", value):
        return True
    words = re.fullmatch(_WORDS + r"(123|[.!?])?", value)
    return bool(words and re.search("(?i)pass|secret|token|key|test|example|dummy|fake|change", value))
