"""The part of a plan's report that needs no model."""

from collections.abc import Sequence

from antemortem_action.evidence.receipt import ReceiptLine
from antemortem_action.gate.report import DocumentReport
from antemortem_action.plan.model import Plan, Problem


def outline(plan: Plan, problems: Sequence[Problem], receipt: Sequence[ReceiptLine] = ()) -> DocumentReport:
    return DocumentReport(
        path=plan.path,
        name=plan.name,
        title=plan.title,
        parts=list(plan.parts),
        guards_path=plan.guards_path,
        enhanced=plan.enhanced,
        spec=plan.spec,
        traps=list(plan.traps),
        files=list(dict.fromkeys(ref.path for ref in plan.files)),
        guard_lines=list(plan.guards),
        receipt=list(receipt),
        problems=list(problems),
    )
