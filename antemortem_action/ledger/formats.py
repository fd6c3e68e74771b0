"""Reading stored records of any released format. Versions 1 and 2 kept finished risks, which become claims."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from antemortem_action.digest import digest
from antemortem_action.ledger.model import (
    About,
    Call,
    Claim,
    Ledger,
    Naming,
    Record,
    Respondent,
    Shown,
    identified,
    union,
)
from antemortem_action.risks.match import bare, key_of, new_id
from antemortem_action.risks.model import Risk
from antemortem_action.risks.version1 import risks_of

Json = Mapping[str, Any]

_VERSION_1 = "v1-"


def read_record(data: bytes) -> Record:
    """Raises a `ValueError` if it is damaged or from a newer release."""
    try:
        raw = json.loads(data)
        if raw["format_version"] == 1:
            return _of_version_2(_as_version_2(raw))
        return _of_version_2(raw) if raw["format_version"] == 2 else Record.model_validate(raw)
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError("It is not a record.") from error


def joined(records: Iterable[Record]) -> Record:
    """All these as one. A record of an earlier format replaced its predecessors, so they are left out."""
    records = list(records)
    old = [call for record in records for call in record.ledger.calls[:1] if not call.step]
    replaced = {key for call in old for key in call.continues}
    for call in (call for call in old if call.id.startswith(_VERSION_1)):
        replaced.update(each.id for each in old if each.plan == call.plan and each.time < call.time)
    current = [each for each in records if not all(call.id.partition(".")[0] in replaced for call in each.ledger.calls)]
    ledger = union(record.ledger for record in records if record in current or not record.ledger.calls)
    return Record(ledger=ledger, answers={key: each for record in records for key, each in record.answers.items()})


def _as_version_2(raw: Json) -> Json:
    outcome = raw["outcome"]
    risks = risks_of(outcome["findings"], outcome["rows"])
    plan = {
        "risks": risks,
        "raised_on": {bare(risk.statement): outcome["raised_on"].get(risk.id, "") for risk in risks},
        "earlier_steps": {key: text.replace("\0", "") for key, text in outcome["plans"].items()},
        "bindings": outcome["bindings"],
    }
    key = _VERSION_1 + digest(raw["document"], raw["basis"], raw["answered"])[:12]
    return {**raw, "subject": raw["document"], "id": key, "plan": plan}


def _of_version_2(raw: Json) -> Record:
    """Its claims answer prompts that are no longer asked, so only the high ones go on counting."""
    state = raw.get("plan") or raw.get("review") or {}
    about: About = "plan" if raw.get("plan") else "code"
    call = Call(
        id=raw["id"],
        about=about,
        plan=raw["subject"] if about == "plan" else "",
        time=raw["answered"],
        by=Respondent.model_validate(raw),
        shown=Shown(words=[state["words"][:16]] if state.get("words") else []),
        continues=raw.get("lineage", []),
        steps=state.get("steps", ""),
    )
    risks = [Risk.model_validate(risk) for risk in state.get("risks", [])]
    calls = [call]
    for place, risk in enumerate(risks):
        raised_on = state.get("raised_on", {}).get(bare(risk.statement))
        own = {
            "id": f"{call.id}.{place:04}",
            "claims": list(_claims(risk, about, added=bool(state.get("causes", {}).get(bare(risk.statement))))),
            "same": [(key_of(risk.statement), key_of(wording)) for wording in risk.also],
            "steps": state.get("earlier_steps", {}).get(raised_on, call.steps),
            "continues": [],
        }
        calls.append(call.model_copy(update=own))
    names = [Naming(time=0, plan=call.plan, name=risk.id, statement=risk.statement) for risk in risks]
    ledger = Ledger(calls=calls, bindings=state.get("bindings", {}), names=names)
    return Record(ledger=ledger, answers=raw["answers"])


def _claims(risk: Risk, about: About, *, added: bool) -> Iterator[Claim]:
    """One for each of its wordings, and one for what closed it."""
    fields = risk.model_dump(include={"origin", "severity", "likelihood", "note", "evidence", "fix_kind", "fix"})
    if about == "code" and risk.review and risk.in_code:
        fields |= {"note": risk.review.note, "evidence": risk.review.evidence}
    fields |= {
        "name": new_id("classifier", risk.statement) if risk.origin == "trap" else risk.id,
        "label": "REAL" if risk.label == "NEW" else risk.label,
        "by": next(iter(risk.raised_by), ""),
        "unverified": [] if risk.evidence else risk.unverified,
        "added": added,
    }
    wordings = risk.wordings if about == "plan" else [risk.statement]
    raising = [identified(Claim.model_validate(fields | {"statement": each}), Shown()) for each in wordings]
    yield from raising
    if risk.closed or (about == "code" and not risk.stands):
        note, evidence = risk.deciding
        closing = {"label": "GHOST", "note": note, "evidence": evidence, "answers": [each.id for each in raising]}
        yield identified(raising[0].model_copy(update=closing), Shown())
