"""When a GHOST closes a risk in the code. Asking again is no way to green, so something has to have changed."""

from collections.abc import Sequence
from dataclasses import replace

from antemortem_action.analysis.finding import beyond
from antemortem_action.analysis.material import Material
from antemortem_action.analysis.review.questions import Question
from antemortem_action.analysis.shared import Shared
from antemortem_action.errors import Failure
from antemortem_action.evidence.citation import Citation, of_code
from antemortem_action.evidence.diff import Diff
from antemortem_action.evidence.reader import Reader
from antemortem_action.ledger.model import Call, Lines
from antemortem_action.ledger.status import CheckedClaim

_NO_CODE = "none"
_SAME_LINES = "it quotes only the lines that raised the risk: quote those that prevent it"
_HIDDEN = "the lines that raised the risk have moved to a file that is not reviewed"
_NO_CHANGE = "neither the lines that raised the risk nor those that it quotes have changed since the risk was found"


class Closing:
    """`lines` are the marks of today's changed lines, each with the step of its first review.

    `passed` are the marks that the last review had, if one that was not cut short has read them. `base` is the
    merge base's commit.
    """

    def __init__(self, shared: Shared, material: Material, diff: Diff) -> None:
        self._run, self._material, self._diff = shared.run, material, diff
        ledger, earlier = shared.ledger, shared.ledger.reviewed_lines
        self.base = shared.run.branch.base_commit if shared.run.branch else ""
        # A review of ticks without code has a mark too, so that the code that follows it is new.
        marks = diff.marks() or {_NO_CODE}
        self.lines = {mark: earlier.get(mark, ledger.step + 1 if earlier else 0) for mark in marks}
        self.all_lines = Lines(count=len(diff.marks()), step=max(self.lines.values()))
        finished = max((call.step for call in ledger.about("code") if call.searched and call.complete), default=-1)
        self.passed = {mark for mark, step in earlier.items() if step <= finished} - {_NO_CODE}

    def fault(self, question: Question, quotes: Sequence[Citation]) -> str:
        """Why these quotes cannot close the risk, or "". Of a plan's risk, the change may alter its very lines."""
        risk = question.risk
        causes = [citation for each in question.blockers for citation in each.claim.evidence]
        raising = risk.evidence if risk.in_plan and risk.origin != "review" else []
        if not any(beyond([each], raising) or self._diff.touches(each) for each in quotes if beyond([each], causes)):
            return _SAME_LINES
        if self.is_hidden(question):
            return _HIDDEN
        return "" if all(map(self._has_changed, self.unanswered(question, quotes))) else _NO_CHANGE

    def unanswered(self, question: Question, quotes: Sequence[Citation]) -> list[CheckedClaim]:
        """The blockers that these quotes say nothing new to. They stay closed only while their own lines are others."""
        if question.closure and not question.closure.claim.amended:
            return []
        newest = max((self.lines[mark] for each in quotes for mark in self._diff.marks(each)), default=0)
        older = (each for each in question.blockers if newest <= each.call.step)
        return [each for each in older if not any(self._was_merged_since(each.call, quote) for quote in quotes)]

    def _was_merged_since(self, call: Call, quote: Citation) -> bool:
        """Whether the base has gained the quoted lines since that review, as when a fix arrives by a rebase."""
        branch, base = self._run.branch, self._material.at("base")
        if not (branch and branch.at and call.base not in ("", self.base) and quote.revision == "head"):
            return False
        try:
            then = Reader(branch.at(call.base), self._run.policy, named=[quote.path])
            return bool(base.relocate(quote)) and not replace(base, readers={"base": then}).relocate(quote)
        except Failure:  # The commit is gone, so nothing is known to be new.
            return False

    def _has_changed(self, blocker: CheckedClaim) -> bool:
        if blocker.claim.lines:
            return not self.lines.keys() >= set(blocker.claim.lines)
        return _with_neighbours(blocker.claim.evidence) != _with_neighbours(_as_raised(blocker))

    def is_hidden(self, question: Question) -> bool:
        """Whether lines that raised the risk have moved to where no review reads them."""
        lost = (blocker for blocker in question.blockers if not blocker.whole)
        return any(self._diff.hides(citation) for blocker in lost for citation in of_code(_as_raised(blocker)))


def _as_raised(blocker: CheckedClaim) -> list[Citation]:
    return next(claim.evidence for claim in blocker.call.claims if claim.id == blocker.claim.id)


def _with_neighbours(citations: Sequence[Citation]) -> list[object]:
    return [(each.before[-1:], each.snippet, each.after[:1]) for each in of_code(citations)]
