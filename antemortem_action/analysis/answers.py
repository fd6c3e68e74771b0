"""The one shape of every answer. Nothing in these types has been verified."""

import json
import re
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from antemortem_action.data import Data
from antemortem_action.risks.model import FixKind, Level

Kind = Literal["classification", "risks", "merge", "debate", "critique", "guards", "revision", "review", "dispute"]

_OBJECT_START = re.compile(r'\{\s*"(lookups|items)"')
_MOST_STARTS = 20

# Some models do not keep the case of an enum's values.
_lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_upper = BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value)


class _Lenient(Data):
    @model_validator(mode="before")
    @classmethod
    def _empty_is_absent(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        return {key: value for key, value in given.items() if value not in (None, "")}


class WrittenFile(_Lenient):
    path: str = ""
    text: str = ""


class LookupRequest(_Lenient):
    """A lookup that the model asks for. `before` asks for the code before the change. `run` takes a sandbox."""

    search: str = ""
    path: str = ""
    start: int = 0
    end: int = 0
    before: bool = False
    files: list[WrittenFile] = Field(default=[], max_length=50)
    run: str = ""

    @model_validator(mode="after")
    def _range_in_path(self) -> "LookupRequest":
        """`a.py:10-40` is how plans and reports write a range, so models do too."""
        if written := re.fullmatch(r"(.+):(\d{1,9})-(\d{1,9})", self.path):
            self.path, self.start, self.end = written[1], int(written[2]), int(written[3])
        return self


class Quote(_Lenient):
    path: str = ""
    quote: str = ""
    line: int = 0


class Item(_Lenient):
    """The evidence stands before the label, so that the judgement follows from it."""

    id: str = ""
    statement: str = ""
    evidence: list[Quote] = Field(default=[], max_length=50)
    note: str = ""
    recalled: str = ""
    label: Annotated[Literal["REAL", "GHOST", "NEW", "UNRESOLVED", "NOT_YET"], _upper]
    sub_label: str = ""
    severity: Annotated[Level, _lower] | None = None
    likelihood: Annotated[Level, _lower] | None = None
    fix_kind: Annotated[FixKind, _lower] = "guard"
    fix: str = ""
    same_as: str = ""


class Answer(_Lenient):
    lookups: list[LookupRequest] = Field(default=[], max_length=100)
    items: list[Item] = Field(default=[], max_length=1000)

    @model_validator(mode="after")
    def _says_something(self) -> "Answer":
        if not self.lookups and "items" not in self.model_fields_set:
            raise ValueError("`items` is missing")
        return self


class InvalidAnswer(Exception):
    """The message says what is wrong, in words that the model can act on."""


def parse(text: str) -> Answer:
    """Servers that enforce no schema put reasoning, a sentence or a code fence around the object."""
    try:
        return Answer.model_validate(_object_in(text))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5])
        raise InvalidAnswer(f"{'; '.join(faults)}.") from error


def _object_in(text: str) -> object:
    """The last whole object, since reasoning may hold drafts. One that is broken makes those before it drafts too."""
    decoder, position, found = json.JSONDecoder(), 0, None
    fault = "it is not a JSON object with `lookups` and `items`."
    for _ in range(_MOST_STARTS):
        if not (start := _OBJECT_START.search(text, position)):
            break
        try:
            found, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            found, position, fault = None, start.end(), f"it is not JSON ({error})."
    else:
        found = None
    if found is None or "<think>" in text[position:] or "</think>" in text[position:]:
        raise InvalidAnswer(fault)
    # JSON can spell half a surrogate pair, which is not text.
    return json.loads(json.dumps(found, ensure_ascii=False).encode(errors="replace"))


@cache
def schema(*, runs: bool = False) -> dict[str, Any]:
    """The schema of every call, in the subset that all providers enforce: closed objects with every field required,
    string enums and arrays. Pydantic's own has references, defaults and bounds, which they refuse.
    """
    whole = _portable(Answer)
    lookup = whole["properties"]["lookups"]["items"]
    for name in () if runs else ("files", "run"):
        del lookup["properties"][name]
        lookup["required"].remove(name)
    return whole


def _portable(annotation: Any) -> dict[str, Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return {"type": "string", "enum": list(arguments)}
    if origin is list:
        return {"type": "array", "items": _portable(arguments[0])}
    if origin is not None:  # Annotated or optional
        return _portable(arguments[0])
    if issubclass(annotation, Data):
        fields = {name: _portable(field.annotation) for name, field in annotation.model_fields.items()}
        return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    return {"type": {str: "string", int: "integer", bool: "boolean"}[annotation]}
