"""Putting the plans' risks to the review, and remembering what it found in the code."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from antemortem_action.analysis import prompts
from antemortem_action.analysis.ask import Asker, Heard
from antemortem_action.analysis.material import Material
from antemortem_action.analysis.review import Question, Review
from antemortem_action.analysis.run import Analysed
from antemortem_action.digest import digest
from antemortem_action.evidence.citation import Citation
from antemortem_action.evidence.diff import Diff
from antemortem_action.evidence.quotes import Locator
from antemortem_action.evidence.source import SourceFile
from antemortem_action.risks.finding import Finding, all_raised
from antemortem_action.risks.history import lasting, relocated
from antemortem_action.risks.match import bare, new_id, twin_of
from antemortem_action.risks.merge import merged
from antemortem_action.risks.model import RANK, REVIEW, Risk, Ruling
from antemortem_action.store.record import ReviewState


class CodeRisks:
    """Sets each risk's `review`, and adds those that the review raises to the plan that names their file."""

    def __init__(self, asker: Asker, material: Material, diff: Diff, plans: Sequence[Analysed]) -> None:
        self._asker = asker
        self._material = material
        self._diff = diff
        self._plans = plans
        self._basis = digest(prompts.version(), diff.digest, asker.follow)[:16]
        self.state = self._earlier_state()

    def update(self) -> None:
        """Raises a `Failure` if the review could not be done. The plans then show what was known before."""
        state = self.state
        self._asker.memory.interim(state)
        same_diff = state.basis == self._basis and self._material.finds(state.lookups)
        self._inherit(state.risks if same_diff else lasting(state.risks))
        rulings = {key: now for key, was in state.rulings.items() if same_diff and (now := self._moved(was))}
        risks = dict(self._by_key())
        questions = {
            key: Question(risk, may_wait, self._cause(risk))
            for key, (risk, plan) in risks.items()
            for may_wait in [self._may_wait(risk, plan)]
            if self._matters(risk) and not _answers(_ruling_on(risk, rulings), may_wait)
        }
        search = not same_diff or any(plan.plan and plan.first_path not in state.plans for plan in self._plans)
        review = Review(self._asker, self._material, self._diff, questions)
        unsettled: dict[str, Finding] = {}
        if questions or (search and any(plan.plan for plan in self._plans)):
            others = {key: risk for key, (risk, _) in risks.items() if key not in questions and risk.stands}
            heard = review.ask(others, set(state.passed), search=search)
            unsettled = self._take(heard, review, {key: risk for key, (risk, _) in risks.items()}, rulings)
        for plan in self._plans:
            plan.report.risks = [_ruled(risk, rulings, unsettled) for risk in plan.report.risks]
        kept = state.lookups if same_diff else []
        lookups = dict(kept) | {each.lookup: each.digest for each in review.read if not each.refused}
        self.state = self._state_of_today(rulings, unsettled, state.plans if same_diff else [])
        self.state.lookups = list(lookups.items())

    def _earlier_state(self) -> ReviewState:
        """Several are current after a matrix, or in a merge group. Those about this very diff complete each other."""
        memory = self._asker.memory
        whole = ReviewState()
        for record in memory.earlier:
            state = record.review or ReviewState()
            whole.risks += [risk for risk in state.risks if not twin_of(risk, whole.risks)]
            whole.causes |= state.causes
            whole.passed = sorted({*whole.passed, *state.passed})
            if state.basis == self._basis and record in memory.reusable:
                whole.basis = state.basis
                whole.plans += state.plans
                whole.lookups += state.lookups
                for key, ruling in state.rulings.items():
                    rivals = (whole.rulings.get(key, ruling), ruling)
                    whole.rulings[key] = max(rivals, key=_gravity)
        whole.risks = [risk for risk in whole.risks if not self._in_base(whole.causes.get(bare(risk.statement), []))]
        return whole

    def _in_base(self, citations: Sequence[Citation]) -> bool:
        """Whether the base has all these lines: then they have been merged, and are no longer this change's."""
        files = [self._material.readers["base"].file(citation.path) for citation in citations]
        locator = Locator(file for file in files if isinstance(file, SourceFile))
        return bool(citations) and all(map(locator.relocate, citations))

    def _inherit(self, found: Sequence[Risk]) -> None:
        """What a review found stays, even if the plan has since lost the trap or the guard that it was found under."""
        for plan in self._plans:
            plan.report.risks = [self._at_head(risk) for risk in plan.report.risks]
        for risk in found:
            known = [each for plan in self._plans for each in plan.report.risks]
            if not twin_of(risk, known):
                own = risk.origin == "review" and all(risk.id != each.id for each in known)
                key = risk.id if own else new_id("review", risk.statement, [each.id for each in known])
                now = relocated(risk, self._material.relocate, "")
                if risk.origin == "guard":  # Its line may have moved under Accepted risks, with its id.
                    now.also_ids = [risk.id]
                self._adopt(now.model_copy(update={"id": key, "origin": "review", "label": "NEW", "review": None}))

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

    def _by_key(self) -> Iterator[tuple[str, tuple[Risk, Analysed]]]:
        """An id takes its plan's name only where two plans have it."""
        uses = Counter(risk.id.casefold() for plan in self._plans for risk in plan.report.risks)
        names = Counter(plan.report.name for plan in self._plans)
        for plan in self._plans:
            name = plan.report.name if names[plan.report.name] == 1 else plan.report.path
            for risk in plan.report.risks:
                yield f"{name}:{risk.id}" if uses[risk.id.casefold()] > 1 else risk.id, (risk, plan)

    def _matters(self, risk: Risk) -> bool:
        unsettled = risk.label == "UNRESOLVED" and risk.severity == "high"
        if risk.ever_high or unsettled or (risk.guard and not risk.waived) or self._was_in_code(risk):
            return True
        relied_on = [] if risk.stands else [each for each in risk.deciding[1] if each.revision != "plan"]
        return any(map(self._diff.touches, relied_on))

    def _was_in_code(self, risk: Risk) -> Risk | None:
        twin = twin_of(risk, self.state.risks)
        return twin if twin and twin.severity == "high" else None

    def _cause(self, risk: Risk) -> list[Citation]:
        earlier = self._was_in_code(risk)
        quoted = earlier.deciding[1] if earlier and earlier.in_code else []
        return [now for each in quoted if (now := self._relocated(each))]

    def _may_wait(self, risk: Risk, plan: Analysed) -> bool:
        """Not once the plan is finished or gone, nor while lines stand that a review gave as the cause."""
        earlier = self._was_in_code(risk)
        cause = self.state.causes.get(bare(earlier.statement), []) if earlier and earlier.in_code else []
        under_way = plan.plan is not None and not plan.plan.finished and risk.origin != "review"
        return under_way and not any(map(self._relocated, cause))

    def _moved(self, ruling: Ruling) -> Ruling | None:
        """The ruling with today's line numbers, if its lines stand."""
        places = [(citation, self._relocated(citation)) for citation in ruling.evidence]
        if any(now is None and was.revision != "plan" for was, now in places):
            return None
        return ruling.model_copy(update={"evidence": [now for _, now in places if now]})

    def _relocated(self, citation: Citation) -> Citation | None:
        """Where the citation stands today in its own revision."""
        material = self._material
        if citation.revision != "plan":
            material = replace(material, readers={citation.revision: material.readers[citation.revision]})
        return material.relocate(citation)

    def _take(
        self, heard: Heard, review: Review, risks: dict[str, Risk], rulings: dict[str, Ruling]
    ) -> dict[str, Finding]:
        """Adds to `rulings`, and gives the findings that still have a fault, by statement."""
        findings = [(risks[key], finding) for key, finding in heard.about.items()]
        for finding in heard.new:
            known = [risk for plan in self._plans for risk in plan.report.risks]
            [risk] = all_raised([finding], "review", REVIEW, known)
            same = risks.get(finding.same_as) or twin_of(risk, known) or _same_fix(risk, known)
            if same is None:
                self._adopt(risk)
            if finding.happens and not (same and _outweighs(rulings, findings, same, finding)):
                findings.append((same or risk, finding))
        unsettled, said = {}, []
        for risk, finding in findings:
            ruling, earlier = review.ruling(finding), self._was_in_code(risk)
            if ruling.label == "UNRESOLVED" and earlier and earlier.review and earlier.in_code:
                ruling = self._moved(earlier.review) or earlier.review.model_copy(update={"evidence": []})
            if ruling.label == "REAL" and earlier and earlier.in_code:
                ruling.severity = "high"
            said.append((bare(risk.statement), ruling))
            if finding.fault:
                unsettled[bare(risk.statement)] = finding
        # Two plans can have the same risk, and a new finding can repeat one. The gravest word counts.
        rulings.update(sorted(said, key=lambda pair: _gravity(pair[1])))
        return unsettled

    def _state_of_today(
        self, rulings: dict[str, Ruling], unsettled: dict[str, Finding], plans: list[str]
    ) -> ReviewState:
        risks = [risk for plan in self._plans for risk in plan.report.risks]
        found = [risk for risk in risks if risk.origin == "review" or self._was_in_code(risk) or _high_in_code(risk)]
        causes = {
            bare(risk.statement): [
                each
                for each in risk.review.evidence
                if each.revision == "head" and self._diff.touches(each) and not self._in_base([each])
            ]
            for risk in found
            if risk.review
        }
        kept = {"guard": None, "refused_guard": None, "refusal": "", "closed": None, "label": "NEW"}
        return ReviewState(
            basis="" if any(risk.unverified and risk.origin == "review" for risk in risks) else self._basis,
            plans=sorted({*plans, *(plan.first_path for plan in self._plans if plan.plan)}),
            risks=[
                risk.model_copy(update=kept | self._as_found(risk))
                for risk in found
                if risk.label != "UNRESOLVED" or risk.review
            ],
            rulings={key: ruling for key, ruling in rulings.items() if key not in unsettled},
            causes=causes,
            passed=sorted({*self.state.passed, *self._diff.line_keys()}),
        )

    def _as_found(self, risk: Risk) -> dict[str, object]:
        """A plan's risk is remembered by what the review quoted, since the plan's own quotes may be of a GHOST."""
        if risk.origin == "review":
            return {}
        if earlier := None if risk.in_code else self._was_in_code(risk):
            return {"severity": "high", "note": earlier.note, "evidence": earlier.evidence}
        return {"note": risk.deciding[0], "evidence": risk.deciding[1]}


def _gravity(ruling: Ruling) -> tuple[int, int]:
    return ("NOT_YET", "GHOST", "UNRESOLVED", "REAL").index(ruling.label), RANK[ruling.severity or "low"]


def _high_in_code(risk: Risk) -> bool:
    return risk.in_code and risk.severity == "high"


def _same_fix(risk: Risk, known: Sequence[Risk]) -> Risk | None:
    """A risk that another part of the same review has raised already."""
    raised = (each for each in known if each.origin == "review")
    return next((each for each in raised if len(merged([each, risk])) == 1), None)


def _outweighs(rulings: dict[str, Ruling], findings: Sequence[tuple[Risk, Finding]], risk: Risk, new: Finding) -> bool:
    """Whether what is known of a risk weighs more than a new finding that repeats it. Only a high one overturns."""
    said = bare(risk.statement) in rulings or any(each is risk or each.id == risk.id for each, _ in findings)
    return said and new.severity != "high"


def _ruling_on(risk: Risk, rulings: dict[str, Ruling]) -> Ruling | None:
    return next((rulings[key] for key in map(bare, risk.wordings) if key in rulings), None)


def _answers(ruling: Ruling | None, may_wait: bool) -> bool:
    return ruling is not None and (may_wait or ruling.label != "NOT_YET")


def _ruled(risk: Risk, rulings: dict[str, Ruling], unsettled: dict[str, Finding]) -> Risk:
    """The risk with the review's word on it. That can raise its severity, and never lowers one that stands."""
    ruling = _ruling_on(risk, rulings)
    now = risk.model_copy(update={"review": ruling})
    if faulty := unsettled.get(bare(risk.statement)):
        now.unverified = list(faulty.unverified)
    if ruling and ruling.label == "REAL":
        floor = risk.severity if risk.in_plan else "low"
        now.severity = max(ruling.severity or risk.severity, floor, key=RANK.__getitem__)
        if not risk.in_plan or not risk.fix:
            now.fix_kind, now.fix = ("guard", ruling.fix) if ruling.fix else (risk.fix_kind, risk.fix)
    return now
