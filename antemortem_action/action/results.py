"""What the runner gets, whatever happened: the log, the summary, the report's files and the outputs."""

import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from antemortem_action.action.job import Job
from antemortem_action.errors import SetupError
from antemortem_action.gate.report import Report
from antemortem_action.github import runner
from antemortem_action.local.files import write_atomic
from antemortem_action.render import markdown
from antemortem_action.render.links import Links
from antemortem_action.render.sarif import sarif
from antemortem_action.render.text import count


def links(job: Job, report: Report) -> Links | None:
    server, repository = job.env.get("GITHUB_SERVER_URL"), job.env.get("GITHUB_REPOSITORY")
    if not (server and repository and report.revision):
        return None
    run_url = f"{server}/{repository}/actions/runs/{job.run_id}"
    return Links(server, repository, report.revision, run_url, on_pull=not job.target or job.target.kind != "branch")


def write_results(job: Job, report: Report) -> None:
    outputs = {"documents": json.dumps(job.plans)}
    if job.inputs.mode == "discover" and not report.blocking:
        # GitHub refuses an empty matrix.
        shards = max(min(len(job.plans), job.inputs.shards), 1)
        outputs["matrix"] = json.dumps({"shard": [f"{number}/{shards}" for number in range(1, shards + 1)]})
        job.log.text(f"{count(len(job.plans), 'plan')} for {count(shards, 'shard')}.")
    else:
        _log(job, report)
        runner.append(job.env.get("GITHUB_STEP_SUMMARY"), markdown.summary(report, links(job, report)))
        outputs |= _verdict(report) | _files(job, report)
    runner.write_outputs(job.env.get("GITHUB_OUTPUT"), outputs)


def _log(job: Job, report: Report) -> None:
    for notice in report.notices:
        job.log.text(f"note     {notice}")
    for blocker in report.blocking:
        where = f"{blocker.document}: " if blocker.document else ""
        job.log.text(f"{blocker.reason}: {where}{blocker.message}")
        job.log.text(f"  {blocker.fix}")
    if not report.blocking or job.inputs.mode == "shard":
        job.log.text(markdown.headline(report))
    else:
        job.log.annotate("error" if report.conclusion == "failure" else "warning", markdown.headline(report))


def _verdict(report: Report) -> dict[str, str]:
    reasons = {blocker.reason for blocker in report.blocking}
    return {
        "decision": report.decision or "",
        "passed": json.dumps(report.passed),
        "cost": "" if report.cost is None else f"{report.cost:.4f}",
        "needs-human": json.dumps(report.conclusion == "failure" and reasons == {"needs_human"}),
    }


def _files(job: Job, report: Report) -> dict[str, str]:
    """In the workspace, the one folder that a relative path names inside the container and on the runner alike.

    The folder is new and its name is random, so the pull request cannot have put a symlink there.
    """
    if not job.env.get("GITHUB_WORKSPACE"):
        return {}
    files = {"report-path": ("report.json", report.to_json())}
    # Code scanning takes an unfinished run for a broken upload, and what it lacks for fixed.
    if report.evaluated:
        files["sarif-path"] = ("report.sarif", sarif(report))
    try:
        folder = Path(tempfile.mkdtemp(prefix="antemortem-results-", dir=job.workspace))
        folder.chmod(0o755)
        for name, text in files.values():
            write_atomic(folder / name, text)
    except (OSError, SetupError) as error:
        job.log.annotate("warning", f"The report's files could not be written to the workspace: {error}")
        return {}
    # The container runs as root, and a self-hosted runner has to be able to clean up.
    with suppress(OSError):
        owner = job.workspace.stat()
        for path in (folder, *folder.iterdir()):
            os.chown(path, owner.st_uid, owner.st_gid)
    return {output: f"{folder.name}/{name}" for output, (name, _) in files.items()}
