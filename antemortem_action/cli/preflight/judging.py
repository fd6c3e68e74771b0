"""What the agent is given to judge: recon's requests, or the context of a review."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from antemortem_action import limits
from antemortem_action.cli.asking import pending, running
from antemortem_action.cli.options import AskFlags
from antemortem_action.cli.preflight.position import CONTEXT, position
from antemortem_action.cli.preflight.replies import PREFLIGHT, RUN, listed, step
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Reply
from antemortem_action.errors import ContentError, Exit
from antemortem_action.local.agent import AgentModel, Pending
from antemortem_action.local.files import ignored_folder, write_atomic
from antemortem_action.pipeline import Options
from antemortem_action.policy.patterns import matcher
from antemortem_action.preflight.session import Session
from antemortem_action.preflight.stages.commands import DOCS, undecided
from antemortem_action.preflight.stages.plans import recon
from antemortem_action.preflight.stages.review import Review
from antemortem_action.preflight.units import Units

SUBMIT = f"{PREFLIGHT} submit"

_TASKS = {
    "review": "Read every unit for bugs and for departures from the intent, and check each guard against the code.",
    "both": "Read every unit for bugs and for departures from the intent, and check each guard against the code. "
    "Then read the documentation that the change affects, and report under `docs` what is now wrong or missing.",
    "docs": "Read the documentation that this change affects, and report what is now wrong or missing.",
}
_FORMS = {
    "findings": '{"severity": "high|medium|low", "path", "quote", "message"}; or "unit", if that has no text',
    "docs": "findings about the documentation, in the same form",
    "skips": "for a stage with no command: why the repository has none. If it has one, set it under [preflight]",
    "guards": '{"id", "status": "present", "path", "quote"}, or "missing", or "deferred" with a "reason"',
    "resolutions": '{"id", "status": "fixed|accepted", "reason"}, for each open finding',
}
_DOCS_LISTED = 200
# The single steps take no flags, and always ask the agent.
_AGENT = AskFlags(
    provider="agent",
    model=None,
    base_url=None,
    max_tokens=None,
    effort=None,
    fresh=False,
    max_cost=None,
    max_run_cost=None,
    timeout=limits.DEFAULT_TIMEOUT,
    store=None,
)


def submission_file(project: Project) -> Path:
    return ignored_folder(project.state_folder(None) / "preflight") / "submission.json"


def read_submission(file: Path) -> bytes:
    try:
        with click.open_file(file, "rb") as opened:
            data: bytes = opened.read(limits.DOCUMENT_BYTES + 1)
    except OSError as error:
        cause = f"{file} cannot be read: {error.strerror}."
        raise ContentError(cause, "Fetch the context, and write your review there.", command=CONTEXT) from error
    if len(data) > limits.DOCUMENT_BYTES:
        raise ContentError("The submission is over the limit of 1 MB.", "Shorten it.")
    return data


def settle_recon(project: Project, session: Session, flags: AskFlags = _AGENT) -> Reply | None:
    """Run the gate if it is due. The reply says what holds the run up, if anything does."""
    if session.run.state != "RECON":
        return None
    again = session.run.command
    branch = project.branch(session.run.base)[0] if session.run.base else None
    with running(project, flags, Options.of(session.policy), branch) as run:
        if not run.model.available and not flags["provider"]:
            agent = AgentModel(project.state_folder(flags["store"]) / "requests")
            run = replace(run, connect=lambda: agent)
        if not isinstance(run.model, AgentModel):
            # The agent has to read this diff for the docs stage, so one that is too large is refused before it costs.
            Units(session)
        blockers = recon(session, run, accept_command=f"{again or RUN} --accept")
    if requests := pending(run):
        return _awaiting(project, session, requests)
    if not blockers:
        return None
    then = step(again or CONTEXT, "Do what each blocker's fix says, and commit. Adding guards needs no new analysis.")
    return position(session, blocking=[each.model_dump(mode="json") for each in blockers], then=then)


def _awaiting(project: Project, session: Session, requests: Sequence[Pending]) -> Reply:
    """The gate's requests. Under `preflight run` the review comes with them, which saves the agent a command."""
    files = [each.as_data() for each in requests]
    lines, data = listed("Requests", [each["request"] for each in files]), dict[str, Any](requests=files)
    instruction = "Answer each request file: it says what to read, and where to write the JSON."
    if session.run.command and not submission_file(project).exists() and (review := Review(session)).is_due():
        result = review_context(project, session, review, lines, data, f"{instruction} Then review the change. ")
    else:
        result = position(session, lines, data, then=step(session.run.command or SUBMIT, instruction))
    return replace(result, state="AWAITING_ANSWERS", exit_code=Exit.OUT_OF_ORDER)


def open_review(session: Session) -> Review | None:
    """The review that is due, once those that still hold have been passed."""
    if session.stage not in ("review", "docs"):
        return None
    review = Review(session)
    session.notices += [f"The {stage} stage still holds: no unit has changed." for stage in review.carry()]
    return review if session.stage in ("review", "docs") else None


def review_context(
    project: Project,
    session: Session,
    review: Review,
    above: Sequence[str] = (),
    more: Mapping[str, Any] | None = None,
    first: str = "",
) -> Reply:
    """The change in units, and a template for the answer. Under `preflight run`, it covers both stages.

    `above`, `more` and `first` are further lines, data and instructions for the same reply.
    """
    run, file, stage = session.run, submission_file(project), "docs" if session.stage == "docs" else "review"
    stages = ["review", "docs"] if run.command and stage == "review" else [stage]
    guards = review.promises(stage)
    units = [
        {"id": name, "path": unit.path, "change": unit.change, "withheld": unit.withheld, "diff": unit.text}
        | {"seen": unit.digest in run.seen}
        for name, unit in review.units.by_id.items()
    ]
    template: dict[str, Any] = {
        "manifest": review.manifest(stage),
        "examined": "all",
        "findings": [],
        "guards": [{"id": each.id, "status": "", "path": "", "quote": ""} for each in guards],
        "resolutions": [{"id": each.id, "status": "", "reason": ""} for each in run.unresolved(*stages)],
    }
    if len(stages) > 1:
        template["docs"] = []
    if run.command and (unset := undecided(session)):
        template["skips"] = dict.fromkeys(unset, "")
    forms = {name: form for name, form in _FORMS.items() if name in template}
    docs = list(filter(matcher(DOCS), review.units.reader.snapshot.paths()))[:_DOCS_LISTED] if "docs" in stages else []
    lines = [
        *above,
        f"Intent: {run.intent}",
        *(line for unit in units for line in ("", _heading(unit), str(unit["diff"]))),
        "",
        *listed("Guards to check", [f"{each.id}: {each.guard} (against: {each.risk})" for each in guards]),
        *listed("Some of the documentation", docs),
        f"Template: {json.dumps(template)}",
        *(f"  {name}: {form}" for name, form in forms.items()),
    ]
    copy = file.with_name("context.txt")
    task = _TASKS["both" if len(stages) > 1 else stage]
    then = step(run.command or SUBMIT, f"{first}{task} Write the template, filled in, to {file}.")
    data = {
        **(more or {}),
        "units": units,
        "guards": [each.model_dump() for each in guards],
        "docs": docs,
        "manifest": template["manifest"],
        "template": template,
        "forms": forms,
        "context_file": str(copy),
        "submission_file": str(file),
    }
    result = position(session, lines, data, then=then)
    write_atomic(copy, result.text())
    return result


def _heading(unit: dict[str, Any]) -> str:
    remarks = [unit["change"], unit["withheld"] and f"not shown: {unit['withheld']}", unit["seen"] and "seen before"]
    return f"== {unit['id']} {unit['path']} ({'; '.join(filter(None, remarks))})"
