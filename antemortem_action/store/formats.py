"""Reading a stored record of any released format."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from antemortem_action.digest import digest
from antemortem_action.risks.history import carried_into, lasting
from antemortem_action.risks.match import bare
from antemortem_action.risks.version1 import risks_of
from antemortem_action.store.record import PlanState, Record

_VERSION_1 = "v1-"


def read_record(data: bytes) -> Record:
    """Raises a `ValueError` if it is damaged or from a newer release."""
    try:
        raw = json.loads(data)
        return _upgraded(raw) if raw.get("format_version") == 1 else Record.model_validate(raw)
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError("It is not a record.") from error


def without_outdated(records: Iterable[Record]) -> list[Record]:
    """Version 1 kept a record for each text of a plan, with no lineage. The last one hands on all the open risks."""
    kept: dict[str, Record] = {}
    for record in sorted(records, key=lambda record: record.answered):
        kept[_VERSION_1 + record.subject if record.id.startswith(_VERSION_1) else record.id] = record
    return list(kept.values())


def _upgraded(raw: Mapping[str, Any]) -> Record:
    """Its answers are to prompts that are no longer asked. Its open risks and what its guards answered go on."""
    outcome = raw["outcome"]
    risks = carried_into([], lasting(risks_of(outcome["findings"], outcome["rows"])))
    raised_on = {bare(risk.statement): outcome["raised_on"].get(risk.id, "") for risk in risks}
    state = PlanState(
        first_path=raw["document"],
        risks=risks,
        raised_on=raised_on,
        earlier_steps={key: text.replace("\0", "") for key, text in outcome["plans"].items()},
        bindings=outcome["bindings"],
        revisit=True,
    )
    about = {name: raw[name] for name in ("provider", "model", "settings", "answered", "answers")}
    key = _VERSION_1 + digest(raw["document"], raw["basis"], raw["answered"])[:12]
    return Record.model_validate({"subject": raw["document"], "id": key, "plan": state, **about})
