"""`preflight verify`. It imports next to nothing, so that it starts quickly."""

import os
import shlex
from pathlib import Path

import click

from antemortem_action.cli.options import json_flag
from antemortem_action.cli.preflight.replies import PREFLIGHT, STATUS, listed, reply, step
from antemortem_action.cli.reply import Reply
from antemortem_action.local.git import Git
from antemortem_action.preflight import notes


@click.command()
@click.argument("name", metavar="[COMMIT]", default="HEAD")
@click.option("--fetch", is_flag=True, help="Merge the remote's attestations first. A clone does not bring them.")
@click.option("--remote", default="origin", show_default=True, help="The remote for --fetch.")
@json_flag
def verify(name: str, fetch: bool, remote: str) -> Reply:
    """Check a commit's attestation, and show its gaps. Exits 4 if there is no valid one."""
    git = Git(Path.cwd(), os.environ)
    if fetch:
        notes.sync(git, remote)
    [(commit, checked)] = notes.verify(git, [name])
    data = {"commit": commit, "gaps": checked.gaps, "attestation": checked.note}
    if not checked.fault:
        return reply("VERIFIED", [f"{commit[:12]} has a valid attestation.", *listed("Gaps", checked.gaps)], None, data)
    if fetch or git.maybe("remote", "get-url", "--", remote) is None:
        following = step(STATUS, "Take the commit through preflight, on its branch.")
    else:
        again = shlex.join(["verify", commit, "--fetch", "--remote", remote])
        following = step(f"{PREFLIGHT} {again}", "Look among the remote's attestations.")
    blocker = {"reason": "attestation_required", "message": checked.fault, "fix": following.instruction}
    return reply("UNVERIFIED", [f"{commit[:12]} is not verified."], following, data, [blocker])
