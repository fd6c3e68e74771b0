"""Flags that several commands share."""

import math
from collections.abc import Callable, Iterator
from functools import wraps
from pathlib import Path
from typing import Any, TypedDict, TypeVar

import click
from click.core import ParameterSource

from antemortem_action import limits
from antemortem_action.timeouts import interrupted_after

Command = TypeVar("Command", bound=Callable[..., Any])


class ModelFlags(TypedDict):
    provider: str | None
    model: str | None
    base_url: str | None
    max_tokens: int | None
    effort: str | None


class AskFlags(ModelFlags):
    fresh: bool
    max_cost: float | None
    max_run_cost: float | None
    timeout: float
    store: Path | None


def _all(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _finite(context: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter("it has to be a number.")
    return value


def _cap_flag(name: str, meaning: str) -> Callable[[Command], Command]:
    return click.option(name, type=click.FloatRange(0), callback=_finite, metavar="USD", help=meaning)


def json_flag(command: Command) -> Command:
    return click.option("--json", is_flag=True, expose_value=False, help="Print one JSON object.")(command)


def repo_flag(command: Command) -> Command:
    return click.option(
        "--repo",
        "-r",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="The folder that a plan's paths start from. Default: the top of this git repository, or this folder.",
    )(command)


def sandbox_flag(command: Command) -> Command:
    meaning = "Let the review run the code, in containers of this local image."
    return click.option("--sandbox", metavar="IMAGE", help=meaning)(command)


def model_flags(command: Command) -> Command:
    return _all(
        click.option(
            "--provider",
            "-p",
            help="anthropic, openai, azure, gemini, bedrock, vertex, foundry, ollama, "
            "claude-cli or codex-cli (an installed agent, with its own login), "
            "or agent (no key: requests go to files). "
            "Default: the one whose key is set.",
        ),
        click.option("--model", "-m", help="The model. Default: the provider's."),
        click.option("--base-url", help="Another endpoint, such as a proxy or a compatible server."),
        click.option("--max-tokens", type=click.IntRange(1), help="The longest answer, reasoning included."),
        click.option("--effort", help="Reasoning effort, passed to the provider: low, medium, high and so on."),
    )(command)


def ask_flags(command: Command) -> Command:
    """The flags of `AskFlags`."""
    return _all(
        model_flags,
        click.option("--fresh", is_flag=True, help="Ask again, whatever is stored, and drop earlier blockers."),
        _cap_flag("--max-cost", f"The most to spend on one plan. Default: {limits.DEFAULT_MAX_COST:g}."),
        _cap_flag("--max-run-cost", f"The most to spend in all. Default: {limits.DEFAULT_MAX_RUN_COST:g}."),
        click.option(
            "--timeout",
            type=click.FloatRange(0, 86_400, min_open=True),
            default=limits.DEFAULT_TIMEOUT,
            callback=_finite,
            show_default=True,
            metavar="SECONDS",
            help="The longest that the run may take.",
        ),
        click.option(
            "--store",
            type=click.Path(file_okay=False, path_type=Path),
            help="The folder for stored answers and agent requests. Default: .antemortem in the repository.",
        ),
    )(command)


def given_flags(flags: AskFlags) -> Iterator[str]:
    """Those of the flags that were typed, as words for a later command in any folder. That must not be `--fresh`."""
    context = click.get_current_context()
    for name, value in sorted(flags.items()):
        if name != "fresh" and context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            yield from (f"--{name.replace('_', '-')}", str(value.absolute() if isinstance(value, Path) else value))


def analysis_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """The flags that `check`, `run` and `premortem` share. The whole command ends at its `--timeout`."""

    @wraps(command)
    def timed(**flags: Any) -> Any:
        with interrupted_after(flags["timeout"]):
            return command(**flags)

    verbose_flag = click.option("--verbose", "-v", is_flag=True, help="Show every risk in full.")
    return _all(verbose_flag, repo_flag, ask_flags, json_flag)(timed)
