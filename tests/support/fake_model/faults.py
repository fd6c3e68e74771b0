"""The ways in which the model server can fail."""

from dataclasses import dataclass, field
from enum import Enum, auto


class Fault(Enum):
    # An error status. BAD_KEY echoes the key, as some gateways do.
    BAD_KEY = auto()
    FORBIDDEN = auto()
    UNKNOWN_MODEL = auto()
    QUOTA = auto()
    THROTTLED = auto()
    OVERLOADED = auto()
    SERVER_ERROR = auto()
    OVERFLOW = auto()
    TOO_LARGE = auto()
    SCHEMA_REJECTED = auto()
    BAD_GATEWAY = auto()
    REDIRECT = auto()
    # Status 200, and less than a whole answer.
    REFUSAL = auto()
    TRUNCATED = auto()
    UNKNOWN_STOP = auto()
    ERROR_IN_200 = auto()
    ERROR_MID_STREAM = auto()
    ENDS_EARLY = auto()
    GARBLED = auto()
    WRONG_SHAPE = auto()
    WEB_PAGE = auto()
    EMPTY = auto()
    IGNORES_SCHEMA = auto()
    # The connection.
    DROPPED = auto()
    DROPPED_MID_STREAM = auto()
    SILENT = auto()
    STALLS = auto()
    DRIPS = auto()
    ENDLESS = auto()

    def carrying(self, answer):
        """This fault around a sound answer, which a careless client would accept."""
        return Faulty(self, answer)


SLOW = {Fault.SILENT, Fault.STALLS, Fault.DRIPS}
"""Only the client's deadline ends these."""


@dataclass(frozen=True)
class Faulty:
    fault: Fault
    answer: dict | str


@dataclass(frozen=True)
class Raw:
    """Exactly this HTTP response."""

    status: int
    body: dict | list | str | bytes = ""
    headers: dict = field(default_factory=dict)
