"""What the review's ruling does to a risk. Rulings are kept by statement, since ids change and collide."""

from collections.abc import Mapping

from antemortem_action.risks.match import bare
from antemortem_action.risks.model import RANK, Risk, Ruling


def gravity(ruling: Ruling) -> tuple[int, int]:
    """Of two rulings on one risk, the one for which this is greater counts."""
    return ("NOT_YET", "GHOST", "UNRESOLVED", "REAL").index(ruling.label), RANK[ruling.severity or "low"]


def ruling_on(risk: Risk, rulings: Mapping[str, Ruling]) -> Ruling | None:
    return next((rulings[key] for key in map(bare, risk.wordings) if key in rulings), None)


def ruled(risk: Risk, ruling: Ruling | None) -> Risk:
    """The risk with the review's word on it. That can raise its severity, and never lowers one that stands."""
    now = risk.model_copy(update={"review": ruling})
    if ruling and ruling.label == "REAL":
        floor = risk.severity if risk.in_plan else "low"
        now.severity = max(ruling.severity or risk.severity, floor, key=RANK.__getitem__)
        if ruling.fix and not (risk.in_plan and risk.fix):
            now.fix_kind, now.fix = "guard", ruling.fix
    return now
