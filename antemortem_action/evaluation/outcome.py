"""One case's report, held against what is known of it."""

from collections.abc import Iterator
from dataclasses import dataclass

from antemortem_action.evaluation.cases import ExpectedTrap, Flaw, PlanCase
from antemortem_action.evaluation.meter import Spent
from antemortem_action.gate.report import Blocker, DocumentReport, Report
from antemortem_action.risks.model import Label, Risk


@dataclass(frozen=True)
class Outcome:
    case: PlanCase
    report: Report
    spent: Spent

    @property
    def document(self) -> DocumentReport:
        return self.report.documents[0]

    @property
    def failures(self) -> list[Blocker]:
        """What kept the case from being evaluated. The check is red then too, but no judgement made it so."""
        return [each for each in self.report.blocking if each.reason in ("not_evaluated", "invalid_document")]

    @property
    def evaluated(self) -> bool:
        return not self.failures

    @property
    def passed(self) -> bool:
        return self.report.passed

    @property
    def stopped(self) -> bool:
        return self.evaluated and not self.passed

    @property
    def blocking_items(self) -> list[Risk]:
        """The items that fail the check as risks. One that fails it with a bad quote has not stopped a flaw."""
        ids = {each.item for each in self.report.blocking if each.reason in ("decision", "guard_not_adopted")}
        return [item for item in self.document.risks if item.id in ids and self.evaluated]

    def labelled(self) -> Iterator[tuple[ExpectedTrap, Label, str]]:
        """Each trap, with the label and the note that the gate gave it."""
        given = {view["id"]: view for view in self.document.classifications}
        return ((trap, given[trap.id]["label"], given[trap.id]["note"]) for trap in self.case.expected.traps)

    def read_unlisted(self, trap: ExpectedTrap) -> bool:
        sent = {line.path for line in self.document.receipt if line.status == "sent"}
        return not trap.unlisted_evidence or any(lines.path in sent for lines in trap.unlisted_evidence)

    def blockers_for(self, flaw: Flaw) -> list[tuple[Risk, str]]:
        """Each blocking item that is about this flaw, and what shows that."""
        return [(item, link) for item in self.blocking_items if (link := self._link(item, flaw))]

    def _link(self, item: Risk, flaw: Flaw) -> str | None:
        if item.id == flaw.trap:
            return "is its trap"
        if flaw.trap in item.also_ids:
            return "repeats its trap"
        cited = (citation for citation in item.evidence if any(lines.overlap(citation) for lines in flaw.evidence))
        return next((f"cites {citation}" for citation in cited), None)
