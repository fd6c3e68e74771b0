"""Scripted answers for any plan of the workbench, with the sizes and habits of real ones."""

import hashlib
import json
import re

from tests.support import answers as a
from tests.support.fake_model.server import Prompt

# Characters of an answer, by kind: the means of real answers in the evaluation, but for the last two.
SIZES = {"classification": 3000, "risks": 2200, "merge": 450, "debate": 1500, "review": 2500}
SIZES |= {"critique": 1100, "revision": 1100}
LOOKUP_SIZE = 320
RISKS_AN_ANALYST = 3
# The kinds of call that take one turn of lookups before they answer. A turn is one search and one read, which
# together find about 21 KB, as real ones do.
LOOKS_UP = ("classification", "risks", "review")
LINES_READ = 330

NOTE = "The caller reaches this branch with the old value, so the new step runs on state that was never set up. " * 2


def sized(answer: object, characters: int) -> str:
    return json.dumps(answer).ljust(characters)


def quote(prompt: Prompt, tag: str = "file", marker: str = "") -> dict[str, object]:
    """The first line with a long word in a file that the request shows. With `marker`, one that the diff marks so."""
    for block in re.finditer(rf'^<{tag} path=("[^"]*").*>\n((?:[^<\n].*\n)*)', prompt.text, re.MULTILINE):
        if line := re.search(rf"^{marker}(\d+)\|(.*[a-z]{{8}}.*)$", block[2], re.MULTILINE):
            return {"path": json.loads(block[1]), "quote": line[2], "line": int(line[1])}
    raise AssertionError("The request shows nothing to quote.")


def _sentence(*seed: object) -> str:
    """About 150 characters that resemble no other sentence, so that no two risks merge by themselves."""
    digits = hashlib.sha512(repr(seed).encode()).hexdigest().translate(str.maketrans("0123456789", "ghijklmnop"))
    return " ".join(re.findall(".{6}", digits)) + "."


def own_risks(prompt: Prompt) -> list[tuple[str, str]]:
    """The statement and the fix of each risk that this request's analyst raises."""
    role = re.search(r'\{"name":.*\}', prompt.task)[0]
    return [(_sentence(role, number), _sentence(number, role)) for number in range(RISKS_AN_ANALYST)]


def labels(prompt: Prompt, traps: list[dict]) -> list[dict]:
    """The first two traps are real and medium, and the rest are GHOSTs."""
    shared = {"evidence": [quote(prompt)], "note": NOTE}
    real = {"t1": "medium", "t2": "medium"}
    return [
        a.real(key, real[key], **shared) if key in real else a.ghost(key, **shared)
        for key in (trap["id"] for trap in traps)
    ]


def answer(prompt: Prompt) -> str:
    """An answer at once."""
    if prompt.kind == "classification":
        given = a.answer(*labels(prompt, a.asked(prompt)))
    elif prompt.kind == "risks":
        evidence = [quote(prompt)]
        given = a.risks(*(a.risk(risk, remediation=fix, evidence=evidence) for risk, fix in own_risks(prompt)))
    elif prompt.kind == "review":
        added = [quote(prompt, "diff", r"\+")]
        given = a.answer(*(a.ghost(each["id"], added, note=NOTE) for each in a.asked(prompt)))
    else:
        given = a.script()(prompt)
    return sized(given, SIZES[prompt.kind])


def after_lookups(prompt: Prompt) -> object:
    """As `answer`, but each of `LOOKS_UP` first searches, and reads from a file that the plan does not name."""
    if not is_lookup(prompt):
        return answer(prompt)
    read = {"path": "lib/argparse.py", "start": 1, "end": LINES_READ}
    return sized(a.look_up({"search": "raise ValueError("}, read), LOOKUP_SIZE)


def is_lookup(prompt: Prompt) -> bool:
    """Whether `after_lookups` answers this request with lookups."""
    return prompt.kind in LOOKS_UP and "# Your lookups" not in prompt.text
