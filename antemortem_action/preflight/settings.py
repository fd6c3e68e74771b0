"""The commented `[preflight]` table that `init` adds to the policy, and `uninstall` takes back."""

import tomllib
from pathlib import Path

from antemortem_action.preflight.hook import rewrite

_TABLE = """\
[preflight]
# Shell commands, run from the repository's root and only by `antemortem preflight stage run`.
# lint = "make lint"
# test = "make test"
# timeout = 1800               # seconds for each command
# worktree = "in_place"        # "throwaway" runs them in a fresh checkout
# base = "main"                # default: the remote's HEAD, main or master
# remote = "origin"
# push = "token"               # "manual": only a person pushes
# require_attestation = false  # true: the Action fails a pull request whose head has none
"""


def add_table(file: Path) -> str:
    """What was done. The file has to be a valid policy, or absent."""
    text = _text(file)
    if text is not None and "preflight" in tomllib.loads(text.removeprefix("\ufeff")):
        return f"{file.name} has its [preflight] settings already."
    rewrite(file.resolve(), _TABLE if text is None else f"{text}\n{_TABLE}", 0o644)
    return f"Added [preflight] to {file.name}."


def remove_table(file: Path) -> str:
    text = _text(file)
    if text == _TABLE:
        file.unlink()
    elif text and text.endswith(f"\n{_TABLE}"):
        rewrite(file.resolve(), text.removesuffix(f"\n{_TABLE}"), 0o644)
    else:
        return f"Left {file.name} as it is."
    return f"Removed the unedited [preflight] table of {file.name}."


def _text(file: Path) -> str | None:
    return file.read_bytes().decode(errors="surrogateescape") if file.exists() else None
