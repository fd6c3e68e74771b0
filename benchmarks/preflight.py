"""The pre-push hook and `verify`, beside agentic-preflight's, on a commit that each tool has attested itself."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.timing import Row, Sample, medians
from benchmarks.workbench import Workbench

PEER = "agentic-preflight==0.8.0"


class _Repository:
    def __init__(self, root: Path, tool: Path) -> None:
        self.root, self.tool = root, str(tool)
        self.env = {
            "PATH": f"{tool.parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(root.parent),
            "GIT_CONFIG_NOSYSTEM": "1",
            **{f"GIT_{who}_{what}": "a@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")},
        }
        root.mkdir(parents=True)
        self.run("git", "init", "-q", "-b", "main")
        self.commit("first.py", "x = 1\n")

    def run(self, *command: str, stdin: str = "", check: bool = True) -> str:
        options = {"cwd": self.root, "env": self.env, "input": stdin}
        done = subprocess.run(command, **options, capture_output=True, text=True, check=check)
        if done.stderr and command[0].endswith("pre-push"):
            raise RuntimeError(f"The hook did not run its check: {done.stderr}")
        return done.stdout

    def commit(self, name: str, text: str) -> None:
        (self.root / name).write_text(text)
        self.run("git", "add", "-A")
        self.run("git", "commit", "-qm", name)

    def branch(self) -> None:
        self.run("git", "switch", "-qc", "work")
        self.commit("second.py", "y = 2\n")

    def timed(self, command: list[str]) -> Sample:
        stdin = f"refs/heads/work {self.run('git', 'rev-parse', 'HEAD').strip()} refs/heads/work {'0' * 40}\n"
        started = time.perf_counter()
        self.run(*command, stdin=stdin)
        return Sample(time.perf_counter() - started)


def _attest_ours(repo: _Repository) -> None:
    def do(*arguments: str) -> dict:
        return json.loads(repo.run(repo.tool, "preflight", *arguments, "--json", check=False))["data"]

    repo.commit(".antemortem.toml", '[preflight]\nlint = "true"\ntest = "true"\n')
    repo.run("git", "init", "-q", "--bare", "../remote.git")
    repo.run("git", "remote", "add", "origin", "../remote.git")
    repo.branch()
    do("init")
    [request] = do("run", "--intent", "Measure the hook")["requests"]
    Path(request["answer"]).write_text('{"lookups": [], "items": []}')
    do("run")


def _attest_peer(repo: _Repository) -> None:
    def do(*arguments: str, stdin: str = "") -> dict:
        return json.loads(repo.run(repo.tool, *arguments, stdin=stdin))["data"]

    do("init")
    repo.commit("first.py", "x = 0\n")
    repo.branch()
    do("start", "--intent", "Measure the hook")
    coverage = {"manifest": do("context")["review_coverage"]["manifest"], "examined": "all"}
    do("submit-findings", "--file", "-", stdin=json.dumps({"coverage": coverage, "findings": []}))
    do("context", "--section", "docs")
    do("submit-findings", "--file", "-", stdin='{"findings": []}')
    for stage in ("lint", "test"):
        do("stage", "run", stage, "--command", "true", "--record")
    do("mergeback")


def measure(bench: Workbench) -> Iterator[Row]:
    hook = [".git/hooks/pre-push", "origin", "../remote.git"]
    mine = _Repository(bench.scratch() / "ours", bench.ours / "antemortem")
    peer = _Repository(bench.scratch() / "peer", bench.install(PEER) / "agentic-preflight")
    _attest_ours(mine)
    _attest_peer(peer)
    cases = {
        "The pre-push hook": (hook, hook),
        "`preflight verify`": ([mine.tool, "preflight", "verify", "HEAD", "--json"], [peer.tool, "verify", "HEAD"]),
    }
    for name, (own, other) in cases.items():
        ours, theirs = medians(partial(mine.timed, own), partial(peer.timed, other), repeats=21)
        faster = theirs.seconds / ours.seconds
        figure = f"{ours.seconds:.3f} s against {theirs.seconds:.3f} s: {faster:.1f}x faster"
        yield Row(name, figure, "4x faster", faster >= 4)
