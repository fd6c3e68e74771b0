"""The Action's inputs, as action.yml declares them."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

from antemortem_action import limits
from antemortem_action.errors import Failure, SetupError
from antemortem_action.policy.load import parse_fail_on
from antemortem_action.policy.model import FailOn, Policy
from antemortem_action.policy.patterns import matcher

Mode = Literal["gate", "verify", "discover", "shard", "merge"]


@dataclass(frozen=True)
class Inputs:
    """A bad value leaves its default here, so that the failure can still be published."""

    api_key: str | None = field(default=None, repr=False)
    provider: str | None = None
    model: str | None = None
    base_url: str | None = field(default=None, repr=False)
    max_tokens: int | None = None
    effort: str | None = None
    headers: str | None = field(default=None, repr=False)
    github_token: str = field(default="", repr=False)
    app_slug: str = "github-actions"
    documents: tuple[str, ...] = ()
    pull_request: int | None = None
    mode: Mode = "gate"
    shards: int = 8
    shard: tuple[int, int] | None = None
    premortem: bool | None = None
    critic: bool | None = None
    fail_on: tuple[FailOn, ...] | None = None
    sandbox: str | None = None
    advisory: bool = False
    fresh: bool = False
    comment: bool = True
    check_name: str = "Antemortem report"
    max_cost: float | None = None
    max_run_cost: float | None = None
    timeout: float = limits.DEFAULT_TIMEOUT

    def over(self, policy: Policy) -> Policy:
        return replace(
            policy,
            documents=self.documents or policy.documents,
            fail_on=policy.fail_on if self.fail_on is None else self.fail_on,
            critic=policy.critic if self.critic is None else self.critic,
            premortem=policy.premortem if self.premortem is None else replace(policy.premortem, enabled=self.premortem),
        )


def read_inputs(env: Mapping[str, str]) -> tuple[Inputs, list[Failure]]:
    values: dict[str, Any] = {}
    faults: list[Failure] = []
    for name, parse in PARSERS.items():
        # The runner only warns about `fail_on` for `fail-on`, and to ignore it would loosen the gate.
        key = name.replace("-", "_")
        text = (env.get(f"INPUT_{name.upper()}") or env.get(f"INPUT_{key.upper()}", "")).strip()
        try:
            if text:
                values[key] = parse(text)
        except _Expected as expected:
            faults.append(SetupError(f"The input `{name}` cannot be {text[:60]!r}.", f"Give {expected}."))
        except Failure as failure:
            faults.append(failure)
    inputs = Inputs(**values)
    if not faults and (inputs.mode == "shard") != bool(inputs.shard):
        faults.append(
            SetupError(
                "`mode: shard` and the input `shard` need each other.",
                "Set both, with `shard` from the matrix that `mode: discover` gives, or neither.",
            )
        )
    return inputs, faults


class _Expected(Exception):
    """The message says what would have been right."""


def _matching(pattern: str, expected: str, convert: Callable[[str], object] = str) -> Callable[[str], object]:
    def parse(text: str) -> object:
        if not re.fullmatch(pattern, text):
            raise _Expected(expected)
        return convert(text)

    return parse


def _amount(text: str) -> float:
    try:
        if 0 < (number := float(text)) < math.inf:
            return number
    except ValueError:
        pass
    raise _Expected("a number above zero")


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,3})/([0-9]{1,3})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise _Expected("an entry of the matrix that `mode: discover` gives, such as 2/8")
    return int(match[1]), int(match[2])


def _documents(text: str) -> tuple[str, ...]:
    patterns = tuple(filter(None, (part.strip().removeprefix("./") for part in re.split(r"[,\n]", text))))
    if all(pattern.startswith(("!", "#")) for pattern in patterns):
        raise _Expected("at least one path or pattern that can match a plan")
    matcher(patterns)
    return patterns


def _provider(text: str) -> str:
    if text.lower() == "agent":
        raise SetupError(
            "The provider `agent` waits for somebody to answer its requests, and in a workflow nobody can.",
            "Name another provider; or run `antemortem run --provider agent` locally, commit its report, "
            "and set `mode: verify`.",
        )
    return text


_flag = _matching(r"(?i)true|false", "true or false", lambda text: text.lower() == "true")
_count = _matching(r"[1-9][0-9]{0,8}", "a whole number above zero", int)

PARSERS: dict[str, Callable[[str], object]] = {
    "api-key": str,
    "provider": _provider,
    "model": str,
    "base-url": str,
    "max-tokens": _count,
    "effort": str,
    "headers": str,
    "github-token": str,
    "app-slug": _matching(r"[\w-]+", "the app's name as it stands in its URL", str.lower),
    "documents": _documents,
    "pull-request": _matching(r"#?[1-9][0-9]{0,8}", "a pull request's number", lambda text: int(text.lstrip("#"))),
    "mode": _matching("|".join(get_args(Mode)), f"one of {', '.join(get_args(Mode))}"),
    "shards": _count,
    "shard": _shard,
    "premortem": _flag,
    "critic": _flag,
    "fail-on": parse_fail_on,
    "sandbox": _matching(r"(?!.*://)\w[\w.:/@-]*", "the name of an image, such as review-sandbox"),
    "advisory": _flag,
    "fresh": _flag,
    "comment": _flag,
    "check-name": _matching(r".{1,100}", "one line of at most 100 characters"),
    "max-cost": _amount,
    "max-run-cost": _amount,
    "timeout": _amount,
}
