"""Source files as the model sees them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from antemortem_action.digest import digest
from antemortem_action.evidence import markup
from antemortem_action.evidence.index import Index
from antemortem_action.evidence.kinds import has_binary_name
from antemortem_action.masking import mask_file
from antemortem_action.policy.secrets import is_code

_UNPRINTABLE = re.compile("[\0-\x08\x0e-\x1a\x1c-\x1f\ufffd]")
_SAMPLE_BYTES = 100_000


def is_binary(path: str, data: bytes) -> bool:
    """Code is text whatever it holds, unless git-crypt has encrypted it. Other text may hold a few stray bytes."""
    if is_code(path) or data.startswith(b"#!"):
        return data.startswith(b"\0GITCRYPT\0")
    if has_binary_name(path):
        return bool(_UNPRINTABLE.search(data.decode(errors="replace")))
    sample = data[:_SAMPLE_BYTES].decode(_encoding(data[:_SAMPLE_BYTES]), errors="replace")
    return b"\0" in data and len(_UNPRINTABLE.findall(sample)) > 1 + len(sample) // 50


def _encoding(data: bytes) -> str:
    """UTF-16 and UTF-32 have a byte order mark and a NUL, or many NULs. A stray one does not make a file either."""
    found = json.detect_encoding(data)
    return found if data.count(0) > (0 if found == "utf-16" else 2 + len(data) // 20) else "utf-8-sig"


def masked_bytes(path: str, data: bytes) -> bytes:
    """A file for a program to read: byte for byte what it was, but for its secrets."""
    if is_binary(path, data):
        return data
    wide = not (encoding := _encoding(data)).startswith("utf-8")
    encoding, errors = (encoding, "replace") if wide else ("utf-8", "surrogateescape")
    text, secrets = mask_file(path, data.decode(encoding, errors))
    return text.encode(encoding, errors) if secrets else data


def split_lines(text: str) -> list[str]:
    """A text's lines as git counts them: only LF ends one."""
    lines = text.replace("\r\n", "\n").split("\n")
    return lines[:-1] if lines[-1] == "" else lines


@dataclass(frozen=True)
class SourceFile:
    """A file as it is sent: its secrets are masked, and a line outside the listed ranges is None."""

    path: str
    lines: Sequence[str | None]
    # By line number, what the masks stand for. Only a diff looks at it, to tell whether a secret has changed.
    secrets: Mapping[int, Sequence[str]] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def of(cls, path: str, data: bytes, ranges: Sequence[tuple[int, int]] = ()) -> SourceFile:
        """A NUL, and a byte that is not UTF-8, stand as `\\xa3` does, so that a changed byte is a changed line."""
        decoded = data.decode(_encoding(data), errors="backslashreplace").replace("\0", r"\x00")
        text, secrets = mask_file(path, decoded)
        return cls(path, split_lines(text), secrets).excerpt(ranges)

    def excerpt(self, ranges: Sequence[tuple[int, int]]) -> SourceFile:
        """Only these ranges of lines. No ranges means the whole file."""
        if not ranges:
            return self
        lines: list[str | None] = [None] * len(self.lines)
        for first, last in ranges:
            lines[max(first - 1, 0) : last] = self.lines[max(first - 1, 0) : last]
        return SourceFile(self.path, lines, self.secrets)

    @cached_property
    def size(self) -> int:
        sent = [line for line in self.lines if line is not None]
        return len("".join(sent).encode()) + len(sent)

    @cached_property
    def digest(self) -> str:
        return digest(self.lines)

    @cached_property
    def index(self) -> Index:
        return Index(self.lines)

    @cached_property
    def prose_index(self) -> Index:
        return Index(self.lines, prose=True)

    def numbered(self) -> Iterator[str]:
        """Each line that is sent, behind its number. A mark stands for each run of lines that are not."""
        in_gap = False
        for number, line in enumerate(self.lines, 1):
            if line is not None:
                yield markup.row(number, line)
            elif not in_gap:
                yield markup.NOT_SHOWN
            in_gap = line is None
