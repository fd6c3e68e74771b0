"""The pre-push hook and `verify`, beside agentic-preflight's, on a commit that each tool has attested itself."""

import json
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

ROUNDS = 21
PEER = "agentic-preflight"


class _Repository:
    """Both tools get a fresh bytecode cache, so that how each was installed does not count."""

    def __init__(self, root: Path, tool: Path) -> None:
        self.root, self.tool = root, str(tool)
        self.env = {
            "PATH": f"{tool.parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(root.parent),
            "PYTHONPYCACHEPREFIX": str(root.parent / "bytecode"),
            "GIT_CONFIG_NOSYSTEM": "1",
            **{f"GIT_{who}_{what}": "a@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")},
        }
        root.mkdir()
        self.run("git", "init", "-q", "-b", "main")
        self.commit("first.py", "x = 1\n")

    def run(self, *command: str, stdin: str = "") -> str:
        options = {"cwd": self.root, "env": self.env, "input": stdin}
        done = subprocess.run(command, **options, capture_output=True, text=True, check=True)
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

    def timed(self, command: list[str]) -> tuple[float, float]:
        """Seconds on the clock and of CPU."""
        stdin = f"refs/heads/work {self.run('git', 'rev-parse', 'HEAD').strip()} refs/heads/work {'0' * 40}\n"
        clock, cpu = time.perf_counter(), _cpu()
        self.run(*command, stdin=stdin)
        return time.perf_counter() - clock, _cpu() - cpu


def _cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _attest_ours(repo: _Repository) -> None:
    def do(*arguments: str, stdin: str = "") -> dict:
        return json.loads(repo.run(repo.tool, "preflight", *arguments, "--json", stdin=stdin))["data"]

    repo.commit(".antemortem.toml", '[preflight]\nlint = "true"\ntest = "true"\n')
    repo.run("git", "init", "-q", "--bare", "../remote.git")
    repo.run("git", "remote", "add", "origin", "../remote.git")
    repo.branch()
    do("init")
    do("start", "--intent", "Measure the hook")
    for _ in ("review", "docs"):
        do("submit", "--file", "-", stdin=json.dumps(do("context")["template"]))
    for stage in ("lint", "test"):
        do("stage", "run", stage)
    do("gate")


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


def measure(peer_bin: Path, ours: Path) -> list[dict]:
    """Medians in seconds, and how many times faster ours is. Each argument is a command, or the folder that has it."""
    hook = [".git/hooks/pre-push", "origin", "../remote.git"]
    with tempfile.TemporaryDirectory() as scratch:
        mine = _Repository(Path(scratch, "ours"), (ours / "antemortem" if ours.is_dir() else ours).absolute())
        peer = _Repository(Path(scratch, "peer"), (peer_bin / PEER if peer_bin.is_dir() else peer_bin).absolute())
        _attest_ours(mine)
        _attest_peer(peer)
        cases = {
            "pre-push hook": (hook, hook),
            "verify": ([mine.tool, "preflight", "verify", "HEAD", "--json"], [peer.tool, "verify", "HEAD"]),
        }
        rows = []
        for name, (own, theirs) in cases.items():
            # The first round fills the caches.
            rounds = [(*mine.timed(own), *peer.timed(theirs)) for _ in range(ROUNDS + 1)][1:]
            clock, cpu, peer_clock, peer_cpu = map(median, zip(*rounds, strict=True))
            wall = {"ours": clock, "peer": peer_clock, "ratio": peer_clock / clock}
            rows.append({"name": name, **wall, "ours_cpu": cpu, "peer_cpu": peer_cpu, "cpu_ratio": peer_cpu / cpu})
        return rows
