"""The `review` call: whether the diff has the known risks, and what else it breaks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from antemortem_action import limits
from antemortem_action.analysis import prompts
from antemortem_action.analysis.ask import Asker
from antemortem_action.analysis.draft import Draft, is_repeat
from antemortem_action.analysis.finding import Finding, first_claim, later_claim
from antemortem_action.analysis.material import Material, cited_paths, within
from antemortem_action.analysis.review.closing import Closing
from antemortem_action.analysis.review.questions import CodeRisks, Question
from antemortem_action.analysis.shared import Shared
from antemortem_action.analysis.task import Findings, Task
from antemortem_action.digest import digest
from antemortem_action.errors import AnswerAwaited, Failure
from antemortem_action.evidence.citation import of_code
from antemortem_action.evidence.diff import Diff
from antemortem_action.evidence.lookups import Lookup, LookupResult
from antemortem_action.evidence.reader import PRIVATE
from antemortem_action.ledger.model import Call, Claim
from antemortem_action.risks.match import bare, ids_of, worded
from antemortem_action.risks.model import REVIEW, Risk

_AROUND_A_QUOTE = 25
_LEAST_PART = 4000
# Of the parts' answers on one risk, the last of these counts.
_WEIGHT = ("NOT_YET", "UNRESOLVED", "GHOST", "faulty", "REAL")


class Review:
    """One review of a diff, in as many parts as it takes. `material` has the plans, and reads head and then base."""

    def __init__(self, shared: Shared, asker: Asker, material: Material, diff: Diff, risks: CodeRisks) -> None:
        self._shared = shared
        self._asker = asker
        self._material = material
        self._diff = diff
        self._questions = risks.questions
        self._others = risks.others
        self._closing = Closing(diff, shared.ledger)
        self._paths = {*diff.paths, *(file.old_path for file in diff.files.values() if file.old_path)}

    def ask(self, call: Call) -> None:
        """Records the call. If it fails half way, what it has found high is recorded all the same."""
        call.lines, call.left_out = self._closing.lines, list(self._diff.left_out)
        draft = Draft(call, self._material)
        room = max(self._asker.room(2 * limits.REVIEW_PART_BYTES, *self._material.prefix) // 2, _LEAST_PART)
        parts, shown = self._diff.parts(room), self._unasked(draft, room)
        tasks = [self._task(parts, number, shown, search=call.searched) for number in range(len(parts))]
        answers: dict[str, Findings] = {}

        def ask_part(task: Task) -> None:
            found = self._asker.ask(task)
            silence = {key: Finding("UNRESOLVED", key) for key in self._questions}
            answers[task.name] = replace(found, about=silence | found.about)

        try:
            self._asker.budget.side_by_side([partial(ask_part, task) for task in tasks])
            found = self._settled([answers[task.name] for task in tasks], parts[0] if len(parts) == 1 else "")
        except Failure as failure:
            if answers and not isinstance(failure, AnswerAwaited):
                self._add_claims(draft, _gravest(list(answers.values())))
                self._shared.record(draft.finished(complete=False), self._asker)
            raise
        self._add_claims(draft, found)
        self._shared.record(draft.finished(), self._asker)

    def _task(self, parts: Sequence[str], number: int, shown: list[LookupResult], *, search: bool) -> Task:
        split = len(parts) > 1
        left_out = [{"path": path, "why": why} for path, why in self._diff.left_out.items() if why not in PRIVATE]
        others = ((key, each.risk) for key, each in self._others.items() if each.risk.stands or each.risk.waived)
        docs = prompts.fill("review_docs") if self._shared.run.options.docs else ""
        text = prompts.fill(
            "review",
            part=f", of which you are shown part {number + 1} of {len(parts)}" if split else "",
            left_out=f"\nThese changed files are not shown:\n{prompts.listing(left_out)}\n" if left_out else "",
            risks=prompts.listing(_listed(key, question) for key, question in self._questions.items()),
            elsewhere=", or the code that decides it is in another part" if split else "",
            task=prompts.fill("review_search") + docs
            if search
            else "The rest of the change was reviewed. Raise nothing new.\n",
            others=prompts.mentioned(risk.model_copy(update={"id": key}) for key, risk in others),
        )
        return Task(
            f"review-part-{number + 1}" if split else "review",
            "review",
            text,
            self._showing(parts[number]),
            {key: question.risk.statement for key, question in self._questions.items() if not question.is_lesser},
            optional=self._questions,
            raises=search,
            check=self._fault,
            shown=shown,
            cited={*self._paths, *cited_paths(question.risk for question in self._questions.values())},
            cache=self._asker.follow and search,
        )

    def _showing(self, diff: str) -> Material:
        material = self._material
        return replace(material, prefix=(*material.prefix, diff), identity=digest(material.identity, diff))

    def _unasked(self, draft: Draft, room: int) -> list[LookupResult]:
        """What a reviewer would look up first: the code that the risks cite, and who calls what has changed."""
        risks = [question.risk for question in self._questions.values()]
        lookups = [
            Lookup(path=each.path, start=max(each.start - _AROUND_A_QUOTE, 1), end=each.end + _AROUND_A_QUOTE)
            for risk in sorted(risks, key=lambda risk: risk.severity != "high")
            for each in risk.evidence[:2]
            if each.revision == "head" and each.path not in self._diff.paths
        ]
        searches = self._diff.related if draft.call.searched and self._asker.follow else []
        room = min(room, limits.LOOKUP_BYTES) // 4
        results = [self._material.look_up(each, limits.LOOKUP_BYTES) for each in dict.fromkeys(searches + lookups)]
        shown = within((result for result in results if result.paths and len(result.text) <= room // 3), room)
        # That a search finds no caller is a part of what the review rests on.
        draft.note_reads(Findings(read=[each for each in results if each.lookup.search or each in shown]))
        return shown

    def _settled(self, answers: Sequence[Findings], diff: str) -> Findings:
        """The parts' answers as one. It takes one more call where they disagree, or go back on an earlier review."""
        found, disputed = _gravest(answers), {}
        for key, question in self._questions.items():
            said, closure = [each.about[key] for each in answers], question.closure
            if closure and found.about[key].happens and self._had_passed(found.about[key]):
                said.append(Finding("GHOST", key, note=closure.claim.note, evidence=closure.claim.evidence))
            if {"REAL", "GHOST"} <= set(map(_word, said)):
                disputed[key] = said
        raised = {f"new{place + 1}": finding for place, finding in enumerate(found.new)}
        lesser = {key: found.about[key] for key, question in self._questions.items() if question.is_lesser}
        late = {key: [each] for key, each in (raised | lesser).items() if _is_high(each) and self._had_passed(each)}
        if not (disputed or late):
            return found
        again = self._asker.ask(self._second_look(late | disputed, diff))
        said_now = found.about | raised
        for key, finding in again.about.items():
            if key in disputed:
                said_now[key] = finding if _word(finding) in ("REAL", "GHOST") else said_now[key]
            elif not finding.fault and (not finding.happens or finding.severity in ("low", "medium")):
                note = f"{said_now[key].note} A second look did not confirm that it is high. {finding.note}".strip()
                said_now[key] = replace(said_now[key], severity="medium", note=note)
        about, new = {key: said_now[key] for key in found.about}, [said_now[key] for key in raised]
        return Findings(about, new, found.read + again.read, found.before + again.before)

    def _second_look(self, doubts: Mapping[str, Sequence[Finding]], diff: str) -> Task:
        known = self._questions
        statements = {key: known[key].risk.statement if key in known else doubts[key][0].statement for key in doubts}
        listed = [
            {"id": key, "statement": statements[key], "said": [_said(each) for each in own if each.evidence]}
            for key, own in doubts.items()
        ]
        return Task(
            "review-again",
            "review",
            prompts.fill("review_again", risks=prompts.listing(listed)),
            self._showing(diff) if diff else self._material,
            statements,
            check=self._fault,
            cited={*self._paths, *(each.path for own in doubts.values() for said in own for each in said.evidence)},
            cache=bool(diff) and self._asker.follow,
        )

    def _fault(self, finding: Finding) -> str:
        question, code = self._questions.get(finding.id), of_code(finding.evidence)
        if finding.label == "NOT_YET" and question and not question.may_wait:
            return "NOT_YET is not possible for this risk: say whether the code has it"
        if finding.label in ("REAL", "NEW", "GHOST") and not code:
            return "the review needs a quote of code, not of the plan"
        return self._closing.fault(question, code) if question and finding.label == "GHOST" else ""

    def _had_passed(self, finding: Finding) -> bool:
        return bool(self._closing.passed) and self._closing.passed.keys() >= set(self._marks(finding))

    def _marks(self, finding: Finding | Claim) -> list[str]:
        return sorted({mark for citation in finding.evidence for mark in self._diff.marks(citation)})

    def _add_claims(self, draft: Draft, found: Findings) -> None:
        draft.note_reads(found)
        known = self._questions | self._others
        risks = [question.risk for question in known.values()]
        claims = [_answer(finding, self._questions[key]) for key, finding in found.about.items()]
        for finding in (_told_apart(each, [*risks, *claims]) for each in found.new if each.happens):
            claim = first_claim(finding, "review", REVIEW, ids_of(risks) | {each.name for each in claims})
            twin = worded(finding.statement, risks)
            question = known.get(finding.same_as) or next((q for q in known.values() if q.risk is twin), None)
            if question is None:
                first = next((each for each in claims if each.origin == "review" and is_repeat(claim, each)), claim)
                claims.append(claim.model_copy(update={"statement": first.statement, "name": first.name}))
            # Only a high finding overturns what is said about the risk that it repeats.
            elif finding.severity == "high" or not (question.counted or question in self._questions.values()):
                claims.append(_answer(finding, question))
        base = self._material.at("base")
        for claim in claims:
            new = (each for each in claim.evidence if each.revision == "head" and self._diff.touches(each))
            added = claim.happens and not all(map(base.relocate, new))
            draft.add(claim.model_copy(update={"lines": self._marks(claim), "added": added}))


def _answer(finding: Finding, question: Question) -> Claim:
    return later_claim(finding, question.risk, REVIEW, question.counted)


def _told_apart(finding: Finding, known: Iterable[Risk | Claim]) -> Finding:
    """The same words about another file are another risk, which a waiver of the first must not answer."""
    paths = [citation.path for citation in finding.evidence]
    for twin in (each for each in known if each.origin == "review" and bare(each.statement) == bare(finding.statement)):
        if paths and twin.evidence and all(citation.path not in paths for citation in twin.evidence):
            return replace(finding, statement=f"{finding.statement} (In `{paths[0]}`.)")
    return finding


def _gravest(answers: Sequence[Findings]) -> Findings:
    return Findings(
        {
            key: max((each.about[key] for each in answers), key=lambda finding: _WEIGHT.index(_word(finding)))
            for key in answers[0].about
        },
        [finding for each in answers for finding in each.new],
        [result for each in answers for result in each.read],
        [result for each in answers for result in each.before],
    )


def _listed(key: str, question: Question) -> dict[str, object]:
    risk, closure = question.risk, question.closure
    return prompts.described(risk) | {
        "id": key,
        "guard": risk.guard.text if risk.guard and not risk.waived and risk.origin != "guard" else "",
        "was": "" if risk.stands else "GHOST" if risk.closed else risk.label,
        "may_wait": question.may_wait,
        "closed_by": closure and {"note": closure.claim.note, "evidence": prompts.quotes(closure.claim.evidence)},
    }


def _said(finding: Finding) -> dict[str, object]:
    return {"label": finding.label, "note": finding.note, "evidence": prompts.quotes(finding.evidence)}


def _is_high(finding: Finding) -> bool:
    return _word(finding) == "REAL" and finding.severity == "high"


def _word(finding: Finding) -> str:
    return "faulty" if finding.fault else "REAL" if finding.happens else finding.label
