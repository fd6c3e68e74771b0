"""A change's risks with the review's word on them, and those that it has yet to be asked about."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from antemortem_action.analysis.freshness import Today
from antemortem_action.analysis.linked_plan import LinkedPlan, Listed
from antemortem_action.analysis.review.ticked import about_tasks, task_risks
from antemortem_action.evidence.citation import Citation, of_code
from antemortem_action.evidence.diff import Diff
from antemortem_action.ledger.model import Call, Claim
from antemortem_action.ledger.status import CheckedClaim, Claims, named_apart
from antemortem_action.ledger.upkeep import open_risks
from antemortem_action.risks.guards import accepted_earlier, standing_alone
from antemortem_action.risks.match import key_of, twin_of
from antemortem_action.risks.model import Risk


@dataclass(frozen=True)
class Question:
    """A risk that is put to the review.

    `counted` are the claims that decide its status, and `history` all that reviews have said of it. With `is_due`,
    the last review missed its guard, and the diff has not shrunk since.
    """

    risk: Risk
    plan: LinkedPlan | None = None
    counted: Sequence[CheckedClaim] = ()
    history: Sequence[CheckedClaim] = ()
    is_due: bool = False

    @property
    def may_wait(self) -> bool:
        """Whether the step that would cause it may be still to come."""
        under_way = self.plan is not None and self.plan.is_under_way and self.risk.origin not in ("review", "task")
        return under_way and not self.blockers and not self.is_due

    @property
    def is_promised(self) -> bool:
        return self.risk.guard is not None and not self.risk.waived

    @property
    def is_lesser(self) -> bool:
        """Whether it stands, and nothing but a higher rating could make it block."""
        risk = self.risk
        return risk.stands and not (risk.severity == "high" or risk.lowered or risk.guard or risk.origin == "task")

    @property
    def blockers(self) -> list[CheckedClaim]:
        """The claims that have found it in the code, high or in spite of a guard, and are not answered."""
        high, last = [each for each in self.counted if each.lasts], self._last_word
        if not high and last and last.claim.happens and not last.lasts and self.is_promised:
            return [last] if last.claim.lines and last.whole else []
        return high

    @property
    def closure(self) -> CheckedClaim | None:
        """The GHOST that closed it last, if what that quoted still stands."""
        ids = {each.claim.id for each in self.blockers}
        last = self._last_word
        return last if last and last.claim.label == "GHOST" and last.whole and ids <= set(last.claim.answers) else None

    @property
    def _last_word(self) -> CheckedClaim | None:
        return next((each for each in reversed(self.history) if each.claim.decides), None)


class CodeRisks:
    """`listed` are all the risks. `questions` and `others` hold them by the id that the review knows them under."""

    def __init__(
        self, today: Today, diff: Diff, plans: Sequence[LinkedPlan], left: Sequence[Call], *, reviewed: bool
    ) -> None:
        self._today = today
        self._diff = diff
        self._plans = plans
        self._size = len(diff.marks())
        calls = [self._relevant(call) for call in today.shared.ledger.about("code")]
        tasks = about_tasks(plans, calls, today.shared.plans)
        calls = [_with(call, (claim for claim in call.claims if claim.origin != "task")) for call in calls]
        if has_no_code(diff, calls):  # Without code, only the tasks can be at fault.
            calls, left = [_with(call, ()) for call in calls], ()
        current = today.current(calls) if reviewed else []
        self.searched = {words for call in current if call.searched for words in call.shown.words}
        """The plans, by their words, with which this diff has been searched for other risks."""
        current = [call for call in current if self.searched.issuperset(call.shown.words)]
        self._claims = today.claims(calls, current)
        self._on_tasks = {plan: today.claims(own, current) for plan, own in tasks.items()}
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
        self.listed = [Listed(self._claims_on(each).ruled(each.risk), each.plan) for each in listed]
        self.questions: dict[str, Question] = {}
        self.others: dict[str, Question] = {}
        for key, each in _keyed([*self.listed, *(each for each in accepted if each not in listed)]):
            question = self._question(each)
            is_settled = self._claims_on(each).is_settled(each.risk, may_wait=question.may_wait)
            (self.questions if self._matters(question) and not is_settled else self.others)[key] = question

    def _claims_on(self, listed: Listed) -> Claims:
        """Two plans may word a task or a trap alike, and what clears one of them does not clear the other."""
        if not listed.plan or listed.risk.origin == "review":
            return self._claims
        if listed.risk.origin == "task":
            return self._on_tasks[listed.plan]
        others = self._today.shared.plans.difference(listed.plan.paths)
        said = self._claims.on(listed.risk)
        return Claims(each for each in said if each.claim.happens or each.claim.plan not in others)

    def _question(self, listed: Listed) -> Question:
        claims = self._claims_on(listed)
        history = claims.on(listed.risk)
        missed_in = [each.call.diff for each in history[-1:] if each.claim.missed]
        is_due = any(diff and diff.size <= self._size for diff in missed_in)
        return Question(listed.risk, listed.plan, claims.counted(listed.risk), history, is_due)

    def _matters(self, question: Question) -> bool:
        """It stands or was high, it has a guard, or the diff touches the lines that dismissed it."""
        risk = question.risk
        if risk.origin == "task" or not self._diff:
            return risk.origin == "task"
        if risk.stands or risk.ever_high or question.is_promised:
            return True
        in_doubt = risk.label == "UNRESOLVED" and risk.severity == "high"
        found = any(each.claim.happens for each in question.history)
        return in_doubt or found or any(map(self._diff.touches, risk.deciding[1]))

    def _relevant(self, call: Call) -> Call:
        """The call less two kinds of claim.

        A risk whose lines the base has gained since is no longer this change's. And a guard that was missed only
        since its plan was done can wait again once a tick is taken back.
        """
        base, under_way = self._today.material.at("base"), [plan for plan in self._plans if plan.is_under_way]

        def is_merged(claim: Claim) -> bool:
            return claim.added and all(base.relocate(each) for each in claim.evidence if each.revision == "head")

        def was_hurried(claim: Claim) -> bool:
            unticked = any(claim.plan in plan.paths and plan.progress < claim.progress for plan in under_way)
            return claim.missed and unticked and not (claim.lasts or claim.lines)

        return _with(call, (claim for claim in call.claims if not (is_merged(claim) or was_hurried(claim))))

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


def has_no_code(diff: Diff, calls: Iterable[Call]) -> bool:
    """Whether nothing is left of the change that could have the high risks of these calls."""
    return diff.has_no_code(
        of_code(each for call in calls for claim in call.claims if claim.lasts for each in claim.evidence)
    )


def _with(call: Call, claims: Iterable[Claim]) -> Call:
    return call.model_copy(update={"claims": list(claims)})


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
