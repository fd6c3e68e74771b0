import pytest
from hypothesis import given
from hypothesis import strategies as st

from antemortem_action.committed.attestation import NOTE_BYTES, STAGES, check, compose

COMMIT, TREE = "a" * 40, "b" * 40
RAN = {"status": "green", "command": "make", "exit_code": 0}
GREEN = dict.fromkeys(STAGES, RAN)
JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "green", "skipped"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from([*RAN, "gaps", "reason"]), inner),
    max_leaves=6,
)


def test_a_valid_note_shows_its_skips_its_own_gaps_and_that_it_is_self_reported():
    stages = GREEN | {"test": {"status": "skipped", "reason": "no suite"}, "docs": RAN | {"gaps": ["one gap"]}}
    checked = check(compose(COMMIT, TREE, stages), COMMIT, TREE)
    assert checked.fault is None
    reported, skip, own = checked.gaps
    assert "review" in reported and "no suite" in skip and own == "one gap"


@pytest.mark.parametrize(
    "data",
    [
        None,
        b"\xff",
        b"[]",
        b"[" * 100_000,
        compose(COMMIT, TREE, GREEN) + b" " * NOTE_BYTES,
        compose("c" * 40, TREE, GREEN),
        compose(COMMIT, "c" * 40, GREEN),
        compose(COMMIT, TREE, GREEN, format_version=2),
        compose(COMMIT, TREE, {"recon": RAN}),
        compose(COMMIT, TREE, GREEN | {"review": {"status": "skipped", "reason": "no time"}}),
        compose(COMMIT, TREE, GREEN | {"lint": {"status": "skipped"}}),
        compose(COMMIT, TREE, GREEN | {"test": RAN | {"exit_code": 1}}),
        compose(COMMIT, TREE, GREEN | {"test": {"status": "green"}}),
    ],
    ids=range(13),
)
def test_a_note_that_does_not_attest_this_commit_has_a_fault(data):
    assert check(data, COMMIT, TREE).fault


@given(st.sampled_from(STAGES), JSON)
def test_any_stage_gives_a_fault_or_gaps_of_text(name, stage):
    checked = check(compose(COMMIT, TREE, GREEN | {name: stage}), COMMIT, TREE)
    assert checked.fault or all(isinstance(gap, str) for gap in checked.gaps)
