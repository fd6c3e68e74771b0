"""The real git repository behind the loopback GitHub."""

import os
import subprocess
from dataclasses import dataclass
from itertools import count
from pathlib import Path

_ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
_STATUS = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "T": "changed"}


@dataclass(frozen=True)
class Symlink:
    target: str


@dataclass(frozen=True)
class Submodule:
    commit: str = "1" * 40


class Repository:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True)
        self._clock = count(1_700_000_000)
        self.git("init", "--bare", "--quiet", "--template=", "--initial-branch=main")

    def git(self, *arguments, stdin=None):
        command = ["git", "--git-dir", str(self.folder), *arguments]
        return subprocess.run(command, input=stdin, env=_ENVIRONMENT, capture_output=True, check=True).stdout

    def commit(self, ref, parent, files, message="Change"):
        """`files` maps a path to text, bytes, a Symlink, a Submodule, or None to delete it."""
        script = [b"commit %s\nmark :1\n" % ref.encode()]
        script.append(b"committer A <a@example.invalid> %d +0000\n" % next(self._clock))
        script.append(b"data %d\n%s\n" % (len(message.encode()), message.encode()))
        if parent:
            script.append(b"from %s\n" % parent.encode())
        script += [_operation(path, content) for path, content in files.items()]
        stream = b"".join(script) + b"\nget-mark :1\n"
        return self.git("fast-import", "--force", "--quiet", stdin=stream).decode().strip()

    def resolve(self, name):
        try:
            return self.git("rev-parse", "--verify", "--quiet", f"{name}^{{object}}").decode().strip()
        except subprocess.CalledProcessError:
            return None

    def tree(self, name, recursive):
        entries = []
        for line in self.git("ls-tree", "-z", "-l", *(["-r", "-t"] if recursive else []), name).split(b"\0")[:-1]:
            facts, path = os.fsdecode(line).split("\t", 1)
            mode, kind, sha, size = facts.split()
            entries.append({"path": path, "mode": mode, "type": kind, "sha": sha})
            if kind == "blob":
                entries[-1]["size"] = int(size)
        return entries

    def changes(self, old, new):
        listing = self.git("diff-tree", "-r", "-M", "-z", "--name-status", old, new)
        fields = iter(os.fsdecode(listing).split("\0")[:-1])
        files = []
        for status in fields:
            renamed = {"previous_filename": next(fields)} if status[0] == "R" else {}
            files.append({"status": _STATUS[status[0]], "filename": next(fields), **renamed})
        return files

    def merge_base(self, one, other):
        return self.git("merge-base", one, other).decode().strip()

    def commits(self, base, head):
        """Each commit's id and message, oldest first."""
        log = self.git("log", "--reverse", "-z", "--format=%H %B", f"{base}..{head}").decode()
        return [entry.split(" ", 1) for entry in log.split("\0") if entry]

    def read(self, commit, path):
        return self.git("cat-file", "blob", f"{commit}:{path}").decode()

    def patch(self, old, new, file):
        """The hunks of one entry of `changes`. As on GitHub, a pure rename and a large change have none."""
        paths = [file["filename"], *filter(None, [file.get("previous_filename")])]
        text = self.git("--literal-pathspecs", "diff-tree", "-r", "-p", "-M", old, new, "--", *paths)
        hunks = text.decode(errors="replace").partition("\n@@")[2]
        return f"@@{hunks.rstrip()}" if 0 < hunks.count("\n") < 2000 else ""

    def refs(self, prefix):
        lines = self.git("for-each-ref", "--format=%(refname) %(objectname)").decode().splitlines()
        return dict(line.split() for line in lines if line.startswith(prefix))


def _operation(path, content):
    name = b'"%s"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
    if content is None:
        return b"D %s\n" % name
    if isinstance(content, Submodule):
        return b"M 160000 %s %s\n" % (content.commit.encode(), name)
    mode, data = (b"120000", content.target) if isinstance(content, Symlink) else (b"100644", content)
    data = data.encode() if isinstance(data, str) else data
    return b"M %s inline %s\ndata %d\n%s\n" % (mode, name, len(data), data)
