"""When a GHOST closes a risk in the code. Asking again is no way to green, so something has to have changed."""

from collections.abc import Sequence

from antemortem_action.analysis.finding import beyond
from antemortem_action.analysis.review.questions import Question
from antemortem_action.evidence.citation import Citation, of_code
from antemortem_action.evidence.diff import Diff
from antemortem_action.ledger.model import Ledger
from antemortem_action.ledger.status import CheckedClaim

_SAME_LINES = "it quotes only the lines that raised the risk: quote those that prevent it"
_HIDDEN = "the lines that raised the risk have moved to a file that is not reviewed"
_NO_CHANGE = "neither the lines that raised the risk nor those that it quotes have changed since the risk was found"


class Closing:
    """`lines` are the marks of today's changed lines, each with the step of its first review.

    `passed` are the marks that the last review had, if one that was not cut short has read them.
    """

    def __init__(self, diff: Diff, ledger: Ledger) -> None:
        self._diff = diff
        earlier = ledger.reviewed_lines
        self.lines = {mark: earlier.get(mark, ledger.step + 1 if earlier else 0) for mark in diff.marks()}
        finished = max((call.step for call in ledger.about("code") if call.searched and call.complete), default=-1)
        self.passed = {mark for mark, step in earlier.items() if step <= finished}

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
        return [each for each in question.blockers if newest <= each.call.step]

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
