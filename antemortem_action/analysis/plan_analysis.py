"""The analysis of one plan: the calls that it takes until a claim holds for each of its risks."""

from collections.abc import Sequence
from dataclasses import dataclass

from antemortem_action import limits
from antemortem_action.analysis import prompts
from antemortem_action.analysis.ask import Asker
from antemortem_action.analysis.dispute import arguments, hear
from antemortem_action.analysis.draft import Draft
from antemortem_action.analysis.freshness import Today
from antemortem_action.analysis.material import Material, within
from antemortem_action.analysis.panel import Panel
from antemortem_action.analysis.revision import Revision, gains_few_words, is_small_edit
from antemortem_action.analysis.shared import Shared
from antemortem_action.digest import digest
from antemortem_action.errors import Failure
from antemortem_action.evidence.prepared import PreparedPlan
from antemortem_action.gate.report import Gap, Movement, gap
from antemortem_action.ledger.model import Call, Shown
from antemortem_action.ledger.status import Claims
from antemortem_action.ledger.upkeep import open_risks
from antemortem_action.plan.model import Plan
from antemortem_action.risks.match import bare, key_of
from antemortem_action.risks.model import Risk


@dataclass(frozen=True)
class Analysis:
    """A plan's risks, the `calls` that they rest on, and what could not be done."""

    risks: list[Risk]
    calls: list[Call]
    gaps: list[Gap]
    movements: list[Movement]


class PlanAnalysis:
    """Brings one plan's risks up to date with as few calls as possible.

    `merged` is the plan as the base has it, and `calls` are the ledger's about this plan.
    """

    def __init__(
        self,
        shared: Shared,
        asker: Asker,
        material: Material,
        prepared: PreparedPlan,
        merged: Plan | None,
        calls: Sequence[Call],
    ) -> None:
        options, settings = shared.run.options, prepared.settings
        panel = [vars(analyst) for analyst in settings.judges], settings.debate(premortem=options.analysts_only)
        shown = Shown(
            method=digest(prompts.version(), options.premortem and panel, options.critic, options.follow)[:16],
            words=[prepared.plan.words_digest[:16]],
            code=digest([(line.path, line.digest) for line in prepared.sources.receipt if line.digest])[:16],
        )
        self._today = Today(shared, material, shown, code_counts=shared.run.branch is None)
        self._shared = shared
        self._asker = asker
        self._prepared = prepared
        self._plan = prepared.plan
        self._merged = merged
        self._traps = () if options.analysts_only else prepared.plan.traps
        self._calls = list(calls)

    def update(self) -> Analysis:
        gaps: list[Gap] = []
        current = self._today.current(self._calls)
        try:
            if not any(call.searched for call in current):
                if start := self._start_of_revision():
                    current = start[0]
                    self._revise_edit(*start)
                else:
                    gaps = self._ask_panel()
                current = self._today.current(self._calls)
            if not gaps:
                self._revise_lapsed(current)
                if self._shared.disputes and not self._shared.reviews_code:
                    self._hear_disputes()
                current = self._today.current(self._calls)
        except Failure as failure:
            gaps = [gap("revision", failure)]
        risks = self._claims(current).of_plan(self._traps)
        return Analysis(risks, current, gaps, [] if gaps else self._movements(risks, current))

    def _start_of_revision(self) -> tuple[list[Call], str] | None:
        """The calls that a revision can go on from, and the steps that they saw. None if too much has changed."""
        if self._shared.run.options.analysts_only:
            return None
        merged = self._merged
        last = next((call for call in reversed(self._calls) if call.searched and call.complete), None)
        chain = self._today.with_words(last.shown.words).current(self._calls) if last else []
        saw = next((call.panel_saw.split() for call in chain if call.panel_saw), merged.words if merged else ())
        if last in chain and all(map(self._today.fits, chain)) and is_small_edit(saw, self._plan.words):
            return chain, last.steps
        return ([], merged.steps) if merged and is_small_edit(merged.words, self._plan.words) else None

    def _ask_panel(self) -> list[Gap]:
        draft = self._draft(searched=True, panel_saw=" ".join(self._plan.words))
        panel = Panel(self._asker, self._today.material, self._prepared, self._shared.run.options, draft)
        panel.run()
        if draft.call.claims or not panel.gaps:
            self._record(draft.finished(complete=not panel.gaps and not panel.absent))
        return panel.gaps

    def _revise_edit(self, chain: Sequence[Call], before: str) -> None:
        """Puts an edit to one call, with all the risks that it could close or bring back."""
        claims, material = self._claims(chain), self._today.material
        risks = claims.of_plan(self._traps)
        known = {bare(trap.hypothesis) for trap in self._merged.traps} if self._merged else set()
        labelled = {risk.id for risk in risks}
        traps = [trap for trap in self._traps if trap.id not in labelled and bare(trap.hypothesis) not in known]
        asked = [each for each in risks if each.label != "GHOST" or each.severity == "high" or _lapsed(each, claims)]
        lookups = dict.fromkeys(read.lookup for call in chain for read in call.shown.reads)
        room = self._asker.room(limits.LOOKUP_BYTES, *material.prefix) // 4
        shown = within((material.look_up(lookup, limits.LOOKUP_BYTES) for lookup in lookups), room)
        settled = not traps and not any(risk.label == "UNRESOLVED" or _lapsed(risk, claims) for risk in risks)
        if self._asker.follow and settled and gains_few_words(before, self._plan.steps):
            material, shown = material.without_files(), []
        draft = self._draft(searched=True, continues=[call.id for call in chain])
        revision = Revision(claims, self._traps, asked, before)
        revision.ask(self._asker, material, draft, traps, shown, cache=self._shared.reviews_code and self._asker.follow)
        self._record(draft.finished())

    def _revise_lapsed(self, current: Sequence[Call]) -> None:
        """Asks about the risks for which no claim holds: earlier blockers, and those whose lines have changed."""
        claims = self._claims(current)
        if asked := [risk for risk in claims.of_plan(self._traps) if _lapsed(risk, claims)]:
            draft = self._draft(continues=[call.id for call in current])
            Revision(claims, self._traps, asked, self._plan.steps).ask(self._asker, self._today.material, draft, (), ())
            self._record(draft.finished(complete=all(call.complete for call in current)))

    def _hear_disputes(self) -> None:
        """Those of a change without code. Where there is code, the review hears them."""
        current = self._today.current(self._calls)
        claims, material = self._claims(current), self._today.material
        for risk in claims.of_plan(self._traps):
            for argument in arguments(self._today, risk, (self._plan.name, self._plan.path)):
                call = self._draft(continues=[call.id for call in current]).call
                if closing := hear(self._today, self._asker, material, argument, risk, claims.on(risk), call):
                    self._record(closing)

    def _claims(self, current: Sequence[Call]) -> Claims:
        return self._today.claims(self._calls, current)

    def _draft(self, **fields: object) -> Draft:
        subject = self._shared.run.options.subject(self._plan.path)
        merged = self._merged is not None and self._merged.words_digest == self._plan.words_digest
        call = Call(about="plan", plan=subject, merged=merged, shown=self._today.shown, steps=self._plan.steps)
        return Draft(call.model_copy(update=fields), self._today.material)

    def _record(self, call: Call) -> None:
        call = self._shared.record(call, self._asker)
        self._calls = [*(each for each in self._calls if each.id != call.id), call]

    def _movements(self, risks: Sequence[Risk], current: Sequence[Call]) -> list[Movement]:
        """What became of the high risks when the plan was last edited or analysed again."""
        step = max(call.step for call in current if call.searched)
        earlier = [call for call in self._calls if call.step < step and call.complete]
        movements, before = [], open_risks(earlier)
        for risk in risks if earlier else ():
            was_open = any(key_of(wording) in before for wording in risk.wordings)
            if risk.is_open_high:
                change = "still_open" if was_open else "new"
                movements.append(Movement(id=risk.id, change=change, statement=risk.statement))
            elif was_open:
                movements.append(Movement(id=risk.id, change="closed", statement=risk.statement, note=risk.deciding[0]))
        return movements


def _lapsed(risk: Risk, claims: Claims) -> bool:
    return not claims.is_settled(risk)
