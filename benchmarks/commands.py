"""Every command through the CLI and, where DOCKER_HOST names an engine, through the container."""

import os
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks import action, scripts
from benchmarks.timing import Row, medians, timed
from benchmarks.workbench import PLAN, Workbench, plans, sources
from tests.support import container
from tests.support.project import Repo

_REPORT = PLAN.replace(".md", ".json")
_COMMANDS = [
    "--version",
    "init sample --force",
    f"doctor {PLAN}",
    f"run {PLAN} --fresh",
    f"lint {PLAN}",
    f"premortem {PLAN} --fresh",
    f"check {PLAN} --fresh",
    f"check {PLAN} --offline",
    f"report {_REPORT} --format html",
    f"report {_REPORT} --format sarif",
    f"diff {_REPORT} {_REPORT}",
]


def measure(bench: Workbench) -> Iterator[Row]:
    engine = bool(os.environ.get("DOCKER_HOST"))
    if engine:
        started = time.perf_counter()
        image, _ = container.engine().images.build(path=str(container.ROOT), network_mode="host", nocache=True, rm=True)
        yield Row("The image", f"{image.attrs['Size'] / 1e6:.0f} MB; cold build {time.perf_counter() - started:.0f} s")
    small, large = sources(64), sources(640)
    with bench.repo(small | plans(list(small), 1)) as one, bench.repo(large | plans(list(large), 1, traps=60)) as other:
        one.answer = other.answer = scripts.realistic
        for line in _COMMANDS:
            command = [bench.ours / "antemortem", *line.split()]
            took = medians(*(partial(timed, command, repo.root, repo.env) for repo in (one, other)), repeats=5)
            figure = f"{took[0].seconds:.2f} s; ten times the input {took[1].seconds:.2f} s"
            if engine:
                figure += f"; container {_median(partial(_in_container, one, line)):.2f} s"
            yield Row("`" + line.replace(PLAN, "PLAN").replace(_REPORT, "REPORT") + "`", figure)
    if engine:
        with action.rig_for(bench, small) as rig:
            for name, change in (("no documents", {"notes.txt": "x"}), ("stored answers", plans(list(small), 1))):
                event = rig.hub.open_pull(change).event()
                seconds = _median(lambda event=event: container.run_step(rig.step(event)).code)
                yield Row(f"The Action, {name}", f"container {seconds:.2f} s")


def _in_container(repo: Repo, line: str) -> int:
    environment = {name: value for name, value in repo.env.items() if name.startswith("ANTHROPIC")}
    return container.run(*line.split(), mounts={repo.root: "/repo"}, working_dir="/repo", environment=environment)[0]


def _median(work: Callable[[], int]) -> float:
    """Creating, starting and removing the container included."""
    seconds = []
    for _ in range(4):
        started = time.perf_counter()
        assert work() == 0
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds[1:])
