"""The finding: what one answer says about one risk once its quotes are checked, and the claim that it becomes."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from antemortem_action.evidence.citation import Citation, UnverifiedQuote, of_code
from antemortem_action.evidence.quotes import distinct
from antemortem_action.ledger.model import Claim
from antemortem_action.ledger.status import CheckedClaim
from antemortem_action.risks.match import new_id
from antemortem_action.risks.model import RANK, FixKind, Label, Level, Origin, RecordedRun, Risk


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
    run: RecordedRun | None = None
    recalled: str = ""
    fault: str = ""

    @property
    def happens(self) -> bool:
        return self.label in ("REAL", "NEW")


def first_claim(finding: Finding, origin: Origin, by: str, taken: Container[str] = ()) -> Claim:
    """The claim with which a risk starts: a trap's label, or a new risk under an id that is not `taken`."""
    return Claim(
        name=new_id(origin, finding.statement, taken),
        statement=finding.statement,
        origin=origin,
        by=by,
        label="REAL" if finding.label == "NEW" else finding.label,
        sub_label=finding.sub_label,
        severity=finding.severity or "medium",
        likelihood=finding.likelihood or "medium",
        note=finding.note,
        evidence=[] if finding.label == "UNRESOLVED" else list(finding.evidence),
        lost=list(finding.lost),
        unverified=list(finding.unverified),
        fix_kind=finding.fix_kind if finding.happens else "none",
        fix=finding.fix if finding.happens else "",
        run=finding.run if finding.happens else None,
        recalled=finding.recalled if finding.happens else "",
    )


def later_claim(
    finding: Finding, risk: Risk, by: str, earlier: Sequence[CheckedClaim], *, may_lower: bool = False
) -> Claim:
    """The claim that answers all the `earlier` ones on a risk. A finding with a fault decides nothing."""
    claim = first_claim(finding, risk.origin, by)
    claim.statement, claim.answers = risk.statement, [each.claim.id for each in earlier if each.is_alive]
    claim.name = new_id("trap", risk.statement) if risk.origin == "trap" else risk.id
    claim.severity, claim.likelihood = finding.severity or risk.severity, finding.likelihood or risk.likelihood
    if finding.fault:
        claim.label, claim.evidence, claim.note = "UNRESOLVED", [], f"The answer did not count: {finding.fault}."
    if not claim.happens:
        claim.severity = risk.severity
    elif not may_lower and (risk.stands or risk.ever_high or any(each.lasts for each in earlier)):
        claim.severity = max(claim.severity, risk.severity, key=RANK.__getitem__)
    return claim


def confirming(claim: Claim, risk: Risk) -> Claim:
    """A claim that a plan's risk still stands keeps the quotes that raised it, and its fix unless it has a better."""
    if not (claim.happens and risk.label in ("REAL", "NEW")):
        return claim
    amends = claim.fix_kind == "amend" and bool(claim.fix)
    evidence = distinct([*of_code(risk.evidence), *claim.evidence]) if amends else risk.evidence or claim.evidence
    kept = {"note": risk.note or claim.note, "evidence": evidence, "sub_label": risk.sub_label or ""}
    kept["recalled"] = risk.recalled
    if not (amends or (claim.fix and claim.fix_kind != risk.fix_kind)):
        kept |= {"fix_kind": risk.fix_kind, "fix": risk.fix}
    return claim.model_copy(update=kept)


def beyond(evidence: Iterable[Citation], raising: Sequence[Citation]) -> bool:
    """Whether a quote goes beyond the lines that raised a risk, as one that refutes it has to."""
    return any(not any(_within(new, old) for old in raising) for new in evidence)


def _within(new: Citation, old: Citation) -> bool:
    same_file = (new.path, new.revision) == (old.path, old.revision)
    return same_file and old.start <= new.start and new.end <= old.end
