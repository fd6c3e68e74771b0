"""How one risk is described."""

import textwrap
from collections.abc import Iterator
from typing import Literal

from antemortem_action.digest import digest
from antemortem_action.evidence.citation import Citation, of_code
from antemortem_action.gate.report import DocumentReport, ReturnedGhost, TaskResult
from antemortem_action.plan.places import DESCRIPTION
from antemortem_action.render.outline import Entry, Line, Place, Tone
from antemortem_action.render.text import clip, printable
from antemortem_action.risks.model import Risk

Status = Literal["blocks", "waived", "promised", "fixed", "note", "ruled out"]

_TONES: dict[Status, Tone] = {"blocks": "bad", "waived": "warn", "note": "plain"}
_QUOTED_LINES = 6
_OUTPUT_LINES = 15
_QUOTE = {"head": "Code", "base": "Before the change", "plan": "Plan"}
_UNSETTLED = {"NOT_YET": "Not in the code yet", "UNRESOLVED": "The review found no code that prevents it"}


def status(risk: Risk) -> Status:
    """The word for a risk that does not block. One that could not be settled is a note."""
    if risk.stands:
        return "waived" if risk.waived else "promised" if risk.resolution else "note"
    if risk.closed:
        return "fixed" if risk.closed.how == "amended" else "ruled out"
    if risk.label == "GHOST":
        return "note" if risk.unverified else "ruled out"
    if risk.review and risk.review.label == "GHOST":
        return "fixed" if (risk.review.in_diff or risk.origin == "review") and not was_argued(risk) else "ruled out"
    return "note"


def was_argued(risk: Risk) -> bool:
    """Whether it is a dispute that has closed the risk."""
    return bool(risk.dispute and risk.dispute.closed and not risk.stands)


def risk_entry(risk: Risk, plan: DocumentReport | None, *, blocks: bool = False, labels: bool = False) -> Entry:
    """What happens, the quoted lines, and the fix or the answer. With `labels`, the analysis's own terms too."""
    word = "blocks" if blocks else status(risk)
    label = risk.sub_label if plan and plan.enhanced and risk.sub_label else risk.label
    tags: list[str] = [word, risk.severity] if word in ("note", "waived", "promised") else [word]
    tags = ["high"] if word == "note" and risk.is_open_high else tags
    lines = [*_evidence(risk), *_grounds(risk), *_answer(risk), *(_history(risk, plan) if labels else ())]
    tone = "bad" if tags == ["high"] else _TONES.get(word, "good")
    place = place_in_plan(risk, plan)
    return Entry(risk.statement, risk.id, place, [label, *tags] if labels else tags, lines, tone, anchor(risk, plan))


def anchor(risk: Risk, plan: DocumentReport | None) -> str:
    return f"risk-{digest(plan and plan.path, risk.id)[:12]}"


def place_in_plan(risk: Risk, plan: DocumentReport | None) -> Place | None:
    """The risk's trap, the step that it quotes, or its guard. Failing those, the plan's file, if the head has one."""
    if not plan or plan.state == "gone" or plan.path == DESCRIPTION:
        return None
    file = plan.guards_path or plan.path
    places = [Place(trap.path or file, trap.line) for trap in plan.traps if trap.id == risk.id]
    places += [Place.of(citation) for citation in risk.evidence if citation.revision == "plan"]
    if risk.guard and risk.guard.line:
        places.append(Place(risk.guard.path or file, risk.guard.line))
    return places[0] if places else Place(file)


def excerpt(quote: Citation | None) -> list[str]:
    """The quoted lines, without their common indent. Code is cut to a few, and a plan's sentences stay whole."""
    lines = textwrap.dedent(printable(quote.snippet)).rstrip().split("\n") if quote else []
    if quote and quote.revision == "plan":
        return lines
    return [clip(line, 200) for line in lines[:_QUOTED_LINES]] + (["…"] if lines[_QUOTED_LINES:] else [])


def task_entry(task: TaskResult) -> Entry:
    """A line of the checklist. It links to the code that was quoted, or else to the task."""
    place = next(map(Place.of, of_code(task.evidence)), Place(task.path, task.line))
    name = str(place).rpartition("/")[2]
    if task.state == "done":
        return Entry(task.text, name, place, ["done"], tone="good")
    text = f"{task.text} ({task.note})" if task.note and task.state != "missing" else task.text
    tags = ["not checked" if task.state == "unchecked" else task.state]
    return Entry(text, name, place, tags, tone="bad" if task.state == "missing" else "plain")


def ghost_entry(ghost: ReturnedGhost) -> Entry:
    now = Place(ghost.path, ghost.line)
    lines = [Line("Why it was ruled out", ghost.note)] if ghost.note else []
    lines.append(Line("Risk", f"{ghost.finding} of `{ghost.document}`"))
    tags = ["changed" if ghost.line else "deleted"]
    return Entry(ghost.hypothesis, str(now), now if ghost.line else None, tags, lines, "warn")


def _evidence(risk: Risk) -> Iterator[Line]:
    note, citations = risk.deciding
    if note:
        yield Line("Why", note, extra=not risk.in_code)
    for number, citation in enumerate(citations):
        yield Line(_QUOTE[citation.revision], quote=citation, extra=number > 0)
    for quote in risk.unverified:
        claim = f"`{quote.quote}`, claimed in `{quote.path}`: " if quote.quote else ""
        yield Line("Quote NOT verified", claim + quote.reason)


def _grounds(risk: Risk) -> Iterator[Line]:
    """What a risk rests on beside its quotes: a run that fails, or the model's memory."""
    if risk.stands and (run := risk.run):
        end = run.output.split("\n")[-_OUTPUT_LINES:]
        yield Line("Shown by running", f"a test exits with {run.exit_code}.")
        yield Line("Command", block=run.command)
        yield from (Line("With the file", f"`{path}`", block=text.rstrip()) for path, text in run.files.items())
        if run.quote.strip() not in "\n".join(end):
            yield Line("It prints", block=clip(run.quote, 400))
        yield Line("End of the output", block="\n".join(clip(line, 200) for line in end))
    if risk.stands and risk.recalled:
        yield Line("Not verified", f"it rests on the model's memory of {risk.recalled}.")


def _answer(risk: Risk) -> Iterator[Line]:
    if guard := risk.guard:
        accepted = f"Waived by `{guard.by}`" if guard.by else "Waived in the plan"
        yield Line(accepted if guard.waiver else "Guard", guard.text, extra=risk.origin == "guard" and not guard.waiver)
    elif risk.stands:
        label = "Change the step to" if risk.fix_kind == "amend" and not risk.in_code else "Fix"
        yield Line(label, risk.fix if risk.fix_kind != "none" else "none is known.")
    if dispute := risk.dispute:
        yield Line(f"Disputed by `{dispute.by}`" if dispute.by else "Disputed", dispute.argument, extra=risk.stands)
        if not dispute.closed:
            yield Line("The dispute did not clear it", dispute.note or "no quote bears it out.")
    if refused := risk.refused_guard:
        yield Line(f"Line {refused.line} is no guard", risk.refusal or refused.text)
    if risk.review and risk.review.label in _UNSETTLED and risk.in_plan:
        yield Line(_UNSETTLED[risk.review.label], risk.review.note or "no detail given.", extra=not risk.due)


def _history(risk: Risk, plan: DocumentReport | None) -> Iterator[Line]:
    if risk.analysts:
        yield Line("Raised by", ", ".join(name.removesuffix(" Failure Analyst") for name in risk.raised_by), extra=True)
    for result in plan.critic_results if plan else ():
        if result.finding_id == risk.id:
            against = [f"See `{citation}`." for citation in result.counterevidence]
            yield Line("Critic", " ".join([f"{result.status.lower()}.", *result.issues, *against]), extra=True)
