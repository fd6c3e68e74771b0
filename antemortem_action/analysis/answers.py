"""What a model may answer. Nothing in these types has been verified."""

import re
from functools import cache
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import BeforeValidator, Field, ValidationError, model_validator
from pydantic_core import from_json

from antemortem_action.data import Data
from antemortem_action.risks.model import CriticStatus, Label, Level
from antemortem_action.risks.register import Action

SUB_LABELS = (
    "REAL-structural",
    "REAL-runtime-uncertain",
    "GHOST-mitigated",
    "GHOST-unreachable",
    "GHOST-assumption-error",
    "GHOST-test-covered",
    "NEW-spec-gap",
    "NEW-coupling",
    "NEW-operational",
    "NEW-policy",
)

# Some models do not keep the case of an enum's values.
_lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_upper = BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value)


class Part(Data):
    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, given: object) -> object:
        return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given


class Quote(Part):
    path: str = ""
    quote: str = ""
    line: int = 0


class Labelled(Part):
    id: str = ""
    evidence: list[Quote] = Field(default=[], max_length=50)
    note: str = ""
    label: Annotated[Label, _upper]
    sub_label: str = ""
    severity: Annotated[Level, _lower] = "medium"
    confidence: float = -1
    remediation: str = ""


class NewTrap(Labelled):
    hypothesis: str = Field(min_length=1)
    label: Annotated[Label, _upper] = "NEW"


class Revisited(Part):
    id: str
    evidence: list[Quote] = Field(default=[], max_length=50)
    plan_quote: str = ""
    note: str = ""
    status: Annotated[Literal["open", "closed"], _lower]


class Classification(Part):
    kind: Literal["classification"]
    classifications: list[Labelled] = Field(max_length=1000)
    new_traps: list[NewTrap] = Field(default=[], max_length=100)
    spec_mutations: list[str] = []
    needed_files: list[str] = []
    earlier: list[Revisited] = []


class Risk(Part):
    evidence: list[Quote] = Field(default=[], max_length=50)
    failure_mode: str = Field(min_length=1)
    trap: str = ""
    severity: Annotated[Level, _lower]
    likelihood: Annotated[Level, _lower]
    mitigation: str = ""


class Risks(Part):
    kind: Literal["risks"]
    risks: list[Risk] = Field(max_length=50)


class RowChange(Part):
    row: str
    action: Annotated[Action, _lower]
    evidence: list[Quote] = Field(default=[], max_length=50)
    reason: str = ""
    severity: Annotated[Level, _lower] | None = None
    likelihood: Annotated[Level, _lower] | None = None
    mitigation: str = ""
    duplicate_of: str = ""


class Debate(Part):
    kind: Literal["debate"]
    changes: list[RowChange] = Field(max_length=200)
    risks: list[Risk] = Field(default=[], max_length=50)


class Reviewed(Part):
    id: str
    evidence: list[Quote] = Field(default=[], max_length=50)
    issues: list[str] = []
    status: Annotated[CriticStatus, _upper]
    duplicate_of: str = ""


class Critique(Part):
    kind: Literal["critique"]
    reviews: list[Reviewed] = Field(max_length=1000)


class Match(Part):
    line: int
    id: str


class GuardMatches(Part):
    kind: Literal["guard_matches"]
    matches: list[Match]


class Kept(Part):
    id: str
    evidence: list[Quote] = Field(default=[], max_length=50)
    note: str = ""
    status: Annotated[Literal["present", "missing", "unknown"], _lower]


class GuardsKept(Part):
    kind: Literal["guards_kept"]
    guards: list[Kept] = Field(max_length=1000)


KINDS = (Classification, Risks, Debate, Critique, GuardMatches, GuardsKept)

Answer = TypeVar("Answer", bound=Part)


class InvalidAnswer(Exception):
    """The message says what is wrong, in words that the model can act on."""


def kind_of(shape: type[Part]) -> str:
    return str(get_args(shape.model_fields["kind"].annotation)[0])


def parse(text: str, shape: type[Answer]) -> Answer:
    """A code fence around the object is allowed: people and servers without a schema write one."""
    text = re.sub(r"\A```\w*|```\Z", "", text.strip().removeprefix("\ufeff"))
    try:
        whole = from_json(text.encode(errors="replace"), allow_inf_nan=False)
    except ValueError as error:
        raise InvalidAnswer(f"it is not JSON ({error}).") from error
    if not isinstance(whole, dict) or "result" not in whole:
        raise InvalidAnswer("it is not an object with the property `result`.")
    try:
        return shape.model_validate(whole["result"])
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, ('result', *each['loc'])))}: {each['msg']}" for each in error.errors()[:5])
        raise InvalidAnswer(f"{'; '.join(faults)}.") from error


@cache
def schema() -> dict[str, Any]:
    """One schema for every call, in the subset that all providers enforce: closed objects with every field required,
    string enums, arrays, and one `anyOf`. Pydantic's own has references, defaults and bounds, which they refuse.
    """
    return _object({"result": {"anyOf": [_portable(shape) for shape in KINDS]}})


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _portable(annotation: Any) -> dict[str, Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return {"type": "string", "enum": list(arguments)}
    if origin is list:
        return {"type": "array", "items": _portable(arguments[0])}
    if origin is not None:  # Annotated or optional
        return _portable(arguments[0])
    if issubclass(annotation, Part):
        return _object({name: _portable(field.annotation) for name, field in annotation.model_fields.items()})
    return {"type": {str: "string", int: "integer", float: "number"}[annotation]}
