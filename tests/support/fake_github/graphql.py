"""The loopback GitHub's answers to the GraphQL queries that the Action sends."""

import json
import re

from tests.support.fake_github.routes import Reply, operation

NAME = "graphql"
TEXT_BYTES = 512_000


@operation(NAME, "contents: read")
def graphql(hub, request):
    query, variables = request.body["query"], request.body["variables"]
    if "lastEditedAt" in query:
        return Reply(200, {"data": {"node": {"lastEditedAt": hub.edits.get(variables["id"])}}})
    if "associatedPullRequests" in query and not request.token.allows("pull-requests: read"):
        return Reply(200, {"errors": [{"type": "FORBIDDEN", "message": "Resource not accessible by integration"}]})
    if asked := re.findall(
        r'(\w+): object\(oid: "(\w+)"\) { ... on Commit { answer: (?:blame\(path: (".*?")\))?', query
    ):
        answers = {key: _blame(hub, sha, json.loads(path)) if path else _pulls(hub, sha) for key, sha, path in asked}
        return Reply(200, {"data": {"repository": {key: {"answer": each} for key, each in answers.items()}}})
    asked = re.findall(r'(\w+): object\(oid: "(\w+)"\)', query)
    return Reply(200, {"data": {"repository": {alias: {"text": _text(hub, sha)} for alias, sha in asked}}})


def _text(hub, sha):
    """A binary file has none, a long one is cut short, and one that is not UTF-8 is altered."""
    data = hub.git.git("cat-file", "blob", sha)
    return None if b"\0" in data else data[:TEXT_BYTES].decode(errors="replace")


def _blame(hub, commit, path):
    lines = re.findall(r"(?m)^(\w{40}) \d+ (\d+)", hub.git.git("blame", "--porcelain", commit, "--", path).decode())
    return {"ranges": [{"endingLine": int(line), "commit": {"oid": sha}} for sha, line in lines]}


def _pulls(hub, commit):
    """Each commit stands for a pull request that was squashed."""
    paths = hub.git.git("diff-tree", "-r", "--root", "--no-commit-id", "--name-only", commit).decode().splitlines()
    return {"nodes": [{"files": {"nodes": [{"path": path} for path in paths[:100]]}}]}
