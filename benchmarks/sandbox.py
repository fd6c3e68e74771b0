"""What a run in the sandbox costs beside its command, in a repository of 5,000 files."""

import random
import statistics
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from benchmarks.timing import Row, clocked, medians
from benchmarks.workbench import ENGINE, Workbench, forget, sources
from tests.support import answers, sandbox
from tests.support.container import engine

FILES = 5000
_RUNS = 8


def _repository() -> dict[str, str]:
    """Distinct files of 4 KB from Python's own library, in 500 folders."""
    seeded, text = random.Random(0), "".join(sources(4000).values())
    starts = (seeded.randrange(len(text) - 4000) for _ in range(FILES))
    return {f"package_{at % 500}/module_{at}.py": text[start : start + 4000] for at, start in enumerate(starts)}


def _one_run_a_turn(prompt: Any) -> object:
    made = len(sandbox.outputs(prompt))
    return answers.look_up({"run": f"echo {made}"}) if made < _RUNS else answers.nothing_yet(prompt)


def _bare(image: str) -> int:
    container = engine().containers.create(image, ["true"], network_mode="none")
    try:
        container.start()
        return container.wait()["StatusCode"]
    finally:
        container.remove(force=True)


def measure(bench: Workbench) -> Iterator[Row]:
    if not ENGINE:
        yield Row("A run in the sandbox", "not measured, since DOCKER_HOST names no container engine")
        return
    with bench.repo(_repository() | {"app.py": answers.SOURCE}) as repo:
        repo.git("switch", "-qc", "work")
        repo.plan()
        repo.write("summary.py", sandbox.SUMMARY)
        repo.commit()
        repo.answers(review=_one_run_a_turn)
        for name, recipe in (("dependencies only", "WORKDIR /work\n"), ("`COPY . .`", "WORKDIR /work\nCOPY . .\n")):
            forget(repo)
            with sandbox.built(repo.root, recipe) as image:
                [floor] = medians(lambda: clocked(lambda: _bare(image)), repeats=3)
                outcome = repo.spawn("check", "--sandbox", image, env=sandbox.ENGINE)
            turns = [prompt for prompt in outcome.prompts if prompt.kind == "review"]
            assert [code for _, code, _ in sandbox.outputs(turns[-1])] == [0] * _RUNS, outcome.out
            first, *later = (shown.started - asked.ended for asked, shown in pairwise(turns))
            each = statistics.median(later)
            figure = f"{each:.2f} s: {each / floor.seconds:.1f}x an empty container's {floor}"
            yield Row(f"A run, in an image with {name}", figure, "under 1.5 s", each < 1.5)
            yield Row("The first run, which also reads and masks the files", f"{first:.2f} s")
