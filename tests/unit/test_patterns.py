"""Path patterns mean what they do in a `.gitignore` file, and none can hang."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pathspec import PathSpec

from antemortem_action.local.ignore_rules import unignored
from antemortem_action.policy.patterns import covered_by, matcher
from tests.support.project import Repo

GLOBS = ["a", "b", "ab", "*", "a*", "*b", "*a*b*", "?", "[ab]", "[!a]b", "[a-c]*", "**"]
PATTERNS = st.builds(
    lambda start, names, end: start + "/".join(names) + end,
    st.sampled_from(["", "/", "!"]),
    st.lists(st.sampled_from(GLOBS), min_size=1, max_size=4),
    st.sampled_from(["", "/"]),
).filter(lambda pattern: not pattern.endswith("**/"))
PATHS = st.lists(st.sampled_from(["a", "b", "ab", "bb", "cabab"]), min_size=1, max_size=5).map("/".join)
ENDLESS = ["*" * 20 + "b", "*a" * 200 + "b", "**/a/" * 50 + "b", "**/*a*/" * 50 + "b"]


@settings(max_examples=500, deadline=None)
@given(st.lists(PATTERNS, min_size=1, max_size=3), PATHS)
def test_a_pattern_matches_what_pathspec_matches(patterns, path):
    assert matcher(patterns)(path) == PathSpec.from_lines("gitignore", patterns).match_file(path)


@pytest.mark.parametrize("pattern", ENDLESS, ids=lambda pattern: pattern[:8])
def test_any_number_of_wildcards_gets_the_right_answer(pattern):
    path = "a/" * 100 + "a" * 250
    for matches in (matcher([pattern]), covered_by(f"**/{pattern}")):
        assert not matches(path)
        assert matches(path + "b") or matches(path + "/a/b")


@pytest.mark.parametrize(
    "rules",
    ["*.log\n!src/", "src/*\n!src/deep", "src/**\n!src/a.log", "*\n!*/\n!*.py", "/\ndeep/", "src/**/", "*a" * 9 + "b"],
)
def test_without_git_the_same_files_are_ignored_as_with_it(tmp_path, rules):
    repo = Repo(tmp_path / "repo")
    repo.server.server_close()
    for path in ("a.log", "src/a.log", "src/b.py", "src/deep/c.py", "a" * 20):
        repo.write(path, "")
    repo.write(".gitignore", rules)
    assert sorted(unignored(repo.root)) == repo.git("ls-files", "--others", "--exclude-standard").splitlines()
