"""The `review` call: whether the diff has the known risks, and what else it breaks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import filterfalse

from antemortem_action import limits
from antemortem_action.analysis import prompts
from antemortem_action.analysis.ask import Asker
from antemortem_action.analysis.dispute import arguments, hear
from antemortem_action.analysis.draft import Draft, is_repeat
from antemortem_action.analysis.finding import Finding, first_claim, later_claim
from antemortem_action.analysis.freshness import Today
from antemortem_action.analysis.material import Material, cited_paths, within
from antemortem_action.analysis.review.closing import Closing
from antemortem_action.analysis.review.questions import CodeRisks, Question
from antemortem_action.analysis.runs import Runs
from antemortem_action.analysis.shared import Shared
from antemortem_action.analysis.task import Findings, Task
from antemortem_action.digest import digest
from antemortem_action.errors import AnswerAwaited, Failure
from antemortem_action.evidence.citation import of_code
from antemortem_action.evidence.diff import Diff
from antemortem_action.evidence.lookups import Lookup, LookupResult
from antemortem_action.evidence.reader import PRIVATE
from antemortem_action.ledger.model import Call, Claim, Shown
from antemortem_action.risks.match import bare, ids_of, worded
from antemortem_action.risks.model import RANK, REVIEW, Risk

_AROUND_A_QUOTE = 25
_LEAST_PART = 4000
_TASKS_A_CALL = 60
_NO_SEARCH = "The rest is reviewed elsewhere. Raise nothing new.\n"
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
        self._closing = Closing(shared, material, diff)
        self._room = max(asker.room(2 * limits.REVIEW_PART_BYTES, *material.prefix) // 2, _LEAST_PART)
        self._parts = diff.parts(self._room) or ["The change has no code that can be shown.\n"]
        self._paths = {*diff.paths, *(file.old_path for file in diff.files.values() if file.old_path)}

    def ask(self, call: Call) -> None:
        """Records the call. If it fails half way, what it has found high is recorded all the same."""
        call.lines = self._closing.lines
        draft = Draft(call, self._material)
        parts, shown = self._parts, self._unasked(draft, self._room)
        if runs := self._material.runs:
            runs.try_image()
            shown += runs.again(question.risk.run for question in self._questions.values() if question.blockers)
        tasks = list(self._tasks(shown, search=call.searched and bool(self._diff)))
        answers: dict[str, Findings] = {}

        def ask_part(task: Task) -> None:
            found = self._asker.ask(task)
            silence = {key: Finding("UNRESOLVED", key) for key in task.optional}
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

    def hear_disputes(self, today: Today, shown: Shown) -> None:
        material = self._showing(self._parts[0]) if len(self._parts) == 1 else self._material
        for question in filterfalse(self._closing.is_hidden, (self._questions | self._others).values()):
            for argument in arguments(today, question.risk, question.plan.names if question.plan else ()):
                call = Call(about="code", shown=shown)
                if closing := hear(today, self._asker, material, argument, question.risk, question.history, call):
                    closing.claims[0].plan = question.plan.report.path if question.plan else ""
                    self._shared.record(closing, self._asker)

    def _tasks(self, shown: list[LookupResult], *, search: bool) -> Iterator[Task]:
        """A request for each part. Ticked tasks go with the first, and have further ones if they are many."""
        risks = [key for key, question in self._questions.items() if question.risk.origin != "task"]
        ticked = [key for key in self._questions if key not in risks]
        batches = [ticked[start : start + _TASKS_A_CALL] for start in range(0, len(ticked), _TASKS_A_CALL)] or [[]]
        for number in range(len(self._parts) if risks or search else 1):
            task = self._task(number, risks, [] if number else batches[0], search=search)
            yield replace(task, name=f"review-part-{number + 1}" if self._parts[1:] else "review", shown=shown)
        for number, batch in enumerate(batches[1:], 2):
            yield replace(
                self._task(0, [], batch, search=False), name=f"review-tasks-{number}", shown=shown, cache=True
            )

    def _task(self, number: int, risks: Sequence[str], ticked: Sequence[str], *, search: bool) -> Task:
        split, questions = len(self._parts) > 1, {key: self._questions[key] for key in (*risks, *ticked)}
        left_out = [{"path": path, "why": why} for path, why in self._diff.left_out.items() if why not in PRIVATE]
        others = ((key, each.risk) for key, each in self._others.items() if each.risk.stands or each.risk.waived)
        tasks = prompts.listing(_listed_task(key, questions[key]) for key in ticked)
        docs = prompts.fill("review_docs") if self._shared.run.options.docs else ""
        text = prompts.fill(
            "review",
            part=f", of which you are shown part {number + 1} of {len(self._parts)}" if split else "",
            left_out=f"\nThese changed files are not shown:\n{prompts.listing(left_out)}\n" if left_out else "",
            risks=prompts.listing(_listed(key, questions[key], self._material.runs) for key in risks),
            elsewhere=", or the code that decides it is in another part" if split else "",
            tasks=prompts.fill("review_tasks", tasks=tasks) if ticked else "",
            search=prompts.fill("review_search") + docs if search else _NO_SEARCH,
            others=prompts.mentioned(risk.model_copy(update={"id": key}) for key, risk in others),
        )
        return Task(
            "review",
            "review",
            text,
            self._showing(self._parts[number]),
            {key: question.risk.statement for key, question in questions.items() if not question.is_lesser},
            optional=questions,
            raises=search,
            check=self._fault,
            cited={*self._paths, *cited_paths(question.risk for question in questions.values()), *self._closed_in},
            quotes_freely=ticked,
            cache=self._asker.follow and search,
        )

    @property
    def _closed_in(self) -> set[str]:
        closures = (question.closure for question in self._questions.values())
        return {citation.path for each in closures if each for citation in of_code(each.claim.evidence)}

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
            said, closure = [each.about[key] for each in answers if key in each.about], question.closure
            if closure and _confirms_high(found.about[key], question) and self._had_passed(found.about[key]):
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
        known, runs = self._questions, self._material.runs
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
            shown=runs.again(each.run for own in doubts.values() for each in own) if runs else (),
            cited={
                *self._paths,
                *(each.path for own in doubts.values() for one in own for each in of_code(one.evidence)),
            },
            cache=bool(diff) and self._asker.follow,
        )

    def _fault(self, finding: Finding) -> str:
        question, code = self._questions.get(finding.id), of_code(finding.evidence)
        if finding.label == "NOT_YET" and question and not question.may_wait:
            return "NOT_YET is not possible for this risk: say whether the code has it"
        absent = question and question.risk.origin == "task" and finding.happens
        if finding.label in ("REAL", "NEW", "GHOST") and not code and not absent:
            return "the review needs a quote of code, not only of the plan or a run"
        return self._closing.fault(question, code) if question and finding.label == "GHOST" else ""

    def _had_passed(self, finding: Finding) -> bool:
        return bool(self._closing.passed) and self._closing.passed >= set(self._marks(finding))

    def _marks(self, finding: Finding | Claim) -> list[str]:
        return sorted({mark for citation in finding.evidence for mark in self._diff.marks(citation)})

    def _add_claims(self, draft: Draft, found: Findings) -> None:
        draft.note_reads(found)
        known = self._questions | self._others
        risks = [question.risk for question in known.values()]
        # A task goes with its tick, and must not take a risk in the code with it.
        known = {key: question for key, question in known.items() if question.risk.origin != "task"}
        claims = [self._answer(finding, self._questions[key]) for key, finding in found.about.items()]
        for finding in (_told_apart(each, [*risks, *claims]) for each in found.new if each.happens):
            claim = first_claim(finding, "review", REVIEW, ids_of(risks) | {each.name for each in claims})
            twin = worded(finding.statement, risks)
            question = known.get(finding.same_as) or next((q for q in known.values() if q.risk is twin), None)
            if question is None:
                first = next((each for each in claims if each.origin == "review" and is_repeat(claim, each)), claim)
                claims.append(claim.model_copy(update={"statement": first.statement, "name": first.name}))
            # Only a high finding overturns what is said about the risk that it repeats.
            elif finding.severity == "high" or not (question.counted or question in self._questions.values()):
                claims.append(self._answer(finding, question))
        base = self._material.at("base")
        for claim in claims:
            new = (each for each in claim.evidence if each.revision == "head" and self._diff.touches(each))
            added = claim.happens and not all(map(base.relocate, new))
            draft.add(claim.model_copy(update={"lines": self._marks(claim), "added": added}))
        if any(claim.lasts or claim.missed for claim in claims):
            draft.call.diff = self._closing.outline()

    def _answer(self, finding: Finding, question: Question) -> Claim:
        """A blocker keeps its run until that is seen to pass."""
        runs, earlier = self._material.runs, question.risk.run
        finding = replace(finding, run=finding.run or (runs.renewed(earlier) if runs else earlier))
        claim = later_claim(finding, question.risk, REVIEW, question.history)
        claim.amended = claim.label == "GHOST" and bool(self._closing.unanswered(question, claim.evidence))
        if plan := question.plan:
            claim.plan, claim.progress = plan.report.path, 0 if plan.is_under_way else plan.progress
        is_owed = question.is_promised or (question.risk.is_open_high and not question.risk.waived)
        claim.missed = is_owed and claim.label in ("UNRESOLVED", "REAL") and claim.origin not in ("review", "task")
        return claim


def _told_apart(finding: Finding, known: Iterable[Risk | Claim]) -> Finding:
    """The same words about another file are another risk, which a waiver of the first must not answer."""
    paths = [citation.path for citation in finding.evidence]
    for twin in (each for each in known if each.origin == "review" and bare(each.statement) == bare(finding.statement)):
        if paths and twin.evidence and all(citation.path not in paths for citation in twin.evidence):
            return replace(finding, statement=f"{finding.statement} (In `{paths[0]}`.)")
    return finding


def _gravest(answers: Sequence[Findings]) -> Findings:
    said = [(key, finding) for each in answers for key, finding in each.about.items()]
    return Findings(
        dict(sorted(said, key=lambda pair: (_WEIGHT.index(_word(pair[1])), RANK[pair[1].severity or "low"]))),
        [finding for each in answers for finding in each.new],
        [result for each in answers for result in each.read],
        [result for each in answers for result in each.before],
    )


def _listed(key: str, question: Question, runs: Runs | None) -> dict[str, object]:
    risk, closure = question.risk, question.closure
    return prompts.described(risk) | {
        "id": key,
        "guard": risk.guard.text if risk.guard and not risk.waived and risk.origin != "guard" else "",
        "was": "" if risk.stands else "GHOST" if risk.closed else risk.label,
        "may_wait": question.may_wait,
        "run": runs and question.blockers and risk.run and runs.name_of(risk.run),
        "closed_by": closure and {"note": closure.claim.note, "evidence": prompts.quotes(closure.claim.evidence)},
    }


def _listed_task(key: str, question: Question) -> dict[str, object]:
    """An earlier answer goes with it, so that a review has no need to look for the same lines again."""
    earlier = question.closure or next(iter(question.blockers), None)
    said = earlier and {"label": earlier.claim.label, "evidence": prompts.quotes(earlier.claim.evidence[:1])}
    return {"id": key, "task": question.risk.statement.partition(": ")[2], "earlier": said}


def _confirms_high(finding: Finding, question: Question) -> bool:
    return finding.happens and "high" in (finding.severity, question.risk.severity)


def _said(finding: Finding) -> dict[str, object]:
    return {"label": finding.label, "note": finding.note, "evidence": prompts.quotes(finding.evidence)}


def _is_high(finding: Finding) -> bool:
    return _word(finding) == "REAL" and finding.severity == "high"


def _word(finding: Finding) -> str:
    if finding.fault and finding.label == "GHOST" and not finding.unverified:
        return "UNRESOLVED"  # True words that close nothing must not outweigh those that do.
    return "faulty" if finding.fault else "REAL" if finding.happens else finding.label
