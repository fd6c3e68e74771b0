"""A push of code to a pull request whose plan is stored: the review, with lookups, and with secrets to mask."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

from benchmarks import action, scripts
from benchmarks.timing import Row, Sample, medians, timed
from benchmarks.workbench import ENGINE, PLAN, Workbench, change, library, long_plan, modules
from tests.support.fake_model.server import ModelServer

_TOKEN_START = "ghp_" + "x7Kq2" * 4
_CASES = {
    "The review": (scripts.answer, False),
    "With a turn of lookups": (scripts.after_lookups, False),
    "With a token on every tenth line": (scripts.answer, True),
}


def measure(bench: Workbench) -> Iterator[Row]:
    for name, (script, secrets) in _CASES.items():
        usual, large = (_push(bench, scale, script, secrets=secrets) for scale in (1, 10))
        for door in usual:
            growth = large[door].seconds / usual[door].seconds
            figure = f"{usual[door]}; ten times the change {large[door]} ({growth:.1f}x)"
            yield Row(f"{name}: {door}", figure, "at most 10x", growth <= 10)


def _push(bench: Workbench, scale: int, script: Callable, *, secrets: bool) -> dict[str, Sample]:
    """At scale 1, the median of real changes: a diff of 38 KB in 12 files of 102 KB. The plan names 12 files."""
    files = modules(12 * scale, 102 * scale)
    code = change(files, 38 * scale) | {PLAN: long_plan(list(files)[:12], 15)}
    if secrets:
        code |= {path: _with_tokens(code[path]) for path in files}
    path, pushes = next(iter(files)), count()

    def one_more_line() -> dict[str, str]:
        return {path: f"{code[path]}REVISION = {next(pushes)}\n"}

    with bench.repo(files | library()) as repo, action.rig_for(bench, files | library()) as rig:
        repo.answer = rig.model.answer = script
        repo.git("switch", "-qc", "work")
        pull = rig.hub.open_pull(code)

        def cli() -> Sample:
            for name, text in (code | one_more_line()).items():
                repo.write(name, text)
            repo.commit()
            repo.server.prompts.clear()
            return _reviewed(repo.server, timed([bench.ours / "antemortem", "check"], repo.root, repo.env))

        def job(run: Callable) -> Sample:
            return _reviewed(rig.model, run(rig, pull.push(one_more_line()).event()))

        doors = {"CLI": cli, "Action": partial(job, partial(action.run, install=bench.action))}
        if ENGINE:
            doors["container"] = partial(job, action.run_in_container)
        # The first turn, which is not counted, analyses the plan.
        return dict(zip(doors, medians(*doors.values(), repeats=3), strict=True))


def _with_tokens(text: str) -> str:
    lines = text.splitlines(keepends=True)
    for at in range(0, len(lines), 10):
        lines[at] += f'client = connect("{_TOKEN_START}{at:016}")\n'
    return "".join(lines)


def _reviewed(model: ModelServer, sample: Sample) -> Sample:
    assert any(prompt.kind == "review" for prompt in model.prompts), sample.output
    assert not any(_TOKEN_START in prompt.text for prompt in model.prompts)
    return sample
