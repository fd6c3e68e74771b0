"""A clone of a bare remote, and a scripted agent that follows `next`. It proves plumbing, never judgement."""

import json
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

from tests.support import answers
from tests.support.project import Repo

CONFIG = '[preflight]\nlint = "true"\ntest = "true"\n'
NOTES = "refs/notes/antemortem"
QUOTE = {"path": "feature.py", "quote": "return 'the first feature'", "line": 2}
FINDS = answers.risks(answers.risk("The feature returns the wrong value.", "high", evidence=[QUOTE]))
FIX = "def feature():\n    return 'the right value'\n"
FIXED = answers.for_each(lambda id: answers.ghost(id, [QUOTE | {"quote": "return 'the right value'"}]))


class Clone(Repo):
    """The hook finds the command that is installed beside this interpreter."""

    def __init__(self, root, remote):
        super().__init__(root)
        self.remote, self.asked, self.commands = remote, [], 0
        self.env["PATH"] = f"{Path(sys.executable).parent}:{self.env['PATH']}"
        self.git("remote", "add", "origin", str(remote))

    @classmethod
    def first(cls, folder, config=CONFIG):
        """On the branch `work`, one commit past main."""
        clone = cls(folder / "clone", folder / "remote.git")
        clone.git("init", "-q", "--bare", "-b", "main", str(clone.remote))
        clone.write("app.py", answers.SOURCE)
        clone.write(".antemortem.toml", config)
        clone.commit()
        clone.git("push", "-q", "origin", "main")
        clone.git("switch", "-qc", "work")
        clone.change("feature.py", "def feature():\n    return 'the first feature'\n")
        return clone

    def teammate(self, branch="main"):
        other = Clone(self.root.with_name("teammate"), self.remote)
        other.git("fetch", "-q", "origin")
        other.git("switch", "-q", branch)
        return other

    def change(self, path, content):
        self.write(path, content)
        return self.commit(f"Change {path}")

    def on_remote(self, ref):
        return self.git("ls-remote", "origin", ref).partition("\t")[0]

    def git_push(self, *arguments, env=None):
        command = ["git", "push", "origin", *arguments]
        return subprocess.run(command, cwd=self.root, env=self.env | (env or {}), capture_output=True, text=True)

    def run(self, *arguments, env=None):
        self.commands += 1
        return super().run(*arguments, env=env)

    def do(self, *arguments):
        return self.run("preflight", *arguments, "--json")

    def start(self):
        return self.do("start", "--intent", "Add a feature")

    def begin(self, *flags):
        """`preflight run`, with the agent as the judge."""
        return self.do("run", "--intent", "Add a feature", "--provider", "agent", *flags)

    def follow(self, outcome):
        """Answer the reply's requests, and run its next command."""
        reply = outcome.json
        for request in reply["data"].get("requests", []):
            Path(request["answer"]).write_text(json.dumps(self.answer_to(request)))
        return self.run(*shlex.split(reply["next"]["command"])[1:])

    def advance_main(self, path="unrelated.py", content="x = 1\n"):
        """A teammate pushes a commit to main."""
        other = self.teammate()
        other.change(path, content)
        assert other.git_push("main").returncode == 0
        return other.git("rev-parse", "HEAD")

    def program(self, name, script):
        """Put a shell script first on the PATH."""
        self.write(f"../bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
        self.env["PATH"] = f"{self.root.with_name('bin')}:{self.env['PATH']}"

    def reviewed(self):
        """The single steps up to LINT."""
        outcome = self.start()
        while requests := outcome.json["data"].get("requests"):
            for request in requests:
                Path(request["answer"]).write_text(json.dumps(self.answer_to(request)))
            outcome = self.do("submit")
        return outcome

    def walk(self, until="PUSHED", outcome=None):
        """Follow `next` up to this state or to the first blocker or error."""
        outcome = outcome or self.start()
        for _ in range(30):
            reply = outcome.json
            if reply["state"] == until or reply["blocking"] or reply["error"]:
                return outcome
            outcome = self.follow(outcome)
        raise AssertionError(f"The run does not reach {until}: {outcome.out}")

    def answer_to(self, request):
        task = Path(request["request"]).read_text()
        prompt = SimpleNamespace(kind=task.split()[-1], task=task, text=Path(request["context"]).read_text() + task)
        self.asked.append(prompt.kind)
        return self.answer(prompt)


def shown(outcome):
    """All that the reply's requests give the agent to read."""
    requests = outcome.json["data"]["requests"]
    return "".join(Path(each[part]).read_text() for each in requests for part in ("context", "request"))


def gaps(outcome):
    return " ".join(outcome.json["data"]["gaps"])
