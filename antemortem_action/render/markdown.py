"""The pull request's comment and the step summary."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from antemortem_action.evidence.citation import Citation
from antemortem_action.gate.report import Report
from antemortem_action.render import wording
from antemortem_action.render.escape import Markdown
from antemortem_action.render.fit import Fitted, Pen, fit, size
from antemortem_action.render.links import Links
from antemortem_action.render.outline import Place, Rank, Section
from antemortem_action.render.parts import parts
from antemortem_action.render.text import count
from antemortem_action.render.wording import headline

__all__ = ["comment", "headline", "summary"]

_BRIEF = 280
_ICONS = {"success": "✅", "neutral": "⚠️", "failure": "❌"}
_NOUNS = {
    Rank.BLOCKER: "to-do line",
    Rank.DECISION: "decision",
    Rank.GRAVE: "high-severity or blocking finding",
    Rank.NOTICE: "note",
    Rank.FINDING: "lesser finding",
    Rank.MOVEMENT: "movement",
    Rank.GHOST: "ghost",
    Rank.REGISTER: "register row",
    Rank.MUTATION: "suggested change",
    Rank.DEBATE: "debate turn",
    Rank.RECEIPT: "receipt line",
}


def comment(report: Report, links: Links | None, *, limit: int = 60_000) -> str:
    """At most `limit` bytes of UTF-8, with no HTML comment in them."""
    draw = _macros(links)
    head = draw.head(_ICONS[report.conclusion], headline(report), wording.no_documents(report))
    foot = draw.foot(wording.usage(report), wording.caveat(report), report.revision)
    longest_note = draw.left_out(_omissions(Fitted(left_out=Counter(dict.fromkeys(Rank, 10**7)), shortened=True)))
    room = limit - size(head + foot + longest_note)
    if room < 0:
        return headline(report)[:limit]

    def section(section: Section, items: Sequence[str]) -> str:
        return str(draw.section(section, items if section.paste else Markdown("".join(items))))

    outline, pen = parts(report, compact=True), Pen(draw.part, section, draw.entry)
    fitted = fit(outline, pen, room, max(limit // 30, _BRIEF))
    if any(rank < Rank.GHOST for rank in fitted.left_out):
        fitted = fit(outline, pen, room, _BRIEF)
    return f"{head}{fitted.text}{draw.left_out(_omissions(fitted))}{foot}".rstrip() + "\n"


def summary(report: Report, links: Links | None, *, limit: int = 1_000_000) -> str:
    return comment(report, links, limit=limit)


def _macros(links: Links | None) -> Any:
    # Imported here, so that `headline` alone does not pay for jinja2.
    from antemortem_action.render.templating import markdown_template

    def url(place: Place | Citation | None) -> str | None:
        return links.to(place.path, place.start, place.end) if links and place else None

    return markdown_template("comment.md.j2").make_module({"url": url, "links": links})


def _omissions(fitted: Fitted) -> list[str]:
    dropped = [count(number, _NOUNS[rank]) for rank, number in sorted(fitted.left_out.items())]
    return dropped + (["the ends of long texts"] if fitted.shortened else [])
