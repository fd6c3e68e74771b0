"""The answer store in our check runs' output, which only a token with `checks: write` can set."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

from antemortem_action.github import answer_encoding
from antemortem_action.github.answer_encoding import Label, Unusable
from antemortem_action.github.checks import Json, check_runs
from antemortem_action.github.client import Client
from antemortem_action.github.conversation import Memo
from antemortem_action.github.failures import Denied, Missing
from antemortem_action.ports import Found
from antemortem_action.store.formats import without_outdated
from antemortem_action.store.record import Record, current

_READ_BYTES = 48_000_000
_RECENT_COMMITS = 10
_LOST = (
    "An earlier run found high risks, and their record is missing: its check run has expired, was deleted, is damaged "
    "or could not be written."
)


@dataclass(frozen=True)
class Trail:
    """Where the records of one pull request or branch may be. The commits are hints: only `scope` is binding.

    `heads` are the present head and the one before. `recent` are the last commits, oldest first.
    """

    scope: str
    heads: Sequence[str]
    memo: Callable[[], Memo] = Memo
    recent: Sequence[str] = ()


@dataclass(frozen=True)
class Owner:
    """What makes a check run ours.

    In a `matrix`, there are answers that no main check run announces. A `queued` commit has several pull requests'.
    """

    repository_id: int
    apps: Collection[str]
    check_name: str
    matrix: bool = False
    queued: bool = False


def answers_name(check_name: str) -> str:
    """The name of the check runs that hold what the main one cannot."""
    return f"{check_name} (answers)"


@dataclass(frozen=True)
class Part:
    external_id: str
    fields: dict[str, str]


class CheckStore:
    """Reads once, on first use, and saves to memory. `parts` is what to publish."""

    def __init__(self, client: Client, owner: Owner, trail: Trail) -> None:
        self._client = client
        self._owner = owner
        self._trail = trail
        self._loading = threading.Lock()
        self._loaded = False
        self._found: dict[str, Record] = {}
        self._saved: dict[str, Record] = {}
        self._at_head: set[str] = set()
        self._remembered: set[str] = set()
        self._listed: dict[str, list[Json]] = {}
        self._room = _READ_BYTES
        self.notices: dict[str, None] = {}

    def find(self, subjects: Sequence[str], *, whole: bool) -> Found:
        """Its notices concern the run rather than one plan, so they are in `notices`."""
        self.load()
        records = [each for each in without_outdated(self._found.values()) if whole or each.subject in subjects]
        return Found(records, lost=_LOST if self.missing else "")

    def expect_nothing(self, commit: str | None) -> None:
        """Spares a change without plans the search for records, unless the comment or this commit shows a trace."""
        if self._trail.memo() != Memo():
            return
        with suppress(Denied, Missing):
            for run in self._main_runs(commit) if commit else ():
                label = Label.parse(run.get("external_id"))
                if label and (label.parts > 1 or (run.get("output") or {}).get("text")):
                    return
        self._loaded = True

    def conclusion_at(self, commit: str) -> str | None:
        """That of our newest check run on a commit, if the commit has been looked at."""
        runs = [run for run in self._listed.get(commit, ()) if Label.parse(run.get("external_id"))]
        return max(runs, key=lambda run: run["id"])["conclusion"] if runs else None

    @property
    def missing(self) -> set[str]:
        """The ids of records with blockers that a comment remembers, and that no record found is or replaces."""
        return self._remembered - {key for record in self._found.values() for key in (record.id, *record.lineage)}

    def with_blockers(self, *, forget_missing: bool) -> list[str] | None:
        """The ids for the comment to remember. None if the earlier records were not read."""
        if not self._loaded:
            return None
        records = current([*without_outdated(self._found.values()), *self._saved.copy().values()])
        return [*sorted(() if forget_missing else self.missing), *(each.id for each in records if each.open_risks)]

    def save(self, record: Record) -> None:
        self._saved[record.subject] = record

    def load(self) -> None:
        """Raises where GitHub fails: to go on without the records would drop their open blockers."""
        with self._loading:
            if self._loaded:
                return
            try:
                self._follow(self._trail)
            except Denied as error:
                self.notices[f"Stored answers could not be read. {error.fix}"] = None
            self._loaded = True

    @property
    def has_records(self) -> bool:
        return bool(self._saved or (self._loaded and self._found))

    def parts(self, *, with_main: bool) -> list[Part]:
        """With a main check run, every current record; else only this run's.

        The newest answers go first, since a cancelled job may not live to write the last part.
        """
        records = list(self._saved.copy().values())
        if with_main and self._loaded:
            records = current([*without_outdated(self._found.values()), *records])
        records.sort(key=lambda record: (record.id in self._found, -record.answered))
        fields = answer_encoding.split(self._packed(records), with_main=with_main)
        if len(fields) > 1 and all(record.id in self._at_head for record in records):
            fields = [{}]  # Writing them again would only add check runs.
        whole = with_main and self._loaded
        label = Label(self._owner.repository_id, self._trail.scope, os.urandom(8).hex(), 0, len(fields), whole)
        return [Part(str(replace(label, part=part)), each) for part, each in enumerate(fields)]

    def _packed(self, records: Iterable[Record]) -> Iterable[str]:
        for record in records:
            try:
                yield answer_encoding.pack(record)
            except Unusable as why:
                self.notices[f"The answers for `{record.subject}` were not stored: their record {why}."] = None

    def _follow(self, trail: Trail) -> None:
        memo = trail.memo()  # First, since a run writes its comment after its records.
        self._remembered.update(memo.open)
        whole = {commit: self._read(commit) for commit in dict.fromkeys(trail.heads)}
        recent = () if any(whole.values()) else trail.recent[::-1][:_RECENT_COMMITS]
        if memo.commit and memo.commit not in whole:
            whole[memo.commit] = self._read(memo.commit)
        for commit in recent:
            if whole[commit] if commit in whole else self._read(commit):
                break
        if memo.commit and not self._found:
            self.notices[f"The answers that were stored on {memo.commit[:12]} are gone."] = None

    def _main_runs(self, commit: str) -> list[Json]:
        self._listed[commit] = list(check_runs(self._client, commit, self._owner.check_name))
        return self._listed[commit]

    def _read(self, commit: str) -> bool:
        """Takes in a commit's records, newest first. True if a whole batch was among them."""
        batches: dict[Label, dict[int, str]] = defaultdict(dict)
        try:
            name = self._owner.check_name
            runs = self._main_runs(commit)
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
        if self._owner.queued and label.scope != self._trail.scope:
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
        return None if label.scope == self._trail.scope else "of another pull request"

    def _take(self, piece: str, commit: str) -> bool:
        try:
            record, size = answer_encoding.unpack(piece, min(self._room, answer_encoding.RECORD_BYTES))
        except Unusable as why:
            self._room -= why.size
            self.notices[f"A stored record {why}, so it was not used."] = None
            return False
        # A second copy of a record is dropped at once, so only new ones use up room.
        self._room -= 0 if record.id in self._found else size
        self._found.setdefault(record.id, record)
        if commit == self._trail.heads[0]:
            self._at_head.add(record.id)
        return True
