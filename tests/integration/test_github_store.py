"""Records that span several check runs."""

import random

from antemortem_action.github.answer_store import CheckStore, LedgerLocation, Owner, answers_name
from antemortem_action.github.checks import create_check
from antemortem_action.github.client import Client
from antemortem_action.ledger.model import Call, Ledger, union
from tests.support.fake_github.prose import prose
from tests.support.fake_github.server import GitHub


def call(number, characters=14 * 3000 * 4):
    steps = prose(random.Random(number), characters)
    return Call(about="plan", plan=f"{number}.md", id=str(number), step=number + 1, steps=steps)


class Pushes:
    def __init__(self, hub):
        self.hub, self.commits = hub, []
        self.client = Client(hub.url, hub.repository, hub.token(), print)

    def push(self):
        self.commits.append(self.hub.commit({"file": str(len(self.commits))}))
        location = LedgerLocation("pr-1", self.commits[::-1][:2], recent=self.commits)
        return CheckStore(self.client, Owner(self.hub.repository_id, {"github-actions"}, "Gate"), location)

    def publish(self, store, calls, only_the_first=None):
        store.save(union([store.load().ledger, Ledger(calls=calls)]))
        for number, part in enumerate(store.parts(with_main=True)[:only_the_first]):
            name, output = answers_name("Gate") if number else "Gate", {"title": "", "summary": "", **part.fields}
            create_check(self.client, self.commits[-1], name, part.external_id, "neutral", output)


def test_run_that_was_killed_between_parts_keeps_its_newest_answers_and_loses_no_older_ones(tmp_path):
    older, newest = [call(number) for number in range(5)], call(9, 10_000)
    with GitHub(tmp_path / "hub") as hub:
        pushes = Pushes(hub)
        pushes.publish(pushes.push(), older)
        assert len(hub.checks) > 2
        pushes.publish(pushes.push(), [newest], only_the_first=1)
        store = pushes.push()

        assert store.load().ledger.calls == [*older, newest]
        assert len(store.notices) == 1


def test_record_that_is_too_large_to_read_back_is_not_stored_and_says_so(tmp_path):
    huge = call(1, 10).model_copy(update={"steps": " " * 9_000_000})
    with GitHub(tmp_path / "hub") as hub:
        pushes = Pushes(hub)
        pushes.publish(first := pushes.push(), [huge, call(2, 10)])

        assert ["1.md" in notice for notice in first.notices] == [True]
        assert pushes.push().load().ledger.calls == [call(2, 10)]
