"""Searching a repository of 100,000 files, in the CLI and in the Action."""

import random
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from benchmarks.action import rig_for, run
from benchmarks.timing import Row, medians, timed
from benchmarks.workbench import PLAN, Workbench, sources
from tests.support import answers

FILES = 100_000
_CALLERS = 20

# One lookup in a new process, which has to list the files first.
_SEARCH = """
import os, sys
from pathlib import Path
from antemortem_action.evidence.lookups import Lookup, look_up
from antemortem_action.evidence.reader import Reader
from antemortem_action.local.commit import CommitTree
from antemortem_action.local.worktree import WorkTree
from antemortem_action.policy.model import Policy
tree = WorkTree(Path.cwd(), os.environ)
snapshot = CommitTree(tree.git, "HEAD") if sys.argv[1] == "commit" else tree
assert look_up(Reader(snapshot, Policy()), Lookup(search=sys.argv[2]), 100_000).paths
"""


def _repository() -> dict[str, str]:
    """Distinct files of 2 KB from Python's own library, in 5,000 folders. A few of them call `mean_ratio`."""
    seeded, text = random.Random(0), "".join(sources(4000).values())
    files = {".gitignore": "*.pyc\nbuild/\n", "app.py": answers.SOURCE}
    for number in range(FILES):
        start = seeded.randrange(len(text) - 2000)
        last = "mean_ratio(total, count)" if number % (FILES // _CALLERS) == 0 else f"number = {number}"
        files[f"part_{number % 20}/package_{number % 5000}/module_{number}.py"] = (
            f"{text[start : start + 2000]}\n{last}\n"
        )
    return dict(sorted(files.items()))


def _searching(then: Callable[[Any], object]) -> Callable[[Any], object]:
    """A model that searches once before it answers."""
    return lambda prompt: then(prompt) if "mean_ratio(" in prompt.text else answers.look_up({"search": "mean_ratio("})


def measure(bench: Workbench) -> Iterator[Row]:
    with rig_for(bench, _repository()) as rig:
        clone = bench.scratch()
        subprocess.run(["git", "clone", "--quiet", rig.hub.git.folder, clone], check=True)
        env = {"PATH": "/usr/local/bin:/usr/bin:/bin"}
        grep = partial(timed, ["git", "grep", "-lF", "mean_ratio("], clone, env)
        for name, snapshot, text, path in (
            ("the working tree", "tree", "mean_ratio(", env["PATH"]),
            ("the working tree, for a word in most files", "tree", "self", env["PATH"]),
            ("a commit", "commit", "mean_ratio(", env["PATH"]),
            ("the working tree without git", "tree", "mean_ratio(", ""),
        ):
            command = [bench.ours / "python", "-I", "-c", _SEARCH, snapshot, text]
            floor, ours = medians(grep, partial(timed, command, clone, {"PATH": path}), repeats=3)
            figure = f"{ours}: {ours.seconds / floor.seconds:.1f}x `git grep` on the working tree"
            yield Row(f"Start, list and search {name}", figure, "under 2 s", ours.seconds < 2)

        rig.script(classification=_searching(answers.all_ghosts), review=_searching(answers.nothing_yet))
        change = {PLAN: answers.plan(), "app.py": f"{answers.SOURCE}\nLIMIT = 1\n"}
        sample = run(rig, rig.hub.open_pull(change).event(), bench.action)
        searched = {prompt.kind for prompt in rig.model.prompts if "|mean_ratio(total, count)" in prompt.text}
        assert searched >= {"classification", "review"}, sample.output
        requests, archives = len(rig.hub.requests), rig.hub.count("repos/download-tarball-archive")
        figure = f"{sample.megabytes:.0f} MB; {requests} API requests, of which archives: {archives}"
        met = sample.megabytes < 250 and requests < 100
        yield Row("The Action, searching the base and the head", figure, "under 250 MB and 100 requests", met)
