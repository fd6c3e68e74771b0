"""Suggested changes on a pull request: review comments that a person applies with one click."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from antemortem_action.digest import digest
from antemortem_action.github.conversation import Comment, Conversation
from antemortem_action.github.failures import Missing

_HUNK = re.compile(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_WITHDRAWN = "This suggestion no longer applies."


@dataclass(frozen=True)
class Suggestion:
    """`lines` take the place of the file's lines `start` to `end`. `why` is Markdown."""

    path: str
    start: int
    end: int
    lines: Sequence[str]
    why: str

    @property
    def body(self) -> str:
        text = "\n".join(self.lines)
        fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
        return f"{self.why}\n\n{fence}suggestion\n{text}\n{fence}"

    @property
    def key(self) -> str:
        return digest(self.path, self.body)[:16]

    def fits(self, patch: str) -> bool:
        """GitHub takes a comment only on lines within one hunk."""
        hunks = (range(int(start), int(start) + int(length or 1)) for start, length in _HUNK.findall(patch))
        return any(self.start in hunk and self.end in hunk for hunk in hunks)

    def overlaps(self, other: "Suggestion") -> bool:
        return self.path == other.path and self.start <= other.end and other.start <= self.end


def offer(conversation: Conversation, head: str, suggestions: Sequence[Suggestion]) -> None:
    """Makes these the only suggestions of ours on the pull request. One that stands already is not posted again."""
    client, comments = conversation.client, _review_comments(conversation)
    wanted = {(each.key, each.end): each for each in suggestions}
    for comment, mark in conversation.ours(comments, r" suggestion=(\w+)"):
        if wanted.pop((mark[1], comment.get("line") or 0), None):
            continue
        # Resolving a thread would take `contents: write`. One in which people have written is theirs to resolve.
        with suppress(Missing):
            if any(each.get("in_reply_to_id") == comment["id"] for each in comments):
                client.call("pulls.update_review_comment", comment_id=comment["id"], body=_WITHDRAWN)
            else:
                client.call("pulls.delete_review_comment", comment_id=comment["id"])
    for suggestion in wanted.values():
        with suppress(Missing):  # Where GitHub will not take it, the summary still has the lines to paste.
            _post(conversation, head, suggestion)


def _review_comments(conversation: Conversation) -> list[Comment]:
    return list(conversation.client.pages("pulls.list_review_comments", pull_number=conversation.number))


def _post(conversation: Conversation, head: str, suggestion: Suggestion) -> None:
    mark = f" suggestion={suggestion.key}"
    place: dict[str, Any] = {"commit_id": head, "path": suggestion.path, "side": "RIGHT", "line": suggestion.end}
    if suggestion.start < suggestion.end:
        place |= {"start_line": suggestion.start, "start_side": "RIGHT"}
    conversation.client.create(
        "pulls.create_review_comment",
        lambda: conversation.ours(_review_comments(conversation), mark),
        pull_number=conversation.number,
        body=conversation.marked(suggestion.body, mark),
        **place,
    )
