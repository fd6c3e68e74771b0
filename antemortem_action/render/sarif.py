"""The annotations as a SARIF 2.1.0 log, for code scanning."""

import json
import re

from antemortem_action import __version__
from antemortem_action.digest import digest
from antemortem_action.gate.report import Report
from antemortem_action.render.annotations import Annotation, annotations
from antemortem_action.render.links import quoted
from antemortem_action.render.outline import Place
from antemortem_action.render.text import one_line

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"failure": "error", "warning": "warning", "notice": "note"}
_MOST_RESULTS = 25_000  # GitHub rejects a run that has more.
_RULES = {
    "risk": ("The change has a risk", "Prevent it in the code, add a guard, change the plan, or waive the risk."),
    "unverified-quote": ("A model's quote was not found in the code", "Run again, or use a stronger model."),
    "plan-problem": ("Part of a plan is invalid or was ignored", "Correct the plan, and try `antemortem lint` on it."),
    "returned-ghost": ("Lines that ruled out a risk have changed", "Check that the plan's assumption still holds."),
    "blocked": ("A plan cannot pass the gate", "Follow the fix in the message."),
}


def sarif(report: Report) -> str:
    found = annotations(report, on_plans=True)
    notes = [f"{each.message} {each.fix}" for each in report.blocking if not each.document]
    if len(found) > _MOST_RESULTS:
        notes.append(f"Only the gravest {_MOST_RESULTS:,} of {len(found):,} results are listed.")
    rules = [
        {"id": rule, "shortDescription": {"text": about}, "fullDescription": {"text": about}, "help": {"text": fix}}
        for rule, (about, fix) in _RULES.items()
    ]
    invocation = {
        "executionSuccessful": report.evaluated,
        "toolExecutionNotifications": [{"level": "error", "message": _message(one_line(note))} for note in notes],
    }
    run = {
        "tool": {"driver": {"name": "antemortem", "version": __version__, "rules": rules}},
        "invocations": [invocation],
        "results": [_result(each) for each in found[:_MOST_RESULTS]],
        "properties": {"decision": report.decision, "passed": report.passed, "revision": report.revision},
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _result(note: Annotation) -> dict[str, object]:
    return {
        "ruleId": note.rule,
        "level": _LEVELS[note.level],
        "message": _message(note.message),
        "locations": [_location(Place(note.path, note.start_line, note.end_line))],
        "relatedLocations": [{"id": number, **_location(place)} for number, place in enumerate(note.related, 1)],
        "partialFingerprints": {"antemortem/v1": digest(note.rule, note.subject)},
        "properties": {"title": note.title},
    }


def _location(place: Place) -> dict[str, object]:
    physical = {
        "artifactLocation": {"uri": quoted(place.path), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": place.start, "endLine": place.end},
    }
    return {"physicalLocation": physical} | ({"message": _message("Before the change")} if place.in_base else {})


def _message(text: str) -> dict[str, str]:
    """Even SARIF's plain text has links, `[text](target)`, and placeholders, `{0}`."""
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text).replace("{", "{{").replace("}", "}}")}
