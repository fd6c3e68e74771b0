"""`antemortem preflight`. A verb's module is imported when it is used, so `verify` never pays for the pipeline."""

from dataclasses import replace

import click

from antemortem_action.cli.preflight.replies import STATUS, step
from antemortem_action.cli.reply import as_failure, failed
from antemortem_action.cli.verbs import Verbs
from antemortem_action.errors import Failure

_MODULES = {
    **dict.fromkeys(("init", "uninstall", "skill"), "setup"),
    "run": "run",
    **dict.fromkeys(("start", "context", "submit", "stage", "gate", "push", "status", "clean"), "steps"),
    "verify": "verify",
}


class _Verbs(Verbs):
    def invoke(self, ctx: click.Context) -> object:
        """Every failure names a next command: its own, or else `status`, once its fix is done."""
        try:
            return super().invoke(ctx)
        except (Failure, OSError) as error:
            failure = as_failure(error)
            return replace(failed(failure), next=step(failure.command or STATUS, failure.fix))


@click.group("preflight", cls=_Verbs, places={verb: f"{__name__}.{module}:{verb}" for verb, module in _MODULES.items()})
def command() -> None:
    """Verify a branch before it is pushed. A model or your coding agent does the judging, so no key is needed.

    Run `init` once. Then `run --intent TEXT`, and follow the next command that each reply names.
    `start`, `context`, `submit`, `stage` and `gate` take the same run one step at a time.
    """
