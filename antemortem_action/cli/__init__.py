"""The `antemortem` command. One module for each verb, and one boundary that turns errors into replies."""

import gc
import signal
import sys
from collections.abc import Sequence

import click

from antemortem_action import __version__
from antemortem_action.cli.reply import Reply, as_failure, failed
from antemortem_action.cli.verbs import Verbs
from antemortem_action.errors import Exit, SetupError
from antemortem_action.process import collect_rarely

_VERBS = ("init", "lint", "doctor", "run", "premortem", "check", "report", "diff", "eval", "preflight", "hook", "mcp")
_INTERRUPTED = 130


@click.group(
    cls=Verbs,
    places={verb: f"{__name__}.{verb}:command" for verb in _VERBS},
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, "--version", "-V", message="antemortem %(version)s")
def antemortem() -> None:
    """A merge gate for plans: a model gives the evidence, and code verifies every quote and decides.

    Start with `antemortem init NAME`, fill in the plan, and run `antemortem check`.
    """


def script() -> int:
    """`main` for a process of its own."""
    # Ended like this, a run ends the programs that it started, and removes their files.
    for each in signal.Signals:
        if each.name in ("SIGTERM", "SIGHUP") and signal.getsignal(each) != signal.SIG_IGN:
            signal.signal(each, signal.default_int_handler)
    collect_rarely()
    code = main()
    gc.freeze()  # Saves a collection at exit.
    return code


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        reply = _run(arguments)
        return reply.emit(as_json="--json" in arguments) if reply else Exit.OK
    except (click.Abort, KeyboardInterrupt):
        click.echo("Interrupted. The answers so far are stored.", err=True)
        return _INTERRUPTED
    except BrokenPipeError:
        return Exit.ENVIRONMENT
    except Exception as error:
        return failed(as_failure(error)).emit(as_json="--json" in arguments)


def _run(arguments: list[str]) -> Reply | None:
    """Runs the command, and gives its reply. There is none after `--help` or `--version`."""
    try:
        result = antemortem.main(arguments or ["--help"], "antemortem", standalone_mode=False, obj=arguments)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return failed(SetupError("A command is missing.", "Name one of those above."))
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        helpful = f"{context.command_path if context else 'antemortem'} --help"
        return failed(SetupError(error.format_message(), f"See `{helpful}`.", command=helpful))
    return result if isinstance(result, Reply) else None
