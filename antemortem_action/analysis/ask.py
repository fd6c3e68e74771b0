"""Asking one question: stored answers first, then lookups, verification and one repair."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Lock

from antemortem_action import limits
from antemortem_action.analysis import prompts
from antemortem_action.analysis.answers import Answer, InvalidAnswer, LookupRequest, parse, schema
from antemortem_action.analysis.budget import Budget, estimate_tokens
from antemortem_action.analysis.finding import Finding
from antemortem_action.analysis.inputs import Run
from antemortem_action.analysis.task import Findings, Task, fault_of, mended, verified
from antemortem_action.digest import digest, squeeze
from antemortem_action.errors import AnswerAwaited, ContentError, Failure, NoKey, named
from antemortem_action.evidence.lookups import Lookup, LookupResult
from antemortem_action.ledger.model import Respondent, StoredAnswer
from antemortem_action.masking import mask
from antemortem_action.ports import Model, Request

_RETRY = "Run again to retry. If it persists, run with `fresh`, or use a stronger model."
_UNASKED = "# Looked up for you"
_NO_LOOKUPS = "No lookups are possible. If you lack a file, still give your items, and name it in `lookups`."


@dataclass
class _Exchange:
    """A task's last answer, after its lookups. `keys` are those of its stored answers."""

    answer: Answer = field(default_factory=lambda: Answer(items=[]))
    read: list[LookupResult] = field(default_factory=list)
    before: list[LookupResult] = field(default_factory=list)
    ran: list[LookupResult] = field(default_factory=list)
    turn: int = 0
    keys: list[str] = field(default_factory=list)

    @property
    def found(self) -> list[LookupResult]:
        return [*self.read, *self.before, *self.ran]


class Asker:
    """Asks the questions about one plan, or those of the review. Safe to use from several threads."""

    def __init__(self, run: Run, budget: Budget, title: str) -> None:
        self.budget = budget
        self.follow = run.options.follow
        self.reused = 0
        self.by = respondent(run.model)
        """Without a key, this is the model whose stored answers were used."""
        self._run = run
        self._model = run.model
        self._title = title
        self._unstored: list[str] = []
        self._lock = Lock()

    @property
    def notices(self) -> list[str]:
        return [*self._unstored, *self.budget.notices]

    def room(self, most: int, *texts: str) -> int:
        """How many bytes, of `most`, fit the model's window beside these texts and an answer."""
        used = sum(len(text.encode()) for text in (prompts.system(), *texts))
        return max(min(most, self._model.window * 2 - used), 0)

    def ask(self, task: Task) -> Findings:
        """Raises a `Failure` if there is no usable answer, or none for an id. Other faults stay on their findings."""
        return self._findings(task, self._exchange(task))

    def take_turn(self, task: Task, turn: int) -> Findings | list[Lookup]:
        """One request of a task whose lookups the caller runs: the findings, or the lookups that it asks for first."""
        exchange, may_look = _Exchange(), self.follow and turn < limits.LOOKUP_TURNS
        exchange.answer = self._answer(task, _name(task, turn), exchange, may_look=may_look)
        if may_look and (wanted := exchange.answer.lookups[: limits.LOOKUPS_A_TURN]):
            return [Lookup(asked.search, asked.path, asked.start, asked.end) for asked in wanted]
        return self._findings(task, exchange)

    def _findings(self, task: Task, exchange: _Exchange) -> Findings:
        findings = verified(task, exchange.answer, exchange.found)
        findings.read, findings.before = exchange.read, exchange.before
        if not self.follow:
            findings.needed = [asked.path or asked.search for asked in exchange.answer.lookups]
        if not findings.sound or len(findings.about.keys() & task.asked.keys()) < len(task.asked):
            self._repair(task, exchange, findings)
        if missing := [key for key in task.asked if key not in findings.about]:
            raise ContentError(f"Even when asked again, the model gave no single answer for {named(missing)}.", _RETRY)
        return findings

    def _repair(self, task: Task, exchange: _Exchange, findings: Findings) -> None:
        """Asks once more for what is missing or has a fault. A repair that fails is not stored."""
        new = {f"new{place + 1}": place for place, finding in enumerate(findings.new) if finding.fault}
        faulty: dict[str, Finding | None] = dict.fromkeys(task.asked) | findings.about
        faulty = {key: finding for key, finding in faulty.items() if finding is None or finding.fault}
        faulty |= {key: findings.new[place] for key, place in new.items()}
        asked = {key: task.asked.get(key) or (finding.statement if finding else "") for key, finding in faulty.items()}
        faults = prompts.listing(fault_of(key, asked[key], finding) for key, finding in faulty.items())
        repair = replace(
            task,
            name=f"{task.name}-repair",
            text=f"{task.text}\n{prompts.fill('repair', faults=faults)}",
            asked=asked,
            optional=(),
            check=lambda finding: task.check(replace(finding, id="") if finding.id in new else finding),
            shown=[*task.shown, *exchange.found],
            lookups=False,
        )
        try:
            again = self._exchange(repair)
        except NoKey:
            # The run that had a key came to these same faults, since a repair that works is stored.
            if None in faulty.values():
                raise
            again = _Exchange()
        fixes = verified(repair, again.answer, again.found).about
        for key, fix in fixes.items():
            if key in new:
                findings.new[new[key]] = replace(mended(faulty[key], fix), id="")
            else:
                findings.about[key] = mended(faulty[key], fix)
        if not findings.sound or len(fixes) < len(asked):
            for key in again.keys:
                self._keep(key, None)

    def _exchange(self, task: Task) -> _Exchange:
        exchange = _Exchange()
        most = limits.SANDBOX_TURNS if task.material.runs else limits.LOOKUP_TURNS
        turns = most if self.follow and task.lookups else 0
        for turn in range(turns + 1):
            exchange.turn = turn
            exchange.answer = self._answer(task, _name(task, turn), exchange, may_look=turn < turns)
            if turn == turns or not exchange.answer.lookups:
                break
            self._look_up(task, exchange, exchange.answer.lookups[: limits.LOOKUPS_A_TURN])
        return exchange

    def _look_up(self, task: Task, exchange: _Exchange, requests: Iterable[LookupRequest]) -> None:
        runs = task.material.runs
        most = limits.SANDBOX_LOOKUP_BYTES if runs else limits.LOOKUP_BYTES
        for asked in requests:
            lookup = Lookup(asked.search, asked.path, asked.start, asked.end)
            results = exchange.before if asked.before and len(task.material.readers) > 1 else exchange.read
            left = most - sum(len(result.text) for result in exchange.found)
            room = self.room(left, *task.material.prefix, _text(task, exchange, may_look=True))
            if runs and asked.run:
                exchange.ran.append(runs.look_up(asked, [*task.shown, *exchange.ran], room))
            elif all(result.lookup != lookup for result in results):
                results.append(task.material.look_up(lookup, min(room, limits.LOOKUP_BYTES), before=asked.before))

    def _answer(self, task: Task, name: str, exchange: _Exchange, *, may_look: bool) -> Answer:
        found = [result.digest for result in (*task.shown, *exchange.found)]
        key = digest(prompts.version(), task.material.identity, name, squeeze(task.text), found, may_look)[:24]
        exchange.keys.append(key)
        stored, progress = self._run.store.answer(key), partial(self._run.progress, self._title, name)
        if stored and accepts(self._run, stored.by) and isinstance(answer := _parsed(stored.text, may_look), Answer):
            with self._lock:
                self.reused, self.by = self.reused + 1, stored.by
            progress("stored")
            return answer
        if self._run.options.only_disputes and task.kind != "dispute":
            raise NoKey("This head has not been examined yet.", "A maintainer comments `/antemortem run`.")
        if self._model.available:
            progress("asking")
        try:
            text, answer = self._from_model(task, name, key, _text(task, exchange, may_look), may_look)
        except AnswerAwaited:
            # The run that reads the agent's answer is not `fresh`, and must not take the old one.
            self._keep(key, None)
            progress("awaited")
            raise
        except Failure:
            if self._model.available:
                progress("failed")
            raise
        self._keep(key, StoredAnswer(task=name, text=text, by=self.by))
        progress("answered")
        return answer

    def _keep(self, key: str, answer: StoredAnswer | None) -> None:
        """A store that cannot be written costs the next run its reuse, not this run its result."""
        try:
            self._run.store.keep(key, answer)
        except Failure as failure:
            self._unstored = [f"The answers were not stored. {failure}"]

    def _from_model(self, task: Task, name: str, key: str, text: str, may_look: bool) -> tuple[str, Answer]:
        prefix, shown = task.material.prefix, _found(_UNASKED, task.shown)
        if task.cache and task.lookups and self._model.caches(estimate_tokens(shown)):
            # Every turn of lookups starts with it, so it is cached too.
            prefix, text = (*prefix, shown), text.removeprefix(shown).lstrip()

        def send(name: str, text: str) -> str:
            request = Request(
                name=name,
                key=key,
                kind=task.kind,
                system=prompts.system(),
                prefix=prefix,
                task=f"{text}\n\nAnswer kind: {task.kind}",
                schema=schema(runs=bool(task.material.runs)),
                cache=task.cache,
            )
            return self.budget.ask(request)

        answer = _parsed(send(name, text), may_look)
        if isinstance(answer, str):
            try:
                answer = _parsed(send(f"{name}-again", f"{text}\n\n{prompts.fill('again', fault=answer)}"), may_look)
            except AnswerAwaited as awaited:
                raise AnswerAwaited(f"The answer to {name} was not accepted: {answer}", awaited.fix) from awaited
        if isinstance(answer, str):
            raise ContentError(
                f"The model twice gave an answer that does not follow the schema: {answer}",
                "Run again, or use a model and a server that enforce JSON schemas.",
            )
        answer = Answer.model_validate(_masked(answer.model_dump(exclude_unset=True)))
        return answer.model_dump_json(exclude_unset=True), answer


def respondent(model: Model) -> Respondent:
    return Respondent(provider=model.provider, model=model.name, settings=model.settings)


def accepts(run: Run, by: Respondent) -> bool:
    """Whether this run takes what that model has said earlier. Without a key, any model's word is better than none."""
    return not run.options.fresh and (not run.model.available or by == respondent(run.model))


def _name(task: Task, turn: int) -> str:
    return f"{task.name}-{turn + 1}" if turn else task.name


def _masked(value: object) -> object:
    if isinstance(value, dict):
        return {key: _masked(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_masked, value))
    return mask(value) if isinstance(value, str) else value


def _parsed(text: str, may_look: bool) -> Answer | str:
    """The answer, or what is wrong with it. Lookups that cannot be run must not pass for having found nothing."""
    try:
        answer = parse(text)
    except InvalidAnswer as fault:
        return str(fault)
    only_asks = answer.lookups and not answer.items and not may_look
    return "it asks for lookups, and none can be run. Leave `lookups` empty." if only_asks else answer


def _text(task: Task, exchange: _Exchange, may_look: bool) -> str:
    sections = {
        _UNASKED: task.shown,
        "# Your lookups": exchange.read,
        "# Your lookups in the code before the change": exchange.before,
        "# Your runs": exchange.ran,
    }
    found = [_found(title, results) for title, results in sections.items() if results]
    closing = "You may ask for lookups first." if may_look else _NO_LOOKUPS
    if may_look and task.material.runs:
        closing = f"Try by running what is still untried. Turns left for that: {limits.SANDBOX_TURNS - exchange.turn}."
    return "\n\n".join([*found, f"# Task\n\n{task.text.strip()}", closing])


def _found(title: str, results: Sequence[LookupResult]) -> str:
    return f"{title}\n\n" + "\n".join(each.text for each in results)
