"""The order of the stages, as one table. A state is named after the work that it waits for."""

from typing import Literal

State = Literal["RECON", "REVIEW", "DOCS", "LINT", "TEST", "GATE", "CONFIRM", "PUSHED"]
# `changed`: the tree, the base's tree or the policy is another. `rewritten`: only the commit is.
Event = Literal["green", "skipped", "changed", "rewritten"]

START: State = "RECON"

TRANSITIONS: dict[State, dict[Event, State]] = {
    "RECON": {"green": "REVIEW", "skipped": "REVIEW", "changed": START, "rewritten": "RECON"},
    "REVIEW": {"green": "DOCS", "changed": START, "rewritten": "REVIEW"},
    "DOCS": {"green": "LINT", "changed": START, "rewritten": "DOCS"},
    "LINT": {"green": "TEST", "skipped": "TEST", "changed": START, "rewritten": "LINT"},
    "TEST": {"green": "GATE", "skipped": "GATE", "changed": START, "rewritten": "TEST"},
    "GATE": {"green": "CONFIRM", "changed": START, "rewritten": "GATE"},
    "CONFIRM": {"green": "PUSHED", "changed": START, "rewritten": "GATE"},
    "PUSHED": {"changed": START, "rewritten": "GATE"},
}
