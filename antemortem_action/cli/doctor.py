"""`antemortem doctor`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Unpack

import click

from antemortem_action.analysis.estimate import Estimate, estimate
from antemortem_action.cli.lint import blocking, problem_line
from antemortem_action.cli.models import choose_model, why_unavailable
from antemortem_action.cli.options import ModelFlags, json_flag, model_flags, repo_flag, sandbox_flag
from antemortem_action.cli.plan_summary import summary_data, summary_lines
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Reply
from antemortem_action.errors import Exit, SetupError
from antemortem_action.evidence.prepared import PreparedPlan, read
from antemortem_action.plan.model import errors_in
from antemortem_action.ports import Model
from antemortem_action.render.text import count, printable
from antemortem_action.sandbox import ContainerSandbox


@click.command("doctor")
@click.argument("document", metavar="[DOC]", required=False, type=click.Path(path_type=Path))
@click.option("--ping", is_flag=True, help="Make one tiny call, to check the key, the model and schema support.")
@sandbox_flag
@repo_flag
@model_flags
@json_flag
def command(
    document: Path | None, ping: bool, sandbox: str | None, repo: Path | None, **flags: Unpack[ModelFlags]
) -> Reply:
    """Show how a plan was read, what would be sent and skipped, and what it would cost. Offline without --ping."""
    project = Project(repo)
    policy = project.policy
    model = choose_model(flags, project.tree.root)
    readings = (
        [read(project.plan(document), project.tree, policy).with_subject(follow=policy.follow)] if document else []
    )
    estimates = {
        name: estimate(reading, model, premortem=premortem, critic=policy.critic)
        for reading in readings
        if reading.valid
        for name, premortem in (("run", False), ("check", policy.premortem.enabled))
    }
    errors = [problem for reading in readings for problem in errors_in(reading.problems)]
    lines = [line for reading in readings for line in _reading_lines(reading)]
    lines += map(printable, _model_lines(model, estimates))
    if ping:
        lines.append(_ping(model))
    if sandbox:
        ContainerSandbox(sandbox).try_out()
        lines.append(
            printable(f"Sandbox: {sandbox} runs commands as a plain user, who can write its working directory.")
        )

    def data() -> dict[str, Any]:
        return {
            "documents": [reading.outline() | summary_data(reading) for reading in readings],
            "provider": model.provider,
            "model": model.name,
            "key": model.available,
            "estimates": estimates,
            "pinged": ping,
            "sandbox": sandbox,
        }

    return Reply(
        "INVALID" if errors else "READY" if model.available else "NO_KEY",
        text=lambda: "\n".join(lines),
        data=data,
        exit_code=Exit.CONTENT if errors else Exit.OK,
        blocking=[blocking(problem) for problem in errors],
    )


def _reading_lines(reading: PreparedPlan) -> Iterator[str]:
    plan, sources = reading.plan, reading.sources
    lines = [plan.path, f"Change: {' '.join(plan.spec.split())[:300]}", *summary_lines(reading)]
    lines.append(f"Files to send: {len(sources.files)}, {sources.size:,} bytes")
    for line in sources.receipt:
        detail = ", ".join(filter(None, [f"{line.size:,} bytes" if line.status == "sent" else "", line.note]))
        lines.append(f"  {'send' if line.status == 'sent' else 'skip'} {line.path} ({detail})")
    yield from map(printable, lines)
    yield from map(problem_line, reading.problems)


def _model_lines(model: Model, estimates: dict[str, Estimate]) -> Iterator[str]:
    yield f"Model: {model.name} ({model.provider})" + ("" if model.available else f". {why_unavailable(model)}")
    for name, each in estimates.items():
        price = "price not known" if each.cost is None else f"about {each.cost:.2f} USD"
        calls = count(each.calls, "call")
        yield f"Estimate for `{name}`: {calls}, about {each.input_tokens:,} input tokens before caching, {price}"


def _ping(model: Model) -> str:
    if model.provider == "agent":
        raise SetupError("The agent provider has no server to ping.", "Leave out --ping, or name another provider.")
    from antemortem_action.analysis.ping import ping

    return ping(model)
