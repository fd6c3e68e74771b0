"""A plan together with its evidence: all that can be known without a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from antemortem_action.evidence.gather import Gatherer, Sources
from antemortem_action.evidence.reader import Reader
from antemortem_action.plan.discover import PlanFile
from antemortem_action.plan.model import Plan, Problem, errors_in
from antemortem_action.plan.parse import parse_plan
from antemortem_action.plan.paths import resolve, rooted
from antemortem_action.policy.load import overridden, premortem_fault, tightened
from antemortem_action.policy.model import Policy, PremortemPolicy
from antemortem_action.policy.patterns import own_files
from antemortem_action.ports import Change, Snapshot


@dataclass(frozen=True)
class PreparedPlan:
    document: Plan
    settings: PremortemPolicy
    reader: Reader
    gatherer: Gatherer
    evidence: Sources
    problems: tuple[Problem, ...]

    @property
    def valid(self) -> bool:
        return not errors_in(self.problems)

    @property
    def only_lacks_files(self) -> bool:
        """Whether each error is a listed file that was not read, so that the rest can still be analysed."""
        unread = sum(line.status == "unread" for line in self.evidence.receipt)
        return bool(self.evidence.files) and unread == len(errors_in(self.problems))

    def outline(self) -> dict[str, Any]:
        """The fields of a document's report that need no analysis."""
        document = self.document
        return {
            "path": document.path,
            "name": document.name,
            "title": document.title,
            "enhanced": document.enhanced,
            "spec": document.spec,
            "traps": list(document.traps),
            "files": list(dict.fromkeys(ref.path for ref in document.files)),
            "guard_lines": list(document.guards),
            "receipt": list(self.evidence.receipt),
            "problems": list(self.problems),
        }


def read(
    plan: PlanFile,
    snapshot: Snapshot,
    policy: Policy,
    changes: Sequence[Change] = (),
    *,
    head: Snapshot | None = None,
    gate: bool = True,
    unlisted: bool = True,
) -> PreparedPlan:
    """`snapshot` is the merge base if there is a `head`. In the `gate`, frontmatter can only tighten the policy.

    Files that are not listed or mentioned cause no problem, so without `unlisted` they are not read.
    """
    added = [change.path for change in changes if head and change.status in ("added", "renamed")]
    document = rooted(parse_plan(plan), [*snapshot.paths(), *added] if added else snapshot.paths())
    settings = (tightened if gate else overridden)(policy.premortem, document.premortem)
    hidden, named = (*document.parts, *own_files(plan.path)), named_paths(document, snapshot)
    reader = Reader(snapshot, policy, hidden=hidden, named=named)
    after = Reader(head, policy, attributes=snapshot, hidden=hidden, named=named) if head else None
    gatherer = Gatherer(document, reader, policy, changes, after)
    evidence = gatherer.gather(settings.context_budget_kb, unlisted=unlisted)
    problems = [*document.problems, *evidence.problems]
    if fault := premortem_fault(settings):
        problems.append(Problem("error", plan.path, 1, f"With this frontmatter, {fault}.", "Correct it there."))
    elif gate and _loosens(document, settings):
        cause = "The frontmatter asks for a lighter pre-mortem than the policy, and the gate ignores that."
        problems.append(Problem("warning", plan.path, 1, cause, "Set it under [premortem] in .antemortem.toml."))
    return PreparedPlan(document, settings, reader, gatherer, evidence, tuple(problems))


def named_paths(document: Plan, snapshot: Snapshot) -> list[str]:
    """The files that a plan names one by one, for a `Reader`. A folder or glob names none of its files."""
    exact = [ref.path for ref in (*document.files, *document.mentions)]
    single = tuple(ref for ref in document.files if snapshot.entry(ref.path).kind == "file")
    return [*exact, *resolve(replace(document, files=single), snapshot.paths())]


def _loosens(document: Plan, settings: PremortemPolicy) -> bool:
    asked = vars(document.premortem)
    return any(
        value is not None and value != getattr(settings, key) for key, value in asked.items() if key != "output_dir"
    )
