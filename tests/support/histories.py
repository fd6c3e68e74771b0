"""One change, driven alike through the CLI with its folder and through the Action with its check runs.

change.push({PLAN: plan(), "job.py": CARELESS})     # commits, checks, and gives a `Seen`
"""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support import answers
from tests.support.revisions import write

COMMAND = Path(sys.executable).with_name("antemortem")


@dataclass
class Seen:
    """What one check came to. `kinds` are its requests to the model."""

    code: int
    blocking: list
    data: dict
    prompts: list

    @property
    def kinds(self):
        return sorted(prompt.kind for prompt in self.prompts)

    @property
    def reasons(self):
        return {blocker["reason"] for blocker in self.blocking}

    @property
    def risks(self):
        return self.data.get("risks", [])

    @property
    def blockers(self):
        """The statements of the risks that block."""
        ids = {blocker["item"] for blocker in self.blocking}
        return {risk["statement"] for risk in self.risks if risk["id"] in ids}

    @property
    def notices(self):
        return " ".join(self.data["notices"])


class Change:
    def script(self, **by_kind):
        self.answer(answers.script(**by_kind))

    def push(self, files=None, **by_kind):
        """None deletes a file. From here on the model answers `by_kind`, if that is given."""
        if by_kind:
            self.script(**by_kind)
        self.commit(files or {})
        return self.check()


class Branch(Change):
    def __init__(self, repo):
        self.repo, self.files, self._count = repo, {}, 0
        repo.write(".antemortem.toml", "premortem.enabled = false\n")
        repo.write("app.py", answers.SOURCE)
        repo.commit()
        self.begin()

    def answer(self, function):
        self.repo.answer = function

    def begin(self, *, with_commits=False):
        """Goes on as another change: one from the base, or one that has this one's commits."""
        self._count += 1
        self.files = self.files if with_commits else {}
        self.repo.git("switch", "-qc", f"work-{self._count}", "HEAD" if with_commits else "main")

    def commit(self, files, message="Change"):
        self.files |= files
        write(self.repo, files)
        self.repo.commit(f"{message} ({self._count})")

    def rewrite(self, files=None, *, base=None):
        """The base gains the files `base`, and the change becomes one new commit on it."""
        name, self.files = self.repo.git("branch", "--show-current"), self.files | (files or {})
        self.repo.git("switch", "-q", "main")
        write(self.repo, base or {})
        self.repo.commit()
        self.repo.git("switch", "-qC", name)
        self.commit({path: text for path, text in self.files.items() if text is not None})

    def merge(self):
        self.repo.git("branch", "-f", "main")

    def check(self, *, fresh=False):
        return self.start(*["--fresh"] * fresh)[1]()

    def start(self, *flags):
        """The check as a process, and a function that waits for its end."""
        command, before = [COMMAND, "check", "--json", *flags], len(self.repo.server.prompts)
        process = subprocess.Popen(command, cwd=self.repo.root, env=self.repo.env, stdout=subprocess.PIPE)

        def finish():
            reply = json.loads(process.communicate(timeout=120)[0])
            return Seen(process.returncode, reply["blocking"], reply["data"], self.repo.server.prompts[before:])

        return process, finish

    def damage(self):
        for file in self.repo.root.glob("**/answers/ledgers/*.json"):
            file.write_bytes(file.read_bytes()[:-40])


class QuickBranch(Branch):
    """Checks in this process, for histories of hundreds of checks."""

    def check(self):
        outcome = self.repo.run("check", "--json")
        return Seen(outcome.code, outcome.json["blocking"], outcome.json["data"], outcome.prompts)


class PullRequest(Change):
    def __init__(self, rig):
        self.rig, self.hub, self.pull = rig, rig.hub, None
        self.hub.collaborators |= {"author": "write", "peer": "write"}
        self.hub.commit({".antemortem.toml": "premortem.enabled = false\n"})

    def answer(self, function):
        self.rig.model.answer = function

    def begin(self, *, with_commits=False):
        earlier, self.pull = self.pull, None
        if with_commits:
            self.pull = self.hub.open_pull({})
            self.pull.head, self.pull.files = earlier.head, dict(earlier.files)
        self._opened = False

    def commit(self, files, message="Change"):
        if not self.pull:
            self.pull, self._opened = self.hub.open_pull({}), False
        self.pull.push(files, message=message)

    def rewrite(self, files=None, *, base=None):
        self.hub.commit(base or {})
        if self.pull:
            self.pull.rebase(files)

    def merge(self):
        """A squash, after which the base has none of its commits."""
        self.hub.commit(self.pull.files)
        self.pull.state, self.pull.merged = "closed", True

    def check(self, *, fresh=False):
        if fresh:
            self.rig.run(self.pull.comment_event("peer", "/antemortem fresh"))
            return seen(self.rig.reruns()[-1])
        return seen(self.rig.run(self._event()))

    def start(self):
        step = self.rig.step(self._event())
        process = step.start()
        return process, lambda: seen(step.finish(process))

    def damage(self):
        for output in (run["output"] for run in self.hub.checks if run["output"].get("text")):
            output["text"] = output["text"][:100] + " -->"

    def _event(self):
        opened, self._opened = self._opened, True
        return self.pull.event(None if opened else "opened")


def seen(result):
    return Seen(result.code, result.report["blocking"], result.report, result.calls or [])
