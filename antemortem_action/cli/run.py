"""`antemortem run`."""

import json
import os
from pathlib import Path
from typing import Unpack

import click

from antemortem_action.cli.asking import analyse, awaiting, report_data, report_text, shortfall
from antemortem_action.cli.options import AskFlags, analysis_flags
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Reply
from antemortem_action.gate.report import DocumentReport, Report
from antemortem_action.local.reports import ReportFile
from antemortem_action.pipeline import Options
from antemortem_action.plan.model import errors_in
from antemortem_action.render.text import printable


@click.command("run")
@click.argument("document", metavar="DOC", type=click.Path(path_type=Path))
@click.option("--critic", "-c", is_flag=True, help="Have a second pass try to refute each risk.")
@click.option("--premortem", is_flag=True, help="Run the analysts' pre-mortem too.")
@click.option("--follow", is_flag=True, help="Let the model search and read the repository.")
@click.option("--no-decision", is_flag=True, help="Leave the decision out of the report.")
@analysis_flags
def command(
    document: Path,
    critic: bool,
    premortem: bool,
    follow: bool,
    no_decision: bool,
    verbose: bool,
    repo: Path | None,
    **flags: Unpack[AskFlags],
) -> Reply:
    """Label a plan's traps, and write the report beside it as JSON. Exits 0 whatever the decision."""
    project = Project(repo)
    plan = project.plan(document)
    target = ReportFile(project.tree.root / plan.path if plan.parts else document)
    target.refuse_foreign()
    options = Options(premortem=premortem, critic=critic or project.policy.critic, follow=follow, gate=False)
    result, requests = analyse(project, flags, options, plan)
    if no_decision:
        result.decision = result.decision_rationale = None
        result.decision_before_critic = result.decision_before_debate = None
    report = Report(documents=[result])
    if requests:
        return awaiting(requests, [result])
    if failure := shortfall(result):
        # Without a key nothing was tried, so the earlier report is no less current than it was.
        if not any(gap.kind == "no_key" for gap in result.gaps):
            target.mark_failed(failure.cause)
        several = len(errors_in(result.problems)) > 1
        text = (lambda: report_text(report, gate=False)) if several else str
        return Reply("FAILED", text, lambda: _data(report), failure.exit_code, error=failure)
    target.write(result.to_json(indent=2) + "\n")
    closing = [printable(f"Wrote {target.path}.")]
    if os.environ.get("ANTEMORTEM_JSON_SUMMARY", "") not in ("", "0"):
        closing.append(_summary(result, target.path))
    return Reply(
        "ANALYSED",
        text=lambda: "\n".join([report_text(report, gate=False, verbose=verbose).rstrip("\n"), *closing]),
        data=lambda: _data(report) | {"artifact": str(target.path)},
    )


def _data(report: Report) -> dict[str, object]:
    """The report as JSON, without a pass or fail: `run` is no gate."""
    return {key: value for key, value in report_data(report).items() if key not in ("passed", "blocking", "risk")}


def _summary(result: DocumentReport, artifact: Path) -> str:
    """The last line of output, in the shape that scripts written for the `antemortem` package read."""
    meta = result.run_metadata
    usage = {
        "input_tokens": meta.usage.input,
        "output_tokens": meta.usage.output,
        "cache_creation_input_tokens": meta.usage.cache_write,
        "cache_read_input_tokens": meta.usage.cache_read,
    }
    return json.dumps(
        {
            "artifact": str(artifact),
            "provider": meta.provider,
            "model": meta.model,
            "classifications": len(result.classifications),
            "new_traps": len(result.new_traps),
            "decision": result.decision,
            "critic_ran": meta.critic,
            "usage": usage,
        }
    )
