"""Source files as the model sees them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from antemortem_action.digest import digest
from antemortem_action.evidence.secrets import private_key_lines


def is_binary(data: bytes) -> bool:
    return b"\0" in data


def split_lines(data: bytes) -> list[str]:
    """Lines as git counts them: only LF ends one."""
    lines = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").split("\n")
    return lines[:-1] if lines[-1] == "" else lines


@dataclass(frozen=True)
class SourceFile:
    """A line that is not sent is None: it lies outside the listed ranges, or in a private key."""

    path: str
    lines: Sequence[str | None]
    key_lines: int = 0

    @classmethod
    def of(cls, path: str, data: bytes, ranges: Sequence[tuple[int, int]] = ()) -> SourceFile:
        text = split_lines(data)
        lines: list[str | None] = [None] * len(text) if ranges else list(text)
        for first, last in ranges:
            lines[max(first - 1, 0) : last] = text[max(first - 1, 0) : last]
        keys = [index for index in private_key_lines(text) if lines[index] is not None]
        for index in keys:
            lines[index] = None
        return cls(path, lines, len(keys))

    @cached_property
    def size(self) -> int:
        return sum(len(line.encode()) + 1 for line in self.lines if line is not None)

    @cached_property
    def digest(self) -> str:
        return digest(self.lines)

    def numbered(self) -> Iterator[str]:
        """Each line that is sent, behind its number. A mark stands for each run of lines that are not."""
        in_gap = False
        for number, line in enumerate(self.lines, 1):
            if line is not None:
                yield f"{number}|{line}"
            elif not in_gap:
                yield "(lines not shown)"
            in_gap = line is None
