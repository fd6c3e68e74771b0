"""Which of a ledger's calls are about which of today's plans. Risks belong to the change, whatever a plan is called."""

from collections.abc import Sequence

from antemortem_action.analysis.inputs import Run
from antemortem_action.errors import named
from antemortem_action.ledger.model import Call, Ledger
from antemortem_action.ledger.upkeep import open_risks
from antemortem_action.plan.parse import parse_plan
from antemortem_action.plan.places import DESCRIPTION, PlanFile, is_plan_path, plan_at


class Ownership:
    """A plan has the calls under its path, and those of a plan that went away before it came.

    `left` are the calls of plans that are gone with no such heir. `ledger` is the one to go on with: it lacks the plans
    that were merged, and what `forget` drops.
    """

    def __init__(self, run: Run, plans: Sequence[PlanFile], ledger: Ledger, *, whole: bool) -> None:
        self.notices: list[str] = []
        self._run = run
        # One that the change deletes or ends is linked for its merged guards alone, and counts as gone.
        plans = [file for file in plans if not (file.closed and file.guards_only)]
        by_path: dict[str, list[Call]] = {}
        for call in ledger.about("plan"):
            by_path.setdefault(call.plan, []).append(call)
        self._own = {file.path: by_path.pop(run.options.subject(file.path), []) for file in plans}
        moved = {file.previous_path for file in plans}
        gone = {path: calls for path, calls in by_path.items() if path in moved or (whole and self._is_plan(path))}
        dropped = [call for path, calls in gone.items() if self._is_merged(path, calls) for call in calls]
        self.left: list[Call] = []
        for path, calls in gone.items():
            if calls[0] not in dropped:
                heir = self._heir(path, calls, plans)
                (self._own[heir.path] if heir else self.left).extend(calls)
        if run.options.forget:
            forgotten = [*(call for calls in self._own.values() for call in calls), *self.left]
            forgotten += [
                *ledger.about("guard"),
                *ledger.about("dispute"),
                *(ledger.about("code") if run.branch else ()),
            ]
            if blockers := open_risks(forgotten):
                self.notices.append(f"Analysed afresh, without the earlier blockers {named(ledger.ids(blockers))}.")
            dropped, self.left, self._own = [*dropped, *forgotten], [], {path: [] for path in self._own}
        ids = {call.id for call in dropped}
        self.ledger = ledger.with_calls(call for call in ledger.calls if call.id not in ids)

    def calls_of(self, file: PlanFile) -> list[Call]:
        return sorted(self._own.get(file.path, ()), key=lambda call: call.step)

    def _is_plan(self, path: str) -> bool:
        """A file that was checked by name, and lies where plans are not looked for, is no part of the change."""
        is_plan = is_plan_path(self._run.policy)
        return path == DESCRIPTION or is_plan(path) or is_plan(f"{path}/plan.md")

    def _is_merged(self, path: str, calls: Sequence[Call]) -> bool:
        """Whether the base has gained the plan as it was last analysed. To undo an edit merges nothing."""
        branch = self._run.branch
        if not branch or branch.base.entry(path).kind not in ("file", "folder"):
            return False
        words = parse_plan(plan_at(branch.base, path, self._run.policy)).words_digest
        last = next((call for call in reversed(calls) if not call.merged), calls[-1])
        return any(words.startswith(each) for each in last.shown.words)

    def _heir(self, path: str, calls: Sequence[Call], plans: Sequence[PlanFile]) -> PlanFile | None:
        """The plan that moved from this path or, of those that came after it, the one with most words in common."""
        if moved := next((file for file in plans if file.previous_path == path), None):
            return moved
        words, last = set(calls[-1].steps.split()), calls[-1].step
        subject = self._run.options.subject
        later = [
            file
            for file in plans
            if not file.merged
            and file.path not in calls[-1].beside
            and all(c.step > last for c in self._own[file.path] if c.plan == subject(file.path))
        ]
        return max(later, key=lambda file: len(words.intersection(parse_plan(file).words)), default=None)
