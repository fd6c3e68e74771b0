"""The finding: what one call says about one risk, once its quotes are checked, and what that does to the risk."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from antemortem_action.evidence.citation import Citation, UnverifiedQuote, of_code
from antemortem_action.evidence.quotes import distinct
from antemortem_action.risks.match import ids_of, new_id
from antemortem_action.risks.model import RANK, Closure, FixKind, Label, Level, Origin, Risk


@dataclass(frozen=True)
class Finding:
    """`id` is empty for a new risk. `lost` are quoted words that only an earlier text of the plan has.

    `fault` says why the finding does not count, and is what a repair request asks the model to put right.
    """

    label: Label | Literal["NOT_YET"]
    id: str = ""
    statement: str = ""
    note: str = ""
    evidence: Sequence[Citation] = ()
    lost: Sequence[str] = ()
    unverified: Sequence[UnverifiedQuote] = ()
    severity: Level | None = None
    likelihood: Level | None = None
    fix_kind: FixKind = "none"
    fix: str = ""
    same_as: str = ""
    sub_label: str = ""
    fault: str = ""

    @property
    def happens(self) -> bool:
        return self.label in ("REAL", "NEW")


def raised(finding: Finding, origin: Origin, raiser: str, taken: Container[str] = ()) -> Risk:
    """A risk that starts with this finding: a trap under its own id, or a new one."""
    severity = finding.severity or "medium"
    label: Label = "GHOST" if finding.label == "GHOST" else "UNRESOLVED"
    if finding.happens:
        label = "REAL" if origin == "trap" else "NEW"
    return Risk(
        id=finding.id or new_id(origin, finding.statement, taken),
        statement=finding.statement,
        origin=origin,
        label=label,
        sub_label=finding.sub_label if finding.sub_label.startswith(label) else None,
        severity=severity,
        likelihood=finding.likelihood or "medium",
        note=finding.note,
        evidence=[] if label == "UNRESOLVED" else list(finding.evidence),
        unverified=list(finding.unverified),
        fix_kind=finding.fix_kind if finding.happens else "none",
        fix=finding.fix if finding.happens else "",
        raised_by={raiser: severity if finding.happens else "low"},
    )


def all_raised(findings: Iterable[Finding], origin: Origin, raiser: str, known: Iterable[Risk]) -> list[Risk]:
    """A risk for each new finding, under an id that no other has."""
    taken = ids_of(known)
    risks = []
    for finding in findings:
        risks.append(raised(finding, origin, raiser, taken))
        taken.add(risks[-1].id)
    return risks


def beyond(evidence: Iterable[Citation], raising: Sequence[Citation]) -> bool:
    """Whether a quote goes beyond the lines that raised a risk, as one that refutes it has to."""
    return any(not any(_within(new, old) for old in raising) for new in evidence)


def applied(risk: Risk, finding: Finding, raiser: str, *, may_lower: bool = False, amended: bool = False) -> Risk:
    """The risk after a later call's finding on it. One with a fault, or UNRESOLVED, changes nothing."""
    if finding.fault:
        return risk.model_copy(update={"unverified": [*risk.unverified, *finding.unverified]})
    if finding.happens:
        return _confirmed(risk, finding, raiser, may_lower)
    if finding.label != "GHOST" or risk.label == "GHOST":
        return risk
    if risk.label == "UNRESOLVED":
        return risk.model_copy(update={"label": "GHOST", "note": finding.note, "evidence": list(finding.evidence)})
    closure = Closure(
        how="amended" if amended else "refuted",
        note=finding.note,
        evidence=list(finding.evidence),
        lost=list(finding.lost),
    )
    return risk.model_copy(update={"closed": risk.closed or closure})


def _confirmed(risk: Risk, finding: Finding, raiser: str, may_lower: bool) -> Risk:
    severity, likelihood = finding.severity or risk.severity, finding.likelihood or risk.likelihood
    now = risk.model_copy(update={"closed": None})
    if not now.in_plan:
        now.label = "REAL" if risk.origin == "trap" else "NEW"
        now.note, now.evidence, now.sub_label = finding.note, [], None
    elif not may_lower:
        severity = max(severity, risk.severity, key=RANK.__getitem__)
        likelihood = max(likelihood, risk.likelihood, key=RANK.__getitem__)
    if not risk.in_plan or RANK[severity] > RANK[risk.severity]:
        now.raised_by = risk.raised_by | {raiser: severity}
    now.severity, now.likelihood = severity, likelihood
    now.lowered = risk.ever_high and severity != "high"
    now.evidence = now.evidence or distinct(finding.evidence)
    # An offered guard keeps its words, since the author may have pasted them.
    if finding.fix and (finding.fix_kind != risk.fix_kind or finding.fix_kind == "amend"):
        now.fix_kind, now.fix = finding.fix_kind, finding.fix
    if now.fix == finding.fix and now.fix_kind == "amend":
        now.evidence = distinct([*of_code(now.evidence), *finding.evidence])
    return now


def _within(new: Citation, old: Citation) -> bool:
    same_file = (new.path, new.revision) == (old.path, old.revision)
    return same_file and old.start <= new.start and new.end <= old.end
