"""What kind of file a path names: a lock file, a generated one, a binary, a test or documentation."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from antemortem_action.policy.globs import Rule, parse_rules, verdict
from antemortem_action.ports import Snapshot

_LOCK = re.compile(
    r"""(package-lock|npm-shrinkwrap|packages\.lock|project\.assets)\.json | pnpm-lock\.yaml | bun\.lockb?
      | (yarn|deno|cargo|poetry|pdm|uv|pixi|pipfile|gemfile|composer|podfile|pubspec|mix|flake|gopkg|glide|paket|conan
         |renv|chart|module\.bazel)\.lock
      | go(\.work)?\.sum | package\.resolved | gradle\.lockfile | \.terraform\.lock\.hcl | conda-lock\.yml
      | pylock(\.[^.]+)?\.toml""",
    re.VERBOSE | re.IGNORECASE,
)
_BINARY = re.compile(
    r"""\.(png|jpe?g|gif|webp|avif|ico|icns|bmp|tiff?|psd|pdf|docx|xlsx|pptx|woff2?|ttf|otf|eot|mp[34]|mov|webm|wav|ogg
         |zip|gz|tgz|bz2|xz|zst|7z|jar|whl|exe|dll|so|dylib|wasm|class|pyc|sqlite3?|parquet|npy|npz|onnx|safetensors
         |bin|pt|ckpt|gguf|h5|tar)$""",
    re.VERBOSE | re.IGNORECASE,
)
_TEST = re.compile(r"(^|/)(tests?|specs?|__tests__|testdata|fixtures|e2e)/|(^|/)test_|[._-](test|spec)\.|Tests?\.\w+$")
_PROSE = re.compile(
    r"\.(md|mdx|markdown|rst|adoc|pot?|xlf|arb|strings)$|(^|/)docs?/"
    r"|(^|/)(locales?|i18n|l10n|lang|translations|messages)/(.*\.(json|ya?ml)|[a-z]{2}([-_][a-z]{2,4})?\.([jt]s|php))$",
    re.IGNORECASE,
)
_ATTRIBUTES = ".gitattributes"
_RULE = re.compile(r'\s*(?:"([^"]+)"|([^\s#]\S*))\s+(.*)')
_SETTING = re.compile(r"([-!]?)([^=]+)(?:=(.*))?")
_ENCRYPTING = re.compile("crypt|sops|secret|vault")

SOURCE, TEST, PROSE = range(3)

# A pattern, an attribute and its value.
_Rule = tuple[list[Rule], str, str]


def is_lock(path: str) -> bool:
    return bool(_LOCK.fullmatch(posixpath.basename(path)))


def has_binary_name(path: str) -> bool:
    return bool(_BINARY.search(path))


def role(path: str) -> int:
    """SOURCE, TEST or PROSE, which is the order in which files are shown. Translations are prose."""
    if _PROSE.search(path):
        return PROSE
    return TEST if _TEST.search(path) else SOURCE


class Attributes:
    """The `.gitattributes` files of one revision, matched as git matches them."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._rules: dict[str, list[_Rule]] = {}

    def is_generated(self, path: str) -> bool:
        value = self._value(path, "linguist-generated")
        return value != "false" if value else path.endswith(".tsbuildinfo")

    def is_encrypted(self, path: str) -> bool:
        """Whether a filter such as git-crypt's keeps the file's text out of commits."""
        return not path.endswith(_ATTRIBUTES) and bool(_ENCRYPTING.search(self._value(path, "filter")))

    def _value(self, path: str, attribute: str) -> str:
        """The last matching line of the innermost file decides."""
        parts = path.split("/")
        for depth in reversed(range(len(parts))):
            for pattern, name, value in reversed(self._rules_in("/".join([*parts[:depth], _ATTRIBUTES]))):
                if name == attribute and verdict(pattern, "/".join(parts[depth:])):
                    return value
        return ""

    @cached_property
    def _files(self) -> set[str]:
        return {path for path in self._snapshot.paths() if path.endswith(_ATTRIBUTES)}

    def _rules_in(self, file: str) -> list[_Rule]:
        if file not in self._files:
            return []
        if file not in self._rules:
            entry = self._snapshot.entry(file)
            data = self._snapshot.read([file])[file] if entry.kind == "file" and not entry.link else b""
            self._rules[file] = list(_parsed(data.decode("utf-8-sig", errors="replace")))
        return self._rules[file]


def _parsed(text: str) -> Iterator[_Rule]:
    for rule in filter(None, map(_RULE.match, text.splitlines())):
        for setting in filter(None, map(_SETTING.fullmatch, rule[3].split())):
            with suppress(re.error):
                pattern = parse_rules([rule[1] or rule[2]], contents=False)
                yield pattern, setting[2], "false" if setting[1] else setting[3] or "true"
