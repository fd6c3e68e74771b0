"""Reading `.antemortem.toml`, and what a change or a plan's frontmatter may do to it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, is_dataclass, replace
from typing import Any, TypeVar, cast, get_args, get_type_hints

from antemortem_action import limits
from antemortem_action.errors import ContentError, SetupError
from antemortem_action.policy.model import POLICY_FILE, Analyst, FailOn, Policy, PremortemOverrides, PremortemPolicy
from antemortem_action.policy.patterns import matcher
from antemortem_action.ports import Change

Settings = TypeVar("Settings")
_PER_RUN = ("advisory", "max_cost", "max_run_cost", "base_url", "fresh")


@dataclass(frozen=True)
class Preferences:
    """The user's own config. It cannot touch the gate's rules."""

    provider: str | None = None
    model: str | None = None
    effort: str | None = None
    max_tokens: int | None = None


def parse_toml(shape: type[Settings], data: bytes, source: str) -> Settings:
    import tomllib

    from pydantic import TypeAdapter, ValidationError

    try:
        table = tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise SetupError(f"{source} is not UTF-8 text.", "Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SetupError(f"{source} is not valid TOML: {error}.", "Correct it there.") from error
    if unknown := next(_unknown_keys(shape, table, ""), None):
        raise SetupError(f"{source}: `{unknown}` is not a setting.", _advice_for(unknown, shape))
    try:
        return TypeAdapter(shape).validate_json(json.dumps(table, default=str), strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(part for part in first["loc"] if isinstance(part, str))
        raise SetupError(
            f"{source}: `{key}` cannot be {json.dumps(first['input'])[:80]}.", f"{first['msg']}."
        ) from error


def parse_policy(data: bytes | None, source: str = POLICY_FILE) -> Policy:
    """The validated policy in a file's content, or the defaults where there is no file."""
    if data is None:
        return Policy()
    policy = parse_toml(Policy, data, source)
    if fault := premortem_fault(policy.premortem):
        raise SetupError(f"{source}: under [premortem], {fault}.", "Correct it there.")
    if not policy.documents:
        raise SetupError(f"{source}: `documents` is empty, so no plan would be found.", "Remove it, or name a pattern.")
    risk = policy.risk
    try:
        matcher(policy.documents + policy.require_document + policy.exclude)
        matcher(risk.high_risk_paths + risk.human_review_paths + risk.medium_risk_paths)
    except ContentError as error:
        raise SetupError(f"{source}: {error.cause}", error.fix) from error
    return policy


def policy_for_change(base: bytes | None, head: bytes | None, changes: Sequence[Change]) -> tuple[Policy, list[str]]:
    """The base branch's policy, and notices. `head` is the change's own version, and matters only if it edits the file.

    Raises where either version is broken, unless the change does nothing but repair the base's.
    """
    edits = [change for change in changes if POLICY_FILE in (change.path, change.previous_path)]
    if edits:
        parse_policy(head, f"{POLICY_FILE} in this change")
    try:
        policy = parse_policy(base, f"{POLICY_FILE} on the base branch")
    except SetupError as error:
        if edits and len(edits) == len(changes):
            return Policy(), [f"This change repairs {POLICY_FILE}."]
        raise SetupError(error.cause, f"{error.fix} A change that repairs only this file passes.") from error
    if not edits:
        return policy, []
    return policy, [f"This change edits {POLICY_FILE}. The base branch's version applies until it merges."]


def parse_fail_on(text: str) -> tuple[FailOn, ...]:
    """Decisions separated by commas or whitespace, or `none`."""
    names = text.replace(",", " ").upper().split()
    if names == ["NONE"]:
        return ()
    if not names or not set(names) <= set(get_args(FailOn)):
        raise SetupError(f"`fail-on` cannot be {text!r}.", f"Use {', '.join(get_args(FailOn))} or none.")
    return cast(tuple[FailOn, ...], tuple(names))


def premortem_fault(settings: PremortemPolicy) -> str:
    judges = len(settings.judges)
    if not 1 <= judges <= limits.JUDGES or len({judge.name for judge in settings.judges}) < judges:
        return f"`judges` must be 1 to {limits.JUDGES} analysts with different names"
    if not 0 <= (settings.rounds or 0) <= limits.DEBATE_ROUNDS:
        return f"`rounds` must be 0 to {limits.DEBATE_ROUNDS}"
    if settings.verdict_threshold is not None and not 1 <= settings.verdict_threshold <= judges:
        return f"`verdict_threshold` must be 1 to {judges}, the number of analysts"
    return "`context_budget_kb` cannot be negative" if settings.context_budget_kb < 0 else ""


def overridden(policy: PremortemPolicy, plan: PremortemOverrides) -> PremortemPolicy:
    """The analysts' settings outside the gate, where a plan's frontmatter has the last word."""
    given = {key: value for key, value in vars(plan).items() if value is not None}
    return replace(replace(policy, verdict_threshold=None) if plan.judges else policy, **given)


def tightened(policy: PremortemPolicy, plan: PremortemOverrides) -> PremortemPolicy:
    """The analysts' settings in the gate, where frontmatter can only add analysts, rounds and context."""
    names = {judge.name for judge in policy.judges}
    added: tuple[Analyst, ...] = tuple(judge for judge in plan.judges or () if judge.name not in names)
    return replace(
        policy,
        judges=policy.judges + added,
        rounds=max(policy.rounds or 0, plan.rounds or 0),
        verdict_threshold=max(policy.threshold + len(added), plan.verdict_threshold or 0),
        context_budget_kb=max(policy.context_budget_kb, plan.context_budget_kb or 0),
    )


def _fields(shape: Any) -> dict[str, Any]:
    """The keys of a table, or of the tables in an array, and their types."""
    shape = next(iter(get_args(shape)), shape)
    return get_type_hints(shape) if is_dataclass(shape) else {}


def _unknown_keys(shape: Any, value: object, prefix: str) -> Iterator[str]:
    known = _fields(shape)
    for table in value if isinstance(value, list) else [value]:
        for key, inner in table.items() if known and isinstance(table, dict) else ():
            yield from _unknown_keys(known[key], inner, f"{prefix}{key}.") if key in known else [f"{prefix}{key}"]


def _keys(shape: Any) -> list[str]:
    """Every key of a table, those of its subtables too."""
    known = _fields(shape)
    return [*known, *(f"{name}.{key}" for name, hint in known.items() for key in _keys(hint))]


def _advice_for(unknown: str, shape: Any) -> str:
    from difflib import SequenceMatcher

    name = unknown.split(".")[-1]
    nearest = max(
        _keys(shape), key=lambda key: (key.split(".")[-1] == name, SequenceMatcher(None, key, unknown).ratio())
    )
    if name in _fields(Preferences):
        return "The model is chosen by flags, the Action's inputs or ~/.config/antemortem/config.toml."
    if name.replace("-", "_") in _PER_RUN:
        return f"Give `{name.replace('_', '-')}` as an input of the Action, or as a flag."
    place = ", above the first [table]" if nearest == name else ""
    return f"The nearest valid key is `{nearest}`{place}."
