"""Timing whole processes."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

# A child's peak memory starts at its parent's, so a small process in between does the measuring.
_METER = """
import json, os, resource, sys, time
if cap := int(sys.argv[1]):
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
started = time.perf_counter()
pid = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
_, status, usage = os.wait4(pid, 0)
print(json.dumps([time.perf_counter() - started, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status)]))
"""


@dataclass(frozen=True)
class Sample:
    seconds: float
    megabytes: float = 0
    output: str = ""

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB" if self.megabytes else f"{self.seconds:.2f} s"


@dataclass(frozen=True)
class Row:
    path: str
    figure: str
    target: str = ""
    met: bool | None = None

    def __str__(self) -> str:
        verdict = "" if self.met is None else " (met)" if self.met else " (missed)"
        return f"| {self.path} | {self.figure} | {self.target}{verdict} |"


def timed(command: Sequence[object], cwd: Path, env: Mapping[str, str], *, expect: int = 0, cap: int = 0) -> Sample:
    """`cap` limits the process's data, in bytes."""
    meter = [sys.executable, "-I", "-S", "-c", _METER, str(cap), *map(str, command)]
    done = subprocess.run(meter, cwd=cwd, env=env, capture_output=True, text=True, check=True)
    seconds, megabytes, code = json.loads(done.stdout)
    if code != expect:
        raise RuntimeError(f"{command} exited {code}, not {expect}:\n{done.stderr[-3000:]}")
    return Sample(seconds, megabytes, done.stderr)


def clocked(work: Callable[[], int]) -> Sample:
    """The time alone, of work whose process is not our child. It gives an exit code."""
    started = time.perf_counter()
    if code := work():
        raise RuntimeError(f"{work} exited {code}.")
    return Sample(time.perf_counter() - started)


def medians(*runs: Callable[[], Sample], repeats: int = 9) -> list[Sample]:
    """The runs take turns, so that a busy moment hits them alike. The first turn only warms the file cache."""
    turns = [[run() for run in runs] for _ in range(repeats + 1)][1:]
    return [
        Sample(statistics.median(each.seconds for each in column), statistics.median(each.megabytes for each in column))
        for column in zip(*turns, strict=True)
    ]
