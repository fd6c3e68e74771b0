"""Larger inputs, and inputs past the stated limits."""

import random
import time
from collections.abc import Callable, Iterator
from functools import partial

from antemortem_action.evidence.citation import Citation
from antemortem_action.evidence.quotes import Locator
from antemortem_action.evidence.source import SourceFile
from antemortem_action.masking import mask
from antemortem_action.plan.parse import parse_plan
from antemortem_action.plan.places import PlanFile
from benchmarks import action, scripts
from benchmarks.timing import Row, Sample, medians, timed
from benchmarks.workbench import PLAN, Workbench, forget, modules, other_tools_plans, plan, plans, sources

_MEMORY_CAP = 200_000_000
_AMPLE = 100  # USD. Ten large plans cost more than a run may by default.
_SCALES = {
    "the plan": {"traps": 10},
    "the sources": {"evidence": 10},
    "the plans": {"documents": 10},
    "the code": {"changed": 10},
    "all four": {"traps": 10, "evidence": 10, "documents": 10, "changed": 10},
}


def measure(bench: Workbench) -> Iterator[Row]:
    yield _linear("Parsing, 100 KB and 1 MB", _parsing)
    yield _linear("Verifying 60 quotes in 200 KB, and 600 in 2 MB", _verifying)
    yield _linear("Masking, 400 KB and 4 MB", _masking)
    yield _lint_any_plans(bench)
    usual = _both(bench)
    yield Row("The usual: 1 plan, 6 traps, 64 KB, 38 KB of code in 12 files", f"CLI {usual[0]}; Action {usual[1]}")
    for name, scale in _SCALES.items():
        cli, job = samples = _both(bench, **scale)
        growth = [sample.seconds / base.seconds for sample, base in zip(samples, usual, strict=True)]
        bound = 100 if len(scale) > 1 else 10
        figure = f"CLI {cli} ({growth[0]:.1f}x); Action {job} ({growth[1]:.1f}x)"
        yield Row(
            f"Ten times {name}", figure, f"at most {bound}x, 200 MB", max(growth) <= bound and job.megabytes < 200
        )
    yield from _refusals(bench)


def _linear(name: str, prepare: Callable[[int], Callable[[], object]]) -> Row:
    def best(work: Callable[[], object]) -> float:
        stamps = [time.process_time()]
        for _ in range(5):
            work()
            stamps.append(time.process_time())
        return min(map(float.__sub__, stamps[1:], stamps))

    small, large = best(prepare(1)), best(prepare(10))
    return Row(
        name, f"{small * 1000:.0f} ms and {large * 1000:.0f} ms: {large / small:.1f}x", "about 10x", large < 13 * small
    )


def _parsing(scale: int) -> Callable[[], object]:
    text = plan([f"src/{number}.py" for number in range(50 * scale)], traps=20 * scale, paragraphs=740 * scale).encode()
    assert parse_plan(PlanFile("p.md", text)).valid
    return lambda: parse_plan(PlanFile("p.md", text))


def _verifying(scale: int) -> Callable[[], object]:
    files = sources(200 * scale)
    lines = [
        (path, line) for path, text in files.items() for line in text.split("\n") if sum(map(str.isalpha, line)) > 20
    ]
    quotes = random.Random(1).sample(lines, 60 * scale)

    def work() -> None:
        locator = Locator(SourceFile.of(path, text.encode()) for path, text in files.items())
        assert all(isinstance(locator.locate(path, line), Citation) for path, line in quotes)

    return work


def _masking(scale: int) -> Callable[[], object]:
    return partial(mask, "".join(sources(400 * scale).values()))


def _lint_any_plans(bench: Workbench) -> Row:
    files = sources(640)
    written = other_tools_plans(list(files), 100)
    with bench.repo(files | written) as repo:
        (took,) = medians(lambda: timed([bench.ours / "antemortem", "lint", "."], repo.root, repo.env))
        assert repo.run("lint", ".").out.count(": ok") == 100
    size = sum(map(len, written.values())) / 1e6
    return Row(f"`lint`, 100 plans as other tools write them, {size:.1f} MB", str(took), "under 1 s", took.seconds < 1)


def _both(bench: Workbench, traps: int = 1, evidence: int = 1, documents: int = 1, changed: int = 1) -> list[Sample]:
    """An analysis and a review with nothing stored, through the CLI and the Action."""
    files = sources(64 * evidence)
    change = plans(list(files), documents, traps=6 * traps, paragraphs=10 * traps)
    change |= {f"new/{path}": text for path, text in modules(12 * changed, 38 * changed).items()}
    with bench.repo(files) as repo, action.rig_for(bench, files) as rig:
        repo.answer = scripts.answer
        for path, text in change.items():
            repo.write(path, text)
        repo.git("add", "-A")
        rig.inputs = {"max-run-cost": _AMPLE}

        def cli() -> Sample:
            forget(repo)
            repo.server.prompts.clear()
            return timed([bench.ours / "antemortem", "check", "--max-run-cost", _AMPLE], repo.root, repo.env)

        return medians(cli, lambda: action.run(rig, rig.hub.open_pull(change).event(), bench.action), repeats=3)


def _refusals(bench: Workbench) -> Iterator[Row]:
    small = {"a.py": "value = 1\n"}
    cases = {
        "1 MB": small | {PLAN: plan(["a.py"]) + "word " * 20_000_000},
        "200 traps": small | {PLAN: plan(["a.py"], traps=5000)},
        "500 files": {f"src/{number}.py": "value = 1\n" for number in range(4999)} | {PLAN: plan(["src/"])},
        "2 MB": {"a.py": "value = 1\n" * 1_990_000, PLAN: plan(["a.py"])},
        "100 documents": small | plans(["a.py"], 1000),
        "max-cost": sources(1900) | {PLAN: plan(["src/"])},
    }
    for limit, files in cases.items():
        changed = {path: text for path, text in files.items() if path.endswith(".md")}
        with bench.repo({path: text for path, text in files.items() if path not in changed}) as repo:
            for path, text in changed.items():
                repo.write(path, text)
            command = [bench.ours / "antemortem", "check", "--max-cost", "1"]
            took = timed(command, repo.root, repo.env, expect=1 if limit == "100 documents" else 4, cap=_MEMORY_CAP)
            assert limit in " ".join(took.output.split()) and not repo.server.prompts, took.output
            yield Row(f"Past the limit: {limit}", str(took), "under 1 s, in 200 MB", took.seconds < 1)
