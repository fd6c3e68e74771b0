"""The repository that a command works on, and the settings around it."""

from __future__ import annotations

import os
import shutil
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from antemortem_action.errors import SetupError
from antemortem_action.local.git import top_level
from antemortem_action.local.worktree import WorkTree
from antemortem_action.plan.places import Places, PlanFile
from antemortem_action.policy.load import Preferences, parse_policy, parse_toml
from antemortem_action.policy.model import POLICY_FILE, Policy

if TYPE_CHECKING:
    from antemortem_action.analysis.inputs import Branch
    from antemortem_action.local.answer_store import Lineage

_STATE = ".antemortem"


class Project:
    def __init__(self, repo: Path | None) -> None:
        self.tree = WorkTree(repo or top_level(Path.cwd()) or Path.cwd(), os.environ)

    @cached_property
    def policy(self) -> Policy:
        return parse_policy(_content(self.tree.root / POLICY_FILE))

    @property
    def holds_home(self) -> bool:
        """Whether its files are the user's private ones. An agent may be started there, and it may be a repository."""
        return Path(os.path.expanduser("~")).resolve().is_relative_to(self.tree.root)  # noqa: PTH111 (Path.home can raise)

    def plan(self, file: Path) -> PlanFile:
        return self.tree.plan(file, self.policy)

    def plans_in(self, file: Path) -> list[Path]:
        """The plans that a folder such as `docs/plans` holds. Any other path stands for itself."""
        inside = Places(self.tree, self.policy).under(self.tree.name_of(file.resolve())) if file.is_dir() else []
        return [self.tree.root / plan for plan in inside] or [file]

    def state_folder(self, chosen: Path | None) -> Path:
        """The folder of stored answers. One that came with the repository is used only on request."""
        if chosen:
            return chosen
        folder = self.tree.root / _STATE
        shipped = folder.is_dir() and any(path.startswith(f"{_STATE}/") for path in self.tree.paths())
        if shipped or folder.is_symlink():
            raise SetupError(
                f"{_STATE}/ is part of the repository, and answers that come with a repository are not trusted.",
                f"Remove it (`git rm -r {_STATE}`), or choose a folder with --store.",
            )
        return folder

    @cached_property
    def branch_name(self) -> str:
        """The current branch. Empty outside git, and on a detached head."""
        return (self.tree.in_git and self.tree.git.maybe("symbolic-ref", "--quiet", "--short", "HEAD")) or ""

    def lineage(self, branch: Branch | None) -> Lineage:
        """Whose ledger a run on this branch goes on from."""
        from antemortem_action.local.answer_store import Lineage

        if not self.tree.in_git:
            return Lineage()
        return Lineage(self.tree.git.names_of_head(self.branch_name), branch.commits if branch else ())

    def branch(self, base: str | None) -> tuple[Branch, str]:
        """What the working tree changes since it left the base, and the base's name. That is "" before any commit."""
        from antemortem_action.analysis.inputs import Branch
        from antemortem_action.local.commit import CommitTree

        git = self.tree.git
        if not self.tree.in_git or not shutil.which("git"):
            raise SetupError(
                f"Finding the changed plans takes git and a repository, and {self.tree.root} lacks one of them.",
                "Name the plans: `antemortem check PLAN.md`.",
            )
        git.raw("rev-parse", "--git-dir")  # If git refuses the repository, it says why and what to do.
        if base is None and git.commit("HEAD") is None:
            return Branch(CommitTree(git, git.empty_tree()), git.changes(None)), ""
        base = base or git.usual_base()
        if base is None:
            raise SetupError("No base branch was found.", "Name one with --base, or name the plans.")
        fork = git.fork_point(base)
        mentions = {
            "the branch name": self.branch_name,
            "a commit message": git.text("log", "--format=%B", f"{fork}.."),
        }
        trunk = CommitTree(git, git.commit(base) or fork)
        always = self.policy.review == "always"
        intent = f"Branch: {self.branch_name}\n\n{mentions['a commit message']}" if always else ""
        return Branch(
            CommitTree(git, fork),
            git.changes(fork),
            trunk,
            mentions,
            history=partial(git.came_with, fork),
            commits=git.text("rev-list", f"{fork}..").split(),
            intent=intent,
            base_commit=fork,
            at=partial(CommitTree, git),
        ), base


def user_config() -> Path:
    home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")  # noqa: PTH111 (Path.home can raise)
    return Path(home, "antemortem", "config.toml")


def preferences() -> Preferences:
    file = user_config()
    data = _content(file)
    return Preferences() if data is None else parse_toml(Preferences, data, str(file))


def _content(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
