"""The answer store as a folder, with one file for each branch and subject."""

from collections.abc import Sequence
from pathlib import Path

from antemortem_action import limits
from antemortem_action.digest import digest
from antemortem_action.local.files import ignored_folder, write_atomic
from antemortem_action.ports import Found
from antemortem_action.store.formats import read_record, without_outdated
from antemortem_action.store.record import THE_REVIEW, Record


class FolderStore:
    """A plan that is new to this `branch` goes on from its last record on any other, since work moves between them."""

    def __init__(self, folder: Path, branch: str = "") -> None:
        self._folder = folder
        self._branch = _short(branch)

    def find(self, subjects: Sequence[str], *, whole: bool) -> Found:
        paths = set(self._folder.glob(f"*.{self._branch}.json")) if whole else set()
        for subject in subjects:
            if self._file(subject).exists():
                paths.add(self._file(subject))
            elif subject != THE_REVIEW:
                paths.update(self._of_other_branches(subject))
        records, notices = [], []
        for path in sorted(paths):
            try:
                with path.open("rb") as file:
                    records.append(read_record(file.read(limits.REPORT_BYTES)))
            except (OSError, ValueError):
                notices.append(f"The stored record {path.name} is damaged or from a newer version, and was not used.")
        return Found(without_outdated(records), notices)

    def save(self, record: Record) -> None:
        ignored_folder(self._folder)
        write_atomic(self._file(record.subject), record.model_dump_json(indent=1) + "\n")

    def _file(self, subject: str) -> Path:
        return self._folder / f"{_short(subject)}.{self._branch}.json"

    def _of_other_branches(self, subject: str) -> list[Path]:
        """The one that was written last, or else those of format version 1, which knew no branches."""
        others = sorted(self._folder.glob(f"{_short(subject)}.*.json"), key=lambda path: path.stat().st_mtime)
        return others[-1:] or list(self._folder.glob(f"{_short(subject)}-*.json"))


def _short(name: str) -> str:
    return digest(name)[:12]
