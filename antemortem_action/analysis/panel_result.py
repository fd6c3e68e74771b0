"""What a report keeps of the panel's analysis: who took part, and what each said."""

from collections.abc import Iterable, Mapping

from antemortem_action.analysis.finding import Finding
from antemortem_action.gate.report import (
    AnalystResult,
    CriticResult,
    Gap,
    Premortem,
    Turn,
)
from antemortem_action.ledger.model import Claim
from antemortem_action.policy.model import PremortemPolicy
from antemortem_action.risks.model import Risk


def turn(number: int, analyst: str, findings: Iterable[Finding], raised: Iterable[Claim]) -> Turn:
    """What an analyst said in a round about known risks, and which new ones it raised."""
    said = [_said(finding) for finding in findings if finding.label != "UNRESOLVED"]
    new = [f"{one.name}: {one.statement} ({one.severity} severity, {one.likelihood} likelihood)" for one in raised]
    return Turn(round=number, analyst=analyst, statements=[*said, *new])


def critic_result(risk: Risk, finding: Finding) -> CriticResult:
    result = CriticResult(finding_id=risk.id, status="CONFIRMED", issues=[finding.note] if finding.note else [])
    if finding.fault or finding.label == "UNRESOLVED":
        result.status = "WEAKENED"
    elif finding.happens != risk.stands:
        result.status, result.recommended_label = "CONTRADICTED", "REAL" if finding.happens else "GHOST"
        result.counterevidence = list(map(str, finding.evidence))
    return result


def premortem(settings: PremortemPolicy, rounds: int, absent: Mapping[str, Gap], turns: list[Turn]) -> Premortem:
    """Its verdicts are set by `with_verdicts`, once the risks are final."""
    errors = {name: missing.cause for name, missing in absent.items()}
    return Premortem(
        verdict="PASS",
        threshold=settings.threshold,
        rounds_allowed=rounds,
        rounds_run=max((each.round for each in turns), default=0),
        analysts=[
            AnalystResult(name=each.name, perspective=each.perspective, error=errors.get(each.name))
            for each in settings.judges
        ],
        turns=turns,
    )


def _said(finding: Finding) -> str:
    outcome = f"stands, at {finding.severity} severity" if finding.severity else "stands"
    if finding.fault:
        outcome = f"not counted, since {finding.fault}"
    elif finding.label == "GHOST":
        outcome = "refuted"
    return f"{finding.id}: {outcome}. {finding.note}".strip()
