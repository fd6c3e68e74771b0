"""Where a ledger is kept from one run to the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from antemortem_action.ledger.model import Ledger, StoredAnswer


@dataclass(frozen=True)
class Found:
    """The stored ledger. `lost` says how it is known that open blockers are missing, if they are."""

    ledger: Ledger
    lost: str = ""


class Store(Protocol):
    """The ledger of one pull request or branch, and paid answers by their request's key. Safe in several threads."""

    def load(self, plans: Sequence[str], *, give_up: bool) -> Found:
        """`plans` are the paths of today's. With `give_up`, what is lost is not missed again."""

    def save(self, ledger: Ledger, *, at_once: bool = False) -> None:
        """Called whenever the ledger grows. With `at_once`, it has to outlive a run that is killed."""

    def answer(self, key: str) -> StoredAnswer | None: ...

    def keep(self, key: str, answer: StoredAnswer | None) -> None:
        """Stores an answer, or with None forgets it."""


class Shelf(Protocol):
    """Analyses that one run leaves for another, by a key of the plan's words and code."""

    def analysis(self, key: str) -> Ledger:
        """Empty if none was left."""

    def leave(self, key: str, analysis: Ledger) -> None: ...
