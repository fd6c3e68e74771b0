"""A push of code to a pull request whose plan is stored: the review, with lookups, ticked tasks and secrets."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

from benchmarks import action, scripts
from benchmarks.timing import Row, Sample, medians, timed
from benchmarks.workbench import ENGINE, PLAN, Workbench, change, library, long_plan, modules
from tests.support.fake_model.server import ModelServer

_TOKEN_START = "ghp_" + "x7Kq2" * 4
_PASSWORD = "winter-river"
Files = dict[str, str]


def _with_tasks(code: Files, scale: int) -> Files:
    tasks = "".join(f"- [x] Check the batch before step {number}\n" for number in range(20 * scale))
    return code | {PLAN: code[PLAN].replace("## 2. Traps", f"{tasks}\n## 2. Traps")}


def _with_secrets(code: Files, scale: int) -> Files:
    """A token on every tenth line of code, and settings with a password for each of many services."""
    settings = (f"service_{at}:\n  port: {at}\n  password: {_PASSWORD}-{at}\n" for at in range(100 * scale))
    masked = {path: _with_tokens(text) for path, text in code.items() if path != PLAN}
    return code | masked | {"config/services.yml": "".join(settings)}


_CASES = {
    "The review": (scripts.answer, lambda code, scale: code),
    "With a turn of lookups": (scripts.after_lookups, lambda code, scale: code),
    "With 20 ticked tasks": (scripts.answer, _with_tasks),
    "With secrets in code and settings": (scripts.answer, _with_secrets),
}


def measure(bench: Workbench) -> Iterator[Row]:
    for name, (script, vary) in _CASES.items():
        usual, large = (_push(bench, scale, script, vary) for scale in (1, 10))
        for door in usual:
            growth = large[door].seconds / usual[door].seconds
            figure = f"{usual[door]}; ten times the change {large[door]} ({growth:.1f}x)"
            yield Row(f"{name}: {door}", figure, "at most 10x", growth <= 10)


def _push(bench: Workbench, scale: int, script: Callable, vary: Callable[[Files, int], Files]) -> dict[str, Sample]:
    """At scale 1, the median of real changes: a diff of 38 KB in 12 files of 102 KB. The plan names 12 files."""
    files = modules(12 * scale, 102 * scale)
    code = vary(change(files, 38 * scale) | {PLAN: long_plan(list(files)[:12], 15)}, scale)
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
    assert not any(_TOKEN_START in prompt.text or _PASSWORD in prompt.text for prompt in model.prompts)
    return sample
