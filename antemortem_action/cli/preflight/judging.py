"""What the agent is given to judge: recon's requests, or the context of a review."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from antemortem_action.cli.preflight.position import CONTEXT, position
from antemortem_action.cli.preflight.replies import PREFLIGHT, listed, step
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Reply
from antemortem_action.errors import Exit
from antemortem_action.local.files import ignored_folder, write_atomic
from antemortem_action.policy.patterns import matcher
from antemortem_action.preflight.session import Session
from antemortem_action.preflight.stages.commands import DOCS
from antemortem_action.preflight.stages.plans import recon
from antemortem_action.preflight.stages.review import Review

SUBMIT = f"{PREFLIGHT} submit"

_TASKS = {
    "review": "Read every unit for bugs and for departures from the intent, and check each guard against the code.",
    "docs": "Read the documentation that this change affects, and report what is now wrong or missing.",
}
_FORMS = {
    "findings": '{"severity": "high|medium|low", "path", "quote", "message"}; or "unit", if that has no text',
    "guards": '{"id", "status": "present", "path", "quote"}, or "missing", or "deferred" with a "reason"',
    "resolutions": '{"id", "status": "fixed|accepted", "reason"}, for each open finding',
}
_DOCS_LISTED = 200


def submission_file(project: Project) -> Path:
    return ignored_folder(project.state_folder(None) / "preflight") / "submission.json"


def settle_recon(project: Project, session: Session) -> Reply | None:
    """The reply, if recon holds the run up."""
    if session.run.state != "RECON":
        return None
    report, pending = recon(session, project.tree, project.state_folder(None))
    if pending:
        files = [{name: str(path) for name, path in vars(each).items()} for each in pending]
        then = step(SUBMIT, "Answer each request file: it says what to read, and where to write the JSON.")
        asked = listed("Requests", [each["request"] for each in files])
        waiting = position(session, asked, {"requests": files}, then=then)
        return replace(waiting, state="AWAITING_ANSWERS", exit_code=Exit.OUT_OF_ORDER)
    if report.passed:
        return None
    then = step(CONTEXT, "Do what each blocker's fix says, and commit. Adding guards needs no new analysis.")
    about = {(plan.path, item.id): item.statement for plan in report.documents for item in plan.items}
    blocking = [
        each.model_dump()
        | {"message": f"{each.message} {about.get((each.document or '', each.item or ''), '')}".strip()}
        for each in report.blocking
    ]
    return position(session, blocking=blocking, then=then)


def open_review(session: Session) -> Review | None:
    """The review that is due, once those that still hold have been passed."""
    review = None
    while session.run.state in ("REVIEW", "DOCS"):
        review = Review(session, review.diff if review else None)
        if not review.carry():
            return review
    return None


def review_context(project: Project, session: Session, review: Review) -> Reply:
    run, file = session.run, submission_file(project)
    units = [
        {"id": name, "path": unit.path, "change": unit.change, "withheld": unit.withheld, "diff": unit.text}
        | {"seen": unit.digest in run.seen}
        for name, unit in review.diff.units.items()
    ]
    template = {
        "manifest": review.manifest,
        "examined": "all",
        "findings": [],
        "guards": [{"id": each.id, "status": "", "path": "", "quote": ""} for each in review.guards],
        "resolutions": [{"id": each.id, "status": "", "reason": ""} for each in run.unresolved()],
    }
    docs = list(filter(matcher(DOCS), project.tree.paths()))[:_DOCS_LISTED] if review.stage == "docs" else []
    lines = [
        f"Intent: {run.intent}",
        *(line for unit in units for line in ("", _heading(unit), str(unit["diff"]))),
        "",
        *listed("Guards to check", [f"{each.id}: {each.guard} (against: {each.risk})" for each in review.guards]),
        *listed("Some of the documentation", docs),
        f"Template: {json.dumps(template)}",
        *(f"  {name}: {form}" for name, form in _FORMS.items()),
    ]
    copy = file.with_name("context.txt")
    then = step(SUBMIT, f"{_TASKS[review.stage]} Write the template, filled in, to {file}.")
    guards = [each.model_dump() for each in review.guards]
    data = {"units": units, "guards": guards, "docs": docs, "manifest": review.manifest, "template": template}
    result = position(
        session, lines, data | {"forms": _FORMS, "context_file": str(copy), "submission_file": str(file)}, then=then
    )
    write_atomic(copy, result.text())
    return result


def _heading(unit: dict[str, Any]) -> str:
    remarks = [unit["change"], unit["withheld"] and f"not shown: {unit['withheld']}", unit["seen"] and "seen before"]
    return f"== {unit['id']} {unit['path']} ({'; '.join(filter(None, remarks))})"
