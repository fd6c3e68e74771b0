"""The files that git would not ignore, found where there is no git to ask."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from antemortem_action.errors import SetupError
from antemortem_action.local.git import top_level
from antemortem_action.policy.globs import Rule, parse_rules, verdict

# One file's rules, and the folder that they start from, with a slash at its end.
_Rules = tuple[str, list[Rule]]


def unignored(root: Path) -> list[str]:
    """Paths from `root`. An enclosing repository's rules hold, unless it ignores this whole folder."""
    outer = [] if is_ignored_folder(root) else _outer_rules(root)
    prefix = _slashed(root)
    return [path.removeprefix(prefix) for path in _walk(root, outer)]


def is_ignored_folder(root: Path) -> bool:
    rules = _outer_rules(root)
    return any(_ignored(_slashed(folder), rules) for folder in (root, *root.parents))


def _slashed(folder: Path) -> str:
    return f"{folder.as_posix().rstrip('/')}/"


def _rules(folder: Path, name: str = ".gitignore") -> list[_Rules]:
    file = folder / name
    if not file.is_file():
        return []
    try:
        lines = file.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        return [(_slashed(folder), parse_rules(lines, contents=False))]
    except (OSError, re.error) as error:
        raise SetupError(f"{file} could not be used: {error}.", "Correct it: it says what must not be sent.") from error


def _outer_rules(root: Path) -> list[_Rules]:
    if (top := top_level(root)) is None:
        return []
    above = [folder for folder in root.parents if folder.is_relative_to(top)]
    return [*(each for folder in above for each in _rules(folder)), *_rules(top, ".git/info/exclude")]


def _ignored(path: str, rules: Sequence[_Rules]) -> bool:
    """The innermost file with a matching rule decides. A folder's path ends in a slash."""
    verdicts = (verdict(each, path.removeprefix(base)) for base, each in rules if path.startswith(base))
    return next((each for each in verdicts if each is not None), False)


def _walk(folder: Path, outer: Sequence[_Rules]) -> Iterator[str]:
    rules, prefix = [*_rules(folder), *outer], _slashed(folder)
    for child in os.scandir(folder) if os.access(folder, os.R_OK | os.X_OK) else ():
        is_folder = child.is_dir(follow_symlinks=False)
        if child.name != ".git" and not _ignored(prefix + child.name + ("/" if is_folder else ""), rules):
            yield from _walk(Path(child), rules) if is_folder else [prefix + child.name]
