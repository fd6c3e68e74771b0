"""The guards and amendments that would lift a report's blockers, as suggested changes on the plan."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from antemortem_action.gate.report import Blocker, Report
from antemortem_action.github.snapshot import CommitSnapshot
from antemortem_action.github.suggestions import Suggestion
from antemortem_action.masking import mask
from antemortem_action.plan.model import Plan, errors_in
from antemortem_action.plan.parse import parse_plan
from antemortem_action.plan.places import PlanFile
from antemortem_action.render.escape import escape
from antemortem_action.risks.guards import is_placeholder

_MOST = 10  # Each one notifies people.
_GUARDS_HEADING = re.compile(r"#+ .*\bguards\b", re.IGNORECASE)


def suggestions(report: Report, head: CommitSnapshot, patches: Mapping[str, str]) -> list[Suggestion]:
    """Only those that GitHub can take, and that leave a valid plan. No two touch the same line."""
    guards: dict[str, list[Blocker]] = defaultdict(list)
    choices: list[Iterator[Suggestion]] = []
    for blocker in report.blocking:
        if blocker.amend and blocker.amend.path in patches:
            choices.append(_amending(_File(blocker.amend.path, head), blocker))
        elif blocker.path and blocker.path in patches and blocker.paste_under == "Guards":
            guards[blocker.path].append(blocker)
    choices += [_adopting(_File(path, head), blockers) for path, blockers in guards.items()]
    chosen: list[Suggestion] = []
    for options in choices:
        for option in options:
            repeats_a_secret = mask(option.body) != option.body
            if option.fits(patches[option.path]) and not repeats_a_secret and not any(map(option.overlaps, chosen)):
                chosen.append(option)
                break
    return chosen[:_MOST]


class _File:
    """One file of a plan, with its lines numbered as git numbers them."""

    def __init__(self, path: str, head: CommitSnapshot) -> None:
        self.path = path
        text = (head.file(path) or b"").decode("utf-8-sig", errors="replace")
        self.lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
        self.plan = self._parsed(self.lines)

    def after(self, suggestion: Suggestion) -> Plan | None:
        """The plan once the suggestion is applied. None if that adds an error."""
        plan = self._parsed([*self.lines[: suggestion.start - 1], *suggestion.lines, *self.lines[suggestion.end :]])
        garbled = any("\ufffd" in line for line in suggestion.lines)
        return None if garbled or len(errors_in(plan.problems)) > len(errors_in(self.plan.problems)) else plan

    def _parsed(self, lines: Sequence[str]) -> Plan:
        return parse_plan(PlanFile(self.path, ("\n".join(lines) + "\n").encode()))


def _amending(file: _File, blocker: Blocker) -> Iterator[Suggestion]:
    if amend := blocker.amend:
        why = escape(f"This wording of the step should close {blocker.item}. The check runs again when you commit it.")
        suggestion = Suggestion(file.path, amend.start, amend.end, amend.text.split("\n"), why)
        if file.after(suggestion):
            yield suggestion


def _adopting(file: _File, blockers: Sequence[Blocker]) -> Iterator[Suggestion]:
    """One suggestion with all of the file's guards, since two on one line would shut each other out."""
    offered = {each.item: each.paste for each in blockers if each.paste and not is_placeholder(_words(each.paste))}
    if not offered:
        return
    ids = ", ".join(map(str, offered))
    why = escape(f"Commit this to add the guard for {ids}. The code then has to keep it.")
    for line, replacement in _places(file, list(offered.values())):
        suggestion = Suggestion(file.path, line, line, replacement, why)
        if (plan := file.after(suggestion)) and plan.words == file.plan.words:
            adopted = {guard.id for guard in plan.guards if not guard.waiver}
            if len(plan.guards) == len(file.plan.guards) + len(offered) and adopted >= offered.keys():
                yield suggestion


def _places(file: _File, guards: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """Lines at which the guards could go, the neatest first. A suggestion replaces its line, so that is repeated."""
    for guard in file.plan.guards:
        if not guard.waiver and guard.line <= len(file.lines):
            yield guard.line, [*guards, file.lines[guard.line - 1]]
    for number, line in enumerate(file.lines, 1):
        if _GUARDS_HEADING.match(line):
            yield number, [line, "", *guards]
    yield len(file.lines), [file.lines[-1], "", "## Guards", "", *guards]


def _words(guard_line: str) -> str:
    return guard_line.partition(": ")[2]
