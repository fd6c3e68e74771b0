"""What a heading or a label announces."""

import re
from functools import lru_cache
from typing import Literal

from antemortem_action.plan.inline import words

Role = Literal["spec", "traps", "files", "guards", "waivers", "notes"]

_SETTLED = (
    "accepted|waived|deprioriti[sz]ed|deferred|residual|remaining|mitigated|resolved|closed|rejected|ghost|no|non"
)
_TITLES: dict[Role, str] = {
    "guards": r"(?:adopted )?guards?(?: adopted| (?:and )?accepted risks)?",
    "waivers": r"accepted risks?|risks? accepted|waivers|waived risks",
    "notes": r"(?:new )?findings\b.*|(?:\w+ )?notes?|probability revision|spec changes triggered|skeptic pass|results"
    r"|decision document|implementation checklist|post implementation\b.*|appendix\b.*|retrospective|usage notes\b.*",
    "spec": r"(?:the |proposed |planned )?(?:changes?|spec|specification|plan|proposal)(?: description| summary)?"
    r"|what (?:changes|is changing|will change)|summary|overview|description",
    "traps": rf"(?!(?:{_SETTLED}) )(?:\w+ )?(?:traps|risks|worries|concerns|pitfalls|hypotheses|failure modes)"
    r"(?: (?:hypothesi[sz]ed|and|mitigations?|unknowns|continued|part|pre|to|i|we|table|list|\d+)\b.*)?"
    r"|(?:trap|risk)(?: table| list| assessment| analysis)?|(?:potential|possible) (?:issues|problems)"
    r"|(?:other )?(?:what|things that) (?:could|can|might) go wrong",
    "files": r"recon(?:naissance)?(?: protocol)?|file list|evidence"
    r"|(?!(?:excluded|ignored|skipped|omitted|generated|deleted|removed|new|no) )(?:\w+ )?files"
    r"(?: (?:handed|given|sent|to (?:read|send|review|check|inspect|change|modify|edit|update|touch)"
    r"|read|for|involved|touched|changed|modified|affected)\b.*)?",
}
_REMARK = re.compile(r": | [-–—]{1,2} ")


@lru_cache(maxsize=1024)
def role_of(title: str) -> Role | None:
    """A remark after a colon or a dash is allowed, except on guards: their section is hidden from the model."""
    whole = words(title)
    start = next(filter(None, map(words, _REMARK.split(title[:200]))), "")
    if re.match(r"\W*(?:trap|risk) #?\d", title, re.IGNORECASE):
        return None
    for role, pattern in _TITLES.items():
        if re.fullmatch(pattern, whole):
            return role
        if start != whole and role not in ("guards", "waivers") and re.fullmatch(pattern, start):
            return role
    return None
