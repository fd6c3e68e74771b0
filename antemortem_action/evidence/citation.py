"""What a quote becomes once code has looked for it."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from antemortem_action.data import Data

Revision = Literal["head", "base", "plan"]


class Citation(Data):
    """A quote that stands in a file that was sent. Code computes everything here but `quote`."""

    path: str
    start: int
    end: int
    quote: str
    snippet: str = Field(description="The whole cited lines.")
    hash: str = Field(description="`sha256:` and the digest of the cited lines, joined with LF and right-stripped.")
    before: list[str] = Field(default=[], description="A few lines of context.")
    after: list[str] = []
    placed: Literal["exact", "relocated", "repaired"] = "exact"
    revision: Revision = Field(
        default="head", description="Where the lines stand: in the code after the change, before it, or in the plan."
    )

    def __str__(self) -> str:
        return f"{self.path}:{self.start}" + (f"-{self.end}" if self.end > self.start else "")


class UnverifiedQuote(Data):
    path: str = ""
    quote: str = ""
    reason: str


def of_code(citations: Iterable[Citation]) -> list[Citation]:
    """Those that quote source, not the plan."""
    return [citation for citation in citations if citation.revision != "plan"]
