"""The pull request's comment and the step summary."""

from collections.abc import Sequence
from dataclasses import replace

from antemortem_action.gate.report import Report
from antemortem_action.plan.places import DESCRIPTION
from antemortem_action.render import wording
from antemortem_action.render.entries import excerpt
from antemortem_action.render.escape import Markdown
from antemortem_action.render.fit import fit
from antemortem_action.render.links import Links
from antemortem_action.render.outline import Entry, Line, Place, Rank, Section
from antemortem_action.render.sections import sections
from antemortem_action.render.text import clip, count
from antemortem_action.render.wording import headline

__all__ = ["comment", "headline", "summary"]

_ICONS = {"success": "✅", "neutral": "⚠️", "failure": "❌"}
_MOST_WORDS = 79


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
    macros = template.make_module({"url": url, "Place": Place, "Rank": Rank, "excerpt": excerpt}).__dict__
    frame = {
        "headline": f"{_ICONS[report.conclusion]} {headline(report)}",
        "subhead": clip(wording.subhead(report), 1000),
        "facts": ([f"commit `{report.revision[:7]}`"] if report.revision else []) + wording.usage(report),
        "run": links and links.run_url,
        "caveat": wording.caveat(report),
    }

    def draw(section: Section, entry: Entry) -> str:
        if section.paste:
            return entry.text
        if entry.tags == ["done"]:  # So that hundreds of tasks fit.
            entry = replace(entry, text=clip(entry.text, 80))
        return str(macros["entry"](*(_folded(entry) if section.rank < Rank.BRIEF and entry.lines else (entry, []))))

    def page(drawn: Sequence[tuple[Section, Sequence[str]]], left_out: int) -> str:
        lists = [(section, items if section.paste else Markdown("".join(items).rstrip())) for section, items in drawn]
        dropped = count(left_out, "entry", "entries") if left_out else ""
        return str(macros["page"](lists, dropped, **frame)).rstrip() + "\n"

    return fit(sections(report, on_pull=bool(links and links.on_pull)), draw, page, limit) or headline(report)[:limit]


def summary(report: Report, links: Links | None) -> str:
    """The same, within what a step summary holds."""
    return comment(report, links, limit=1_000_000)


def _folded(entry: Entry) -> tuple[Entry, list[Line]]:
    """The entry in few words, and the rest. Its last lines say what to do, so they are the first to stay."""
    words, rest = entry.text.split(), []
    if len(words) > _MOST_WORDS // 2:
        words, rest = [*words[: _MOST_WORDS // 2], "…"], [Line("In full", entry.text)]
    room = _MOST_WORDS - len(" ".join([entry.name, " · ".join(entry.tags), *words, "More"]).split())
    shown: list[Line] = []
    for line in reversed(entry.lines):
        size = len(" ".join([line.label, str(line.quote or line.text), *excerpt(line.quote)]).split())
        if not (line.extra or line.block) and size <= room:
            shown, room = [line, *shown], room - size
    return replace(entry, text=" ".join(words), lines=shown), rest + [each for each in entry.lines if each not in shown]
