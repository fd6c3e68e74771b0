"""The `review` calls: whether the diff has the known risks, and what else it breaks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from antemortem_action import limits
from antemortem_action.analysis import prompts
from antemortem_action.analysis.ask import Asker
from antemortem_action.analysis.material import Material, cited_paths, within
from antemortem_action.analysis.task import Heard, Task
from antemortem_action.digest import digest
from antemortem_action.evidence.citation import Citation, of_code
from antemortem_action.evidence.diff import Diff
from antemortem_action.evidence.lookups import Lookup, LookupResult
from antemortem_action.evidence.reader import PRIVATE
from antemortem_action.risks.finding import Finding, beyond
from antemortem_action.risks.model import Risk, Ruling

_AROUND_A_QUOTE = 25
_LEAST_PART = 4000


@dataclass(frozen=True)
class Question:
    """A risk that is put to the review. With `may_wait`, its plan is not wholly implemented yet.

    `cause` are the lines in which the last review found it, as far as they stand.
    """

    risk: Risk
    may_wait: bool
    cause: Sequence[Citation] = ()


class Review:
    """`material` has the plans in its prefix, and reads the head and then the base."""

    def __init__(self, asker: Asker, material: Material, diff: Diff, questions: Mapping[str, Question]) -> None:
        self.read: list[LookupResult] = []
        self._asker = asker
        self._material = material
        self._diff = diff
        self._questions = questions
        self._paths = {*diff.paths, *(file.old_path for file in diff.files.values() if file.old_path)}

    def ask(self, others: Mapping[str, Risk], passed: set[str], *, search: bool) -> Heard:
        """`others` are known risks that are not asked about. `passed` are the lines that earlier reviews have read.

        Without `search`, this diff has been reviewed, and only the questions are new.
        """
        room = max(self._asker.room(2 * limits.REVIEW_PART_BYTES, *self._material.prefix) // 2, _LEAST_PART)
        parts = self._diff.parts(room)
        shown = self._unasked(room, search=search)
        tasks = [self._task(parts, number, others, shown, search=search) for number in range(len(parts))]
        answers = self._asker.budget.side_by_side([partial(self._asker.ask, task) for task in tasks])
        self.read += [result for heard in answers for result in heard.read]
        said = {key: [heard.about[key] for heard in answers] for key in self._questions}
        heard = Heard(
            {key: max(findings, key=_weight) for key, findings in said.items()},
            [finding for each in answers for finding in each.new],
        )
        disputed = {key: own for key, own in said.items() if {"REAL", "GHOST"} <= set(map(_word, own))}
        late = {
            f"new{place + 1}": [finding]
            for place, finding in enumerate(heard.new)
            if passed and _word(finding) == "REAL" and finding.severity == "high" and self._lines(finding) <= passed
        }
        if disputed or late:
            self._second_look(heard, disputed | late, parts[0] if len(parts) == 1 else "")
        return heard

    def ruling(self, finding: Finding) -> Ruling:
        if finding.fault:
            return Ruling(label="UNRESOLVED", note=f"The answer did not count: {finding.fault}.")
        return Ruling(
            label="REAL" if finding.label == "NEW" else finding.label,
            note=finding.note,
            evidence=list(finding.evidence),
            in_diff=any(map(self._diff.touches, finding.evidence)),
            severity=finding.severity if finding.happens else None,
            fix=finding.fix if finding.happens else "",
        )

    def _task(
        self, parts: Sequence[str], number: int, others: Mapping[str, Risk], shown: list[LookupResult], *, search: bool
    ) -> Task:
        split = len(parts) > 1
        left_out = [{"path": path, "why": why} for path, why in self._diff.left_out.items() if why not in PRIVATE]
        text = prompts.fill(
            "review",
            part=f", of which you are shown part {number + 1} of {len(parts)}" if split else "",
            left_out=f"\nThese changed files are not shown:\n{prompts.listing(left_out)}\n" if left_out else "",
            risks=prompts.listing(_listed(key, question) for key, question in self._questions.items()),
            elsewhere=", or the code that decides it is in another part" if split else "",
            task=prompts.fill("review_search")
            if search
            else "The rest of the change was reviewed. Raise nothing new.\n",
            others=prompts.mentioned(risk.model_copy(update={"id": key}) for key, risk in others.items()),
        )
        return Task(
            f"review-part-{number + 1}" if split else "review",
            "review",
            text,
            self._showing(parts[number]),
            {key: question.risk.statement for key, question in self._questions.items()},
            raises=search,
            check=self._fault,
            shown=shown,
            cited={*self._paths, *cited_paths(question.risk for question in self._questions.values())},
            cache=self._asker.follow and search,
        )

    def _showing(self, diff: str) -> Material:
        material = self._material
        return replace(material, prefix=(*material.prefix, diff), identity=digest(material.identity, diff))

    def _unasked(self, room: int, *, search: bool) -> list[LookupResult]:
        """What a reviewer would look up first: the code that the risks cite, and who calls what has changed."""
        cited = [each for question in self._questions.values() for each in question.risk.evidence[:2]]
        lookups = [
            Lookup(path=each.path, start=max(each.start - _AROUND_A_QUOTE, 1), end=each.end + _AROUND_A_QUOTE)
            for each in cited
            if each.revision == "head" and each.path not in self._diff.paths
        ]
        if search and self._asker.follow:
            lookups += self._diff.related()
        room = min(room, limits.LOOKUP_BYTES) // 4
        results = (self._material.look_up(lookup, room // 3) for lookup in dict.fromkeys(lookups))
        return within((result for result in results if result.paths), room)

    def _second_look(self, heard: Heard, doubts: Mapping[str, Sequence[Finding]], diff: str) -> None:
        """One more call, for what the parts disagree on, and for new high risks on lines that had passed."""
        listed = [
            {"id": key, "statement": own[0].statement, "said": [_said(each) for each in own if each.evidence]}
            for key, own in doubts.items()
        ]
        findings = [finding for own in doubts.values() for finding in own]
        task = Task(
            "review-again",
            "review",
            prompts.fill("review_again", risks=prompts.listing(listed)),
            self._showing(diff) if diff else self._material,
            {key: own[0].statement for key, own in doubts.items()},
            check=self._fault,
            cited={*self._paths, *(each.path for finding in findings for each in finding.evidence)},
            cache=bool(diff) and self._asker.follow,
        )
        again = self._asker.ask(task)
        self.read += again.read
        for key, finding in again.about.items():
            if key in self._questions:
                heard.about[key] = finding if _word(finding) in ("REAL", "GHOST") else heard.about[key]
            elif not finding.fault and (not finding.happens or finding.severity in ("low", "medium")):
                first = doubts[key][0]
                note = f"{first.note} A second look did not confirm that it is high. {finding.note}".strip()
                heard.new[heard.new.index(first)] = replace(first, severity="medium", note=note)

    def _fault(self, finding: Finding) -> str:
        question = self._questions.get(finding.id)
        code = of_code(finding.evidence)
        if finding.label == "NOT_YET" and question and not question.may_wait:
            return "NOT_YET is not possible for this risk: say whether the code has it"
        if finding.label in ("REAL", "NEW", "GHOST") and not code:
            return "the review needs a quote of code, not of the plan"
        if question and finding.label == "GHOST" and not self._can_close(question, code):
            return "it quotes only the lines that raised the risk: quote those that prevent it"
        return ""

    def _can_close(self, question: Question, quotes: Sequence[Citation]) -> bool:
        """It takes a quote beyond the lines that raised the risk. Of a plan's risk, the change may alter just those."""
        risk = question.risk
        raising = risk.evidence if risk.in_plan else []
        return any(
            beyond([each], raising) or (risk.origin != "review" and self._diff.touches(each))
            for each in quotes
            if beyond([each], question.cause)
        )

    def _lines(self, finding: Finding) -> set[str]:
        return {key for citation in finding.evidence for key in self._diff.line_keys(citation)}


def _listed(key: str, question: Question) -> dict[str, object]:
    risk = question.risk
    guard = risk.guard.text if risk.guard and not risk.waived and risk.origin != "guard" else ""
    was = "" if risk.in_plan else "GHOST" if risk.closed else risk.label
    return prompts.described(risk) | {"id": key, "guard": guard, "was": was, "may_wait": question.may_wait}


def _said(finding: Finding) -> dict[str, object]:
    return {"label": finding.label, "note": finding.note, "evidence": prompts.quotes(finding.evidence)}


def _word(finding: Finding) -> str:
    return "faulty" if finding.fault else "REAL" if finding.happens else finding.label


def _weight(finding: Finding) -> int:
    """Of the parts' answers on one risk, the one that counts."""
    return ("UNRESOLVED", "NOT_YET", "GHOST", "faulty", "REAL").index(_word(finding))
