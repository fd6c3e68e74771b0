"""One command's hold on the run of the branch that is checked out."""

import fcntl
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from antemortem_action.digest import digest
from antemortem_action.errors import OutOfOrder, SetupError, named
from antemortem_action.local.files import write_atomic
from antemortem_action.local.git import Git, GitError
from antemortem_action.policy.model import Policy
from antemortem_action.ports import Change
from antemortem_action.preflight.state import TRANSITIONS, Event, Run, State


class NotStarted(OutOfOrder):
    pass


class NotYet(OutOfOrder):
    """The command is not the one that the run waits for."""


@contextmanager
def opened(git: Git, policy: Policy) -> Iterator["Session"]:
    """Runs lie in the worktree's own git folder. The lock goes with the process, so a kill leaves none behind."""
    folder = Path(git.text("rev-parse", "--absolute-git-dir"), "antemortem-preflight")
    try:
        folder.mkdir(exist_ok=True)
        lock = (folder / "lock").open("w")
    except OSError as error:
        raise SetupError(f"{folder} cannot be written: {error.strerror}.", "Check its permissions.") from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise OutOfOrder("Another preflight command is running in this worktree.", "Wait for it.") from error
        yield Session(git, policy, folder)


def uncommitted(git: Git) -> str:
    """The first few paths that differ from HEAD, or nothing if the tree is clean."""
    listed = git.fields("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
    return named(entry[3:] for entry in listed)


class Session:
    run: Run

    def __init__(self, git: Git, policy: Policy, folder: Path) -> None:
        self.git, self.policy, self.folder = git, policy, folder
        ref, head = git.maybe("symbolic-ref", "--quiet", "HEAD"), git.commit("HEAD")
        if not ref or not head:
            raise SetupError("Preflight works on a branch that has a commit.", "Run `git switch -c NAME`, and commit.")
        self.branch, self.head = ref.removeprefix("refs/heads/"), head
        self.tree = git.text("rev-parse", f"{head}^{{tree}}")
        self.dirty = uncommitted(git)
        self.notices: list[str] = []
        self._file = folder / f"{digest(self.branch)[:16]}.json"

    def start(self, intent: str, base: str | None) -> None:
        """Whatever an earlier run on this branch established, and still holds, is kept."""
        self.require_clean()
        remote = self.policy.preflight.remote
        if self.git.maybe("remote", "get-url", "--", remote):
            try:
                self.git.raw("fetch", "--quiet", "--no-tags", "--", remote)
            except GitError:
                self.notices.append(f"`git fetch {remote}` failed, so the base may be out of date.")
        base = self._base(base or self.policy.preflight.base)
        try:
            self.run = self._saved().model_copy(update={"intent": intent, "base": base})
        except NotStarted:
            self.run = Run(intent=intent, base=base)
        if base and self.run.fork and self.git.maybe("merge-base", "--is-ancestor", self.run.fork, base) is None:
            # The base was rewound, so what it lost is part of this change now.
            self.run.head = ""
        self._follow_head()

    def resume(self) -> None:
        self.run = self._saved()
        if not self.dirty or self.run.head != self.head:
            self._follow_head()

    def require_clean(self) -> None:
        if self.dirty:
            raise OutOfOrder(
                f"Preflight checks a commit, and these are not committed: {self.dirty}.",
                "Commit them, stash them, or add them to .gitignore.",
            )

    def require(self, *states: State) -> None:
        self.require_clean()
        if self.run.state not in states:
            raise NotYet(f"That command is out of order: the run is at {self.run.state}.", "Run the next command.")

    def fire(self, event: Event) -> None:
        self.run.state = TRANSITIONS[self.run.state][event]
        self.save()

    def finish(self, event: Event, **result: object) -> None:
        """Record the stage at hand, and leave it."""
        self.run.stages[self.run.state.lower()] = {"status": event, **result}
        self.fire(event)

    def save(self) -> None:
        write_atomic(self._file, json.dumps(self.run.model_dump(), indent=1))

    def changes(self) -> list[Change]:
        return self.git.changes(self.run.fork, self.head)

    def behind(self) -> int:
        base = self.run.base and self.git.commit(self.run.base)
        return int(self.git.text("rev-list", "--count", f"{self.head}..{base}")) if base else 0

    def unreviewed(self) -> int:
        """How many commits lie below the change, and would still go out with its push."""
        fork, remote = self.run.fork, self.policy.preflight.remote
        return int(self.git.text("rev-list", "--count", fork, "--not", f"--remotes={remote}")) if fork else 0

    def _saved(self) -> Run:
        try:
            return Run.model_validate(json.loads(self._file.read_bytes()))
        except (OSError, ValueError) as error:
            raise NotStarted(f"No run is recorded for the branch `{self.branch}`.", "Start one.") from error

    def _base(self, named: str | None) -> str | None:
        """None for a trunk that no remote has yet: all of it is new."""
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
            raise SetupError(cause, "Name the branch that this work left: `start --base`, or `base` under [preflight].")
        return None if found in (self.branch, "HEAD") else found

    def _follow_head(self) -> None:
        run = self.run
        policy = digest(asdict(self.policy))
        if (run.head, run.settings) == (self.head, settings := digest(policy, run.base)):
            self.save()
            return
        fork = run.base and self.git.fork_point(run.base)
        snapshot = digest(self.tree, policy, fork and self.git.text("rev-parse", f"{fork}^{{tree}}"))
        event: Event = "rewritten" if snapshot == run.snapshot else "changed"
        if event == "changed":
            self.notices += ["The content has changed, so the run starts over with what still holds."] * bool(
                run.stages
            )
            run.stages = {}
        if fork == run.head and run.state == "PUSHED":
            run.raised = []
        run.head, run.fork, run.settings, run.snapshot, run.offer = self.head, fork, settings, snapshot, None
        self.fire(event)
