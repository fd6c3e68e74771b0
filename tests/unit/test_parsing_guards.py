import pytest

from antemortem_action.plan.model import GuardLine
from antemortem_action.plan.parse import parse_plan
from antemortem_action.plan.places import PlanFile

BODY = "## Change\nAdd a cache.\n## Traps\n- It goes stale.\n- R2: It grows.\n## Files\n- `a.py`\n\n"


def parse(rest):
    return parse_plan(PlanFile("plan.md", (BODY + rest).encode()))


@pytest.mark.parametrize(
    ("section", "guards"),
    [
        ("- t1: call `clear()`", [("t1", "call `clear()`")]),
        ("* **t1** — a\n* **t2:** b\n* **t3: c**", [("t1", "a"), ("t2", "b"), ("t3", "c")]),
        ("- [ ] `t1`: a\n- [x] [T1] b", [("t1", "a"), ("t1", "b")]),
        ("1. t1 - a\n2. r2 b", [("t1", "a"), ("R2", "b")]),
        ("- t1, r4821 and t_new_4821: a", [("t1", "a"), ("r4821", "a"), ("t_new_4821", "a")]),
        ("- #1: a\n- Trap 2: b\n- t\\_new\\_7: c", [("t1", "a"), ("t2", "b"), ("t_new_7", "c")]),
        ("t1: a\nwraps\nR2: b", [("t1", "a wraps"), ("R2", "b")]),
        ("- t1: a\n  t2 is the same\n  - and more\n\n  Later.", [("t1", "a t2 is the same and more Later.")]),
        ("- t1:\n  - a\n- t2:", [("t1", "a"), ("t2", "")]),
        ("| id | guard |\n|---|---|\n| t1 | `a | b` |\n| | |", [("t1", "`a | b`")]),
        ("| # | Finding | Reason |\n|---|---|---|\n| 1 | r4821 | a |", [("r4821", "a")]),
        ("| # | guard |\n|---|---|\n| 1 | a |", [("t1", "a")]),
        ("### t1\na\n### Storage\n- R2: b", [("t1", "a"), ("R2", "b")]),
        ("- clear it\n- 3 retries\n- S3: lock it", [("", "clear it"), ("", "3 retries"), ("", "S3: lock it")]),
        ("- t1: TODO\n- **t2** (high): TODO", [("t1", "TODO"), ("t2", "TODO")]),
        ("- t1: a\n  **Risk:** low", [("t1", "a **Risk:** low")]),
        ("<!-- - t1: an example -->", []),
    ],
)
def test_guards_are_read_in_the_forms_that_people_type(section, guards):
    document = parse(f"## Guards\n{section}")
    assert [(guard.id, guard.text) for guard in document.guards] == guards
    assert (document.digest, document.problems) == (parse("").digest, ())


@pytest.mark.parametrize(
    "heading", ["# {}\n", "#### 9. {} (after the run)\n", "**{}**\n", "**{}:** ", "- **{}:**\n  - "]
)
def test_any_heading_or_label_opens_guards_and_waivers(heading):
    document = parse(f"{heading.format('GUARDS')}t1: a\n{heading.format('Accepted Risks')}R2: b")
    assert [(g.id, g.text, g.waiver) for g in document.guards] == [("t1", "a", False), ("R2", "b", True)]
    assert document.digest == parse("").digest


def test_a_guard_has_its_line():
    assert parse("## Guards\n\n- t1: a").guards == (GuardLine("t1", "a", 11),)


@pytest.mark.parametrize(
    "rest",
    [
        "# Guards\n- t1: a\n## Rollout\nDrop the table.",
        "## Guards\n- t1: a\n### Rollout\n- Drop the table.",
        "## Guards\n### Rollout\n- t1: a\n\nDrop the table.",
        "## Guards\n- t1: a\n\n**Rollout**\n\nDrop the table.",
        "## Guards\n- t1: a\n\n---\nDrop the table.",
        "## Guards\n```\nDrop the table.\n```",
        "**Guards**\n- t1: a\n\nDrop the table.",
        "**Guards:** Drop the table.",
        "## Guards for routes\nDrop the table.",
        "## Guards (Drop the table.)\n## Guards: Drop the table.",
    ],
)
def test_a_guards_heading_cannot_hide_the_rest_of_the_plan(rest):
    assert "Drop the table." in parse(rest).text


def test_guards_pasted_with_their_fence_are_a_warning():
    document = parse("## Guards\n```\n- t1: a\n```")
    assert (document.guards, [(p.level, p.line) for p in document.problems]) == ((), [("warning", 10)])
