"""A small repository, plans about it, and scripted answers. They prove plumbing, never judgement.

with ModelServer(script(classification=classification(real("t1"), ghost("t2")))) as server: ...
"""

import json
import re

SOURCE = """\
import threading

LOCK = threading.Lock()


def ratio(total, count):
    return total / count


def record(totals, key, amount):
    with LOCK:
        totals[key] = totals.get(key, 0) + amount
"""
DIVISION = {"path": "app.py", "quote": "return total / count", "line": 7}
LOCKING = {"path": "app.py", "quote": "with LOCK:", "line": 11}
INVENTED = {"path": "app.py", "quote": "return total // max(count, 1)", "line": 7}

SPEC = "Call `ratio` for every key in the nightly summary, also for keys without events."
TRAPS = ("A key without events divides by zero.", "Two writers lose an update to the totals.")
REMEDY = "Return zero from ratio when count is zero."


def plan(spec=SPEC, traps=TRAPS, files=("app.py",), guards=(), waivers=(), frontmatter=""):
    """`guards` and `waivers` are lines such as "t1: check the count first"."""
    parts = [f"---\n{frontmatter}\n---"] if frontmatter else []
    parts += ["# Nightly summary", "## 1. The change", spec, "## 2. Traps hypothesized (pre-recon)"]
    parts += ["| # | trap |\n|---|---|\n" + "\n".join(f"| {n} | {trap} |" for n, trap in enumerate(traps, 1))]
    parts += ["## 3. Recon protocol", "- **Files handed to the model:**\n" + "\n".join(f"  - `{f}`" for f in files)]
    for heading, lines in (("Guards", guards), ("Accepted risks", waivers)):
        parts += [f"## {heading}", "\n".join(f"- {line}" for line in lines)] if lines else []
    return "\n\n".join(parts) + "\n"


def result(kind, **fields):
    return {"result": {"kind": kind, **fields}}


def real(id, severity="high", remediation=REMEDY, evidence=(DIVISION,), **more):
    note = "Nothing checks the count."
    fields = {"label": "REAL", "note": note, "severity": severity, "remediation": remediation}
    return {"id": id, "evidence": list(evidence), **fields, **more}


def ghost(id, evidence=(LOCKING,), **more):
    return {"id": id, "evidence": list(evidence), "label": "GHOST", "note": "The code handles it.", **more}


def unresolved(id, severity="medium"):
    return {"id": id, "evidence": [], "label": "UNRESOLVED", "note": "Not in these files.", "severity": severity}


def new_trap(hypothesis="The summary blocks writers while it runs.", **more):
    return real("", **{"evidence": (LOCKING,), **more}) | {"label": "NEW", "hypothesis": hypothesis}


def classification(*labels, new_traps=(), **more):
    return result("classification", classifications=list(labels), new_traps=list(new_traps), **more)


def risk(failure_mode="The summary job dies on its first idle key.", severity="medium", likelihood="medium", **more):
    fields = {"mitigation": "Skip idle keys in the summary.", "evidence": [], **more}
    return {"failure_mode": failure_mode, "severity": severity, "likelihood": likelihood, **fields}


def risks(*found):
    return result("risks", risks=list(found))


def listed(prompt, key="id"):
    """The JSON lines of a request's task that have this key."""
    items = map(json.loads, re.findall(r'^\{".*\}$', prompt.task, re.MULTILINE))
    return [item for item in items if key in item]


def all_ghosts(prompt):
    """GHOST for every trap that is asked about, quoting the longest line of the first file. It fits any plan."""
    path, body = re.search(r'^<file path=(".*")>\n((?:.*\n)*?)</file>', prompt.text, re.MULTILINE).groups()
    number, line = max(re.findall(r"^(\d+)\|(.*)$", body, re.MULTILINE), key=lambda pair: len(pair[1]))
    quote = {"path": json.loads(path), "quote": line, "line": int(number)}
    return classification(*(ghost(trap["id"], [quote]) for trap in listed(prompt, "trap")))


SOUND = {
    "classification": all_ghosts,
    "risks": risks(risk(severity="low")),
    "debate": result("debate", changes=[], risks=[]),
    "critique": lambda prompt: result(
        "critique", reviews=[{"id": item["id"], "status": "CONFIRMED"} for item in listed(prompt)]
    ),
    "guard_matches": result("guard_matches", matches=[]),
    "guards_kept": lambda prompt: result(
        "guards_kept", guards=[{"id": item["id"], "status": "unknown"} for item in listed(prompt)]
    ),
}

STOPPED = classification(real("t1", remediation=""), ghost("t2"))
NEEDS_GUARD = classification(real("t1"), ghost("t2"))
INVENTS = classification(ghost("t1", [INVENTED]), ghost("t2"))


def script(**by_kind):
    """A function for ModelServer. Each value is an answer or a function of the prompt; the rest find the plan sound."""

    def answer(prompt):
        given = {**SOUND, **by_kind}[prompt.kind]
        return given(prompt) if callable(given) else given

    return answer
