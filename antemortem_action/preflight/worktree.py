"""The reusable worktree: a second checkout, where lint and tests run and fixes can be committed.

It keeps its ignored files, such as installed dependencies, from run to run. It is never reset, and it moves to another
commit only after the commits that were made in it are on their branch.
"""

import json
import os
import shlex
from pathlib import Path

from antemortem_action.digest import digest
from antemortem_action.errors import OutOfOrder, SetupError, named
from antemortem_action.local.files import write_atomic
from antemortem_action.local.git import Git
from antemortem_action.preflight.rebase import move_branch, replay, run_uninterrupted


def uncommitted(git: Git, *paths: str) -> str:
    """The first few paths that differ from HEAD, or nothing if the tree is clean."""
    listed = git.fields("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--", *paths)
    return named(entry[3:] for entry in listed)


def owner_of(root: Path) -> Path:
    """The checkout that this folder is the reusable worktree of, or else the folder itself."""
    record = _record_of(root)
    return Path(json.loads(record.read_bytes())["owner"]) if root.parent == _home() and record.is_file() else root


class Worktree:
    """`owner` is the user's own checkout. A record beside the folder says which commits preflight put there."""

    def __init__(self, owner: Git, state_folder: Path) -> None:
        self._owner, self._state_folder = owner, state_folder
        self.folder = _home() / f"worktree-{digest(str(state_folder))[:12]}"
        self.git = Git(self.folder, owner.env)
        self._record = _record_of(self.folder)

    def edits(self) -> str:
        """What is not committed there, and where that is."""
        if not self._exists():
            return ""
        if self._tip() is None:
            cause = f"{self.folder} is left from an earlier clone in this place."
            raise SetupError(cause, "Take from it what you need, and delete it.")
        paths = uncommitted(self.git)
        return paths and f"{paths} (in {self.folder})"

    def merge_back(self, branch: str, head: str) -> int:
        """Put the commits that were made in the worktree on their branch, and return how many there were."""
        tip = self._tip()
        if tip is None:
            return 0
        record = json.loads(self._record.read_bytes()) if self._record.is_file() else {"branch": branch, "placed": []}
        known = ["--not", head, f"refs/heads/{record['branch']}", *record["placed"]]
        made = self._owner.text("rev-list", "--ignore-missing", "--topo-order", tip, *known, "--").split()
        if not made:
            return 0
        if record["branch"] != branch:
            raise OutOfOrder(
                f"{self.folder} holds commits for the branch `{record['branch']}` that are not on it yet.",
                f"Run `antemortem preflight run` on that branch. If it is gone: git branch {record['branch']} {tip}",
            )
        ahead = self._owner.text("rev-list", f"{head}...{tip}").split()
        if len(ahead) > len(made):
            fix = f"Take in the commits of the worktree by hand: git -C {shlex.quote(str(self.folder))} rebase {head}"
            tip = replay(self._owner, self._state_folder, since=f"{made[-1]}^", tip=tip, onto=head, fix=fix)
        move_branch(self._owner, branch, old=head, new=tip)
        self._write(branch, made[0])
        return len(made)

    def check_out(self, branch: str, commit: str) -> None:
        """Move the worktree to a commit, or create it there. `merge_back` comes first."""
        tip = self._tip()
        # Both are recorded, since a kill may leave the worktree at either.
        self._write(branch, commit, *filter(None, [tip]))
        if tip is None or not self._exists():
            run_uninterrupted(
                self._owner, "worktree", "add", "--force", "--quiet", "--detach", str(self.folder), commit
            )
        elif tip != commit:
            run_uninterrupted(self.git, "switch", "--quiet", "--detach", commit)

    def remove(self) -> bool:
        """Delete the worktree, and say whether there was one. `merge_back` comes first."""
        if edits := self.edits():
            raise OutOfOrder(f"These are not committed: {edits}.", "Commit them there, or discard them.")
        found = self._tip() is not None
        if found:
            run_uninterrupted(self._owner, "worktree", "remove", "--force", str(self.folder))
        self._record.unlink(missing_ok=True)
        return found

    def _exists(self) -> bool:
        return (self.folder / ".git").is_file()

    def _tip(self) -> str | None:
        """The worktree's HEAD, which git still knows if somebody has deleted the folder."""
        listed = self._owner.text("worktree", "list", "--porcelain")
        return listed.partition(f"worktree {self.folder}\nHEAD ")[2].partition("\n")[0] or None

    def _write(self, branch: str, *placed: str) -> None:
        write_atomic(self._record, json.dumps({"owner": str(self._owner.folder), "branch": branch, "placed": placed}))


def _home() -> Path:
    """Outside the repository, where no test runner finds it, and not in a cache, since it may hold work."""
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111 (Path.home can raise)
    return Path(state, "antemortem").resolve()


def _record_of(folder: Path) -> Path:
    return folder.parent / f"{folder.name}.json"
