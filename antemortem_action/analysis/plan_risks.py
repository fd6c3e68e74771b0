"""Bringing one plan's risks up to date at the least cost: as they are stored, by a revision, or by a new sitting."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from antemortem_action import limits
from antemortem_action.analysis import prompts
from antemortem_action.analysis.ask import Asker
from antemortem_action.analysis.material import Material, within
from antemortem_action.analysis.options import Options
from antemortem_action.analysis.panel import Panel
from antemortem_action.analysis.revision import gains_few_words, is_small_edit, revise, steps_when_raised
from antemortem_action.digest import digest
from antemortem_action.errors import Failure
from antemortem_action.evidence.citation import Citation
from antemortem_action.evidence.lookups import LookupResult
from antemortem_action.evidence.receipt import ReceiptLine
from antemortem_action.gate.report import Gap, Movement, gap
from antemortem_action.plan.model import Plan
from antemortem_action.policy.model import PremortemPolicy
from antemortem_action.risks.history import carried_into, code_stands, lasting, relocated, under_todays_ids
from antemortem_action.risks.match import bare, twin_of
from antemortem_action.risks.model import Risk
from antemortem_action.store.record import PlanState, Record, Sitting


@dataclass(frozen=True)
class Outcome:
    """`risks` are for this run's report, and `state` is what the next run goes on from."""

    risks: list[Risk]
    state: PlanState
    gaps: Sequence[Gap] = ()


class PlanRisks:
    """`merged` is the plan as the base has it: the panel has no need to see those words again."""

    def __init__(
        self,
        asker: Asker,
        material: Material,
        plan: Plan,
        merged: Plan | None,
        settings: PremortemPolicy,
        options: Options,
    ) -> None:
        self._asker = asker
        self._material = material
        self._plan = plan
        self._merged = merged
        self._settings = settings
        self._options = options
        panel = [vars(analyst) for analyst in settings.judges], settings.rounds
        self._method = digest(prompts.version(), options.premortem and panel, options.critic, options.follow)[:16]
        self._words = plan.words_digest
        self._sources = digest([(file.path, file.digest) for file in material.files])[:16]
        self.earlier = self._earlier_state()

    def update(self) -> Outcome:
        earlier = self.earlier
        self._asker.memory.interim(earlier)
        valid = earlier.method == self._method and self._rests_on_same_code()
        if valid and earlier.complete and earlier.words == self._words:
            return Outcome(self._today(earlier.risks), earlier)
        if valid and earlier.complete and self._is_small_edit(earlier):
            return self._revise(earlier)
        if self._merged:
            panel_saw = Sitting(words=" ".join(self._merged.words))
            update = {"method": self._method, "complete": True, "steps": self._merged.steps, "sitting": panel_saw}
            start = earlier.model_copy(update=update | {"risks": lasting(earlier.risks), "lookups": []})
            if self._is_small_edit(start):
                return self._revise(start)
        # An analysis that was cut short is taken up from its stored answers, which raise its own risks again.
        resumed = valid and (earlier.words, earlier.sources) == (self._words, self._sources)
        return self._sit([risk for risk in earlier.risks if risk.carried] if resumed else earlier.risks)

    def _earlier_state(self) -> PlanState:
        """That of the record that fits best, with the high risks of any other that is just as current."""
        memory = self._asker.memory

        def fit(record: Record) -> tuple[bool, bool]:
            return record in memory.reusable, record.plan is not None and record.plan.words == self._words

        records = sorted(memory.earlier, key=fit, reverse=True)
        states = [record.plan for record in records if record.plan]
        if not states:
            return PlanState(first_path=self._plan.path)
        state = states[0].model_copy(update={"first_path": states[0].first_path or self._plan.path})
        for other in states[1:]:
            state.risks = carried_into(state.risks, [risk for risk in lasting(other.risks) if risk.grave])
            state.raised_on = other.raised_on | state.raised_on
            state.earlier_steps = other.earlier_steps | state.earlier_steps
            state.bindings = other.bindings | state.bindings
        if records[0] not in memory.reusable:
            state.method = ""
        state.revisit |= self._options.fresh
        return PlanState(first_path=state.first_path, bindings=state.bindings) if self._options.forget else state

    def _rests_on_same_code(self) -> bool:
        """With a base, the review sees what changes, so it is enough that the cited lines stand."""
        earlier, material = self.earlier, self._material
        if material.revision == "head" and not (earlier.sources == self._sources and material.finds(earlier.lookups)):
            return False
        return code_stands(earlier.risks, material.relocate)

    def _is_small_edit(self, state: PlanState) -> bool:
        return not self._options.analysts_only and is_small_edit(state.sitting.words.split(), self._plan.words)

    def _today(self, risks: Iterable[Risk]) -> list[Risk]:
        """Stored risks under today's ids and line numbers."""

        def relocate(citation: Citation) -> Citation | None:
            only_reformatted = citation.revision == "plan" and self.earlier.words == self._words
            return self._material.relocate(citation) or (citation if only_reformatted else None)

        moved = [relocated(risk, relocate, self._plan.steps) for risk in risks]
        return under_todays_ids(moved, () if self._options.analysts_only else self._plan.traps)

    def _revise(self, earlier: PlanState) -> Outcome:
        risks = [risk for risk in self._today(earlier.risks) if risk.label != "GHOST" or risk.evidence]
        known = {bare(trap.hypothesis) for trap in self._merged.traps} if self._merged else set()
        labelled = {risk.id for risk in risks}
        traps = [trap for trap in self._plan.traps if trap.id not in labelled and bare(trap.hypothesis) not in known]
        asked = [risk for risk in risks if risk.label != "GHOST" or risk.severity == "high"]
        read = [self._material.look_up(lookup, limits.LOOKUP_BYTES) for lookup, _ in earlier.lookups]
        shown = within(read, self._asker.room(limits.LOOKUP_BYTES, *self._material.prefix) // 4)
        material = self._material
        settled = not traps and all(risk.label != "UNRESOLVED" for risk in risks)
        if self._options.follow and settled and gains_few_words(earlier.steps, self._plan.steps):
            material, shown = material.without_files(), []
        try:
            risks, heard = revise(self._asker, material, earlier, risks, asked, traps, shown)
        except Failure as failure:
            return Outcome(risks, self.earlier, [gap("revision", failure)])
        if not self._asker.sound:
            # The edit is put to the model again on the next run. Only what it has raised is kept until then.
            raised = [risk for risk in lasting(risks) if risk.grave]
            return Outcome(risks, self._with_risks(earlier, carried_into(self._today(earlier.risks), raised)))
        state = self._state_of_today(earlier.sitting, risks, [*read, *heard.read])
        return Outcome(risks, state.model_copy(update={"complete": True, "movements": self._movements(risks)}))

    def _sit(self, inherited: Sequence[Risk]) -> Outcome:
        earlier = self.earlier
        panel = Panel(self._asker, self._material, self._plan, self._settings, self._options)
        sitting = panel.sit()
        risks, gaps = carried_into(panel.risks, self._today(lasting(inherited))), panel.gaps
        found_again = [risk for risk in panel.risks if risk.grave]
        open_before = [risk for risk in risks if risk.grave and not twin_of(risk, found_again)]
        revisit = earlier.revisit or (earlier.words, earlier.sources) != (self._words, self._sources)
        if revisit and open_before and not gaps:
            try:
                risks, _ = revise(self._asker, self._material, earlier, risks, open_before)
            except Failure as failure:
                gaps = [gap("revision", failure)]
        state = self._state_of_today(sitting, risks, panel.read.values())
        state.complete = self._asker.sound and not gaps and not panel.absent
        state.revisit = revisit and not state.complete
        if earlier.complete and not gaps:
            state.movements = self._movements(risks)
        return Outcome(risks, state, gaps)

    def _state_of_today(self, sitting: Sitting, risks: list[Risk], read: Iterable[LookupResult]) -> PlanState:
        results = {result.lookup: result for result in read}
        sent = {file.path for file in self._material.files}
        followed = [
            ReceiptLine(path, "skipped" if result.refused else "sent", "followed", result.refused)
            for result in results.values()
            for path in ([result.lookup.path or result.lookup.search] if result.refused else result.paths)
            if path not in sent
        ]
        state = PlanState(
            first_path=self.earlier.first_path,
            method=self._method,
            words=self._words,
            sources=self._sources,
            steps=self._plan.steps,
            bindings=self.earlier.bindings,
            lookups=[(lookup, result.digest) for lookup, result in results.items() if not result.refused],
            followed=list(dict.fromkeys(followed)),
            sitting=sitting,
        )
        return self._with_risks(state, risks)

    def _with_risks(self, state: PlanState, risks: list[Risk]) -> PlanState:
        """The state with these risks, and for each high one the steps on which it was raised."""
        before = [risk for risk in self.earlier.risks if risk.ever_high]
        raised_on, texts = {}, {}
        for risk in risks:
            if risk.ever_high:
                steps = steps_when_raised(self.earlier, risk) if twin_of(risk, before) else self._plan.steps
                key = raised_on[bare(risk.statement)] = digest(steps)[:12]
                texts[key] = steps
        return state.model_copy(update={"risks": risks, "raised_on": raised_on, "earlier_steps": texts})

    def _movements(self, risks: Sequence[Risk]) -> list[Movement]:
        before = [risk for risk in self.earlier.risks if risk.grave]
        movements = []
        for risk in risks:
            was_open = twin_of(risk, before) is not None
            if risk.grave:
                change = "still_open" if was_open else "new"
                movements.append(Movement(id=risk.id, change=change, statement=risk.statement))
            elif was_open:
                movements.append(Movement(id=risk.id, change="closed", statement=risk.statement, note=risk.deciding[0]))
        return movements
