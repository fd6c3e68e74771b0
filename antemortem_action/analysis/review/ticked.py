"""Ticked tasks. Each is put to the review as the risk that the code does not do it."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher

from antemortem_action.analysis.linked_plan import LinkedPlan, Listed
from antemortem_action.gate.report import TaskResult
from antemortem_action.ledger.model import Call, Claim
from antemortem_action.plan.model import PlanTask
from antemortem_action.risks.match import bare, new_id
from antemortem_action.risks.model import Risk

_UNDER = " (under: "


def task_risks(plan: LinkedPlan) -> Iterator[Risk]:
    taken = {risk.id for risk in plan.report.risks}
    for statement in _ticked(plan):
        key = new_id("task", statement, taken)
        taken.add(key)
        yield Risk(id=key, statement=statement, origin="task", label="UNRESOLVED", fix_kind="guard", fix="Do the task.")


def about_tasks(
    plans: Sequence[LinkedPlan], calls: Sequence[Call], linked: Collection[str]
) -> dict[LinkedPlan, list[Call]]:
    """For each plan, the calls with only their claims on its tasks. `linked` are the paths of all shards' plans.

    A claim follows its task's words to another heading or plan, but not to a twin that was there beside it.
    """
    by_words: dict[str, list[tuple[LinkedPlan, str]]] = {}
    for plan in plans:
        for statement in map(_statement, plan.plan.tasks if plan.plan else ()):
            by_words.setdefault(_words(statement), []).append((plan, statement))
    asked: set[tuple[str, ...]] = set()
    elsewhere = set(linked).difference(*(plan.paths for plan in plans))

    def place_today(claim: Claim, call: Call) -> tuple[LinkedPlan, str] | None:
        same = [] if claim.plan in elsewhere else by_words.get(_words(claim.statement), [])
        own = [(plan, statement) for plan, statement in same if claim.plan in plan.paths]
        if unmoved := [place for place in own if place[1] == claim.statement]:
            return unmoved[0]
        heirs = [
            (plan, statement)
            for plan, statement in own or same
            if not any((path, statement, *call.shown.words) in asked for path in plan.paths)
        ]
        return max(heirs, key=lambda heir: SequenceMatcher(None, heir[1], claim.statement).ratio(), default=None)

    sorted_out: dict[LinkedPlan, list[Call]] = {plan: [] for plan in plans}
    for call in calls:
        asked.update((claim.plan, claim.statement, *call.shown.words) for claim in call.claims)
        for own in sorted_out.values():
            own.append(call.model_copy(update={"claims": []}))
        for claim in call.claims:
            if claim.origin == "task" and (place := place_today(claim, call)):
                sorted_out[place[0]][-1].claims.append(claim.model_copy(update={"statement": place[1]}))
    return sorted_out


def without_tasks(listed: Sequence[Listed]) -> tuple[list[Listed], list[TaskResult]]:
    """The risks, among which a task stays only if it blocks, and the answer on each task."""
    tasks = {plan: _ticked(plan) for plan in {each.plan for each in listed} if plan}
    results = [
        _result(each.risk, each.path, tasks[each.plan][each.risk.statement])
        for each in listed
        if each.plan and each.risk.origin == "task"
    ]
    return [
        each for each in listed if each.risk.origin != "task" or each.risk.is_open_high or each.risk.unverified
    ], results


def _ticked(plan: LinkedPlan) -> dict[str, PlanTask]:
    """The tasks that the change ticks, by their risk's statement. Plans repeat a task's words, so ticks are counted."""
    now, before = ([task for task in each.tasks if task.ticked] if each else [] for each in (plan.plan, plan.merged))
    words = Counter(bare(task.text) for task in now) - Counter(bare(task.text) for task in before)
    places = Counter((bare(task.text), task.under) for task in now)
    places -= Counter((bare(task.text), task.under) for task in before)
    tasks = (task for task in now if bare(task.text) in words and (bare(task.text), task.under) in places)
    return {_statement(task): task for task in tasks}


def _statement(task: PlanTask) -> str:
    return f"Ticked, but not done: {task.text}" + (f"{_UNDER}{task.under})" if task.under else "")


def _words(statement: str) -> str:
    return bare(statement.partition(_UNDER)[0])


def _result(risk: Risk, plan: str, task: PlanTask) -> TaskResult:
    result = TaskResult(id=risk.id, plan=plan, path=task.path, line=task.line, text=task.text, state="unchecked")
    if risk.review:
        result.note, result.evidence = risk.review.note, risk.review.evidence
        if risk.in_code:
            result.state = "missing" if risk.severity == "high" else "note"
        elif risk.review.label == "GHOST":
            result.state = "done"
    return result
