"""The store as a folder: answers and analyses, which all branches share, and a ledger for each branch."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from antemortem_action.digest import digest
from antemortem_action.errors import SetupError
from antemortem_action.ledger.formats import joined, read_record
from antemortem_action.ledger.model import Ledger, Record, StoredAnswer, union
from antemortem_action.ledger.store import Found
from antemortem_action.ledger.upkeep import inherited
from antemortem_action.local.files import ignored_folder, write_atomic


@dataclass(frozen=True)
class Lineage:
    """Whose ledger it is: the `names` that the branch has and had, and its `commits` since the base, newest first."""

    names: Sequence[str] = ("",)
    commits: Sequence[str] = ()


class FolderStore:
    """Each run writes a file of its own and removes only those that it has read, so two at once lose nothing.

    With `shared`, only the ledgers lie in `folder`.
    """

    def __init__(self, folder: Path, lineage: Lineage | None = None, shared: Path | None = None) -> None:
        self._folder = folder
        self._shared = shared or folder
        self._lineage = lineage or Lineage()
        self._file = folder / "ledgers" / f"{_short(self._lineage.names[0])}.{os.urandom(6).hex()}.json"
        self._read: list[Path] = []

    def load(self, plans: Sequence[str], *, give_up: bool) -> Found:
        names = set(map(_short, self._lineage.names))
        while True:
            every = sorted(self._file.parent.glob("*.json"))
            self._read = [path for path in every if path.name.partition(".")[0] in names]
            with suppress(FileNotFoundError):  # Another run has replaced a file.
                return self._found(plans, [path for path in every if path not in self._read], give_up=give_up)

    def save(self, ledger: Ledger, *, at_once: bool = False) -> None:
        ignored_folder(self._folder)
        heads = ledger.heads | dict.fromkeys(self._lineage.commits[:1], ledger.step)
        # A ledger under another name may have an owner still, such as the branch that HEAD was detached from.
        own = [path for path in self._read if path.name.startswith(_short(self._lineage.names[0]))]
        others = [path.name for path in self._read if path not in own]
        record = Record(ledger=ledger.model_copy(update={"heads": heads}), replaces=others)
        write_atomic(self._file, record.to_json())
        for path in own:
            path.unlink(missing_ok=True)

    def answer(self, key: str) -> StoredAnswer | None:
        with suppress(OSError, ValueError, KeyError):
            return read_record(self._answer_file(key).read_bytes()).answers[key]
        return None

    def keep(self, key: str, answer: StoredAnswer | None) -> None:
        if answer:
            ignored_folder(self._shared)
            write_atomic(self._answer_file(key), Record(answers={key: answer}).model_dump_json(exclude={"ledger"}))
        else:
            self._answer_file(key).unlink(missing_ok=True)

    def analysis(self, key: str) -> Ledger:
        with suppress(OSError, ValueError):
            return read_record((self._shared / "analyses" / f"{key}.json").read_bytes()).ledger
        return Ledger()

    def leave(self, key: str, analysis: Ledger) -> None:
        with suppress(SetupError):  # Storing the answers has failed too, and that is told.
            file = ignored_folder(self._shared) / "analyses" / f"{key}.json"
            write_atomic(file, Record(ledger=analysis).to_json())

    def _answer_file(self, key: str) -> Path:
        return self._shared / "calls" / f"{key}.json"

    def _found(self, plans: Sequence[str], others: Sequence[Path], *, give_up: bool) -> Found:
        # Formats 1 and 2 had a file for each plan, and the first knew no branches.
        paths = self._read or [path for name in self._lineage.names for path in self._old(f"*.{_short(name)}")]
        records = {path: _record(path) for path in paths}
        replaced = {name for record in records.values() if record for name in record.replaces}
        records = {path: record for path, record in records.items() if path.name not in replaced}
        analysed = {call.plan for record in records.values() if record for call in record.ledger.calls}
        records |= {path: _record(path) for plan in {*plans} - analysed for path in self._old(f"{_short(plan)}-*")}
        if (damaged := [path for path, record in records.items() if not record]) and not give_up:
            return Found(Ledger(), f"The stored record `{damaged[0]}` is damaged, or from a newer version.")
        own = joined(filter(None, records.values())).ledger
        return Found(union([own, *self._inherited(own, others)]))

    def _inherited(self, own: Ledger, others: Sequence[Path]) -> list[Ledger]:
        """The blockers of other branches that were checked at commits which this one has gained."""
        commits = self._lineage.commits
        new = commits[: next((place for place, commit in enumerate(commits) if commit in own.heads), len(commits))]
        ledgers = [record.ledger for path in others if new and (record := _record(path))]
        heads = (next((commit for commit in new if commit in ledger.heads), None) for ledger in ledgers)
        return [inherited(ledger, head) for ledger, head in zip(ledgers, heads, strict=True) if head]

    def _old(self, stem: str) -> list[Path]:
        return sorted(self._folder.glob(f"{stem}.json"))


def _record(path: Path) -> Record | None:
    """None if it is damaged."""
    try:
        return None if path.is_symlink() and not path.exists() else read_record(path.read_bytes())
    except (ValueError, PermissionError, IsADirectoryError):
        return None


def _short(name: str) -> str:
    return digest(name)[:12]
