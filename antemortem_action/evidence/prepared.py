"""A plan together with its sources: all that can be known without a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from typing import Any

from antemortem_action import limits
from antemortem_action.evidence.gather import Gatherer, Sources
from antemortem_action.evidence.reader import Reader
from antemortem_action.plan.model import Plan, Problem, errors_in
from antemortem_action.plan.parse import parse_plan
from antemortem_action.plan.paths import resolve, rooted
from antemortem_action.plan.places import PlanFile, is_plan_path
from antemortem_action.policy.load import overridden, premortem_fault, tightened
from antemortem_action.policy.model import Policy, PremortemPolicy
from antemortem_action.policy.patterns import own_files
from antemortem_action.ports import Change, Snapshot


@dataclass(frozen=True)
class PreparedPlan:
    """A parsed plan with the sources that go with it, and the problems of both.

    `changed` are the files that its change edits.
    """

    plan: Plan
    settings: PremortemPolicy
    reader: Reader
    sources: Sources
    problems: tuple[Problem, ...]
    changed: tuple[str, ...] = ()

    @property
    def valid(self) -> bool:
        return not errors_in(self.problems)

    @property
    def only_lacks_files(self) -> bool:
        """Whether each error is a listed file that was not read, so that the rest can still be analysed."""
        unread = sum(line.status == "unread" for line in self.sources.receipt)
        return bool(self.sources.files) and unread == len(errors_in(self.problems))

    def with_subject(self, *, follow: bool) -> "PreparedPlan":
        """The same with parts of the other files that it names or its change edits. More is sent without lookups."""
        from antemortem_action.evidence.subject import subject, unasked

        room = (limits.UNASKED_BYTES if follow else limits.UNASKED_BYTES_WITHOUT_LOOKUPS) - self.sources.size
        origins = unasked(self.reader, self.changed, self.sources)
        return replace(self, sources=self.sources + subject(self.plan.text, self.reader, origins, room, follow=follow))

    def outline(self) -> dict[str, Any]:
        return outline(self.plan) | {"receipt": list(self.sources.receipt), "problems": list(self.problems)}


def outline(plan: Plan) -> dict[str, Any]:
    """The fields of a plan's report that are read from the plan alone."""
    return {
        "path": plan.path,
        "name": plan.name,
        "title": plan.title,
        "parts": list(plan.parts),
        "guards_path": plan.guards_path,
        "enhanced": plan.enhanced,
        "spec": plan.spec,
        "traps": list(plan.traps),
        "files": list(dict.fromkeys(ref.path for ref in plan.files)),
        "guard_lines": list(plan.guards),
    }


def read(
    file: PlanFile,
    snapshot: Snapshot,
    policy: Policy,
    changes: Sequence[Change] = (),
    *,
    head: Snapshot | None = None,
    gate: bool = True,
) -> PreparedPlan:
    """`snapshot` is the merge base if there is a `head`. In the `gate`, frontmatter can only tighten the policy."""
    added = [change.path for change in changes if head and change.status in ("added", "renamed")]
    plan = rooted(parse_plan(file), [*snapshot.paths(), *added] if added else snapshot.paths())
    settings = (tightened if gate else overridden)(policy.premortem, plan.premortem)
    hidden, named = (*plan.parts, *own_files(file.path)), named_paths(plan, snapshot)
    reader = Reader(snapshot, policy, hidden=hidden, named=named)
    after = Reader(head, policy, attributes=snapshot, hidden=hidden, named=named) if head else None
    sources = Gatherer(plan, reader, policy, changes, after).gather(settings.context_budget_kb)
    problems = [*plan.problems, *sources.problems]
    if fault := premortem_fault(settings):
        problems.append(Problem("error", file.path, 1, f"With this frontmatter, {fault}.", "Correct it there."))
    elif gate and _loosens(plan, settings):
        cause = "In the gate, frontmatter only adds to the policy: its analysts, rounds and context all stay."
        problems.append(Problem("warning", file.path, 1, cause, "Lower them under [premortem] in .antemortem.toml."))
    edited = sorted(each.previous_path or each.path for each in changes if head and each.status != "added")
    changed = tuple(filterfalse(is_plan_path(policy), edited))
    return PreparedPlan(plan, settings, reader, sources, tuple(problems), changed)


def named_paths(plan: Plan, snapshot: Snapshot) -> list[str]:
    """The files that a plan names one by one, for a `Reader`. A folder or glob names none of its files."""
    exact = [ref.path for ref in (*plan.files, *plan.mentions)]
    single = tuple(ref for ref in plan.files if snapshot.entry(ref.path).kind == "file")
    return [*exact, *resolve(replace(plan, files=single), snapshot.paths())]


def _loosens(plan: Plan, settings: PremortemPolicy) -> bool:
    asked = vars(plan.premortem)
    return any(
        value is not None and value != getattr(settings, key) for key, value in asked.items() if key != "output_dir"
    )
