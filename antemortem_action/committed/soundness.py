"""What is wrong in a saved report itself, and what it lacks for the gate. Each is one sentence."""

from collections import Counter
from collections.abc import Iterator, Sequence

from antemortem_action.errors import named
from antemortem_action.evidence.prepared import PreparedPlan
from antemortem_action.gate.decision import decide
from antemortem_action.gate.report import DocumentReport
from antemortem_action.plan.model import Trap
from antemortem_action.policy.model import Policy
from antemortem_action.risks.register import verdict


def edited_conclusions(report: DocumentReport) -> Iterator[str]:
    """The report is judged with the guards that it was written with, since the plan may have gained others."""
    if report.decision and report.decision != (computed := decide(report)[0]):
        yield f"It says {report.decision}, but its findings give {computed}."
    if panel := report.premortem:
        everyone = all(analyst.verdict for analyst in panel.analysts)
        if panel.verdict != (found := verdict(report.risk_register, everyone_answered=everyone)):
            yield f"It says that the pre-mortem's verdict is {panel.verdict}, but its register gives {found}."


def mislabelled(report: DocumentReport, traps: Sequence[Trap]) -> Iterator[str]:
    known = {trap.id.casefold() for trap in traps}
    labelled = {finding.id.casefold() for finding in report.classifications}
    if missing := [trap.id for trap in traps if trap.id.casefold() not in labelled]:
        yield f"It has no label for {named(missing)}."
    if unknown := [finding.id for finding in report.classifications if finding.id.casefold() not in known]:
        yield f"It labels {named(unknown)}, and the plan has no such trap."
    if repeated := [key for key, times in Counter(item.id.casefold() for item in report.items).items() if times > 1]:
        yield f"It has {named(repeated)} more than once."


def unfinished(report: DocumentReport) -> Iterator[str]:
    for cause in dict.fromkeys(gap.cause for gap in report.gaps):
        yield f"Its run was not finished. {cause}"
    if unverified := [item.id for item in report.items if item.unverified]:
        yield f"The evidence for {named(unverified)} was never verified."
    reviewable = any(finding.is_risk and not finding.carried and not finding.unverified for finding in report.findings)
    if report.run_metadata.critic and reviewable and not report.critic_results:
        yield "It says that the critic ran, and has no result of the critic."


def unsupported(report: DocumentReport) -> Iterator[str]:
    """A carried risk may have lost its lines. Nothing else is labelled without any."""
    bare = [
        finding.id
        for finding in report.findings
        if finding.label != "UNRESOLVED"
        and not (finding.evidence or finding.unverified or (finding.carried and finding.is_risk))
    ]
    if bare:
        yield f"It labels {named(bare)} without evidence."


def lighter(report: DocumentReport, reading: PreparedPlan, policy: Policy, unseen: Sequence[str]) -> Iterator[str]:
    """How the run did less than the gate does. `unseen` are the files that only the gate would send."""
    if policy.premortem.enabled:
        yield from _lighter_premortem(report, reading)
    if policy.critic and not report.run_metadata.critic:
        yield "It was made without the critic, which policy asks for."
    if policy.follow and report.needed_files:
        yield "It was made without reading the further files that the model asked for, which policy asks for."
    if cut := [line.path for line in report.receipt if line.origin == "mentioned" and line.path in unseen]:
        yield f"It was made without {named(cut)}, which the plan mentions and the gate would send."


def _lighter_premortem(report: DocumentReport, reading: PreparedPlan) -> Iterator[str]:
    panel, settings = report.premortem, reading.settings
    if panel is None:
        yield "It has no pre-mortem, which policy asks for."
        return
    seated = {(analyst.name, analyst.perspective) for analyst in panel.analysts}
    answered = len({analyst.name for analyst in panel.analysts if analyst.verdict})
    if absent := [judge.name for judge in settings.judges if (judge.name, judge.perspective) not in seated]:
        yield f"Its pre-mortem lacks analysts that the gate asks for: {named(absent)}."
    elif answered < settings.threshold:
        yield f"Its pre-mortem has answers from {answered} analysts, and the gate asks for {settings.threshold}."
    if panel.rounds_allowed < settings.rounds:
        yield f"Its pre-mortem allowed {panel.rounds_allowed} rounds of debate; the gate allows {settings.rounds}."
