"""Running git, and what a branch changes."""

import io
import os
import re
import subprocess
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from antemortem_action.errors import SetupError
from antemortem_action.ports import Change

# A hook sets these for its own repository and index, which need not be the ones that we are asked about.
_LOCATING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR", "GIT_NAMESPACE")
# Some editors set these for the hooks that they run, and they change what our paths match.
_MATCHING = ("GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS")
_USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")


class GitError(SetupError):
    pass


class Git:
    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        self.folder = folder
        self.env = {key: value for key, value in env.items() if key not in _LOCATING + _MATCHING} | {
            "GIT_OPTIONAL_LOCKS": "0"
        }

    def raw(self, *arguments: str, stdin: bytes = b"", fine: Collection[int] = (0,)) -> bytes:
        try:
            done = subprocess.run(
                ["git", *arguments], cwd=self.folder, env=self.env, input=stdin, capture_output=True, check=False
            )
        except OSError as error:
            raise GitError(f"git could not be started: {error.strerror}.", "Install git.") from error
        if done.returncode not in fine:
            said = done.stderr.decode(errors="replace").strip()
            raise GitError(f"`git {arguments[0]}` failed: {said}", "Put that right, and run the command again.")
        return done.stdout

    def text(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.raw(*arguments, stdin=stdin)).rstrip("\n")

    def maybe(self, *arguments: str) -> str | None:
        """The output, or None where git says no."""
        try:
            return self.text(*arguments)
        except GitError:
            return None

    def fields(self, *arguments: str) -> list[str]:
        """The output of a command that is given `-z`."""
        return self.text(*arguments).split("\0")[:-1]

    def objects(self, names: Sequence[str]) -> list[tuple[str, bytes] | None]:
        """The id and content of each object, from one process. None where there is no such object."""
        asked = b"".join(os.fsencode(name).replace(b"\n", b"?") + b"\n" for name in names)
        answers = io.BytesIO(self.raw("cat-file", "--batch", stdin=asked) if names else b"")
        found: list[tuple[str, bytes] | None] = []
        for _ in names:
            header = answers.readline().split()
            found.append((header[0].decode(), answers.read(int(header[-1]) + 1)[:-1]) if header[-1].isdigit() else None)
        return found

    def grep(self, needle: bytes, within: str, *where: str) -> list[str]:
        """The files that hold these bytes: in the working tree, or `where` a commit or `--cached` says."""
        plain = ("--fixed-strings", "--text", "--no-color", "--no-full-name", "--no-recurse-submodules")
        arguments = ("grep", "-l", "-z", *plain, "-f", "-", *where, "--", f":(literal){within or '.'}")
        return os.fsdecode(self.raw(*arguments, stdin=needle, fine=(0, 1))).split("\0")[:-1]

    def commit(self, name: str) -> str | None:
        return self.maybe("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")

    def names_of_head(self, branch: str) -> list[str]:
        """The branch's name and those that it had.

        A detached head has the commits that it has been at since it was detached, and the branch that it stayed at.
        """
        log = self.maybe("log", "--walk-reflogs", "--format=%H %gs", f"refs/heads/{branch}" if branch else "HEAD", "--")
        entries = [line.split(" ", 1) for line in (log or "").splitlines()]
        if branch:
            renames = (re.match(r"Branch: renamed refs/heads/(\S+) to ", said) for _, said in entries)
            return [branch, *(found[1] for found in renames if found)]
        names = [self.commit("HEAD") or ""]
        for commit, said in entries:
            names.append(commit)
            if left := re.match(r"checkout: moving from (\S+) to ", said):
                return [*names, left[1]] if self.commit(left[1]) == commit else names
        return names

    def empty_tree(self) -> str:
        return self.text("hash-object", "-t", "tree", "--stdin")

    def usual_base(self) -> str | None:
        return next((name for name in _USUAL_BASES if self.commit(name)), None)

    def fork_point(self, base: str) -> str:
        commit = self.commit(base)
        fork = commit and self.maybe("merge-base", commit, "HEAD")
        if not fork:
            cause = f"HEAD shares no history with `{base}`." if commit else f"`{base}` is not a commit here."
            raise GitError(cause, "Fetch it (with its history, in a shallow clone), or name another base.")
        return fork

    def changes(self, since: str | None, until: str | None = None) -> list[Change]:
        """From a commit, or from nothing, to another commit or to the working tree with its untracked files."""
        since = since or self.empty_tree()
        # Between commits every change counts, whatever the user's config says of submodules.
        submodules = ["--ignore-submodules=none"] if until else []
        listed = self.fields(
            "diff", "-z", "--name-status", "-M", "--relative", *submodules, since, *filter(None, [until]), "--"
        )
        untracked = [] if until else self.fields("ls-files", "-z", "--others", "--exclude-standard")
        return [*_changes(iter(listed)), *(Change(path, "added") for path in untracked)]

    def came_with(self, base: str, lines: Sequence[tuple[str, int]]) -> dict[tuple[str, int], set[str]]:
        """For each line of a file at `base`, the paths of the commit or merge that brought it."""
        commits: dict[tuple[str, int], str] = {}
        for path in {path for path, _ in lines}:
            blame = self.text("blame", "--first-parent", "--porcelain", "--ignore-revs-file=", base, "--", path)
            commits |= {(path, int(line)): commit for commit, line in re.findall(r"(?m)^(\w{40,}) \d+ (\d+)", blame)}
        brought = {line: commits.get(line, base) for line in lines}
        changes = {commit: self.changes(self.commit(f"{commit}^"), commit) for commit in set(brought.values())}
        return {line: {change.path for change in changes[commit]} for line, commit in brought.items()}


def _changes(fields: Iterator[str]) -> Iterator[Change]:
    for status in fields:
        path = next(fields)
        if status.startswith("R"):
            yield Change(next(fields), "renamed", path)
        else:
            yield Change(path, "added" if status == "A" else "removed" if status == "D" else "modified")


def top_level(start: Path) -> Path | None:
    return next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), None)
