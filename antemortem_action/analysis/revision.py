"""The `revision` call: what an edit of the plan does to its risks."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from antemortem_action.analysis import prompts
from antemortem_action.analysis.ask import Asker
from antemortem_action.analysis.material import Material, cited_paths
from antemortem_action.analysis.task import Heard, Task
from antemortem_action.evidence.citation import of_code
from antemortem_action.evidence.lookups import LookupResult
from antemortem_action.plan.model import Trap
from antemortem_action.risks.finding import Finding, all_raised, applied, beyond, raised
from antemortem_action.risks.match import bare
from antemortem_action.risks.merge import merged
from antemortem_action.risks.model import CLASSIFIER, Risk
from antemortem_action.store.record import PlanState

_A_SENTENCE = 20
_NO_PROOF = "to close it takes words that a step gained or lost since it was raised, or code beyond its own evidence"


def is_small_edit(before: Sequence[str], after: Sequence[str]) -> bool:
    """Whether fewer than a third of the words differ."""
    old, new = Counter(before), Counter(after)
    return 3 * max((old - new).total(), (new - old).total()) < len(before)


def gains_few_words(before: str, after: str) -> bool:
    """Whether an edit adds no more than a sentence, as a spelling fix or a note on progress does."""
    return (Counter(after.split()) - Counter(before.split())).total() <= _A_SENTENCE


def revise(
    asker: Asker,
    material: Material,
    earlier: PlanState,
    risks: Sequence[Risk],
    asked: Sequence[Risk],
    traps: Sequence[Trap] = (),
    shown: Sequence[LookupResult] = (),
) -> tuple[list[Risk], Heard]:
    """All the `risks`, once the model has said what holds for those `asked`, and has labelled these new `traps`."""
    by_id = {risk.id: risk for risk in asked}
    then = {risk.id: steps_when_raised(earlier, risk) for risk in asked}
    texts = list(dict.fromkeys([earlier.steps, *(then[risk.id] for risk in asked if risk.grave)]))
    material = replace(material, earlier_steps=texts)

    def amends(finding: Finding) -> bool:
        steps = then.get(finding.id, earlier.steps)
        lost = any(bare(words) in bare(steps) for words in finding.lost)
        return lost or any(material.gained(citation, steps) for citation in finding.evidence)

    def check(finding: Finding) -> str:
        risk = by_id.get(finding.id)
        if risk is None or not risk.grave or finding.label != "GHOST" or amends(finding):
            return ""
        return "" if beyond(of_code(finding.evidence), risk.evidence) else _NO_PROOF

    listed = [prompts.described(risk) | {"was": "GHOST" if risk.closed else risk.label} for risk in asked]
    listed += [{"id": trap.id, "statement": trap.hypothesis} for trap in traps]
    text = prompts.fill(
        "revision",
        edit=_edit(texts, material.steps),
        risks=prompts.listing(listed),
        others=prompts.mentioned(risk for risk in risks if risk.id not in by_id and risk.stands),
    )
    statements = {risk.id: risk.statement for risk in asked} | {trap.id: trap.hypothesis for trap in traps}
    task = Task("revision", "revision", text, material, statements, raises=True, check=check, shown=shown)
    heard = asker.ask(replace(task, cited=cited_paths(asked)))
    result = [
        applied(risk, heard.about[risk.id], CLASSIFIER, amended=amends(heard.about[risk.id]))
        if risk.id in by_id
        else risk
        for risk in risks
    ]
    result += [raised(heard.about[trap.id], "trap", CLASSIFIER) for trap in traps]
    new = all_raised(heard.new, "classifier", CLASSIFIER, result)
    findings = [*heard.about.items(), *zip((risk.id for risk in new), heard.new, strict=True)]
    return merged([*result, *new], [(key, each.same_as) for key, each in findings if each.same_as]), heard


def steps_when_raised(state: PlanState, risk: Risk) -> str:
    """The plan's steps when this risk became high, or else the last ones that the state has seen."""
    keys = (state.raised_on.get(bare(wording), "") for wording in risk.wordings)
    return next((state.earlier_steps[key] for key in keys if key in state.earlier_steps), state.steps)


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
