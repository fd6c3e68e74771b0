"""The record of one pre-mortem, as a Markdown document."""

from collections import Counter, defaultdict
from datetime import datetime

from antemortem_action.gate import views
from antemortem_action.gate.report import DocumentReport, Premortem, Report, Turn
from antemortem_action.render import wording
from antemortem_action.render.entries import risk_entry
from antemortem_action.render.escape import Markdown
from antemortem_action.render.templating import markdown_template
from antemortem_action.risks.model import Risk

_URGENCY = (
    ("high", "Immediate Actions", "Settle these before the plan goes ahead."),
    ("medium", "Recommended Mitigations", "Plan for these."),
    ("low", "Accepted Risks", "On record; nothing has to be done."),
)


def transcript(document: DocumentReport, *, now: datetime) -> str:
    premortem, register = document.premortem, views.register(document.risks)
    rounds: dict[int, list[Turn]] = defaultdict(list)
    for turn in premortem.turns if premortem else ():
        rounds[turn.round].append(turn)
    standing = [risk for risk in register if risk.stands]
    return markdown_template("transcript.md.j2").render(
        document=document,
        premortem=premortem,
        date=Markdown(f"{now:%Y-%m-%d %H:%M:%S %Z}".strip()),
        explanation=_explanation(premortem, register) if premortem else "",
        register=[(risk, views.status(risk)) for risk in register],
        rounds=sorted(rounds.items()),
        urgencies=[
            (
                title,
                advice,
                [(risk, risk_entry(risk, document, labels=True)) for risk in standing if risk.severity == severity],
            )
            for severity, title, advice in _URGENCY
        ],
        votes=Counter(analyst.verdict for analyst in premortem.analysts) if premortem else {},
        skipped=[line for line in document.receipt if line.status != "sent"],
        sent=[line for line in document.receipt if line.status == "sent"],
        usage=wording.usage(Report(documents=[document])),
        caveat=wording.QUOTE_VERIFIED,
    )


def _explanation(premortem: Premortem, register: list[Risk]) -> str:
    high = [risk for risk in register if risk.is_open_high]
    if bare := [risk.id for risk in high if risk.fix_kind != "guard"]:
        said = f"No guard can remove these HIGH-severity risks: {', '.join(bare)}."
    elif high:
        said = f"Every HIGH-severity risk has a proposed mitigation: {', '.join(risk.id for risk in high)}."
    else:
        said = "No HIGH-severity risk stands."
    silent = [analyst.name for analyst in premortem.analysts if analyst.verdict is None]
    return said + (f" No answer came from: {', '.join(silent)}." if silent else "")
