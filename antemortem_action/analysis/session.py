"""Getting one plan's answers: from its record if they are there, and otherwise from the model."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock
from typing import Any, Generic

from antemortem_action.analysis import prompts
from antemortem_action.analysis.answers import Answer, InvalidAnswer, kind_of, parse, schema
from antemortem_action.analysis.budget import Budget
from antemortem_action.digest import digest, squeeze
from antemortem_action.errors import AnswerAwaited, ContentError, Failure
from antemortem_action.evidence.gather import Sources
from antemortem_action.plan.model import Plan
from antemortem_action.ports import Model, Progress, Request
from antemortem_action.risks.record import History, Record, StoredAnswer


@dataclass(frozen=True)
class Task(Generic[Answer]):
    """A stored answer is found by `identity`, which is the text unless given. A `hint` goes before the text, and no
    answer depends on it. A `bare` task is sent without the files and the plan.
    """

    name: str
    shape: type[Answer]
    text: str
    identity: str = ""
    hint: Callable[[], str] = str
    bare: bool = False

    @cached_property
    def key(self) -> str:
        return digest(self.name, squeeze(self.identity or self.text))[:24]


class Session:
    """Safe to use from several threads."""

    def __init__(
        self,
        document: Plan,
        evidence: Sources,
        record: Record,
        model: Model,
        budget: Budget,
        save: Callable[[Record], None],
        progress: Progress,
    ) -> None:
        self.document = document
        self.evidence = evidence
        self.record = record
        self.budget = budget
        self.reused = 0
        self._model = model
        self._save = save
        self._progress = progress
        self._lock = Lock()
        self._worth_caching = False
        self._unsaved = ""

    def expect(self, tasks: Iterable[Task[Any]], *, more: bool = False) -> None:
        """Say what is about to be asked, and whether `more` will follow, so that no cache is written for one call."""
        missing = sum(task.key not in self.record.answers for task in tasks)
        self._worth_caching |= missing > 1 or (missing == 1 and more)
        self.budget.expect(missing)

    def ask(self, task: Task[Answer], *, keep: Callable[[Answer], bool] | None = None) -> Answer:
        """The answer, or a `Failure`. An answer that `keep` refuses is returned but not stored."""
        if answer := self._stored(task):
            return answer
        if not self._model.available:
            # This raises, with the model's own advice on getting a key.
            self.budget.ask(self._request(replace(task, hint=str, bare=True)))
        self._progress(self.document.path, task.name, "asking")
        try:
            text, answer = self._valid_answer(task)
        except Failure as failure:
            self._progress(self.document.path, task.name, "awaited" if isinstance(failure, AnswerAwaited) else "failed")
            raise
        if keep is None or keep(answer):
            with self._lock:
                self.record.answers[task.key] = StoredAnswer(task=task.name, text=text)
                self.record.answered = time.time()
                self._store()
        self._progress(self.document.path, task.name, "answered")
        return answer

    def finish(self, outcome: History, cited: Iterable[str]) -> None:
        with self._lock:
            self.record.outcome = outcome
            self.record.cited = sorted({*self.record.cited, *cited})
            self._store()

    @property
    def notices(self) -> list[str]:
        return [*self.budget.notices, *self._model.notices, *filter(None, [self._unsaved])]

    def _store(self) -> None:
        """A store that cannot be written costs the next run its reuse, not this run its result."""
        self.record.used = time.time()
        try:
            self._save(self.record.model_copy(update={"answers": dict(self.record.answers)}))
        except Failure as failure:
            self._unsaved = f"The answers were not stored. {failure}"

    def _stored(self, task: Task[Answer]) -> Answer | None:
        stored = self.record.answers.get(task.key)
        try:
            answer = parse(stored.text, task.shape) if stored else None
        except InvalidAnswer:
            return None
        if answer:
            with self._lock:
                self.reused += 1
            self._progress(self.document.path, task.name, "stored")
        return answer

    def _valid_answer(self, task: Task[Answer]) -> tuple[str, Answer]:
        text = self._call(task)
        try:
            return text, parse(text, task.shape)
        except InvalidAnswer as error:
            first_fault = str(error)
        again = prompts.fill("again", task=task.text, fault=first_fault)
        try:
            text = self._call(replace(task, name=f"{task.name}-again", text=again, identity=task.key))
        except AnswerAwaited as awaited:
            raise AnswerAwaited(f"The answer to {task.name} was not accepted: {first_fault}", awaited.fix) from awaited
        try:
            return text, parse(text, task.shape)
        except InvalidAnswer as fault:
            raise ContentError(
                f"The model twice gave an answer that does not follow the schema: {fault}",
                "Run again, or use a model and a server that enforce JSON schemas.",
            ) from fault

    @cached_property
    def _prefix(self) -> tuple[str, ...]:
        files = prompts.files_block(self.evidence.files) or "No source file is available.\n"
        return files, prompts.plan_block(self.document)

    def _request(self, task: Task[Answer]) -> Request:
        return Request(
            name=task.name,
            key=digest(self.record.slot, task.key),
            system=prompts.system(),
            prefix=() if task.bare else self._prefix,
            task=f"{task.hint()}{task.text.strip()}\n\nAnswer kind: {kind_of(task.shape)}",
            schema=schema(),
            cache=self._worth_caching and not task.bare,
            kind=kind_of(task.shape),
        )

    def _call(self, task: Task[Answer]) -> str:
        return self.budget.ask(self._request(task))
