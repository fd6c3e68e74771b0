"""The ways from red to green, the quickest first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from antemortem_action.errors import named
from antemortem_action.gate.blockers import waiver_line
from antemortem_action.gate.report import Blocker, Report
from antemortem_action.plan.discover import DRAFT
from antemortem_action.plan.places import DESCRIPTION
from antemortem_action.render.outline import Entry, Place, Rank, Section
from antemortem_action.render.wording import gravest_first

_WAIVABLE = ("decision", "code_has_risk", "guard_not_adopted", "guard_not_kept")
_MOST_COMMANDS = 10
_UNDER = "your reason under `## Accepted risks` in"


def to_pass(report: Report, *, on_pull: bool) -> Iterator[Section]:
    """Guards to paste, the other steps, and then how to dispute and to waive: by a comment, or else locally."""
    blocking = gravest_first(report.blocking)
    guards = ((each, each.paste or "") for each in blocking if each.paste_under == "Guards")
    yield from _pastes(Rank.TODO, "Paste under `## Guards` in", guards)
    waivable = [each for each in blocking if each.item and each.reason in _WAIVABLE]
    steps = list(_steps(report, blocking))
    disputable = {(plan and plan.path, risk.id) for risk, plan in report.placed if risk.in_code and not risk.dispute}
    if key := next((report.name_of(each) for each in blocking if (each.document, each.item) in disputable), None):
        how = f"comment `/antemortem dispute {key} WHY`" if on_pull else f'run `antemortem check --dispute {key} "WHY"`'
        steps.append(Entry(f"If the review is wrong, {how}"))
    yield Section(Rank.TODO, steps)
    lines = [(each, waiver_line(each.item or "")) for each in waivable if each.document not in (None, DESCRIPTION)]
    if on_pull:
        commands = [Entry(f"/antemortem waive {report.name_of(each)} REASON") for each in waivable[:_MOST_COMMANDS]]
        yield Section(Rank.TODO, commands, text="Or a peer with write access waives it, in a comment:", paste=True)
        how = f"It takes a peer's approval, again after each push. Put {_UNDER}"
        yield from _pastes(Rank.HIDDEN, how, lines, "A waiver without a comment")
    else:
        yield from _pastes(Rank.TODO, f"Or waive it: put {_UNDER}", lines)
        planless = [Entry(waiver_line(each.item or "")) for each in waivable if not each.document]
        yield Section(Rank.TODO, planless, text=f"Or waive it: put {_UNDER} a new plan:", paste=True)


def _steps(report: Report, blocking: Sequence[Blocker]) -> Iterator[Entry]:
    """Risks that take the same step share it. Any other blocker, such as a missing key, comes with its cause."""
    risks = {(plan and plan.path, risk.id): risk for risk, plan in report.placed}
    shared: dict[str, list[str]] = defaultdict(list)
    for blocker in blocking:
        if not (risk := risks.get((blocker.document, blocker.item or ""))):
            path = blocker.path or blocker.document
            place = Place(path, blocker.line) if path else None
            yield Entry(f"{blocker.message} {blocker.fix}", str(place or ""), place)
        elif blocker.paste_under != "Guards" or risk.refused_guard:
            shared[blocker.fix].append(f"`{risk.id}`")
    yield from (Entry(f"{named(ids)}: {fix}") for fix, ids in shared.items())


def _pastes(rank: Rank, how: str, lines: Iterable[tuple[Blocker, str]], title: str = "") -> Iterator[Section]:
    by_file: dict[str | None, list[str]] = defaultdict(list)
    for blocker, line in lines:
        by_file[blocker.path or blocker.document].append(line)
    for path, own in by_file.items():
        where = "the pull request's description" if path == DESCRIPTION else f"`{path}`"
        where = "your draft's `text`" if str(path).startswith(DRAFT) else where
        yield Section(rank, list(map(Entry, dict.fromkeys(own))), title, f"{how} {where}:", paste=True)
