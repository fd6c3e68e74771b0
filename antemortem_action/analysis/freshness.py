"""The one rule of freshness: a claim holds while what its call was shown is unchanged, line numbers aside."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from antemortem_action.analysis.material import Material
from antemortem_action.analysis.shared import Shared
from antemortem_action.evidence.citation import Citation
from antemortem_action.ledger.model import Call, Claim, Shown
from antemortem_action.ledger.status import CheckedClaim, Claims
from antemortem_action.risks.match import bare


@dataclass(frozen=True)
class Today:
    """What a call would be shown now.

    Without `code_counts`, other code leaves a claim as it is while the lines that it cites stand. That is so for a
    plan with a base, since the review sees what changes.
    """

    shared: Shared
    material: Material
    shown: Shown
    code_counts: bool = True

    def with_words(self, words: list[str]) -> "Today":
        return replace(self, shown=self.shown.model_copy(update={"words": words}))

    def fits(self, call: Call) -> bool:
        """Whether the call was made with today's model, prompts and code. Its words may be others."""
        if call.id in self.shared.made:
            return True
        if not (call.complete and call.shown.method == self.shown.method and self.shared.accepts(call.by)):
            return False
        return not self.code_counts or (call.shown.code == self.shown.code and self.material.finds(call.shown.reads))

    def current(self, calls: Sequence[Call]) -> list[Call]:
        """The calls that were shown what there is today, and those that they go on from.

        A search makes earlier ones about the same words needless. Their high risks last all the same.
        """
        words = set(self.shown.words)
        same = [call for call in calls if words.issuperset(call.shown.words) and self.fits(call)]
        searches = [call for call in same if call.searched]
        latest = [call for call in same if not any(_follows(search, call) for search in searches)]
        chain = {key for call in latest for key in (call.id, *call.continues)}
        return [call for call in calls if call.id in chain]

    def claims(self, calls: Sequence[Call], current: Iterable[Call]) -> Claims:
        """What these calls said, as it stands today. Of one that was cut short, only the high risks count."""
        ids = {call.id for call in current}
        said: dict[str, CheckedClaim] = {}
        for call in calls:
            for claim in call.claims:
                if call.id in ids or ((claim.lasts or call.complete) and claim.id not in said):
                    said[claim.id] = self._as_of_today(claim, call, current=call.id in ids)
        ties = [call.same for call in calls if call.id in ids or any(claim.lasts for claim in call.claims)]
        return Claims(said.values(), [pair for same in ties for pair in same])

    def _as_of_today(self, claim: Claim, call: Call, *, current: bool) -> CheckedClaim:
        same_words = set(self.shown.words).issuperset(call.shown.words)
        places = [(was, self._place(was, call, same_words=same_words)) for was in claim.evidence]
        whole = all(now for was, now in places if was.revision != "plan")
        # An amendment that is undone closes nothing.
        undone = any(now is None for _, now in places) or any(bare(each) in self._steps for each in claim.lost)
        holds = current and whole and not (claim.label == "GHOST" and undone)
        moved = claim.model_copy(update={"evidence": [now for _, now in places if now]})
        return CheckedClaim(moved, call, current=current, holds=holds, lasts=claim.lasts, whole=whole)

    def _place(self, citation: Citation, call: Call, *, same_words: bool) -> Citation | None:
        if call.id in self.shared.made:
            return citation
        if citation.revision == "plan":
            return self.material.relocate(citation) or (citation if same_words else None)
        material = self.material.at(citation.revision) if call.about == "code" else self.material
        return material.relocate(citation)

    @property
    def _steps(self) -> str:
        return bare(self.material.steps)


def _follows(search: Call, call: Call) -> bool:
    return search.step > call.step and search.shown.words == call.shown.words
