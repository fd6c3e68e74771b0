"""Several questions about the same material, asked side by side, that share what any of them looks up.

They take their turns of lookups in step. What a turn finds is one more block of the prefix, which is paid for once.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

from antemortem_action import limits
from antemortem_action.analysis.ask import Asker
from antemortem_action.analysis.task import Findings, Task
from antemortem_action.digest import digest
from antemortem_action.errors import AnswerAwaited, Exhausted, Failure
from antemortem_action.evidence import markup
from antemortem_action.evidence.lookups import Lookup, LookupResult, combined


@dataclass
class _Seat:
    """One question as it stands. `read` is what it has been shown, and `left` the bytes that it may still look up."""

    task: Task
    reply: Findings | Failure | list[Lookup] = field(default_factory=list)
    read: dict[Lookup, LookupResult] = field(default_factory=dict)
    left: int = limits.LOOKUP_BYTES

    def ask(self, asker: Asker, turn: int) -> None:
        try:
            reply = asker.take_turn(self.task, turn)
            self.reply = replace(reply, read=list(self.read.values())) if isinstance(reply, Findings) else reply
        except Failure as failure:
            self.reply = failure

    def room(self, asker: Asker, most: int) -> int:
        task = self.task
        return asker.room(most, *task.material.prefix, task.text, *(each.text for each in task.shown))

    def look_up(self, asker: Asker) -> list[LookupResult]:
        results, room = [], self.room(asker, self.left)
        for lookup in dict.fromkeys(self.reply if isinstance(self.reply, list) else ()):
            if lookup not in self.read:
                results.append(self.task.material.look_up(lookup, room))
                size = markup.size(results[-1].text)
                room, self.left = room - size, self.left - size
        return results

    def show(self, results: Iterable[LookupResult]) -> None:
        new = {each.lookup: each for each in results if each.lookup not in self.read}
        self.read |= new
        material = replace(
            self.task.material,
            prefix=(*self.task.material.prefix, f"# Your lookups, and those of others\n\n{combined(new.values())}"),
            identity=digest(self.task.material.identity, [each.digest for each in new.values()]),
        )
        cited = {*self.task.cited, *(path for each in new.values() for path in each.paths)}
        self.task = replace(self.task, material=material, cited=cited)


def ask_together(asker: Asker, tasks: Sequence[Task]) -> list[Findings | Failure]:
    """Each task's findings, or why it has none."""
    seats = waiting = [_Seat(task) for task in tasks]
    for turn in count():
        asker.budget.side_by_side([partial(seat.ask, asker, turn) for seat in waiting])
        postponed = [seat.reply for seat in waiting if isinstance(seat.reply, AnswerAwaited | Exhausted)]
        waiting = [seat for seat in waiting if isinstance(seat.reply, list)]
        if postponed or not waiting:
            break
        _share(asker, waiting)
    # The next turn depends on every answer of this one, so the run that has them all takes it.
    return [postponed[0] if isinstance(seat.reply, list) else seat.reply for seat in seats]


def _share(asker: Asker, seats: Sequence[_Seat]) -> None:
    """In a window that all the results would crowd, each gets only its own."""
    own = [seat.look_up(asker) for seat in seats]
    # Of two results for one lookup, the one that had room comes last, and counts.
    every = sorted((result for results in own for result in results), key=lambda result: not result.refused)
    pooled = list({result.lookup: result for result in every}.values())
    needed = 2 * markup.size(combined(pooled))
    fits = all(seat.room(asker, needed) == needed for seat in seats)
    for seat, results in zip(seats, own, strict=True):
        seat.show(pooled if fits else results)
