"""A change's risks with the review's word on them, and those that it has yet to be asked about."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from antemortem_action.analysis.freshness import Today
from antemortem_action.analysis.linked_plan import LinkedPlan, Listed
from antemortem_action.analysis.review.ticked import task_risks
from antemortem_action.evidence.citation import Citation
from antemortem_action.evidence.diff import Diff
from antemortem_action.ledger.model import Call, Claim
from antemortem_action.ledger.status import CheckedClaim, named_apart
from antemortem_action.ledger.upkeep import open_risks
from antemortem_action.risks.guards import accepted_earlier, standing_alone
from antemortem_action.risks.match import key_of, twin_of
from antemortem_action.risks.model import Risk


@dataclass(frozen=True)
class Question:
    """A risk that is put to the review. With `may_wait`, its plan is not wholly implemented yet.

    `counted` are the claims that decide its status, and `history` all that reviews have said of it.
    """

    risk: Risk
    counted: Sequence[CheckedClaim] = ()
    history: Sequence[CheckedClaim] = ()
    may_wait: bool = False
    plan_names: Collection[str] = ()

    @property
    def is_lesser(self) -> bool:
        """Whether it stands, and nothing but a higher rating could make it block."""
        risk = self.risk
        return risk.stands and not (risk.severity == "high" or risk.lowered or risk.guard or risk.origin == "task")

    @property
    def blockers(self) -> list[CheckedClaim]:
        """The claims that have found it high in the code, and are not answered."""
        return [each for each in self.counted if each.lasts]

    @property
    def closure(self) -> CheckedClaim | None:
        """The GHOST that closed it last, if what that quoted still stands."""
        ids = {each.claim.id for each in self.blockers}
        last = next((each for each in reversed(self.history) if each.claim.decides), None)
        return last if last and last.claim.label == "GHOST" and last.whole and ids <= set(last.claim.answers) else None


class CodeRisks:
    """`listed` are all the risks. `questions` and `others` hold them by the id that the review knows them under."""

    def __init__(
        self, today: Today, diff: Diff, plans: Sequence[LinkedPlan], left: Sequence[Call], *, reviewed: bool
    ) -> None:
        self._today = today
        self._diff = diff
        calls = [self._unmerged(call) for call in today.shared.ledger.about("code")]
        if not diff and not diff.left_out:  # Without code, only the tasks can be at fault.
            calls = [
                call.model_copy(update={"claims": [c for c in call.claims if c.origin == "task"]}) for call in calls
            ]
            left = ()
        current = today.current(calls) if reviewed else []
        self.searched = {words for call in current if call.searched for words in call.shown.words}
        """The plans, by their words, with which this diff has been searched for other risks."""
        self._claims = today.claims(calls, (call for call in current if self.searched.issuperset(call.shown.words)))
        in_code = {claim.name for call in calls for claim in call.claims if claim.origin == "review"}
        listed = [Listed(self._at_head(risk), plan) for plan in plans for risk in plan.report.risks]
        listed += [Listed(risk, plan) for plan in plans if reviewed and diff for risk in _promises(plan, in_code)]
        listed += [Listed(risk, plan) for plan in plans if reviewed for risk in task_risks(plan)]
        accepted = [Listed(risk, plan) for plan in plans for risk in accepted_earlier(plan.unmatched, plan.merged)]
        listed += [each for each in accepted if self._claims.on(each.risk)]
        for risk in self._left_behind(left):
            listed += [] if twin_of(risk, [each.risk for each in listed]) else [self._placed(risk, listed, ())]
        for risk in self._claims.of_code(each.risk for each in listed):
            listed.append(self._placed(risk, listed, plans))
        self.listed = [Listed(self._claims.ruled(each.risk), each.plan) for each in listed]
        self.questions: dict[str, Question] = {}
        self.others: dict[str, Question] = {}
        for key, each in _keyed([*self.listed, *(each for each in accepted if each not in listed)]):
            question = self._question(each)
            asked = self._matters(question) and not self._claims.is_settled(each.risk, may_wait=question.may_wait)
            (self.questions if asked else self.others)[key] = question

    def _question(self, listed: Listed) -> Question:
        risk, plan = listed.risk, listed.plan.plan if listed.plan else None
        counted, history = self._claims.counted(risk), self._claims.on(risk)
        under_way = plan is not None and not plan.finished and risk.origin not in ("review", "task")
        is_due = any(each.lasts for each in counted) or (risk.guard is not None and self._stays_due(history))
        return Question(risk, counted, history, under_way and not is_due, listed.plan_names)

    def _stays_due(self, history: Sequence[CheckedClaim]) -> bool:
        """Whether the last review missed a guard, and some of the code that came since it could wait is still there."""
        if not history or history[-1].claim.label != "UNRESOLVED":
            return False
        waited = max((each.call.step for each in history if each.claim.label == "NOT_YET"), default=-1)
        first_review = self._today.shared.ledger.reviewed_lines
        return any(waited < first_review.get(mark, -1) <= history[-1].call.step for mark in self._diff.marks())

    def _matters(self, question: Question) -> bool:
        """It stands or was high, it has a guard, or the diff touches the lines that dismissed it."""
        risk = question.risk
        if risk.origin == "task" or not self._diff:
            return risk.origin == "task"
        if risk.stands or risk.ever_high or (risk.guard and not risk.waived):
            return True
        in_doubt = risk.label == "UNRESOLVED" and risk.severity == "high"
        found = any(each.claim.happens for each in question.history)
        return in_doubt or found or any(map(self._diff.touches, risk.deciding[1]))

    def _unmerged(self, call: Call) -> Call:
        """The call without the risks whose lines the base has gained since. They are no longer this change's."""
        base = self._today.material.at("base")

        def is_merged(claim: Claim) -> bool:
            return claim.added and all(base.relocate(each) for each in claim.evidence if each.revision == "head")

        return call.model_copy(update={"claims": [claim for claim in call.claims if not is_merged(claim)]})

    def _left_behind(self, calls: Sequence[Call]) -> list[Risk]:
        """The open high risks of plans that are gone."""
        keys, risks = open_risks(calls), self._today.claims(calls, ()).of_plan(())
        return [risk for risk in risks if any(key_of(wording) in keys for wording in risk.wordings)]

    def _at_head(self, risk: Risk) -> Risk:
        """The risk with its citations of the base where the head has those lines, if it has them."""

        def moved(citations: Sequence[Citation]) -> list[Citation]:
            return [(each.revision == "base" and self._today.material.relocate(each)) or each for each in citations]

        closed = risk.closed and risk.closed.model_copy(update={"evidence": moved(risk.closed.evidence)})
        return risk.model_copy(update={"evidence": moved(risk.evidence), "closed": closed})

    def _placed(self, risk: Risk, listed: Sequence[Listed], plans: Sequence[LinkedPlan]) -> Listed:
        """A risk that no plan has raised is shown with the one that names its file, if there are plans."""
        paths = {citation.path for citation in risk.evidence}
        home = max(plans, key=lambda plan: not paths.isdisjoint(plan.report.files), default=None)
        [known_as] = self._today.shared.ledger.ids({key_of(risk.statement): risk.id})
        risk = risk.model_copy(update={"id": known_as})
        return Listed(named_apart(risk, {each.risk.id.casefold() for each in listed}), home)


def _promises(plan: LinkedPlan, found_in_code: set[str]) -> list[Risk]:
    """Every adopted guard is looked for, also one that answers no known risk, unless the review raised that."""
    guards = (line for line in plan.unmatched if not line.waiver)
    taken = [risk.id for risk in plan.report.risks]
    return standing_alone((line for line in guards if line.id not in found_in_code), taken)


def _keyed(listed: Sequence[Listed]) -> Iterator[tuple[str, Listed]]:
    """Each risk with its id for the review, which takes its plan's name only where two plans have the id."""
    uses = Counter(each.risk.id.casefold() for each in listed)
    names = Counter({each.path: each.plan.report.name for each in listed if each.plan}.values())
    for each in listed:
        name = each.plan.report.name if each.plan and names[each.plan.report.name] == 1 else each.path
        yield f"{name}:{each.risk.id}" if uses[each.risk.id.casefold()] > 1 else each.risk.id, each
