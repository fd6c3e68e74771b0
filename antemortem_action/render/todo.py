"""What the author must do to get to green."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from antemortem_action.gate.report import Blocker, Report
from antemortem_action.render import wording
from antemortem_action.render.entries import Entries
from antemortem_action.render.outline import Entry, Line, Part, Place, Rank, Section


def todo(report: Report, plans: Mapping[str, Entries]) -> Part:
    """Blockers that differ only in their subject are explained once."""
    groups: dict[tuple[str, str], list[Blocker]] = defaultdict(list)
    for blocker in wording.blockers(report):
        groups[_about_many(blocker), blocker.fix].append(blocker)
    sections = [
        Section(
            Rank.BLOCKER,
            [entry for blocker in group if (entry := _subject(blocker, plans))],
            lead=message if len(group) > 1 else group[0].message,
            text=fix,
        )
        for (message, fix), group in groups.items()
    ]
    return Part("To do", [*sections, *_pastes(report.blocking)])


def _about_many(blocker: Blocker) -> str:
    if not blocker.item:
        return blocker.message
    for word in re.finditer(r"[\w-]+(?:\.\w+)*", blocker.message):
        if word[0] == blocker.item:
            each = "each of these" if word.start() else "Each of these"
            return blocker.message[: word.start()] + each + blocker.message[word.end() :]
    return blocker.message


def _subject(blocker: Blocker, plans: Mapping[str, Entries]) -> Entry | None:
    if not blocker.document:
        return None
    plan, place = plans.get(blocker.document), Place(blocker.document, blocker.line)
    if plan and (item := plan.items.get(blocker.item or "")):
        where = [Line("Plan", code=blocker.document, place=place)] if len(plans) > 1 else []
        return Entry(plan.statement(item), item.id, place if blocker.line else plan.place(item.id), lines=where)
    obvious = plan and len(plans) == 1 and not blocker.line
    return None if obvious else Entry("", str(place), place)


def _pastes(blocking: Sequence[Blocker]) -> Iterator[Section]:
    blocks: dict[tuple[str | None, str], dict[str, Entry]] = defaultdict(dict)
    for blocker in blocking:
        if blocker.paste:
            blocks[blocker.document, blocker.paste_under or "Guards"][blocker.paste] = Entry(blocker.paste)
    for (document, under), lines in blocks.items():
        verb = "To adopt, paste" if under == "Guards" else "To waive, paste"
        blank = ", and fill in the blank" if any(line.endswith(">") and ": <" in line for line in lines) else ""
        text = f"{verb} under `## {under}` in " + (f"`{document}`" if document else "the plan") + f"{blank}:"
        yield Section(Rank.BLOCKER, list(lines.values()), text=text, paste=True)
