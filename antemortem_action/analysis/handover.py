"""The analysis of a plan that has no code yet goes to whoever next checks the same words on the same code."""

from antemortem_action.analysis.material import Material
from antemortem_action.analysis.shared import Shared
from antemortem_action.digest import digest
from antemortem_action.evidence.prepared import PreparedPlan
from antemortem_action.ledger.model import Call, Ledger


class Handover:
    """It is the same as if the plan had been checked on the branch before its code came, revisions and guards too."""

    def __init__(self, shared: Shared, prepared: PreparedPlan, material: Material) -> None:
        self._shared, self._material, self._shelf = shared, material, shared.run.shelf
        self._plan = shared.run.options.subject(prepared.plan.path)
        # The files that only the diff points to were not known then, and the review sees them.
        later = {line.path for line in prepared.sources.receipt if line.origin == "changed"}
        files = [(file.path, file.digest) for file in (*material.files, *material.notes) if file.path not in later]
        self._key = digest(prepared.plan.words_digest, files, shared.run.options.analysts_only)[:24]

    def take(self) -> list[Call]:
        """Adds what another run has left to the ledger, and gives its calls about the plan."""
        if self._shelf and self._shared.run.options.forget:
            # The run that reads an agent's answers is not `fresh`, and must not find the old analysis.
            self._shelf.leave(self._key, Ledger())
        left = self._shelf.analysis(self._key) if self._shelf else Ledger()
        calls = left.about("plan")
        same_model = calls and self._shared.accepts(calls[-1].by)
        if not (same_model and self._material.finds(read for call in calls for read in call.shown.reads)):
            return []
        calls = list(map(self._as_own, calls))
        self._shared.add(Ledger(calls=[*calls, *left.about("guard")]))
        return calls

    def leave(self, earlier: list[Call]) -> None:
        """`earlier` are the calls that the analysis went on from."""
        shared = self._shared
        if self._shelf and shared.made and not shared.run.branch:
            ids = {call.id for call in earlier} | shared.made
            own = [call for call in shared.ledger.about("plan") if call.id in ids and call.plan == self._plan]
            self._shelf.leave(self._key, Ledger(calls=[*own, *shared.ledger.about("guard")]))

    def _as_own(self, call: Call) -> Call:
        """It gets a new id, since this ledger may have it under the plan's former name too."""
        own, *continues = (digest(self._plan, key)[:12] for key in (call.id, *call.continues))
        step = self._shared.ledger.step + call.step
        return call.model_copy(update={"id": own, "continues": continues, "plan": self._plan, "step": step})
