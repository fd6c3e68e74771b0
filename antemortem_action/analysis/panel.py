"""The panel's analysis of a plan: the classifier and the analysts side by side, then merge, debate and critic."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from antemortem_action import limits
from antemortem_action.analysis import panel_result, prompts
from antemortem_action.analysis.answers import Kind
from antemortem_action.analysis.ask import Asker
from antemortem_action.analysis.draft import Draft
from antemortem_action.analysis.finding import Finding, beyond, confirming, first_claim, later_claim
from antemortem_action.analysis.material import Material, cited_paths, within
from antemortem_action.analysis.options import Options
from antemortem_action.analysis.task import Findings, Task
from antemortem_action.analysis.together import ask_together
from antemortem_action.errors import AnswerAwaited, Exhausted, Failure
from antemortem_action.evidence.prepared import PreparedPlan
from antemortem_action.gate.decision import decide
from antemortem_action.gate.report import (
    Decision,
    DocumentReport,
    Gap,
    Turn,
    gap,
)
from antemortem_action.ledger.model import Claim, PanelResult
from antemortem_action.ledger.status import CheckedClaim, Claims
from antemortem_action.policy.model import Analyst
from antemortem_action.risks.model import CLASSIFIER, CRITIC, Risk

_SUB_LABELS = (
    "Give each a `sub_label` that fits its label: REAL-structural, REAL-runtime-uncertain, GHOST-mitigated, "
    "GHOST-unreachable, GHOST-assumption-error, GHOST-test-covered, NEW-spec-gap, NEW-coupling, NEW-operational or "
    "NEW-policy.\n"
)
Tie = tuple[str, str]

_REFEREE = Analyst("Referee", "what the code really does, whoever said otherwise")


class Panel:
    """`run` fills the draft. It knows nothing of earlier analyses, so the same plan always gets the same requests.

    `gaps` are then what it could not do, and `absent` the analysts that did not answer.
    """

    def __init__(
        self, asker: Asker, material: Material, prepared: PreparedPlan, options: Options, draft: Draft
    ) -> None:
        self.gaps: list[Gap] = []
        self.absent: dict[str, Gap] = {}
        self._asker = asker
        self._material = material
        self._plan = prepared.plan
        self._settings = prepared.settings
        self._options = options
        self._draft = draft
        self._analysts = self._settings.judges if options.premortem else ()
        self._traps = () if options.analysts_only else self._plan.traps
        self._rounds = self._settings.debate(premortem=options.analysts_only)
        self._cache = bool(self._analysts) or options.critic
        self._result = draft.call.panel_result = PanelResult()
        self._turns: list[Turn] = []
        self._step = "merge"

    def run(self) -> None:
        self._first_pass()
        try:
            if self._analysts and not self.gaps:
                self._merge()
                before = self._decision()
                self._debate()
                self._result.decision_before_debate = None if before == self._decision() else before
            if self._options.critic and not self.gaps:
                before = self._decision()
                self._criticise()
                self._result.decision_before_critic = None if before == self._decision() else before
        except Failure as failure:
            self.gaps.append(gap(self._step, failure))
        if self._analysts:
            self._result.premortem = panel_result.premortem(self._settings, self._rounds, self.absent, self._turns)

    @property
    def _claims(self) -> Claims:
        return Claims(CheckedClaim.of(self._draft.call), self._draft.call.same)

    @property
    def _risks(self) -> list[Risk]:
        return self._claims.of_plan(self._traps)

    def _first_pass(self) -> None:
        tasks = {analyst.name: self._analyst_task(analyst) for analyst in self._analysts}
        if not self._options.analysts_only:
            tasks = {CLASSIFIER: self._classifier_task(), **tasks}
        ties: list[Tie] = []
        for raiser, found in zip(tasks, self._ask(tasks.values()), strict=True):
            if isinstance(found, Failure):
                self._note_failure(raiser, tasks[raiser].name, found, 0)
                continue
            for key in tasks[raiser].asked:
                self._draft.add(first_claim(found.about[key], "trap", raiser))
            new, tied = self._add(found.new, raiser)
            ties += tied
            if raiser != CLASSIFIER:
                self._turns.append(panel_result.turn(0, raiser, (), new))
        self._draft.tie(ties, self._risks)
        enough = 1 if self._options.analysts_only else self._settings.threshold
        if self._analysts and len(self._analysts) - len(self.absent) < enough:
            self.gaps += [missing for missing in self.absent.values() if missing not in self.gaps]

    def _classifier_task(self) -> Task:
        asked = {trap.id: trap.hypothesis for trap in self._traps}
        traps = prompts.listing({"id": key, "statement": statement} for key, statement in asked.items())
        text = prompts.fill("classification", risks=traps, sub_labels=_SUB_LABELS if self._plan.enhanced else "")
        return Task("classify", "classification", text, self._material, asked, raises=True, cache=self._cache)

    def _analyst_task(self, analyst: Analyst) -> Task:
        traps = prompts.listing({"same_as": trap.id, "statement": trap.hypothesis} for trap in self._traps)
        text = prompts.fill("risks", analyst=_role(analyst), risks=traps)
        return Task(self._name(analyst), "risks", text, self._material, raises=True, cache=self._cache)

    def _merge(self) -> None:
        """A merged risk keeps its gravest rating, so in the gate the call can matter only if a risk is high.

        A GHOST is listed only if a high risk may be the same, since that one then overrules it.
        """
        if not (self._options.analysts_only or any(risk.is_open_high for risk in self._risks)):
            return
        doubt = any(risk.is_open_high and risk.origin != "trap" for risk in self._risks)
        listed = [risk for risk in self._risks if risk.stands or (doubt and risk.origin == "trap")]
        if len(listed) < 2 or all(risk.origin == "trap" for risk in listed):
            return
        risks = prompts.listing({"id": risk.id, "statement": risk.statement, "fix": risk.fix} for risk in listed)
        task = Task(
            "merge",
            "merge",
            prompts.fill("merge", risks=risks),
            Material(self._material.readers),
            optional=[risk.id for risk in listed],
            needs_quote=(),
            lookups=False,
        )
        self._draft.tie(_ties(self._asker.ask(task)), self._risks)

    def _debate(self) -> None:
        """In the gate, one referee hears the contested risks, and the next analyst those that are left unresolved."""
        self._step = "debate"
        topics = [risk for risk in self._risks if (risk.stands if self._options.analysts_only else _is_contested(risk))]
        for number in range(1, self._rounds + 1):
            present = [analyst for analyst in self._analysts if analyst.name not in self.absent]
            if not topics or not present or self.gaps:
                return
            before = _standing(self._risks)
            if self._options.analysts_only:
                self._round(number, present, topics)
                topics = [risk for risk in self._risks if risk.stands] if _standing(self._risks) != before else []
            else:
                in_turn = [_REFEREE, *present]
                findings = self._round(number, [in_turn[(number - 1) % len(in_turn)]], topics)
                unresolved = {finding.id for finding in findings if finding.label == "UNRESOLVED"}
                topics = [risk for risk in self._risks if risk.id in unresolved]

    def _round(self, number: int, speakers: Sequence[Analyst], topics: Sequence[Risk]) -> list[Finding]:
        """The speakers do not hear each other, so none replaces another's claim, and the gravest counts."""
        listed = prompts.listing(
            prompts.described(risk) | {"ratings": list(risk.raised_by.values())} for risk in topics
        )
        tasks = []
        for speaker in speakers:
            text = prompts.fill("debate", round=number, analyst=_role(speaker), risks=listed)
            task = self._later_task(f"{self._name(speaker)}-round-{number}", "debate", text, topics)
            tasks.append(replace(task, raises=True))
        said: list[tuple[str, Finding]] = []
        ties: list[Tie] = []
        for speaker, task, found in zip(speakers, tasks, self._ask(tasks), strict=True):
            if isinstance(found, Failure):
                if not self._options.analysts_only:
                    raise found
                self._note_failure(speaker.name, task.name, found, number)
                continue
            new, tied = self._add(found.new, speaker.name)
            ties += tied + _ties(found)
            said += [(speaker.name, finding) for finding in found.about.values()]
            self._turns.append(panel_result.turn(number, speaker.name, found.about.values(), new))
        self._apply(said, topics)
        self._draft.tie(ties, self._risks)
        return [finding for _, finding in said]

    def _criticise(self) -> None:
        self._step = "critic"
        ghosts = [risk for risk in self._risks if risk.label == "GHOST" and risk.severity == "high"]
        topics = [risk for risk in self._risks if (risk.stands or risk in ghosts) and not risk.unverified]
        if not topics:
            return
        listed = prompts.listing(prompts.described(risk) | {"label": risk.label} for risk in topics)
        found = self._asker.ask(self._later_task("critic", "critique", prompts.fill("critique", risks=listed), topics))
        self._take(found)
        for risk in topics:
            self._result.critic_results.append(panel_result.critic_result(risk, found.about[risk.id]))
        self._apply([(CRITIC, finding) for finding in found.about.values()], topics)

    def _later_task(self, name: str, kind: Kind, text: str, topics: Sequence[Risk]) -> Task:
        """A call that may overturn what was raised. It sees what the earlier ones looked up."""
        by_id = {risk.id: risk for risk in topics}
        room = self._asker.room(limits.LOOKUP_BYTES, *self._material.prefix, text)

        def check(finding: Finding) -> str:
            risk = by_id.get(finding.id)
            if risk and risk.stands and finding.label == "GHOST" and not beyond(finding.evidence, risk.evidence):
                return "to refute it takes a quote beyond the lines that raised it"
            return ""

        return Task(
            name,
            kind,
            text,
            self._material,
            {risk.id: risk.statement for risk in topics},
            check=check,
            shown=within(self._draft.read.values(), room // 2),
            cited=cited_paths(topics),
            cache=self._cache,
        )

    def _ask(self, tasks: Iterable[Task]) -> list[Findings | Failure]:
        answers = ask_together(self._asker, list(tasks))
        for found in answers:
            if isinstance(found, Findings):
                self._take(found)
        return answers

    def _take(self, found: Findings) -> None:
        self._draft.note_reads(found)
        self._result.needed_files = list(dict.fromkeys([*self._result.needed_files, *found.needed]))

    def _add(self, findings: Sequence[Finding], raiser: str) -> tuple[list[Claim], list[Tie]]:
        new = self._draft.add_new(findings, "classifier" if raiser == CLASSIFIER else "analyst", raiser, self._risks)
        return new, [(claim.name, each.same_as) for claim, each in zip(new, findings, strict=True)]

    def _apply(self, said: Iterable[tuple[str, Finding]], topics: Sequence[Risk]) -> None:
        """Only the `premortem` command lets a second opinion lower a rating. In the gate it can only refute."""
        claims, by_id = self._claims, {risk.id: risk for risk in topics}
        for by, finding in said:
            risk = by_id[finding.id]
            if finding.unverified or (not finding.fault and finding.label != "UNRESOLVED"):
                claim = later_claim(finding, risk, by, claims.counted(risk), may_lower=self._options.analysts_only)
                self._draft.add(confirming(claim, risk))

    def _note_failure(self, raiser: str, task: str, failure: Failure, number: int) -> None:
        """An analyst may drop out, as far as the threshold allows. One who only needs more time or money may not."""
        missing = gap(task, failure)
        if raiser != CLASSIFIER:
            self.absent[raiser] = missing
            self._turns.append(Turn(round=number, analyst=raiser, error=failure.cause))
        if raiser == CLASSIFIER or isinstance(failure, AnswerAwaited | Exhausted):
            self.gaps.append(missing)

    def _name(self, analyst: Analyst) -> str:
        return f"analyst-{self._analysts.index(analyst) + 1}" if analyst in self._analysts else "referee"

    def _decision(self) -> Decision:
        return decide(DocumentReport(path=self._plan.path, traps=list(self._traps), risks=self._risks))[0]


def _is_contested(risk: Risk) -> bool:
    """Whether its raisers disagree on whether it is high, or one analyst alone says so."""
    alone = len(risk.raised_by) == 1 and CLASSIFIER not in risk.raised_by
    return risk.is_open_high and (alone or any(level != "high" for level in risk.raised_by.values()))


def _standing(risks: Iterable[Risk]) -> list[tuple[str, ...]]:
    return [(risk.id, risk.severity, risk.likelihood, risk.fix) for risk in risks if risk.stands]


def _ties(found: Findings) -> list[Tie]:
    return [(key, finding.same_as) for key, finding in found.about.items() if finding.same_as]


def _role(analyst: Analyst) -> str:
    return prompts.listing([{"name": analyst.name, "field": analyst.perspective}])
