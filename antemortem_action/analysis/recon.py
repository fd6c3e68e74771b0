"""The classifier's line of work: label the traps, follow the evidence, then hear the critic."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event

from antemortem_action import limits
from antemortem_action.analysis.answers import Classification
from antemortem_action.analysis.classify import Labels, classify_task, proof_task, verified_labels
from antemortem_action.analysis.critic import criticise
from antemortem_action.analysis.follow import follow_task, paths_hint
from antemortem_action.analysis.session import Session
from antemortem_action.errors import AnswerAwaited, Failure
from antemortem_action.evidence.gather import Gatherer, Sources
from antemortem_action.evidence.quotes import Locator
from antemortem_action.gate.report import Gap, gap
from antemortem_action.risks.history import Proofs, Review
from antemortem_action.risks.match import new_id
from antemortem_action.risks.model import CriticResult, Finding
from antemortem_action.risks.record import History

_UNPROVEN = "The model would close it, but quoted neither new code nor a change of the plan."


@dataclass
class ReconResult:
    """`further` is the evidence beyond the plan's list. `first_pass` are the findings before the critic."""

    findings: list[Finding] = field(default_factory=list)
    first_pass: list[Finding] = field(default_factory=list)
    critic_results: list[CriticResult] = field(default_factory=list)
    spec_mutations: list[str] = field(default_factory=list)
    reviews: dict[str, Review] = field(default_factory=dict)
    further: Sources = field(default_factory=Sources)
    gaps: list[Gap] = field(default_factory=list)
    needed_files: list[str] = field(default_factory=list)


class Recon:
    """`paths` gives the repository's paths, and is None where the evidence is not to be followed."""

    def __init__(
        self, session: Session, gatherer: Gatherer, earlier: History, paths: Callable[[], Sequence[str]] | None
    ) -> None:
        self._session = session
        self._gatherer = gatherer
        self._earlier = earlier
        self._paths = paths
        self._result = ReconResult()
        self._first_answer = Event()
        self._new_traps: dict[str, str] | None = {}
        self._blockers = {item.id: item for item in earlier.blockers}
        cited = [citation.path for item in self._blockers.values() for citation in item.evidence]
        self._read_further(cited if paths else [])
        self.first_task = classify_task(session.document, earlier, self._result.further, self._hint)

    def run(self, *, critic: bool) -> ReconResult:
        result, session = self._result, self._session
        step = "classify"
        try:
            answer = self._ask_first()
            result.reviews = self._reviews(answer)
            self._ask_for_proof()
            labels = verified_labels(session, step, answer, session.document.traps, result.further)
            self._take(labels, answer)
            step = "follow"
            self._follow(labels, answer.needed_files)
            step = "critic"
            if critic and not result.gaps:
                result.findings, result.critic_results = criticise(session, result.findings, result.further)
        except Failure as failure:
            result.gaps.append(gap(step, failure))
        return result

    def new_traps(self) -> Mapping[str, str] | None:
        """By id, as soon as the first answer is in. None while it is awaited from an agent."""
        self._first_answer.wait()
        return self._new_traps

    def _ask_first(self) -> Classification:
        try:
            answer = self._session.ask(self.first_task)
            self._new_traps = {new_id("t_new_", new.hypothesis): new.hypothesis for new in answer.new_traps}
            return answer
        except AnswerAwaited:
            self._new_traps = None
            raise
        finally:
            self._first_answer.set()

    def _take(self, labels: Labels, answer: Classification) -> None:
        result = self._result
        findings = {finding.id: finding for finding in result.findings} | labels.traps
        result.findings = result.first_pass = list((labels.new | findings).values())
        result.spec_mutations = list(dict.fromkeys(result.spec_mutations + answer.spec_mutations))
        result.gaps += labels.gaps

    def _follow(self, labels: Labels, needed: Sequence[str]) -> None:
        result, session = self._result, self._session
        for hop in range(1, limits.FOLLOW_HOPS + 1):
            unresolved = {key for key, finding in labels.traps.items() if finding.label == "UNRESOLVED"}
            if result.gaps or not unresolved or not needed:
                return
            if self._paths is None:
                result.needed_files = list(needed[: limits.FOLLOW_FILES])
                return
            if not self._read_further(needed[: limits.FOLLOW_FILES]):
                return
            traps = [trap for trap in session.document.traps if trap.id in unresolved]
            hint = self._hint if hop < limits.FOLLOW_HOPS else str
            task = follow_task(hop, session.document, traps, result.findings, result.further, hint)
            answer = session.ask(task)
            labels, needed = verified_labels(session, task.name, answer, traps, result.further), answer.needed_files
            self._take(labels, answer)

    def _read_further(self, paths: Sequence[str]) -> bool:
        """Whether any of the files could be added. The record notes them, since its answers now depend on them."""
        session = self._session
        added = self._gatherer.add(session.evidence + self._result.further, paths, "followed")
        self._result.further += added
        session.record.followed = session.record.followed | {file.path: file.digest for file in added.files}
        return bool(added.files)

    def _hint(self) -> str:
        if self._paths is None or not self._session.document.traps:
            return ""
        offered = list(filter(self._gatherer.may_offer, self._paths()))
        return paths_hint(offered, self._session.evidence + self._result.further)

    def _reviews(self, answer: Classification) -> dict[str, Review]:
        locator = Locator((self._session.evidence + self._result.further).files)
        proofs = Proofs(self._earlier, self._session.document, locator)
        reviews: dict[str, Review] = {}
        for review in answer.earlier:
            if review.id not in self._blockers:
                continue
            evidence, _ = locator.verify(review.evidence)
            if review.status == "open" or review.id in reviews:
                reviews[review.id] = Review("open", review.note, evidence)
            elif proofs.prove(self._blockers[review.id], review.plan_quote, evidence):
                reviews[review.id] = Review("closed", review.note, evidence)
            else:
                reviews[review.id] = Review("unproven", _UNPROVEN, evidence)
        return reviews

    def _ask_for_proof(self) -> None:
        """One repair request for the closures that did not hold, so that a slip in a quote does not keep a fix red."""
        result = self._result
        if unproven := {key: self._blockers[key] for key, each in result.reviews.items() if each.status == "unproven"}:
            task = proof_task(self._session.document, list(unproven.values()), result.further)
            again = self._reviews(self._session.ask(task))
            result.reviews |= {key: review for key, review in again.items() if key in unproven}
