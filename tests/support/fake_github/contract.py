"""GitHub's OpenAPI description: which operation a request is, and whether it and its reply conform."""

import json
import re
from functools import cache
from pathlib import Path

from jsonschema import Draft202012Validator

FIXTURES = Path(__file__).parents[2] / "fixtures" / "github"
DESCRIPTION = json.loads((FIXTURES / "openapi.json").read_text())
OPERATIONS = DESCRIPTION["operations"]
_WITH_SLASHES = ("basehead", "path", "ref")
_BLANK = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "null": None}


def _pattern(path):
    return re.compile(re.sub(r"\{(\w+)\}", lambda m: f"(?P<{m[1]}>{'.+' if m[1] in _WITH_SLASHES else '[^/]+'})", path))


_ROUTES = [(name, operation["method"], _pattern(operation["path"])) for name, operation in OPERATIONS.items()]


def route(method, path):
    for name, verb, pattern in _ROUTES:
        if verb == method and (match := pattern.fullmatch(path)):
            return name, match.groupdict()
    return None, {}


def _errors(value, schema):
    validator = Draft202012Validator({**schema, "$defs": DESCRIPTION["$defs"]})
    return [f"{error.json_path}: {error.message[:200]}" for error in validator.iter_errors(value)]


def request_errors(name, query, body):
    operation = OPERATIONS[name]
    errors = [f"unknown parameter {key}" for key in query if key not in operation["query"]]
    for key in query.keys() & operation["query"].keys():
        schema = operation["query"][key]
        errors += _errors(int(query[key]) if schema.get("type") == "integer" else query[key], schema)
    if operation["body"]:
        errors += _errors(body, operation["body"])
        known = operation["body"].get("properties") or operation["body"]["anyOf"][-1]["properties"]
        errors += [f"unknown field {key}" for key in body or {} if key not in known]
    return errors


def reply_errors(name, status, body):
    replies = OPERATIONS[name]["replies"]
    if str(status) not in replies:
        return [f"status {status} is not described"]
    return _errors(_sample(body), replies[str(status)]) if replies[str(status)] else []


def _sample(value):
    """Long lists are made by one loop, so their ends stand for them."""
    if isinstance(value, list):
        return [_sample(item) for item in (value if len(value) < 7 else value[:3] + value[-3:])]
    return {key: _sample(item) for key, item in value.items()} if isinstance(value, dict) else value


def shaped(name, /, **fields):
    """An object of a named schema: these fields, and a blank for each other one that it requires."""
    return {**_named_blank(name), **fields}


@cache
def _named_blank(name):
    return _blank(DESCRIPTION["$defs"][name])


def _blank(schema):
    if "$ref" in schema:
        return _named_blank(schema["$ref"].rpartition("/")[2])
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return _blank(options[0])
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type", "object") == "object":
        return {key: _blank(schema["properties"][key]) for key in schema.get("required", [])}
    return _BLANK[schema["type"]]


def example_event(name, action=""):
    """A payload that GitHub really sent, to be edited."""
    return json.loads((FIXTURES / "events.json").read_text())[name][action]
