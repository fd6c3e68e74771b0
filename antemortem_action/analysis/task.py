"""A question to the model, and how its answer becomes verified findings."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from antemortem_action.analysis import prompts
from antemortem_action.analysis.answers import Answer, Item, Kind
from antemortem_action.analysis.finding import Finding
from antemortem_action.analysis.material import Material
from antemortem_action.evidence.citation import UnverifiedQuote
from antemortem_action.evidence.lookups import LookupResult
from antemortem_action.evidence.quotes import distinct
from antemortem_action.risks.guards import is_placeholder
from antemortem_action.risks.model import RANK


@dataclass(frozen=True)
class Task:
    """One question. `asked` are the ids that need an item each, with their statements; `optional` ones may have one.

    `shown` are lookups whose results go with it, and `cited` the paths that its text quotes. `check` gives the reason
    why a finding does not count, or "". On the ids in `quotes_freely`, any file may be quoted.
    """

    name: str
    kind: Kind
    text: str
    material: Material
    asked: Mapping[str, str] = field(default_factory=dict)
    optional: Collection[str] = ()
    raises: bool = False
    needs_quote: Collection[str] = ("REAL", "NEW", "GHOST")
    check: Callable[[Finding], str] = lambda finding: ""
    shown: Sequence[LookupResult] = ()
    cited: Collection[str] = ()
    quotes_freely: Collection[str] = ()
    lookups: bool = True
    cache: bool = False


@dataclass
class Findings:
    """The findings of one answer.

    `read` and `before` are what its lookups found after and before the change, and `needed` what it could not look up.
    """

    about: dict[str, Finding] = field(default_factory=dict)
    new: list[Finding] = field(default_factory=list)
    read: list[LookupResult] = field(default_factory=list)
    before: list[LookupResult] = field(default_factory=list)
    needed: list[str] = field(default_factory=list)

    @property
    def sound(self) -> bool:
        return not any(finding.fault for finding in (*self.about.values(), *self.new))


def verified(task: Task, answer: Answer, looked_up: Sequence[LookupResult]) -> Findings:
    """The answer's findings, with their quotes checked against the task's material and what was looked up."""
    shown = {*task.cited, *(path for each in (*task.shown, *looked_up) for path in each.paths)}
    ids = {key.casefold(): key for key in (*task.optional, *task.asked)}
    given: dict[str, list[Item]] = {}
    findings = Findings()
    for item in answer.items:
        if key := ids.get(item.id.strip().casefold()):
            given.setdefault(key, []).append(item)
        elif task.raises and item.statement.strip() and _is_new(item):
            findings.new.append(_finding(task, item, "", item.statement.strip(), shown))
    for key, items in given.items():
        if len(items) == 1:
            findings.about[key] = _finding(task, items[0], key, task.asked.get(key, ""), shown)
    return findings


def _is_new(item: Item) -> bool:
    return item.label == "NEW" or (not item.id.strip() and item.label in ("REAL", "UNRESOLVED"))


def _finding(task: Task, item: Item, key: str, statement: str, shown: Collection[str]) -> Finding:
    if key in task.quotes_freely:
        shown = {*shown, *(quote.path for quote in item.evidence if quote.path not in task.material.plans)}
    checked = task.material.verify(item.evidence if item.label in task.needs_quote else (), shown)
    unverified = checked.unverified
    if item.label in task.needs_quote and not item.evidence:
        unverified = [UnverifiedQuote(reason=f"{item.label} needs a quote, and none was given")]
    elif checked.lost and not checked.evidence and item.label != "GHOST":
        unverified = [UnverifiedQuote(quote=checked.lost[0], reason="the plan no longer has these words")]
    fix = "" if item.fix_kind == "none" or is_placeholder(item.fix) else item.fix.strip()
    finding = Finding(
        id=key,
        statement=statement,
        label=item.label if item.label != "NOT_YET" or task.kind == "review" else "UNRESOLVED",
        note=item.note,
        evidence=checked.evidence,
        lost=checked.lost,
        unverified=unverified,
        severity=item.severity,
        likelihood=item.likelihood,
        fix_kind=item.fix_kind if fix or item.fix_kind == "amend" else "none",
        fix=fix,
        same_as=item.same_as.strip(),
        sub_label=item.sub_label,
        run=checked.run,
        recalled=item.recalled.strip()[:100],
    )
    return replace(finding, fault=unverified[0].reason if unverified else task.check(finding))


def fault_of(key: str, statement: str, finding: Finding | None) -> dict[str, object]:
    """What a repair request says about a finding, or about one that is missing."""
    if finding is None:
        return {"id": key, "statement": statement, "fault": "it had no item, or several"}
    return {
        "id": key,
        "statement": statement,
        "label": finding.label,
        "severity": finding.severity,
        "fix_kind": finding.fix_kind,
        "fix": finding.fix,
        "evidence": prompts.quotes(finding.evidence),
        "fault": [quote.model_dump() for quote in finding.unverified] or finding.fault,
    }


def mended(before: Finding | None, fix: Finding) -> Finding:
    """The repair of a finding. A risk that had a verified quote too is not talked down for the sake of a bad one."""
    evidence = [citation.model_copy(update={"placed": "repaired"}) for citation in fix.evidence]
    if before is None:
        return replace(fix, evidence=evidence)
    milder = not fix.happens or RANK[fix.severity or "medium"] < RANK[before.severity or "medium"]
    if before.happens and before.evidence and before.unverified and milder:
        kept = distinct([*before.evidence, *(evidence if fix.happens else ())])
        return replace(before, evidence=kept, unverified=fix.unverified, fault=fix.fault if fix.unverified else "")
    return replace(fix, evidence=evidence, same_as=fix.same_as or before.same_as, run=fix.run or before.run)
