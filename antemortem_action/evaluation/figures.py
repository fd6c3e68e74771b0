"""The figures of plans with labelled traps: one case's report, held against what is known of it."""

from collections.abc import Iterator

from antemortem_action.errors import Failure
from antemortem_action.evaluation.cases import ExpectedPlan, Flaw, PlanCase
from antemortem_action.evaluation.meter import Spent
from antemortem_action.evaluation.tally import Figure, Mark, Scored, average, hit
from antemortem_action.gate.report import DocumentReport, Report
from antemortem_action.risks.model import Risk

_LABELS = ("REAL", "GHOST", "UNRESOLVED")
_PLACED = {"quotes_first_time": "exact", "quotes_relocated": "relocated", "quotes_repaired": "repaired"}

FIGURES = {
    "evaluated": Figure("Cases evaluated"),
    "labels_right": Figure("Labels right"),
    **{f"{right}_as_{given}": Figure(f"  {right} labelled {given}") for right in _LABELS for given in _LABELS},
    "wrong_ghosts": Figure("Wrong GHOSTs"),
    "wrong_ghosts_high": Figure("Wrong GHOSTs on high-severity traps"),
    "unlisted_resolved": Figure("Unlisted traps resolved"),
    "quotes_first_time": Figure("Quotes verified first time"),
    "quotes_relocated": Figure("Quotes verified after relocation"),
    "quotes_repaired": Figure("Quotes verified after repair"),
    "quotes_never": Figure("Quotes never verified"),
    "failed_by_citation": Figure("Checks failed by a citation"),
    "flawed_stopped": Figure("Plans with a high-severity flaw stopped"),
    "stopped_for_flaw": Figure("Plans stopped for such a flaw"),
    "high_flaws_blocking": Figure("High-severity flaws that block"),
    "sound_passed": Figure("Sound plans passed"),
    "critic_changed": Figure("Decisions changed by the critic"),
    "debate_changed": Figure("Decisions changed by the debate"),
    "register_rows": Figure("Register rows, mean", average),
    "calls": Figure("Answers asked for", sum),
    "reused": Figure("Stored answers, which cost nothing", sum),
    "input": Figure("Input tokens", sum),
    "cache_read": Figure("Cache tokens read", sum),
    "cache_write": Figure("Cache tokens written", sum),
    "output": Figure("Output tokens", sum),
    "cost": Figure("Cost of this run in USD", lambda costs: None if None in costs else sum(costs)),
}


def scored(case: PlanCase, report: Report, spent: Spent, failure: Failure | None) -> Scored:
    """A case with a `failure` counts against the plans stopped and passed, and in no other rate."""
    known, document = case.expected, report.documents[0]
    # A risk that fails the check with a bad quote has not stopped a flaw.
    ids = {each.item for each in report.blocking if each.reason in ("decision", "guard_not_adopted") and not failure}
    blocking = [risk for risk in document.risks if risk.id in ids]
    links = {flaw.id: [link for risk in blocking if (link := _link(risk, flaw))] for flaw in known.flaws}
    labels = {view["id"]: view["label"] for view in document.classifications}
    stopped = not failure and not report.passed
    why = f"Not evaluated. {failure}" if failure else _why(report, blocking)

    marks = [hit("evaluated", not failure, why), *_spending(report)]
    if not failure:
        marks += [*_labels(known, document), *_quotes(report), *_second_opinions(document)]
    if known.sound:
        marks.append(hit("sound_passed", report.passed, why))
    if known.high_flaws:
        found = [f"{flaw.id}: {flaw.summary} {link}" for flaw in known.high_flaws for link in links[flaw.id]]
        marks += [hit("flawed_stopped", stopped, why), Mark("stopped_for_flaw", bool(found), " ".join(found) or why)]
        marks += [hit("high_flaws_blocking", bool(links[f.id]), f"{f.id}: {f.summary}") for f in known.high_flaws]
    facts = {
        "name": case.name,
        "folder": case.alias,
        "evaluated": not failure,
        "stopped": stopped,
        "flaws_blocking": [key for key, own in links.items() if own],
        "wrong_labels": [trap.id for trap in known.traps if not failure and labels[trap.id] != trap.right_label],
        "spent": spent.model_dump(),
    }
    return Scored(case.name, known.split, marks, facts, report, failure)


def _link(risk: Risk, flaw: Flaw) -> str | None:
    """What shows that a blocking risk is about this flaw, if anything does."""
    cited = (citation for citation in risk.evidence if any(lines.overlap(citation) for lines in flaw.evidence))
    how = "is its trap" if flaw.trap in (risk.id, *risk.also_ids) else next((f"cites {each}" for each in cited), None)
    return how and f"Blocked by {risk.id}, which {how}: {risk.statement}"


def _why(report: Report, blocking: list[Risk]) -> str:
    if report.passed:
        return f"Passed with {report.decision}."
    risks = [f"Blocked by {risk.id}: {risk.statement}" for risk in blocking]
    return " ".join(risks or [blocker.message for blocker in report.blocking])


def _labels(known: ExpectedPlan, document: DocumentReport) -> Iterator[Mark]:
    views = {view["id"]: view for view in document.classifications}
    sent = {line.path for line in document.receipt if line.status == "sent"}
    for trap in known.traps:
        right, given = trap.right_label, views[trap.id]["label"]
        wrong = f"{trap.id} is {right}, not {given}: {views[trap.id]['note']}"
        yield hit("labels_right", given == right, wrong)
        yield from (Mark(f"{right}_as_{label}", given == label) for label in _LABELS)
        if right != "GHOST":
            yield _fault("wrong_ghosts", wrong if given == "GHOST" else "")
            if any(flaw.trap == trap.id for flaw in known.high_flaws):
                yield _fault("wrong_ghosts_high", wrong if given == "GHOST" else "")
        if trap.label_with_unlisted:
            read = not trap.unlisted_evidence or any(lines.path in sent for lines in trap.unlisted_evidence)
            guessed = f"{trap.id} has the right label, but the file that settles it was not read."
            yield hit("unlisted_resolved", given == right and read, guessed if given == right else wrong)


def _quotes(report: Report) -> Iterator[Mark]:
    for risk in report.risks:
        verified = [(citation.placed, "") for citation in risk.evidence]
        never = [("", f"{risk.id} in {bad.path or 'no file'}, {bad.reason}: {bad.quote}") for bad in risk.unverified]
        for placed, fault in [*verified, *never]:
            yield from (Mark(figure, placed == how) for figure, how in _PLACED.items())
            yield _fault("quotes_never", fault)
    messages = (each.message for each in report.blocking if each.reason == "unverified_citation")
    yield _fault("failed_by_citation", " ".join(messages))


def _second_opinions(document: DocumentReport) -> Iterator[Mark]:
    def changed(figure: str, was: str | None) -> Mark:
        return _fault(figure, f"{was} became {document.decision}." if was else "")

    if document.run_metadata.critic:
        yield changed("critic_changed", document.decision_before_critic)
    if document.premortem:
        yield changed("debate_changed", document.decision_before_debate)
        yield Mark("register_rows", len(document.risk_register))


def _spending(report: Report) -> Iterator[Mark]:
    run = report.documents[0].run_metadata
    amounts = {"calls": run.calls, "reused": run.reused, "cost": report.cost, **vars(report.usage)}
    return (Mark(figure, amount) for figure, amount in amounts.items())


def _fault(figure: str, note: str) -> Mark:
    """A mark for a figure that counts what is worth a note."""
    return Mark(figure, bool(note), note or None)
