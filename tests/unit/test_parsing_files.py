import pytest

from antemortem_action import limits
from antemortem_action.plan.parse import parse_plan
from antemortem_action.plan.places import PlanFile


def parse(section):
    """The section's first line is line 2."""
    text = f"## Files\n{section}\n## Change\nAdd a cache.\n## Traps\n- It goes stale.\n"
    return parse_plan(PlanFile("docs/antemortem/plan.md", text.encode()))


def places(document):
    return [(problem.level, problem.line) for problem in document.problems]


@pytest.mark.parametrize(
    ("section", "paths"),
    [
        ("- `Dockerfile`\n- Makefile\n- .gitignore\n- bin/run", ["Dockerfile", "Makefile", ".gitignore", "bin/run"]),
        ("- src/__init__.py\n- src/\\_\\_main\\_\\_.py", ["src/__init__.py", "src/__main__.py"]),
        ("- `my docs/a b.md`\n- my docs/c d.md - the spec", ["my docs/a b.md", "my docs/c d.md"]),
        ("- `src\\a.py`\n- .\\src\\_b.py\n- ./c.py.", ["src/a.py", "src/_b.py", "c.py"]),
        (
            "- [a](src/a%20b.py)\n- [`b`](../../src/b.py)\n- [c](<./c d.md>)",
            ["src/a b.py", "src/b.py", "docs/antemortem/c d.md"],
        ),
        ("- [src/a.py](https://example.com/blob/main/src/a.py)", ["src/a.py"]),
        (
            "- `src/`\n- src/*.py\n- **/*.ts\n- `app/(auth)/[id].tsx`",
            ["src/", "src/*.py", "**/*.ts", "app/(auth)/[id].tsx"],
        ),
        ("- `/etc/hosts`\n- `../a.py`", ["/etc/hosts", "../a.py"]),
        ("- `a.py` (uses `os.path`)\n- b.py: the caller\n- c.py holds the lock", ["a.py", "b.py", "c.py"]),
        ("- `a.py`, `b.py` and `c.py`\n- d.py, e.py", ["a.py", "b.py", "c.py", "d.py", "e.py"]),
        ("- `a.py`, `os.path` is used there", ["a.py"]),
        ("1. [x] **`a.py`**\n2. **b.py**\n3. @src/c.py\n4. `a.py`", ["a.py", "b.py", "src/c.py"]),
        ("- **Files handed to the model:** `a.py`, `b.py`\n- **Scope:** `c.py`\n  - `d.py`", ["a.py", "b.py"]),
        ("- Files:\n        - `a.py`\n        - `b.py`", ["a.py", "b.py"]),
        ("- Tests: `tests/a.py`\n- Code:\n  - `b.py::run`", ["tests/a.py", "b.py"]),
        ("src/a.py\n`b.py`\nDockerfile", ["src/a.py", "b.py", "Dockerfile"]),
        ("| Why | File |\n|---|---|\n| the lock | `a.py` |", ["a.py"]),
        ("- `é.py`\n- `<path/to/file>`\n-", ["é.py"]),
        ("- `a.py`\n  `b.py`", ["a.py", "b.py"]),
        ("- Model: `a.py`\n- Author:\n  - `b.py`\n- Model: vendor/large\n- Time:\n  - an hour", ["a.py", "b.py"]),
        ("- a.py\n## Files to modify\n- b.py", ["a.py", "b.py"]),
    ],
)
def test_paths_are_read_as_their_author_meant(section, paths):
    document = parse(section)
    assert [ref.path for ref in document.files] == paths
    assert places(document) == []


@pytest.mark.parametrize(
    "entry", ["`b.py:10-40`", "b.py:10–40", "`b.py`:10-40", "`b.py` (lines 10-40)", "[b](b.py#L10-L40)", "b.py#L10-40"]
)
def test_a_range_is_read(entry):
    assert [(ref.path, ref.lines) for ref in parse(f"- {entry}").files] == [("b.py", (10, 40))]


@pytest.mark.parametrize(
    ("entry", "lines"),
    [
        ("`b.py` (lines 10-40 and 50-60)", None),
        ("`b.py` (lines 10-40, 50-60)", None),
        ("b.py:10-40, 50-60", None),
        ("`b.py` lines 10 to 40", None),
        ("`b.py` (line 10 onwards)", None),
        ("`b.py` (lines 10-end)", None),
        ("`b.py`:10-40 holds the lock", (10, 40)),
        ("`b.py` lines 10-40, the lock", (10, 40)),
        ("`b.py:10-40` - 2 callers", (10, 40)),
    ],
)
def test_a_range_among_words_is_never_cut_short(entry, lines):
    assert [(ref.path, ref.lines) for ref in parse(f"- {entry}").files] == [("b.py", lines)]


def test_several_ranges_of_one_file_are_all_read():
    assert [(ref.path, ref.lines) for ref in parse("- `b.py:1-5,20-30`").files] == [
        ("b.py", (1, 5)),
        ("b.py", (20, 30)),
    ]


@pytest.mark.parametrize(
    "entry", ["`b.py` (new)", "b.py (NEW)", "`b.py (new)`", "`b.py` - cache *(new)*", "(new) `b.py`"]
)
def test_a_new_file_is_marked(entry):
    assert [(ref.path, ref.new) for ref in parse(f"- a.py\n- {entry}").files] == [("a.py", False), ("b.py", True)]


@pytest.mark.parametrize(
    ("rest", "line"),
    [
        ("- Not included: `b.py`", 3),
        ("- **Not included:**\n  - `b.py`", 4),
        ("\n### Excluded\n- `b.py`", 5),
        ("- `b.py` (not included)", 3),
        ("- ~~`b.py`~~", 3),
        ("- `os.path` is used throughout", 3),
        ("  - `os.path`", 3),
        ("- the parser in `b.py`", 3),
        ("- see also b.py", 3),
        ("- [b](b%00.py)", 3),
        ("- https://example.com/b.py", 3),
        ("- `a.py` calls `src/b.py`", 3),
        ("- a.py (and src/b.py)", 3),
    ],
)
def test_a_remark_sends_nothing_and_is_a_warning_with_its_line(rest, line):
    document = parse(f"- `a.py`\n{rest}")
    assert ([ref.path for ref in document.files], places(document)) == (["a.py"], [("warning", line)])


@pytest.mark.parametrize("lines", ["40-10", "0"])
def test_an_impossible_range_is_an_error(lines):
    assert places(parse(f"- a.py\n- `b.py:{lines}`")) == [("error", 3)]


def test_one_file_past_the_limit_is_refused():
    listed = "".join(f"- f{number}.py\n" for number in range(limits.EVIDENCE_FILES))
    assert parse(listed).valid
    assert places(parse(listed + "- more.py")) == [("error", limits.EVIDENCE_FILES + 2)]
