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
from antemortem_action.ledger.model import DiffOutline
from antemortem_action.ledger.status import CheckedClaim

_SAME_LINES = "it quotes only the lines that raised the risk: quote those that prevent it"
_HIDDEN = "the lines that raised the risk have moved to a file that is not reviewed"
_NO_CHANGE = "neither the lines that raised the risk nor those that it quotes have changed since the risk was found"


class Closing:
    """Compares today's diff with those in which blockers were found.

    `lines` are the marks of today's changed lines, each with the step of its first review. `passed` are the marks
    that the last review had, if one that was not cut short has read them.
    """

    def __init__(self, shared: Shared, material: Material, diff: Diff) -> None:
        self._run, self._material, self._diff = shared.run, material, diff
        self._base_commit = shared.run.branch.base_commit if shared.run.branch else ""
        ledger, earlier = shared.ledger, shared.ledger.reviewed_lines
        self.lines = {mark: earlier.get(mark, ledger.step + 1 if earlier else 0) for mark in diff.marks()}
        finished = max((call.step for call in ledger.about("code") if call.searched and call.complete), default=-1)
        self.passed = {mark for mark, step in earlier.items() if step <= finished}

    def outline(self) -> DiffOutline:
        """What a later review needs of this diff."""
        diff = self._diff
        return DiffOutline(base=self._base_commit, size=len(self.lines), paths=diff.paths, sites=sorted(diff.sites))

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
        return [each for each in question.blockers if not any(self._is_new(quote, each) for quote in quotes)]

    def is_hidden(self, question: Question) -> bool:
        """Whether lines that raised the risk have moved to where no review reads them."""
        return any(self._diff.hides(citation) for blocker in question.blockers for citation in self._lost(blocker))

    def _is_new(self, quote: Citation, blocker: CheckedClaim) -> bool:
        """Whether the quoted lines were written, put back or merged after the blocker was found."""
        earlier = blocker.call.diff
        if marks := self._diff.marks(quote):
            had_no_code = earlier is not None and not earlier.size
            return had_no_code or any(self.lines[mark] > blocker.call.step for mark in marks)
        if earlier is None or quote.revision != "head":
            return False
        return self._diff.has_undone(earlier.sites, quote) or self._was_merged_since(earlier, quote)

    def _was_merged_since(self, earlier: DiffOutline, quote: Citation) -> bool:
        """Whether the base has gained these lines, and they are not from a file that has only moved or been merged."""
        branch, base = self._run.branch, self._material.at("base")
        if not (branch and branch.at) or earlier.base in ("", self._base_commit) or not base.relocate(quote):
            return False
        try:
            reader = Reader(branch.at(earlier.base), self._run.policy, named=[quote.path])
            if reader.entry(quote.path).kind == "file":
                return not replace(base, readers={"base": reader}).relocate(quote)
            longest = max(map(str.strip, quote.snippet.split("\n")), key=len)
            found = reader.snapshot.search(longest.encode())
            return not (quote.path in earlier.paths or found.paths or found.unsearched)
        except Failure:  # The commit is gone, so nothing is known to be new.
            return False

    def _has_changed(self, blocker: CheckedClaim) -> bool:
        """Whether the lines that raised it are others now. To rename their file changes none."""
        if not self.lines.keys() >= set(blocker.claim.lines):
            return True
        if lost := self._lost(blocker):
            return not all(map(self._diff.has_elsewhere, lost))
        moved = _with_neighbours(blocker.claim.evidence) != _with_neighbours(_as_raised(blocker))
        return moved and not blocker.claim.lines

    def _lost(self, blocker: CheckedClaim) -> list[Citation]:
        """Its quotes of code that no longer stand."""
        quotes = () if blocker.whole else of_code(_as_raised(blocker))
        head, base = self._material.at("head"), self._material.at("base")
        return [each for each in quotes if not (base if each.revision == "base" else head).relocate(each)]


def _as_raised(blocker: CheckedClaim) -> list[Citation]:
    return next(claim.evidence for claim in blocker.call.claims if claim.id == blocker.claim.id)


def _with_neighbours(citations: Sequence[Citation]) -> list[object]:
    return [(each.before[-1:], each.snippet, each.after[:1]) for each in of_code(citations)]
