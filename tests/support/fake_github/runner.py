"""Runs entrypoint.py as GitHub's runner would: its variables, its files and its reading of the log."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support.fake_github.events import WORKFLOW
from tests.support.fake_github.server import READ, WRITE

ENTRYPOINT = Path(__file__).parents[3] / "entrypoint.py"


class Step:
    """One step's folder and environment. For a container, mount `folder` at the same path."""

    def __init__(self, hub, event, inputs=None, *, env=None, permissions=None):
        self.folder = hub.folder / f"step-{hub.next_id()}"
        self.workspace = self.folder / "workspace"
        self.workspace.mkdir(parents=True)
        (self.folder / "event.json").write_text(json.dumps(event.payload))
        (self.folder / "output").touch()
        (self.folder / "summary").touch()
        self.event = event
        granted = {**WRITE, "actions": "write"} if event.name == "issue_comment" else WRITE
        token = hub.token(permissions or (READ if event.read_only else granted))
        self.env = {
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTOR": event.actor,
            "GITHUB_WORKFLOW_REF": f"{hub.repository}/{WORKFLOW}@{event.ref}",
            "GITHUB_RETENTION_DAYS": "90",
            "GITHUB_API_URL": hub.url,
            "GITHUB_SERVER_URL": hub.origin,
            "GITHUB_REPOSITORY": hub.repository,
            "GITHUB_EVENT_NAME": event.name,
            "GITHUB_EVENT_PATH": str(self.folder / "event.json"),
            "GITHUB_REF": event.ref,
            # For a pull request this is the test merge commit, which the Action must not read.
            "GITHUB_SHA": "e" * 40 if event.name.startswith("pull_request") else event.head,
            "GITHUB_RUN_ID": str(event.run_id),
            "GITHUB_RUN_ATTEMPT": str(event.attempt),
            "GITHUB_WORKSPACE": str(self.workspace),
            "GITHUB_OUTPUT": str(self.folder / "output"),
            "GITHUB_STEP_SUMMARY": str(self.folder / "summary"),
            **{
                f"INPUT_{name.upper()}": str(value) for name, value in {"github-token": token, **(inputs or {})}.items()
            },
            **(env or {}),
        }

    def start(self, *python_options, arguments=()):
        return subprocess.Popen(
            [sys.executable, "-I", *python_options, str(ENTRYPOINT), *arguments],
            env={"PATH": os.environ["PATH"], "HOME": str(self.folder), **self.env},
            cwd=self.workspace,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def finish(self, process):
        try:
            log, _ = process.communicate(timeout=120)
        finally:
            process.kill()
        return self.result(process.returncode, log)

    def run(self, *python_options):
        return self.finish(self.start(*python_options))

    def result(self, code, log):
        self.event.status, self.event.conclusion = "completed", "failure" if code else "success"
        return Result(
            code, log, _outputs(self.folder / "output"), (self.folder / "summary").read_text(), self.workspace
        )


@dataclass
class Result:
    code: int
    log: str
    outputs: dict
    summary: str
    workspace: Path
    calls: list | None = None

    @property
    def report(self):
        return json.loads((self.workspace / self.outputs["report-path"]).read_text())

    @property
    def reasons(self):
        return {blocker["reason"] for blocker in self.report["blocking"]}

    @property
    def commands(self):
        """The name of each workflow command that the runner would obey."""
        obeyed, resume = [], None
        for line in re.split(r"[\r\n]", self.log):
            if not (match := re.match(r"\s*::([^\s:]+).*?::", line) or re.search(r"##\[([^\s\]]+)[^\]]*\]", line)):
                continue
            if resume:
                resume = None if match[1] == resume else resume
            elif match[1] == "stop-commands":
                resume = line.rpartition("::")[2]
            else:
                obeyed.append(match[1])
        return obeyed


def _outputs(path):
    outputs, lines = {}, iter(path.read_text().splitlines())
    for line in lines:
        name, operator, value = re.split("(=|<<)", line, maxsplit=1)
        outputs[name] = value if operator == "=" else "\n".join(iter(lines.__next__, value))
    return outputs
