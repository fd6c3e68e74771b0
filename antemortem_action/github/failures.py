"""What a failed request to GitHub means, and what to do about it."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from antemortem_action.errors import SetupError

if TYPE_CHECKING:
    import httpx2

_PERMISSIONS = {
    "actions.re_run_workflow": "actions: write",
    "actions.re_run_workflow_failed_jobs": "actions: write",
    "actions": "actions: read",
    "checks": "checks: write",
    "graphql": "pull-requests: read",
    "issues.list_comments": "pull-requests: read",
    "issues.list_events_for_timeline": "pull-requests: read",
    "issues": "pull-requests: write",
    "pulls.create_review_comment": "pull-requests: write",
    "pulls.delete_review_comment": "pull-requests: write",
    "pulls.update_review_comment": "pull-requests: write",
    "pulls": "pull-requests: read",
    "reactions": "pull-requests: write",
}


class GitHubFailure(SetupError):
    pass


class Missing(GitHubFailure):
    """GitHub knows no such thing."""


class Forbidden(GitHubFailure):
    """GitHub will not let this token do that, however often it tries."""


class Denied(Forbidden):
    """The token lacks `permission`, which is written as in a workflow."""

    def __init__(self, operation: str, message: str) -> None:
        group = operation.partition(".")[0]
        self.permission = _PERMISSIONS.get(operation) or _PERMISSIONS.get(group, "contents: read")
        super().__init__(
            f"The token may not call {operation}: {message}.",
            f"Add `{self.permission}` under the job's `permissions`.",
        )


class Transient(GitHubFailure):
    """Worth another try after `wait` seconds. Unless GitHub gave the `exact` time, each try waits longer."""

    def __init__(self, cause: str, fix: str, wait: float, *, exact: bool = False) -> None:
        super().__init__(cause, fix)
        self.wait = wait
        self.exact = exact


class Unanswered(Transient):
    """A server error or no reply at all, which is also how GitHub gives up on a request that is too much work."""


def failure(operation: str, response: httpx2.Response | None, error: Exception) -> GitHubFailure:
    again = "Re-run the job."
    if response is None:
        reason = getattr(error, "message", error)
        return Unanswered(f"GitHub could not be reached for {operation}: {reason}.", again, 0.25)
    status, message = response.status_code, _message(response)
    if status in (403, 429) and (throttled := _throttled(response, message)):
        return throttled
    if status >= 500:
        return Unanswered(f"GitHub answered {operation} with {status}: {message}.", again, 0.25)
    if status == 401:
        return GitHubFailure(f"GitHub rejects the token: {message}.", "Correct `github-token`, or leave it out.")
    if status == 403 and "not accessible" in message.lower():
        return Denied(operation, message)
    if status == 403:
        # Such as a locked conversation, an IP allow list, or a personal token that writes a check run.
        return Forbidden(f"GitHub forbids {operation}: {message}.", "Remove that cause, then re-run the job.")
    kind = Missing if status in (404, 422) else GitHubFailure
    return kind(
        f"GitHub answered {operation} with {status}: {message}.",
        "Check that the pull request and its branches exist and that the token can see them, then re-run the job."
        if status == 404
        else "Remove that cause, then re-run the job.",
    )


def _throttled(response: httpx2.Response, message: str) -> Transient | None:
    headers = response.headers
    cause = "GitHub's secondary rate limit was reached."
    fix = "Re-run the job in a few minutes."
    if (after := headers.get("retry-after", "")).isdecimal():
        return Transient(cause, fix, int(after), exact=True)
    if headers.get("x-ratelimit-remaining") == "0" and (reset := headers.get("x-ratelimit-reset", "")).isdecimal():
        return Transient(
            "The token's hourly budget of API requests is spent.",
            f"Re-run the job after {time.strftime('%H:%M', time.gmtime(int(reset) + 60))} UTC.",
            max(int(reset) - time.time(), 0) + 1,
            exact=True,
        )
    return Transient(cause, fix, 60) if response.status_code == 429 or "rate limit" in message.lower() else None


def _message(response: httpx2.Response) -> str:
    """GitHub's own words. A 422 only says that validation failed, and gives the reason under `errors`."""
    try:
        body = response.json()
        return "; ".join([str(body["message"]), *map(_reason, body.get("errors") or ())])[:500].rstrip(".")
    except (ValueError, LookupError, TypeError):
        return response.reason_phrase


def _reason(error: object) -> str:
    if isinstance(error, dict):
        return " ".join(str(part) for part in (error.get("field"), error.get("message") or error.get("code")) if part)
    return str(error)
