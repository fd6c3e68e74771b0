"""Which of the plans' risks are put to the review, and what its answers do to them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from antemortem_action.analysis.ask import Asker
from antemortem_action.analysis.linked_plan import LinkedPlan
from antemortem_action.analysis.material import Material
from antemortem_action.analysis.review.calls import Question, Review
from antemortem_action.analysis.review.history import ReviewHistory
from antemortem_action.analysis.task import Heard
from antemortem_action.evidence.citation import Citation
from antemortem_action.evidence.diff import Diff
from antemortem_action.risks.finding import Finding, all_raised
from antemortem_action.risks.history import relocated
from antemortem_action.risks.match import bare, new_id, twin_of
from antemortem_action.risks.merge import merged
from antemortem_action.risks.model import REVIEW, Risk, Ruling
from antemortem_action.risks.rulings import gravity, ruled, ruling_on
from antemortem_action.store.record import ReviewState


class CodeRisks:
    """Sets each risk's `review`, and adds those that the review raises to the plan that names their file."""

    def __init__(
        self, asker: Asker, material: Material, diff: Diff, plans: Sequence[LinkedPlan], history: ReviewHistory
    ) -> None:
        self._asker = asker
        self._material = material
        self._diff = diff
        self._plans = plans
        self._history = history
        self._rulings = history.rulings
        self._faulty: dict[str, Finding] = {}

    def update(self) -> ReviewState:
        """Gives the state to store. Raises a `Failure` if the review could not be done."""
        self._inherit()
        risks = {key: risk for key, risk, _ in self._keyed()}
        questions = {key: question for key, risk, plan in self._keyed() if (question := self._question(risk, plan))}
        shown = [plan.first_path for plan in self._plans if plan.plan]
        search = not self._history.has_searched(shown)
        review = Review(self._asker, self._material, self._diff, questions)
        if questions or (search and shown):
            others = {key: risk for key, risk in risks.items() if key not in questions and risk.stands}
            self._take(review.ask(others, set(self._history.state.passed), search=search), review, risks)
        for plan in self._plans:
            plan.report.risks = list(map(self._ruled, plan.report.risks))
        # What had a fault is asked again on the next run.
        sound = {key: ruling for key, ruling in self._rulings.items() if key not in self._faulty}
        return self._history.next_state(self._all(), sound, shown, review.read)

    def _all(self) -> list[Risk]:
        return [risk for plan in self._plans for risk in plan.report.risks]

    def _inherit(self) -> None:
        """What a review found stays, even if the plan has since lost the trap or the guard that it was found under."""
        for plan in self._plans:
            plan.report.risks = list(map(self._at_head, plan.report.risks))
        for risk in self._history.risks:
            if twin_of(risk, self._all()):
                continue
            now, taken = relocated(risk, self._material.relocate, ""), {each.id for each in self._all()}
            if risk.origin != "review" or risk.id in taken:
                now.id = new_id("review", risk.statement, taken)
            if risk.origin == "guard":  # Its line may have moved under Accepted risks, with its id.
                now.also_ids = [risk.id]
            now.origin, now.label, now.review = "review", "NEW", None
            self._adopt(now)

    def _at_head(self, risk: Risk) -> Risk:
        """The risk with its citations of the base where the head has those lines, if it has them."""

        def moved(citations: Sequence[Citation]) -> list[Citation]:
            return [(each.revision == "base" and self._material.relocate(each)) or each for each in citations]

        closed = risk.closed and risk.closed.model_copy(update={"evidence": moved(risk.closed.evidence)})
        return risk.model_copy(update={"evidence": moved(risk.evidence), "closed": closed})

    def _adopt(self, risk: Risk) -> None:
        paths = {citation.path for citation in risk.evidence}
        home = max(self._plans, key=lambda plan: (plan.plan is not None, not paths.isdisjoint(plan.report.files)))
        home.report.risks.append(risk)

    def _keyed(self) -> Iterator[tuple[str, Risk, LinkedPlan]]:
        """Each risk with its id for the review, which takes its plan's name only where two plans have the id."""
        uses = Counter(risk.id.casefold() for risk in self._all())
        names = Counter(plan.report.name for plan in self._plans)
        for plan in self._plans:
            name = plan.report.name if names[plan.report.name] == 1 else plan.report.path
            for risk in plan.report.risks:
                yield f"{name}:{risk.id}" if uses[risk.id.casefold()] > 1 else risk.id, risk, plan

    def _question(self, risk: Risk, plan: LinkedPlan) -> Question | None:
        """None if the risk does not concern the review, or a ruling on it still holds."""
        if not self._matters(risk):
            return None
        under_way = plan.plan is not None and not plan.plan.finished and risk.origin != "review"
        may_wait = under_way and not self._history.cause_stands(risk)
        if (ruling := ruling_on(risk, self._rulings)) and (may_wait or ruling.label != "NOT_YET"):
            return None
        earlier = self._history.open_ruling(risk)
        return Question(risk, may_wait, earlier.evidence if earlier else ())

    def _matters(self, risk: Risk) -> bool:
        """It is or was high, it has a guard, or the diff touches the lines that dismissed it."""
        in_doubt = risk.label == "UNRESOLVED" and risk.severity == "high"
        if risk.ever_high or in_doubt or self._history.once_high(risk) or (risk.guard and not risk.waived):
            return True
        return not risk.stands and any(map(self._diff.touches, risk.deciding[1]))

    def _take(self, heard: Heard, review: Review, risks: Mapping[str, Risk]) -> None:
        """Turns the findings into rulings, and adds the risks that are new."""
        findings = [(risks[key], finding) for key, finding in heard.about.items()]
        for finding in (each for each in heard.new if each.happens):
            known = self._all()
            [new] = all_raised([finding], "review", REVIEW, known)
            risk = risks.get(finding.same_as) or twin_of(new, known) or _raised_already(new, known) or new
            if risk is new:
                self._adopt(new)
            # Only a high finding overturns what is said about the risk that it repeats.
            said = bare(risk.statement) in self._rulings or any(each is risk for each, _ in findings)
            if finding.severity == "high" or not said:
                findings.append((risk, finding))
        rulings = [(bare(risk.statement), self._ruling(risk, review.ruling(finding))) for risk, finding in findings]
        # Two plans can have the same risk, and a new finding can repeat one. The gravest word counts.
        self._rulings.update(sorted(rulings, key=lambda pair: gravity(pair[1])))
        self._faulty = {bare(risk.statement): finding for risk, finding in findings if finding.fault}

    def _ruling(self, risk: Risk, today: Ruling) -> Ruling:
        """Neither doubt nor a milder rating answers a blocker that is in the code, whatever becomes of the plan."""
        earlier = self._history.open_ruling(risk)
        if today.label == "REAL" and (earlier or risk.grave):
            return today.model_copy(update={"severity": "high"})
        return earlier if earlier and today.label == "UNRESOLVED" else today

    def _ruled(self, risk: Risk) -> Risk:
        now = ruled(risk, ruling_on(risk, self._rulings))
        if faulty := self._faulty.get(bare(risk.statement)):
            now.unverified = list(faulty.unverified)
        return now


def _raised_already(risk: Risk, known: Sequence[Risk]) -> Risk | None:
    """The same risk, as another part of the review has raised it."""
    raised = (each for each in known if each.origin == "review")
    return next((each for each in raised if len(merged([each, risk])) == 1), None)
