"""Which plans a change is linked to."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType

from antemortem_action import limits
from antemortem_action.errors import ContentError, named
from antemortem_action.plan.merged import History, MergedPlans, is_done, parsed
from antemortem_action.plan.misplaced import misplaced_notices
from antemortem_action.plan.places import DESCRIPTION, Places, PlanFile, is_markdown, slug
from antemortem_action.policy.model import Policy
from antemortem_action.policy.patterns import matcher
from antemortem_action.ports import Change, Snapshot

# How the name starts of a plan that an agent passes as text.
DRAFT = "draft:"

# What planning tools keep in a plan's folder for themselves.
_BOOKKEEPING = ("/.openspec.yaml", "/.config.kiro", "/.gitkeep")
_PROGRESS = re.compile(rb"\[[xX]\]|\xe2\x9c\x85|^[ >*_-]{0,20}[Ss]tatus\b.*", re.MULTILINE)


@dataclass(frozen=True)
class Discovery:
    """`code` are the changes that are not plans, reports or failure markers."""

    plans: list[PlanFile] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    code: list[Change] = field(default_factory=list)


def touched(changes: Sequence[Change]) -> list[str]:
    """Every path that the change has a hand in: a rename touches two."""
    return [path for change in changes for path in (change.path, change.previous_path) if path]


def refuse_too_many(count: int) -> None:
    if count > limits.DOCUMENTS:
        raise ContentError(
            f"There are {count} plans; the limit is {limits.DOCUMENTS} plans a run.",
            "Split the change, or narrow `documents`.",
        )


def discover(
    head: Snapshot,
    base: Snapshot,
    changes: Sequence[Change],
    policy: Policy,
    mentions: Mapping[str, str] = MappingProxyType({}),
    description: str = "",
    history: History | None = None,
    excerpts: Mapping[str, bytes] | None = None,
    is_reviewed: Callable[[Sequence[Change]], bool] = bool,
) -> Discovery:
    """The plans of a change that leads from `base`, the merge base, to `head`.

    `mentions` are texts that may name a merged plan, by what they are called: "the branch name", for example.
    Without `history`, guards that were merged ahead of their code are not looked for. Where reading is dear,
    `excerpts` of the changed files stand in for them when looking for plans in the wrong place. `is_reviewed` says
    whether a review would read any of some changes.
    """
    now, before = Places(head, policy), Places(base, policy)
    code = [change for change in changes if not _is_of_a_plan(change, now, before)]
    origins, deleted = _origins(changes, now, before)
    notices = [f"The plan `{plan}` is deleted by this change." for plan in deleted]
    notices += [
        f"The plan `{origin}` moves to `{plan}`, where later edits go unchecked."
        for plan, origin in origins.items()
        if origin not in (None, plan) and _is_outside(plan, now)
    ]
    excluded = [each.path for each in code if now.is_plan(each.path) and matcher(policy.exclude)(each.path)]
    if excluded:
        notices.append(
            f"Not checked as a plan, since the policy excludes it: {named(f'`{path}`' for path in excluded)}."
        )
    notices += misplaced_notices(code, head, policy, excerpts)
    with_review = bool(origins) and is_reviewed(code)
    plans = list(_changed(origins, now, before, with_code=bool(code), with_review=with_review))
    checked = {plan.path for plan in plans}
    if code and (old_ones := [f"`{plan}`" for plan, origin in origins.items() if not origin and plan not in checked]):
        notices.append(f"Not checked, since it is archived and the change has another plan: {named(old_ones)}.")
    if code:
        # A merged plan is known by its path at the base, and read where the change leaves it.
        moved = {origin: plan for plan, origin in origins.items() if origin}
        taken = {*deleted, *(plan.merged.path for plan in plans if plan.merged)}
        merged = MergedPlans(base, before, taken, history)
        linked = [*merged.mentioned(mentions), *merged.guarding(touched(code))]
        at_head = now.read([moved[plan.path] for plan in linked if plan.path in moved])
        for plan in linked:
            current = at_head[moved[plan.path]] if plan.path in moved else plan
            plans.append(replace(_linked(current, plan, plan.link), guards_only=plan.guards_only))
        if all(plan.guards_only for plan in plans):
            if policy.description and re.sub(r"<!--.*?(?:-->|\Z)", "", description, flags=re.DOTALL).strip():
                link = "The change has no other plan."
                plans.append(
                    PlanFile(DESCRIPTION, description.encode(errors="replace"), link=link, is_description=True)
                )
            elif policy.description:
                notices.append("The change has no plan, and no description to take for one.")
    ended = dict(_ended(origins, now, with_review=with_review)) | dict.fromkeys(deleted)
    for old in MergedPlans(base, before, set(), history).waiting(list(ended)):
        link = "The change deletes it or marks it as done, and its guards were merged without code."
        same = [plan for plan in plans if plan.merged and plan.merged.path == old.path]
        plan = same[0] if same else replace(_linked(ended[old.path] or old, old, link), guards_only=True)
        plans = [*(each for each in plans if each not in same), replace(plan, closed=True)]
    refuse_too_many(len(plans))
    return Discovery(sorted(plans, key=lambda plan: plan.path), notices, code)


def _ended(
    origins: Mapping[str, str | None], now: Places, *, with_review: bool
) -> Iterator[tuple[str, PlanFile | None]]:
    """The merged plans that the change moves away, archives or marks as done: the path at the base, and the file.

    To tick the last task beside code is to say that the code keeps every guard, so that waives none.
    """
    merged = {plan: origin for plan, origin in origins.items() if origin}
    for path, file in now.read(list(merged)).items():
        is_marked = now.is_archived(path) or is_done(file)
        if _is_outside(path, now) or (is_marked and not (with_review and parsed(file).finished)):
            yield merged[path], file


def _is_outside(plan: str, places: Places) -> bool:
    return not places.is_plan(plan) and plan not in places.all


def _is_of_a_plan(change: Change, now: Places, before: Places) -> bool:
    """A file that is renamed into a plan's place is still gone from the code, so the old path decides."""
    if change.status == "added":
        return _belongs(change.path, now)
    old = change.previous_path or change.path
    if change.status == "modified":
        return _belongs(old, now)
    if change.status == "renamed" and not (is_markdown(change.path) or _belongs(change.path, now)):
        return False
    return _belongs(old, before) or (is_markdown(old) and _belongs(change.path, now))


def _belongs(path: str, places: Places) -> bool:
    return (
        bool(places.plan_of(path)) or places.is_report(path) or (path.endswith(_BOOKKEEPING) and places.in_folder(path))
    )


def _origins(changes: Sequence[Change], now: Places, before: Places) -> tuple[dict[str, str | None], list[str]]:
    """Each plan that the change touches, with its path at the base if it had one; and the plans that are gone."""
    current: set[str] = set()
    earlier: set[str] = set()
    renamed: dict[str, str] = {}
    for change in changes:
        old = None if change.status == "added" else before.plan_of(change.previous_path or change.path)
        new = None if change.status == "removed" else now.plan_of(change.path)
        if old and old == change.previous_path and not new:
            new = change.path
        if new and not old and (design := now.design_of(new)):
            # Either file may join the other, which the base has.
            old = next((each for each in (new, design) if each in before.all), None)
        if old and new and old != new:
            renamed[new] = old
        current.update(filter(None, [new]))
        earlier.update(filter(None, [old]))
    gone = {plan for plan in earlier if not now.exists(plan)}
    by_slug = {slug(plan): plan for plan in sorted(gone)}
    origins: dict[str, str | None] = {}
    for plan in sorted(current | (earlier - gone)):
        if plan in earlier or (not now.is_plan(plan) and plan in before.all):
            origins[plan] = plan
        else:
            # Git sees no rename where much is rewritten, and sees one between files that came from one template.
            origins[plan] = next((old for old in (by_slug.get(slug(plan)), renamed.get(plan)) if old in gone), None)
    return origins, sorted(gone - set(origins.values()))


def _changed(
    origins: Mapping[str, str | None], now: Places, before: Places, *, with_code: bool, with_review: bool
) -> Iterator[PlanFile]:
    # An archived plan that the base lacks is the change's own only if the change touches no other.
    has_own = not all(map(now.is_archived, origins))

    def counts(plan: str, origin: str | None) -> bool:
        if not now.is_archived(plan):
            return True
        return with_code and (not before.is_archived(origin) if origin else not has_own)

    wanted = {plan: origin for plan, origin in origins.items() if counts(plan, origin)}
    refuse_too_many(sum(origin is None for origin in wanted.values()))
    files, merged = now.read(list(wanted)), before.read([origin for origin in wanted.values() if origin])
    for path, origin in wanted.items():
        plan = files[path]
        if origin is None:
            # Nothing would ever look for the guards of a plan that comes as done, and without code.
            yield replace(plan, link="The change adds it.", closed=not with_review and is_done(plan))
        elif plan.unreadable or parsed(plan).edit_since(parsed(merged[origin])):
            yield _linked(plan, merged[origin], "The change edits it.")
        elif with_code and now.is_archived(path):
            yield _linked(plan, merged[origin], "The change archives it.")
        elif _progress(plan) != _progress(merged[origin]):
            yield _linked(plan, merged[origin], "The change ticks it.")


def _linked(plan: PlanFile, merged: PlanFile, link: str) -> PlanFile:
    previous = None if merged.path == plan.path else merged.path
    return replace(plan, link=link, merged=replace(merged, link="", guards_only=False), previous_path=previous)


def _progress(plan: PlanFile) -> list[list[bytes]]:
    return [mark.lower().split() for data in plan.files.values() for mark in _PROGRESS.findall(data)]
