"""Rebasing that survives a kill: commits are replayed in a throwaway checkout, and only then does the branch move."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from antemortem_action.errors import Exit, Failure, named
from antemortem_action.local.files import write_atomic
from antemortem_action.local.git import Git, GitError

# Whatever the user's config says, no commit is squashed and no other branch moves.
_PLAIN = ("-c", "rebase.autoSquash=false", "-c", "rebase.updateRefs=false", "-c", "rerere.enabled=false")


class NotRebased(Failure):
    exit_code = Exit.BLOCKED


@contextmanager
def throwaway(git: Git, state_folder: Path, commit: str) -> Iterator[Git]:
    """A temporary checkout of a commit. Its place is recorded, so that what a kill leaves can be cleared away."""
    remove_throwaway(git, state_folder)
    folder = tempfile.mkdtemp(prefix="antemortem-")
    write_atomic(state_folder / "throwaway", folder)
    try:
        git.raw("worktree", "add", "--quiet", "--detach", folder, commit)
        yield Git(Path(folder), git.env)
    finally:
        remove_throwaway(git, state_folder)


def remove_throwaway(git: Git, state_folder: Path) -> None:
    marker = state_folder / "throwaway"
    if marker.is_file():
        folder = marker.read_text(encoding="utf-8")
        shutil.rmtree(folder, ignore_errors=True)
        git.maybe("worktree", "remove", "--force", "--force", folder)
        marker.unlink()


def replay(git: Git, state_folder: Path, *, since: str, tip: str, onto: str, fix: str) -> str:
    """Copy the commits in `since..tip` onto another commit, and return the new tip. No branch or checkout changes."""
    if git.text("rev-list", "--merges", f"{since}..{tip}"):
        raise NotRebased("The commits hold a merge, whose own edits a rebase would drop. Nothing was changed.", fix)
    with throwaway(git, state_folder, tip) as scratch:
        try:
            scratch.raw(*_PLAIN, "rebase", "--quiet", "--onto", onto, since)
        except GitError as error:
            paths = named(scratch.fields("diff", "-z", "--name-only", "--diff-filter=U"))
            cause = f"The rebase conflicts in {paths}." if paths else error.cause.replace("`git -c`", "The rebase")
            raise NotRebased(f"{cause} Nothing was changed.", fix) from error
        return scratch.text("rev-parse", "HEAD")


def move_branch(git: Git, branch: str, *, old: str, new: str) -> None:
    """Move the branch that is checked out, and its files. git refuses if that would overwrite anything uncommitted."""
    if git.commit("HEAD") != old or git.maybe("symbolic-ref", "--quiet", "HEAD") != f"refs/heads/{branch}":
        raise NotRebased(f"`{branch}` moved while preflight worked. Nothing was changed.", "Run the command again.")
    run_uninterrupted(git, "switch", "--quiet", "--no-overwrite-ignore", "--force-create", branch, new)


def run_uninterrupted(git: Git, *arguments: str) -> None:
    """Run a git command in a session of its own, so that killing us cannot leave a checkout half written."""
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            ["git", *arguments],
            cwd=git.folder,
            env=git.env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        if process.wait():
            output.seek(0)
            said = output.read().decode(errors="replace").strip()
            raise GitError(f"`git {arguments[0]}` failed: {said}", "Put that right, and run the command again.")
