"""The store in our check runs' output, which only a token with `checks: write` can set."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice

from antemortem_action.errors import Failure
from antemortem_action.github import answer_encoding
from antemortem_action.github.answer_encoding import Label, Unusable
from antemortem_action.github.checks import Json, check_runs, create_check
from antemortem_action.github.client import Client
from antemortem_action.github.conversation import CommentState
from antemortem_action.github.failures import Denied, Missing
from antemortem_action.ledger.formats import joined
from antemortem_action.ledger.model import Call, Ledger, Record, StoredAnswer, union
from antemortem_action.ledger.store import Found
from antemortem_action.ledger.upkeep import inherited, known_risks, open_risks

_READ_BYTES = 48_000_000
_RECENT_COMMITS = 10
_OLD_ANSWERS = 30
_LOST = (
    "The record of this pull request's earlier blockers is missing: its check run has expired, was deleted, is damaged "
    "or could not be written."
)


@dataclass(frozen=True)
class LedgerLocation:
    """Where the ledger of one pull request or branch may be. The commits are hints: only `scope` is binding.

    `heads` are the present head and the one before. `recent` are the change's last commits, oldest first. One that is
    `reopened` must have left some trace.
    """

    scope: str
    heads: Sequence[str]
    comment_state: Callable[[], CommentState] = CommentState
    recent: Sequence[str] = ()
    reopened: bool = False


@dataclass(frozen=True)
class Owner:
    """What makes a check run ours.

    A `queued` commit has those of several pull requests.
    """

    repository_id: int
    apps: Collection[str]
    check_name: str
    queued: bool = False


def answers_name(check_name: str) -> str:
    """The name of the check runs that hold what the main one cannot."""
    return f"{check_name} (answers)"


@dataclass(frozen=True)
class Part:
    external_id: str
    fields: dict[str, str]


class CheckStore:
    """Reads once, on first use. `parts` is what to publish at the end; only a new blocker is written before that."""

    def __init__(self, client: Client, owner: Owner, location: LedgerLocation) -> None:
        self.notices: dict[str, None] = {}
        self._client = client
        self._owner = owner
        self._location = location
        self._lock = threading.RLock()
        self._loaded = False
        self._found = Record()
        self._saved: Ledger | None = None
        self._answers: dict[str, StoredAnswer | None] = {}
        self._remembered: set[str] = set()
        self._written: set[str] = set()
        self._whole_at_head = False
        self._listed: dict[str, list[Json]] = {}
        self._unpacked: dict[str, Record | None] = {}
        self._room = _READ_BYTES

    def load(self, plans: Sequence[str] = (), *, give_up: bool = False) -> Found:
        """Raises where GitHub fails: to go on without the ledger would drop its open blockers."""
        if not self._loaded:
            try:
                self._follow(self._location)
            except Denied as error:
                self.notices[f"Stored answers could not be read. {error.fix}"] = None
            self._loaded = True
        if give_up:
            self._remembered.clear()
        return Found(self._found.ledger, _LOST if self.missing else "")

    def expect_nothing(self, commit: str | None, *, look_back: bool) -> None:
        """Spares a change without plans the search, unless the comment, the head or this commit shows a trace.

        A new pull request has no such commit, and may have just dropped its plan, so the head's parent is taken.
        With `look_back`, the last commit that has a check run stands in for one that has none.
        """
        if self._location.comment_state() != CommentState():
            return
        head, recent = self._location.heads[0], self._location.recent
        commits = [commit] if commit else [*recent[-2:]]
        with suppress(Denied, Missing):
            if commit and look_back and not self._main_runs(commit):
                commits += islice(filter(self._main_runs, recent[::-1][:_RECENT_COMMITS]), 1)
            for each in dict.fromkeys([*commits, head]):
                for run in self._main_runs(each) or (self._other_runs(each) if each == commit != head else ()):
                    label = Label.parse(run.get("external_id"))
                    if label and (label.parts > 1 or (run.get("output") or {}).get("text")):
                        return
        self._loaded = True

    def save(self, ledger: Ledger, *, at_once: bool = False) -> None:
        self._saved = ledger
        if at_once and (new := open_risks(ledger.calls).keys() - known_risks(self._found.ledger) - self._written):
            self._written |= new
            with suppress(Failure):  # It is written again at the end, and a failure is reported then.
                self.write(self.parts(with_main=False)[1:])

    def answer(self, key: str) -> StoredAnswer | None:
        with self._lock:
            return self._answers.setdefault(key, self._found.answers.get(key))

    def keep(self, key: str, answer: StoredAnswer | None) -> None:
        with self._lock:
            self._answers[key] = answer

    def conclusion_at(self, commit: str) -> str | None:
        """That of our newest check run on a commit, if the commit has been looked at."""
        runs = [run for run in self._listed.get(commit, ()) if Label.parse(run.get("external_id"))]
        return max(runs, key=lambda run: run["id"])["conclusion"] if runs else None

    @property
    def missing(self) -> set[str]:
        """The open blockers that a comment remembers, and the ledger lacks."""
        return self._remembered - known_risks(self._found.ledger)

    def blockers(self) -> list[str] | None:
        """The keys for the comment to remember. None if the ledger was not read."""
        return [*sorted(self.missing), *open_risks(self._record().ledger.calls)] if self._loaded else None

    @property
    def has_records(self) -> bool:
        record = self._record()
        return bool(record.ledger.calls or record.answers)

    def parts(self, *, with_main: bool) -> list[Part]:
        """With a main check run, all that is known; else only what this run adds."""
        record = self._record()
        known = {call.id for call in self._found.ledger.calls}
        new = Record(
            ledger=record.ledger.with_calls(call for call in record.ledger.calls if call.id not in known),
            answers={key: answer for key, answer in record.answers.items() if key not in self._found.answers},
        )
        tables = [(each.ledger.names, each.ledger.bindings) for each in (record, self._found)]
        unchanged = not new.ledger.calls and not new.answers and tables[0] == tables[1]
        stored = [record] if with_main else [] if unchanged else [new]
        fields = answer_encoding.split(self._packed(stored), with_main=with_main)
        if len(fields) > 1 and unchanged and self._whole_at_head:
            fields = [{}]  # Writing them again would only add check runs.
        # The run on the head before may still be under way, so the next one has to look there too.
        whole = with_main and self._loaded and all(map(self._listed.get, self._location.heads[1:]))
        label = Label(self._owner.repository_id, self._location.scope, os.urandom(8).hex(), 0, len(fields), whole)
        return [Part(str(replace(label, part=part)), each) for part, each in enumerate(fields)]

    def write(self, parts: Iterable[Part]) -> None:
        """Gives each of these parts a check run of its own."""
        name, head = answers_name(self._owner.check_name), self._location.heads[0]
        for part in parts:
            output = {"title": "Stored answers, which make re-runs free", **part.fields}
            create_check(self._client, head, name, part.external_id, "neutral", output, holds_answers=True)

    def _record(self) -> Record:
        with self._lock:
            old = [(key, each) for key, each in self._found.answers.items() if key not in self._answers]
            answers = dict(old[-_OLD_ANSWERS:]) | {key: each for key, each in self._answers.items() if each}
        return Record(ledger=self._saved or self._found.ledger, answers=answers)

    def _packed(self, records: Iterable[Record]) -> Iterator[str]:
        for title, piece in (piece for record in records for piece in _pieces(record)):
            try:
                yield answer_encoding.pack(piece)
            except Unusable as why:
                self.notices[f"The answers for {title} were not stored: their record {why}."] = None

    def _follow(self, location: LedgerLocation) -> None:
        """Reads the heads, and the change's commits back to the last one that has its whole ledger."""
        comment_state = location.comment_state()  # First, since a run writes its comment after its ledger.
        self._remembered.update(comment_state.open)
        found: dict[str, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
        whole = {commit: self._read(commit, found[commit]) for commit in dict.fromkeys(location.heads)}
        self._whole_at_head = whole[location.heads[0]]
        if comment_state.commit and comment_state.commit not in whole and not any(whole.values()):
            whole[comment_state.commit] = self._read(comment_state.commit, found[comment_state.commit])
        for commit in location.recent[::-1][:_RECENT_COMMITS]:
            if whole[commit] if commit in whole else self._read(commit, found[commit]):
                break
        self._found = joined(record for scopes in reversed(found.values()) for record in scopes.pop(location.scope, ()))
        if comment_state.commit and not self.has_records:
            self.notices[f"The answers that were stored on {comment_state.commit[:12]} are gone."] = None
        labels = (Label.parse(run.get("external_id")) for runs in self._listed.values() for run in runs)
        if (
            location.reopened
            and comment_state == CommentState()
            and not any(label and label.scope == location.scope for label in labels)
        ):
            self._remembered.add("reopened")
        others = {scope: own for commit in location.recent for scope, own in found.get(commit, {}).items()}
        taken = (self._inherited(scope, records) for scope, records in others.items())
        self._found.ledger = union([self._found.ledger, *taken])

    def _inherited(self, scope: str, records: Sequence[Record]) -> Ledger:
        """The blockers of another pull request, whose checked head this one contains. A merged one has none."""
        ledger = inherited(joined(records).ledger, "")
        number = scope.removeprefix("pr-")
        if not ledger.calls or not number.isdecimal():
            return Ledger()
        with suppress(Denied):  # Then it is not known to be merged.
            if self._client.call("pulls.get", pull_number=number)["merged"]:
                return Ledger()
        self.notices[f"This contains a commit of pull request {number}, and so has its blockers."] = None
        return ledger

    def _main_runs(self, commit: str) -> list[Json]:
        if commit not in self._listed:
            self._listed[commit] = list(check_runs(self._client, commit, self._owner.check_name))
        return self._listed[commit]

    def _other_runs(self, commit: str) -> Iterator[Json]:
        """A shard, and a run that was killed, leave only these."""
        return check_runs(self._client, commit, answers_name(self._owner.check_name))

    def _read(self, commit: str, found: dict[str, list[Record]]) -> bool:
        """Adds a commit's records to `found`, by scope. True if a whole batch of our own was among them."""
        batches: dict[Label, dict[int, str]] = defaultdict(dict)
        try:
            runs = self._main_runs(commit)
            more = self._other_runs(commit) if runs or commit in self._location.heads else ()
            for run in chain(runs, more):
                self._sort(run, batches)
        except Missing:
            return False  # After a force push, GitHub may have dropped the commit.
        whole = False
        for batch, parts in batches.items():
            pieces = answer_encoding.join(parts if batch.whole else {0: ""} | parts, batch.parts)
            records = [self._unpack(piece) for piece in pieces]
            found[batch.scope] += filter(None, records)
            whole |= batch.whole and batch.scope == self._location.scope and all(records)
        return whole

    def _sort(self, run: Json, batches: dict[Label, dict[int, str]]) -> None:
        label = Label.parse(run.get("external_id"))
        if not label or not (text := answer_encoding.carried(label, run.get("output") or {})):
            return
        if self._owner.queued and label.scope != self._location.scope:
            return
        if whose := self._foreign(run, label):
            self.notices[f"Stored answers {whose} were not used."] = None
        else:
            batches[replace(label, part=0)][label.part] = text

    def _foreign(self, run: Json, label: Label) -> str | None:
        home = f"/repos/{self._client.repository}/check-runs/{run['id']}".lower()
        if label.repository_id != self._owner.repository_id or not run["url"].lower().endswith(home):
            return "of another repository"
        if (app := (run.get("app") or {}).get("slug")) not in self._owner.apps:
            return f"of the app `{app}` (if `github-token` is that app's, set `app-slug`)"
        return None

    def _unpack(self, piece: str) -> Record | None:
        """A second copy of a record uses up no room."""
        if piece not in self._unpacked:
            try:
                self._unpacked[piece], size = answer_encoding.unpack(
                    piece, min(self._room, answer_encoding.RECORD_BYTES)
                )
            except Unusable as why:
                self._unpacked[piece], size = None, why.size
                self.notices[f"A stored record {why}, so it was not used."] = None
            self._room -= size
        return self._unpacked[piece]


def _pieces(record: Record) -> Iterator[tuple[str, Record]]:
    """The record in parts that are packed alone, so that damage costs only one. Each comes with what it is about.

    The newest calls go first, since a cancelled job may not live to write the last part.
    """
    by_plan: dict[str, list[Call]] = defaultdict(list)
    for call in reversed(record.ledger.calls):
        by_plan[call.plan].insert(0, call)
    tables = record.ledger
    for plan, calls in by_plan.items():
        yield f"`{plan}`" if plan else "the code", Record(ledger=tables.with_calls(calls))
        tables = Ledger()
    if record.answers:
        yield "re-runs", Record(answers=record.answers)
