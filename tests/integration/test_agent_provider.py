import json
import shlex
from pathlib import Path
from types import SimpleNamespace

from tests.support import answers as a
from tests.support.project import PLAN


def answer_all(outcome, script):
    for files in outcome.json["data"]["requests"]:
        task = Path(files["request"]).read_text()
        assert Path(files["answer"]).name in task and Path(files["context"]).name in task
        prompt = SimpleNamespace(kind=task.split()[-1], task=task, text=Path(files["context"]).read_text() + task)
        Path(files["answer"]).write_text(f"```json\r\n{json.dumps(script(prompt))}\r\n```\r\n", encoding="utf-8-sig")


def walk(repo, script, *flags):
    """Follow `next` to the end. Gives the last outcome, and the number of requests at each step."""
    outcome, steps = repo.check("--provider", "agent", *flags), []
    while outcome.code == 3 and len(steps) < 6:
        steps.append(len(outcome.json["data"]["requests"]))
        answer_all(outcome, script)
        outcome = repo.run(*shlex.split(outcome.json["next"]["command"])[1:])
    return outcome, steps


def test_the_same_command_goes_on_once_its_requests_are_answered(repo):
    outcome, steps = walk(repo, a.script(classification=a.NEEDS_GUARD))
    assert (steps, outcome.reasons, repo.server.prompts) == ([5, 1], {"guard_not_adopted"}, [])
    assert [file.name for file in (repo.root / ".antemortem/requests").iterdir()] == [".gitignore"]
    assert repo.git("status", "--porcelain") == "?? antemortem/"


def test_an_agents_invented_quote_fails_like_any_other_after_one_repair(repo):
    outcome, steps = walk(repo, a.script(classification=a.INVENTS))
    assert (steps, outcome.reasons) == ([5, 1], {"unverified_citation"})


def test_fresh_asks_again_once_and_not_for_ever(repo):
    walk(repo, a.script(classification=a.STOPPED))
    outcome, steps = walk(repo, a.script(), "--fresh")
    assert (steps, outcome.code) == ([5], 0)


def test_an_invalid_answer_is_asked_for_again_with_its_fault(repo):
    waiting = repo.run("run", PLAN, "--provider", "agent", "--json")
    Path(waiting.json["data"]["requests"][0]["answer"]).write_text('{"items": [{"id": "t1"}]}')
    again = repo.run("run", PLAN, "--provider", "agent", "--json")
    assert again.code == 3 and "items.0.label" in Path(again.json["data"]["requests"][0]["request"]).read_text()
    assert "items.0.label" in again.json["data"]["notices"][0]
    assert not (repo.root / "antemortem/summary.json").exists()
    answer_all(again, a.script())
    assert repo.run("run", PLAN, "--provider", "agent").code == 0
