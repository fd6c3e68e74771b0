"""The pull request's comment and the step summary."""

from collections.abc import Sequence
from dataclasses import replace

from antemortem_action.evidence.citation import Citation
from antemortem_action.gate.report import Report
from antemortem_action.plan.discover import DESCRIPTION
from antemortem_action.render import wording
from antemortem_action.render.escape import Markdown
from antemortem_action.render.fit import fit
from antemortem_action.render.links import Links
from antemortem_action.render.outline import Entry, Place, Rank, Section
from antemortem_action.render.sections import sections
from antemortem_action.render.text import clip, count
from antemortem_action.render.wording import headline

__all__ = ["comment", "headline", "summary"]

_ICONS = {"success": "✅", "neutral": "⚠️", "failure": "❌"}
_WAIVABLE = ("decision", "code_has_risk", "guard_not_adopted", "guard_not_kept")


def comment(report: Report, links: Links | None, *, limit: int = 60_000) -> str:
    """At most `limit` bytes of UTF-8, with no HTML comment in them."""
    # Imported here, so that `headline` alone does not pay for jinja2.
    from antemortem_action.render.templating import markdown_template

    def url(place: Place | None) -> str | None:
        if not links or not place or place.path == DESCRIPTION or (place.in_base and not report.base_revision):
            return None
        at = replace(links, revision=report.base_revision or "") if place.in_base else links
        return at.to(place.path, place.start, place.end)

    template = markdown_template("comment.md.j2")
    macros = template.make_module({"url": url, "Place": Place, "Rank": Rank, "excerpt": _excerpt}).__dict__
    frame = {
        "headline": f"{_ICONS[report.conclusion]} {headline(report)}",
        "subhead": clip(wording.subhead(report), 1000),
        "waivable": links and any(each.item and each.reason in _WAIVABLE for each in report.blocking),
        "facts": ([f"commit `{report.revision[:7]}`"] if report.revision else []) + wording.usage(report),
        "run": links and links.run_url,
        "caveat": wording.caveat(report),
    }

    def draw(section: Section, entry: Entry) -> str:
        return entry.text if section.paste else str(macros["entry"](entry))

    def page(drawn: Sequence[tuple[Section, Sequence[str]]], left_out: int) -> str:
        lists = [(section, items if section.paste else Markdown("".join(items))) for section, items in drawn]
        dropped = count(left_out, "entry", "entries") if left_out else ""
        return str(macros["page"](lists, dropped, **frame)).rstrip() + "\n"

    return fit(sections(report), draw, page, limit) or headline(report)[:limit]


def summary(report: Report, links: Links | None) -> str:
    """The same, within what a step summary holds."""
    return comment(report, links, limit=1_000_000)


def _excerpt(quote: Citation) -> str:
    """The cited lines as one, which wraps on a phone as a block of code would not."""
    return clip(" ⏎ ".join(line.strip() for line in quote.snippet.split("\n") if line.strip()), 200)
