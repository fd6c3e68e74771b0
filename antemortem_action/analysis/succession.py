"""Which stored record each plan goes on from, and which records have lost their plan."""

from collections.abc import Sequence

from antemortem_action.analysis.linked_plan import LinkedPlan
from antemortem_action.analysis.shared import Shared
from antemortem_action.errors import named
from antemortem_action.gate.report import DocumentReport
from antemortem_action.plan.discover import DESCRIPTION
from antemortem_action.plan.merged import slug
from antemortem_action.plan.parse import parse_plan
from antemortem_action.plan.places import PlanFile, is_plan_path, plan_at
from antemortem_action.risks.history import carried_into, lasting
from antemortem_action.store.record import THE_REVIEW, PlanState, Record, ReviewState


class Succession:
    """Risks belong to the pull request or branch. So a new plan takes over from one that is gone, whatever its name."""

    def __init__(self, shared: Shared, plans: Sequence[PlanFile], records: Sequence[Record]) -> None:
        self.notices: list[str] = []
        self._shared = shared
        by_subject: dict[str, list[Record]] = {}
        for record in records:
            by_subject.setdefault(record.subject, []).append(record)
        self.of_review = by_subject.pop(THE_REVIEW, [])
        if shared.run.options.forget and self.of_review:
            self.of_review = [self._forget(THE_REVIEW, self.of_review)]
        self._of_plan = {file.path: by_subject.pop(shared.run.options.subject(file.path), []) for file in plans}
        self._orphans = {subject: own for subject, own in by_subject.items() if self._is_orphan(subject, own)}
        for file in plans:
            if self._orphans and not self._of_plan[file.path]:
                self._of_plan[file.path] = self._orphans.pop(self._predecessor(file), [])

    def records_of(self, file: PlanFile) -> list[Record]:
        return self._of_plan[file.path]

    def left_behind(self, *, with_plans: bool) -> list[LinkedPlan]:
        """A stand-in for each plan that is gone and left high risks, or for what a review found if no plan is left."""
        left = []
        for subject, records in self._orphans.items():
            risks = carried_into([], lasting(risk for each in records if each.plan for risk in each.plan.risks))
            if not any(risk.grave for risk in risks):
                continue
            if self._shared.run.options.forget:
                self._forget(subject, records)
                continue
            report = DocumentReport(path=subject, name=slug(subject), state="gone", risks=risks)
            left.append(LinkedPlan(report, bindings=records[0].plan.bindings if records[0].plan else {}))
        if not left and not with_plans and any(record.open_risks for record in self.of_review):
            left.append(LinkedPlan(DocumentReport(path="an earlier plan", state="gone")))
        return left

    def _is_orphan(self, subject: str, records: Sequence[Record]) -> bool:
        """A plan that the base has as it was last analysed has been merged, and is no longer this change's."""
        run = self._shared.run
        is_plan = is_plan_path(run.policy)
        if not run.branch or not (subject == DESCRIPTION or is_plan(subject) or is_plan(f"{subject}/plan.md")):
            return False
        state = records[0].plan
        if state is None or not (state.words or state.risks):
            return False
        if run.branch.base.entry(subject).kind not in ("file", "folder"):
            return True
        if parse_plan(plan_at(run.branch.base, subject, run.policy)).words_digest != state.words:
            return True
        self._retire(subject, records)
        return False

    def _predecessor(self, file: PlanFile) -> str:
        """The record under the plan's old path, or for a new plan the one whose words are most like its own."""
        if file.merged:
            return file.merged.path
        words = set(parse_plan(file).words)

        def in_common(subject: str) -> int:
            state = self._orphans[subject][0].plan
            return len(words.intersection(state.sitting.words.split())) if state else 0

        return max(sorted(self._orphans), key=in_common)

    def _forget(self, subject: str, records: Sequence[Record]) -> Record:
        if dropped := [risk.id for record in records for risk in record.open_risks]:
            self.notices.append(f"Analysed afresh, without the earlier blockers {named(dropped)}.")
        return self._retire(subject, records)

    def _retire(self, subject: str, records: Sequence[Record]) -> Record:
        """Replaces the records with one that has no risks."""
        memory = self._shared.asker(subject, records).memory
        memory.keep(ReviewState() if subject == THE_REVIEW else PlanState())
        return memory.record
