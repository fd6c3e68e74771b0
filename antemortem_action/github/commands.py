"""Commands in a pull request's comments: how they are written, and which waivers and overrides hold."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

from antemortem_action.errors import ContentError
from antemortem_action.github.approvals import ID_DIGITS, may_write
from antemortem_action.github.conversation import Comment, Conversation
from antemortem_action.github.event import Pull
from antemortem_action.masking import mask
from antemortem_action.risks.guards import as_plan_line, is_placeholder

_USAGE = "`/antemortem run`, `/antemortem fresh`, `/antemortem waive ID REASON` or `/antemortem override SHA REASON`"
_ADDRESS = re.compile(r"/antemortem(?!\S)", re.IGNORECASE)
_REASON_CHARACTERS = 500


class Refused(ContentError):
    """A command that is not carried out. The message is the reply."""


@dataclass(frozen=True)
class Command:
    """`subject` is a risk's id for `waive`, and the start of a commit's for `override`."""

    verb: str
    by: str
    at: str
    subject: str = ""
    reason: str = ""


def is_addressed_to_us(comment: Comment) -> bool:
    """Whether a person began the comment with our name. So a quotation, a code block and a bot do nothing."""
    return (comment.get("user") or {}).get("type") == "User" and bool(_ADDRESS.match(comment.get("body") or ""))


def parse(comment: Comment, pull: Pull) -> Command:
    """The command in the comment's first paragraph. What follows may be a signature, or the mail that it answers."""
    paragraph = re.split(r"\n\s*[\n>]", comment["body"], maxsplit=1)[0]
    _, verb, subject, reason = [*as_plan_line(mask(paragraph)).split(" ", 3), "", "", ""][:4]
    verb, by, at = verb.lower().rstrip(".!"), comment["user"]["login"], comment["created_at"]
    if verb in ("run", "fresh"):
        return Command(verb, by, at)
    if verb not in ("waive", "override"):
        raise Refused("That is not a command.", f"Write {_USAGE}.")
    subject, reason = subject.strip("`*:,"), reason.lstrip(":-–— ")[:_REASON_CHARACTERS]
    right = f"Write `/antemortem {verb} {'ID' if verb == 'waive' else pull.head[:ID_DIGITS]} REASON` in a new comment."
    if verb == "override" and not (len(subject) >= ID_DIGITS and pull.head.startswith(subject.lower())):
        raise Refused(f"An override names the present head, with {ID_DIGITS} characters or more.", right)
    if is_placeholder(reason):
        raise Refused("The reason is missing.", right)
    return Command(verb, by, at, subject, reason)


def refuse(conversation: Conversation, comment: Comment, reply: str) -> None:
    """Replies, and so marks the command as void: it must not come to life when its risk or its permission appears."""
    conversation.reply(reply, f" refused={comment['id']}")


def granted(conversation: Conversation, pull: Pull, *, self_waiver: bool) -> Iterator[Command]:
    """The waivers, and the overrides of this head, that hold now. Oldest first.

    Anybody with write access can edit another's comment, so an edited one does not count.
    """
    comments = conversation.comments()
    refused = {int(match[1]) for _, match in conversation.ours(comments, r" refused=(\d{1,20})")}
    has_access = cache(partial(may_write, conversation.client))
    for comment in filter(is_addressed_to_us, comments):
        if comment["id"] in refused or comment["updated_at"] != comment["created_at"]:
            continue
        try:
            command = parse(comment, pull)
        except Refused:
            continue
        if command.reason and (self_waiver or command.by != pull.author) and has_access(command.by):
            yield command
