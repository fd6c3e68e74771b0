"""Reading a saved report of any kind."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from antemortem_action.committed.import_antemortem import LegacyReport
from antemortem_action.errors import ContentError
from antemortem_action.gate.report import DocumentReport, Report

FORMAT_VERSION = 1

_DERIVED = ("citation", "evidence_hash", "evidence_snippet", "status")


@dataclass(frozen=True)
class Saved:
    """`raw` is the JSON as it was written, with the derived fields that validation drops."""

    content: DocumentReport | Report | LegacyReport
    raw: dict[str, Any]

    def disagreements(self) -> Iterator[tuple[str, str]]:
        """The id and the field, wherever a derived field is not what the item's other fields give."""
        if not isinstance(self.content, DocumentReport):
            return
        written = [item for key in ("classifications", "new_traps", "risk_register") for item in self.raw.get(key, ())]
        for item, fields in zip(self.content.items, written, strict=True):
            for name in _DERIVED:
                if name in fields and fields[name] != getattr(item, name, fields[name]):
                    yield item.id, name


def load(data: bytes, name: str = "It") -> Saved:
    """Raises a `ContentError`, in which `name` stands for the file."""
    raw = _json(data, name)
    shape = _shape(raw)
    if shape is None:
        raise ContentError(
            f"{name} is JSON, but not an antemortem report.",
            "A plan's report has the plan's name with .json. Rename the plan, or move this file away.",
        )
    version = raw.get("format_version", FORMAT_VERSION)
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ContentError(
            f"{name} has format version {version}, and this antemortem reads up to version {FORMAT_VERSION}.",
            "Upgrade antemortem-action, or analyse the plan again with this version.",
        )
    try:
        return Saved(shape.model_validate_json(data.removeprefix(b"\xef\xbb\xbf")), raw)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "its top"
        raise ContentError(
            f"{name} is a damaged report, at {place}: {first['msg']}.", "Restore it, or analyse the plan again."
        ) from error


def _json(data: bytes, name: str) -> Any:
    try:
        return json.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        where = f" ({error.msg}: line {error.lineno})" if isinstance(error, json.JSONDecodeError) else ""
        raise ContentError(
            f"{name} is not valid JSON{where}.",
            "Restore it. If it was a plan's report, you can also delete it and analyse the plan again.",
        ) from error


def _shape(raw: object) -> type[DocumentReport | Report | LegacyReport] | None:
    if not isinstance(raw, dict):
        return None
    if raw.get("format") == "antemortem-report":
        return Report
    if raw.get("format") == "antemortem-document":
        return DocumentReport
    if not isinstance(raw.get("classifications"), list):
        return None
    # One of ours without its `format` must not get the lighter checks of an older artifact.
    return DocumentReport if raw.keys() & {"format", "format_version", "receipt"} else LegacyReport
