"""Our one comment on a pull request."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from antemortem_action.digest import digest
from antemortem_action.github.client import Client
from antemortem_action.github.failures import Denied

BODY_BYTES = 65_536 - 200  # The rest is for the marker.


@dataclass(frozen=True)
class Posted:
    """`answers` is the last commit on which answers were stored. Anybody with write access can edit it: a hint."""

    id: int
    body: str
    answers: str | None


class Comment:
    """A comment is ours when one of our apps, or the token's user, wrote it and it ends in this check's marker."""

    def __init__(self, client: Client, number: int, check_name: str, apps: Iterable[str]) -> None:
        self._client = client
        self._number = number
        self._opening = f"<!-- antemortem {digest(check_name)[:16]}"
        self._marker = re.compile(rf"^{self._opening}(?: answers=([0-9a-f]{{40}}))? -->\s*\Z", re.MULTILINE)
        self._authors = {f"{app}[bot]" for app in apps}

    def find(self) -> Posted | None:
        for comment in self._client.pages("issues.list_comments", issue_number=self._number):
            marker = self._marker.search(comment.get("body") or "")
            author = (comment.get("user") or {}).get("login")
            if marker and author and (author in self._authors or author == self._token_user):
                return Posted(comment["id"], comment["body"], marker[1])
        return None

    def write(self, posted: Posted | None, text: str, answers: str | None) -> None:
        """Without `answers`, the pointer stays where it was."""
        answers = answers or (posted.answers if posted else None)
        body = f"{text.rstrip()}\n\n{self._opening}{f' answers={answers}' if answers else ''} -->"
        if not posted:
            self._client.create("issues.create_comment", self.find, issue_number=self._number, body=body)
        elif body != posted.body:
            self._client.call("issues.update_comment", comment_id=posted.id, body=body)

    @cached_property
    def _token_user(self) -> str | None:
        try:
            return str(self._client.call("users.get_authenticated")["login"])
        except Denied:
            return None  # An app's token has no user.
