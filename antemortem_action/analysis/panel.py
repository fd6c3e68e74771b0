"""A sitting of the panel: the classifier and the analysts side by side, then the merge, the debate and the critic."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from antemortem_action import limits
from antemortem_action.analysis import minutes, prompts
from antemortem_action.analysis.answers import Kind
from antemortem_action.analysis.ask import Asker
from antemortem_action.analysis.material import Material, cited_paths, within
from antemortem_action.analysis.options import Options
from antemortem_action.analysis.task import Heard, Task
from antemortem_action.errors import AnswerAwaited, Exhausted, Failure
from antemortem_action.evidence.lookups import Lookup, LookupResult
from antemortem_action.gate.decision import decide
from antemortem_action.gate.report import (
    Decision,
    DocumentReport,
    Gap,
    Turn,
    gap,
)
from antemortem_action.plan.model import Plan
from antemortem_action.policy.model import Analyst, PremortemPolicy
from antemortem_action.risks.finding import Finding, all_raised, applied, beyond, raised
from antemortem_action.risks.merge import Tie, contested, merged
from antemortem_action.risks.model import CLASSIFIER, CRITIC, RANK, Risk
from antemortem_action.store.record import Sitting

_SUB_LABELS = (
    "Give each a `sub_label` that fits its label: REAL-structural, REAL-runtime-uncertain, GHOST-mitigated, "
    "GHOST-unreachable, GHOST-assumption-error, GHOST-test-covered, NEW-spec-gap, NEW-coupling, NEW-operational or "
    "NEW-policy.\n"
)
_REFEREE = Analyst("Referee", "what the code really does, whoever said otherwise")


class Panel:
    """After `sit`, `risks` are what it found, `gaps` what it could not do, and `read` what its lookups found."""

    def __init__(
        self, asker: Asker, material: Material, plan: Plan, settings: PremortemPolicy, options: Options
    ) -> None:
        self.risks: list[Risk] = []
        self.gaps: list[Gap] = []
        self.read: dict[Lookup, LookupResult] = {}
        self.absent: dict[str, Gap] = {}
        self._asker = asker
        self._material = material
        self._plan = plan
        self._settings = settings
        self._options = options
        self._analysts = settings.judges if options.premortem else ()
        self._traps = () if options.analysts_only else plan.traps
        self._cache = bool(self._analysts) or options.critic
        self._sitting = Sitting(words=" ".join(plan.words))
        self._turns: list[Turn] = []
        self._step = "merge"

    def sit(self) -> Sitting:
        self._first_pass()
        try:
            if self._analysts and not self.gaps:
                self._merge()
                before = self._decision()
                self._debate()
                self._sitting.decision_before_debate = None if before == self._decision() else before
            if self._options.critic and not self.gaps:
                before = self._decision()
                self._criticise()
                self._sitting.decision_before_critic = None if before == self._decision() else before
        except Failure as failure:
            self.gaps.append(gap(self._step, failure))
        if self._analysts:
            self._sitting.premortem = minutes.premortem(self._settings, self.absent, self._turns)
        return self._sitting

    def _first_pass(self) -> None:
        tasks = {analyst.name: self._analyst_task(analyst) for analyst in self._analysts}
        if not self._options.analysts_only:
            tasks = {CLASSIFIER: self._classifier_task(), **tasks}
        ties: list[Tie] = []
        for raiser, heard in zip(tasks, self._hear(tasks.values()), strict=True):
            if isinstance(heard, Failure):
                self._note_failure(raiser, tasks[raiser].name, heard, 0)
                continue
            self.risks += [raised(heard.about[key], "trap", raiser) for key in tasks[raiser].asked]
            new, tied = self._add(heard.new, raiser)
            ties += tied
            if raiser != CLASSIFIER:
                self._turns.append(minutes.turn(0, raiser, (), new))
        self.risks = merged(self.risks, ties)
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
        """A GHOST is listed only if a high risk may be the same, since the two then have to be debated."""
        doubt = any(risk.grave and risk.origin != "trap" for risk in self.risks)
        listed = [risk for risk in self.risks if risk.stands or (doubt and risk.origin == "trap")]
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
        self.risks = merged(self.risks, _ties(self._asker.ask(task)))

    def _debate(self) -> None:
        """In the gate, one referee hears the contested risks, and the next analyst those that are left unresolved."""
        self._step = "debate"
        topics = [risk for risk in self.risks if (risk.stands if self._options.analysts_only else contested(risk))]
        for number in range(1, self._settings.rounds + 1):
            present = [analyst for analyst in self._analysts if analyst.name not in self.absent]
            if not topics or not present or self.gaps:
                return
            before = self.risks
            if self._options.analysts_only:
                self._round(number, present, topics)
                topics = [risk for risk in self.risks if risk.stands] if self.risks != before else []
            else:
                in_turn = [_REFEREE, *present]
                findings = self._round(number, [in_turn[(number - 1) % len(in_turn)]], topics)
                unresolved = {finding.id for finding in findings if finding.label == "UNRESOLVED"}
                topics = [risk for risk in self.risks if risk.id in unresolved]

    def _round(self, number: int, speakers: Sequence[Analyst], topics: Sequence[Risk]) -> list[Finding]:
        """The speakers do not hear each other, so their order must not decide: the gravest word is applied last."""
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
        for speaker, task, heard in zip(speakers, tasks, self._hear(tasks), strict=True):
            if isinstance(heard, Failure):
                if not self._options.analysts_only:
                    raise heard
                self._note_failure(speaker.name, task.name, heard, number)
                continue
            new, tied = self._add(heard.new, speaker.name)
            ties += tied + _ties(heard)
            said += [(speaker.name, finding) for finding in heard.about.values()]
            self._turns.append(minutes.turn(number, speaker.name, heard.about.values(), new))
        for name, finding in sorted(said, key=lambda pair: (pair[1].happens, RANK[pair[1].severity or "high"])):
            self._apply(finding, name)
        self.risks = merged(self.risks, ties)
        return [finding for _, finding in said]

    def _criticise(self) -> None:
        self._step = "critic"
        ghosts = [risk for risk in self.risks if risk.label == "GHOST" and risk.severity == "high"]
        topics = [risk for risk in self.risks if (risk.stands or risk in ghosts) and not risk.unverified]
        if not topics:
            return
        listed = prompts.listing(prompts.described(risk) | {"label": risk.label} for risk in topics)
        heard = self._asker.ask(self._later_task("critic", "critique", prompts.fill("critique", risks=listed), topics))
        self._take(heard)
        for risk in topics:
            self._sitting.critic_results.append(minutes.critic_result(risk, heard.about[risk.id]))
            self._apply(heard.about[risk.id], CRITIC)

    def _later_task(self, name: str, kind: Kind, text: str, topics: Sequence[Risk]) -> Task:
        """A call that may overturn what was raised. It sees what the earlier ones looked up."""
        by_id = {risk.id: risk for risk in topics}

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
            shown=within(self.read.values(), self._asker.room(limits.LOOKUP_BYTES, *self._material.prefix, text) // 2),
            cited=cited_paths(topics),
            cache=self._cache,
        )

    def _hear(self, tasks: Iterable[Task]) -> list[Heard | Failure]:
        def hear(task: Task) -> Heard | Failure:
            try:
                return self._asker.ask(task)
            except Failure as failure:
                return failure

        answers = self._asker.budget.side_by_side([partial(hear, task) for task in tasks])
        for heard in answers:
            if isinstance(heard, Heard):
                self._take(heard)
        return answers

    def _take(self, heard: Heard) -> None:
        self.read |= {result.lookup: result for result in heard.read}
        self._sitting.needed_files = list(dict.fromkeys([*self._sitting.needed_files, *heard.needed]))

    def _add(self, findings: Sequence[Finding], raiser: str) -> tuple[list[Risk], list[Tie]]:
        new = all_raised(findings, "classifier" if raiser == CLASSIFIER else "analyst", raiser, self.risks)
        self.risks = [*self.risks, *new]
        return new, [(risk.id, each.same_as) for risk, each in zip(new, findings, strict=True) if each.same_as]

    def _apply(self, finding: Finding, raiser: str) -> None:
        self.risks = [
            applied(risk, finding, raiser, may_lower=True) if risk.id == finding.id else risk for risk in self.risks
        ]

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
        return decide(DocumentReport(path=self._plan.path, traps=list(self._traps), risks=self.risks))[0]


def _ties(heard: Heard) -> list[Tie]:
    return [(key, finding.same_as) for key, finding in heard.about.items() if finding.same_as]


def _role(analyst: Analyst) -> str:
    return prompts.listing([{"name": analyst.name, "field": analyst.perspective}])
