"""`antemortem hook`."""

import click

from antemortem_action.cli.verbs import Verbs

_PLACES = {"claude": "claude:command", "install": "setup:install", "uninstall": "setup:uninstall"}


@click.group("hook", cls=Verbs, places={verb: f"{__name__}.{place}" for verb, place in _PLACES.items()})
def command() -> None:
    """Check Claude Code's plan when it leaves plan mode. Set it up with `hook install claude`."""
