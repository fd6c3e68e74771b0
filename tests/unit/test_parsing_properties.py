import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from antemortem_action.plan import frontmatter
from antemortem_action.plan.parse import parse_plan
from antemortem_action.plan.places import PlanFile
from antemortem_action.plan.problems import Problems

PLANS = Path(__file__).parents[1] / "fixtures" / "plans"
BASIC = (PLANS / "basic.md").read_text(encoding="utf-8")
INFORMAL = (PLANS / "informal.md").read_text(encoding="utf-8").partition("## Guards")[0]
PIECES = [
    *["\n", "\n\n", " ", "    ", "\t", "\r", "\x0c", "\u2028", "\xa0", "é", "²", "\\", ":", ",", "#", "1", "1. ", "- "],
    *["---\n", "```", "`", "<!--", "-->", "|", "|---|---|\n", "| # | trap |\n", "**", "> ", "[", "](", ")", "<", ">"],
    *["## Change\n", "## Traps\n", "## Files\n", "## Guards\n", "### ", "**Files:**", "t1", "a.py", "@", "(new)"],
    *["judges:", "name: ", "&a ", "*a", "{", '"'],
]
plans = st.sampled_from([BASIC, INFORMAL])
guard_sections = st.builds(
    "{}\n{}".format,
    st.sampled_from(["# Guards", "## Guards\n", "### 8. Accepted risks", "**Guards:**"]),
    st.sampled_from(
        ["", "- t1: see @x/y.py\n- no id", "t2: a", "| id | guard |\n|--|--|\n| t1 | a |", "1. t1 - a\n   b"]
    ),
)


def parse(text):
    return parse_plan(PlanFile("antemortem/plan.md", text.encode()))


def meaning(text):
    document = parse(text)
    traps = [(trap.id, trap.hypothesis, trap.notes) for trap in document.traps]
    refs = [(ref.path, ref.lines, ref.new) for ref in (*document.files, *document.mentions)]
    return document.digest, document.title, document.spec.split(), traps, refs, document.valid


@given(
    st.lists(st.sampled_from(PIECES), max_size=60).map("".join) | st.text(),
    st.sampled_from(["antemortem/plan.md", "docs/plans/a.md"]),
)
def test_no_text_crashes_the_parser_or_gives_a_line_outside_it(text, path):
    document = parse_plan(PlanFile(path, text.encode()))
    lines = range(1, len(re.split(r"\r\n|\r|\n", text)) + 1)
    for item in (*document.problems, *document.traps, *document.files, *document.named, *document.guards):
        assert item.line is None or item.line in lines


@given(st.binary())
def test_binary_data_is_an_invalid_plan(data):
    assert not parse_plan(PlanFile("plan.md", data + b"\0")).valid


@given(plans, guard_sections, st.data())
def test_a_guard_section_before_any_heading_or_at_the_end_changes_nothing_else(plan, section, data):
    place = data.draw(st.sampled_from([found.start() for found in re.finditer(r"^#+ [A-Z\d]", plan, re.MULTILINE)]))
    assert meaning(f"{plan[:place]}{section}\n{plan[place:]}") == meaning(plan)
    for gap, end in [("\n", ""), ("\n\n", "\n")]:
        assert meaning(plan.rstrip() + gap + section + end) == meaning(plan)


@pytest.mark.parametrize("plan", [BASIC, INFORMAL], ids=["basic", "informal"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "  \n"),
        lambda text: "\n" + text.rstrip(),
        lambda text: textwrap.indent(text, "  "),
        lambda text: textwrap.indent(text, "    "),
        lambda text: textwrap.indent(text, "    ") + "\n## Guards\n- t1: a\n",
        lambda text: textwrap.indent(text, "  ") + "\n## Guards\n- t1: a\n",
        lambda text: re.sub(r"(?m)^ +", "\t", text),
        lambda text: re.sub(r"(?m)^ +", r"\g<0>\g<0>", text),
        lambda text: re.sub(r"(?m)^(?= |- |\d\. |\|)", "    ", text),
    ],
)
def test_the_way_a_plan_is_saved_or_indented_changes_nothing(plan, save):
    assert meaning(save(plan)) == meaning(plan)


@given(plans, st.data())
def test_any_other_visible_edit_changes_the_digest(plan, data):
    place = data.draw(st.integers(plan.index("# "), len(plan)))
    assert parse(plan[:place] + "x" + plan[place:]).digest != parse(plan).digest


@pytest.mark.parametrize(
    "unit", ["`", "` ``", "<!--", "> #\na\n", "[a]:\n", "- ", "[", "@a", "*", "|", "t1, ", " ", "("]
)
def test_repetitive_text_does_not_hang_or_swallow_later_sections(unit):
    filler = "x " * (unit == "`") + unit * (20_000 // len(unit))
    text = "".join(f"## {name}\n- {filler}\n\n" for name in ("Traps", "Files", "Guards"))
    assert parse(f"{text}## Change\nAdd a cache.").spec == "Add a cache."


_words = st.lists(st.sampled_from([*"aZ0 ._/,()-:#~'\t", "null", "- ", "---"]), max_size=5).map("".join)
_pairs = st.builds("{}: {}{}".format, st.sampled_from(["a", "b-c", "null", "judges"]), st.sampled_from("x1n"), _words)


@given(st.lists(_pairs | _words | st.just("a: null"), min_size=1, max_size=3).map("\n".join))
def test_plain_frontmatter_is_read_as_yaml_reads_it(text):
    problems = Problems("a.md")
    if plain := frontmatter._plain_fields(text, 2):
        assert plain == frontmatter._fields(text, 2, problems) and vars(problems) == vars(Problems("a.md"))


def test_a_plan_with_plain_frontmatter_loads_no_heavy_library():
    plan = b"---\nname: a-b\ndate: 2027-01-02\n---\n# a"
    code = (
        f"import sys; from antemortem_action.plan.parse import *; parse_plan(PlanFile('a.md', {plan!r}));"
        "print(sorted({'yaml', 'pydantic', 'rich'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
