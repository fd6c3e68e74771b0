"""`antemortem init`."""

import json
import re
import shlex
from datetime import date
from pathlib import Path

import click

from antemortem_action.cli.options import json_flag, repo_flag
from antemortem_action.cli.project import Project
from antemortem_action.cli.reply import Next, Reply
from antemortem_action.errors import ContentError, SetupError
from antemortem_action.local.files import write_atomic
from antemortem_action.plan.places import is_plan_path
from antemortem_action.policy.model import POLICY_FILE


@click.command("init")
@click.argument("name")
@click.option("--enhanced", "-e", is_flag=True, help="For high stakes: invariants, unknowns, and more on each risk.")
@click.option("--force", "-f", is_flag=True, help="Replace a plan of the same name.")
@click.option(
    "--output-dir",
    "-o",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to write it. Default: antemortem/ in the repository.",
)
@repo_flag
@json_flag
def command(name: str, enhanced: bool, force: bool, output_dir: Path | None, repo: Path | None) -> Reply:
    """Write a plan to fill in, as antemortem/NAME.md."""
    name = name.removesuffix(".md")
    if not re.fullmatch(r"\w[\w .+-]{0,99}", name) or name.casefold() == "readme":
        raise SetupError(f"{name!r} cannot name a plan.", "Use letters, digits and hyphens, such as `auth-refresh`.")
    project = Project(repo)
    file = (output_dir or project.tree.root / "antemortem") / f"{name}.md"
    shown = str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)
    if file.exists() and not force:
        raise ContentError(f"{shown} exists already.", "Choose another name, or replace it with --force.")
    found = is_plan_path(project.policy)(project.tree.name_of(file))
    unseen = "" if found else f"\nThe gate does not look there: add the folder to `documents` in {POLICY_FILE}."
    write_atomic(file, blank_plan(name, enhanced=enhanced))
    step = Next(f"antemortem lint {shlex.quote(shown)}", "Describe the change, then lint it.")
    return Reply(
        "CREATED",
        text=lambda: f"Wrote {shown}. {step.instruction}\n  {step.command}{unseen}",
        data=lambda: {"path": shown, "discovered": found},
        next=step,
    )


def blank_plan(name: str, *, enhanced: bool) -> str:
    # Imported here, so that --help does not pay for jinja2.
    from antemortem_action.render.escape import Markdown
    from antemortem_action.render.templating import markdown_template

    quoted = Markdown(json.dumps(name, ensure_ascii=False))
    template = markdown_template("plan.md.j2")
    return template.render(name=quoted, title=Markdown(name), date=date.today(), enhanced=enhanced)
