"""The Action through entrypoint.py, against a loopback GitHub that answers at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from benchmarks import scripts
from benchmarks.timing import Row, Sample, medians, timed
from benchmarks.workbench import PLAN, ROOT, Workbench, plans, sources
from tests.support.fake_github.action import Rig
from tests.support.fake_github.events import Event
from tests.support.fake_github.server import GitHub
from tests.support.fake_model.server import ModelServer

_FLOOR = "from ghapi.core import GhApi; GhApi('o', 'r', token='t', gh_host='http://127.0.0.1:1', sync=True)"


@contextmanager
def rig_for(bench: Workbench, files: dict[str, str]) -> Iterator[Rig]:
    with GitHub(bench.scratch(), files, validate=False) as hub, ModelServer(scripts.realistic) as model:
        hub.hourly_budget = hub.creations_a_minute = 1_000_000
        yield Rig(hub, model)


def run(bench: Workbench, rig: Rig, event: Event) -> Sample:
    step = rig.step(event)
    rig.hub.requests.clear()
    rig.model.prompts.clear()
    # A copy, so that the installed package is imported and not the checkout's.
    entrypoint = step.folder / "entrypoint.py"
    entrypoint.write_bytes((ROOT / "entrypoint.py").read_bytes())
    return timed([bench.ours / "python", "-I", entrypoint], step.workspace, step.env)


def measure(bench: Workbench) -> Iterator[Row]:
    floor = partial(timed, [bench.ours / "python", "-I", "-c", _FLOOR], bench.folder, {})
    files = sources(64)
    with rig_for(bench, files) as rig:
        base, empty = medians(floor, partial(run, bench, rig, rig.hub.open_pull({"notes.txt": "x"}).event()))
        share, requests = empty.seconds / base.seconds, len(rig.hub.requests)
        figure = f"{empty}: {share:.2f}x the floor of {base.seconds:.2f} s; {requests} API requests"
        yield Row("No documents", figure, "under 2x, at most 5 requests", share < 2 and requests <= 5)

        pull = rig.hub.open_pull(plans(list(files), 1))
        base, stored = medians(floor, partial(run, bench, rig, pull.event()))
        share, calls = stored.seconds / base.seconds, len(rig.model.prompts)
        figure = f"{stored}: {share:.2f}x the floor; {len(rig.hub.requests)} API requests, {calls} model calls"
        yield Row("One document, stored answers", figure, "under 3x, no call", share < 3 and not calls)

        def rebased() -> Event:
            rig.hub.commit({"other.txt": "y"})
            return pull.rebase().event()

        reruns = {
            "a re-run": pull.event,
            "an unrelated push": lambda: pull.push({"notes.txt": "x"}).event(),
            "a rebase": rebased,
            "an adopted guard": lambda: pull.push(
                {PLAN: f"{pull.files[PLAN]}\n## Guards\n- t1: check it first\n"}
            ).event(),
        }
        made = {}
        for name, event in reruns.items():
            run(bench, rig, event())
            made[name] = len(rig.model.prompts)
        figure = ", ".join(f"{calls} after {name}" for name, calls in made.items())
        yield Row("Model calls on re-runs", figure, "none", not any(made.values()))
