"""Whether a file is code or configuration, which decides what counts as a value in it."""

import re
from enum import Enum, auto


class Syntax(Enum):
    """What follows a name without quotation marks. All but `CODE` count as configuration."""

    CODE = auto()  # An expression. Prose and translations are read in the same way.
    HCL = auto()  # An expression too.
    SHELL = auto()  # A value, up to the next space.
    SETTINGS = auto()  # A value, up to the end of the line.


_TEMPLATE = r"(\.(example|sample|template|dist|default|j2|jinja2?|tm?pl|tftpl|gotmpl|erb|in|bak|orig|old))+$"
_TRANSLATIONS = r"(^|/)(_?locales?|i18n|l10n|lang|translations?)/"
_NAMES = {
    Syntax.HCL: r"\.(tf|hcl|nomad|bicep|bicepparam|nix)$",
    Syntax.SHELL: r"\.(sh|bash|zsh|ksh|fish|bat|cmd|mk|dockerfile|bashrc|zshrc|(bash_)?profile)$"
    r"|^(dockerfile|containerfile|makefile|justfile|procfile|crontab)\b",
    Syntax.SETTINGS: r"\.(ya?ml|json[c5l]?|toml|ini|cfg|cf|co?nf|config|properties|env|vars|xml|plist|xcconfig|props"
    r"|pubxml|\w\wproj|service|container|nmconnection|neon|settings|prefs|ldif|ovpn|http)$"
    r"|^\.?env([._-](local|dev|test|stag|prod)\w*)?$|^\.?[^.]+$",
}


def syntax_of(path: str, text: str) -> Syntax:
    if text.startswith("#!"):
        return Syntax.SHELL if re.match(r"#![^\n]{0,40}\b(ba|z|k|da)?sh\b", text) else Syntax.CODE
    if not path or re.search(_TRANSLATIONS, path.lower()):
        return Syntax.CODE
    name = re.sub(_TEMPLATE, "", path.rpartition("/")[2].lower()[-255:])
    return next((syntax for syntax, pattern in _NAMES.items() if re.search(pattern, name)), Syntax.CODE)
