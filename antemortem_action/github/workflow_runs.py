"""A pull request's runs of our workflow. Only they count as its check, so a command has to start them again."""

from collections.abc import Mapping, Sequence
from typing import Any

from antemortem_action.github.client import Client
from antemortem_action.github.event import Pull

WorkflowRun = Mapping[str, Any]

# A run that is `waiting` needs a person, and may do so for days.
_BUSY = ("requested", "pending", "queued", "in_progress")
_LIST = "actions.list_workflow_runs_for_repo"


def runs_of(client: Client, pull: Pull, workflow: str) -> list[WorkflowRun]:
    """The head's runs, oldest first. A fork's runs name no pull request, so they are told by their branch."""
    # A filtered list comes from a search index, which can lack the newest runs.
    listed = [
        *client.pages(_LIST, "workflow_runs", head_sha=pull.head),
        *client.call(_LIST, per_page=30)["workflow_runs"],
    ]
    homes = {"pull_request": [pull.repository], "pull_request_review": [pull.repository, client.repository]}
    runs = {
        run["id"]: run
        for run in listed
        if (run["head_sha"], run["head_branch"], run["path"].partition("@")[0]) == (pull.head, pull.branch, workflow)
        and (run["head_repository"] or {}).get("full_name") in homes.get(run["event"], ())
    }
    return [runs[number] for number in sorted(runs)]


def is_busy(run: WorkflowRun) -> bool:
    return run["status"] in _BUSY


def is_held(run: WorkflowRun) -> bool:
    """Whether GitHub waits for a maintainer to let it start, as for a newcomer's fork or a bot's review."""
    return bool(run["conclusion"] == "action_required")


def outdated(runs: Sequence[WorkflowRun], *, passes: bool) -> list[WorkflowRun]:
    """Every finished run that disagrees with the verdict, since GitHub may count an older one too.

    Each event's newest is also repeated while the gate fails: what it lacks now may be an approval that only it gets.
    """
    ended = [run for run in runs if run["conclusion"] not in (None, "skipped") and not is_held(run)]
    newest = {run["event"]: run for run in ended}.values()
    return [run for run in ended if (run["conclusion"] == "success") != passes or (not passes and run in newest)]


def rerun(client: Client, pull: Pull, run: WorkflowRun) -> None:
    """Starts its failed jobs again, or all of them if none failed."""

    def landed() -> bool:
        now = runs_of(client, pull, run["path"].partition("@")[0])
        return any(each["id"] == run["id"] and each["status"] != "completed" for each in now)

    operation = "re_run_workflow_failed_jobs" if run["conclusion"] == "failure" else "re_run_workflow"
    client.create(f"actions.{operation}", landed, run_id=run["id"])
