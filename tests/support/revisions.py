"""Readers and diffs of real commits."""

from antemortem_action.evidence.diff import Diff
from antemortem_action.evidence.reader import Reader
from antemortem_action.local.commit import CommitTree
from antemortem_action.local.git import Git
from antemortem_action.local.worktree import WorkTree
from antemortem_action.policy.model import Policy


def write(repo, files):
    """None deletes a file."""
    for path, content in files.items():
        if content is None:
            (repo.root / path).unlink()
        else:
            repo.write(path, content)


def commit(repo, files):
    write(repo, files)
    return CommitTree(Git(repo.root, repo.env), repo.commit())


def diff_since_commit(repo, policy=None, **rules):
    """From HEAD to the working tree."""
    git = Git(repo.root, repo.env)
    base, head = CommitTree(git, git.commit("HEAD")), WorkTree(repo.root, repo.env)
    before, after = (Reader(each, policy or Policy(), attributes=base, **rules) for each in (base, head))
    return Diff(before, after, git.changes("HEAD"))


def diff_of(repo, before, after, policy=None, **rules):
    commit(repo, before)
    write(repo, after)
    repo.git("add", "-A")
    return diff_since_commit(repo, policy, **rules)
