from hypothesis import given
from hypothesis import strategies as st

from antemortem_action.evidence.anchors import Anchors
from antemortem_action.evidence.quotes import Locator
from antemortem_action.evidence.source import SourceFile

LINES = st.lists(st.sampled_from(["", "}", "lock.acquire()", "total += amount", "return total"]), max_size=12)
CITED = "check_the_count(total)"


def cited(above, below):
    return Locator([SourceFile("a.py", [*above, CITED, *below])]).locate("a.py", CITED, len(above) + 1)


@given(LINES, LINES, LINES, st.sampled_from(["", "  ", "\t"]))
def test_lines_added_above_and_any_indentation_move_a_citation(added, above, below, indent):
    after = SourceFile("a.py", [indent + line for line in (*added, *above, CITED, *below)])
    assert Locator([after]).relocate(cited(above, below), any_layout=True).start == len(added) + len(above) + 1


@given(LINES, LINES)
def test_other_indentation_is_a_change_unless_any_layout_is_allowed(above, below):
    assert Locator([SourceFile("a.py", [*above, f"    {CITED}", *below])]).relocate(cited(above, below)) is None


@given(LINES, LINES, st.sampled_from([f"# {CITED}", f"{CITED} or True", "pass", ""]))
def test_a_line_that_changed_is_never_followed_and_has_a_nearest_line(above, below, instead):
    after = SourceFile("a.py", [*above, instead, *below])
    assert Locator([after]).relocate(cited(above, below), any_layout=True) is None
    assert 1 <= Anchors(cited(above, below), after).nearest_line() <= len(after.lines)
