"""A pull request beyond every one of GitHub's listing limits, with records of a realistic size."""

import json
import random

from tests.support import answers
from tests.support.answers import STOPPED, plan
from tests.support.fake_github.action import PLAN
from tests.support.fake_github.prose import prose


def test_3500_changed_files_and_60_plans_get_the_right_result_within_the_hourly_budget(rig):
    plans = {
        f"zone/{number:02}.antemortem.md": plan(spec=f"Change number {number}.", files=["app.py", f"src/{number}/"])
        for number in range(60)
    }
    sources = {f"src/{number % 350}/{number}.py": f"value_{number} = {number}\n" for number in range(3440)}
    seeded = random.Random(1)

    def classification(prompt):
        answer = STOPPED if "Change number 59." in prompt.text else answers.all_ghosts(prompt)
        # As much text as 14 answers of 3,000 tokens, about an id that nobody asked for.
        return answers.answer(*answer["items"], answers.item("t9", "UNRESOLVED", note=prose(seeded, 14 * 3000 * 4)))

    rig.script(classification=classification)
    pull = rig.hub.open_pull({**sources, **plans})
    first = rig.run(pull.event(), {"premortem": "false", "max-run-cost": 500})
    spent, written = len(rig.hub.requests), len(rig.hub.checks)

    assert json.loads(first.outputs["documents"]) == list(plans)
    assert {blocker["document"] for blocker in first.report["blocking"]} == {"zone/59.antemortem.md"}
    assert (first.outputs["decision"], len(pull.comments)) == ("DO_NOT_PROCEED", 1)
    assert spent < 100 and written < 60
    assert (f"This run took {spent} of" in first.summary) == (spent > 60)

    again = rig.run(pull.event(), {"premortem": "false", "max-run-cost": 500})
    assert (again.calls, again.report["blocking"]) == ([], first.report["blocking"])
    assert len(rig.hub.checks) == written + 1


def test_analysis_that_searches_280_files_which_the_archive_drops_takes_at_most_60_requests(rig):
    tests = {f"tests/test_{number}.py": f"assert ratio({number}, 1)\n" for number in range(280)}
    rig.hub.commit({**tests, ".gitattributes": "tests export-ignore\n"})
    changed = answers.SOURCE.replace("def ratio(total, count", "def ratio(total, count, scale")
    result = rig.run(rig.hub.open_pull({PLAN: plan(), "app.py": changed}).event())

    assert result.code == 0 and any("tests/test_" in call.text for call in result.calls)
    assert len(rig.hub.requests) <= 60 and "API requests" not in result.summary


def test_run_that_takes_more_than_60_requests_says_why(rig):
    pull = rig.hub.open_pull({PLAN: plan()})
    rig.hub.page_size = 1
    for _ in range(25):
        pull.comment("author", "A remark.")
    result = rig.run(pull.event())

    assert f"took {len(rig.hub.requests)} of" in result.summary and "for issues.list_comments" in result.summary
