"""The `revision` call: what holds of a plan's risks after an edit, or once the lines that they cite have changed."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from antemortem_action.analysis import prompts
from antemortem_action.analysis.ask import Asker
from antemortem_action.analysis.draft import Draft
from antemortem_action.analysis.finding import Finding, beyond, confirming, first_claim, later_claim
from antemortem_action.analysis.material import Material, cited_paths
from antemortem_action.analysis.task import Task
from antemortem_action.evidence.citation import of_code
from antemortem_action.evidence.lookups import LookupResult
from antemortem_action.ledger.status import CheckedClaim, Claims
from antemortem_action.plan.model import Trap
from antemortem_action.risks.match import bare
from antemortem_action.risks.model import CLASSIFIER, Risk

_A_SENTENCE = 20
_NO_PROOF = "to close it takes words that a step gained or lost since it was raised, or code beyond its own evidence"


def is_small_edit(before: Sequence[str], after: Sequence[str]) -> bool:
    """Whether fewer than a third of the words differ."""
    old, new = Counter(before), Counter(after)
    return 3 * max((old - new).total(), (new - old).total()) < len(before)


def gains_few_words(before: str, after: str) -> bool:
    """Whether an edit adds no more than a sentence, as a spelling fix or a note on progress does."""
    return (Counter(after.split()) - Counter(before.split())).total() <= _A_SENTENCE


class Revision:
    """Asks about some of a plan's risks, of which `claims` tells. `before` are the steps that were last examined."""

    def __init__(self, claims: Claims, traps: Sequence[Trap], asked: Sequence[Risk], before: str) -> None:
        self._claims = claims
        self._traps = traps
        self._risks = claims.of_plan(traps)
        self._asked = {risk.id: risk for risk in asked}
        self._before = before

    def ask(
        self,
        asker: Asker,
        material: Material,
        draft: Draft,
        new_traps: Sequence[Trap],
        shown: Sequence[LookupResult],
        *,
        cache: bool = False,
    ) -> None:
        """Adds the answers to the draft. `new_traps` have yet to be labelled. `cache` keeps the plan for a review."""
        asked = self._asked.values()
        texts = list(dict.fromkeys([self._before, *(self._steps_then(risk) for risk in asked if risk.is_open_high)]))
        material = replace(material, earlier_steps=texts)
        statements = {risk.id: risk.statement for risk in asked} | {trap.id: trap.hypothesis for trap in new_traps}
        listed = list(map(self._listed, asked))
        listed += [{"id": trap.id, "statement": trap.hypothesis} for trap in new_traps]
        others = (risk for risk in self._risks if risk.id not in self._asked and risk.stands)
        edit = _edit(texts, material.steps)
        text = prompts.fill("revision", edit=edit, risks=prompts.listing(listed), others=prompts.mentioned(others))

        def check(finding: Finding) -> str:
            risk = self._asked.get(finding.id)
            if risk is None or not risk.is_open_high or finding.label != "GHOST" or self._amends(finding, material):
                return ""
            return "" if beyond(of_code(finding.evidence), risk.evidence) else _NO_PROOF

        task = Task("revision", "revision", text, material, statements, raises=True, check=check, shown=shown)
        found = asker.ask(replace(task, cited=cited_paths(asked), cache=cache))
        draft.note_reads(found)
        for risk in asked:
            if self._is_news(finding := found.about[risk.id], risk):
                claim = confirming(later_claim(finding, risk, CLASSIFIER, self._claims.on(risk)), risk)
                draft.add(claim.model_copy(update={"amended": self._amends(finding, material)}))
        for trap in new_traps:
            draft.add(first_claim(found.about[trap.id], "trap", CLASSIFIER))
        new = draft.add_new(found.new, "classifier", CLASSIFIER, self._risks)
        named = [*found.about.items(), *zip((claim.name for claim in new), found.new, strict=True)]
        risks = self._claims.and_then(CheckedClaim.of(draft.call)).of_plan(self._traps)
        draft.tie([(key, finding.same_as) for key, finding in named], risks)

    def _is_news(self, finding: Finding, risk: Risk) -> bool:
        """UNRESOLVED is the answer for what has not changed."""
        if finding.unverified or not self._claims.is_settled(risk):
            return True
        return not finding.fault and (finding.happens or (finding.label == "GHOST" and not _is_ruled_out(risk)))

    def _listed(self, risk: Risk) -> dict[str, object]:
        """One whose claims have all lapsed has no label, like a new trap."""
        was = "GHOST" if risk.closed else risk.label
        return prompts.described(risk) | {"was": was if self._claims.counted(risk) else ""}

    def _steps_then(self, risk: Risk) -> str:
        """The plan's steps when this risk became high."""
        return next((each.call.steps for each in self._claims.on(risk) if each.lasts), self._before)

    def _amends(self, finding: Finding, material: Material) -> bool:
        steps = self._steps_then(self._asked[finding.id])
        lost = any(bare(words) in bare(steps) for words in finding.lost)
        return lost or any(material.gained(citation, steps) for citation in finding.evidence)


def _is_ruled_out(risk: Risk) -> bool:
    return risk.label == "GHOST" or risk.closed is not None


def _edit(earlier: Iterable[str], steps: str) -> str:
    changes: dict[tuple[str, str], None] = {}
    today = _lines(steps)
    for before in map(_lines, filter(None, earlier)):
        matcher = SequenceMatcher(None, list(map(bare, before)), list(map(bare, today)))
        for tag, start, end, new_start, new_end in matcher.get_opcodes():
            lost, gained = "\n".join(before[start:end]), "\n".join(today[new_start:new_end])
            if tag != "equal" and bare(lost) != bare(gained):
                changes[lost, gained] = None
    if not changes:
        return "Its steps have not changed."
    return "Its steps have lost and gained these words:\n" + prompts.listing(
        {"lost": lost, "gained": gained} for lost, gained in changes
    )


def _lines(text: str) -> list[str]:
    return re.findall(r"\S.*", text)
