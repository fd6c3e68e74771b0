"""The report on a terminal. `antemortem run` has little time, so this needs neither rich nor a template engine."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import click

from antemortem_action.gate.report import Report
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
    outline = parts(report, gate=gate)
    if gate and report.blocking:
        outline.append(outline.pop(0))
    blocks = [screen.wrap(wording.no_documents(report))]
    blocks += [block for part in outline for block in screen.part(part, part.title in enhanced)]
    if usage := wording.usage(report):
        blocks.append(screen.wrap(" · ".join(usage).replace("`", ""), dim=True))
    if gate:
        blocks.append(screen.wrap(wording.headline(report), bold=True, fg=_CONCLUSIONS[report.conclusion]))
    return "\n\n".join(filter(None, blocks))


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
        yield self.wrap(part.title, bold=True, underline=True)
        sections = [each for each in part.sections if each.rank != Rank.DEBATE]
        for section in sorted(sections, key=lambda each: each.rank == Rank.DECISION and not decision_first):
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
                source = textwrap.dedent(printable(quote.snippet)).split("\n")
                for text in source if len(source) <= 4 else [*source[:3], "…"]:
                    yield self.style(clip(f"      | {text}".rstrip(), self.width), dim=True)
