"""A pull request's runs of our workflow. Only they count as its check, so a command has to start them again."""

from collections.abc import Mapping
from typing import Any

from antemortem_action.github.client import Client
from antemortem_action.github.event import Pull

WorkflowRun = Mapping[str, Any]

# A run that is `waiting` needs a person, and may do so for days.
_BUSY = ("requested", "pending", "queued", "in_progress")


def runs_of(client: Client, pull: Pull, workflow: str) -> list[WorkflowRun]:
    """The head's newest run for each event. A fork's runs name no pull request, so they are told by their branch."""
    runs = client.pages("actions.list_workflow_runs_for_repo", "workflow_runs", head_sha=pull.head)
    newest = {
        run["event"]: run
        for run in sorted(runs, key=lambda run: run["id"])
        if run["event"] in ("pull_request", "pull_request_review")
        and run["path"].partition("@")[0] == workflow
        and (run["head_branch"], (run["head_repository"] or {}).get("full_name")) == (pull.branch, pull.repository)
    }
    return list(newest.values())


def is_busy(run: WorkflowRun) -> bool:
    return run["status"] in _BUSY


def rerun(client: Client, pull: Pull, run: WorkflowRun) -> None:
    """Starts its failed jobs again, or all of them if none failed."""

    def landed() -> bool:
        now = runs_of(client, pull, run["path"].partition("@")[0])
        return any(each["id"] == run["id"] and each["status"] != "completed" for each in now)

    operation = "re_run_workflow_failed_jobs" if run["conclusion"] == "failure" else "re_run_workflow"
    client.create(f"actions.{operation}", landed, run_id=run["id"])
