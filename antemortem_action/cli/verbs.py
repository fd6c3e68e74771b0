"""A group of commands that imports only the one that is used."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import click


class Verbs(click.Group):
    """Subcommands that are imported on use. `places` maps each name to its `module:attribute`."""

    def __init__(self, *arguments: Any, places: Mapping[str, str], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._places = places

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._places)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module, _, attribute = self._places.get(cmd_name, "").partition(":")
        return getattr(import_module(module), attribute) if module else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """With each command's whole first sentence, which click would cut to one line."""
        commands = {name: self.get_command(ctx, name) for name in self._places}
        shown = [(name, each.get_short_help_str(200)) for name, each in commands.items() if each and not each.hidden]
        with formatter.section("Commands"):
            formatter.write_dl(shown)
