"""The `guards` call: whether the author's own words prevent a high risk."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from antemortem_action.analysis import prompts
from antemortem_action.analysis.ask import Asker
from antemortem_action.analysis.draft import Draft
from antemortem_action.analysis.finding import Finding, later_claim
from antemortem_action.analysis.freshness import Today
from antemortem_action.analysis.material import Material, cited_paths
from antemortem_action.analysis.shared import Shared
from antemortem_action.analysis.task import Task
from antemortem_action.digest import digest
from antemortem_action.ledger.model import Call, Claim, Shown
from antemortem_action.plan.model import GuardLine
from antemortem_action.risks.guards import Matching, answered, guard_of
from antemortem_action.risks.match import key_of
from antemortem_action.risks.model import CLASSIFIER, Risk

# Each unmatched line is listed under each open risk. A risk whose line is past this stays open, with a guard to paste.
_MOST_PAIRS = 1000

Lines = Mapping[str, Sequence[GuardLine]]


def judged(
    shared: Shared, asker: Asker, material: Material, risks: Sequence[Risk], matching: Matching
) -> tuple[list[Risk], list[GuardLine]]:
    """The risks with their guards, and the lines that answer none of them.

    A line whose id matches nothing may come from another run's wording of a risk, so it is put to every open one.
    """
    today = Today(shared, material, Shown(method=prompts.version()), code_counts=False)
    open_risks = [risk for risk in risks if risk.is_open_high and risk.id not in matching.answers]
    unmatched = matching.unmatched[: _MOST_PAIRS // max(len(open_risks), 1)]
    lines = {risk.id: [*matching.unjudged.get(risk.id, []), *unmatched] for risk in open_risks}
    said = _verdicts(today)
    new = {risk.id: [line for line in lines[risk.id] if not _on(line, risk, said)] for risk in open_risks}
    if asked := [risk for risk in open_risks if new[risk.id] and not _accepted(risk, lines, said)]:
        shared.record(_ask(asker, today, asked, new), asker)
        said = _verdicts(today)
    answers, refusals = dict(matching.answers), {}
    for risk in open_risks:
        own = matching.unjudged.get(risk.id)
        if line := _accepted(risk, lines, said):
            answers[risk.id] = line
        elif own and (claim := _on(own[0], risk, said)):
            refusals[risk.id] = {"refused_guard": guard_of(own[0]), "refusal": claim.note}
    left = [line for line in matching.unmatched if line not in answers.values()]
    return [risk.model_copy(update=refusals.get(risk.id)) for risk in answered(risks, answers)], left


def _verdicts(today: Today) -> dict[tuple[str, str], Claim]:
    """The last claim on each pair of a risk and a line."""
    calls = today.current(today.shared.ledger.about("guard"))
    return {(claim.risk, line): claim for call in calls for claim in call.claims for line in claim.lines}


def _on(line: GuardLine, risk: Risk, said: Mapping[tuple[str, str], Claim]) -> Claim | None:
    return next(filter(None, (said.get((key_of(wording), _mark(line))) for wording in risk.wordings)), None)


def _accepted(risk: Risk, lines: Lines, said: Mapping[tuple[str, str], Claim]) -> GuardLine | None:
    return next((line for line in lines[risk.id] if (claim := _on(line, risk, said)) and claim.label == "GHOST"), None)


def _ask(asker: Asker, today: Today, asked: Sequence[Risk], lines: Lines) -> Call:
    """Lines go by their place in the request, so that an answer outlives an edit that moves them."""
    written = list(dict.fromkeys(_written(line) for risk in asked for line in lines[risk.id]))
    path, text = next(iter(today.material.plans), "plan.md"), "\n".join(written)

    def listed(line: GuardLine) -> dict[str, object]:
        return {"path": path, "line": written.index(_written(line)) + 1, "quote": _written(line), "waiver": line.waiver}

    def check(finding: Finding) -> str:
        unproven = finding.label == "GHOST" and not _quoted(finding, lines[finding.id])
        return "it does not quote the line that prevents the risk" if unproven else ""

    risks = prompts.listing(prompts.described(risk) | {"lines": list(map(listed, lines[risk.id]))} for risk in asked)
    task = Task(
        "guards",
        "guards",
        prompts.fill("guards", risks=risks),
        replace(today.material.without_files(), identity="", plans={path: text}, steps=text),
        {risk.id: risk.statement for risk in asked},
        needs_quote=("GHOST",),
        check=check,
        cited=cited_paths(asked),
    )
    found, draft = asker.ask(task).about, Draft(Call(about="guard", shown=today.shown), today.material)
    for risk in asked:
        claim = later_claim(found[risk.id], risk, CLASSIFIER, ())
        accepted = _quoted(found[risk.id], lines[risk.id]) if claim.label == "GHOST" else None
        marks = [_mark(line) for line in ([accepted] if accepted else lines[risk.id])]
        # It is about the line, so it raises nothing.
        label = "GHOST" if accepted else "UNRESOLVED"
        draft.add(claim.model_copy(update={"label": label, "lines": marks, "evidence": []}))
    return draft.finished()


def _quoted(finding: Finding, lines: Sequence[GuardLine]) -> GuardLine | None:
    quoted = [citation.snippet.removesuffix("…") for citation in finding.evidence if citation.revision == "plan"]
    return next((line for words in quoted for line in lines if _written(line).startswith(words)), None)


def _written(line: GuardLine) -> str:
    return " ".join(f"{line.id}: {line.text}".removeprefix(": ").split())


def _mark(line: GuardLine) -> str:
    return digest(key_of(line.text), line.waiver)[:10]
