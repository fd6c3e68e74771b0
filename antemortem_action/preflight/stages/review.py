"""The review and docs stages. The agent reports; code verifies the quotes and derives what was covered."""

import json
import posixpath
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field, ValidationError

from antemortem_action.data import Data
from antemortem_action.digest import digest
from antemortem_action.errors import ContentError, SetupError, named
from antemortem_action.evidence.citation import Citation, UnverifiedQuote
from antemortem_action.masking import mask
from antemortem_action.plan.places import is_plan_path
from antemortem_action.policy.patterns import report_path
from antemortem_action.preflight.session import Session
from antemortem_action.preflight.state import Promise, Raised
from antemortem_action.preflight.units import Units
from antemortem_action.risks.guards import is_placeholder
from antemortem_action.risks.model import Level

_AGAIN = "Correct the submission, and submit it again."


# The agent's words end in the attestation, which is pushed.
_Words = Annotated[str, Field(max_length=1000), AfterValidator(mask)]


class StaleSubmission(ContentError):
    """The submission cannot be corrected without a look at the change as it is now."""


class OtherChange(StaleSubmission):
    """The submission was written for another diff or stage."""


class _Strict(Data):
    model_config = ConfigDict(extra="forbid")


class _Quoted(_Strict):
    path: Annotated[str, AfterValidator(posixpath.normpath)] = ""
    quote: str = ""
    line: int = 0


class _Finding(_Quoted):
    severity: Level
    message: _Words = Field(min_length=3)
    unit: str = ""


class _GuardAnswer(_Quoted):
    id: str
    status: Literal["present", "missing", "deferred"]
    reason: _Words = ""


class _Resolution(_Strict):
    id: str
    status: Literal["fixed", "accepted"]
    reason: _Words


class _Submission(_Strict):
    """With `docs`, a submission for the review stage also answers the docs stage."""

    manifest: str
    examined: Literal["all"]
    findings: list[_Finding] = Field(max_length=100)
    docs: list[_Finding] | None = Field(default=None, max_length=100)
    skips: dict[Literal["lint", "test"], _Words] = {}
    guards: list[_GuardAnswer] = []
    resolutions: list[_Resolution] = []


def accept(session: Session, name: str, reason: str) -> None:
    """Close an open finding, on the user's word that its risk is acceptable."""
    raised = next((each for each in session.run.raised if each.id == name and each.status != "fixed"), None)
    if raised is None:
        known = named(each.id for each in session.run.unresolved("review", "docs")) or "none"
        cause = f"`{name}` is no open finding of a review. Those are: {known}."
        raise SetupError(cause, "Name one of them. A plan's risk is accepted in the plan, under Accepted risks.")
    if is_placeholder(reason):
        raise SetupError(f"Accepting {name} takes a reason.", "Say why the user finds the risk acceptable.")
    raised.status, raised.reason = "accepted", mask(reason)[:1000]
    session.save()


class Review:
    """The agent's review of the change. A `manifest` is a digest of all that a stage has to examine."""

    def __init__(self, session: Session) -> None:
        run = session.run
        self._session, self._run = session, run
        self.units = Units(session)
        self._digests = [unit.digest for unit in self.units.by_id.values()]
        for raised in run.raised:
            # A reset or a revert has taken the fix away.
            if raised.status == "fixed" and raised.manifest == self.manifest(raised.stage):
                raised.status = "open"

    def promises(self, stage: str) -> list[Promise]:
        return self._run.guards if stage == "review" else []

    def manifest(self, stage: str) -> str:
        return digest(stage, self._digests, [(each.plan, each.guard, each.recon) for each in self.promises(stage)])[:16]

    def is_due(self, stage: str = "review") -> bool:
        """Whether a stage has an open finding, or no receipt for these very units and guards."""
        receipt = self._run.receipts.get(stage, {})
        return receipt.get("manifest") != self.manifest(stage) or bool(self._run.unresolved(stage))

    def carry(self) -> list[str]:
        """Pass the stages whose receipts still hold, and name them."""
        passed = []
        while (stage := self._session.stage) in ("review", "docs") and not self.is_due(stage):
            receipt = self._run.receipts[stage]
            self._session.finish("green", **receipt, judge="agent", gaps=list(self.gaps(stage, receipt["guards"])))
            passed.append(stage)
        return passed

    def submit(self, data: bytes) -> list[dict[str, str]]:
        """Record a submission, and return what blocks. Nothing is recorded unless all of it is sound."""
        given, due = _parse(data), self._session.stage
        if given.manifest != self.manifest(due):
            raise OtherChange(
                f"The submission was written for another diff or stage: the {due} stage of this change has the "
                f"manifest {self.manifest(due)}, and the submission has {given.manifest[:16]!r}.",
                "Read the change as it is now, and fill in its template.",
            )
        findings = {due: given.findings}
        if given.docs is not None:
            findings["docs"] = findings.get("docs", []) + given.docs
        receipts = {stage: self._receipt(stage, found, given) for stage, found in findings.items()}
        for resolution in given.resolutions:
            self._resolve(resolution, list(findings))
        blocking = []
        for stage, receipt in receipts.items():
            for finding in receipt["findings"]:
                self._raise(stage, finding)
            if blockers := list(self._blocking(stage, receipt["guards"])):
                self._run.receipts.pop(stage, None)
                blocking += blockers
            else:
                self._run.receipts[stage] = receipt
        self._run.seen = self._digests
        self._run.skips |= {stage: reason for stage, reason in given.skips.items() if not is_placeholder(reason)}
        self._session.save()
        self.carry()
        return blocking

    def _receipt(self, stage: str, findings: list[_Finding], given: _Submission) -> dict[str, Any]:
        """What the attestation says of a stage, once its quotes are verified."""
        placed = [self._place(finding) for finding in findings]
        cited = {unit for _, units in placed for unit in units}
        return {
            "manifest": self.manifest(stage),
            "units": {"cited": len(cited), "clean": len(self._digests) - len(cited)},
            "findings": [
                {"severity": each.severity, "place": place, "message": each.message}
                for each, (place, _) in zip(findings, placed, strict=True)
            ],
            "guards": [self._guard(promise, given) for promise in self.promises(stage)],
        }

    def _place(self, finding: _Finding) -> tuple[str, list[str]]:
        """Where a finding is, and the units that it cites. Only a unit without text can be cited without a quote."""
        bare = self.units.by_id.get(finding.unit)
        if bare and not bare.text:
            return bare.path, [finding.unit]
        cited = _verified(finding, self.units.locate(finding.path, finding.quote, finding.line))
        units = [name for name, unit in self.units.by_id.items() if unit.holds(cited)]
        return f"{cited} (deleted)" if cited.revision == "base" else str(cited), units

    def _guard(self, promise: Promise, given: _Submission) -> dict[str, str]:
        answers = [answer for answer in given.guards if answer.id == promise.id]
        if len(answers) != 1:
            raise ContentError(f"The guard {promise.id} needs exactly one answer under `guards`.", _AGAIN)
        answer = answers[0]
        result = {"plan": promise.plan, "guard": promise.guard, "status": answer.status}
        if answer.status == "present":
            path = self.units.reader.entry(answer.path).real or answer.path
            reports = [report_path(each.plan) for each in self._run.guards]
            if is_plan_path(self._session.policy)(path) or path in reports:
                cause = f"A plan or its report is no evidence that the code has the guard {promise.id}."
                raise ContentError(cause, _AGAIN)
            result["place"] = str(_verified(answer, self.units.locate_guard(answer.path, answer.quote, answer.line)))
        elif answer.status == "deferred":
            if promise.recon is not None or is_placeholder(answer.reason):
                raise ContentError(
                    f"Deferring {promise.id} takes a reason, and a change that leaves the plan's files alone.", _AGAIN
                )
            result["reason"] = answer.reason
        return result

    def _resolve(self, resolution: _Resolution, stages: list[str]) -> None:
        raised = next((each for each in self._run.raised if each.id == resolution.id), None)
        if raised is None or raised.stage not in stages or is_placeholder(resolution.reason):
            cause = f"Resolving {resolution.id} takes a finding with that id from this stage, and a reason."
            raise ContentError(cause, _AGAIN)
        if resolution.status == "fixed" and raised.manifest == self.manifest(raised.stage):
            raise StaleSubmission(
                f"{raised.id} cannot be fixed: the change is the same as when it was found.", "Commit the fix first."
            )
        raised.status, raised.reason = resolution.status, resolution.reason

    def _raise(self, stage: str, finding: dict[str, str]) -> None:
        raised, place, message = self._run.raised, finding["place"], finding["message"]
        known = any(each.message == message and each.status != "fixed" for each in raised)
        if finding["severity"] == "high" and not known:
            name = f"f{sum(not each.by_gate for each in raised) + 1}"
            raised.append(Raised(id=name, stage=stage, place=place, message=message, manifest=self.manifest(stage)))

    def _blocking(self, stage: str, guards: list[dict[str, str]]) -> Iterator[dict[str, str]]:
        for raised in self._run.unresolved(stage):
            yield {
                "reason": "high_finding",
                "item": raised.id,
                "message": f"{raised.id} at {raised.place}: {raised.message}",
                "fix": f'Fix it and commit. In the next submission, add to `resolutions` {{"id": "{raised.id}", '
                '"status": "fixed", "reason": "..."}, or "accepted" if the user accepts the risk.',
            }
        for promise, guard in zip(self.promises(stage), guards, strict=True):
            if guard["status"] == "missing":
                yield {
                    "reason": "guard_not_kept",
                    "item": promise.id,
                    "message": f"The code lacks a guard that {promise.plan} adopts: {promise.guard}",
                    "fix": "Implement it, or with the user's consent move it to Accepted risks in the plan. Commit.",
                }

    def gaps(self, stage: str, guards: list[dict[str, str]]) -> Iterator[str]:
        """What a green stage does not show."""
        for raised in self._run.raised:
            if raised.status == "accepted" and raised.stage == stage:
                yield f"Accepted a high-severity finding at {raised.place}: {raised.message} Reason: {raised.reason}"
        for guard in guards:
            if guard["status"] == "deferred":
                yield f"Deferred a guard of {guard['plan']}: {guard['guard']} Reason: {guard['reason']}"
        if stage == "review":
            units = self.units.by_id.values()
            if unseen := [unit.path for unit in units if unit.withheld]:
                yield f"Content not reviewed: {named(unseen)}."
            if below := self._session.unreviewed():
                yield f"Not reviewed: {below:,} of the commits of the base, {self._run.base}, which the remote lacks."
            if not units:
                yield "The commit does not differ from its base, so there was nothing to review."


def _verified(claim: _Quoted, found: Citation | UnverifiedQuote) -> Citation:
    if isinstance(found, UnverifiedQuote):
        quote = mask(claim.quote)[:80]
        raise ContentError(f"The quote {quote!r} in `{claim.path}` is not verified: {found.reason}.", _AGAIN)
    return found


def _parse(data: bytes) -> _Submission:
    try:
        return _Submission.model_validate_json(data.decode(json.detect_encoding(data), errors="replace"))
    except ValidationError as error:
        faults = [f"`{'.'.join(map(str, each['loc'])) or 'JSON'}`: {each['msg']}" for each in error.errors()[:5]]
        raise ContentError(f"The submission is not valid. {'; '.join(faults)}.", _AGAIN) from error
