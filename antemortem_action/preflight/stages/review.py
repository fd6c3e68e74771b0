"""The review and docs stages. The agent reports; code verifies the quotes and derives what was covered."""

import posixpath
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field, ValidationError

from antemortem_action.data import Data
from antemortem_action.digest import digest
from antemortem_action.errors import ContentError
from antemortem_action.evidence.citation import Citation
from antemortem_action.evidence.quotes import Locator
from antemortem_action.policy.patterns import matcher, report_path
from antemortem_action.preflight.diff import Diff
from antemortem_action.preflight.session import Session
from antemortem_action.preflight.state import Promise, Raised
from antemortem_action.risks.model import Level, is_placeholder

_AGAIN = "Correct the submission, and submit it again."
_DIFF_MARK = re.compile(r"^[+-]", re.MULTILINE)


class StaleSubmission(ContentError):
    pass


class _Strict(Data):
    model_config = ConfigDict(extra="forbid")


class _Quoted(_Strict):
    path: Annotated[str, AfterValidator(posixpath.normpath)] = ""
    quote: str = ""
    line: int = 0


class _Finding(_Quoted):
    severity: Level
    message: str = Field(min_length=3, max_length=1000)
    unit: str = ""


class _GuardAnswer(_Quoted):
    id: str
    status: Literal["present", "missing", "deferred"]
    reason: str = Field(default="", max_length=1000)


class _Resolution(_Strict):
    id: str
    status: Literal["fixed", "accepted"]
    reason: str = Field(max_length=1000)


class _Submission(_Strict):
    manifest: str
    examined: Literal["all"]
    findings: list[_Finding] = Field(max_length=100)
    guards: list[_GuardAnswer] = []
    resolutions: list[_Resolution] = []


class Review:
    """The stage at hand, which is REVIEW or DOCS."""

    def __init__(self, session: Session, diff: Diff | None = None) -> None:
        run = session.run
        self._session, self._run, self.stage = session, run, run.state.lower()
        self.diff = diff or Diff(session.git, run.fork, run.head, session.policy.exclude)
        self.guards = run.guards if run.state == "REVIEW" else []
        self._digests = [unit.digest for unit in self.diff.units.values()]
        promised = [(guard.plan, guard.guard, guard.recon) for guard in self.guards]
        self.manifest = digest(self.stage, self._digests, promised)[:16]
        for raised in run.raised:
            # A reset or a revert has taken the fix away.
            if raised.status == "fixed" and raised.manifest == self.manifest:
                raised.status = "open"

    def carry(self) -> bool:
        """Pass the stage on its earlier receipt, if that was for these very units and guards."""
        receipt = self._run.receipts.get(self.stage, {})
        if receipt.get("manifest") != self.manifest or self._run.unresolved():
            return False
        self._session.notices.append(f"The {self.stage} stage still holds: no unit has changed.")
        self._pass(receipt)
        return True

    def submit(self, data: bytes) -> list[dict[str, str]]:
        """What blocks the stage. Nothing is recorded unless the whole submission is sound."""
        given = _parse(data)
        if given.manifest != self.manifest:
            raise StaleSubmission(
                f"The submission is not for the {self.stage} stage of this change: its manifest is another.",
                "Fetch the context, and judge that.",
            )
        placed = [self._place(finding) for finding in given.findings]
        guards = [self._guard(promise, given) for promise in self.guards]
        for resolution in given.resolutions:
            self._resolve(resolution)
        for finding, (place, _) in zip(given.findings, placed, strict=True):
            self._raise(finding, place)
        self._run.seen = self._digests
        if blocking := list(self._blocking(guards)):
            self._run.receipts.pop(self.stage, None)
            self._session.save()
            return blocking
        cited = {unit for _, units in placed for unit in units}
        findings = [
            {"severity": each.severity, "place": place, "message": each.message}
            for each, (place, _) in zip(given.findings, placed, strict=True)
        ]
        units = {"cited": len(cited), "clean": len(self._digests) - len(cited)}
        self._pass({"manifest": self.manifest, "units": units, "findings": findings, "guards": guards})
        return []

    def _pass(self, receipt: dict[str, Any]) -> None:
        self._run.receipts[self.stage] = receipt
        self._session.finish("green", **receipt, gaps=list(self._gaps(receipt["guards"])))

    def _locate(self, claim: _Quoted, *, deleted: bool) -> tuple[Citation, bool]:
        """The quote's place, and whether that is in the base. It may have been copied with the diff's marks."""
        diff = self.diff
        former = {name: unit.old_path for unit in diff.units.values() for name in (unit.path, unit.old_path)}
        sides = [(diff.source(diff.head, claim.path), False)]
        if deleted and claim.path in former:
            sides.append((diff.source(diff.fork, former[claim.path]), True))
        reason = "no such file can be quoted"
        for files, in_base in (side for side in sides if side[0]):
            for quote in (claim.quote, _DIFF_MARK.sub("", claim.quote)):
                found = Locator(files).locate(files[0].path, quote, claim.line)
                if isinstance(found, Citation):
                    return found, in_base
                reason = found.reason
        raise ContentError(f"The quote {claim.quote[:80]!r} in `{claim.path}` is not verified: {reason}.", _AGAIN)

    def _place(self, finding: _Finding) -> tuple[str, list[str]]:
        """Where a finding is, and the units that it cites. Only a unit without text can be cited without a quote."""
        bare = self.diff.units.get(finding.unit)
        if bare and not bare.text:
            return bare.path, [finding.unit]
        cited, in_base = self._locate(finding, deleted=True)
        units = []
        for name, unit in self.diff.units.items():
            path, lines = (unit.old_path, unit.old) if in_base else (unit.path, unit.new)
            if path == cited.path and cited.start < lines.stop and lines.start <= cited.end:
                units.append(name)
        return f"{cited}{' (deleted)' * in_base}", units

    def _guard(self, promise: Promise, given: _Submission) -> dict[str, str]:
        answers = [answer for answer in given.guards if answer.id == promise.id]
        if len(answers) != 1:
            raise ContentError(f"The guard {promise.id} needs exactly one answer under `guards`.", _AGAIN)
        answer = answers[0]
        result = {"plan": promise.plan, "guard": promise.guard, "status": answer.status}
        if answer.status == "present":
            is_plan = matcher(self._session.policy.documents)
            if is_plan(answer.path) or answer.path in [report_path(each.plan) for each in self.guards]:
                cause = f"A plan or its report is no evidence that the code has the guard {promise.id}."
                raise ContentError(cause, _AGAIN)
            result["place"] = str(self._locate(answer, deleted=False)[0])
        elif answer.status == "deferred":
            if promise.recon is not None or is_placeholder(answer.reason):
                raise ContentError(
                    f"Deferring {promise.id} takes a reason, and a change that leaves the plan's files alone.", _AGAIN
                )
            result["reason"] = answer.reason
        return result

    def _resolve(self, resolution: _Resolution) -> None:
        raised = next((each for each in self._run.raised if each.id == resolution.id), None)
        if raised is None or raised.stage != self.stage or is_placeholder(resolution.reason):
            cause = f"Resolving {resolution.id} takes a finding of the {self.stage} stage with that id, and a reason."
            raise ContentError(cause, _AGAIN)
        if resolution.status == "fixed" and raised.manifest == self.manifest:
            raise StaleSubmission(
                f"{raised.id} cannot be fixed: the change is the same as when it was found.", "Commit the fix first."
            )
        raised.status, raised.reason = resolution.status, resolution.reason

    def _raise(self, finding: _Finding, place: str) -> None:
        raised = self._run.raised
        known = any(each.message == finding.message and each.status != "fixed" for each in raised)
        if finding.severity == "high" and not known:
            name = f"f{len(raised) + 1}"
            raised.append(
                Raised(id=name, stage=self.stage, place=place, message=finding.message, manifest=self.manifest)
            )

    def _blocking(self, guards: list[dict[str, str]]) -> Iterator[dict[str, str]]:
        for raised in self._run.unresolved():
            yield {
                "reason": "high_finding",
                "item": raised.id,
                "message": f"{raised.id} at {raised.place}: {raised.message}",
                "fix": f'Fix it and commit. In the next submission, add to `resolutions` {{"id": "{raised.id}", '
                '"status": "fixed", "reason": "..."}, or "accepted" if the user accepts the risk.',
            }
        for promise, guard in zip(self.guards, guards, strict=True):
            if guard["status"] == "missing":
                yield {
                    "reason": "guard_not_kept",
                    "item": promise.id,
                    "message": f"The code lacks a guard that {promise.plan} adopts: {promise.guard}",
                    "fix": "Implement it, or with the user's consent move it to Accepted risks in the plan. Commit.",
                }

    def _gaps(self, guards: list[dict[str, str]]) -> Iterator[str]:
        for raised in self._run.raised:
            if raised.status == "accepted" and raised.stage == self.stage:
                yield f"Accepted a high-severity finding at {raised.place}: {raised.message} Reason: {raised.reason}"
        for guard in guards:
            if guard["status"] == "deferred":
                yield f"Deferred a guard of {guard['plan']}: {guard['guard']} Reason: {guard['reason']}"
        if self.stage == "review":
            units = self.diff.units.values()
            if unseen := [unit.path for unit in units if unit.withheld]:
                yield f"Content not reviewed: {', '.join(unseen[:50])}{' and more' * bool(unseen[50:])}."
            if below := self._session.unreviewed():
                yield f"Not reviewed: {below:,} of the commits of the base, {self._run.base}, which the remote lacks."
            if not units:
                yield "The commit does not differ from its base, so there was nothing to review."


def _parse(data: bytes) -> _Submission:
    try:
        return _Submission.model_validate_json(data)
    except ValidationError as error:
        faults = [f"`{'.'.join(map(str, each['loc'])) or 'JSON'}`: {each['msg']}" for each in error.errors()[:5]]
        raise ContentError(f"The submission is not valid. {'; '.join(faults)}.", _AGAIN) from error
