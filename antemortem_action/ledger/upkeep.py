"""What a ledger owes to later runs and to other changes: its open blockers, and no more history than they need."""

from collections.abc import Container, Iterable, Mapping, Sequence

from antemortem_action.digest import digest
from antemortem_action.ledger.model import Call, Claim, Ledger, Shown

_RECENT_CALLS = 4
_MOST_HEADS = 200
_MOST_NAMES = 2000


def open_risks(calls: Iterable[Call]) -> dict[str, str]:
    """The key and the id of each high risk that no later claim has closed. A task goes with its tick, so is none."""
    return {claim.risk: claim.name for claim in reversed(_unanswered(calls)) if claim.origin != "task"}


def _unanswered(calls: Iterable[Call]) -> list[Claim]:
    """The claims that found a risk high or a task not done, and that no later one has closed."""
    found: dict[str, Claim] = {}
    for call in calls:
        for claim in call.claims:
            if claim.lasts:
                found[claim.id] = claim
            elif claim.decides and call.about != "guard":
                found = {key: each for key, each in found.items() if key not in claim.answers}
    return list(found.values())


def known_risks(ledger: Ledger) -> set[str]:
    """What a list of open blockers may name and find here: keys, and the ids of records of earlier formats."""
    keys = {claim.risk for call in ledger.calls for claim in call.claims if claim.lasts}
    return keys | {key for call in ledger.calls for key in (call.id, *call.continues)}


def inherited(other: Ledger, head: str) -> Ledger:
    """What a change that contains `head` takes over from the change that was checked there: its open blockers."""
    calls = [call for call in other.calls if call.step <= other.heads.get(head, other.step)]
    last = {claim.risk: claim for call in calls if call.about == "code" for claim in call.claims}
    due = {claim.id for claim in last.values() if claim.missed}
    raising = _raising(calls, open_risks(calls), due | {claim.id for claim in _unanswered(calls)})
    taken = [call.model_copy(update={"id": f"from-{call.id}"[-24:]}) for call in raising]
    for call in taken[-1:]:
        call.lines = other.reviewed_lines
    return Ledger(calls=taken)


def reopened(ledger: Ledger, blockers: Mapping[str, str]) -> Ledger:
    """Says once more what raised those of the `blockers` whose closing no longer holds, as after a revert.

    So whoever reads the ledger without the code knows that they are open. `blockers` has each one's key and plan.
    """
    calls = []
    for key in sorted(blockers.keys() - open_risks(ledger.calls).keys()):
        for call in _raising(ledger.calls, {key})[-1:]:
            again = {"id": digest(key, ledger.step)[:12], "step": ledger.step + 1}
            calls.append(call.model_copy(update=again | {"plan": call.plan and (blockers[key] or call.plan)}))
    return Ledger(calls=calls)


def _raising(calls: Iterable[Call], keys: Container[str], ids: Container[str] = ()) -> list[Call]:
    """The calls that found these risks high or made the claims `ids`, with nothing else that could spare a call."""
    stripped = []
    for call in calls:
        if claims := [claim for claim in call.claims if (claim.lasts and claim.risk in keys) or claim.id in ids]:
            kept = call.model_dump(include={"id", "step", "time", "about", "plan", "diff", "by", "same", "steps"})
            stripped.append(Call(**kept, claims=claims, shown=Shown(words=call.shown.words)))
    return stripped


def pruned(ledger: Ledger) -> Ledger:
    """The ledger without what no later run needs. A call that goes is asked again, so this cannot turn red to green."""
    recent = _recent(ledger.calls)
    chains = {key for call in ledger.calls if call.id in recent for key in call.continues}
    needed = recent | _on_high_risks(ledger.calls)
    last_review = next((call.id for call in reversed(ledger.calls) if call.lines), "")
    last_raising = {claim.risk: call.id for call in ledger.calls for claim in call.claims if claim.lasts}.values()

    def slim(call: Call) -> Call:
        """The call without the marks of lines, which grow with the diff, unless they are still compared with."""
        if call.lines and call.id != last_review:
            call = call.model_copy(update={"lines": {}})
        if call.diff and call.id not in (last_review, *last_raising):
            call = call.model_copy(update={"diff": call.diff.model_copy(update={"sites": []})})
        return call

    calls = [
        slim(call)
        for call in ledger.calls
        if call.id in needed
        or call.about in ("guard", "dispute")
        or (call.id in chains and (call.claims or call.panel_saw))
    ]
    heads = dict(sorted(ledger.heads.items(), key=lambda head: head[1])[-_MOST_HEADS:])
    return Ledger(calls=calls, bindings=ledger.bindings, names=ledger.names[-_MOST_NAMES:], heads=heads)


def _recent(calls: Sequence[Call]) -> set[str]:
    """For each plan, and each set of plans that was reviewed, the last few searches and all that came after them."""
    series: dict[object, list[Call]] = {}
    last = next((call for call in reversed(calls) if call.about == "code"), None)
    for call in calls:
        on_todays_diff = call.about == "code" and last is not None and call.shown.code == last.shown.code
        series.setdefault((call.about, call.plan, on_todays_diff and tuple(call.shown.words)), []).append(call)
    kept: set[str] = set()
    for own in series.values():
        searches = [call.step for call in own if call.searched and call.complete][-_RECENT_CALLS:]
        kept.update(call.id for call in own if call.step >= min(searches, default=0))
    return kept


def _on_high_risks(calls: Sequence[Call]) -> set[str]:
    """The first and the last call that found each risk high, the last that closed it, and what reopened it."""
    kept: dict[object, str] = {}
    raised: dict[str, str] = {}
    for call in calls:
        for claim in call.claims:
            place = call.about, call.plan, claim.risk, claim.origin == "task" and claim.plan
            if claim.lasts:
                kept.setdefault((*place, "first"), call.id)
                is_repeat = raised.setdefault(claim.id, call.id) != call.id
                kept[*place, "reopened" if is_repeat else "last"] = call.id
            elif claim.decides and (*place, "first") in kept:
                kept[*place, "closed"] = call.id
    return set(kept.values())
