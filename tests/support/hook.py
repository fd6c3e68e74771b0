"""Plans as Claude Code writes them, and the events that it gives its hooks."""

import json
import re
from pathlib import Path

from tests.support import answers

PLAN = """\
# Add a nightly summary

## Context

Operators want to see, each morning, the average amount of every key. Today they read the totals by hand, which takes
them half an hour, and they often miss the keys that saw no events during the night.

## Steps

1. In `app.py`, add `summary(totals, counts)`, which calls `ratio` for every key, also for keys without events.
2. Print one line for each key, sorted by name, with two decimal places.
3. Call it from the nightly job, after the last event of the day has been recorded.

## Verification

Run the tests, and then run the job by hand on the data of yesterday. Compare its output with the operators' sheet.
"""
RISK = "A key without events divides by zero."
FINDS_RISK = answers.classification(new_traps=[answers.new_trap(RISK, evidence=[answers.DIVISION])])


def event(repo, plan=PLAN, session="first", **changes):
    fields = {"session_id": session, "cwd": str(repo.root), "permission_mode": "plan", "tool_input": {"plan": plan}}
    return json.dumps({"hook_event_name": "PreToolUse", "tool_name": "ExitPlanMode", **fields, **changes})


def approve(repo, plan=PLAN):
    """What the hook tells the agent once the user has approved the plan."""
    given = event(repo, hook_event_name="PostToolUse", tool_input={}, tool_response={"plan": plan})
    return repo.spawn("hook", "claude", stdin=given).json["hookSpecificOutput"]["additionalContext"]


def place_in(told):
    return Path(re.search(r"save the plan as `(.*?)`", told)[1])


def with_offered_guard(denial, plan=PLAN):
    """The plan as an agent would revise it after this denial."""
    line = denial.partition("word for word")[2].splitlines()[1]
    return f"{plan}\n## Guards\n\n{line}\n"
