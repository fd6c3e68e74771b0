"""The docs name what the code has, and their examples work."""

import re
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import get_args

import click
import pytest

from antemortem_action.cli import antemortem
from antemortem_action.errors import Exit
from antemortem_action.gate.report import Reason
from antemortem_action.policy.load import parse_policy
from antemortem_action.policy.model import Policy

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "benchmarks/cases/README.md"])


def page(name):
    return (ROOT / "docs" / name).read_text()


def first_cells(text):
    return {name for cell in re.findall(r"^\| ([^|]*)\|", text, re.MULTILINE) for name in re.findall(r"`(.+?)`", cell)}


def commands(group=antemortem, prefix=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield from (
            commands(command, (*prefix, name)) if isinstance(command, click.Group) else [((*prefix, name), command)]
        )


def flags(command):
    return {flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")}


def test_every_command_and_flag_is_documented_and_every_documented_flag_exists():
    cli, preflight, known = page("cli.md"), page("preflight.md"), set()
    for path, command in commands():
        text = preflight + cli if path[0] == "preflight" else cli
        assert re.search(rf"\b{path[-1]}\b", text), path
        assert flags(command) <= set(re.findall(r"--[a-z-]+", text)), path
        known |= flags(command)
    tables = "".join(line for line in cli.splitlines() if line.startswith("|"))
    assert set(re.findall(r"--[a-z][a-z-]+", tables)) <= known


def test_every_policy_key_is_documented_and_no_other():
    policy, keys = Policy(), set()
    for field in fields(policy):
        value = getattr(policy, field.name)
        keys |= {f"{field.name}.{each.name}" for each in fields(value)} if is_dataclass(value) else {field.name}
    settings = page("preflight.md").partition("## Settings")[2].partition("\n## ")[0]
    assert first_cells(page("configuration.md")) | {f"preflight.{key}" for key in first_cells(settings)} == keys


def test_every_reason_and_exit_code_is_explained():
    assert first_cells(page("gate.md").partition("\n## Add")[0]) == set(get_args(Reason))
    assert set(Exit) <= set(map(int, re.findall(r"^- (\d+):", page("cli.md"), re.MULTILINE)))


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_lead_somewhere_and_policies_parse(file):
    text = file.read_text()
    for example in re.findall(r"```toml\n(.*?)```", text, re.DOTALL):
        assert parse_policy(example.encode()) != Policy()
    prose = re.sub(r"```.*?```|``.*?``|`[^`\n]*`", "", text, flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = file.parent / target if target else file
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_our_own_plans_lint(repo):
    plans = sorted(ROOT.glob("antemortem/*.md"))
    assert plans and repo.run("lint", *plans, "--repo", ROOT).code == 0


def test_the_readme_and_the_gates_page_are_read_in_one_sitting():
    assert len(f"{(ROOT / 'README.md').read_text()} {page('gate.md')}".split()) <= 1500
