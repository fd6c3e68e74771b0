"""Whether a file is code or configuration, which decides what counts as a value in it."""

import re
from enum import Enum, auto


class Syntax(Enum):
    """What follows a name without quotation marks."""

    TRANSLATION = auto()  # The same word in another language.
    CODE = auto()  # An expression. Prose is read in the same way.
    SETTINGS_IN_CODE = auto()  # An expression too, as in Terraform or Django's settings.
    SHELL = auto()  # A value, up to the next space.
    SETTINGS = auto()  # A value, up to the end of the line.

    @property
    def is_configuration(self) -> bool:
        return self not in (Syntax.TRANSLATION, Syntax.CODE)


_TEMPLATE = r"(\.(example|sample|template|dist|default|j2|jinja2?|tm?pl|tftpl|gotmpl|erb|in|bak|orig|old))+$"
_TRANSLATIONS = (
    r"(^|/)((_?locales?|i18n|l10n|intl|lang(uages)?|translations?)/|values-[a-z]{2}(-\w+)?/strings\.xml$)"
    r"|(^|/)((?!db)[a-z]{2}[_-][A-Z]{2}\.(json|ya?ml)|messages(_[a-z]{2}\w{0,3})?\.properties)$|\.(po|xlf|resx|arb|strings)$"
)
_NAMES = {
    Syntax.SHELL: r"\.(sh|bash|zsh|ksh|fish|bat|cmd|mk|dockerfile|bashrc|zshrc|(bash_)?profile)$"
    r"|^(dockerfile|containerfile|makefile|justfile|procfile|crontab)\b",
    Syntax.SETTINGS: r"\.(ya?ml|json[c5l]?|toml|ini|cfg|cf|co?nf|config|properties|env|vars|xml|plist|xcconfig|props"
    r"|pubxml|\w\wproj|service|container|nmconnection|neon|settings|prefs|ldif|ovpn|http)$"
    r"|^\.?env([._-](local|dev|test|stag|prod)\w*)?$|^(?!readme|license|changelog|metadata|pkg-info)\.?[^.]+$",
    Syntax.SETTINGS_IN_CODE: r"\.(tf|hcl|nomad|bicep|bicepparam|nix|gradle|gradle\.kts|pp|ps1)$"
    r"|(^|[._-])(settings|config|conf|secrets?|env|environment|prod|production)\.(?!md|rst|txt|html)\w+$",
}


def syntax_of(path: str, text: str) -> Syntax:
    if text.startswith("#!"):
        return Syntax.SHELL if re.match(r"#![^\n]{0,40}\b(ba|z|k|da)?sh\b", text) else Syntax.CODE
    if re.search(_TRANSLATIONS, path):
        return Syntax.TRANSLATION
    name = re.sub(_TEMPLATE, "", path.rpartition("/")[2].lower()[-255:])
    return next((syntax for syntax, pattern in _NAMES.items() if re.search(pattern, name)), Syntax.CODE)
