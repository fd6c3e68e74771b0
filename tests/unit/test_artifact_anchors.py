from hypothesis import given
from hypothesis import strategies as st

from antemortem_action.committed.anchors import Anchors
from antemortem_action.evidence.source import SourceFile

LINES = st.lists(st.sampled_from(["", "}", "lock.acquire()", "total += amount", "return total"]), max_size=12)
CITED = "check_the_count(total)"


def anchors(lines):
    return Anchors(SourceFile("a.py", lines))


def cited(above, below):
    return anchors([*above, CITED, *below]).quoted(CITED, len(above) + 1, len(above) + 1)


@given(LINES, LINES, LINES, st.sampled_from(["", "  ", "\t"]))
def test_lines_added_above_and_any_indentation_move_a_citation(added, above, below, indent):
    now = anchors([indent + line for line in (*added, *above, CITED, *below)]).follow(cited(above, below))
    assert now.start == len(added) + len(above) + 1


@given(LINES, LINES, st.sampled_from([f"# {CITED}", f"{CITED} or True", "pass", ""]))
def test_a_line_that_changed_is_never_followed_and_has_a_nearest_line(above, below, instead):
    after = anchors([*above, instead, *below])
    assert after.follow(cited(above, below)) is None
    assert 1 <= after.nearest_line(cited(above, below)) <= len(after.file.lines)
