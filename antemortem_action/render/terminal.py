"""The report on a terminal. `antemortem run` has little time, so this needs neither rich nor a template engine."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import click

from antemortem_action.core.report import Report
from antemortem_action.render import wording
from antemortem_action.render.outline import Entry, Part, Rank, Section
from antemortem_action.render.parts import parts
from antemortem_action.render.text import clip, one_line, printable

_COLORS = {"bad": "red", "warn": "yellow", "good": "green", "plain": None}
_CONCLUSIONS = {"success": "green", "neutral": "yellow", "failure": "red"}
_WIDEST = 110


def terminal(report: Report, *, color: bool, width: int, gate: bool = True) -> str:
    """The plans come first and what to do comes last, since the end is what stays on the screen."""
    screen = _Screen(color, max(30, min(width, _WIDEST)))
    enhanced = {document.path for document in report.documents if document.enhanced}
    # Nothing is left to a to-do list that the reader has not seen yet.
    outline = parts(report, gate=False, folds=False)
    if gate and report.blocking:
        outline = [*_without_blockers(outline, report), parts(report)[0]]
    blocks = [block for part in outline for block in screen.part(part, part.path in enhanced)]
    if not report.documents:
        blocks.insert(0, screen.wrap(wording.NO_DOCUMENTS))
    if usage := wording.usage(report):
        blocks.append(screen.wrap(" · ".join(usage).replace("`", ""), dim=True))
    if gate:
        blocks.append(screen.wrap(wording.headline(report), bold=True, fg=_CONCLUSIONS[report.conclusion]))
    return "\n\n".join(blocks)


def _without_blockers(outline: list[Part], report: Report) -> Iterator[Part]:
    """The notes on errors and gaps go, because the to-do list has them."""
    blocked = {each.document for each in report.blocking if each.reason in ("invalid_document", "not_evaluated")}
    for part in outline:
        if part.path not in blocked:
            yield part
            continue
        sections = [
            Section(Rank.NOTICE, [entry for entry in each.entries if entry.tone != "bad"], each.title)
            if each.rank == Rank.NOTICE
            else each
            for each in part.sections
        ]
        yield Part(part.title, [each for each in sections if each.entries or not each.title], part.path)


@dataclass(frozen=True)
class _Screen:
    color: bool
    width: int

    def style(self, text: str, **style: Any) -> str:
        return click.style(text, **style) if self.color and style else text

    def wrap(self, text: str, indent: int = 0, hang: int = 0, **style: Any) -> str:
        """Paths and ids are never broken. Wrapping makes new line starts, so it comes before `printable`."""
        lines = textwrap.wrap(
            one_line(text),
            self.width,
            initial_indent=" " * indent,
            subsequent_indent=" " * (indent + hang),
            break_long_words=False,
            break_on_hyphens=False,
        )
        return "\n".join(self.style(printable(line), **style) for line in lines)

    def part(self, part: Part, decision_first: bool) -> Iterator[str]:
        yield self.wrap(part.path or part.title, bold=True, underline=True)
        sections = [each for each in part.sections if each.rank != Rank.DEBATE]
        for section in sorted(sections, key=lambda each: each.rank == Rank.DECISION and not decision_first):
            if section.rank == Rank.DECISION:
                yield "\n".join(
                    filter(None, [self.wrap(f"Decision: {part.title}", bold=True), self.wrap(section.text, 2)])
                )
            else:
                yield "\n".join(filter(None, self.section(section)))

    def section(self, section: Section) -> Iterator[str]:
        yield self.wrap(section.title or section.lead, bold=True)
        yield self.wrap(section.text)
        for entry in section.entries:
            if section.paste:
                yield self.style(printable(entry.text), fg="cyan")
            elif section.rank != Rank.RECEIPT or list(entry.tags) not in (["sent", "listed"], ["sent", "matched"]):
                yield from self.entry(entry)

    def entry(self, entry: Entry) -> Iterator[str]:
        if entry.tags:
            yield self.wrap(f"{entry.name} · {' · '.join(entry.tags)}", 2, 2, fg=_COLORS[entry.tone], bold=True)
            yield self.wrap(entry.text, 4)
        else:
            yield self.wrap(f"* {entry.name}{': ' if entry.name and entry.text else ''}{entry.text}", 2, 2)
        for line in entry.lines:
            code = f"`{line.code}`" if line.code and line.text else line.code
            yield self.wrap(f"{line.label}: {code} {line.text} {', '.join(map(str, line.quotes))}", 4, 2)
            for quote in line.quotes[:1]:
                for source in textwrap.dedent(printable(quote.snippet)).split("\n")[:3]:
                    yield self.style(clip(f"      | {source}".rstrip(), self.width), dim=True)
