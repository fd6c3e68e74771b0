"""A real git repository, and the real command run in it against a loopback model."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BytesIO, TextIOWrapper
from pathlib import Path
from unittest import mock

from antemortem_action.cli import main
from tests.support import answers
from tests.support.fake_model.server import ModelServer

PLAN = "antemortem/summary.md"


@dataclass
class Outcome:
    code: int
    out: str
    err: str
    prompts: list = field(default_factory=list)

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def document(self):
        return self.json["data"]["documents"][0]

    @property
    def reasons(self):
        return {blocker["reason"] for blocker in self.json["blocking"]}

    @property
    def kinds(self):
        return sorted(prompt.kind for prompt in self.prompts)

    def item(self, id):
        return next(risk for risk in self.risks if risk["id"] == id)

    @property
    def risks(self):
        return (data := self.json["data"]).get("risks") or [
            risk for each in data["documents"] for risk in each["risks"]
        ]


class Repo:
    """Its environment holds no key and no endpoint but those of its own server, which runs while it is entered."""

    def __init__(self, root: Path):
        self.root = root
        self.answer = answers.script()
        self.server = ModelServer(lambda prompt: self.answer(prompt))
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(root.parent),
            "GIT_CONFIG_NOSYSTEM": "1",
            "ANTHROPIC_API_KEY": "test-key",
            "ANTHROPIC_BASE_URL": self.server.url,
            **{
                f"GIT_{who}_{what}": "test@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
            },
        }
        root.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main")

    def __enter__(self):
        self.server.__enter__()
        return self

    def __exit__(self, *raised):
        self.server.__exit__(*raised)

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.root, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def plan(self, **parts):
        return self.write(PLAN, answers.plan(**parts))

    def commit(self, message="Change"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def answers(self, **by_kind):
        self.answer = answers.script(**by_kind)

    def run(self, *arguments, env=None):
        """The command's entry point, in this process."""
        before = len(self.server.prompts)
        with self._as_process(env or {}) as (out, err):
            code = main(list(map(str, arguments)))
        return Outcome(code, _text(out), _text(err), self.server.prompts[before:])

    def spawn(self, *arguments, env=None, stdin=None):
        """The command, in a process of its own."""
        before = len(self.server.prompts)
        command = [sys.executable, "-m", "antemortem_action", *map(str, arguments)]
        env = self.env | (env or {})
        done = subprocess.run(command, cwd=self.root, env=env, input=stdin, capture_output=True, text=True)
        return Outcome(done.returncode, done.stdout, done.stderr, self.server.prompts[before:])

    def check(self, *arguments, env=None):
        return self.run("check", PLAN, "--json", *arguments, env=env)

    @contextmanager
    def _as_process(self, env):
        out, err = (TextIOWrapper(BytesIO(), encoding="utf-8") for _ in range(2))
        home = Path.cwd()
        os.chdir(self.root)
        try:
            with (
                mock.patch.dict(os.environ, self.env | env, clear=True),
                mock.patch.multiple(sys, stdout=out, stderr=err),
            ):
                yield out, err
        finally:
            os.chdir(home)


def _text(stream):
    stream.flush()
    return stream.buffer.getvalue().decode()
