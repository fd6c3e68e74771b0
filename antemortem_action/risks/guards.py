"""Attaching the author's guard lines to the findings that they answer."""

from collections.abc import Mapping, Sequence

from antemortem_action.digest import digest, squeeze
from antemortem_action.plan.model import GuardLine
from antemortem_action.risks.match import likeness
from antemortem_action.risks.model import RANK, Finding, Guard, Item, Row, is_placeholder

Target = tuple[GuardLine, str]


def addressed(
    lines: Sequence[GuardLine], items: Sequence[Item], bindings: Mapping[str, str]
) -> tuple[list[Target], list[GuardLine]]:
    """The item that each line names, and the lines that name none. Placeholders are in neither.

    Authors renumber and rewrite their traps. So a line that answered an item before stays with that item's
    statement, whatever has its id now.
    """
    by_id = {item.id.casefold(): item for item in items}
    targets: list[Target] = []
    strays: list[GuardLine] = []
    for line in lines:
        if is_placeholder(line.text):
            continue
        item = by_id.get(line.id.casefold())
        bound = bindings.get(_key(line))
        if bound is not None:
            item = _bound_item(bound, item, items)
        if item:
            targets.append((line, item.id))
        else:
            strays.append(line)
    return targets, strays


def bind(
    lines: Sequence[GuardLine], targets: Sequence[Target], items: Sequence[Item], earlier: Mapping[str, str]
) -> dict[str, str]:
    """What each line answers today. A line that lost its item remembers it, and so stays off the id's next owner."""
    statements = {item.id: item.statement for item in items}
    kept = {key: earlier[key] for key in map(_key, lines) if key in earlier}
    return kept | {_key(line): statements[target] for line, target in targets}


def attach(items: Sequence[Item], targets: Sequence[Target]) -> None:
    """Set each item's guard. A waiver counts before a guard, and an item that repeats another shares its answer."""
    guards: dict[str, Guard] = {}
    for line, target in sorted(targets, key=lambda pair: not pair[0].waiver):
        guards.setdefault(target, Guard(text=line.text, line=line.line, written_id=line.id, waiver=line.waiver))
    for item in items:
        item.guard = guards.get(item.id)
    for item in items:
        if (twin := twin_of(item, items)) and twin.guard and (not item.guard or (twin.waived and not item.waived)):
            item.guard = twin.guard


def unused(lines: Sequence[GuardLine], targets: Sequence[Target]) -> list[str]:
    """A notice for each line that answers nothing."""
    used = {line for line, _ in targets}
    return [
        f"Line {line.line} is a placeholder, and so no guard or reason."
        if is_placeholder(line.text)
        else f"Line {line.line} ({line.id or 'no id'}) answers no current finding."
        for line in lines
        if line not in used
    ]


def redirected(targets: Sequence[Target]) -> list[str]:
    """A notice for each line that answers another item than the one that it names."""
    return [
        f"The line `{line.id or 'without an id'}: {line.text[:40]}` answers {target}, by meaning or as it did before."
        for line, target in targets
        if line.id.casefold() != target.casefold()
    ]


def twin_of(item: Item, items: Sequence[Item]) -> Finding | None:
    """The standing risk that this item repeats. An answer to a milder one is no answer to it."""
    target = item.trap if isinstance(item, Row) else item.duplicate_of if isinstance(item, Finding) else None
    if target is None:
        return None
    twins = (other for other in items if other.id == target and isinstance(other, Finding))
    twins = (twin for twin in twins if RANK[twin.severity] >= RANK[item.severity])
    return next((twin for twin in twins if twin.is_risk or twin.doubted), None)


def _key(line: GuardLine) -> str:
    return digest(line.id.casefold(), squeeze(line.text))[:16]


def _bound_item(statement: str, named: Item | None, items: Sequence[Item]) -> Item | None:
    """One of our ids stands for one statement for good. Only an author's can pass to another trap."""
    if named and (named.named_by_us or likeness(named.statement, statement) == 1):
        return named
    findings = (item for item in items if isinstance(item, Finding))
    nearest = max(findings, key=lambda item: likeness(item.statement, statement), default=None)
    return nearest if nearest and likeness(nearest.statement, statement) >= (0.6 if nearest is named else 0.8) else None
