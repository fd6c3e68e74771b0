"""Text that makes a careless regular expression take time in the square of its length: hours, at these sizes."""

import pytest

from antemortem_action.masking import mask_file
from antemortem_action.plan import merged, misplaced

SIZE = 2_000_000


def test_a_merged_plan_of_blank_lines_is_not_done():
    assert not merged._DONE.search("\n" * SIZE + "Status: open")
    assert merged._DONE.search("\n" * SIZE + "**Status:** done")


def test_a_heading_of_spaces_is_none_of_ours():
    assert not misplaced.looks_like_a_plan("docs/plan.md", b"#" + b" " * SIZE + b"x")


def test_values_that_no_name_follows_stay():
    text = "value: " * (SIZE // 70)
    assert mask_file("app.yml", text).text == text


@pytest.mark.parametrize(
    "piece",
    ["insert into a (password) values (", "PDO(a, ", " login \\\n", '_secret" "a" {', "jwt:\n ", "password: {{ a "],
)
def test_what_begins_again_and_again_ends(piece):
    assert mask_file("app.tf", piece * (SIZE // 10 // len(piece))).text


def test_a_password_of_brackets_is_masked():
    assert "Winter2027" not in mask_file("run.sh", f"mysql --password=Winter2027{')' * SIZE}x").text
