"""The report on a terminal. `antemortem run` has little time, so this needs neither rich nor a template engine."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import click

from antemortem_action.gate.report import Report
from antemortem_action.render import wording
from antemortem_action.render.entries import excerpt
from antemortem_action.render.outline import Entry, Rank, Section
from antemortem_action.render.sections import sections
from antemortem_action.render.text import clip, one_line, printable

_COLORS = {"bad": "red", "warn": "yellow", "good": "green", "plain": None}
_CONCLUSIONS = {"success": "green", "neutral": "yellow", "failure": "red"}
_WIDEST = 110


def terminal(report: Report, *, color: bool, width: int, gate: bool = True, verbose: bool = False) -> str:
    """The verdict and what to do. Unless `verbose`, the rest is without details, or only counted."""
    screen = _Screen(color, max(30, min(width, _WIDEST)), verbose, most=4 if gate else 20)
    blocks = []
    if gate:
        headline = screen.wrap(wording.headline(report), bold=True, fg=_CONCLUSIONS[report.conclusion])
        blocks += [headline, screen.wrap(wording.subhead(report))]
    hidden = []
    for section in sections(report, gate=gate, verbose=verbose):
        if section.rank == Rank.HIDDEN and not verbose:
            hidden.append(section.title.lower())
        else:
            blocks.append("\n".join(filter(None, screen.section(section))))
    more = f"--verbose adds: {', '.join(['details', *hidden])}." if hidden else ""
    footer = [screen.wrap(text, dim=True) for text in (more, " · ".join(wording.usage(report)).replace("`", ""))]
    return "\n\n".join(filter(None, [*blocks, "\n".join(filter(None, footer))]))


@dataclass(frozen=True)
class _Screen:
    """`most` is how many entries of a brief section are shown."""

    color: bool
    width: int
    verbose: bool
    most: int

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

    def section(self, section: Section) -> Iterator[str]:
        yield self.wrap(section.title, bold=True)
        yield self.wrap(section.text)
        if section.paste:
            yield from (self.style(printable(entry.text), fg="cyan") for entry in section.entries)
        elif section.rank == Rank.BRIEF and not self.verbose:
            yield from map(self.brief, section.entries[: self.most])
            if rest := section.entries[self.most :]:
                yield self.wrap(f"and {len(rest)} more", 2, dim=True)
        else:
            for entry in section.entries:
                yield from self.entry(entry)

    def brief(self, entry: Entry) -> str:
        code = [f"({line.quote})" for line in entry.lines if line.quote and line.quote.revision != "plan"]
        return self.wrap(" ".join([_heading(entry), *code[:1]]), 2, 2)

    def entry(self, entry: Entry) -> Iterator[str]:
        yield self.wrap(_heading(entry), 2, 2, fg=_COLORS[entry.tone])
        for line in entry.lines:
            if line.extra and not self.verbose:
                continue
            yield self.wrap(f"{line.label}: {line.quote or line.text}", 4, 2)
            if line.block:
                yield self.style(printable(line.block), fg="cyan")
            for text in excerpt(line.quote):
                if line.quote and line.quote.revision == "plan":
                    yield self.wrap(f"| {text}", 6, 2, dim=True)
                else:
                    yield self.style(clip(f"      | {text}".rstrip(), self.width), dim=True)


def _heading(entry: Entry) -> str:
    label = f"{entry.name} ({', '.join(entry.tags)})" if entry.tags else entry.name
    return ": ".join(filter(None, [label, entry.text]))
