"""A change from history through the whole gate, as a pull request."""

from dataclasses import replace
from pathlib import Path

from antemortem_action.data import Data
from antemortem_action.errors import ContentError, Failure
from antemortem_action.evaluation.bench import Bench, failure_of
from antemortem_action.evaluation.grading import Raised, the_defect
from antemortem_action.evaluation.meter import Spent
from antemortem_action.evaluation.scores import Fix, Pushes, Score
from antemortem_action.evaluation.staging import Staged
from antemortem_action.evaluation.tally import Scored
from antemortem_action.gate.report import Report
from antemortem_action.local.answer_store import FolderStore
from antemortem_action.local.files import write_atomic
from antemortem_action.render.terminal import terminal
from antemortem_action.risks.model import Risk


class _Result(Data):
    report: Report
    spent: Spent


class Replay:
    """One case's runs. Each that finishes is kept for later commands."""

    def __init__(self, bench: Bench, staged: Staged) -> None:
        self._bench = bench
        self._staged = staged
        self._known = staged.case.expected
        self._folder = bench.folder(staged.case.alias)

    def run(self, *, pushes: int | None, fixed: bool) -> Scored:
        """`pushes` is for a sound change, and `fixed` for one that was stopped for its defect."""
        score, report, failure = Score.of(self._staged.case), None, None
        score.missing_files = len(self._staged.missing)
        try:
            result = self._gate("whole", self._staged.head)
            report = result.report
            defect = the_defect(self._bench, self._folder / "grade", self._known, _raised(report))
            score.judge(not report.passed, defect)
            score.blockers = [blocker.reason for blocker in report.blocking]
            score.words = len(terminal(report, color=False, width=100).split())
            score.spent = result.spent
            if pushes and self._known.sound:
                score.pushes = self._in_pushes(pushes)
            if fixed and score.stopped_for_defect:
                score.fix = self._with_fix(report, defect)
        except Failure as raised:
            failure = raised
        group = f"{score.set} {score.split}".strip()
        return Scored(score.name, group, list(score.marks()), score.model_dump(mode="json"), report, failure)

    def _in_pushes(self, count: int) -> Pushes:
        """The plan's analysis is taken over. The review starts anew, since it has seen the code that is yet to come."""
        result, earlier = Pushes(of=count), "whole"
        for number, head in enumerate(self._staged.pushes(count), 1):
            name = f"push-{number}-of-{count}"
            pushed = self._gate(name, head, earlier, with_review=number > 1)
            result.spent.append(pushed.spent)
            if not pushed.report.passed:
                result.blockers = [blocker.reason for blocker in pushed.report.blocking]
                break
            result.green, earlier = number, name
        return result

    def _with_fix(self, before: Report, defect: list[Raised]) -> Fix:
        """The defect must not go on blocking under a new id either."""
        if not (fixed := self._staged.fixed()):
            return Fix()
        result = self._gate("next", fixed[0], "whole")
        blocking = {(risk.document, risk.id): risk for risk in _raised(result.report) if risk.blocks}
        known = {(risk.document, risk.id) for risk in _raised(before)}
        new = [risk for key, risk in blocking.items() if key not in known]
        still = any((risk.document, risk.id) in blocking for risk in defect)
        closed = not still and not the_defect(self._bench, self._folder / "grade", self._known, new)
        return Fix(applied=fixed[1], closed=closed, passed=result.report.passed, spent=result.spent)

    def _gate(self, name: str, head: str, earlier: str = "", *, with_review: bool = True) -> _Result:
        """The run of this name, which goes on from the records of an earlier one."""
        folder = self._folder / name
        kept = folder / f"result-{head[:12]}.json"
        if kept.is_file():
            return _Result.model_validate_json(kept.read_bytes())
        if earlier and not (folder / "answers").is_dir():
            _copy_records(self._folder / earlier / "answers", folder / "answers", with_review=with_review)
        snapshot, branch = self._staged.pull_request(head)
        # An author who pushes a plan in parts pastes the guards that are offered.
        policy = replace(self._staged.policy, guards="proposed") if name.startswith("push") else self._staged.policy
        report, spent = self._bench.check(folder, snapshot, policy, branch, repo=self._known.repo)
        if failure := failure_of(report):
            raise failure
        # A push of lock files alone has nothing to review. A whole change must have.
        if not earlier and (not report.review or report.review.skipped):
            raise ContentError("The change has no plan with code to review.", "Correct its expected.json.")
        result = _Result(report=report, spent=spent)
        write_atomic(kept, result.model_dump_json())
        return result


def _copy_records(source: Path, target: Path, *, with_review: bool) -> None:
    ledger = FolderStore(source).load([], give_up=True).ledger
    FolderStore(target).save(ledger.with_calls(call for call in ledger.calls if with_review or call.about != "code"))


def _raised(report: Report) -> list[Raised]:
    """The risks that still stand, or block. A bad quote fails the check too, but has not stopped a defect."""
    blocking = {(each.document, each.item) for each in report.blocking if each.reason != "unverified_citation"}
    return [
        Raised(risk.id, risk.statement, blocks, risk.deciding[0], path or "", _blocks_in_plan(risk))
        for risk, plan in report.placed
        if (blocks := (path := plan.path if plan else None, risk.id) in blocking) or risk.stands
    ]


def _blocks_in_plan(risk: Risk) -> bool:
    """Whether the analysis alone, which sees no code of the change, has found it high."""
    return risk.in_plan and risk.origin not in ("review", "task") and "high" in risk.raised_by.values()
