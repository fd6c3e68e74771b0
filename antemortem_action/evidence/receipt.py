"""The account of what was sent to the model, and what was not."""

from dataclasses import dataclass
from typing import Literal

Origin = Literal["listed", "matched", "mentioned", "named", "changed", "followed"]


@dataclass(frozen=True)
class ReceiptLine:
    """`origin` says how the file came up: named in the list, in a listed folder or glob, as an `@file`, elsewhere
    in the plan, as a part of the change, or at the model's request. `status` "unread" is a listed file that should
    have been sent.
    """

    path: str
    status: Literal["sent", "skipped", "unread"]
    origin: Origin
    note: str = ""
    size: int = 0
    digest: str = ""
