"""Merging risks that are one. A merged risk keeps every wording, every raiser and the gravest rating."""

from collections.abc import Iterable, Sequence

from antemortem_action.evidence.quotes import distinct
from antemortem_action.risks.match import bare, with_id
from antemortem_action.risks.model import CLASSIFIER, RANK, Risk

Tie = tuple[str, str]


def merged(risks: Sequence[Risk], ties: Iterable[Tie] = ()) -> list[Risk]:
    """The list with each group of duplicates as one risk, in the place and under the id of its first.

    Duplicates are the pairs of ids in `ties`, and risks with equal words, or with equal quotes and an equal fix.
    """
    result = list(risks)
    for one, other in [*_evident(risks), *ties]:
        pair = with_id(one, result), with_id(other, result)
        if pair[0] and pair[1] and pair[0] is not pair[1] and _may_merge(pair[0], pair[1]):
            first, second = sorted(filter(None, pair), key=lambda risk: (*_claim(risk), result.index(risk)))
            result = [joined(first, second) if risk is first else risk for risk in result if risk is not second]
    return result


def joined(first: Risk, second: Risk) -> Risk:
    """One risk of two, under the first's id. The graver one's note, quotes and fix lead."""
    lead, other = sorted((first, second), key=_gravity, reverse=True)
    statement = first.statement if first.origin == "trap" else lead.statement
    wordings = {bare(wording): wording for wording in (*second.wordings, *first.wordings)}
    del wordings[bare(statement)]
    raised_by = dict(first.raised_by)
    for raiser, level in second.raised_by.items():
        raised_by[raiser] = max(level, raised_by.get(raiser, level), key=RANK.__getitem__)
    agree = other.in_plan or not lead.in_plan
    evidence = distinct([*lead.evidence, *other.evidence]) if agree else lead.evidence
    update = {
        "id": first.id,
        "statement": statement,
        "origin": first.origin,
        "also": list(wordings.values()),
        "also_ids": [key for key in dict.fromkeys([*first.also_ids, second.id, *second.also_ids]) if key != first.id],
        "raised_by": raised_by,
        "evidence": evidence,
        "unverified": [each for each in (*lead.unverified, *other.unverified) if each.quote or not evidence],
        "likelihood": max(lead.likelihood, other.likelihood if agree else "low", key=RANK.__getitem__),
        "lowered": (first.lowered or second.lowered) and lead.severity != "high",
        "carried": first.carried or second.carried,
    }
    if lead.label in ("REAL", "NEW"):
        update["label"] = "REAL" if first.origin == "trap" else "NEW"
    return lead.model_copy(update=update)


def contested(risk: Risk) -> bool:
    """Whether its raisers disagree on whether it is high, or one analyst alone says so."""
    alone = len(risk.raised_by) == 1 and CLASSIFIER not in risk.raised_by
    return risk.grave and (alone or any(level != "high" for level in risk.raised_by.values()))


def _claim(risk: Risk) -> tuple[bool, bool]:
    """The id that the author knows stays: a trap's, or else that of an earlier analysis."""
    return risk.origin != "trap", not risk.carried


def _gravity(risk: Risk) -> tuple[bool, int, bool, bool]:
    """What is enough for a lesser risk does not fix a graver one, so a fix decides only among equals."""
    return risk.in_plan, RANK[risk.severity], risk.fix_kind != "none", risk.carried


def _may_merge(one: Risk, other: Risk) -> bool:
    """Each of the author's traps keeps a label of its own, and only a high risk calls a trap's label in question."""
    if one.origin == other.origin == "trap":
        return False
    trap, raised = (one, other) if one.origin == "trap" else (other, one)
    return trap.origin != "trap" or trap.label == "REAL" or raised.grave


def _evident(risks: Sequence[Risk]) -> list[Tie]:
    first: dict[object, str] = {}
    ties = []
    for risk in risks:
        marks: list[object] = list(map(bare, risk.wordings))
        if risk.fix and risk.evidence:
            marks.append((bare(risk.fix), frozenset(map(str, risk.evidence))))
        ties += [(first[mark], risk.id) for mark in marks if first.setdefault(mark, risk.id) != risk.id]
    return ties
