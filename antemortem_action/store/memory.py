"""One run's use of one record."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from threading import Lock

from antemortem_action.errors import Failure
from antemortem_action.ports import Model
from antemortem_action.store.record import PlanState, Record, ReviewState, StoredAnswer

_OLD_ANSWERS = 30
_LINEAGE = 500


class Memory:
    """Gives the earlier answers and states for a subject, and saves new ones as they come. Safe in several threads.

    `earlier` are the current records that this one goes on from. Until `keep` is called it holds what `interim` gives,
    so that a run that is cut short loses nothing of theirs.
    """

    def __init__(
        self, subject: str, earlier: Sequence[Record], model: Model, save: Callable[[Record], None], *, fresh: bool
    ) -> None:
        self.earlier = earlier
        self.reusable = [] if fresh else [record for record in earlier if _made_by(record, model)]
        self.notices: list[str] = []
        self._save = save
        self._lock = Lock()
        self._used: set[str] = set()
        replaced = dict.fromkeys(key for record in earlier for key in (*record.lineage, record.id))
        by = self.reusable[0] if self.reusable else None
        self.record = Record(
            subject=subject,
            id=os.urandom(6).hex(),
            lineage=list(replaced)[-_LINEAGE:],
            provider=by.provider if by else model.provider,
            model=by.model if by else model.name,
            settings=by.settings if by else model.settings,
            answered=by.answered if by else time.time(),
            answers={key: answer for record in self.reusable for key, answer in record.answers.items()},
        )

    def interim(self, state: PlanState | ReviewState) -> None:
        if isinstance(state, PlanState):
            self.record.plan = state
        else:
            self.record.review = state

    def answer(self, key: str) -> str | None:
        self._used.add(key)
        stored = self.record.answers.get(key)
        return stored.text if stored else None

    def add(self, key: str, task: str, text: str) -> None:
        with self._lock:
            self.record.answers[key] = StoredAnswer(task=task, text=text)
            self.record.answered = time.time()
            self._store()

    def forget(self, keys: Iterable[str]) -> None:
        with self._lock:
            for key in keys:
                self.record.answers.pop(key, None)

    def keep(self, state: PlanState | ReviewState) -> None:
        """End the run with this state. Nothing is written if nothing has changed."""
        with self._lock:
            self.interim(state)
            own = {"id", "lineage", "answered"}
            if [self.record.model_dump(exclude=own)] == [each.model_dump(exclude=own) for each in self.earlier]:
                return
            for key in [key for key in self.record.answers if key not in self._used][:-_OLD_ANSWERS]:
                del self.record.answers[key]
            self._store()

    def _store(self) -> None:
        """A store that cannot be written costs the next run its reuse, not this run its result."""
        try:
            self._save(self.record.model_copy(update={"answers": dict(self.record.answers)}))
        except Failure as failure:
            self.notices = [f"The answers were not stored. {failure}"]


def _made_by(record: Record, model: Model) -> bool:
    """Without a key, any model's answers are better than none."""
    identity = (record.provider, record.model, record.settings)
    return not model.available or identity == (model.provider, model.name, model.settings)
