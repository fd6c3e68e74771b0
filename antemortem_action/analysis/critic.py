"""A second look at each risk, which can only lower it."""

from collections.abc import Sequence

from antemortem_action.analysis import prompts
from antemortem_action.analysis.answers import Critique, Reviewed
from antemortem_action.analysis.classify import describe, task_with
from antemortem_action.analysis.session import Session, Task
from antemortem_action.errors import ContentError, NoKey
from antemortem_action.evidence.gather import Sources
from antemortem_action.evidence.quotes import Locator, distinct
from antemortem_action.risks.model import RANK, CriticResult, Finding


def criticise(
    session: Session, findings: Sequence[Finding], further: Sources
) -> tuple[list[Finding], list[CriticResult]]:
    """The findings after the critic, and its results. Raises a `Failure` unless every risk was reviewed."""
    risks = [finding for finding in findings if finding.is_risk and not finding.unverified]
    if not risks:
        return list(findings), []
    locator = Locator((session.evidence + further).files)
    reviews = _reviews(session, risks, locator, further)
    after = {finding.id: finding for finding in findings}
    results = []
    for risk in risks:
        review = reviews[risk.id]
        evidence, _ = locator.verify(review.evidence)
        if review.status == "CONTRADICTED" and evidence:
            note = " ".join(review.issues) or risk.note
            ghost = {"label": "GHOST", "sub_label": None, "evidence": evidence, "remediation": None, "note": note}
            after[risk.id] = risk.model_copy(update=ghost)
        elif review.status in ("CONTRADICTED", "WEAKENED"):
            doubt: dict[str, object] = {"label": "UNRESOLVED", "sub_label": None, "evidence": [], "doubted": True}
            after[risk.id] = risk.model_copy(update=doubt)
        results.append(
            CriticResult(
                finding_id=risk.id,
                status=review.status,
                issues=review.issues,
                counterevidence=list(map(str, evidence)),
                recommended_label=None if after[risk.id] is risk else after[risk.id].label,
                duplicate_of=review.duplicate_of if review.status == "DUPLICATE" else None,
            )
        )
    _merge_duplicates(after, results)
    return list(after.values()), results


def _reviews(session: Session, risks: Sequence[Finding], locator: Locator, further: Sources) -> dict[str, Reviewed]:
    def task(name: str, asked: Sequence[Finding], remark: str = "") -> Task[Critique]:
        listed = prompts.listing(map(describe, asked))
        return task_with(
            further, name, Critique, lambda files: prompts.fill("critic", findings=listed, files=files), remark
        )

    reviews = _one_each(session.ask(task("critic", risks)), risks)
    faulty = [risk for risk in risks if risk.id not in reviews or _unproven(reviews[risk.id], locator)]
    missing = [risk.id for risk in risks if risk.id not in reviews]
    if faulty:
        remark = "\nAn earlier review missed or repeated these, or quoted code that is not in the files."
        try:
            answer = session.ask(
                task("critic-repair", faulty, remark), keep=lambda new: set(missing) <= set(_one_each(new, faulty))
            )
            reviews |= _one_each(answer, faulty)
        except NoKey:
            if missing:
                raise
    if missing := [key for key in missing if key not in reviews]:
        raise ContentError(
            f"The critic did not review {', '.join(missing)} exactly once, even when asked again.",
            "Run again to retry, or use a stronger model.",
        )
    return reviews


def _one_each(answer: Critique, risks: Sequence[Finding]) -> dict[str, Reviewed]:
    given = {risk.id: [each for each in answer.reviews if each.id.casefold() == risk.id.casefold()] for risk in risks}
    return {key: reviews[0] for key, reviews in given.items() if len(reviews) == 1}


def _unproven(review: Reviewed, locator: Locator) -> bool:
    return review.status == "CONTRADICTED" and bool(review.evidence) and not locator.verify(review.evidence)[0]


def _merge_duplicates(findings: dict[str, Finding], results: Sequence[CriticResult]) -> None:
    """The twin takes the higher severity. A new trap goes into it; an author's trap stays, and points to it."""
    merged_into: dict[str, str] = {}

    def root(key: str) -> str:
        return root(merged_into[key]) if key in merged_into else key

    for result in results:
        copy, twin = root(result.finding_id), root(result.duplicate_of or result.finding_id)
        if copy == twin or twin not in findings or not findings[twin].is_risk:
            continue
        if findings[twin].label == "NEW" and findings[copy].label == "REAL":
            copy, twin = twin, copy
        graver = max(findings[twin], findings[copy], key=lambda each: (RANK[each.severity], each.stops))
        evidence = distinct(findings[twin].evidence + findings[copy].evidence)
        findings[twin] = findings[twin].model_copy(
            update={"severity": graver.severity, "remediation": graver.remediation, "evidence": evidence}
        )
        merged_into[copy] = twin
    for copy in merged_into:
        if findings[copy].label == "NEW":
            del findings[copy]
        else:
            findings[copy] = findings[copy].model_copy(update={"duplicate_of": root(copy)})
