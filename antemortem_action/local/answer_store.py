"""The answer store as a folder, with one file for each record."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from antemortem_action import limits
from antemortem_action.digest import digest
from antemortem_action.local.files import ignored_folder, write_atomic
from antemortem_action.ports import Found
from antemortem_action.risks.record import Record

_RECORDS_PER_PLAN = 20


class FolderStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def find(self, documents: Sequence[str], basis: str) -> Found:
        patterns = [f"*-{basis[:16]}-*.json", *(f"{_short(document)}-*.json" for document in documents)]
        records, notices = [], []
        for path in sorted({path for pattern in patterns for path in self._folder.glob(pattern)}):
            try:
                with path.open("rb") as file:
                    records.append(Record.model_validate_json(file.read(limits.REPORT_BYTES)))
            except (OSError, ValidationError):
                notices.append(f"The stored record {path.name} is damaged or from a newer version, and was not used.")
        return Found(records, notices)

    def save(self, record: Record) -> None:
        name = f"{_short(record.document)}-{record.basis[:16]}-{record.slot[:12]}.json"
        write_atomic(ignored_folder(self._folder) / name, record.model_dump_json(indent=1) + "\n")
        siblings = list(self._folder.glob(f"{_short(record.document)}-*.json"))
        if len(siblings) > _RECORDS_PER_PLAN:
            min(siblings, key=lambda path: path.stat().st_mtime).unlink(missing_ok=True)


def _short(document: str) -> str:
    return digest(document)[:12]
