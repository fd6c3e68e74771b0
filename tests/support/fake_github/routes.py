"""The operations of the loopback GitHub, with the limits of the real one. Each takes the server and a request."""

import base64
from dataclasses import dataclass, field
from urllib.parse import urlencode

from tests.support.fake_github.contract import shaped

COMPARED_FILES = 300
COMPARED_COMMITS = 250
OUTPUT_BYTES = 65_535
COMMENT_CHARACTERS = 65_536
ROUTES = {}


@dataclass
class Reply:
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


class Refusal(Exception):
    def __init__(self, status, message, headers=None, errors=None):
        body = {"message": message, "status": str(status), **({"errors": errors} if errors else {})}
        self.reply = Reply(status, body, headers or {})


def operation(name, needs=None):
    def register(function):
        ROUTES[name] = (function, needs)
        return function

    return register


def account(login):
    return shaped("simple-user", login=login, type="Bot" if login.endswith("[bot]") else "User")


def found(thing):
    if thing is None:
        raise Refusal(404, "Not Found")
    return thing


def page(hub, request, items, wrap=lambda items: items):
    size = min(int(request.query.get("per_page", 30)), hub.page_size)
    number = int(request.query.get("page", 1))
    following = f"{hub.origin}{request.path}?{urlencode({**request.query, 'page': number + 1})}"
    link = {"Link": f'<{following}>; rel="next"'} if number * size < len(items) else {}
    return Reply(200, wrap(items[(number - 1) * size : number * size]), link)


@operation("repos/compare-commits-with-basehead", "contents: read")
def compare(hub, request):
    base, head = (found(hub.git.resolve(name)) for name in request.route["basehead"].split("..."))
    merge_base = hub.git.merge_base(base, head)
    commits = hub.git.commits(base, head)
    first_page = request.query.get("page", "1") == "1"
    files = hub.git.changes(merge_base, head)[:COMPARED_FILES] if first_page else []
    for file in files:
        # Only Markdown's patches are ever read, and each costs a process.
        if file["filename"].endswith(".md") and len(files) < 20 and (patch := hub.git.patch(merge_base, head, file)):
            file["patch"] = patch

    def comparison(listed):
        return shaped(
            "commit-comparison",
            base_commit=shaped("commit", sha=base),
            merge_base_commit=shaped("commit", sha=merge_base),
            ahead_by=len(commits),
            total_commits=len(commits),
            commits=[_commit(sha, message) for sha, message in listed],
            files=[shaped("diff-entry", **file) for file in files],
        )

    if request.query:
        return page(hub, request, commits, comparison)
    return Reply(200, comparison(commits[-COMPARED_COMMITS:]))


def _commit(sha, message):
    return shaped("commit", sha=sha, commit={**shaped("commit")["commit"], "message": message})


@operation("pulls/list-files", "pull-requests: read")
def pull_files(hub, request):
    pull = _pull(hub, request)
    files = hub.git.changes(hub.git.merge_base(pull.base_sha, pull.head), pull.head)[:3000]
    return page(hub, request, files, lambda listed: [shaped("diff-entry", **file) for file in listed])


@operation("git/get-tree", "contents: read")
def tree(hub, request):
    sha = found(hub.git.resolve(request.route["tree_sha"]))
    entries = hub.git.tree(sha, "recursive" in request.query)
    return Reply(200, {"sha": sha, "tree": entries[: hub.tree_limit], "truncated": len(entries) > hub.tree_limit})


@operation("git/get-blob", "contents: read")
def blob(hub, request):
    sha = found(hub.git.resolve(request.route["file_sha"]))
    data = hub.git.git("cat-file", "blob", sha)
    content = base64.encodebytes(data).decode()
    return Reply(200, shaped("blob", sha=sha, size=len(data), content=content, encoding="base64"))


@operation("repos/get-content", "contents: read")
def content(hub, request):
    if not (ref := hub.git.resolve(request.query["ref"])):
        raise Refusal(404, f"No commit found for the ref {request.query['ref']}")
    found(next((each for each in hub.git.tree(ref, True) if each["path"] == request.route["path"]), None))
    data = hub.git.git("cat-file", "blob", f"{ref}:{request.route['path']}")
    return Reply(200, shaped("content-file", size=len(data), content=base64.encodebytes(data).decode()))


@operation("git/get-commit", "contents: read")
def commit(hub, request):
    sha = found(hub.git.resolve(request.route["commit_sha"]))
    return Reply(200, shaped("git-commit", sha=sha, tree={"sha": hub.git.resolve(f"{sha}^{{tree}}"), "url": ""}))


def _refs(hub, request):
    """A fork shares the repository's objects and has refs of its own."""
    home = "refs/" if request.repository == hub.repository else "refs/fork/"
    return [
        shaped("git-ref", ref="refs/" + name.removeprefix(home), object={"type": "commit", "sha": sha, "url": ""})
        for name, sha in hub.git.refs(home + request.route["ref"]).items()
    ]


@operation("git/get-ref", "contents: read")
def ref(hub, request):
    return Reply(200, found(next((r for r in _refs(hub, request) if r["ref"] == f"refs/{request.route['ref']}"), None)))


@operation("git/list-matching-refs", "contents: read")
def matching_refs(hub, request):
    return Reply(200, _refs(hub, request))


@operation("repos/download-tarball-archive", "contents: read")
def archive(hub, request):
    return Reply(302, None, {"Location": f"{hub.origin}/codeload/{found(hub.git.resolve(request.route['ref']))}"})


def _pull(hub, request):
    return found(hub.pulls.get(int(request.route.get("pull_number") or request.route["issue_number"])))


@operation("pulls/get", "pull-requests: read")
def pull(hub, request):
    return Reply(200, _pull(hub, request).describe(shaped("pull-request")))


@operation("pulls/list-reviews", "pull-requests: read")
def reviews(hub, request):
    return page(hub, request, _pull(hub, request).reviews)


@operation("repos/get-collaborator-permission-level")
def permission(hub, request):
    level = hub.collaborators.get(request.route["username"], "read")
    return Reply(200, shaped("repository-collaborator-permission", permission=level, role_name=level))


@operation("users/get-authenticated")
def user(hub, request):
    if request.token.app:
        raise Refusal(403, "Resource not accessible by integration")
    return Reply(200, shaped("public-user", login=request.token.login, type="User"))


@operation("issues/list-comments", "pull-requests: read")
def comments(hub, request):
    return page(hub, request, _pull(hub, request).comments)


@operation("issues/list-events-for-timeline", "pull-requests: read")
def timeline(hub, request):
    return page(hub, request, _pull(hub, request).timeline)


def _comment_body(request):
    if len(request.body["body"]) > COMMENT_CHARACTERS:
        raise Refusal(422, "Body is too long (maximum is 65536 characters)")
    return request.body["body"]


@operation("issues/create-comment", "pull-requests: write")
def create_comment(hub, request):
    return Reply(201, _pull(hub, request).comment(request.token.login, _comment_body(request)))


def _comment(hub, request, kind="comments"):
    """The list that holds the comment, and the comment."""
    lists = [getattr(pull, kind) for pull in hub.pulls.values()]
    every = {comment["id"]: (listed, comment) for listed in lists for comment in listed}
    return found(every.get(int(request.route["comment_id"])))


@operation("issues/update-comment", "pull-requests: write")
def update_comment(hub, request, kind="comments"):
    return Reply(200, edit(hub, _comment(hub, request, kind)[1], _comment_body(request)))


def edit(hub, comment, body):
    comment.update(body=body, updated_at="2027-01-01T00:01:00Z")
    hub.edits[comment["node_id"]] = comment["updated_at"]
    return comment


@operation("issues/delete-comment", "pull-requests: write")
def delete_comment(hub, request, kind="comments"):
    listed, comment = _comment(hub, request, kind)
    listed.remove(comment)
    return Reply(204, b"")


@operation("reactions/create-for-issue-comment", "pull-requests: write")
def react(hub, request):
    comment = _comment(hub, request)[1]
    comment["updated_at"] = "2027-01-01T00:00:01Z"  # Nobody promises that only an edit moves it.
    given, content = hub.reactions[comment["id"]], request.body["content"]
    status = 200 if content in given else 201
    given.add(content)
    return Reply(status, shaped("reaction", content=content))


@operation("pulls/list-review-comments", "pull-requests: read")
def review_comments(hub, request):
    return page(hub, request, _pull(hub, request).review_comments)


@operation("pulls/create-review-comment", "pull-requests: write")
def create_review_comment(hub, request):
    """Only lines within one hunk of the pull request's diff take a comment."""
    pull, body = _pull(hub, request), request.body
    start, end = body.get("start_line"), body["line"]
    if start is not None and (start >= end or "start_side" not in body):
        raise Refusal(422, "Validation Failed", errors=["start_line must precede line, and needs start_side"])
    if not any((start or end) in hunk and end in hunk for hunk in pull.hunks(body["commit_id"], body["path"])):
        error = {"code": "custom", "field": "pull_request_review_thread.line", "message": "could not be resolved"}
        raise Refusal(422, "Validation Failed", errors=[error])
    place = {"path": body["path"], "commit_id": body["commit_id"], "start_line": start, "line": end}
    return Reply(201, pull.review_comment(request.token.login, _comment_body(request), **place))


@operation("pulls/update-review-comment", "pull-requests: write")
def update_review_comment(hub, request):
    return update_comment(hub, request, "review_comments")


@operation("pulls/delete-review-comment", "pull-requests: write")
def delete_review_comment(hub, request):
    return delete_comment(hub, request, "review_comments")


def _checked_output(request):
    if not request.token.app:
        raise Refusal(403, "You must authenticate via a GitHub App.")
    output = dict(request.body.get("output", {}))
    annotations = output.pop("annotations", [])
    too_long = [key for key in ("summary", "text") if len(output.get(key, "").encode()) > OUTPUT_BYTES]
    too_long += ["title" for part in (output, *annotations) if len(part.get("title", "")) > 255]
    too_long += ["message" for note in annotations if len(note["message"].encode()) > OUTPUT_BYTES]
    if too_long or any(not 1 <= note["start_line"] <= note["end_line"] for note in annotations):
        raise Refusal(422, f"Validation Failed: {too_long or 'lines'}")
    return output, annotations


def _write_check(hub, run, request, output, annotations):
    run.update({key: value for key, value in request.body.items() if key != "output"})
    run["status"] = "completed" if run["conclusion"] else run["status"]
    hub.annotations[run["id"]] += annotations
    run["output"] = {**run["output"], **output, "annotations_count": len(hub.annotations[run["id"]])}
    return run


@operation("checks/create", "checks: write")
def create_check(hub, request):
    output = _checked_output(request)
    if not hub.git.resolve(request.body["head_sha"]):
        raise Refusal(422, "No commit found for SHA")
    run = hub.add_check(request.body["name"], request.body["head_sha"], app=request.token.app)
    return Reply(201, _write_check(hub, run, request, *output))


def _check(hub, request):
    return found(next((run for run in hub.checks if run["id"] == int(request.route["check_run_id"])), None))


@operation("checks/update", "checks: write")
def update_check(hub, request):
    return Reply(200, _write_check(hub, _check(hub, request), request, *_checked_output(request)))


@operation("checks/get", "checks: read")
def check(hub, request):
    return Reply(200, _check(hub, request))


@operation("checks/list-for-ref", "checks: read")
def checks(hub, request):
    if not (sha := hub.git.resolve(request.route["ref"])):
        raise Refusal(422, "No commit found for SHA")
    name = request.query.get("check_name")
    runs = [run for run in hub.checks if run["head_sha"] == sha and name in (None, run["name"])]
    if request.query.get("filter") != "all":
        runs = list({run["name"]: run for run in runs}.values())
    return page(hub, request, runs[::-1], lambda listed: {"total_count": len(runs), "check_runs": listed})


@operation("actions/get-reviews-for-run", "actions: read")
def environment_reviews(hub, request):
    return Reply(200, hub.environment_reviews.get(int(request.route["run_id"]), []))


@operation("actions/list-workflow-runs-for-repo", "actions: read")
def workflow_runs(hub, request):
    head = request.query.get("head_sha")
    runs = [event.describe() for event in hub.events if not head or (event.head == head and event.indexed)]
    return page(hub, request, runs[::-1], lambda listed: {"total_count": len(runs), "workflow_runs": listed})


@operation("actions/re-run-workflow", "actions: write")
def rerun(hub, request, conclusions=("success", "failure", "cancelled", "action_required")):
    event = found(next((each for each in hub.events if each.run_id == int(request.route["run_id"])), None))
    if event.status != "completed":
        raise Refusal(403, "This workflow is already running")
    if event.expired:
        raise Refusal(403, "Unable to retry this workflow run because it was created over a month ago")
    if event.conclusion not in conclusions:
        raise Refusal(403, "This workflow run cannot be retried")
    event.attempt, event.status, event.conclusion = event.attempt + 1, "queued", None
    hub.reruns.append(event)
    return Reply(201, {})


@operation("actions/re-run-workflow-failed-jobs", "actions: write")
def rerun_failed(hub, request):
    return rerun(hub, request, ("failure", "cancelled", "action_required"))
