"""Records as text in check runs' output.

Each record is compressed alone, so damage costs only the records that it hits. Together they make one stream, which
is cut into parts: the first rides in the main check run's `text`, and each other fills a check run of its own.
"""

from __future__ import annotations

import base64
import bz2
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from antemortem_action.ledger.formats import read_record
from antemortem_action.ledger.model import Record

RECORD_BYTES = 8_000_000
FIELD = 65_000

_OPEN, _CLOSE = "<!-- answers ", " -->"
_LABEL = re.compile(r"antemortem/1/(\d{1,20})/([\w-]+)/(\w+)/(\d{1,4})/(\d{1,4})/(whole|some)", re.ASCII)


class Unusable(Exception):
    """The message completes "A stored record ...". `size` is how much was unpacked to find that out."""

    def __init__(self, why: str, size: int = 0) -> None:
        super().__init__(why)
        self.size = size


@dataclass(frozen=True)
class Label:
    """A check run's `external_id`. A `whole` batch has all that is known about its scope, so no older one is needed."""

    repository_id: int
    scope: str
    batch: str
    part: int
    parts: int
    whole: bool

    def __str__(self) -> str:
        place = f"{self.batch}/{self.part}/{self.parts}/{'whole' if self.whole else 'some'}"
        return f"antemortem/1/{self.repository_id}/{self.scope}/{place}"

    @classmethod
    def parse(cls, text: str | None) -> Label | None:
        match = _LABEL.fullmatch(text or "")
        return match and cls(int(match[1]), match[2], match[3], int(match[4]), int(match[5]), match[6] == "whole")


def pack(record: Record) -> str:
    data = record.to_json().encode()
    if len(data) > RECORD_BYTES:
        raise Unusable(f"is over the limit of {RECORD_BYTES // 10**6} MB")
    return base64.b64encode(bz2.compress(data)).decode()


def unpack(text: str, limit: int) -> tuple[Record, int]:
    """The record and its size. No more than `limit` bytes are ever unpacked."""
    decompressor = bz2.BZ2Decompressor()
    try:
        data = decompressor.decompress(base64.b64decode(text, validate=True), limit + 1)
        if len(data) > limit:
            raise Unusable("is too large to read", limit)
        if not decompressor.eof:
            raise Unusable("is damaged")
    except (ValueError, OSError) as error:
        raise Unusable("is damaged") from error
    try:
        return read_record(data), len(data)
    except ValueError as error:
        raise Unusable("is in a format that this version does not read") from error


def split(packed: Iterable[str], *, with_main: bool) -> list[dict[str, str]]:
    """Fields for each part's output. Part 0 is the main check run's, and is empty without one."""
    stream = ",".join(packed)
    fields = [f"{_OPEN}{stream[start : start + FIELD]}{_CLOSE}" for start in range(0, len(stream), FIELD)]
    main = {"text": fields.pop(0)} if with_main and fields else {}
    pairs = (fields[start : start + 2] for start in range(0, len(fields), 2))
    return [main, *(dict(zip(("summary", "text"), pair, strict=False)) for pair in pairs)]


def carried(label: Label, output: Mapping[str, Any]) -> str:
    """One part of the stream. The main check run's summary quotes plans and models, so it is never read."""
    fields = ("summary", "text") if label.part else ("text",)
    return "".join((output.get(field) or "").strip().removeprefix(_OPEN).removesuffix(_CLOSE) for field in fields)


def join(parts: Mapping[int, str], count: int) -> Sequence[str]:
    """The packed records. A missing part leaves broken pieces, which `unpack` refuses."""
    return [piece for piece in "".join(parts.get(part, ",?,") for part in range(count)).split(",") if piece]
