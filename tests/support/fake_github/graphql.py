"""The loopback GitHub's answers to the two GraphQL queries that the Action sends."""

import re

from tests.support.fake_github.routes import Reply, operation

NAME = "graphql"
TEXT_BYTES = 512_000


@operation(NAME, "contents: read")
def graphql(hub, request):
    query, variables = request.body["query"], request.body["variables"]
    if "lastEditedAt" in query:
        return Reply(200, {"data": {"node": {"lastEditedAt": hub.edits.get(variables["id"])}}})
    asked = re.findall(r'(\w+): object\(oid: "(\w+)"\)', query)
    return Reply(200, {"data": {"repository": {alias: {"text": _text(hub, sha)} for alias, sha in asked}}})


def _text(hub, sha):
    """A binary file has none, a long one is cut short, and one that is not UTF-8 is altered."""
    data = hub.git.git("cat-file", "blob", sha)
    return None if b"\0" in data else data[:TEXT_BYTES].decode(errors="replace")
