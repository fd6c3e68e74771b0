"""The `guards` call: whether the author's own words prevent a high risk."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from antemortem_action.analysis import prompts
from antemortem_action.analysis.ask import Asker
from antemortem_action.analysis.material import Material, cited_paths
from antemortem_action.analysis.task import Task
from antemortem_action.plan.model import GuardLine
from antemortem_action.risks.finding import Finding
from antemortem_action.risks.guards import Matching, answered, guard_of
from antemortem_action.risks.model import Risk

# Each stray line is listed under each open risk. A risk whose line is past this stays open, with a guard to paste.
_MOST_PAIRS = 1000


def judged(asker: Asker, material: Material, risks: Sequence[Risk], matching: Matching) -> list[Risk]:
    """The risks with their guards. A stray line that turns out to answer one is taken out of `matching.strays`.

    A line whose id matches nothing may come from another run's wording of a risk, so it is put to every open one.
    """
    open_risks = [risk for risk in risks if risk.grave and risk.id not in matching.answers]
    strays = matching.strays[: _MOST_PAIRS // max(len(open_risks), 1)]
    lines = {risk.id: [*matching.unjudged.get(risk.id, []), *strays] for risk in open_risks}
    asked = [risk for risk in open_risks if lines[risk.id]]
    answers, refusals = dict(matching.answers), {}
    for key, finding in (_ask(asker, material, asked, lines) if asked else {}).items():
        own = matching.unjudged.get(key, [])
        if line := _accepted(finding, lines[key], own):
            answers[key] = line
        elif own:
            refusals[key] = {"refused_guard": guard_of(own[0]), "refusal": finding.note}
    matching.strays = [line for line in matching.strays if line not in answers.values()]
    return [risk.model_copy(update=refusals.get(risk.id)) for risk in answered(risks, answers)]


def _ask(
    asker: Asker, material: Material, asked: Sequence[Risk], lines: Mapping[str, Sequence[GuardLine]]
) -> dict[str, Finding]:
    """Lines go by their place in the request, so that an answer outlives an edit that moves them."""
    written = list(dict.fromkeys(_written(line) for own in lines.values() for line in own))
    path = next(iter(material.plans), "plan.md")

    def listed(line: GuardLine) -> dict[str, object]:
        return {"path": path, "line": written.index(_written(line)) + 1, "quote": _written(line), "waiver": line.waiver}

    risks = prompts.listing(prompts.described(risk) | {"lines": list(map(listed, lines[risk.id]))} for risk in asked)
    text = "\n".join(written)
    task = Task(
        "guards",
        "guards",
        prompts.fill("guards", risks=risks),
        replace(material.without_files(), identity="", plans={path: text}, steps=text),
        {risk.id: risk.statement for risk in asked},
        needs_quote=("GHOST",),
        cited=cited_paths(asked),
    )
    return asker.ask(task).about


def _accepted(finding: Finding, lines: Sequence[GuardLine], own: Sequence[GuardLine]) -> GuardLine | None:
    """The line that a GHOST quotes. If it quotes only the code that a guard acts on, it means the risk's own line."""
    if finding.label != "GHOST" or finding.fault:
        return None
    quoted = [citation.snippet for citation in finding.evidence if citation.revision == "plan"]
    if not quoted:
        return own[0] if own else None
    return next((line for line in lines if _written(line).startswith(quoted[0].removesuffix("…"))), None)


def _written(line: GuardLine) -> str:
    return " ".join(f"{line.id}: {line.text}".removeprefix(": ").split())
