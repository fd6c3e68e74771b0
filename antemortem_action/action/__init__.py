"""The Action's front door: evaluate, publish, and exit with the gate's result."""

import os
import signal
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import wait
from contextlib import suppress

from antemortem_action.action.job import Job
from antemortem_action.action.results import write_results
from antemortem_action.errors import Bug, Exit, Failure, SetupError
from antemortem_action.gate.report import RUN_FAILURES, Report, not_evaluated
from antemortem_action.github.runner import Log, write_outputs
from antemortem_action.threads import start
from antemortem_action.timeouts import killed_after, timed_out

# The pipeline keeps to `timeout` by itself. This is for whatever else may hang.
_GRACE_SECONDS = 60
_USUAL_REQUESTS = 60
_KEPT = "Answers that were paid for are kept."


def main() -> int:
    job = Job(dict(os.environ), Log(sys.stdout))
    try:
        if job.env.get("GITHUB_EVENT_NAME") == "issue_comment":
            from antemortem_action.action.command import run_command

            return run_command(job, _gate)
        return _gate(job)[1]
    except Exception as error:
        failure = _explained(job, error)
        job.log.annotate("warning" if job.inputs.advisory else "error", str(failure))
        with suppress(Failure):
            write_outputs(job.env.get("GITHUB_OUTPUT"), {"passed": "false"})
        return Exit.OK if job.inputs.advisory else failure.exit_code


def _gate(job: Job) -> tuple[Report, int]:
    """Evaluates and publishes. Gives the report and the exit code."""
    with killed_after(job.inputs.timeout + 2 * _GRACE_SECONDS):
        report, code = _evaluated(job)
    report.advisory = job.inputs.advisory
    if report.blocking and job.context:
        from antemortem_action.action.grants import apply_override

        apply_override(job, report)
    report, code = _published(job, report, code)
    if job.client and job.client.requests.total() > _USUAL_REQUESTS:
        report.notices.append(_why_so_many(job.client.requests))
    write_results(job, report)
    return report, Exit.OK if report.advisory or report.override else code


def _evaluated(job: Job) -> tuple[Report, int]:
    """The work runs beside the main thread, which stays free to publish when the runner cancels the job."""

    def cancel(*_: object) -> None:
        job.cancelled = True
        if job.client:
            job.client.hurry()

    def work() -> Report:
        from antemortem_action.action.evaluate import evaluate

        return evaluate(job)

    signal.signal(signal.SIGINT, cancel)
    signal.signal(signal.SIGTERM, cancel)
    future = start(work)
    try:
        # A signal that lands on another thread does not wake this one, the only one that runs handlers.
        while not wait([future], timeout=0.1).done:
            if job.cancelled:
                raise SetupError("The run was cancelled.", f"Re-run the job. {_KEPT}")
            if time.monotonic() - job.started > job.inputs.timeout + _GRACE_SECONDS:
                raise timed_out()
        report = future.result()
    except Exception as error:
        return _failed(job, _explained(job, error))
    # The merging job gives the verdict. A shard fails for what asking again can cure, so that a re-run includes it.
    blocked = any(job.inputs.mode != "shard" or each.reason in RUN_FAILURES for each in report.blocking)
    return report, Exit.BLOCKED if blocked else Exit.OK


def _published(job: Job, report: Report, code: int) -> tuple[Report, int]:
    if not (job.client and job.target):
        return report, code
    try:
        from antemortem_action.action.publish import Publisher

        Publisher(job, job.client, job.target, report).publish()
    except Exception as error:
        failure = _explained(job, error)
        report.blocking.append(not_evaluated(failure))
        return report, failure.exit_code
    return report, code


def _why_so_many(requests: Counter[str]) -> str:
    most = ", ".join(f"{number} for {operation}" for operation, number in requests.most_common(3))
    advice = " A checkout before this step saves those for files." if requests["git.get_blob"] > 10 else ""
    return f"This run took {requests.total()} of the 1,000 API requests that a job's token has an hour: {most}.{advice}"


def _failed(job: Job, failure: Failure) -> tuple[Report, int]:
    """Bad inputs are named first, since they may be why nothing else worked."""
    blocking = [not_evaluated(each) for each in dict.fromkeys([*job.faults, failure])]
    return Report(revision=job.target and job.target.head, blocking=blocking), failure.exit_code


def _explained(job: Job, error: Exception) -> Failure:
    if isinstance(error, Failure):
        return error
    if job.env.get("RUNNER_DEBUG") == "1":
        job.log.text("".join(traceback.format_exception(error)))
    return Bug(error, "Re-run the job with debug logging, and report the bug with that log.")
