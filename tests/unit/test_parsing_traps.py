import pytest

from antemortem_action import limits
from antemortem_action.plan.parse import parse_plan
from antemortem_action.plan.places import PlanFile

HEADER = "| # | trap | label | notes |\n|---|---|---|---|\n"


def parse(section):
    """The section's first line is line 2."""
    return parse_plan(PlanFile("plan.md", f"## Traps\n{section}\n## Change\nAdd a cache.\n## Files\n- a.py\n".encode()))


def places(document):
    return [(problem.level, problem.line) for problem in document.problems]


@pytest.mark.parametrize(
    ("section", "traps"),
    [
        (HEADER + "| 1 | `int | None` breaks | trap | |", {"t1": "`int | None` breaks"}),
        (HEADER + "| 1 | a \\| b | trap | |", {"t1": "a | b"}),
        (HEADER + "| 1 | <script> is not escaped in <title> | | |", {"t1": "<script> is not escaped in <title>"}),
        (HEADER + "| | blank id | | |\n1 | no pipe | trap | x", {"t2": "blank id", "t1": "no pipe"}),
        (HEADER + "| **1** | a | | |\n| R2 | b | | |\n| #03. | c | | |", {"t1": "a", "R2": "b", "t3": "c"}),
        (HEADER + "| 1 | a<br>b | | |\n\n| 2 | c | | |", {"t1": "a b", "t2": "c"}),
        (HEADER + "| 1 | a | | |\n<!-- | 2 | b | | | -->\n| 3 | c | | |", {"t1": "a", "t3": "c"}),
        (HEADER + "| 1 | a | | |\n| 2 | <describe> | trap / worry / unknown | <why> |\n| | | | |", {"t1": "a"}),
        ("| No. | Risk |\n|---|---|\n| 4 | a |", {"t4": "a"}),
        ("| notes | Hypothesis | ID |\n|---|---|---|\n| x | a | 7 |", {"t7": "a"}),
        ("| Risk | Notes |\n|---|---|\n| a | x |\n| b | y |", {"t1": "a", "t2": "b"}),
        ("| Risk | Description |\n|---|---|\n| High | a |", {"t1": "a"}),
        ("| Risk | Description |\n|---|---|\n| R7 | a |", {"R7": "a"}),
        ("# | trap\n--|--\n1 | a", {"t1": "a"}),
        ("| # | trap | notes |\n|---|---|\n| 1 | a | x |", {"t1": "a"}),
        ("| # | trap |\n| 1 | a |", {"t1": "a"}),
        ("\n    | # | trap |\n    |---|---|\n    | 1 | a |", {"t1": "a"}),
        ("- a\n  wraps\n* [ ] b\n- <placeholder>\n-", {"t1": "a wraps", "t2": "b"}),
        ("1. a\n1. b\n\n## More traps\n1. c", {"t1": "a", "t2": "b", "t3": "c"}),
        ("- a\n- **t1**: b\n- R2 — c\n- S3: is public", {"t2": "a", "t1": "b", "R2": "c", "t4": "S3: is public"}),
        ("• a\n• b", {"t1": "a", "t2": "b"}),
        ("t1: a\nt2: b", {"t1": "a", "t2": "b"}),
        ("### Security\n- a\n### Speed\n- b", {"t1": "a", "t2": "b"}),
        ("- Security:\n  - a\n  - b", {"t1": "a", "t2": "b"}),
        ("1. **Memory:**\n   - keys never expire", {"t1": "**Memory:**"}),
        ("### It leaks\nOn retry.\n### It races\n- Likelihood: low", {"t1": "It leaks", "t2": "It races"}),
        ("### 1. Overflow\n- Impact: high\n- Mitigation: widen it", {"t1": "Overflow"}),
        ("- a\n- Mitigation: lock\n- b", {"t1": "a", "t2": "b"}),
        ("**Risk 2: a**\nWhy.\n- Likelihood: high\n\n**R3 - b**", {"t2": "a", "R3": "b"}),
        ("- Data\n  - a\n  - b\n- **API**\n  - c\n  - d", {"t1": "a", "t2": "b", "t3": "c", "t4": "d"}),
        ("- 404: the page is cached", {"t1": "404: the page is cached"}),
        ("- a\n## Risks & mitigations\n- b\n## Potential issues\n- c", {"t1": "a", "t2": "b", "t3": "c"}),
        ("- Deadlock:\n- b", {"t1": "Deadlock:", "t2": "b"}),
        ("### Trap 1: a\nWhy.\n### Trap 2\nb", {"t1": "a", "t2": "b"}),
        ("<details><summary>Open</summary>\n\n- a\n</details>", {"t1": "a"}),
        (HEADER + "| 1 | a | | |\n\n- b", {"t1": "a", "t2": "b"}),
        (HEADER + "| 1 | a | | |\n\n**Type key:**\n- trap: sure\n\n**Blast radius**:\n- local", {"t1": "a"}),
    ],
)
def test_traps_are_read_as_their_author_meant(section, traps):
    document = parse(section)
    assert {trap.id: trap.hypothesis for trap in document.traps} == traps
    assert places(document) == []


def test_types_and_other_columns_are_kept():
    traps = parse(HEADER + "| 1 | a | **Worry** | x |\n| 2 | b | unsure | |\n\n- (unknown) c\n  - why").traps
    assert [(t.type, t.notes) for t in traps] == [("worry", "notes: x"), ("trap", "label: unsure"), ("unknown", "why")]


@pytest.mark.parametrize(
    ("section", "line"),
    [
        ("- a\n\nThe lock may also leak.", 4),
        ("- a\n\n> The lock may also leak.", 4),
        ("- a\n\n```\n| 2 | b |\n```", 4),
        ("- a\n\nMitigation ideas:\n- b", 5),
        ("- a\n\n### Out of scope\n- b", 5),
        ("- a\n### Security\nNothing that I know of.", 4),
        ("- a\n## Rollout\n### Risks\n- b", 4),
        (HEADER + "| 1 | a | | |\n| 2 | | worry | the lock |", 5),
        (HEADER + "| 1 | a | | |\nthe row goes on here", 5),
        (HEADER + "| 1 | a | | |\n\nNotes:\n- b", 7),
        (HEADER + "| 1 | a | | |\n\n| owner | date |\n|---|---|\n| x | y |", 6),
        (HEADER + "| 1 | a | trap | x | y |", 4),
        (HEADER + "| 1 | a | | |\n | no id or pipe | | ", 5),
        (HEADER + "| the first | a | | |", 4),
        ("| Nr | Gefahr |\n|---|---|\n| 1 | Der Cache veraltet |\n## More traps\n- a", 2),
    ],
)
def test_whatever_is_ignored_is_a_warning_with_its_line(section, line):
    document = parse(section)
    assert (places(document), len(document.traps)) == ([("warning", line)], 1)


@pytest.mark.parametrize("ids", [("1", "1"), ("1", "T1"), ("R2", "r2"), ("1", "t_new_4"), ("1", "R4821")])
def test_a_repeated_or_reserved_id_is_an_error(ids):
    assert places(parse(HEADER + "| {} | a | | |\n| {} | b | | |".format(*ids))) == [("error", 5)]


def test_one_trap_past_the_limit_is_refused():
    assert parse("- a\n" * limits.TRAPS).valid
    assert places(parse("- a\n" * (limits.TRAPS + 1))) == [("error", limits.TRAPS + 2)]
