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


def answer(*items, lookups=()):
    return {"lookups": list(lookups), "items": list(items)}


def look_up(*lookups):
    """An answer that only asks, as in `look_up({"search": "ratio("}, {"path": "app.py"})`."""
    return answer(lookups=lookups)


def item(id, label, evidence=(), **more):
    return {"id": id, "label": label, "evidence": list(evidence), **more}


def real(id, severity="high", remediation=REMEDY, evidence=(DIVISION,), **more):
    """Without a `remediation`, no fix is known."""
    fix = {"fix": remediation, "fix_kind": "guard" if remediation else "none"}
    return item(id, "REAL", evidence, note="Nothing checks the count.", severity=severity) | fix | more


def ghost(id, evidence=(LOCKING,), **more):
    return item(id, "GHOST", evidence, note="The code handles it.") | more


def unresolved(id, severity="medium"):
    return item(id, "UNRESOLVED", note="Not in these files.", severity=severity)


def new_trap(hypothesis="The summary blocks writers while it runs.", id="", **more):
    return real(id, **{"evidence": (LOCKING,), **more}) | {"label": "NEW", "statement": hypothesis}


def classification(*labels, new_traps=(), lookups=()):
    return answer(*labels, *new_traps, lookups=lookups)


def risk(statement="The summary job dies on its first idle key.", severity="medium", likelihood="medium", **more):
    """An analyst's or the review's new risk."""
    more = {"remediation": "Skip idle keys in the summary.", "evidence": (DIVISION,), **more}
    return new_trap(statement, severity=severity, likelihood=likelihood, **more)


def risks(*found):
    return answer(*found)


def step(words, path="antemortem/summary.md"):
    """A quote of the plan."""
    return {"path": path, "quote": words, "line": 0}


def listed(prompt, key="id"):
    """The JSON lines of a request's task that have this key."""
    items = map(json.loads, re.findall(r'^\{".*\}$', prompt.task, re.MULTILINE))
    return [item for item in items if key in item]


def asked(prompt):
    """The risks that a request asks about. A repair asks only about those with a fault.

    The low one that the analysts raise by default is left out of a review, which may be silent on it.
    """
    found = listed(prompt, "fault") or listed(prompt)
    lesser = {"statement": risk()["statement"], "severity": "low"}.items()
    return [each for each in found if prompt.kind != "review" or not lesser <= each.items()]


def for_each(make, *more):
    """An answer with `make(id)` for every risk that is asked about, and these further items."""
    return lambda prompt: answer(*(make(each["id"]) for each in asked(prompt)), *more)


def any_line(prompt):
    """A quote that verifies whatever the plan: the longest line of the first file, or else of the plan."""
    if found := re.search(r'^<file path=(".*")>\n((?:.*\n)*?)</file>', prompt.text, re.MULTILINE):
        number, line = max(re.findall(r"^(\d+)\|(.*)$", found[2], re.MULTILINE), key=lambda pair: len(pair[1]))
        return {"path": json.loads(found[1]), "quote": line, "line": int(number)}
    path, body = re.search(r'^<plan-\w+ path=(".*")>\n((?:.*\n)*?)</plan-', prompt.text, re.MULTILINE).groups()
    return step(max((line for line in body.splitlines() if line[:1].isalpha()), key=len), json.loads(path))


def all_ghosts(prompt):
    return answer(*(ghost(trap["id"], [any_line(prompt)]) for trap in asked(prompt)))


def unchanged(prompt):
    """A revision that changes nothing, and finds each new trap a GHOST."""
    return answer(
        *(unresolved(each["id"]) if "was" in each else ghost(each["id"], [any_line(prompt)]) for each in asked(prompt))
    )


def upheld(prompt):
    """Each risk keeps its label, on its own quotes."""
    known = {each["id"]: each for each in reversed(listed(prompt))}
    labels = {id: "GHOST" if each.get("label") == "GHOST" else "REAL" for id, each in known.items()}
    return answer(*(item(id, labels[id], each.get("evidence", ())) for id, each in known.items()))


def guards_hold(prompt):
    """The line that names a risk prevents it. A line that names another does not."""

    def judged(risk):
        own = [line for line in risk["lines"] if line["quote"].startswith(f"{risk['id']}:")]
        return ghost(risk["id"], own[:1]) if own else item(risk["id"], "REAL")

    return answer(*map(judged, listed(prompt, "lines")))


def nothing_yet(prompt):
    """A review that finds no risk's cause in the code, and nothing else."""
    waiting = {each["id"] for each in listed(prompt, "may_wait")}
    return answer(*(item(each["id"], "NOT_YET" if each["id"] in waiting else "UNRESOLVED") for each in asked(prompt)))


SOUND = {
    "classification": all_ghosts,
    "risks": lambda prompt: risks(risk(severity="low", evidence=[any_line(prompt)])),
    "merge": answer(),
    "debate": upheld,
    "critique": upheld,
    "guards": guards_hold,
    "revision": unchanged,
    "review": nothing_yet,
}

STOPPED = classification(real("t1", remediation=""), ghost("t2"))
NEEDS_GUARD = classification(real("t1"), ghost("t2"))
INVENTS = classification(ghost("t1", [INVENTED]), ghost("t2"))


def script(**by_kind):
    """A function for ModelServer. Each value is an answer or a function of the prompt; the rest find the plan sound."""

    def respond(prompt):
        given = {**SOUND, **by_kind}[prompt.kind]
        return given(prompt) if callable(given) else given

    return respond
