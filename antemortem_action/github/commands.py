"""Commands in a pull request's comments: how they are written, and which waivers and overrides hold."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache

from antemortem_action import limits
from antemortem_action.errors import ContentError
from antemortem_action.github.approvals import ID_DIGITS, authors_of, may_write
from antemortem_action.github.client import Client
from antemortem_action.github.conversation import Comment, Conversation
from antemortem_action.github.event import Pull
from antemortem_action.masking import mask
from antemortem_action.risks.guards import as_plan_line, is_placeholder

# What follows each verb.
_FORMS = {"run": "", "fresh": "", "waive": "ID REASON", "dispute": "ID REASON", "override": "SHA REASON"}
_ADDRESS = re.compile(r"^[ \t\xa0\u200b]*/antemortem(?![\w/])", re.IGNORECASE | re.MULTILINE)
# A comment that opens with a command in backticks, in a list or behind a mention.
_DRESSED = re.compile(r"(?![\s\u200b]*/)(?:[^\w>/@]|@[\w-]++)++/antemortem \w", re.IGNORECASE)
# A command in the middle of a line. It is not obeyed, and its writer has to be told.
_MID_LINE = re.compile(rf"[^\s\u200b](?:[ \xa0]+\(?|\()/antemortem (?:{'|'.join(_FORMS)})\b", re.IGNORECASE)
_QUOTED = re.compile(r"^ *>.*|`[^`\n]*`", re.MULTILINE)
_CODE_BLOCK = re.compile(r"^ *(```|~~~).*?(?:\1|\Z)", re.DOTALL | re.MULTILINE)
_MOST_COMMANDS = 30
_REASON_CHARACTERS = 500


class Refused(ContentError):
    """A command that is not carried out. The message is the reply."""


@dataclass(frozen=True)
class Command:
    """`subject` is a risk's id, or for `override` the start of a commit's. `at` is the comment's time."""

    verb: str
    by: str
    at: str
    subject: str = ""
    reason: str = ""

    @property
    def is_grant(self) -> bool:
        """Whether it takes a peer, and holds for as long as its comment stands."""
        return self.verb in ("waive", "override")


def has_command(text: str | None) -> bool:
    """Whether the text gives a command, in the right place or not. A quotation only shows one."""
    return bool(_ADDRESS.search(_prose(text))) or _is_misplaced(text)


def _is_misplaced(text: str | None) -> bool:
    return bool(_DRESSED.match(text or "") or _MID_LINE.search(_QUOTED.sub("", _prose(text))))


def parse(comment: Comment, pull: Pull) -> Iterator[Command | Refused]:
    """Each of the comment's commands, which runs to the next one or to the end of its paragraph.

    Only those at the top count: what follows other text may be the mail that the comment answers.
    """
    other_text, *parts = _ADDRESS.split(_prose(comment.get("body")))
    for part in parts[:_MOST_COMMANDS]:
        if other_text.strip():
            yield Refused("A command cannot follow other text.", "Begin a new comment with it.")
            return
        paragraph, other_text, *_ = [*re.split(r"\n\s*[\n>]", part, maxsplit=1), ""]
        yield _command(paragraph, comment, pull)
    if parts[_MOST_COMMANDS:]:
        yield Refused(f"A comment takes {_MOST_COMMANDS} commands.", "Put the rest in a new one.")
    elif _is_misplaced(comment.get("body")):
        yield Refused("A command is plain text, with nothing before it.", "Begin a new comment with it.")


def _prose(text: str | None) -> str:
    return _CODE_BLOCK.sub("\n\n(code)", text or "")


def _command(text: str, comment: Comment, pull: Pull) -> Command | Refused:
    verb, subject, reason = [*as_plan_line(mask(text)).split(" ", 2), "", ""][:3]
    verb, user = verb.lower().rstrip(".!"), comment.get("user") or {}
    if user.get("type") != "User":
        return Refused("A bot cannot give commands.", "Ask a maintainer.")
    if verb not in _FORMS:
        usage = " or ".join(f"`/antemortem {f'{each} {form}'.strip()}`" for each, form in _FORMS.items())
        return Refused("That is not a command.", f"Write {usage}.")
    if not _FORMS[verb]:
        return Command(verb, user["login"], comment["created_at"])
    subject, reason = (
        subject.strip("`*:,"),
        reason.lstrip(":-–— ")[: limits.ARGUMENT if verb == "dispute" else _REASON_CHARACTERS],
    )
    right = f"Write `/antemortem {verb} {_FORMS[verb].replace('SHA', pull.head[:ID_DIGITS])}` in a new comment."
    if verb == "override" and not (len(subject) >= ID_DIGITS and pull.head.startswith(subject.lower())):
        return Refused(f"An override names the present head, with {ID_DIGITS} characters or more.", right)
    if is_placeholder(reason):
        return Refused("The reason is missing.", right)
    return Command(verb, user["login"], comment["created_at"], subject, reason)


def refuse(conversation: Conversation, comment: Comment, reply: str, numbers: Collection[int] = ()) -> None:
    """Replies, and so marks the comment's commands as void: these `numbers`, or else all.

    A command must not come to life when its risk or its permission appears.
    """
    only = f" commands={','.join(map(str, sorted(numbers)))}" if numbers else ""
    conversation.reply(reply, f" refused={comment['id']}{only}")


def granted(conversation: Conversation, pull: Pull, *, self_waiver: bool) -> Iterator[Command]:
    """The waivers, and the overrides of this head, that hold now. Oldest first."""
    client, comments = conversation.client, conversation.comments()
    marks = conversation.ours(comments, r" refused=(\d{1,20})(?: commands=([\d,]+))?")
    void = {f"{mark[1]} {number}" for _, mark in marks for number in (mark[2] or "all").split(",")}
    for comment in comments:
        for number, command in enumerate(parse(comment, pull), 1):
            if (
                isinstance(command, Command)
                and command.is_grant
                and void.isdisjoint([f"{comment['id']} all", f"{comment['id']} {number}"])
                and may_write(client, command.by)
                and (self_waiver or command.by not in authors_of(client, pull))
                and not _is_edited(client, comment)
            ):
                yield command


def _is_edited(client: Client, comment: Comment) -> bool:
    """Anybody with write access can edit another's comment. `updated_at` moves without an edit too."""
    changed = comment["updated_at"]
    return changed != comment["created_at"] and _last_edit(client, comment["node_id"], changed) is not None


@cache
def _last_edit(client: Client, node_id: str, updated_at: str) -> object:
    """With `updated_at` among the arguments, a later change is asked about anew."""
    query = "query($id: ID!) { node(id: $id) { ... on IssueComment { lastEditedAt } } }"
    return client.query(query, id=node_id)["node"]["lastEditedAt"]
