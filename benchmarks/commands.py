"""Every command through the CLI and, where DOCKER_HOST names an engine, through the container."""

import time
from collections.abc import Iterator
from functools import partial

from benchmarks import scripts
from benchmarks.timing import Row, Sample, clocked, medians, timed
from benchmarks.workbench import ENGINE, PLAN, Workbench, plans, sources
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
    if ENGINE:
        started = time.perf_counter()
        image, _ = container.engine().images.build(path=str(container.ROOT), network_mode="host", nocache=True, rm=True)
        yield Row("The image", f"{image.attrs['Size'] / 1e6:.0f} MB; cold build {time.perf_counter() - started:.0f} s")
    small, large = sources(64), sources(640)
    with bench.repo(small | plans(list(small), 1)) as one, bench.repo(large | plans(list(large), 1, traps=60)) as other:
        one.answer = other.answer = scripts.answer
        for line in _COMMANDS:
            command = [bench.ours / "antemortem", *line.split()]
            took = medians(*(partial(timed, command, repo.root, repo.env) for repo in (one, other)), repeats=5)
            figure = f"{took[0].seconds:.2f} s; ten times the input {took[1].seconds:.2f} s"
            if ENGINE:
                figure += f"; container {medians(partial(_in_container, one, line), repeats=3)[0]}"
            yield Row("`" + line.replace(PLAN, "PLAN").replace(_REPORT, "REPORT") + "`", figure)


def _in_container(repo: Repo, line: str) -> Sample:
    """Creating, starting and removing the container included."""
    environment = {name: value for name, value in repo.env.items() if name.startswith("ANTHROPIC")}
    options = {"mounts": {repo.root: "/repo"}, "working_dir": "/repo", "environment": environment}
    return clocked(lambda: container.run(*line.split(), **options)[0])
