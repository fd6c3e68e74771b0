"""The comments on a pull request, and our one summary among them."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from antemortem_action.digest import digest
from antemortem_action.github.client import Client
from antemortem_action.github.failures import Denied, Missing

BODY_BYTES = 65_536 - 4000  # The rest is for the marker.
_MOST_RECORDS = 200

Comment = Mapping[str, Any]


@dataclass(frozen=True)
class CommentState:
    """What our summary remembers of the stored answers, since check runs expire and comments do not.

    `commit` is the last on which answers were stored. `open` are the keys of the open blockers.
    """

    commit: str | None = None
    open: Sequence[str] = ()

    def __str__(self) -> str:
        fields = {"answers": self.commit, "open": ",".join(self.open[:_MOST_RECORDS])}
        return "".join(f" {name}={value}" for name, value in fields.items() if value)


@dataclass(frozen=True)
class Summary:
    """Our comment with the result."""

    id: int
    body: str
    comment_state: CommentState


class Conversation:
    """A comment is ours when one of our apps, or the token's user, wrote it and it ends in this check's marker."""

    def __init__(self, client: Client, number: int, check_name: str, apps: Collection[str]) -> None:
        self.client = client
        self.number = number
        self._opening = f"<!-- antemortem {digest(check_name)[:16]}"
        self._apps = apps
        self._comments: Sequence[Comment] | None = None

    def comments(self, *, anew: bool = False) -> Sequence[Comment]:
        """Oldest first."""
        if anew or self._comments is None:
            self._comments = list(self.client.pages("issues.list_comments", issue_number=self.number))
        return self._comments

    def marked(self, text: str, mark: str) -> str:
        """The text with a marker, by which `ours` finds it again."""
        return f"{text.rstrip()}\n\n{self._opening}{mark} -->"

    def ours(self, comments: Iterable[Comment], mark: str) -> list[tuple[Comment, re.Match[str]]]:
        """Those of our comments whose mark matches this pattern, each with the match."""
        marker = re.compile(rf"^{self._opening}{mark} -->\s*\Z", re.MULTILINE)
        matches = ((comment, marker.search(comment.get("body") or "")) for comment in comments)
        return [(comment, match) for comment, match in matches if match and self._is_us(comment.get("user") or {})]

    def summary(self) -> Summary | None:
        return next(iter(self._summaries(anew=False)), None)

    def write_summary(self, text: str, revise: Callable[[CommentState], CommentState]) -> None:
        """`revise` gives the new state from the one that stands."""
        posted = self._summaries(anew=True)
        body = self.marked(text, str(revise(posted[0].comment_state if posted else CommentState())))
        if not posted:
            self.client.create(
                "issues.create_comment", lambda: self._summaries(anew=True), issue_number=self.number, body=body
            )
            # Another run may have posted at the same moment. The oldest comment stays, with the newest result.
            posted = self._summaries(anew=True)
        if posted and posted[0].body != body:
            self.client.call("issues.update_comment", comment_id=posted[0].id, body=body)
        for extra in posted[1:]:
            with suppress(Missing):
                self.client.call("issues.delete_comment", comment_id=extra.id)

    def reply(self, text: str, mark: str) -> None:
        """Posts a comment, unless one with this mark is there."""

        def posted() -> object:
            return self.ours(self.comments(anew=True), mark)

        if not posted():
            self.client.create("issues.create_comment", posted, issue_number=self.number, body=self.marked(text, mark))

    def _summaries(self, *, anew: bool) -> list[Summary]:
        found = self.ours(self.comments(anew=anew), r"(?: answers=([0-9a-f]{40}))?(?: open=([\w,-]+))?")
        return [
            Summary(comment["id"], comment["body"], CommentState(mark[1], mark[2].split(",") if mark[2] else ()))
            for comment, mark in found
        ]

    def _is_us(self, user: Mapping[str, Any]) -> bool:
        login = user.get("login")
        return bool(login) and (login in {f"{app}[bot]" for app in self._apps} or login == self._token_user)

    @cached_property
    def _token_user(self) -> str | None:
        try:
            return str(self.client.call("users.get_authenticated")["login"])
        except Denied:
            return None  # An app's token has no user.
