"""The record of a green preflight run, kept as a git note on its commit.

Notes are unsigned: they guard against mistakes, not against intent, and what they say is untrusted text.
The pre-push hook imports this, so it uses the standard library only.
"""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from antemortem_action import __version__

NOTES_REF = "refs/notes/antemortem"
NOTE_BYTES = 1_000_000
STAGES = ("recon", "review", "docs", "lint", "test")
SKIPPABLE = ("recon", "lint", "test")

_FORMAT = "antemortem-attestation"
_VERSION = 1
_COMMANDS = ("lint", "test")


class Checked(NamedTuple):
    """`fault` is a sentence on why the note is not valid, or None. `gaps` say what a valid one does not show."""

    fault: str | None
    gaps: tuple[str, ...] = ()
    note: Mapping[str, Any] | None = None


def note_paths(commit: str) -> list[str]:
    """Where a commit's note may lie in the tree of `NOTES_REF`: git adds levels of folders as notes grow in number."""
    return ["/".join([*(commit[at : at + 2] for at in range(0, cut, 2)), commit[cut:]]) for cut in (0, 2, 4, 6)]


def compose(commit: str, tree: str, stages: Mapping[str, Mapping[str, Any]], **facts: object) -> bytes:
    head = {"format": _FORMAT, "format_version": _VERSION, "tool_version": __version__, "commit": commit, "tree": tree}
    return json.dumps({**head, **facts, "stages": stages}, indent=1).encode() + b"\n"


def check(data: bytes | None, commit: str, tree: str) -> Checked:
    """Whether these bytes attest this very commit. `data` is None where the commit has no note."""
    if data is None:
        return Checked("The commit has no attestation.")
    try:
        note = json.loads(data) if len(data) <= NOTE_BYTES else None
    except (ValueError, RecursionError):
        note = None
    if not isinstance(note, dict) or note.get("format") != _FORMAT or not isinstance(note.get("stages"), dict):
        return Checked("The commit's note is not an attestation.")
    if note.get("format_version") != _VERSION:
        return Checked(f"The attestation is in a format that antemortem {__version__} does not know.")
    if note.get("commit") != commit or note.get("tree") != tree:
        return Checked("The attestation was made for another commit.")
    stages = note["stages"]
    if unfinished := [name for name in STAGES if not _finished(name, stages.get(name))]:
        return Checked(f"The attestation has no green or skipped result for {', '.join(unfinished)}.")
    return Checked(None, _gaps(stages), note)


def _finished(name: str, stage: object) -> bool:
    if not isinstance(stage, dict):
        return False
    gaps = stage.get("gaps", [])
    if not isinstance(gaps, list) or not all(map(_says_something, gaps)):
        return False
    if stage.get("status") == "skipped":
        return name in SKIPPABLE and _says_something(stage.get("reason"))
    ran = _says_something(stage.get("command")) and stage.get("exit_code") == 0
    return stage.get("status") == "green" and (ran or name not in _COMMANDS)


def _says_something(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _gaps(stages: Mapping[str, Any]) -> tuple[str, ...]:
    """What a valid note does not show. They are derived, so that it cannot leave out its skips or who judged."""
    judged: dict[str, list[str]] = {}
    for name in STAGES:
        if name not in _COMMANDS and stages[name]["status"] == "green":
            judge = stages[name].get("judge")
            by_model = _says_something(judge) and judge != "agent"
            who = (
                f"Judged by {judge}, as the author ran it" if by_model else "Self-reported by the author or their agent"
            )
            judged.setdefault(who, []).append(name)
    return (
        *(f"{who}: {', '.join(names)}." for who, names in judged.items()),
        *(f"Skipped {name}: {stages[name]['reason']}" for name in STAGES if stages[name]["status"] == "skipped"),
        *(gap for name in STAGES for gap in stages[name].get("gaps", [])),
    )
