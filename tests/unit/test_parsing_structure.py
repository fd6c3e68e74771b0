from pathlib import Path

import pytest

from antemortem_action import limits
from antemortem_action.cli.init import blank_plan
from antemortem_action.plan.model import FileRef
from antemortem_action.plan.parse import parse_plan
from antemortem_action.plan.places import PlanFile
from antemortem_action.policy.model import Analyst, PremortemOverrides

PLANS = Path(__file__).parents[1] / "fixtures" / "plans"
BODY = "## Change\nAdd a cache.\n## Traps\n- It goes stale.\n## Files\n- `a.py`\n"


def parse(text, path="antemortem/plan.md"):
    return parse_plan(PlanFile(path, text if isinstance(text, bytes) else text.encode()))


def places(document):
    return [(problem.level, problem.line) for problem in document.problems]


def template(kind):
    return blank_plan("fix: it 🚀", enhanced=kind == "enhanced")


def test_a_full_plan_is_read_and_its_later_notes_hold_no_traps_or_files():
    document = parse((PLANS / "basic.md").read_bytes())
    assert places(document) == []
    assert (document.name, document.title) == ("session-refresh", "Antemortem: refresh sessions in place")
    assert "### Details\n\nThe cookie keeps its name.\n\n```python\n# not a heading\nrenew" in document.spec
    assert [(trap.id, trap.type, trap.line, trap.notes) for trap in document.traps] == [
        ("t1", "trap", 26, "P(issue): 60%; notes: Seen before."),
        ("t2", "worry", 27, "P(issue): 30%"),
    ]
    assert document.files == (
        FileRef("src/auth/session.py", 33),
        FileRef("src/auth/cookies.py", 34, (10, 40)),
        FileRef("src/auth/renew.py", 35, new=True),
    )
    assert "no index on expiry" in document.text
    assert "session-refresh" not in document.text


def test_an_informal_plan_without_frontmatter_is_read():
    document = parse((PLANS / "informal.md").read_bytes())
    assert (document.name, places(document)) == ("plan", [])
    assert [(trap.id, trap.notes) for trap in document.traps] == [("t1", ""), ("t2", "Only at start-up.")]
    assert [ref.path for ref in document.files] == ["shop/prices.py", "shop/checkout.py", "Dockerfile"]
    assert [(guard.id, guard.waiver) for guard in document.guards] == [("t1", False), ("t2", True)]


@pytest.mark.parametrize(
    "headings",
    [
        ("# Change", "# Risks", "# Files"),
        ("### I. THE CHANGE", "### II. TRAPS", "### III. RECON PROTOCOL"),
        ("## **1) Proposed change**", "## ⚠️ What could go wrong?", "## Files to read:"),
        ("# Notes on caching\n## Change", "## 2. Traps (pre-recon) -- calibrated", "## Step 3: Relevant files"),
        ("Change\n------", "\nRisks\n-----", "\nFiles\n====="),
        ("**Change:**", "**Traps**", "**Files:**"),
        ("Change:", "Risks:", "\nFiles:"),
        ("# Change", "## Traps", "## Files"),
        ("## Design\n### Change", "### Risks", "### Files"),
        ("##Change", "##Traps", "##3. Files"),
    ],
)
def test_other_headings_levels_and_numbering_are_recognised(headings):
    document = parse("{}\nAdd a cache.\n{}\n- It goes stale.\n{}\n- `a.py`\n".format(*headings))
    assert places(document) == []
    assert document.spec == "Add a cache."
    assert [trap.hypothesis for trap in document.traps] == ["It goes stale."]
    assert [ref.path for ref in document.files] == ["a.py"]


@pytest.mark.parametrize(
    "other",
    [
        "## Bootstrap order\n| # | trap |\n|---|---|\n| 1 | Load config |",
        "```\n## Traps\n| # | trap |\n|---|---|\n| 1 | fenced |\n```",
        "<!--\n## Traps\n\n| # | trap |\n|---|---|\n| 1 | hidden |\n-->",
        "## Example\n\n    ## Traps\n    - indented",
        "## Accepted risks\n- Slow start",
        "## Deprioritized risks\n- Slow start",
        "## Notes\n### Risks\n- Slow start",
        "## Design\n### Risks\n- Slow start",
    ],
)
def test_look_alikes_are_not_traps(other):
    for text in (f"{other}\n{BODY}", f"{BODY}## Later\n{other}\n"):
        assert [trap.hypothesis for trap in parse(text).traps] == ["It goes stale."]


def test_a_rule_typed_below_the_change_does_not_make_it_a_heading():
    assert parse(BODY.replace("cache.\n", "cache.\n---\n")).spec == "Add a cache."


def test_comments_leave_the_text_unless_they_are_code():
    text = parse("a <!-- one --> `<!-- two -->`\n\n<!-- three\n\nfour --> b\n```\n<!-- five -->\n```\n").text
    assert text.split() == ["a", "`<!--", "two", "-->`", "b", "```", "<!--", "five", "-->", "```"]


def test_only_the_change_has_to_be_filled_in():
    assert places(parse(BODY.replace("Add a cache.", "<fill in>"))) == [("error", 1)]
    assert places(parse(BODY.replace("- It goes stale.", "<fill in>").replace("- `a.py`", "<fill in>"))) == []


@pytest.mark.parametrize("kind", ["basic", "enhanced"])
def test_a_template_is_invalid_until_filled_in_and_then_has_no_warning(kind):
    text = template(kind)
    assert [level for level, _ in places(parse(text))] == ["error"]
    text = text.replace("## 1. The change\n", "## 1. The change\nAdd a cache.\n")
    document = parse(text.replace("<what could go wrong>", "It goes stale.").replace("<path>", "a.py"))
    assert places(document) == []
    assert (document.name, document.enhanced) == ("fix: it 🚀", kind == "enhanced")
    assert (len(document.traps), len(document.files), document.guards) == (1, 1, ())


@pytest.mark.parametrize(
    ("data", "line", "named"),
    [
        (b"\xef\xbb\xbf# Plan\n\ncaf\xe9\n", 3, "0xE9"),
        (BODY.encode("utf-16"), 1, "UTF-16"),
        (BODY.encode("utf-16-le"), 1, "NUL"),
        (b"x" * (limits.DOCUMENT_BYTES + 1), None, "1,000,000"),
        (f"{BODY}\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n", 8, "conflict"),
        (f"intro\n```python\nx = 1\n{BODY}", 2, "Change"),
        (f"intro\n```python\nx = 1\n{BODY}```python\ny = 2\n```\n", 2, "Change"),
        (f"intro\n<!-- sample -->```\n{BODY}", 2, "Change"),
        (f"intro\n~~~\n### \n{BODY}", 2, "Change"),
        (f"intro\n<!-- remember\n{BODY}", 2, "Change"),
        (f"intro\n<!-- remember\n{BODY}<!-- another -->\n", 2, "Change"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_broken_file_gets_its_line_and_cause(data, line, named):
    problems = parse(data).problems
    assert any((problem.level, problem.line) == ("error", line) and named in problem.cause for problem in problems)


def test_a_plan_of_countless_tiny_items_is_refused():
    (problem,) = parse("- a\n" * 60_000).problems
    assert (problem.level, "50,000" in problem.cause) == ("error", True)


def test_conflict_markers_in_a_fence_are_an_example():
    assert places(parse(f"```\n<<<<<<< HEAD\n```\n{BODY}")) == []


@pytest.mark.parametrize(
    ("fields", "line"),
    [
        ("date: 2027-01-02\nname: fix: thing", 3),
        ('name: "open\ndate: 2027', 2),
        ("a: 1\nname: \x07", 3),
        ('name: "\\UFFFFFFFF"', 2),
        ("- a list\n- of:\n    two: keys", 2),
        ("name: a\nname: b", 3),
        ("a: " + "[" * 5000, 2),
        ("a: " + "x" * 40_000, 1),
        ("rounds: many", 2),
        ("rounds: -1", 2),
        (f"rounds: {limits.DEBATE_ROUNDS + 1}", 2),
        ("verdict_threshold: 0", 2),
        ("verdict_threshold: 2\njudges: [{name: a, perspective: b}]", 2),
        ("context_budget_kb: [1]", 2),
        ("judges: []", 2),
        ("judges: &all [*all]", 2),
        ("judges:\n  - name: a", 3),
        ("judges:\n  - {name: a, perspective: b}\n  - {name: A, perspective: c}", 4),
        *((f"output_dir: {path}", 2) for path in ("/etc", "a/../..", ".git/hooks", "a/.GIT", "C:\\x", "..\\x", "~/x")),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_bad_frontmatter_is_an_error_with_its_line(fields, line):
    assert places(parse(f"---\n{fields}\n---\n{BODY}")) == [("error", line)]


def test_frontmatter_that_is_never_closed_is_an_error():
    assert places(parse(f"---\nname: a\n{BODY}")) == [("error", 1)]


@pytest.mark.parametrize("name", ["123", "007", "no", "2027-13-45"])
def test_a_name_that_looks_like_another_type_stays_as_typed(name):
    assert parse(f"---\nname: {name}\n---\n{BODY}").name == name


@pytest.mark.parametrize("fields", ["", "# defaults are fine", "tags: [a, b]\nrounds:\nschema_version: 1"])
def test_frontmatter_without_settings_overrides_nothing(fields):
    document = parse(f"---\n{fields}\n---\n{BODY}")
    assert (places(document), document.premortem) == ([], PremortemOverrides())


def test_premortem_settings_are_read():
    fields = "rounds: 0\nverdict_threshold: 1\noutput_dir: ./docs/out/\ncontext_budget_kb: 0\n"
    document = parse(f"---\n{fields}judges:\n  - name: Ops\n    perspective: Rollout\n---\n{BODY}")
    assert document.premortem == PremortemOverrides((Analyst("Ops", "Rollout"),), 0, 1, "docs/out", 0)


@pytest.mark.parametrize(("key", "meant"), [("round", "rounds"), ("Verdict-Threshold", "verdict_threshold")])
def test_a_misspelt_setting_is_a_warning_that_names_the_right_one(key, meant):
    (problem,) = parse(f"---\n{key}: 3\n---\n{BODY}").problems
    assert (problem.level, problem.line) == ("warning", 2)
    assert meant in problem.fix


def test_aliases_in_frontmatter_are_not_expanded():
    levels = "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n}, ' * 9}*k{n}]\n" for n in range(30))
    assert places(parse(f"---\nk0: &k0 x\n{levels}---\n{BODY}")) == []


def test_a_plan_for_the_premortem_needs_only_text_and_its_list_is_read():
    document = parse("Move billing.\n## Risks\nMany.\n- t1: a\n- t1: b\n## Files\n- a.py", ".claude/pre-mortem.md")
    assert (places(document), [ref.path for ref in document.files]) == ([], ["a.py"])
    assert [trap.id for trap in document.traps] == ["t1", "t2"]
    assert parse("Move billing.").spec == "Move billing."
    assert not parse("# Title\n<!-- nothing -->").valid


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("@b.py, then (@src/a.py). Again @b.py!", ["b.py", "src/a.py"]),
        ("See @src/db/ and [@.env.example] and @app/[id]/page.tsx", ["src/db/", ".env.example", "app/[id]/page.tsx"]),
        ("Ask @sam or sam@example.com or @sam@example.social about react @18.2", []),
        ("`@a.py` <!-- @b.py -->\n```\n@c.py\n```\n\n    @app.route\n\n## Guards\n- t1: see @d.py", []),
        ("| a | @a.py |\n|---|---|\n\n> @b.py:3-9", ["a.py", "b.py"]),
    ],
)
def test_mentions_are_found_in_prose_only(text, paths):
    assert [ref.path for ref in parse(text).mentions] == paths


def test_a_flood_of_warnings_is_counted_and_hides_no_error():
    document = parse("## Change\n## Files\n" + "- not a path at all\n" * 500)
    assert len(document.problems) < 60
    assert not document.valid
