"""Labelling the author's traps, finding new ones, and repairing an answer that does not hold up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from antemortem_action.analysis import prompts
from antemortem_action.analysis.answers import SUB_LABELS, Answer, Classification, Labelled, NewTrap
from antemortem_action.analysis.session import Session, Task
from antemortem_action.errors import ContentError, Failure, NoKey
from antemortem_action.evidence.citation import UnverifiedQuote
from antemortem_action.evidence.gather import Sources
from antemortem_action.evidence.quotes import Locator, distinct
from antemortem_action.gate.report import Gap, gap
from antemortem_action.plan.model import Plan, Trap
from antemortem_action.risks.history import AnyItem, milder
from antemortem_action.risks.match import likeness, new_id
from antemortem_action.risks.model import Finding, Item, Label
from antemortem_action.risks.record import History


@dataclass
class Labels:
    """A verified classification. `faults` says, for each id, why its label is missing or was not accepted."""

    traps: dict[str, Finding] = field(default_factory=dict)
    new: dict[str, Finding] = field(default_factory=dict)
    faults: dict[str, dict[str, object]] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        return [*self.traps.values(), *self.new.values()]

    @property
    def sound(self) -> bool:
        return not self.faults and not any(finding.unverified for finding in self.findings)


def classify_task(document: Plan, earlier: History, further: Sources, hint: Callable[[], str]) -> Task[Classification]:
    """`further` holds unlisted files that earlier blockers cite."""
    blockers = earlier.blockers
    extra = _earlier(blockers) if blockers else ""

    def text(files: str) -> str:
        return prompts.fill(
            "classify", traps=trap_listing(document.traps), extra=extra + files, fields=fields(document, bool(blockers))
        )

    return replace(task_with(further, "classify", Classification, text), hint=hint)


def proof_task(document: Plan, blockers: Sequence[Item], further: Sources) -> Task[Classification]:
    text = prompts.fill("repair_earlier", earlier=_earlier(blockers), fields=fields(document, earlier=True))
    return task_with(further, "earlier-repair", Classification, lambda files: files + text)


def _earlier(blockers: Sequence[Item]) -> str:
    return prompts.fill("earlier", blockers=prompts.listing(map(describe, blockers)))


def fields(document: Plan, earlier: bool = False) -> str:
    return prompts.fill(
        "classification_fields",
        sub_label=f"the one that fits the label, of {', '.join(SUB_LABELS)}." if document.enhanced else '"".',
        earlier="for each blocker `id`, `evidence`, `plan_quote`, `note` and `status`." if earlier else "[].",
    )


def trap_listing(traps: Sequence[Trap]) -> str:
    return prompts.listing({"id": trap.id, "trap": trap.hypothesis} for trap in traps)


def task_with(
    further: Sources, name: str, shape: type[Answer], text: Callable[[str], str], remark: str = ""
) -> Task[Answer]:
    """`text` puts the unlisted files in their place. The record, not the task's identity, says which were shown."""
    files = f"\nFurther files, which you may quote too:\n{prompts.files_block(further.files)}" if further.files else ""
    return Task(name, shape, text(files) + remark, identity=text(""))


def describe(item: Item) -> dict[str, object]:
    """Without line numbers, so that an answer about it outlives a shift of lines."""
    return {
        "id": item.id,
        "failure": item.statement,
        "severity": item.severity,
        "note": item.note if isinstance(item, Finding) else "",
        "evidence": [{"path": citation.path, "quote": citation.quote} for citation in item.evidence],
        "remediation": item.proposal,
    }


def mended(before: AnyItem | None, fix: AnyItem) -> AnyItem:
    """The repair of an item. One that had a verified quote too is not talked down for the sake of a bad one."""
    evidence = [citation.model_copy(update={"placed": "repaired"}) for citation in fix.evidence]
    if before and before.evidence and milder(fix, before):
        return before.model_copy(
            update={"evidence": distinct(before.evidence + evidence), "unverified": fix.unverified}
        )
    return fix.model_copy(update={"evidence": evidence})


def verified_labels(
    session: Session, name: str, answer: Classification, traps: Sequence[Trap], further: Sources
) -> Labels:
    """One finding for each trap, after one repair request for whatever was wrong."""
    locator = Locator((session.evidence + further).files)
    document = session.document
    labels = _read(answer, traps, locator, document)
    if not labels.sound:
        try:
            labels = _repair(session, name, labels, traps, locator, further)
        except Failure as failure:
            # Without a key, unverified quotes are the result that the run with a key came to.
            if labels.faults or not isinstance(failure, NoKey):
                labels.gaps.append(gap(f"{name}-repair", failure))
    if labels.faults and not labels.gaps:
        failure_of_ids = ContentError(
            f"Even when asked again, the model did not label each trap exactly once: {', '.join(labels.faults)}.",
            "Run again to retry the repair. If it persists, run with `fresh`, or use a stronger model.",
        )
        labels.gaps.append(gap(name, failure_of_ids))
    unlabelled = "The model gave no single label for this trap."
    labels.traps = {
        trap.id: labels.traps.get(trap.id)
        or Finding(id=trap.id, hypothesis=trap.hypothesis, label="UNRESOLVED", note=unlabelled)
        for trap in traps
    }
    return labels


def _read(answer: Classification, traps: Sequence[Trap], locator: Locator, document: Plan) -> Labels:
    given: dict[str, list[Labelled]] = {}
    for item in answer.classifications:
        given.setdefault(item.id.strip().casefold(), []).append(item)
    labels = Labels()
    for trap in traps:
        items = given.pop(trap.id.casefold(), [])
        if len(items) == 1:
            label: Label = "REAL" if items[0].label == "NEW" else items[0].label
            labels.traps[trap.id] = _finding(items[0], trap.id, trap.hypothesis, label, locator, document)
        else:
            labels.faults[trap.id] = {"id": trap.id, "trap": trap.hypothesis, "fault": f"labelled {len(items)} times"}
    for trap in document.traps:
        given.pop(trap.id.casefold(), None)
    for key, items in given.items():
        labels.faults[key[:40]] = {"id": key, "note": items[0].note, "fault": "not the id of any trap"}
    for new in answer.new_traps:
        if not any(likeness(new.hypothesis, other.hypothesis) == 1 for other in labels.new.values()):
            key = new_id("t_new_", new.hypothesis, labels.new)
            labels.new[key] = _finding(new, key, new.hypothesis, _new_label(new), locator, document)
    return labels


def _new_label(new: NewTrap) -> Label:
    return "NEW" if new.label == "REAL" else new.label


def _finding(item: Labelled, key: str, hypothesis: str, label: Label, locator: Locator, document: Plan) -> Finding:
    evidence, unverified = locator.verify(item.evidence)
    if label != "UNRESOLVED" and not item.evidence:
        unverified = [UnverifiedQuote(reason=f"{label} needs a quote, and none was given")]
    fits = document.enhanced and item.sub_label in SUB_LABELS and item.sub_label.startswith(label)
    return Finding(
        id=key,
        hypothesis=hypothesis,
        label=label,
        sub_label=item.sub_label if fits else None,
        severity=item.severity,
        note=item.note,
        confidence=item.confidence if 0 <= item.confidence <= 1 else None,
        remediation=(item.remediation.strip() or None) if label in ("REAL", "NEW") else None,
        evidence=[] if label == "UNRESOLVED" else evidence,
        unverified=unverified,
    )


def _repair(
    session: Session, name: str, labels: Labels, traps: Sequence[Trap], locator: Locator, further: Sources
) -> Labels:
    document = session.document
    doubtful = [finding for finding in labels.findings if finding.unverified]
    faults = [
        *labels.faults.values(),
        *(
            describe(finding) | {"label": finding.label, "fault": [quote.model_dump() for quote in finding.unverified]}
            for finding in doubtful
        ),
    ]
    asked = [trap for trap in traps if trap.id not in labels.traps or labels.traps[trap.id].unverified]

    def merged(answer: Classification) -> Labels:
        fixes = _read(answer, asked, locator, document)
        result = Labels(dict(labels.traps), dict(labels.new))
        result.traps |= {key: mended(labels.traps.get(key), fix) for key, fix in fixes.traps.items()}
        result.faults = {key: fault for key, fault in fixes.faults.items() if key not in result.traps}
        _mend_new_traps(result, answer, fixes)
        return result

    def text(files: str) -> str:
        return prompts.fill(
            "repair_classification", faults=prompts.listing(faults), files=files, fields=fields(document)
        )

    task = task_with(further, f"{name}-repair", Classification, text)
    return merged(session.ask(task, keep=lambda answer: merged(answer).sound))


def _mend_new_traps(labels: Labels, answer: Classification, fixes: Labels) -> None:
    """A repaired new trap keeps its id. One that the repair passes over stays, unverified."""
    named = {new.hypothesis: new.id for new in answer.new_traps}
    waiting = [key for key, finding in labels.new.items() if finding.unverified]
    for key, fix in fixes.new.items():
        target = next((each for each in (named[fix.hypothesis], key) if each in labels.new), None)
        if target is None and waiting:
            nearest = max(waiting, key=lambda each: likeness(labels.new[each].hypothesis, fix.hypothesis))
            target = nearest if likeness(labels.new[nearest].hypothesis, fix.hypothesis) >= 0.4 else None
        if target is None or target in waiting:
            labels.new[target or key] = mended(labels.new.get(target or key), fix).model_copy(
                update={"id": target or key}
            )
            waiting = [each for each in waiting if each != target]
