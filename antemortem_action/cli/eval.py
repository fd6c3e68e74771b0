"""`antemortem eval`."""

import json
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Unpack, get_args

import click

from antemortem_action.cli.asking import awaiting
from antemortem_action.cli.models import choose_model
from antemortem_action.cli.options import AskFlags, ask_flags, json_flag
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Reply
from antemortem_action.errors import Exit, Failure, SetupError
from antemortem_action.evaluation import figures, scores
from antemortem_action.evaluation.bench import Bench
from antemortem_action.evaluation.cases import HistoryCase, PlanCase, Split, load_cases
from antemortem_action.evaluation.labelled import LabelledPlan
from antemortem_action.evaluation.replay import Replay
from antemortem_action.evaluation.staging import Staged
from antemortem_action.evaluation.tally import Tally
from antemortem_action.local.agent import AgentModel
from antemortem_action.local.files import write_atomic
from antemortem_action.pipeline import Options
from antemortem_action.ports import Model
from antemortem_action.render.progress import live_progress

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command("eval")
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--sources", metavar="DEST", type=_FOLDER, help="The folder into which the cases' sources were fetched.")
@click.option("--split", type=click.Choice(get_args(Split)), help="Only the cases of this split.")
@click.option("--case", "names", metavar="NAME", multiple=True, help="Only this case. Can be repeated.")
@click.option("--no-premortem", is_flag=True, help="Label the traps only.")
@click.option("--critic", "-c", is_flag=True, help="Have a second pass try to refute each risk.")
@click.option(
    "--work",
    "store",
    type=_FOLDER,
    help="The folder for stored answers and agent requests. It names no case. Default: .antemortem/eval.",
)
@click.option("--pushes", type=click.IntRange(2, 50), help="Also send each sound change in this many pushes.")
@click.option("--fixed", is_flag=True, help="Also push the real fix to each change that was stopped for its defect.")
@click.option(
    "--scores",
    "scores_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the scores to this file, as JSON without any text from the sources.",
)
@click.option(
    "--sandbox",
    metavar="IMAGE",
    help="Let the review run the code in this image. {repo} stands for a case's repository name, in lower case.",
)
@ask_flags
@json_flag
def command(
    folder: Path,
    sources: Path | None,
    split: str | None,
    names: Sequence[str],
    no_premortem: bool,
    critic: bool,
    pushes: int | None,
    fixed: bool,
    scores_file: Path | None,
    sandbox: str | None,
    **flags: Unpack[AskFlags],
) -> Reply:
    """Run the gate on plans or changes whose flaws are known, and measure its judgement.

    DIR holds one folder for each case. Each case has the caps and the timeout of a pull request, and --max-run-cost,
    if given, limits the whole evaluation. Exits 0 whatever the figures, if every case was evaluated.
    """
    # In the order of their names, the requests of a plan and its twin would come side by side.
    cases = sorted(load_cases(folder, names, split), key=lambda case: case.alias)
    changes = [case for case in cases if isinstance(case, HistoryCase)]
    if (pushes or fixed or sandbox) and not changes:
        raise SetupError("These cases are plans without code.", "Leave out --pushes, --fixed and --sandbox.")
    work = flags["store"] or Project(None).state_folder(None) / "eval"
    shared = choose_model(flags, work)
    agents: list[AgentModel] = []

    @cache
    def connect(run_folder: Path) -> Model:
        if not isinstance(shared, AgentModel):
            return shared
        agents.append(agent := AgentModel(run_folder / "requests", shared.name))
        return agent

    options = Options(
        premortem=not no_premortem,
        critic=critic,
        fresh=flags["fresh"],
        max_cost=flags["max_cost"],
        max_run_cost=flags["max_run_cost"],
        timeout=flags["timeout"],
    )
    shown = {case.alias: case.alias if isinstance(shared, AgentModel) else case.name for case in cases}
    with live_progress(sys.stderr) as progress, TemporaryDirectory() as scratch:
        bench = Bench(work, connect, options, lambda document, task, state: progress(shown[document], task, state))
        bench.sandbox = sandbox or ""
        if changes:
            staged = [Staged(case, sources, Path(scratch, case.name)) for case in changes]
            scored = bench.each(lambda change: Replay(bench, change).run(pushes=pushes, fixed=fixed), staged)
        else:
            plans = [
                LabelledPlan(case, sources, Path(scratch, case.name)) for case in cases if isinstance(case, PlanCase)
            ]
            scored = bench.each(lambda plan: plan.run(bench), plans)
    # Whoever answers reads this reply, so it holds no figures yet.
    if requests := [request for agent in agents for request in agent.settle()]:
        return awaiting(sorted(requests, key=lambda each: (each.context, each.request)))
    tally = Tally((scores if changes else figures).FIGURES, sorted(scored, key=lambda case: case.name))
    if scores_file:
        write_atomic(scores_file, json.dumps({"model": shared.name, **tally.scores()}, indent=1) + "\n")
    failure = _incomplete({case.name: case.failure for case in tally.cases if case.failure})
    return Reply(
        "INCOMPLETE" if failure else "EVALUATED",
        text=tally.text,
        data=tally.data,
        exit_code=failure.exit_code if failure else Exit.OK,
        error=failure,
    )


# Each case has a store of its own, below --work.
command.params = [parameter for parameter in command.params if "--store" not in parameter.opts]


def _incomplete(failures: Mapping[str, Failure]) -> Failure | None:
    first = next(iter(failures.values()), None)
    return first and type(first)(f"Not evaluated: {', '.join(failures)}. {first.cause}", first.fix)
