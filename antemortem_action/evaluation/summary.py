"""What `eval` prints: the figures overall and for each split, as text or as data."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from antemortem_action.analysis import prompts
from antemortem_action.evaluation.cases import Split
from antemortem_action.evaluation.figures import Figures, Rate, figures
from antemortem_action.evaluation.outcome import Outcome
from antemortem_action.render.text import clip, one_line, printable

_NOTE_WIDTH = 700


def as_data(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    columns = {name: each.model_dump(mode="json") for name, each in _columns(outcomes).items()}
    cases = [
        {
            "name": outcome.case.name,
            "folder": outcome.case.alias,
            "split": outcome.case.expected.split,
            "evaluated": outcome.evaluated,
            "passed": outcome.passed,
            "report": outcome.report.model_dump(mode="json"),
        }
        for outcome in outcomes
    ]
    return {"overall": columns.pop("overall"), "splits": columns, "cases": cases}


def as_scores(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """What can be published: counts and flags, and no word of any answer."""

    def counts(column: Figures) -> dict[str, Any]:
        return {name: [value.count, value.of] for name, value in column if isinstance(value, Rate)}

    cases = [
        {
            "name": outcome.case.name,
            "evaluated": outcome.evaluated,
            "stopped": outcome.stopped,
            "flaws_blocking": [flaw.id for flaw in outcome.case.expected.flaws if outcome.blockers_for(flaw)],
            "wrong_labels": [trap.id for trap, label, _ in outcome.labelled() if label != trap.right_label]
            if outcome.evaluated
            else [],
            "spent": outcome.spent.model_dump(),
        }
        for outcome in outcomes
    ]
    totals = {name: counts(column) for name, column in _columns(outcomes).items()}
    return {"prompts": prompts.version(), "totals": totals, "cases": cases}


def as_text(outcomes: Sequence[Outcome]) -> str:
    columns = _columns(outcomes)
    splits = {name: each for name, each in columns.items() if name != "overall"}
    shown = columns if len(splits) > 1 else splits
    cells = [_cells(each) for each in shown.values()]
    lines = table([["", *shown], *([title, *(column[title] for column in cells)] for title in cells[0])])
    for name, each in shown.items():
        rows = [[expected, *map(str, given.values())] for expected, given in each.confusion.items()]
        lines += ["", f"Labels, {name} (expected down, given across)", *table([["", *each.confusion], *rows])]
    for name, each in splits.items():
        lines += _notes(name, each)
    return printable("\n".join(lines))


def _columns(outcomes: Sequence[Outcome]) -> dict[str, Figures]:
    splits = {split: [each for each in outcomes if each.case.expected.split == split] for split in get_args(Split)}
    return {name: figures(members) for name, members in {"overall": outcomes, **splits}.items() if members}


def _rates(column: Figures) -> Mapping[str, Rate]:
    return {Figures.model_fields[name].title or name: value for name, value in column if isinstance(value, Rate)}


def _cells(column: Figures) -> dict[str, str]:
    size, usage = column.register_size, column.usage
    return {
        **{
            title: f"{rate.count}/{rate.of} ({rate.rate:.1%})" if rate.of else "-"
            for title, rate in _rates(column).items()
        },
        "Register rows, mean and largest": f"{size.mean:.1f}, {size.largest}" if size else "-",
        "Answers asked for, and stored": f"{column.calls}, {column.reused}",
        "Input tokens": f"{usage.input:,}",
        "Cache tokens read, and written": f"{usage.cache_read:,}, {usage.cache_write:,}",
        "Output tokens": f"{usage.output:,}",
        "Cost of this run": "not known" if column.cost is None else f"{column.cost:.2f} USD",
    }


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["   ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows]


def _notes(split: str, column: Figures) -> Iterator[str]:
    for title, rate in _rates(column).items():
        for kind, notes in (("misses", rate.misses), ("details", rate.details)):
            yield from ["", f"{title}, {split}: {kind}"] if notes else []
            yield from (f"  {clip(one_line(f'{note.case}: {note.text}'), _NOTE_WIDTH)}" for note in notes)
