"""Which files a repository tracks, read from its index where there is no git to ask, as in our container."""

import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path

_STAT_BYTES = 40
_EXTENDED = 0x4000


def tracked(top: Path) -> set[str]:
    """Paths from the repository's top. Nothing if the index cannot be read, so that no untracked file passes."""
    try:
        folder = top / ".git"
        if folder.is_file():
            folder = top / os.fsdecode(folder.read_bytes()).removeprefix("gitdir:").strip()
        config = folder / "config"
        long_ids = config.is_file() and re.search(rb"(?i)objectformat\s*=\s*sha256", config.read_bytes())
        files = [folder / "index", *folder.glob("sharedindex.*")]
        return {name for file in files for name in _names(file.read_bytes(), 32 if long_ids else 20)}
    except (OSError, ValueError, IndexError, struct.error):
        return set()


def _names(index: bytes, id_bytes: int) -> Iterator[str]:
    """Versions 2 and 3 pad each entry to eight bytes. Version 4 gives a name as an edit of the one before it."""
    signature, version, count = struct.unpack_from(">4sII", index)
    if signature != b"DIRC" or version > 4:
        raise ValueError("Not an index of a known version.")
    start, name = 12, b""
    for _ in range(count):
        [flags] = struct.unpack_from(">H", index, start + _STAT_BYTES + id_bytes)
        at = start + _STAT_BYTES + id_bytes + (4 if flags & _EXTENDED else 2)
        dropped, at = _number(index, at) if version == 4 else (len(name), at)
        end = index.index(b"\0", at)
        name = name[: len(name) - dropped] + index[at:end]
        start = end + 1 if version == 4 else start + (end - start) // 8 * 8 + 8
        yield os.fsdecode(name)


def _number(index: bytes, at: int) -> tuple[int, int]:
    """A number of git's variable length, and the offset after it."""
    value = index[at] & 0x7F
    while index[at] & 0x80:
        at += 1
        value = (value + 1) << 7 | index[at] & 0x7F
    return value, at + 1
