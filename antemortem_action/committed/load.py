"""Reading a saved report. Whatever wrote it, it comes out in today's format."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from antemortem_action.errors import ContentError
from antemortem_action.gate.decision import decide, verdict
from antemortem_action.gate.report import DocumentReport, Report
from antemortem_action.risks.model import Guard

_VERSION = 2
_LISTS = ("risks", "classifications", "new_traps", "risk_register")


@dataclass(frozen=True)
class Saved:
    """A report as it was read from a file.

    `edits` say where its conclusions do not follow from its risks, which only an edit by hand brings about. `answers`
    are the guards and waivers that its run accepted, by the risk's id. An `imported` one is an artifact of the
    `antemortem` package: it does not name its plan, and its citations lack their lines.
    """

    content: DocumentReport | Report
    edits: Sequence[str] = ()
    answers: Sequence[tuple[str, Guard]] = ()
    imported: bool = False


def load(data: bytes, name: str = "It") -> Saved:
    """Reads a report of any format. Raises a `ContentError`, in which `name` stands for the file."""
    raw = _json(data, name)
    fields = raw if isinstance(raw, dict) else {}
    version = fields.get("format_version", 1)
    whole = fields.get("format") == "antemortem-report"
    if not (whole or fields.get("format") == "antemortem-document" or isinstance(fields.get("classifications"), list)):
        raise ContentError(
            f"{name} is JSON, but not an antemortem report.",
            "A plan's report has the plan's name with .json. Rename the plan, or move this file away.",
        )
    if isinstance(version, int) and version > _VERSION:
        raise ContentError(
            f"{name} has format version {version}, and this antemortem reads up to version {_VERSION}.",
            "Upgrade antemortem-action, or analyse the plan again with this version.",
        )
    try:
        return _converted(raw, version, whole)
    except ValidationError as error:
        first = error.errors()[0]
        where = f", at {'.'.join(map(str, first['loc'])) or 'its top'}: {first['msg']}"
    except (KeyError, TypeError, AttributeError, RecursionError):
        where = ": a field is missing or has the wrong type"
    raise ContentError(f"{name} is a damaged report{where}.", "Restore it, or analyse the plan again.")


def _converted(raw: dict[str, Any], version: object, whole: bool) -> Saved:
    # One of ours that lost its `format` must not get the lighter checks of an imported one.
    if raw.keys().isdisjoint({"format", "format_version", "receipt", "risks"}):
        from antemortem_action.committed.import_antemortem import imported

        return Saved(imported(raw), imported=True)
    written = raw.get("documents", []) if whole else [raw]
    if version == 1 and "risks" not in raw:
        from antemortem_action.committed import version1

        content = version1.check(raw) if whole else version1.document(raw)
        edits = [edit for each in written for edit in version1.edits(each)]
        return Saved(content, edits, [answer for each in written for answer in version1.answers(each)])
    content = (Report if whole else DocumentReport).model_validate(raw)
    documents = content.documents if isinstance(content, Report) else [content]
    edits = [edit for pair in zip(documents, written, strict=True) for edit in _edits(*pair)]
    return Saved(content, edits, [(risk.id, risk.guard) for each in documents for risk in each.risks if risk.guard])


def _edits(report: DocumentReport, raw: dict[str, Any]) -> Iterator[str]:
    if report.decision and report.decision != (decision := decide(report)[0]):
        yield f"It says {report.decision}, but its risks give {decision}."
    if panel := report.premortem:
        everyone = all(analyst.verdict for analyst in panel.analysts)
        found = verdict((risk for risk in report.risks if risk.analysts), everyone_answered=everyone)
        if panel.verdict != found:
            yield f"It says that the pre-mortem's verdict is {panel.verdict}, but its risks give {found}."
    derived = report.model_dump(include=set(_LISTS))
    if edited := [key for key in _LISTS if not _agrees(raw.get(key, derived[key]), derived[key])]:
        yield f"What it has under `{edited[0]}` does not follow from its risks."


def _agrees(written: object, derived: object) -> bool:
    """Whether two JSON values are equal, but for fields that only one of them has."""
    if isinstance(written, dict) and isinstance(derived, dict):
        return all(_agrees(written[key], derived[key]) for key in written.keys() & derived.keys())
    if isinstance(written, list) and isinstance(derived, list):
        return len(written) == len(derived) and all(map(_agrees, written, derived))
    return written == derived


def _json(data: bytes, name: str) -> Any:
    try:
        raw = json.loads(data.decode("utf-8-sig"))
        json.dumps(raw, ensure_ascii=False).encode()  # Half a surrogate pair is no text.
    except (ValueError, RecursionError) as error:
        where = f" ({error.msg}: line {error.lineno})" if isinstance(error, json.JSONDecodeError) else ""
        raise ContentError(
            f"{name} is not valid JSON{where}.",
            "Restore it. If it was a plan's report, you can also delete it and analyse the plan again.",
        ) from error
    return raw
