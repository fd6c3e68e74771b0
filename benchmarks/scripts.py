"""Scripted answers of realistic length, for any plan of the workbench."""

import hashlib
import json
import re

from tests.support import answers as a
from tests.support.fake_model.server import Prompt

_NOTE = "The caller reaches this branch with the old value, so the new step runs on state that was never set up. " * 2


def _quote(prompt: Prompt) -> dict[str, object]:
    path = re.search(r'^<file path=(".*")>$', prompt.text, re.MULTILINE)
    line = re.search(r"^(\d+)\|(.*[a-z]{8}.*)$", prompt.text, re.MULTILINE)
    assert path and line
    return {"path": json.loads(path[1]), "quote": line[2], "line": int(line[1])}


def _sentence(*seed: object) -> str:
    """About 150 characters that resemble no other sentence, so that no two rows merge."""
    digits = hashlib.sha512(repr(seed).encode()).hexdigest().translate(str.maketrans("0123456789", "ghijklmnop"))
    return " ".join(re.findall(".{6}", digits)) + "."


def realistic(prompt: Prompt) -> object:
    """Medium risks for the critic, four rows from each analyst, and a debate that needs both of its rounds."""
    if prompt.kind == "classification":
        quote, traps = _quote(prompt), a.listed(prompt, "trap")
        return a.classification(*(a.real(trap["id"], "medium", evidence=[quote], note=_NOTE) for trap in traps))
    role = prompt.task.partition("\n")[0]
    if prompt.kind == "risks":
        evidence = [_quote(prompt)]
        return a.risks(
            *(a.risk(_sentence(role, n), mitigation=_sentence(n, role), evidence=evidence) for n in range(4))
        )
    if prompt.kind == "debate":
        row = a.listed(prompt, "row")[0]["row"]
        change = {"row": row, "action": "rate", "reason": _NOTE, "severity": "medium", "likelihood": "high"}
        return a.result("debate", changes=[change], risks=[])
    return a.script()(prompt)


def for_peer(prompt: Prompt) -> object:
    """The same findings in the format of the `antemortem` package."""
    path = re.search(r'<file path="([^"]+)"', prompt.task)
    assert path
    ids = [f"t{number}" for number in range(1, 7)]
    if "<first_pass>" in prompt.task:
        return {"critic_results": [{"finding_id": key, "status": "CONFIRMED"} for key in ids]}
    common = {"label": "REAL", "citation": f"{path[1]}:1", "note": _NOTE, "severity": "medium", "remediation": a.REMEDY}
    return {"classifications": [{"id": key, **common} for key in ids]}


def either(prompt: Prompt) -> object:
    return realistic(prompt) if "\nAnswer kind: " in prompt.task else for_peer(prompt)
