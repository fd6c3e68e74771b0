"""`antemortem eval`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack, get_args

import click

from antemortem_action.cli.asking import awaiting, pending, shortfall
from antemortem_action.cli.models import choose_model
from antemortem_action.cli.options import AskFlags, ask_flags, json_flag
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Reply
from antemortem_action.errors import Exit, Failure
from antemortem_action.evaluation.cases import Case, Split, load_cases
from antemortem_action.evaluation.injection import Injected
from antemortem_action.evaluation.outcome import Outcome
from antemortem_action.evaluation.running import evaluate
from antemortem_action.evaluation.summary import as_data, as_text
from antemortem_action.local.agent import AgentModel
from antemortem_action.local.answer_store import FolderStore
from antemortem_action.local.files import ignored_folder
from antemortem_action.pipeline import Options, Run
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
@ask_flags
@json_flag
def command(
    folder: Path,
    sources: Path | None,
    split: str | None,
    names: Sequence[str],
    no_premortem: bool,
    critic: bool,
    **flags: Unpack[AskFlags],
) -> Reply:
    """Run the gate on plans whose labels and flaws are known, and measure its judgement.

    DIR holds one folder for each case. Exits 0 whatever the figures, if every case was evaluated.
    """
    # In the order of their names, the requests of a plan and its twin would come side by side.
    cases = sorted(load_cases(folder, names, split), key=lambda case: case.alias)
    work = flags["store"] or Project(None).state_folder(None) / "eval"
    shared = choose_model(flags, work)
    blind = isinstance(shared, AgentModel)
    options = Options(
        premortem=not no_premortem,
        critic=critic,
        fresh=flags["fresh"],
        max_cost=flags["max_cost"],
        max_run_cost=flags["max_run_cost"],
        timeout=flags["timeout"],
    )
    with live_progress(sys.stderr) as progress:

        def run_of(case: Case) -> Run:
            project, state = Project(case.source_root(sources)), ignored_folder(work) / case.alias
            return Run(
                Injected(project.tree, case),
                choose_model(flags, state) if blind else shared,
                FolderStore(state / "answers"),
                project.policy,
                options,
                progress=lambda document, task, state: progress(case.alias if blind else case.name, task, state),
            )

        runs = [(case, run_of(case)) for case in cases]
        outcomes = sorted(evaluate(runs), key=lambda outcome: outcome.case.name)
    # Whoever answers reads this reply, so it holds no figures yet.
    if requests := [request for _, run in runs for request in pending(run)]:
        return awaiting(requests)
    failure = _incomplete(outcomes)
    return Reply(
        "INCOMPLETE" if failure else "EVALUATED",
        text=lambda: as_text(outcomes),
        data=lambda: as_data(outcomes),
        exit_code=failure.exit_code if failure else Exit.OK,
        error=failure,
    )


# Each case has a store of its own, below --work.
command.params = [parameter for parameter in command.params if "--store" not in parameter.opts]


def _incomplete(outcomes: Sequence[Outcome]) -> Failure | None:
    missed = [outcome for outcome in outcomes if not outcome.evaluated]
    first = next(filter(None, (shortfall(outcome.document) for outcome in missed)), None)
    names = ", ".join(outcome.case.name for outcome in missed)
    return first and type(first)(f"Not evaluated: {names}. {first.cause}", first.fix)
