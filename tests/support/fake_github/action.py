"""The Action between a loopback GitHub and a scripted model."""

import pytest

from tests.support import answers
from tests.support.fake_github.runner import Step
from tests.support.fake_github.server import GitHub
from tests.support.fake_model.server import ModelServer

PLAN = "antemortem/summary.md"
KEY = "loopback-key-0123456789abcdef"


class Rig:
    def __init__(self, hub, model):
        self.hub, self.model = hub, model
        self.inputs = {}  # for every step

    def script(self, **by_kind):
        self.model.answer = answers.script(**by_kind)

    def step(self, event, inputs=None, *, env=None, **options):
        """As on GitHub, a fork's run and Dependabot's get no secret."""
        key = {"api-key": "" if event.read_only or event.actor == "dependabot[bot]" else KEY}
        env = {"ANTHROPIC_BASE_URL": self.model.url, "RUNNER_DEBUG": "1", **(env or {})}
        return Step(self.hub, event, {**key, **self.inputs, **(inputs or {})}, env=env, **options)

    def run(self, event, inputs=None, **options):
        """The result's `calls` are the requests that the model got during this run."""
        before = len(self.model.prompts)
        result = self.step(event, inputs, **options).run()
        result.calls = self.model.prompts[before:]
        return result

    def reruns(self, inputs=None):
        """Runs what the Action has asked GitHub to run again."""
        events, self.hub.reruns = self.hub.reruns, []
        return [self.run(event, inputs) for event in events]


@pytest.fixture
def rig(tmp_path):
    with GitHub(tmp_path / "hub", {"app.py": answers.SOURCE}) as hub, ModelServer(answers.script()) as model:
        yield Rig(hub, model)
