"""What the pre-push hook runs. It uses the standard library only, two git processes, and no network."""

import os
import sys
from pathlib import Path

from antemortem_action.errors import Exit, Failure
from antemortem_action.local.git import Git
from antemortem_action.preflight import notes

_WAY_OUT = """\
  fix:    have your agent use the antemortem skill, or run antemortem preflight run --intent "<what the change is for>"
  bypass: git push --no-verify"""


def check_push() -> int:
    """Read git's list of refs from stdin, and block the push if a branch's tip has no valid attestation."""
    branches = _pushed_branches(os.fsdecode(sys.stdin.buffer.read()))
    try:
        results = notes.verify(Git(Path.cwd(), os.environ), list(branches.values()))
        faults = [
            f"{branch} at {commit[:12]}: {checked.fault}"
            for branch, (commit, checked) in zip(branches, results, strict=True)
            if checked.fault
        ]
    except Failure as failure:
        faults = [failure.cause]
    if not faults:
        return Exit.OK
    from antemortem_action.render.text import one_line

    lines = ["antemortem: push blocked:", *(f"  {one_line(fault)}" for fault in faults), _WAY_OUT]
    print("\n".join(lines), file=sys.stderr)
    return Exit.HOOK


def _pushed_branches(listing: str) -> dict[str, str]:
    """Each branch that the push sets, and its commit. Tags, notes and deletions pass."""
    updates = [line.split()[-3:] for line in listing.split("\n") if len(line.split()) >= 4]
    return {
        ref.removeprefix("refs/heads/"): commit
        for commit, ref, _ in updates
        if ref.startswith("refs/heads/") and commit.strip("0")
    }
