"""The Action through entrypoint.py, against a loopback GitHub that answers at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from benchmarks import scripts
from benchmarks.timing import Row, Sample, clocked, medians, timed
from benchmarks.workbench import ENGINE, PLAN, Install, Workbench, plans, sources
from tests.support import container
from tests.support.fake_github.action import Rig
from tests.support.fake_github.events import Event
from tests.support.fake_github.runner import Step
from tests.support.fake_github.server import GitHub
from tests.support.fake_model.server import ModelServer

_FLOOR = "from ghapi.core import GhApi; GhApi('o', 'r', token='t', gh_host='http://127.0.0.1:1', sync=True)"


@contextmanager
def rig_for(bench: Workbench, files: dict[str, str]) -> Iterator[Rig]:
    with GitHub(bench.scratch(), files, validate=False) as hub, ModelServer(scripts.answer) as model:
        hub.hourly_budget = hub.creations_a_minute = 1_000_000
        yield Rig(hub, model)


def run(rig: Rig, event: Event, install: Install, *, expect: int = 0) -> Sample:
    step = _step(rig, event)
    return timed([install.bin / "python", "-I", install.entrypoint], step.workspace, step.env, expect=expect)


def run_in_container(rig: Rig, event: Event) -> Sample:
    """Creating, starting and removing the container included."""
    step = _step(rig, event)
    return clocked(lambda: container.run_step(step).code)


def _step(rig: Rig, event: Event) -> Step:
    rig.hub.requests.clear()
    rig.model.prompts.clear()
    return rig.step(event)


def measure(bench: Workbench) -> Iterator[Row]:
    floor = partial(timed, [bench.ours / "python", "-I", "-c", _FLOOR], bench.folder, {})
    files = sources(64)
    path, text = next(iter(files.items()))
    with rig_for(bench, files) as rig:
        empty, pull = rig.hub.open_pull({"notes.txt": "x"}), rig.hub.open_pull(plans(list(files), 1))
        run(rig, pull.event(), bench.action)
        pull.push({path: f"{text}\nMOST_ATTEMPTS = configured_attempts()\n"})
        for name, event, most in (("No plan", empty.event(), 2), ("A plan and its code, stored", pull.event(), 3)):
            base, took = medians(floor, partial(run, rig, event, bench.action))
            share = took.seconds / base.seconds
            figure = f"{took}: {share:.2f}x the floor of {base.seconds:.2f} s; {len(rig.hub.requests)} API requests"
            if ENGINE:
                figure += f"; container {medians(partial(run_in_container, rig, event), repeats=3)[0]}"
            yield Row(name, figure, f"under {most}x", share < most)

        def rebased(change: dict[str, str]) -> Event:
            rig.hub.commit(change)
            return pull.rebase().event()

        other = list(files)[1]
        reruns = {
            "a re-run": pull.event,
            "an empty push": lambda: pull.push({}).event(),
            "a rewrapped plan": lambda: pull.push({PLAN: pull.files[PLAN].replace(". Keep", ".\nKeep")}).event(),
            "a rebase": lambda: rebased({"other.txt": "y"}),
            "a rebase over a file of the plan": lambda: rebased({other: f"# Moved down.\n{files[other]}"}),
        }
        made = {}
        for name, event in reruns.items():
            run(rig, event(), bench.action)
            made[name] = len(rig.model.prompts)
        figure = ", ".join(f"{calls} after {name}" for name, calls in made.items())
        yield Row("Model calls when nothing changed", figure, "none", not any(made.values()))
