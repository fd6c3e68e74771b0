"""The Action's front door: evaluate, publish, and exit with the gate's result."""

import os
import signal
import sys
import traceback
from contextlib import suppress
from queue import Empty, SimpleQueue

from antemortem_action.action.job import Job, not_evaluated
from antemortem_action.action.results import write_results
from antemortem_action.core.errors import Bug, Exit, Failure, SetupError
from antemortem_action.core.parallel import start
from antemortem_action.core.report import Report
from antemortem_action.github.runner import Log, write_outputs

# The pipeline keeps to `timeout` by itself. This is for whatever else may hang.
_GRACE_SECONDS = 60
_KEPT = "Answers that were paid for are kept."


def main() -> int:
    job = Job(dict(os.environ), Log(sys.stdout))
    try:
        report, code = _published(job, *_evaluated(job))
        write_results(job, report)
        return code
    except Exception as error:
        failure = _explained(job, error)
        job.log.annotate("error", str(failure))
        with suppress(Failure):
            write_outputs(job.env.get("GITHUB_OUTPUT"), {"passed": "false"})
        return failure.exit_code


def _evaluated(job: Job) -> tuple[Report, int]:
    """The work runs beside the main thread, which stays free to publish when the runner cancels the job."""
    over: SimpleQueue[object] = SimpleQueue()

    def cancel(*_: object) -> None:
        job.cancelled = True
        if job.client:
            job.client.hurry()
        over.put(None)

    def work() -> Report:
        from antemortem_action.action.evaluate import evaluate

        return evaluate(job)

    signal.signal(signal.SIGINT, cancel)
    signal.signal(signal.SIGTERM, cancel)
    future = start(work)
    future.add_done_callback(over.put)
    try:
        over.get(timeout=min(job.inputs.timeout, 1e6) + _GRACE_SECONDS)
        if not future.done():
            raise SetupError("The run was cancelled.", f"Re-run the job. {_KEPT}")
        report = future.result()
    except Empty:
        return _failed(job, SetupError("The run reached its `timeout`.", f"Re-run it, or raise `timeout`. {_KEPT}"))
    except Exception as error:
        return _failed(job, _explained(job, error))
    # A shard only fetches answers. Whether they block is for the merging job to say.
    blocked = any(job.inputs.mode != "shard" or each.reason == "not_evaluated" for each in report.blocking)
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
