"""The answer store in our check runs' output, which only a token with `checks: write` can set."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from antemortem_action import limits
from antemortem_action.github import answer_encoding
from antemortem_action.github.answer_encoding import Label, Unusable
from antemortem_action.github.checks import Json, check_runs
from antemortem_action.github.client import Client
from antemortem_action.github.failures import Denied, Missing
from antemortem_action.ports import Found
from antemortem_action.risks.record import Record

_READ_BYTES = 48_000_000
_RECENT_COMMITS = 10
_CARRIED_DOCUMENTS = 2 * limits.DOCUMENTS


@dataclass(frozen=True)
class Trail:
    """Where the records of one pull request or branch may be. The commits are hints: only `scope` is binding.

    `heads` are the present head and the one before. `recent` are the last commits, oldest first.
    """

    scope: str
    heads: Sequence[str]
    pointer: Callable[[], str | None] = lambda: None
    recent: Sequence[str] = ()


@dataclass(frozen=True)
class Owner:
    """What makes a check run ours. In a matrix, there are answers that no main check run announces."""

    repository_id: int
    apps: Collection[str]
    check_name: str
    matrix: bool = False


def answers_name(check_name: str) -> str:
    """The name of the check runs that hold what the main one cannot."""
    return f"{check_name} (answers)"


@dataclass(frozen=True)
class Part:
    external_id: str
    fields: dict[str, str]


class CheckStore:
    """Reads once, on first use, and saves to memory. `parts` is what to publish, in the first trail's scope."""

    def __init__(self, client: Client, owner: Owner, trails: Sequence[Trail]) -> None:
        self._client = client
        self._owner = owner
        self._trails = trails
        self._loading = threading.Lock()
        self._loaded = False
        self._found: dict[str, Record] = {}
        self._saved: dict[str, Record] = {}
        self._at_head: dict[str, Record] = {}
        self._room = _READ_BYTES
        self.notices: dict[str, None] = {}

    def find(self, documents: Sequence[str], basis: str) -> Found:
        """Its notices concern the run rather than one plan, so they are in `notices`."""
        self.load()
        return Found([each for each in self._found.values() if each.document in documents or each.basis == basis])

    def save(self, record: Record) -> None:
        self._saved[record.slot] = record

    def load(self) -> None:
        """Raises where GitHub fails: to go on without the records would drop their open blockers."""
        with self._loading:
            if self._loaded:
                return
            try:
                for trail in self._trails:
                    self._follow(trail)
            except Denied as error:
                self.notices[f"Stored answers could not be read. {error.fix}"] = None
            self._loaded = True

    @property
    def has_records(self) -> bool:
        return bool(self._saved or (self._loaded and self._found))

    def parts(self, *, with_main: bool) -> list[Part]:
        """With a main check run, this run's records and the newest of every other document; else only new answers.

        The newest answers go first, since a cancelled job may not live to write the last part.
        """
        records = sorted(self._saved.copy().values(), key=lambda record: -record.answered)
        if not with_main:
            records = [record for record in records if self._has_news(record)]
        elif self._loaded:
            records += self._newest_but({record.document for record in records})
        fields = answer_encoding.split(self._packed(records), with_main=with_main)
        if len(fields) > 1 and all(map(self._stands_at_head, records)):
            fields = [{}]  # Writing them again would only add check runs.
        whole = with_main and self._loaded
        label = Label(self._owner.repository_id, self._trails[0].scope, os.urandom(8).hex(), 0, len(fields), whole)
        return [Part(str(replace(label, part=part)), each) for part, each in enumerate(fields)]

    def _has_news(self, record: Record) -> bool:
        known = self._found.get(record.slot)
        return record.answers != (known.answers if known else {})

    def _newest_but(self, documents: Collection[str]) -> list[Record]:
        newest: dict[str, Record] = {}
        for record in sorted(self._found.values(), key=lambda record: -record.used):
            if record.document not in documents:
                newest.setdefault(record.document, record)
        return list(newest.values())[:_CARRIED_DOCUMENTS]

    def _stands_at_head(self, record: Record) -> bool:
        """Whether the head has this record already, as the newest of its document."""
        there = self._at_head.get(record.slot)
        if there is None or there.model_copy(update={"used": record.used}) != record:
            return False
        rivals = (each for each in self._found.values() if each.document == there.document and each.slot != there.slot)
        return all(rival.used <= there.used for rival in rivals)

    def _packed(self, records: Iterable[Record]) -> Iterable[str]:
        for record in records:
            try:
                yield answer_encoding.pack(record)
            except Unusable as why:
                self.notices[f"The answers for `{record.document}` were not stored: their record {why}."] = None

    def _follow(self, trail: Trail) -> None:
        whole = {commit: self._read(commit) for commit in dict.fromkeys(trail.heads)}
        recent = () if any(whole.values()) else trail.recent[::-1][:_RECENT_COMMITS]
        if (pointer := trail.pointer()) and pointer not in whole:
            whole[pointer] = self._read(pointer)
        for commit in recent:
            if whole[commit] if commit in whole else self._read(commit):
                break

    def _read(self, commit: str) -> bool:
        """Takes in a commit's records, newest first. True if a whole batch was among them."""
        batches: dict[Label, dict[int, str]] = defaultdict(dict)
        try:
            name = self._owner.check_name
            runs = list(check_runs(self._client, commit, name))
            more = check_runs(self._client, commit, answers_name(name)) if runs or self._owner.matrix else ()
            for run in chain(runs, more):
                self._sort(run, batches)
        except Missing:
            return False  # After a force push, GitHub may have dropped the commit.
        whole = False
        for batch, parts in batches.items():
            pieces = answer_encoding.join(parts if batch.whole else {0: ""} | parts, batch.parts)
            usable = [self._take(piece, commit) for piece in pieces]
            whole |= batch.whole and all(usable)
        return whole

    def _sort(self, run: Json, batches: dict[Label, dict[int, str]]) -> None:
        label = Label.parse(run.get("external_id"))
        if not label or not (text := answer_encoding.carried(label, run.get("output") or {})):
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
        return None if any(label.scope == trail.scope for trail in self._trails) else "of another pull request"

    def _take(self, piece: str, commit: str) -> bool:
        try:
            record, size = answer_encoding.unpack(piece, min(self._room, answer_encoding.RECORD_BYTES))
        except Unusable as why:
            self._room -= why.size
            self.notices[f"A stored record {why}, so it was not used."] = None
            return False
        # An older copy of a record is dropped at once, so only new ones use up room.
        self._room -= 0 if record.slot in self._found else size
        for records in [self._found, self._at_head] if commit == self._trails[0].heads[0] else [self._found]:
            records[record.slot] = max(records.get(record.slot, record), record, key=lambda each: each.used)
        return True
