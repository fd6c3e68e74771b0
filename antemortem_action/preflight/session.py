"""Loads and locks the current branch's preflight state for one command."""

import fcntl
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from antemortem_action.digest import digest
from antemortem_action.errors import OutOfOrder, SetupError
from antemortem_action.local.files import write_atomic
from antemortem_action.local.git import Git
from antemortem_action.masking import mask
from antemortem_action.policy.model import POLICY_FILE, Policy
from antemortem_action.ports import Change
from antemortem_action.preflight import notes
from antemortem_action.preflight.rebase import move_branch, remove_throwaway, replay
from antemortem_action.preflight.state import SavedRun
from antemortem_action.preflight.worktree import Worktree, uncommitted
from antemortem_action.render.text import count

_INTENT_LENGTH = 2000


class NotStarted(OutOfOrder):
    """The branch has no run to go on with."""


@contextmanager
def locked(git: Git, read_policy: Callable[[], Policy]) -> Iterator["Session"]:
    """A session, under a lock that goes with the process, so that a kill leaves none behind."""
    folder = Path(git.text("rev-parse", "--absolute-git-dir"), "antemortem-preflight")
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise OutOfOrder("Another preflight command is running in this worktree.", "Wait for it.") from error
        yield Session(git, read_policy, folder)


class Session:
    """The branch that is checked out, and its run. `dirty` names what has to be committed before a step can run."""

    run: SavedRun

    def __init__(self, git: Git, read_policy: Callable[[], Policy], folder: Path) -> None:
        self.git, self._read_policy, self.folder = git, read_policy, folder
        ref = git.maybe("symbolic-ref", "--quiet", "HEAD")
        if not ref or not git.commit("HEAD"):
            raise SetupError("Preflight works on a branch that has a commit.", "Run `git switch -c NAME`, and commit.")
        self.branch = ref.removeprefix("refs/heads/")
        self._read_head()
        self.notices: list[str] = []
        self.worktree = Worktree(git, folder) if self.policy.preflight.worktree == "reusable" else None
        self.dirty = uncommitted(git)
        if self.worktree:
            if self.dirty:
                self.notices.append(f"Not committed, and so neither checked nor pushed: {self.dirty}.")
            self.dirty = uncommitted(git, POLICY_FILE) or self.worktree.edits()
        self._file = self._file_of(self.branch)

    @property
    def stage(self) -> str:
        """The name of the stage that is due."""
        return self.run.state.lower()

    def start(self, intent: str, base: str | None) -> None:
        """Fetch, and begin a run. Whatever an earlier run on this branch established, and still holds, is kept."""
        if not 0 < len(intent.strip()) <= _INTENT_LENGTH or intent.startswith("<"):
            fix = f"Say what the change is for, in at most {_INTENT_LENGTH:,} characters."
            raise SetupError("The intent is empty, a placeholder or too long.", fix)
        intent = mask(intent.strip())
        self.require_clean()
        self.merge_back()
        base = base or self.policy.preflight.base
        self._fetch(base)
        base = self._base(base)
        try:
            self.run = self.saved().model_copy(update={"intent": intent, "base": base})
        except NotStarted as failure:
            if self._file.exists():
                self.notices.append(failure.cause)
            self.run = SavedRun(intent=intent, base=base)
        if base and self.run.fork and self.git.maybe("merge-base", "--is-ancestor", self.run.fork, base) is None:
            # The base was rewound, so what it lost is part of this change now.
            self.run.head = ""
        self._follow_head()

    def resume(self) -> None:
        """Load the run, and take back the stages that no longer hold."""
        self.run = self.saved()
        if not self.dirty or self.run.head != self.head:
            self._follow_head()

    def rebase(self) -> None:
        """Move the branch onto its base, if it is behind. After a conflict, everything is as it was."""
        base, old = self.run.base, self.head
        if not self.behind():
            return
        onto = self.git.text("rev-parse", f"{base}^{{commit}}")
        fix = f"Catch up by hand (git rebase {base}, or git merge {base}), or go on as the branch is."
        new = replay(self.git, self.folder, since=onto, tip=old, onto=onto, fix=fix)
        move_branch(self.git, self.branch, old=old, new=new)
        self.notices.append(f"Rebased onto {base}. To undo that: git reset --keep {old[:12]}")
        self._read_head()
        self._follow_head()

    def merge_back(self, worktree: Worktree | None = None) -> None:
        """Put the commits that were made in the reusable worktree on the branch."""
        worktree = worktree or self.worktree
        if worktree and not worktree.edits() and (made := worktree.merge_back(self.branch, self.head)):
            self.notices.append(f"Merged back {count(made, 'commit')} from {worktree.folder}.")
            self._read_head()

    def clean(self) -> list[str]:
        """Remove preflight's checkouts and the runs of deleted branches, and say what was done."""
        worktree = Worktree(self.git, self.folder)
        self.notices = []
        self.merge_back(worktree)
        if worktree.remove():
            self.notices.append(f"Removed {worktree.folder}.")
        remove_throwaway(self.git, self.folder)
        branches = self.git.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/").split("\n")
        stale = set(self.folder.glob("*.json")) - set(map(self._file_of, branches))
        for file in stale:
            file.unlink()
        if stale:
            self.notices.append(f"Removed {count(len(stale), 'run')} whose branch is gone.")
        return self.notices or ["There was nothing to remove."]

    def require_clean(self) -> None:
        if self.dirty:
            raise OutOfOrder(
                f"Preflight checks a commit, and these are not committed: {self.dirty}.",
                "Commit them, stash them, or add them to .gitignore.",
            )

    def start_over(self) -> None:
        """Take back every stage, and this commit's attestation if the run has written it and not pushed it."""
        if (offer := self.run.offer) and self.run.state == "CONFIRM" and self.run.head == self.head:
            pushed_by_hand = self.git.commit(f"refs/remotes/{offer.remote}/{offer.branch}") == self.head
            if pushed_by_hand:
                notes.sync(self.git, offer.remote)
            notes.remove(self.git, self.head)
        self.run.stages, self.run.offer = {}, None
        self.save()

    def finish(self, status: str, **result: object) -> None:
        """Record the stage that is due, as `green` or `skipped`."""
        self.run.stages[self.stage] = {"status": status, **result}
        self.save()

    def saved(self) -> SavedRun:
        try:
            return SavedRun.model_validate(json.loads(self._file.read_bytes()))
        except OSError as error:
            raise NotStarted(f"No run is recorded for the branch `{self.branch}`.", "Start one.") from error
        except ValueError as error:
            cause = f"The run on `{self.branch}` is from another version or damaged, so none of its results is kept."
            raise NotStarted(cause, "Start a new one.") from error

    def save(self) -> None:
        write_atomic(self._file, json.dumps(self.run.model_dump(), indent=1))

    def changes(self) -> list[Change]:
        return self.git.changes(self.run.fork, self.head)

    def behind(self) -> int:
        base = self.run.base and self.git.commit(self.run.base)
        return int(self.git.text("rev-list", "--count", f"{self.head}..{base}")) if base else 0

    def _read_head(self) -> None:
        """Read the commit and its policy, which a rebase or a merge-back may have changed."""
        self.policy = self._read_policy()
        self.head, self.tree = self.git.text("rev-parse", "HEAD", "HEAD^{tree}", "--").split()[:2]

    def _file_of(self, branch: str) -> Path:
        return self.folder / f"{digest(branch)[:16]}.json"

    def _fetch(self, base: str | None) -> None:
        """Fetch the remote that we push to, and in a fork also the one that has the base."""
        wanted = (self.policy.preflight.remote, (base or "").partition("/")[0])
        for remote in self.git.text("remote").split("\n"):
            if remote and remote in wanted and self.git.maybe("fetch", "--quiet", "--no-tags", "--", remote) is None:
                self.notices.append(f"`git fetch {remote}` failed, so the base may be out of date.")

    def _base(self, named: str | None) -> str | None:
        """The ref that the work left. None for a trunk that no remote has yet: all of it is new."""
        remote = self.policy.preflight.remote
        usual = [f"{remote}/HEAD", f"{remote}/main", f"{remote}/master", "main", "master"]
        if named and re.search(r"[~^]|@\{", named):
            # `HEAD~2` would move with each commit, and mean something else behind the remote's name.
            names = [self.git.commit(named) or named]
        else:
            names = [f"{remote}/{named}", named] if named else usual
        found = next((name for name in names if self.git.commit(name)), None)
        if found is None:
            cause = f"The base `{named}` is not a commit here." if named else "No base branch was found."
            raise SetupError(cause, "Name the branch that this work left: `--base`, or `base` under [preflight].")
        return None if found in (self.branch, "HEAD") else found

    def _follow_head(self) -> None:
        """Take back what no longer holds: the offer for another commit, and the stages too for other content."""
        run = self.run
        terms = digest(asdict(self.policy), run.intent)
        settings = digest(terms, run.base)
        if (run.head, run.settings) != (self.head, settings):
            fork = run.base and self.git.fork_point(run.base)
            snapshot = digest(self.tree, terms, fork and self.git.text("rev-parse", f"{fork}^{{tree}}"))
            if fork == run.head and run.state == "PUSHED":
                # What was accepted is in the base now.
                run.waivers = {}
            if snapshot != run.snapshot and run.stages:
                self.notices.append("The content has changed, so the run starts over with what still holds.")
                self.start_over()
            run.head, run.fork, run.settings, run.snapshot, run.offer = self.head, fork, settings, snapshot, None
        self.save()
