"""What became of a committed report's citations."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from antemortem_action.evidence.citation import Citation
from antemortem_action.evidence.places import Places
from antemortem_action.evidence.quotes import Locator

State = Literal["intact", "moved", "changed", "never_there", "bounds_only"]


@dataclass(frozen=True)
class Standing:
    """What became of one citation. `why` completes a sentence about it, and `now` is today's place."""

    state: State
    why: str = ""
    now: Citation | None = None


class Anchors(Places):
    """The places of a file, as citations."""

    def follow(self, citation: Citation, *, alone: bool | None = None) -> Citation | None:
        """The citation as it stands in this file, or None if its lines changed."""
        span = self.find(citation, alone=alone)
        return self.quoted(citation.quote, *span) if span else None

    def quoted(self, quote: str, start: int, end: int) -> Citation | None:
        """The verifier's citation for this quote, if it lies within these lines."""
        found = Locator([self.file]).locate(self.file.path, quote, start)
        if isinstance(found, Citation) and found.start < start < end:
            found = Locator([self.file]).locate(self.file.path, quote, end)
        return found if isinstance(found, Citation) and start <= found.start and found.end <= end else None
