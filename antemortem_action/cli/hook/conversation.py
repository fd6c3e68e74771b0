"""What the hook remembers of one conversation, until its plan is approved."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from antemortem_action.digest import digest
from antemortem_action.local.files import ignored_folder, write_atomic

_KEPT_SECONDS = 30 * 86_400


class Conversation:
    """A folder in the user's cache, with a ledger and a count of denials. The answers lie with the project's."""

    def __init__(self, session: str, store: Path | None) -> None:
        cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        everyone = ignored_folder((store or Path(cache, "antemortem")) / "conversations")
        self.folder = everyone / f"claude-{digest(session)[:16]}"
        self._count = self.folder / "denials"
        for other in everyone.glob("claude-*"):
            with suppress(OSError):
                if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    shutil.rmtree(other)

    @property
    def denials(self) -> int:
        """How often the plan has been sent back since it last passed."""
        try:
            return int(self._count.read_bytes())
        except (FileNotFoundError, ValueError):
            return 0

    @denials.setter
    def denials(self, number: int) -> None:
        write_atomic(self._count, f"{number}\n")

    def forget(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
